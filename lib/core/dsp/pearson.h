// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/dsp/laws.h"

namespace renyi {

struct Misfit {
    double log_p = 0;
    double divergence = 0;  ///< the chi-square's excess per sample
};

/// Pearson's test of a histogram of `samples` samples.
template <class Count, class Mean>
Misfit pearson(const Count* counts, const Mean* means, int size, double samples) {
    constexpr float least_mean = 0.5;  // a cell that expects fewer has too skewed a count
    double chi_square = 0, cells = 0, variance = 0;
    for (int i = 0; i < size; ++i) {
        const float mean = means[i], miss = counts[i] - mean;
        if (mean < least_mean) continue;
        chi_square += miss * miss / mean;
        variance += 2 + 1 / mean;
        ++cells;
    }
    if (cells == 0) return {};
    const double unit = variance / (2 * cells);  // for the chi-square of the same mean and variance
    return {log_chi_square_tail(chi_square / unit, cells / unit), (chi_square - cells) / samples};
}

}  // namespace renyi
