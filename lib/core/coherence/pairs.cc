// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/coherence/pairs.h"

#include "core/coherence/bursts.h"
#include "core/coherence/ripple.h"

namespace renyi::coherence {
namespace {

/// The edges of a burst tell its delay to within this many samples.
constexpr std::size_t burst_reach = 8;

constexpr int step_rounds = 4;

/// Evidence that no further search could change a decision on.
double ample_evidence(double pfa) {
    return std::max(40.0, -3 * std::log(pfa));
}

/// Holes in one channel scale the correlation alike at all lags. Where they fall together in both,
/// that one lag loses less.
SharedHoles shared_holes(const Spectrum& a, const Spectrum& b, std::int64_t lag) {
    const auto samples = static_cast<std::int64_t>(a.grid().samples);
    if (std::abs(lag) >= samples) return {};
    const auto n = static_cast<double>(samples - std::abs(lag));
    const auto sums =
        simd::overlap(b.samples() + std::max<std::int64_t>(lag, 0),
                      a.samples() + std::max<std::int64_t>(-lag, 0), samples - std::abs(lag));
    const double chance = sums.zeros_a * sums.zeros_b / n, excess = sums.both_zero - chance;
    const double kept = n - sums.zeros_a - sums.zeros_b + sums.both_zero;
    if (excess <= 3 * std::sqrt(chance) || kept < 1) return {};
    return {static_cast<double>(lag), sums.product * excess / kept};
}

}  // namespace

struct Pairs::Zoom {
    Zoom(const ChannelLayout& layout, const CoherenceOptions& options)
        : channels(layout, true), pairs(layout, options, longest_burst / 8) {
        pairs.d_seeks_bursts = false;
    }

