// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstddef>

namespace renyi {

/// The mean of exp(-|x_i - x_j|^2) over the pairs with 0 < j - i <= max_lag.
///
/// `planes` holds `dimensions` rows of `count` finite reals, each under 1e15 in size: one row per
/// coordinate. It needs 0 < max_lag < count.
double mean_pair_kernel(const float* planes, std::size_t dimensions, std::size_t count,
                        std::size_t max_lag);

}  // namespace renyi
