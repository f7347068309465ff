// SPDX-License-Identifier: GPL-3.0-or-later
// The spectral-line test, and the fit of one tone.
#pragma once

#include <complex>
#include <vector>

#include "core/simd/planes.h"

namespace renyi {

struct SpectralLine {
    double frequency = 0;  ///< cycles per sample, to within a quarter of a bin
    double height = 0;     ///< of the periodogram, over its mean
    double log_p = 0;      ///< of white noise giving such a line at any frequency
};

SpectralLine strongest_line(simd::Span x);

/// exp(2 pi j frequency t) at the samples of a span, with t counted from its middle.
class Phasors {
public:
    /// Valid until the next call. What follows the last sample, to the end of its block, is zero.
    simd::Span of(double frequency, std::size_t count);

    /// The means of x and of t x, each turned back by the last phasors made.
    std::pair<std::complex<double>, std::complex<double>> means(simd::Span x) const;

    /// The top of the periodogram's peak that `frequency` lies on.
    double peak_near(simd::Span x, double frequency);

private:
    simd::Planes d_planes;
    std::vector<float> d_turns, d_steps;
};

}  // namespace renyi
