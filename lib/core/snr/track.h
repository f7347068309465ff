// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <complex>
#include <vector>

#include "core/simd/symbols.h"

namespace renyi::snr {

/// The carrier over one stretch of a window, and the DC terms that ride with it.
///
/// The phase at sample t of the stretch is 2 pi (frequency t + drift (t - middle)^2 / 2) plus
/// `phases`, which holds one value for the middle of each piece.
struct Track {
    std::size_t begin = 0;
    std::size_t size = 0;
    std::size_t piece = simd::block;
    double frequency = 0;
    double drift = 0;
    std::vector<double> phases;
    bool constant = true;  ///< all of `phases` are equal
    double slope = 0;      ///< cycles per sample that `phases` adds to the frequency

    bool found = false;        ///< a spectral line makes this the likely carrier
    bool significant = false;  ///< noise would give such a line once in a thousand windows

    std::complex<float> dc;    ///< fixed at the input, as a receiver's
    std::complex<float> leak;  ///< turning with the carrier, as a transmitter's
    bool has_dc = false;
    bool has_leak = false;

    bool steady() const { return constant && frequency == 0 && drift == 0; }
    double middle() const { return (size - 1) / 2.0; }
    double middle_of(int index) const { return (index + 0.5) * piece - 0.5; }
    /// The frequency, as the alias that is nearest zero.
    double offset(int symmetry) const;
    /// The standard deviation in radians of the phase, with that alias.
    double movement(int symmetry) const;
};

/// Storage for a track's phase in the form that the kernels take.
class RotationBuffer {
public:
    /// `order` times the track's phase; valid until the next call.
    simd::Rotation of(const Track& track, int order = 1);

private:
    std::vector<float> d_turns, d_step;
};

}  // namespace renyi::snr
