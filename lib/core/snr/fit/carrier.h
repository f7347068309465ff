// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <complex>
#include <vector>

#include "core/snr/fit/line_search.h"
#include "core/snr/fit/track.h"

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

    /// About how many samples share a carrier.
    static constexpr std::size_t stretch = 4096;

    /// Makes one track per stretch of a few thousand samples within each of the runs.
    void find(simd::Span x, const std::vector<Run>& runs, const std::vector<Harmonic>& harmonics,
              int symmetry, Mode mode, std::vector<Track>& tracks);

private:
    void find_one(simd::Span x, const std::vector<Harmonic>& harmonics, int symmetry, Mode mode,
                  Track& track);
    void follow(simd::Span x, const Harmonic& harmonic, const Line& line, bool locked,
                Track& track);
    void mix_down(simd::Span x, const Harmonic& harmonic, const Track& track);
    void choose_phase_alias(simd::Span x, const std::vector<Harmonic>& harmonics, int order,
                            int symmetry, Track& track);
    void follow_all(simd::Span x, const std::vector<Harmonic>& harmonics, int order, int symmetry,
                    bool locked, Track& track);

    LineSearch d_lines;
    TrackBuffer d_rotation;
    simd::Planes d_harmonic;
    std::vector<std::complex<float>> d_sums, d_steady, d_moving;
    std::vector<double> d_phases;
};

}  // namespace renyi::snr
