// SPDX-License-Identifier: GPL-3.0-or-later
// What the kernel ladder says of the error, from pairs of aligned samples.
#pragma once

#include "core/snr/fit/aligned.h"
#include "core/snr/fit/fit.h"
#include "core/snr/fit/ladder.h"

namespace renyi::snr {

struct PairFinding : Finding {
    std::size_t lags = 0;
    bool ideal = false;  ///< the ladder fits with no allowance for anything
};

/// Gaussian noise has the most entropy for its power, so a ladder that reads above the likelihood
/// shows structure in the error.
PairFinding check_structure(Aligned& aligned, const Fit& fit, const Terms& terms,
                            const SnrOptions& options);

/// Noise that merges the points leaves a smooth density. Rungs much narrower than it then stand in
/// a fixed ratio to a wider one, unless other points hide within.
PairFinding check_fine_structure(Aligned& aligned, const Fit& fit, const Terms& terms,
                                 const SnrOptions& options);

/// The ladder on all of the samples, which reads the error's entropy.
LadderFit entropy_estimate(Aligned& aligned, const Model& model, const SnrOptions& options);

/// Whether that estimate differs from the error's power.
Finding check_entropy(const Estimate& ladder, const Fit& fit);

}  // namespace renyi::snr
