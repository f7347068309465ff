// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <vector>

#include "core/simd/planes.h"
#include "core/snr/envelope.h"

namespace renyi::snr {

/// A carrier frequency that a constellation's harmonics point to.
struct Line {
    double frequency = 0;   ///< cycles per sample, modulo 1 / symmetry
    double resolution = 0;  ///< one over the number of samples that showed it
    double strength = 0;    ///< the strongest harmonic's periodogram peak per sample
    /// The log of the odds against noise giving such a peak at any frequency tried.
    double evidence = 0;
    double lead = 0;  ///< over the next best frequency, in the same units
};

/// Finds lines in the sum of the harmonics' periodograms.
class LineSearch {
public:
    /// Looks at the middle of `x` first, and at more of it only while the answer is in doubt.
    /// If `locked`, zero is the only frequency tried.
    Line find(simd::Span x, const std::vector<Harmonic>& harmonics, int symmetry, bool locked);

private:
    struct Spectrum {
        int multiple = 0;  ///< the harmonic's order over the symmetry
        double weight = 0;
        std::vector<float> power;
        std::size_t peak = 0;
    };

    Line search(simd::Span x, const std::vector<Harmonic>& harmonics, int symmetry, bool locked);
    void measure(simd::Span x, const Harmonic& harmonic, std::size_t bins, Spectrum& spectrum);

    simd::Planes d_harmonic;
    std::vector<Spectrum> d_spectra;
    std::vector<std::pair<double, long>> d_peaks;
};

}  // namespace renyi::snr
