// SPDX-License-Identifier: GPL-3.0-or-later
// Pearson's test of the samples' histogram against a model's density.
#pragma once

#include <functional>
#include <vector>

#include "core/dsp/pearson.h"
#include "core/simd/planes.h"

namespace renyi::snr {

class HistogramTest {
public:
    /// Writes pi times the density at each of `y`, in whole blocks, with more Gaussian noise of the
    /// power `blur`.
    using Density = std::function<void(simd::Span y, double blur, float* out)>;

    /// A model with a `symmetry` is also tested with its like sectors pooled.
    /// The model reaches `extent` from zero along each axis, and its finest detail is noise of the
    /// power `detail`. Says nothing where the samples are too few to fill cells that fine.
    /// With `has_image`, IQ imbalance has left the density symmetric under half turns at most.
    Misfit run(simd::Span x, int symmetry, bool has_image, double extent, double detail,
               const Density& density);

private:
    void expect(const Density& density, int symmetry, int side, double cell);
    void count(simd::Span x, int side, double cell);

    simd::Planes d_centres;
    std::vector<float> d_counts, d_expected, d_folded_counts, d_folded_expected;
};

}  // namespace renyi::snr
