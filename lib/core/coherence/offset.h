// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/coherence/products.h"

namespace renyi::coherence {

/// Searches for the frequency offset between two channels, at every delay.
class OffsetSearch {
public:
    /// `limit` is the largest offset, in cycles per sample.
    OffsetSearch(std::size_t samples, double limit);

    /// The offsets of `b` above `a` at which they correlate most: whitened, which suits wide and
    /// weak signals, and as they are, which suits narrow and strong ones. The two may be the same.
    std::array<double, 2> run(Spectrum& a, Spectrum& b, std::size_t reach);

    /// How many independent offsets the search covers, for a peak with this evidence.
    double tries(double evidence) const;

private:
    double strongest(std::size_t reach);

    std::size_t d_samples;
    std::size_t d_cell;    ///< products that are summed before the transform
    std::size_t d_points;  ///< of the transform
    std::int64_t d_most;   ///< of its bins, either way
    ComplexBuffer d_a, d_b;
    Cells d_products;
};

}  // namespace renyi::coherence