    Channels channels;
    Pairs pairs;
    std::vector<Complex> samples;
};

Pairs::Pairs(const ChannelLayout& layout, const CoherenceOptions& options, std::size_t reach)
    : d_options(options),
      d_real(layout.real),
      d_reach(reach),
      d_scores(layout.channels),
      d_spectra(layout.channels),
      d_steps(layout.channels),
      d_test(ample_evidence(options.pfa)) {
    if (options.max_frequency_offset > 0)
        d_offsets.emplace(layout.samples, options.max_frequency_offset);
}

Pairs::~Pairs() = default;

void Pairs::take_spectrum(std::size_t channel) {
    take_part(d_spectra[channel], channel, 0, d_grid, 0);
}

void Pairs::take_part(Spectrum& out, std::size_t channel, std::size_t first, const Grid& grid,
                      double frequency) {
    const double step = -2 * M_PI * frequency, middle = static_cast<double>(d_grid.samples - 1) / 2;
    out.take(d_scores[channel].data() + first, grid, d_exclude, d_channels->robust(),
             Turn{-step * middle, step}.from(first));
}

void Pairs::take(Channels& channels) {
    d_channels = &channels;
    d_exclude = d_options.exclude;
    d_grid = Grid(channels.samples(), d_reach);
    for (std::size_t c = 0; c < channels.count(); ++c) {
        d_scores[c].take(channels, c);
        take_spectrum(c);
        d_steps[c].clear();
        if (d_spectra[c].flat()) continue;  // a step of any weight colours the spectrum
        // Large steps hide small ones.
        for (int round = 0; round < step_rounds; ++round) {
            const auto more = coherence::dc_steps(d_scores[c]);
            if (more.empty()) break;
            d_steps[c].insert(d_steps[c].end(), more.begin(), more.end());
            std::sort(d_steps[c].begin(), d_steps[c].end());
            channels.centre_pieces(c, d_steps[c]);
            d_scores[c].take(channels, c);
        }
        if (!d_steps[c].empty()) take_spectrum(c);
    }
    if (d_real || !channels.robust()) return;
    const auto ripples = gain_ripples(channels, d_spectra, d_steps);
    d_exclude.insert(d_exclude.end(), ripples.begin(), ripples.end());
    for (std::size_t c = 0; !ripples.empty() && c < channels.count(); ++c) take_spectrum(c);
}

void Pairs::decorrelate(const std::vector<std::size_t>& group) {
    for (std::size_t c = 1; c < group.size(); ++c) {
        for (std::size_t earlier = 0; earlier < c; ++earlier) {
            if (group[earlier] == group[c]) d_scores[c].decorrelate_from(d_scores[earlier]);
        }
        take_spectrum(c);
    }
}

Finding Pairs::test(std::size_t a, std::size_t b, std::size_t reach) {
    if (silent(a) || silent(b)) return {};
    Finding found =
        d_offsets ? test_offsets(a, b, reach)
                  : d_test.run(d_spectra[a], d_spectra[b], reach, impropriety(a) * impropriety(b));
    if (!d_channels->robust()) {
        found.evidence = {};
        found.evidence[Part::whole] = sample_evidence(a, b, std::llround(found.lead.delay), reach);
    } else if (d_seeks_bursts && found.evidence.net() < ample_evidence(d_options.pfa) / 2) {
        test_burst(a, b, reach, found);
    }
    return found;
}

Finding Pairs::test_offsets(std::size_t a, std::size_t b, std::size_t reach) {
    const auto test_at = [&](double frequency) {
        take_part(d_moved[1], b, 0, d_grid, frequency);
        // Real signals stay on their axes only where there is no offset.
        Finding found = d_test.run(d_spectra[a], d_moved[1], reach,
                                   std::abs(frequency) * static_cast<double>(d_grid.samples) < 0.25
                                       ? impropriety(a) * impropriety(b)
                                       : 0);
        found.frequency = frequency;
        return found;
    };
    const auto [white, coloured] = d_offsets->run(d_spectra[a], d_spectra[b], reach);
    Finding found = test_at(white);
    if (coloured != white) {
        const Finding other = test_at(coloured);
        if (other.evidence.net() > found.evidence.net()) found = other;
    }
    for (const Part part : {Part::whole, Part::band, Part::peak}) {
        auto& evidence = found.evidence[part];
        if (evidence) evidence = best_of(*evidence, d_offsets->tries(*evidence));
    }
    return found;
}

Pairs& Pairs::zoom_on(std::size_t a, std::size_t b, const Burst& burst) {
    if (!d_zoom) {
        CoherenceOptions options = d_options;
        options.max_frequency_offset = 0;
        const auto longest = static_cast<std::int64_t>(std::min(longest_burst, d_grid.samples));
        d_zoom = std::make_unique<Zoom>(ChannelLayout{2, longest, d_real}, options);
    }
    auto& samples = d_zoom->samples;
    samples.resize(burst.a.size());
    const std::array<Plane, 2> from{d_channels->planes()[a].from(burst.a.first),
                                    d_channels->planes()[b].from(burst.b.first)};
    for (std::size_t c = 0; c < from.size(); ++c) {
        for (std::size_t i = 0; i < samples.size(); ++i)
            samples[i] = {from[c].re[i], from[c].im[i]};
        d_zoom->channels.replace(c, samples.data(), samples.size());
    }
    d_zoom->pairs.d_options.exclude = d_exclude;
    d_zoom->pairs.take(d_zoom->channels);
    return d_zoom->pairs;
}

/// A burst is a short window of its own, and gets the same test.
void Pairs::test_burst(std::size_t a, std::size_t b, std::size_t reach, Finding& found) {
    const auto burst = find_burst(*d_channels, a, b, reach);
    if (!burst) return;
    const double steady = found.evidence.net();
    Finding within =
        zoom_on(a, b, *burst)
            .test(0, 1, std::min(2 * reach, std::max(burst_reach, burst->a.size() / 8)));
    // A hump that is wide for the window would pass for a tone at its crest.
    if (found.evidence[Part::peak] && !burst->abrupt) within.evidence[Part::peak].reset();
    found.evidence[Part::burst] = within.evidence.net();
    if (found.evidence.net(Part::burst) <= steady) return;
    found.lead = within.lead;
    found.frequency = 0;
    found.burst = burst;
}

/// N independent Gaussian samples about their mean have an MSC above r with the chance
/// (1 - r)^(N - 2). Real ones have half the freedom.
double Pairs::sample_evidence(std::size_t a, std::size_t b, std::int64_t delay,
                              std::size_t reach) const {
    const std::size_t n = d_grid.samples - std::abs(delay);
    const Complex* x = d_scores[a].data() + std::max<std::int64_t>(-delay, 0);
    const Complex* y = d_scores[b].data() + std::max<std::int64_t>(delay, 0);
    const double powers = (simd::overlap(x, x, n).product * simd::overlap(y, y, n).product).real();
    if (!(powers > 0)) return 0;
    const double msc = std::min(std::norm(simd::overlap(x, y, n).product) / powers, 1 - 1e-7);
    const double shape = 1 / (1 + std::pow(impropriety(a) * impropriety(b), 2));
    const double statistic = -(static_cast<double>(n) - 3 + shape) * std::log1p(-msc);
    const double evidence =
        shape > 0.999 ? statistic : -log_chi_square_tail(2 * shape * statistic, 2 * shape);
    return best_of(evidence, static_cast<double>(2 * reach + 1));
}

const Fit& Pairs::fit(std::size_t a, std::size_t b, const Finding& found) {
    if (found.burst) {
        Finding within = found;
        within.burst.reset();
        d_fit = zoom_on(a, b, *found.burst).fit(0, 1, within);
        const double shift =
            static_cast<double>(found.burst->b.first) - static_cast<double>(found.burst->a.first);
        d_fit.delay.value += shift;
        d_fit.phase.value -= d_fit.centre * shift;
        return d_fit;
    }

    // Channels that are out of line have ends that differ, so the fit is made again where it moves
    // far. So it is for the frequency, of which the search leaves a little.
    Lead lead = found.lead;
    fit_overlap(a, b, lead, found.frequency);
    const bool measured = std::isfinite(d_fit.delay.error) &&
                          std::abs(d_fit.delay.value) <= static_cast<double>(d_reach + 1);
    const double delay = measured ? d_fit.delay.value : 0;
    if (lead.tone || (!d_offsets && std::abs(delay - lead.delay) <= 1)) return d_fit;
    lead.delay = delay;
    lead.phase = d_fit.phase.value + d_fit.centre * delay;
    fit_overlap(a, b, lead, d_fit.frequency.value);
    return d_fit;
}

void Pairs::fit_overlap(std::size_t a, std::size_t b, Lead lead, double frequency) {
    const auto half = static_cast<std::int64_t>(d_grid.samples / 2);
    const std::int64_t shift = std::clamp<std::int64_t>(std::llround(lead.delay), -half, half);
    const bool moved = shift != 0 || d_offsets;
    if (moved) {
        const Grid grid(d_grid.samples - std::abs(shift), 0);
        take_part(d_moved[0], a, std::max<std::int64_t>(-shift, 0), grid, 0);
        take_part(d_moved[1], b, std::max<std::int64_t>(shift, 0), grid, frequency);
    }
    const Spectrum &x = moved ? d_moved[0] : d_spectra[a], &y = moved ? d_moved[1] : d_spectra[b];
    const Scores &first = d_scores[a], &second = d_scores[b];
    FitSettings settings{{},
                         impropriety(a) * impropriety(b),
                         d_real,
                         d_offsets.has_value(),
                         !first.steady() && !second.steady()};
    const auto reach = static_cast<double>(d_reach + 1);
    settings.searched = {-reach - static_cast<double>(shift), reach - static_cast<double>(shift)};
    if (first.impulse_share() > 0 && second.impulse_share() > 0) {
        // Impulses may be delayed with the signal, or reach both channels at once.
        settings.holes[0] = shared_holes(x, y, 0);
        if (shift != 0) settings.holes[1] = shared_holes(x, y, -shift);
    }
    lead.delay -= static_cast<double>(shift);
    d_fit = d_fitter.run(x, y, lead, settings);
    // The middle of the overlap is not that of the window.
    d_fit.phase.value -= (M_PI * d_fit.frequency.value + d_fit.centre) * static_cast<double>(shift);
    d_fit.frequency.value += frequency;
    d_fit.delay.value += static_cast<double>(shift);
}

}  // namespace renyi::coherence
