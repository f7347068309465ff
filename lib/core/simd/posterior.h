// SPDX-License-Identifier: GPL-3.0-or-later
// The per-sample loop of the likelihood: which point was sent, and what error is left.
#pragma once

#include <array>
#include <complex>
#include <vector>

#include "core/simd/symbols.h"

namespace renyi::simd {

/// A constellation in noise, in units where a point's kernel is 2^-(|y - point|^2 + cost).
struct Mixture {
    struct Point {
        float re;
        float im;
        float cost;  ///< -log2 of its probability
    };

    float scale = 1;  ///< from sample units to these: sqrt(log2(e) / noise power)
    /// The kernel sum at which a sample is as likely an outlier as not.
    float outlier_level = 0;
    /// Samples are first mirrored into the first quadrant, or octant, so that only points in and
    /// near it need listing.
    bool quadrant = false;
    bool octant = false;
    /// The points are every pairing of the levels in `re`, on both axes.
    bool separable = false;
    std::vector<Point> points;
};

/// How a run of samples maps to the constellation: y = (x - dc) exp(-j phase) - leak.
struct Alignment {
    Rotation rotation;
    bool steady;  ///< the phase is the first piece's throughout
    std::complex<float> dc;
    std::complex<float> leak;
};

/// Sums over samples, in the mixture's units. The error e is the posterior mean of y - point, and
/// every term is weighted by the chance that the sample is no outlier.
struct PosteriorSums {
    double weight = 0;
    double squared_error = 0;  ///< posterior mean of |y - point|^2
    double fourth = 0;         ///< the square of that
    double radial = 0;         ///< Re(e conj(y))
    double log_kernel = 0;     ///< log(kernel sum + outlier level), unweighted; only on request
    std::complex<double> input_error;              ///< e exp(j phase)
    std::array<std::complex<float>, block> error;  ///< e, by position in the block
};

/// Sums over one piece of the rotation.
struct PieceSums {
    float tangential;  ///< Im(e conj(y))
    float misfit;      ///< the squared error, with `outlier_misfit` for each outlier
};

inline constexpr float outlier_misfit = 6;

PosteriorSums posterior_sums(Span x, const Alignment& alignment, const Mixture& mixture,
                             bool with_log, PieceSums* pieces);

}  // namespace renyi::simd
