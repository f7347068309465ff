// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <complex>
#include <vector>

#include "core/simd/posterior.h"
#include "core/snr/fit/scaled_window.h"

namespace renyi::snr {

/// The carrier and the gain over one stretch of a window, and the DC terms that ride with them.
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
    /// The amplitude at each piece's middle, relative to the window's; empty unless it fades.
    std::vector<double> gains;

    bool found = false;   ///< a spectral line makes this the likely carrier
    double evidence = 0;  ///< the log of the odds against noise giving such a line

    std::complex<float> dc;    ///< fixed at the input, as a receiver's
    std::complex<float> leak;  ///< turning and fading with the carrier, as a transmitter's
    bool has_dc = false;
    bool has_leak = false;

    /// Noise gives a line with this much evidence once in a thousand windows.
    static constexpr double significant_evidence = 7;

    bool significant() const { return evidence > significant_evidence; }
    Run run() const { return {begin, begin + size}; }
    double mean_square_gain() const;
    /// Whether the gain spans 3 dB or more.
    bool fades_deeply() const;
    /// Writes the gain at each of the first `count` samples.
    void write_gains(std::size_t count, float* out) const;
    bool steady() const { return constant && frequency == 0 && drift == 0; }
    double middle() const { return (size - 1) / 2.0; }
    double middle_of(int index) const { return (index + 0.5) * piece - 0.5; }
    /// The frequency, as the alias that is nearest zero.
    double offset(int symmetry) const;
    /// The mean of gain exp(j phase) over the RMS gain, which is taken to be 0 once the carrier
    /// makes a few turns.
    std::complex<double> mean_turn() const;
    /// Whether, with that alias, the points stay far from their neighbours' places. `jitter` is the
    /// variance of the phase about the track.
    bool stands_still(int symmetry, double jitter) const;
};

/// Storage for a track in the form that the kernels take.
class TrackBuffer {
public:
    /// `order` times the phase of the track's first `samples`; valid until the next call.
    simd::Rotation of(const Track& track, std::size_t samples, int order = 1);
    /// The track's phase, gain and DC; valid until the next call.
    simd::Alignment alignment(const Track& track, std::size_t samples);

    /// Writes `x`, the track's samples or their start, with DC, carrier and leak taken out. The
    /// gain is left in.
    void turn_back(simd::Span x, const Track& track, float* re, float* im);

private:
    std::vector<float> d_turns, d_step, d_gain, d_gain_step;
};

}  // namespace renyi::snr
