// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/snr/fit/carrier.h"

#include <Eigen/Core>
#include <numeric>

#include "core/dsp/fft.h"
#include "core/snr/fit/phase_path.h"
#include "core/snr/fit/smoothing.h"

namespace renyi::snr {
namespace {

using Sums = std::vector<std::complex<float>>;

/// Once mixed down, a harmonic is kept as sums of this many samples.
constexpr std::size_t decimation = 8;

/// A frequency and its drift about the middle, in cycles per sum.
struct Chirp {
    double frequency = 0;
    double drift = 0;
};

void remove_chirp(const Sums& sums, Chirp chirp, Sums& out) {
    const double first = -(sums.size() - 1.0) / 2;
    auto turn = std::polar(1.0, -2 * M_PI * first * (chirp.frequency + chirp.drift * first / 2));
    auto step = std::polar(1.0, -2 * M_PI * (chirp.frequency + chirp.drift * (first + 0.5)));
    const auto bend = std::polar(1.0, -2 * M_PI * chirp.drift);
    out.resize(sums.size());
    for (std::size_t i = 0; i < sums.size(); ++i, turn *= step, step *= bend) {
        out[i] = sums[i] * std::complex<float>(turn);
    }
}

const std::complex<float>* padded_spectrum(const std::complex<float>* sums, std::size_t count,
                                           std::size_t bins) {
    Fft& fft = Fft::of_size(bins);
    std::fill(std::copy_n(sums, count, fft.input()), fft.input() + bins, 0);
    return fft.run();
}

/// The periodogram's peak within `reach` of zero, between bins.
double steady_frequency(const Sums& sums, double reach) {
    const long bins = next_power_of_two(2 * sums.size());
    const auto* spectrum = padded_spectrum(sums.data(), sums.size(), bins);
    const auto power = [&](long k) -> double { return std::norm(spectrum[k & (bins - 1)]); };
    const long most = std::min<long>(std::ceil(reach * bins), bins / 2);
    long peak = 0;
    for (long k = -most; k <= most; ++k) peak = power(k) > power(peak) ? k : peak;
    const double before = std::sqrt(power(peak - 1)), after = std::sqrt(power(peak + 1));
    const double curvature = 2 * std::sqrt(power(peak)) - before - after;
    const double shift =
        curvature > 0 ? std::clamp((after - before) / (2 * curvature), -0.5, 0.5) : 0;
    return (peak + shift) / bins;
}

/// The straight line through the segments' periodograms that gathers the most power.
Chirp strongest_chirp(const Sums& sums, std::size_t length, double reach) {
    const long bins = next_power_of_two(4 * length), segments = sums.size() / length;
    std::vector<float> power(bins * segments);
    for (long s = 0; s < segments; ++s) {
        const auto* spectrum = padded_spectrum(&sums[s * length], length, bins);
        for (long k = 0; k < bins; ++k) power[s * bins + k] = std::norm(spectrum[k]);
    }
    const long most = std::max<long>(4, std::ceil(reach * bins));
    const double half = sums.size() / 2.0;
    std::vector<float> gathered(2 * most + 1);
    Chirp best;
    float best_power = 0;
    for (long at_end = -bins / 2; at_end <= bins / 2; ++at_end) {
        std::fill(gathered.begin(), gathered.end(), 0);
        for (long s = 0; s < segments; ++s) {
            const auto first = std::lround(at_end * ((s + 0.5) * length / half - 1)) + bins - most;
            for (long k = 0; k <= 2 * most; ++k) {
                gathered[k] += power[s * bins + ((first + k) & (bins - 1))];
            }
        }
        const auto peak = std::max_element(gathered.begin(), gathered.end());
        if (*peak <= best_power) continue;
        best_power = *peak;
        best = {static_cast<double>(peak - gathered.begin() - most) / bins, at_end / (bins * half)};
    }
    return best;
}

/// Each segment's unwrapped phase. Returns their error variance, and their summed magnitude.
std::pair<double, double> segment_phases(const Sums& sums, std::size_t length,
                                         std::vector<double>& phases) {
    phases.clear();
    double across = 0, magnitude = 0;
    for (std::size_t begin = 0; begin + length <= sums.size(); begin += length) {
        const auto* first = &sums[begin];
        const auto sum = std::accumulate(first, first + length, std::complex<float>(1e-15F));
        const double size = std::sqrt(std::norm(sum)),
                     previous = phases.empty() ? 0 : phases.back();
        const double jump = std::arg(sum) - previous;
        phases.push_back(previous + jump - 2 * M_PI * std::round(jump / (2 * M_PI)));
        for (std::size_t i = 0; i < length; ++i) {
            across += std::pow((first[i] * std::conj(sum)).imag() / size, 2);
        }
        magnitude += size;
    }
    const double variance =
        across * phases.size() * length / (length - 1.0) / (magnitude * magnitude);
    return {variance + 1e-14, magnitude * sums.size() / (phases.size() * length)};
}

}  // namespace

void CarrierSearch::find(simd::Span x, const std::vector<Run>& runs,
                         const std::vector<Harmonic>& harmonics, int symmetry, Mode mode,
                         std::vector<Track>& tracks) {
    const std::size_t length = mode == Mode::brief ? 2 * stretch : stretch;
    tracks.clear();
    for (const Run run : runs) {
        const std::size_t count = std::max<std::size_t>(1, (run.size() + length / 2) / length);
        const auto boundary = [&](std::size_t i) {
            return i == count ? run.end
                              : run.begin + run.size() * i / count / simd::block * simd::block;
        };
        for (std::size_t i = 0; i < count; ++i) {
            Track& track = tracks.emplace_back();
            track.begin = boundary(i);
            track.size = boundary(i + 1) - track.begin;
            if (mode == Mode::brief) track.piece *= track.size / 512 + 1;
            track.phases.assign((track.size + track.piece - 1) / track.piece, 0);
            find_one(x.part(track.begin, track.size), harmonics, symmetry, mode, track);
        }
    }
}

void CarrierSearch::find_one(simd::Span x, const std::vector<Harmonic>& harmonics, int symmetry,
                             Mode mode, Track& track) {
    // Noise gives a line with the evidence `likely` in one window of twelve.
    constexpr double significant = Track::significant_evidence, likely = 2.5;
    bool at_zero = mode != Mode::any_offset;
    Line line = d_lines.find(x, harmonics, symmetry, at_zero);
    if (!at_zero && line.evidence < significant) {
        // A line too weak to pick out among all frequencies may still show at zero.
        const Line zero = d_lines.find(x, harmonics, symmetry, true);
        at_zero = zero.evidence > significant;
        if (at_zero) line = zero;
    }
    track.evidence = line.evidence;
    track.found = track.significant() ||
                  (line.evidence > likely && harmonics[0].strength * x.size > (at_zero ? 2 : 5));
    if (!track.found) return;
    track.frequency = line.frequency;
    const Harmonic& followed = harmonics[line.harmonic];
    if (mode == Mode::brief) {
        x = line.samples;
        std::fill(track.phases.begin(), track.phases.end(), line.phase / followed.order);
    } else {
        follow(x, followed, line, at_zero, track);
    }
    if (followed.order == symmetry) return;
    if (track.constant) {
        choose_phase_alias(x, harmonics, followed.order, symmetry, track);
    } else {
        follow_all(x, harmonics, followed.order, symmetry, at_zero, track);
    }
}

void CarrierSearch::mix_down(simd::Span x, const Harmonic& harmonic, const Track& track) {
    d_harmonic.resize(x.size);
    float *re = d_harmonic.re(), *im = d_harmonic.im();
    simd::harmonic(x, harmonic.weights(), re, im);
    if (!track.steady() || track.phases[0] != 0) {
        simd::turn_back(d_harmonic.span(), 0, d_rotation.of(track, x.size, harmonic.order), re, im);
    }
    d_sums.resize((x.size + decimation - 1) / decimation);
    using Piece = Eigen::Array<float, decimation, 1>;
    for (std::size_t i = 0; i < d_sums.size(); ++i) {
        d_sums[i] = {Piece::Map(re + i * decimation).sum(), Piece::Map(im + i * decimation).sum()};
    }
}

void CarrierSearch::follow(simd::Span x, const Harmonic& harmonic, const Line& line, bool locked,
                           Track& track) {
    mix_down(x, harmonic, track);
    const double reach = static_cast<double>(decimation) / line.samples.size;
    Chirp chirp{locked ? 0 : steady_frequency(d_sums, reach), 0};
    remove_chirp(d_sums, chirp, d_steady);
    const auto whole = std::accumulate(d_steady.begin(), d_steady.end(), std::complex<float>());
    double energy = 1e-30;
    for (const auto sum : d_sums) energy += std::norm(sum);

    // Segments long enough for a reliable phase show what a single frequency misses.
    constexpr double segment_peak = 14;
    // A high harmonic multiplies the phase's wander, so its segments may be shorter.
    const double shortest = std::clamp(32.0 / harmonic.order, 2.0, 8.0);
    std::size_t length =
        std::max(shortest, std::min(segment_peak / (line.strength + 1e-9), 1e6) / decimation);
    bool moving = 4 * length <= d_sums.size();
    if (moving) {
        length = d_sums.size() / (d_sums.size() / length);
        auto [variance, magnitude] = segment_phases(d_steady, length, d_phases);
        const double expected =
            std::sqrt(line.strength * x.size * energy / (1 + line.strength * decimation));
        if (!locked && std::abs(whole) < 0.7 * std::max(expected, magnitude)) {
            const Chirp other = strongest_chirp(d_sums, length, reach);
            remove_chirp(d_sums, other, d_moving);
            std::vector<double> phases;
            const auto [other_variance, other_magnitude] = segment_phases(d_moving, length, phases);
            if (other_magnitude > 1.05 * magnitude) {
                chirp = other;
                variance = other_variance;
                d_phases = phases;
            }
        }
        const Curve fit = smooth(d_phases, variance, !locked);
        moving = chirp.drift != 0 || fit.parameters > (locked ? 1 : 2);
        if (moving) track.slope = fit.slope / (2 * M_PI * harmonic.order * length * decimation);
    }

    // Back from sums of the harmonic to samples of the carrier.
    const double frequency = chirp.frequency / (decimation * harmonic.order);
    const double middle = (d_sums.size() * decimation - 1) / 2.0;
    track.drift = chirp.drift / (decimation * decimation * harmonic.order);
    const double recentred = frequency + track.drift * (track.middle() - middle);
    track.frequency += recentred;
    track.constant = !moving;
    const double start =
        2 * M_PI * (frequency * (track.middle() - middle) - recentred * track.middle());
    std::fill(track.phases.begin(), track.phases.end(), start + std::arg(whole) / harmonic.order);
    for (std::size_t b = 0; moving && b < track.phases.size(); ++b) {
        const double position = (b + 0.5) * track.piece / (length * decimation) - 0.5;
        const auto s = static_cast<std::size_t>(std::clamp(position, 0.0, d_phases.size() - 2.0));
        const double phase = d_phases[s] + (position - s) * (d_phases[s + 1] - d_phases[s]);
        track.phases[b] = start + phase / harmonic.order;
    }
}

/// The harmonic followed fixes the phase only modulo its own order; the others settle the rest.
void CarrierSearch::choose_phase_alias(simd::Span x, const std::vector<Harmonic>& harmonics,
                                       int order, int symmetry, Track& track) {
    std::vector<double> scores(order / symmetry);
    for (const auto& harmonic : harmonics) {
        if (harmonic.order % order == 0) continue;
        mix_down(x, harmonic, track);
        const auto sum = std::accumulate(d_sums.begin(), d_sums.end(), std::complex<float>());
        for (std::size_t alias = 0; alias < scores.size(); ++alias) {
            scores[alias] +=
                (sum * std::polar<float>(1, -2 * M_PI * alias * harmonic.order / order)).real();
        }
    }
    const auto best = std::max_element(scores.begin(), scores.end()) - scores.begin();
    for (double& phase : track.phases) phase += 2 * M_PI * best / order;
}

/// A wandering phase makes one high harmonic slip by its own period, and blurs the lines that tell
/// its frequency's aliases apart. The harmonics together do neither.
void CarrierSearch::follow_all(simd::Span x, const std::vector<Harmonic>& harmonics, int order,
                               int symmetry, bool locked, Track& track) {
    constexpr std::size_t segment = 2 * simd::block, sums = segment / decimation;
    constexpr double walk_variance = 0.008 * 0.008;  // per sample: a poor oscillator's
    const double state_angle = 2 * M_PI / symmetry / phase_states;
    const auto segments = static_cast<Eigen::Index>((x.size + segment - 1) / segment);
    std::fill(track.phases.begin(), track.phases.end(), 0);
    std::vector<PhaseScores> scores(locked ? 1 : order / symmetry,
                                    PhaseScores::Zero(phase_states, segments));
    for (const auto& harmonic : harmonics) {
        mix_down(x, harmonic, track);
        Eigen::Array<std::complex<float>, phase_states, 1> turns;
        for (int k = 0; k < phase_states; ++k)
            turns[k] = std::polar(2.0, -harmonic.order * state_angle * k);
        for (std::size_t alias = 0; alias < scores.size(); ++alias) {
            if (alias > 0 && harmonic.order % order != 0) {
                Track other = track;
                other.frequency += static_cast<double>(alias) / order;
                mix_down(x, harmonic, other);
            }
            d_sums.resize(segments * sums);
            for (Eigen::Index s = 0; s < segments; ++s) {
                const auto* first = &d_sums[s * sums];
                scores[alias].col(s) +=
                    (turns * std::accumulate(first, first + sums, std::complex<float>())).real();
            }
        }
    }
    const double frequency = track.frequency;
    const auto step_cost =
        static_cast<float>(state_angle * state_angle / (2 * walk_variance * segment));
    float highest = -HUGE_VALF;
    std::vector<int> path;
    for (std::size_t alias = 0; alias < scores.size(); ++alias) {
        const float score = likeliest_path(scores[alias], step_cost, path);
        if (score <= highest) continue;
        highest = score;
        track.frequency = frequency + static_cast<double>(alias) / order;
        for (std::size_t b = 0; b < track.phases.size(); ++b) {
            track.phases[b] = state_angle * path[b * track.piece / segment];
        }
    }
    track.slope = 0;
}

}  // namespace renyi::snr
