// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <Eigen/Core>
#include <array>

#include "core/simd/pair_sums.h"
#include "core/snr/model/tables.h"

namespace renyi::snr {

/// Rung k is the mean of exp(-|x_i - x_j|^2 / v) at v = 4 / 2^k times the window's variance.
inline constexpr int rung_count = 3 * simd::rungs_per_group;

inline double rung_variance(int rung) {
    return 4.0 / (1 << rung);
}

/// What the rungs should read for a constellation in Gaussian noise.
///
/// Differences don't see a constellation's mean, so here it is removed, and "signal" is the
/// variance of the points. With signal S and noise N, a rung's mean is v / (v + 2N) times
/// F((v + 2N) / S), where F(t) is the mean of exp(-|a - b|^2 / t) over pairs of points.
class LadderModel {
public:
    static constexpr Grid grid{-12, 1, 67};

    struct Mean {
        double value;
        double by_log_signal;
        double by_log_noise;
        double by_repeats;
    };

    /// Covariances at unit variance, each over the product of the two means. Index 0 is the
    /// window's variance and 1 + k is rung k.
    struct Spread {
        using Matrix = Eigen::Matrix<double, rung_count + 1, rung_count + 1>;
        Matrix shared_sample;  ///< between two pairs with one sample in common
        Matrix same_pair;
    };

    explicit LadderModel(const Constellation& constellation);

    /// `repeats` is the share of unequal pairs that unbalanced data make equal instead.
    Mean mean(double kernel_variance, double signal, double noise, double repeats = 0) const;
    const Spread& spread(int row) const;

    /// Each rung's mean over the grid, at unit variance.
    const Eigen::Array<float, grid.size, rung_count>& grid_means() const { return d_grid_means; }
    /// The chance that two symbols are equal.
    double collision() const { return d_collision; }
    /// The points' variance over their power.
    double variance_share() const { return d_variance_share; }

private:
    Spread make_spread(double snr_db) const;
    void tabulate_distances();

    Eigen::ArrayXd d_re, d_im, d_probability;
    std::vector<WeightedPoint> d_representatives;
    double d_collision;
    double d_variance_share;
    /// F and its slope against ln t, on an even grid of ln t.
    std::vector<std::array<double, 2>> d_profile;
    Eigen::Array<float, grid.size, rung_count> d_grid_means;
    LazyRows<Spread> d_spreads{grid.size};
};

}  // namespace renyi::snr
