// SPDX-License-Identifier: GPL-3.0-or-later
// The model with its optional terms, on one stretch of a window.
#pragma once

#include "core/snr/fit/pass.h"

namespace renyi::snr {

/// Scores every absent term, adds those whose checks act, and climbs by Newton's method.
class TermClimb {
public:
    /// Runs the terms' checks on `x`, the stretch or its start, and returns whether any acts. With
    /// a `plain` mixture it runs only those that this can score.
    bool screen(simd::Span x, const Alphabet& alphabet, const simd::Mixture* plain,
                Stretch& stretch);

    /// Climbs to the top, and reads the signal and the error there. With `hold_noise`, the noise
    /// stays as it starts until the other terms have settled. It gives up once its log likelihood
    /// per sample is sure to stay under `to_beat`.
    void run(simd::Span x, const Alphabet& alphabet, bool hold_noise, Stretch& stretch,
             double to_beat = -HUGE_VAL);

    /// Makes a pass, and changes nothing.
    const Pass& measure(simd::Span x, const Alphabet& alphabet, const Stretch& stretch,
                        const simd::Mixture* plain = nullptr) {
        return d_pass = d_passes.run(x, alphabet, stretch, plain);
    }

    const Pass& last_pass() const { return d_pass; }
    Passes& passes() { return d_passes; }

private:
    void climb(simd::Span x, const Alphabet& alphabet, bool hold_noise, double to_beat,
               Stretch& stretch);
    /// Returns the rise that the steps should bring.
    double step_corrections(int symmetry, double settled_rise, Stretch& next);

    Passes d_passes;
    Pass d_pass;
};

}  // namespace renyi::snr
