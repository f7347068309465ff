// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <complex>
#include <vector>

#include "core/snr/line_search.h"
#include "core/snr/track.h"

namespace renyi::snr {

/// Finds a carrier's frequency, drift and phase from the constellation's harmonics, without
/// decisions.
class CarrierSearch {
public:
    enum class Mode : std::uint8_t {
        any_offset,
        locked,  ///< the frequency is zero
        brief,   ///< as locked, and the phase is taken from as few samples as show it
    };

    /// Makes one track per stretch of a few thousand samples. `snr_db` is a rough value that picks
    /// the harmonics.
    void find(simd::Span x, const EnvelopeModel& model, double snr_db, Mode mode,
              std::vector<Track>& tracks);

private:
    void find_one(simd::Span x, const std::vector<Harmonic>& harmonics, int symmetry, Mode mode,
                  Track& track);
    void follow(simd::Span x, const Harmonic& harmonic, const Line& line, bool locked,
                Track& track);
    void mix_down(simd::Span x, const Harmonic& harmonic, const Track& track);
    void choose_phase_alias(simd::Span x, const std::vector<Harmonic>& harmonics, int order,
                            int symmetry, Track& track);

    LineSearch d_lines;
    RotationBuffer d_rotation;
    simd::Planes d_harmonic;
    std::vector<std::complex<float>> d_sums, d_steady, d_moving;
    std::vector<double> d_phases;
};

}  // namespace renyi::snr
