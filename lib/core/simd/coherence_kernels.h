// SPDX-License-Identifier: GPL-3.0-or-later
// The per-sample and per-bin loops of the coherence test. Each may read and write 16 values past
// those that it is given.
#pragma once

#include "core/simd/covariance_kernels.h"

namespace renyi::simd {

using Complex = std::complex<float>;

/// The most values that one cell can sum.
inline constexpr std::size_t longest_cell = 512;

/// The factor exp(j (phase + step i)) at value i.
struct Turn {
    double phase = 0;
    double step = 0;

    Turn from(std::size_t first) const { return {phase + step * static_cast<double>(first), step}; }
    bool none() const { return phase == 0 && step == 0; }
};

/// How many samples have a power above `cut` times their run's level.
std::size_t count_above(Plane x, std::size_t n, const float* run_levels, float cut);

struct Kept {
    std::complex<double> sum;
    std::complex<double> squares;
    double power;
};

/// out = x times its run's gain, or 0 where its power is above `cut` times the run's level.
Kept blank_samples(Plane x, std::size_t n, const float* run_gains, const float* run_levels,
                   float cut, Complex* out);

/// out = x * turn. `out` may be `x`.
void turn_samples(const Complex* x, std::size_t n, Turn turn, Complex* out);

/// Writes the power in each `cell` values, a power of two, and returns that of the largest value.
float cell_powers(const Complex* x, std::size_t n, std::size_t cell, float* cells);

/// powers += |x|^2, for a multiple of 16 values.
void add_powers(const Complex* x, std::size_t n, float* powers);

/// x *= gain / sqrt(max(|x|^2, ceiling)), for a multiple of 16 values.
void limit_values(Complex* x, std::size_t n, float ceiling, float gain);

/// Sums over cells of the products c = a conj(b) * turn.
struct CellSums {
    float* re;
    float* im;
    float* power;       ///< |c|^2; null leaves out this and the next two
    float* quadrature;  ///< (Im c)^2
    float* fourth;      ///< |c|^4
};

/// Adds to the ceil(n / cell) sums. `cell` is a power of two.
void add_cross_cells(const Complex* a, const Complex* b, std::size_t n, std::size_t cell, Turn turn,
                     const CellSums& out);

struct Overlap {
    std::complex<double> product;  ///< the sum of a conj(b)
    double zeros_a;
    double zeros_b;
    double both_zero;  ///< instants that are zero in both
};
Overlap overlap(const Complex* a, const Complex* b, std::size_t n);

}  // namespace renyi::simd
