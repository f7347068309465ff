// SPDX-License-Identifier: GPL-3.0-or-later
// Per-sample loops behind the checks and the corrections: sums of products, and their removal.
// Each takes whole blocks, so what follows a span's end must be zero unless it says otherwise.
#pragma once

#include <complex>
#include <cstddef>

#include "core/simd/planes.h"

namespace renyi::simd {

/// The sum of a conj(b).
std::complex<double> inner_product(Span a, Span b);

/// Writes the sum of a[i] conj(b[i + k]) for each k under `count`. It reads b for three more.
void lagged_products(Span a, Span b, int count, std::complex<double>* sums);

/// Writes each of `count` rows' sum, and in products[i * count + j], for j <= i, each pair's sum of
/// products.
void row_products(const float* const* rows, int count, std::size_t size, double* sums,
                  double* products);

/// Writes the sum of |x|^2 over each whole block.
void block_powers(Span x, float* powers);

/// Writes |sum of x[i + lag] conj(x[i])|^2 over each of `runs` runs of `length` values of i.
void run_correlations(Span x, std::size_t lag, std::size_t length, std::size_t runs, float* out);

/// Adds factor * x to (re, im).
void add_scaled(Span x, std::complex<float> factor, float* re, float* im);

/// Writes x where |x|^2 is under `limit`, and zero elsewhere, in whole blocks. Takes any padding.
void zero_beyond(Span x, float limit, float* re, float* im);

/// How many of `count` floats are at their least or greatest value, with I and Q taken apart.
std::size_t count_extremes(const std::complex<float>* x, std::size_t count);

}  // namespace renyi::simd
