// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/coherence/detector.h"

namespace renyi::coherence {
namespace {

/// An estimate this many standard errors from 0 is no chance: 1 in 16,000.
constexpr double significant = 4;
/// A delay that is known this well, in samples, rounds to the right whole number.
constexpr double sharp_delay = 0.15;
/// Once the window is known to hold a signal, a pair is fitted if its own p-value is below this.
constexpr double fit_pvalue = 0.01;
/// With this many times the evidence that a detection needs, a signal is never missed.
constexpr double unmissable = 4;
/// A channel that could be missed is as good as dead beside others with this many times its
/// evidence.
constexpr double outshone = 10;
/// A delay may multiply the phase's error by about this much, and still be taken as harmless.
constexpr double harmless_lever = 4;
/// A delay of this many standard errors is not taken, but may well have turned the phase.
constexpr double suggestive = 2;
/// A shift that would change the MSC by less than this share is not made.
constexpr double negligible_loss = 1e-4;

/// A real signal's phase at 0 Hz is 0 or pi. Where the fit leaves no doubt which, that pins the
/// delay down. Returns the phase.
std::optional<double> pin_to_real_axis(Fit& fit) {
    const double phase = fit.phase.value + fit.centre * fit.delay.value;
    const double lever = fit.centre * fit.delay.error, error = std::hypot(fit.phase.error, lever);
    const double off = std::remainder(phase, M_PI);
    if (!(significant * error < M_PI / 2 && std::abs(off) <= significant * error))
        return std::nullopt;
    fit.delay = {fit.delay.value - off * fit.delay.error * lever / (error * error),
                 fit.delay.error * fit.phase.error / error};
    return std::cos(phase) > 0 ? 0 : M_PI;
}

void add_bands(const std::vector<Band>& more, std::vector<Band>& bands) {
    bands.insert(bands.end(), more.begin(), more.end());
    std::sort(bands.begin(), bands.end());
    // Joins the bands that touch, and then those that are nearest until few enough are left.
    while (bands.size() > 1) {
        const auto gap = [&](std::size_t k) { return bands[k + 1][0] - bands[k][1]; };
        std::size_t nearest = 0;
        for (std::size_t k = 1; k + 1 < bands.size(); ++k)
            nearest = gap(k) < gap(nearest) ? k : nearest;
        if (gap(nearest) > 1e-9 && bands.size() <= max_bands) return;
        bands[nearest][1] = std::max(bands[nearest][1], bands[nearest + 1][1]);
        bands.erase(bands.begin() + static_cast<std::ptrdiff_t>(nearest + 1));
    }
}

}  // namespace

Detector::Detector(const ChannelLayout& layout, const CoherenceOptions& options,
                   std::vector<std::size_t> group)
    : d_options(options),
      d_real(layout.real),
      d_group(std::move(group)),
      d_pairs(layout, options, options.max_delay * (layout.channels > 2 ? 2 : 1)),
      d_findings(d_group.size() * d_group.size()),
      d_alignments(d_group.size()),
      d_working(d_group.size()) {}

/// Two channels may lie on either side of the reference.
std::size_t Detector::reach(std::size_t a, std::size_t b) const {
    const auto reference = static_cast<std::size_t>(d_options.reference);
    return d_options.max_delay * (a == reference || b == reference ? 1 : 2);
}

void Detector::run(Channels& channels, CoherenceEstimate& out) {
    const std::size_t count = d_group.size();
    d_pairs.take(channels);
    double most_evidence = -HUGE_VAL;
    for (std::size_t b = 1; b < count; ++b) {
        for (std::size_t a = 0; a < b; ++a) {
            finding(a, b) = d_group[a] == d_group[b] ? Finding{} : d_pairs.test(a, b, reach(a, b));
            if (finding(a, b).evidence[Part::whole])
                most_evidence = std::max(most_evidence, finding(a, b).most_evidence);
        }
    }
    Evidence evidence = best_of_pairs();
    if (!d_options.groups.empty()) evidence[Part::whole] = evidence_between_groups(channels);
    out.pvalue = std::exp(-evidence.net());

    const bool found = out.pvalue <= d_options.pfa;
    // A wholly shared signal reaches about two thirds of the most.
    const bool too_short =
        !found && most_evidence >= 0 && most_evidence < -1.5 * std::log(d_options.pfa);
    out.status = too_short ? CoherenceStatus::too_short : CoherenceStatus::ok;
    if (most_evidence == -HUGE_VAL) out.status = CoherenceStatus::silent;
    judge_channels(found, out);
    for (std::size_t c = 0; c < count; ++c) {
        d_alignments[c] = {0, 0, d_pairs.margin(c), d_pairs.impropriety(c) > one_axis,
                           d_pairs.dc_steps(c)};
        if (found && c != static_cast<std::size_t>(out.reference)) measure(c, out);
    }
}

/// The pairs of independent channels have uncorrelated sums, so their evidence in the whole band
/// adds up to a gamma variable. In each other part the best pair counts.
Evidence Detector::best_of_pairs() const {
    Evidence total;
    for (const Part part : {Part::whole, Part::band, Part::peak, Part::burst}) {
        double pairs = 0, sum = 0, best = 0;
        for (const Finding& pair : d_findings) {
            if (!pair.evidence[part]) continue;
            pairs += 1;
            sum += *pair.evidence[part];
            best = std::max(best, *pair.evidence[part]);
        }
        if (pairs == 0) continue;
        total[part] =
            part == Part::whole ? -log_chi_square_tail(2 * sum, 2 * pairs) : best - std::log(pairs);
    }
    return total;
}

/// Channels of one group would repeat each other's evidence, so they are decorrelated first.
double Detector::evidence_between_groups(Channels& channels) {
    if (!d_apart)
        d_apart.emplace(ChannelLayout{static_cast<std::int64_t>(channels.count()),
                                      static_cast<std::int64_t>(channels.samples()), d_real},
                        d_options, reach(SIZE_MAX, SIZE_MAX));
    d_apart->take(channels);
    d_apart->decorrelate(d_group);
    double pairs = 0, sum = 0;
    for (std::size_t b = 1; b < d_group.size(); ++b) {
        for (std::size_t a = 0; a < b; ++a) {
            if (d_group[a] == d_group[b]) continue;
            const auto evidence = d_apart->test(a, b, reach(a, b)).evidence[Part::whole];
            pairs += evidence ? 1 : 0;
            sum += evidence.value_or(0);
        }
    }
    return -log_chi_square_tail(2 * sum, 2 * pairs);
}

void Detector::judge_channels(bool found, CoherenceEstimate& out) {
    const std::size_t count = d_group.size();
    const double needed = -std::log(d_options.pfa);
    std::array<double, max_channels> evidence{};
    double weakest = HUGE_VAL;
    for (std::size_t c = 0; c < count; ++c) {
        double best = 0, pairs = 0;
        for (std::size_t other = 0; other < count; ++other) {
            const Evidence& pair = finding(std::min(c, other), std::max(c, other)).evidence;
            pairs += pair[Part::whole] ? 1 : 0;
            best = std::max(best, pair.net());
        }
        evidence[c] = pairs > 0 ? best - std::log(pairs) : 0;
        out.channel_detected[c] = found && evidence[c] >= needed;
        if (out.channel_detected[c]) weakest = std::min(weakest, evidence[c]);
    }
    const bool plain = weakest != HUGE_VAL && weakest > unmissable * needed;
    const double strongest = *std::max_element(evidence.begin(), evidence.end());
    const double faint = strongest > unmissable * needed
                             ? std::min(unmissable * needed, strongest / outshone)
                             : -HUGE_VAL;
    for (std::size_t c = 0; c < count; ++c) {
        d_working[c] =
            !d_pairs.silent(c) && evidence[c] >= faint && (out.channel_detected[c] || !plain);
    }
    // A reference that fell just short of a weak signal can still be measured against, and stays.
    out.reference = d_options.reference;
    if (d_working[out.reference] && evidence[out.reference] > -std::log(fit_pvalue)) return;
    const auto fit_to_lead = [&](std::size_t c) { return d_working[c] && out.channel_detected[c]; };
    for (std::size_t c = 0; c < count && !fit_to_lead(out.reference); ++c) {
        if (fit_to_lead(c)) out.reference = static_cast<std::int64_t>(c);
    }
}

void Detector::measure(std::size_t channel, CoherenceEstimate& out) {
    const auto reference = static_cast<std::size_t>(out.reference);
    if (!d_working[channel] && !out.channel_detected[channel]) return;
    const auto most = static_cast<std::int64_t>(reach(reference, channel));
    const bool tested = reference < channel && d_group[reference] != d_group[channel];
    const Finding found =
        tested ? finding(reference, channel) : d_pairs.test(reference, channel, most);
    if (found.evidence.net() < -std::log(std::max(fit_pvalue, d_options.pfa))) return;
    Fit fit = d_pairs.fit(reference, channel, found);
    add_bands(fit.bands, out.bands);
    if (d_options.max_frequency_offset > 0) {
        out.frequency_offset[channel] = d_alignments[channel].frequency = fit.frequency.value;
        out.frequency_std[channel] = fit.frequency.error;
    }

    // Without a delay, the phase is that at the signal's own frequency.
    out.phase[channel] = std::arg(std::polar(1.0, fit.phase.value));
    out.phase_std[channel] = std::max(fit.phase.error, fit.rivals.phase);
    const auto on_axis = d_real && fit.rivals.delay == 0 ? pin_to_real_axis(fit) : std::nullopt;
    const auto [delay, error] = fit.delay;
    if (std::abs(delay) > suggestive * error)
        out.phase_std[channel] = std::hypot(out.phase_std[channel], fit.centre * delay);
    if (!(std::abs(delay) <= static_cast<double>(most) + 1 && std::isfinite(error))) {
        // Channels that are surely out of line have no one phase.
        if (std::abs(delay) > significant * error) out.phase_std[channel] = HUGE_VAL;
        return;
    }
    // A delay costs the phase precision, unless the signal is wide for its distance from 0 Hz.
    const bool harmless =
        error < sharp_delay && (on_axis || std::abs(fit.centre) < harmless_lever * fit.spread);
    if (!harmless && std::abs(delay) < significant * error) {
        out.delay_std[channel] = std::max(std::hypot(delay, error), fit.rivals.delay);
        return;
    }
    out.fractional_delay[channel] = delay;
    out.delay_std[channel] = std::max(error, fit.rivals.delay);
    out.delay[channel] = std::clamp<std::int64_t>(std::llround(delay), -most, most);
    out.phase[channel] =
        on_axis.value_or(std::arg(std::polar(1.0, fit.phase.value + fit.centre * delay)));
    out.phase_std[channel] =
        on_axis ? 0 : std::max(std::hypot(fit.phase.error, fit.centre * error), fit.rivals.phase);
    const double rest = delay - static_cast<double>(out.delay[channel]);
    const double turn = rest * std::hypot(fit.spread, fit.centre);
    if (std::abs(rest) > significant * error && turn * turn > negligible_loss)
        d_alignments[channel].delay = rest;
}

}  // namespace renyi::coherence
