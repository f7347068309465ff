// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/simd/posterior.h"
#include "core/snr/model/tables.h"

namespace renyi::snr {

/// Derivatives of the log likelihood by the logs of gain and of noise power.
struct Scores {
    explicit Scores(const simd::PosteriorSums& sums)
        : gain(2 * M_LN2 * (sums.radial - sums.squared_error)),
          noise(M_LN2 * sums.squared_error - sums.weight) {}

    double gain;
    double noise;
};

/// The derivative by phase is this times a sum of tangential errors.
inline constexpr double phase_score_per_error = 2 * M_LN2;

/// Decisions count as sure while they keep this share of the information on the noise: about one
/// symbol in 300 is then wrong.
inline constexpr double sure_clarity = 0.97;

/// Fisher information per sample. Gain and noise are taken as logs.
struct Information {
    double gain = 0;
    double coupling = 0;  ///< between gain and noise, over `gain`
    double snr = 0;       ///< of ln SNR, with the scale unknown: the inverse of the bound
    double noise = 0;
    double phase = 0;
    double phase_growth = 0;  ///< d ln(phase) / d ln(SNR)
    double shift = 0;         ///< of a DC offset, relative to that of known symbols

    /// Whether decisions are nearly always right, so that one scoring step is exact.
    bool decisive() const { return noise > sure_clarity; }
    /// How much of a misfit reaches the reading, from 0 to 1. Wrong decisions hide a share of the
    /// information on the noise, and at a quarter they hide enough for any misfit to pass for
    /// noise.
    double doubt() const { return std::min(1.0, 2 * std::sqrt(std::max(0.0, 1 - noise))); }
};

/// Unless a fit says otherwise, outliers are one sample in 1e4, spread evenly out to 13 times the
/// power. Their density cuts the noise's tail beyond about e^-12.
struct Outliers {
    double share = 1e-4;
    double reach = 13;  ///< a power, as a multiple of the window's

    simd::KernelUnits units(double noise) const {
        return {static_cast<float>(std::sqrt(M_LOG2E / noise)),
                static_cast<float>(share / (1 - share) / reach * noise)};
    }
};

/// The likelihood of a constellation in Gaussian noise with rare outliers.
///
/// The points' mean can't be told from a DC term, so here it is removed, and "signal" is the
/// variance of the points.
class LikelihoodModel {
public:
    explicit LikelihoodModel(const Constellation& constellation);

    /// The mean that was removed, at unit power.
    std::complex<double> mean() const { return d_mean; }

    /// Lists the points that samples can reach at this signal and noise power.
    void prepare(double signal, double noise, simd::Mixture& mixture) const;

    /// All the points, at unit power.
    const std::vector<simd::Mixture::Point>& symbols() const { return d_symbols; }

    Information information(double snr_db) const;

    /// The variance of the points' magnitudes.
    double radial_variance() const { return 1 - d_mean_radius * d_mean_radius; }

private:
    static constexpr Grid grid{-12, 1, 68};

    struct Point {
        simd::Mixture::Point point;
        double outside;  ///< squared distance from the sector that samples are mirrored into
    };
    struct Row {
        double log_gain, coupling, log_snr, noise, log_phase, shift;
    };

    LikelihoodModel(const Constellation& constellation, std::complex<double> mean);
    void find_levels(const Constellation& constellation);
    Row make_row(double snr_db) const;

    std::complex<double> d_mean;
    bool d_quadrant, d_octant;
    std::vector<simd::Mixture::Point> d_symbols;
    std::vector<Point> d_points;  ///< nearest the sector first
    std::vector<Point> d_levels;  ///< empty unless I and Q are independent and alike
    double d_mean_radius = 0;
    std::vector<WeightedPoint> d_representatives;
    LazyRows<Row> d_rows{grid.size};
};

}  // namespace renyi::snr
