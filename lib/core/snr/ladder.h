// SPDX-License-Identifier: GPL-3.0-or-later
// The entropy estimate: fit a ladder of kernel means to the constellation's model.
#pragma once

#include <cstddef>
#include <optional>

#include "core/simd/planes.h"
#include "core/snr/tables.h"

namespace renyi::snr {

class LadderModel;

struct LadderPlan {
    std::size_t lags = 0;
    bool may_shorten = false;  ///< drop far lags that read lower than near ones
    /// Another method's estimate. To judge it, the one group of rungs near its noise power will do.
    std::optional<Estimate> claim;
    /// The points are known to be so far apart that nothing finer can hide inside them.
    bool resolved = false;
};

struct LadderFit : Estimate {
    std::size_t lags = 0;

    bool mismatch = false;
    bool fine_structure = false;  ///< what was taken for noise has structure within it
    bool ideal = false;  ///< the model fits with no allowance for unbalanced data or outliers
};

/// `x` holds at least 16 samples, not all equal, whose variance is given.
LadderFit fit_ladder(const LadderModel& model, simd::Span x, double variance,
                     const LadderPlan& plan);

/// The standard error that fit_ladder() would have.
double ladder_std_db(const LadderModel& model, double snr_db, std::size_t samples,
                     std::size_t lags);

}  // namespace renyi::snr
