// SPDX-License-Identifier: GPL-3.0-or-later
// Per-sample loops that scale, measure and turn a window of symbols.
#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>

#include "core/simd/planes.h"

namespace renyi::simd {

/// A phase that is linear within each piece: `turns` at its middle, and `step` more per sample.
struct Rotation {
    const float* turns;
    const float* step;
    std::size_t piece;  ///< samples in each, a whole number of blocks
};

struct MeanAndPower {
    std::complex<double> mean;
    double power;  ///< not finite if a sample is not, or overflows

    double variance() const { return power - std::norm(mean); }
};

MeanAndPower moments(const std::complex<float>* x, std::size_t count);
MeanAndPower moments(Span x);

/// Writes (x - centre) * scale, and returns the largest squared magnitude written.
float split(const std::complex<float>* x, std::size_t count, std::complex<float> centre,
            float scale, float* re, float* im);

/// Writes (x - centre) turned back by the rotation, in whole blocks.
void turn_back(Span x, std::complex<float> centre, Rotation rotation, float* re, float* im);

/// Magnitudes fall in equal bins. The last one also takes all that lies beyond.
inline constexpr int radius_bins = 96;

/// Adds each sample to its bin's count.
void count_radii(Span x, float bins_per_unit, std::uint32_t* counts);

/// Weights by radius bin, of which the last must be zero. `im` may be null.
struct HarmonicWeights {
    const float* re;
    const float* im;
    float bins_per_unit;
    int order;
};

/// Writes weight(|x|) exp(j order arg x) in whole blocks, and returns its energy.
double harmonic(Span x, const HarmonicWeights& weights, float* re, float* im);

}  // namespace renyi::simd
