// SPDX-License-Identifier: GPL-3.0-or-later
// The entropy estimate: fit a ladder of kernel means to the constellation's model.
#pragma once

#include <cstddef>
#include <optional>

#include "core/simd/planes.h"
#include "core/snr/model/tables.h"

namespace renyi::snr {

class LadderModel;

struct LadderPlan {
    std::size_t lags = 0;
    bool may_shorten = false;  ///< drop far lags that read lower than near ones
    /// Another method's estimate. To judge it, the one group of rungs near its noise power will do.
    std::optional<Estimate> claim;
};

struct LadderFit : Estimate {
    std::size_t lags = 0;
    bool ideal = false;  ///< the model fits with no allowance for unbalanced data or outliers
};

/// `x` holds at least 16 samples, not all equal, whose variance is given.
LadderFit fit_ladder(const LadderModel& model, simd::Span x, double variance,
                     const LadderPlan& plan);

}  // namespace renyi::snr
