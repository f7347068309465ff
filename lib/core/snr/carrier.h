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
    /// Makes one track per stretch of about 4096 samples. If `locked`, the frequency is zero.
    /// `snr_db` is a rough value that picks the harmonics.
    void find(simd::Span x, const EnvelopeModel& model, double snr_db, bool locked,
              std::vector<Track>& tracks);

private:
    void follow(simd::Span x, const Harmonic& harmonic, const Line& line, bool locked,
                Track& track);
    void mix_down(simd::Span x, const Harmonic& harmonic, const Track& track);
    void choose_phase_alias(simd::Span x, const std::vector<Harmonic>& harmonics, int symmetry,
                            Track& track);

    LineSearch d_lines;
    RotationBuffer d_rotation;
    simd::Planes d_harmonic;
    std::vector<std::complex<float>> d_sums, d_steady, d_moving;
    std::vector<double> d_phases;
};

}  // namespace renyi::snr
