// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/coherence/products.h"

namespace renyi::coherence {

/// Finds where in a cross-spectrum the shared signal lies.
class Support {
public:
    /// Cuts the cells within `span` into stretches of even coherence, and returns in rising order
    /// those in which it is beyond chance. `sums` stand in for those of `cross`. `levels`, if any,
    /// are the cells' powers before whitening.
    const std::vector<Stretch>& find(const std::vector<std::complex<double>>& sums,
                                     const CrossSpectrum& cross, const std::vector<float>& levels,
                                     Stretch span);

private:
    struct Totals {
        std::complex<double> sum;
        double variance;
    };

    Totals totals(Stretch cells) const;
    double evidence(Stretch cells) const;
    Stretch most_different(Stretch cells) const;
    Stretch without_quiet_ends(Stretch cells) const;
    void split(Stretch cells);

    const std::vector<float>* d_levels = nullptr;
    std::vector<Totals> d_before;
    std::vector<Stretch> d_shared;
    double d_threshold = 0;
};

}  // namespace renyi::coherence
