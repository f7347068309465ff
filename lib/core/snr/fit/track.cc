// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/snr/fit/track.h"

#include <cmath>
#include <numeric>

namespace renyi::snr {
namespace {

constexpr double turns_per_radian = 0.5 / M_PI;

/// Drops whole turns, for which a float has no digits to spare.
float fraction(double turns) {
    return static_cast<float>(turns - std::trunc(turns));
}

/// The change per piece of values that stand at the pieces' middles.
double rise_at(const std::vector<double>& values, int b) {
    const int before = std::max(b - 1, 0), after = std::min<int>(b + 1, values.size() - 1);
    return (values[after] - values[before]) * (after - before == 2 ? 0.5 : 1);
}

}  // namespace

double Track::offset(int symmetry) const {
    return std::remainder(frequency + slope, 1.0 / symmetry);
}

double Track::mean_square_gain() const {
    if (gains.empty()) return 1;
    return std::inner_product(gains.begin(), gains.end(), gains.begin(), 0.0) / gains.size();
}

bool Track::fades_deeply() const {
    const auto [least, most] = std::minmax_element(gains.begin(), gains.end());
    return !gains.empty() && *most > M_SQRT2 * *least;
}

std::complex<double> Track::mean_turn() const {
    constexpr double few = 3;
    if (std::abs(offset(1)) * size > few) return 0;
    TrackBuffer buffer;
    const float* turns = buffer.of(*this, size).turns;
    // A whole turn per sample is none, but shows as half a turn at the pieces' middles.
    const double sign = std::lround(frequency) % 2 == 0 ? 1 : -1;
    const std::size_t count = steady() && gains.empty() ? 1 : phases.size();
    std::complex<double> sum;
    for (std::size_t b = 0; b < count; ++b)
        sum += std::polar(gains.empty() ? 1 : gains[b], 2 * M_PI * turns[b]);
    return sign * sum / (count * std::sqrt(mean_square_gain()));
}

bool Track::stands_still(int symmetry, double jitter) const {
    // A loop's rate of slips goes as exp(-2 / (symmetry^2 jitter)). At this jitter the stock Costas
    // loop slips about once in ten windows of 4096 symbols.
    constexpr double slipping = 0.12;
    const double between = 2 * M_PI / symmetry;
    if (jitter * symmetry * symmetry > slipping) return false;
    if (steady()) return true;
    const double turning = offset(symmetry) - slope;
    const auto count = static_cast<int>(phases.size());
    double sum = 0, squares = 0, least = HUGE_VAL, most = -HUGE_VAL;
    for (int b = 0; b < count; ++b) {
        const double t = middle_of(b) - middle();
        const double phase = 2 * M_PI * t * (turning + drift * t / 2) + phases[b];
        sum += phase;
        squares += phase * phase;
        least = std::min(least, phase);
        most = std::max(most, phase);
    }
    // The track may stray by a twelfth of that angle RMS, and never halfway.
    const double variance = squares / count - std::pow(sum / count, 2);
    return variance < std::pow(between / 12, 2) && most - least < between / 2;
}

simd::Rotation TrackBuffer::of(const Track& track, std::size_t samples, int order) {
    const auto count = static_cast<int>((samples + track.piece - 1) / track.piece);
    const double* phases = track.phases.data();
    if (track.steady()) {
        d_turns.assign(count, fraction(order * phases[0] * turns_per_radian));
        d_step.assign(count, 0);
        return {d_turns.data(), d_step.data(), track.piece};
    }
    d_turns.resize(count);
    d_step.resize(count);
    const double frequency = track.frequency, drift = track.drift, middle = track.middle();
    for (int b = 0; b < count; ++b) {
        const double t = track.middle_of(b), from_middle = t - middle;
        const double rise = rise_at(track.phases, b);
        d_turns[b] = fraction(order * (frequency * t + drift * from_middle * from_middle / 2 +
                                       phases[b] * turns_per_radian));
        d_step[b] =
            order * (frequency + drift * from_middle + rise * (turns_per_radian / track.piece));
    }
    return {d_turns.data(), d_step.data(), track.piece};
}

simd::Alignment TrackBuffer::alignment(const Track& track, std::size_t samples) {
    if (track.gains.empty()) return {of(track, samples), track.steady(), track.dc, track.leak};
    d_gain.assign(track.gains.begin(), track.gains.end());
    d_gain_step.resize(d_gain.size());
    for (std::size_t b = 0; b < d_gain.size(); ++b) {
        d_gain_step[b] = rise_at(track.gains, b) / track.piece;
    }
    return {of(track, samples), false, track.dc, track.leak, d_gain.data(), d_gain_step.data()};
}

void TrackBuffer::turn_back(simd::Span x, const Track& track, float* re, float* im) {
    simd::turn_back(x, track.dc, of(track, x.size), re, im);
    if (!track.has_leak) return;
    d_gain.resize(x.size);
    track.write_gains(x.size, d_gain.data());
    for (std::size_t i = 0; i < x.size; ++i) {
        re[i] -= d_gain[i] * track.leak.real();
        im[i] -= d_gain[i] * track.leak.imag();
    }
}

void Track::write_gains(std::size_t count, float* out) const {
    if (gains.empty()) std::fill_n(out, count, 1.0F);
    for (std::size_t b = 0, i = 0; b < gains.size(); ++b) {
        const double step = rise_at(gains, b) / piece;
        for (; i < std::min(count, (b + 1) * piece); ++i) {
            out[i] = gains[b] + step * (i - middle_of(b));
        }
    }
}

}  // namespace renyi::snr
