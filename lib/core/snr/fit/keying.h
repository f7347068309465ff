// SPDX-License-Identifier: GPL-3.0-or-later
// Points with a mean. On-off keying is BPSK plus a carrier, and only that carrier's size and phase
// tell the two apart, so they share one fit.
#pragma once

#include "core/snr/fit/hypothesis.h"

namespace renyi::snr {

/// Whether `keyed` is `plain` plus a mean.
bool is_twin(const Model& keyed, const Model& plain);

/// Makes the fit that of a keyed twin of its hypothesis, if it has that twin's mean.
void claim_mean(const ScaledWindow& window, const Hypothesis& hypothesis, Fit& fit);

/// Where the points have a mean, their power depends on how often each is sent. This takes it from
/// the samples, if they are significantly off the stated shares.
void count_duty(const ScaledWindow& window, Fit& fit);

}  // namespace renyi::snr
