// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <vector>

#include "core/simd/planes.h"
#include "core/snr/model/envelope.h"

namespace renyi::snr {

/// A carrier frequency that a constellation's harmonics point to.
struct Line {
    double frequency = 0;      ///< cycles per sample, modulo 1 / symmetry
    simd::Span samples{};      ///< the part of the window that showed it
    std::size_t harmonic = 0;  ///< which one shows best; phase noise weakens the high ones
    double strength = 0;       ///< its periodogram peak per sample
    /// The log of the odds against noise giving such a peak at any frequency tried.
    double evidence = 0;
    double lead = 0;   ///< over the next best frequency, in the same units
    double phase = 0;  ///< of that harmonic, if zero was the only frequency tried
};

/// Finds lines in the sum of the harmonics' periodograms.
class LineSearch {
public:
    /// Looks at the middle of `x` first, and at more of it only while the answer is in doubt.
    /// If `locked`, zero is the only frequency tried.
    Line find(simd::Span x, const std::vector<Harmonic>& harmonics, int symmetry, bool locked);

private:
    struct Spectrum {
        std::size_t harmonic = 0;
        int multiple = 0;  ///< the harmonic's order over the symmetry
        double weight = 0;
        std::vector<float> power;
        std::size_t peak = 0;
        double phase = 0;
    };

    Line search(simd::Span x, const std::vector<Harmonic>& harmonics, int symmetry, bool locked);
    void measure(simd::Span x, const Harmonic& harmonic, std::size_t bins, Spectrum& spectrum);

    simd::Planes d_harmonic;
    std::vector<Spectrum> d_spectra;
    std::vector<std::pair<double, long>> d_peaks;
};

}  // namespace renyi::snr
