// SPDX-License-Identifier: GPL-3.0-or-later
// One scoring step of what changes slowly along a track: phase, gain and DC.
#pragma once

#include <optional>

#include "core/snr/checks/findings.h"
#include "core/snr/fit/track.h"
#include "core/snr/model/likelihood_model.h"

namespace renyi::snr {

/// What the steps of one pass add up to.
struct Followed {
    double rise = 0;        ///< in log likelihood, that they should bring
    double parameters = 0;  ///< the effective number fitted
    double wander = 0;      ///< how many of those follow a random walk
};

/// `information` is per sample, at a gain of 1. If `turn` is given, it is the step of the mean
/// phase, and the pieces decide only the rest.
void follow_phase(Track& track, const simd::PieceSums* pieces, const Information& information,
                  std::optional<double> turn, Followed& total);

/// Whether the gain's score varies over pieces of `length` samples.
Finding check_fading(const std::vector<simd::PieceSums>& pieces, std::size_t length,
                     const Information& information, double snr);

/// Does nothing unless the track has gains. The step that `mean_score` per sample calls for is left
/// to the window's own gain.
void follow_gain(Track& track, const simd::PieceSums* pieces, const Information& information,
                 double mean_score, Followed& total);

/// Moves whichever DC term the errors point to most; one at a time, since on a still carrier the
/// two are the same thing. `scale` is the mixture's.
void follow_dc(Track& track, const simd::PosteriorSums& sums, const Information& information,
               double scale, int symmetry, Followed& total);

/// The largest sum of errors that turn by a whole number of cycles every `period` samples, which
/// divides a block, and that number.
std::pair<std::complex<double>, int> strongest_alias(
    const std::array<std::complex<float>, simd::block>& errors, int period);

}  // namespace renyi::snr
