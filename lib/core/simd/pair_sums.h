// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstddef>

#include "core/simd/planes.h"

namespace renyi::simd {

/// The diagonals j - i = first, ..., first + count - 1 of the matrix of pairs.
struct Lags {
    std::size_t first;
    std::size_t count;

    std::size_t last() const { return first + count - 1; }
    double pairs(std::size_t samples) const {
        return static_cast<double>(count) * (samples - 0.5 * (first + last()));
    }
};

/// Halving a kernel's variance squares the kernel, and doubles its relative error. This many
/// variances from one exponential keep the error under 2e-5.
inline constexpr int rungs_per_group = 7;

/// Adds to sums[k] the sum over pairs of exp(-|x_i - x_j|^2 2^k / widest_variance).
void add_rung_sums(Span x, Lags lags, double widest_variance, double* sums);

/// The sum over pairs of exp(-|x_i - x_j|^2), for vectors given as padded rows of coordinates.
double kernel_sum(const float* const* rows, std::size_t dimensions, std::size_t count, Lags lags);

}  // namespace renyi::simd
