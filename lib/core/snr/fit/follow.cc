// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/snr/fit/follow.h"

#include <numeric>

#include "core/snr/fit/smoothing.h"

namespace renyi::snr {
namespace {

/// The information at piece `b` over that at a gain of 1. In a deep fade a full step is mostly
/// noise, so there the step is cut short.
double relative_information(const Track& track, std::size_t b, const Information& information) {
    constexpr double least = 0.4;
    if (track.gains.empty()) return 1;
    return std::max(least, std::pow(track.gains[b], 2 * information.phase_growth));
}

/// Smooths `next`, and swaps it with `values`. Returns the curve and the mean change.
std::pair<Curve, double> move_to(std::vector<double>& values, std::vector<double>& next,
                                 double variance, bool with_slope, Followed& total) {
    const Curve curve = smooth(next, variance, with_slope);
    double moved = 0, change = 0;
    for (std::size_t b = 0; b < next.size(); ++b) {
        change += next[b] - values[b];
        moved += std::pow(next[b] - values[b], 2);
    }
    values.swap(next);
    total.rise += moved / (2 * variance);
    total.parameters += curve.parameters;
    total.wander += curve.wander;
    return {curve, change / values.size()};
}

std::vector<double>& scratch(std::size_t size) {
    thread_local std::vector<double> values;
    values.resize(size);
    return values;
}

}  // namespace

void follow_phase(Track& track, const simd::PieceSums* pieces, const Information& information,
                  std::optional<double> turn, Followed& total) {
    const double variance = 1 / (information.phase * track.piece);
    auto& next = scratch(track.phases.size());
    for (std::size_t b = 0; b < next.size(); ++b) {
        next[b] = phase_score_per_error * variance * pieces[b].tangential /
                  relative_information(track, b, information);
    }
    const double shift =
        turn ? *turn - std::accumulate(next.begin(), next.end(), 0.0) / next.size() : 0;
    for (std::size_t b = 0; b < next.size(); ++b) next[b] += track.phases[b] + shift;
    const auto [curve, turned] = move_to(track.phases, next, variance, track.frequency != 0, total);
    if (track.has_leak) track.leak *= std::polar<float>(1, -turned);
    track.constant = curve.constant;
    track.slope = curve.slope / (2 * M_PI * track.piece);
}

Finding check_fading(const std::vector<simd::PieceSums>& pieces, std::size_t length,
                     const Information& information, double snr) {
    thread_local std::vector<float> scores;
    scores.resize(pieces.size());
    for (std::size_t b = 0; b < pieces.size(); ++b) scores[b] = pieces[b].outward;
    const Variation variation = variation_of(scores);
    const double gain_per_score = phase_score_per_error / (length * information.gain);
    return {variation.log_p, to_db(1 + variation.variance * gain_per_score * gain_per_score * snr)};
}

void follow_gain(Track& track, const simd::PieceSums* pieces, const Information& information,
                 double mean_score, Followed& total) {
    constexpr double deepest = 0.03;
    if (track.gains.empty()) return;
    const double variance = 1 / (information.gain * track.piece);
    auto& next = scratch(track.gains.size());
    for (std::size_t b = 0; b < next.size(); ++b) {
        const double score = phase_score_per_error * pieces[b].outward - mean_score * track.piece;
        next[b] =
            track.gains[b] * (1 + variance * score / relative_information(track, b, information));
    }
    move_to(track.gains, next, variance, false, total);
    for (double& gain : track.gains) gain = std::max(gain, deepest);
}

std::pair<std::complex<double>, int> strongest_alias(
    const std::array<std::complex<float>, simd::block>& errors, int period) {
    std::pair<std::complex<double>, int> strongest;
    static const auto turns = [] {
        std::array<std::complex<float>, simd::block> table;
        for (std::size_t i = 0; i < simd::block; ++i)
            table[i] = std::polar(1.0, -2 * M_PI * i / simd::block);
        return table;
    }();
    for (int alias = 0; alias < period; ++alias) {
        const std::size_t step = alias * simd::block / period;
        std::complex<float> sum;
        for (std::size_t i = 0; i < simd::block; ++i)
            sum += errors[i] * turns[i * step % simd::block];
        if (std::norm(sum) > std::norm(strongest.first)) strongest = {sum, alias};
    }
    return strongest;
}

void follow_dc(Track& track, const simd::PosteriorSums& sums, const Information& information,
               double scale, int symmetry, Followed& total) {
    constexpr double least_apart = 1e-6;  // below it, their difference is 60 dB under either
    constexpr double significant = 10;    // noise passes it once in 22,000 windows
    // The frequency is known only modulo 1 / symmetry, so a leak may sit at any of those aliases.
    const int aliases = track.has_leak ? 1 : std::gcd(symmetry, static_cast<int>(simd::block));
    const auto [leak_error, leak_alias] = strongest_alias(sums.error, aliases);

    const double spread = information.shift * sums.squared_error + 1e-30;
    const auto claim = [&](std::complex<double> error, bool present) {
        return present || std::norm(error) > significant * spread ? std::norm(error) : 0;
    };
    const double dc = claim(sums.input_error, track.has_dc);
    const double leak = claim(leak_error, track.has_leak);
    const double count = information.shift * (sums.weight + 1);
    constexpr double nearly = 0.8;  // where the two are one, it is called the receiver's
    // On a carrier that barely turns or fades, each term passes for most of the other, so the leak
    // is scored on what the receiver's DC can't explain.
    const auto overlap = information.decisive() && (dc > 0 || leak > 0) ? track.mean_turn() : 0;
    const double apart = std::max(1 - std::norm(overlap), 1e-9);
    const auto own = (std::complex<double>(std::accumulate(sums.error.begin(), sums.error.end(),
                                                           std::complex<float>())) -
                      std::conj(overlap) * sums.input_error) /
                     apart;
    const bool both =
        overlap != 0.0 && claim(own * std::sqrt(apart), track.has_dc && track.has_leak) > 0;
    if (both && apart > least_apart) {
        // With unbalanced data the phase's slope corrects the same error, so each takes half.
        track.leak += own / (2 * count * scale);
        track.dc += (sums.input_error - overlap * own / 2.0) / (count * scale);
        track.has_dc = track.has_leak = true;
        total.rise += M_LN2 * std::norm(own) * apart / count;
    } else if (dc > 0 && dc > nearly * leak) {
        track.dc += sums.input_error / (count * scale);
        track.has_dc = true;
    } else if (leak > 0) {
        track.frequency += static_cast<double>(leak_alias) / aliases;
        track.leak += leak_error / (count * scale);
        track.has_leak = true;
    }
    total.rise += M_LN2 * std::max(dc, leak) / count;
    total.parameters += 2 * (int{track.has_dc} + int{track.has_leak}) / information.phase_growth;
}

}  // namespace renyi::snr
