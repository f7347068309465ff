// SPDX-License-Identifier: GPL-3.0-or-later
// The law of the coherence test.
//
// The correlation of two channels is a sum of products. If the channels are independent, each
// product has a random phase, so the sum is a random walk. Its law, given the lengths of the steps,
// owes nothing to the channels' spectra, levels or distributions. Evidence is -ln of a p-value.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>

#include "core/dsp/laws.h"

namespace renyi::coherence {

struct Walk {
    std::complex<double> sum;
    double power = 0;   ///< the sum of the steps' squared lengths
    double fourth = 0;  ///< and of their fourth powers

    void add(std::complex<double> step) {
        sum += step;
        power += std::norm(step);
        fourth += std::norm(step) * std::norm(step);
    }

    /// The squared distance, over its mean.
    double distance() const { return power > 0 ? std::norm(sum) / power : 0; }

    /// `impropriety` runs from 0 for steps in any direction to 1 for steps along one line.
    double evidence(double impropriety = 0) const {
        if (!(power > 0)) return 0;
        const double shape = 1 / (1 + impropriety * impropriety), s = shape * distance();
        // Many steps give a gamma law. Few fall short of its tail, by a series in 1 / their number.
        const double first = fourth / (power * power) * (s - 2) / 4;
        const double stretched = s * (1 + first + 2 * first * first);
        return shape > 0.999 ? stretched : -log_chi_square_tail(2 * stretched, 2 * shape);
    }
};

/// The evidence of the best of several independent tries.
inline double best_of(double evidence, double tries) {
    if (tries <= 1) return evidence;
    if (evidence > 40) return evidence - std::log(tries);
    return -std::log(-std::expm1(tries * std::log1p(-std::exp(-std::max(evidence, 0.0)))));
}

/// The share of a search's steps that are a new try: those that pass this evidence when their
/// neighbour does not. It falls from 1, where `neighbours` (the correlation of adjacent sums) is 0,
/// to Rice's rate of level crossings.
inline double fresh_share(double evidence, double neighbours) {
    return std::erf(std::sqrt(std::max(evidence * (1 - neighbours) / (1 + neighbours), 0.0)));
}

}  // namespace renyi::coherence
