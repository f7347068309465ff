// SPDX-License-Identifier: GPL-3.0-or-later
#include <renyi/potential.h>

#include <algorithm>
#include <vector>

#include "core/simd/flush_denormals.h"
#include "core/simd/pair_sums.h"

namespace renyi {

double mean_pair_kernel(const float* planes, std::size_t dimensions, std::size_t count,
                        std::size_t max_lag) {
    const simd::FlushDenormals flush;
    std::vector<float> padded(dimensions * (count + simd::padding));
    std::vector<const float*> rows;
    for (std::size_t d = 0; d < dimensions; ++d) {
        float* row = &padded[d * (count + simd::padding)];
        simd::pad(std::copy_n(planes + d * count, count, row), 1e16F);
        rows.push_back(row);
    }
    const simd::Lags lags{1, max_lag};
    return simd::kernel_sum(rows.data(), dimensions, count, lags) / lags.pairs(count);
}

}  // namespace renyi
