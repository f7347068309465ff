// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/coherence/products.h"

namespace renyi::coherence {

/// The size of a cross-spectrum's weighted sum, against the delay that is taken out of it.
class Correlation {
public:
    struct Peak {
        double delay = 0;
        double phase = 0;  ///< at 0 Hz
        double height = 0;
    };

    /// The peaks above `least`, highest first, at every delay that the cells tell apart. `sums`
    /// stand in for those of `cross`.
    const std::vector<Peak>& peaks(const std::vector<std::complex<double>>& sums,
                                   const std::vector<double>& weights, const CrossSpectrum& cross,
                                   double least);

private:
    Peak top_near(double delay, const CrossSpectrum& cross) const;

    std::vector<std::complex<double>> d_terms;
    ComplexBuffer d_cells, d_delays;
    std::vector<Peak> d_peaks;
};

}  // namespace renyi::coherence
