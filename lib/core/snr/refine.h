// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <optional>
#include <vector>

#include "core/snr/likelihood_model.h"
#include "core/snr/track.h"

namespace renyi::snr {

struct Refined : Estimate {
    bool converged = false;
    bool decisive = false;      ///< the points are far apart for this noise
    double log_likelihood = 0;  ///< less the price of the parameters; only on request
    /// The share of the noise that is gone from the samples once the tracks are removed.
    double noise_taken = 0;

    /// How far the reading could be off for the phase walk taken, or not taken, as noise.
    double walk_doubt_db = 0;
    /// The information on the noise, relative to that with known symbols and no outliers.
    double clarity = 0;
    /// Decisions are sure, and the errors have heavier tails than Gaussian noise.
    bool heavy_tailed = false;
    /// The size of the largest DC term, which unbalanced data would also give.
    double off_centre = 0;
};

/// Samples [begin, end) of a window.
struct Run {
    std::size_t begin;
    std::size_t end;
};

/// Climbs the likelihood by Fisher scoring, in gain, noise, phase and DC.
class Refiner {
public:
    /// Starts from `start` and the found tracks, and leaves those better aligned. With `to_beat`
    /// it works out the log likelihood, and gives up once that is sure to stay far below.
    Refined run(const LikelihoodModel& model, int symmetry, simd::Span x, const Estimate& start,
                std::vector<Track>& tracks, std::optional<double> to_beat);

    /// The runs that the last pass took for PSK headers or pilots among other symbols.
    const std::vector<Run>& headers() const { return d_headers; }

private:
    /// One pass's sums over the tracks.
    struct Pass {
        double gain_score = 0, noise_score = 0;
        double samples = 0, weight = 0, log_kernel = 0, squared = 0, fourth = 0;
        double parameters = 0, wander = 0;
        double rise = 0;  ///< in log likelihood, that the changes to the tracks should bring
    };

    void find_headers(simd::Span x, const Track& track, const simd::PosteriorSums& sums,
                      double flat);
    void update_phase(Track& track, double information, Pass& pass);
    void update_dc(Track& track, const simd::PosteriorSums& sums, const Information& information,
                   int symmetry, Pass& pass) const;

    simd::Mixture d_mixture;
    RotationBuffer d_rotation;
    std::vector<simd::PieceSums> d_pieces;
    std::vector<Run> d_headers;
    std::vector<double> d_phases;
};

}  // namespace renyi::snr
