// SPDX-License-Identifier: GPL-3.0-or-later
// The checks that need no more than the samples and the finished fit. Those that need the fit's
// posteriors run inside it.
#pragma once

#include "core/snr/fit/fit.h"

namespace renyi::snr {

/// Whether the samples are correlated at any lag, as an echo's are even where it makes new points.
Finding check_whiteness(const ScaledWindow& window, simd::Span flat);

/// Whether the misfit per sample varies from piece to piece.
Finding check_steadiness(const std::vector<float>& misfits, const Fit& fit, double samples,
                         bool fades);

/// Whether the middle `count` samples pile up at their extremes.
Finding check_rails(const ScaledWindow& window, std::size_t count, const Fit& fit);

/// What the verdict goes by.
struct Evidence {
    Findings findings;
    double log_p_noise = 0;
    bool below_range = false;
};

/// The fit's own findings, and those of the checks on the window as a whole.
Evidence gather_evidence(const ScaledWindow& window, simd::Span flat, const Fit& fit,
                         const SnrOptions& options);

/// Whether a finding says that the samples are not these points.
bool has_objection(const Findings& findings);

}  // namespace renyi::snr
