// SPDX-License-Identifier: GPL-3.0-or-later
// The plain model: the constellation in Gaussian noise, under a slow gain and carrier.
#pragma once

#include "core/snr/checks/findings.h"
#include "core/snr/fit/follow.h"

namespace renyi::snr {

/// What a parameter must add to the log likelihood to earn its place.
inline constexpr double price_per_parameter = 2;

struct PlainFit : Estimate {
    bool converged = false;
    double log_likelihood = 0;  ///< less the price of the parameters; only on request
    /// The share of the noise that is gone from the samples once the tracks are removed.
    double noise_taken = 0;
    /// How far the reading could be off for the walks taken, or not taken, as noise.
    double walk_doubt_db = 0;
    /// The information on the noise, relative to that with known symbols and no outliers.
    double clarity = 0;
    double outliers = 0;  ///< how many samples the kernels passed over
    Finding fading;

    /// The last pass's sums for each piece of each found track, in order.
    std::vector<simd::PieceSums> pieces;
    /// The mean and the variance of one sample's misfit.
    double misfit_mean = 0, misfit_variance = 0;
};

/// Climbs the likelihood by Fisher scoring, in gain, noise, phase and DC.
class PlainClimb {
public:
    /// Starts from `start` and the found tracks, and leaves those better aligned. With `to_beat`
    /// it works out the log likelihood, and gives up once that is sure to stay far below.
    PlainFit run(const LikelihoodModel& model, int symmetry, const ScaledWindow& window,
                 const Estimate& start, std::vector<Track>& tracks, std::optional<double> to_beat);

private:
    /// One pass's sums over the tracks.
    struct Pass : Followed {
        double gain_score = 0, noise_score = 0;
        double samples = 0, weight = 0, log_kernel = 0, squared = 0, fourth = 0;
    };

    Pass sum_over(const ScaledWindow& window, const std::vector<Track>& tracks, bool with_log,
                  PlainFit& fit);
    void follow(std::vector<Track>& tracks, const Information& information, int symmetry,
                Pass& pass, PlainFit& fit);

    simd::Mixture d_mixture;
    TrackBuffer d_buffer;
    std::vector<simd::PosteriorSums> d_sums;
};

}  // namespace renyi::snr
