// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/snr/track.h"

#include <cmath>

namespace renyi::snr {
namespace {

constexpr double turns_per_radian = 0.5 / M_PI;

/// Drops whole turns, for which a float has no digits to spare.
float fraction(double turns) {
    return static_cast<float>(turns - static_cast<int>(turns));
}

}  // namespace

double Track::offset(int symmetry) const {
    return std::remainder(frequency + slope, 1.0 / symmetry);
}

double Track::movement(int symmetry) const {
    if (steady()) return 0;
    const double turning = offset(symmetry) - slope;
    const auto count = static_cast<int>(phases.size());
    double sum = 0, squares = 0;
    for (int b = 0; b < count; ++b) {
        const double t = middle_of(b) - middle();
        const double phase = 2 * M_PI * t * (turning + drift * t / 2) + phases[b];
        sum += phase;
        squares += phase * phase;
    }
    return std::sqrt(std::abs(squares / count - std::pow(sum / count, 2)));
}

simd::Rotation RotationBuffer::of(const Track& track, int order) {
    const auto count = static_cast<int>(track.phases.size());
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
        const int before = std::max(b - 1, 0), after = std::min(b + 1, count - 1);
        const double rise = (phases[after] - phases[before]) * (after - before == 2 ? 0.5 : 1);
        d_turns[b] = fraction(order * (frequency * t + drift * from_middle * from_middle / 2 +
                                       phases[b] * turns_per_radian));
        d_step[b] =
            order * (frequency + drift * from_middle + rise * (turns_per_radian / track.piece));
    }
    return {d_turns.data(), d_step.data(), track.piece};
}

}  // namespace renyi::snr
