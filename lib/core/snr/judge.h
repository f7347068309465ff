// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <utility>

#include "core/snr/hypothesis.h"
#include "core/snr/ladder.h"
#include "core/snr/scaled_window.h"

namespace renyi::snr {

/// Whether phase noise too fast to follow has lowered the likelihood's reading. The radii are
/// blind to it.
bool is_blurred(const Hypothesis& hypothesis, std::size_t count);

/// Runs the ladder, and decides between it and the likelihood.
class Judge {
public:
    explicit Judge(SnrOptions options) : d_options(options) {}

    /// Whether climbing the likelihood would gain anything.
    bool worth_refining(const ScaledWindow& window, const Hypothesis& hypothesis) const;

    /// The ladder's fit, and whether a likelihood estimate should replace it.
    std::pair<LadderFit, bool> climb_ladder(const ScaledWindow& window,
                                            const Hypothesis& hypothesis);

private:
    std::size_t lags(const ScaledWindow& window, const Hypothesis& hypothesis, bool as_guard) const;
    std::pair<simd::Span, simd::MeanAndPower> ladder_input(const ScaledWindow& window,
                                                           const Hypothesis& hypothesis);

    SnrOptions d_options;
    simd::Planes d_turned, d_part;
    RotationBuffer d_rotation;
};

}  // namespace renyi::snr
