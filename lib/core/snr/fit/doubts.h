// SPDX-License-Identifier: GPL-3.0-or-later
// What a window's samples can't rule out, once its fit is chosen.
#pragma once

#include "core/snr/fit/hypothesis.h"

namespace renyi::snr {

/// That there is no signal. Noise has Rayleigh's radii, and no line in any harmonic. `chosen` says
/// that the hypothesis was the best of several.
double log_p_noise(const Hypothesis& hypothesis, std::size_t samples, bool chosen);

/// A standard error for fast phase noise, to which the radii are blind. It covers as much as would
/// explain why a candidate that fits them shows no carrier.
double unseen_phase_noise_db(const std::vector<Hypothesis>& hypotheses, std::size_t samples,
                             const Fit& fit);

/// A standard error for other points in disguise. Together, a warp and a shape of the noise can
/// make one constellation pass for another whose own fit went astray.
double disguise_db(const Fit& fit);

/// The variance of the phase that a carrier loop before us has added, or 0 if none shows.
///
/// A loop's slips leave its output on the points. But it also cancels the slow part of the phase
/// errors, which gives its bandwidth away, and that at this SNR gives its jitter.
double loop_jitter(const simd::PieceSums* pieces, const Track& track,
                   const Information& information, double snr);

}  // namespace renyi::snr
