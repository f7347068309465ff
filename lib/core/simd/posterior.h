// SPDX-License-Identifier: GPL-3.0-or-later
// The per-sample loop of the likelihood: which point was sent, and what error is left.
#pragma once

#include <array>
#include <complex>
#include <vector>

#include "core/simd/symbols.h"

namespace renyi::simd {

/// Units in which Gaussian noise has the kernel 2^-|y - point|^2.
struct KernelUnits {
    float scale = 1;  ///< from sample units to these: sqrt(log2(e) / noise power)
    /// The kernel sum at which a sample is as likely an outlier as not.
    float outlier_level = 0;
};

/// A constellation in Gaussian noise.
struct Mixture : KernelUnits {
    struct Point {
        float re;
        float im;
        float cost;  ///< -log2 of its probability
    };

    /// Samples are first mirrored into the first quadrant, or octant, so that only points in and
    /// near it need listing.
    bool quadrant = false;
    bool octant = false;
    /// The points are every pairing of the levels in `re`, on both axes.
    bool separable = false;
    std::vector<Point> points;
};

/// A constellation whose points have moved, in noise that need not be Gaussian or round.
///
/// Symbol s lands at m = warp . (s, conj(s), s |s|^2, s |s|^4). With w = 1 / (1 + spread |y|^2),
/// the distance is Q = w |y - m|^2 + (1 - w) (|y| - |m|)^2, which shrinks errors across the phase,
/// and the kernel is 2^-(sqrt(Q) - ring)^2, times `height` and about sqrt(w).
struct WarpedMixture : KernelUnits {
    std::array<std::complex<float>, 4> warp{};
    float spread = 0;
    float ring = 0;
    float height = 1;
    float log_height_by_ring = 0;
    /// The symbols, at unit power. If there are none, `sent` holds each sample's own.
    std::vector<Mixture::Point> points;
    Span sent{};
};

/// The parameters by which a sample's log likelihood is differentiated. A complex one takes two
/// places. `mirror` adds conj(x) to the input, and `noise` is a log.
namespace parameter {
inline constexpr int gain = 0, noise = 2, image = 3, cubic = 5, quintic = 7, spread = 9, ring = 10,
                     mirror = 11, count = 13;
}

/// What the posterior says of each sample. All but `density` are weighted by `weight`.
struct SamplePosteriors {
    float* weight;                                ///< the chance that it is no outlier
    float* density;                               ///< its kernel sum
    float *symbol_re, *symbol_im, *symbol_power;  ///< the means of s and |s|^2
    float *error_re, *error_im;                   ///< e, turned forward to the input's phase
    std::array<float*, parameter::count> scores;
};

/// How a run of samples maps to the constellation: y = (x - dc) exp(-j phase) - gain leak, and
/// the points are scaled by the gain.
struct Alignment {
    Rotation rotation;
    bool steady;  ///< the phase is the first piece's throughout, and the gain is 1
    std::complex<float> dc;
    std::complex<float> leak;
    /// The gain at each piece's middle, and its change per sample. Null stands for 1.
    const float* gain = nullptr;
    const float* gain_step = nullptr;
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
    std::array<std::complex<float>, block> error;  ///< gain e, by position in the block
};

/// Sums over one piece of the rotation.
struct PieceSums {
    float tangential;  ///< Im(e conj(y))
    float outward;     ///< Re(e conj(y)) less the squared error
    float misfit;      ///< the squared error, with `outlier_misfit` for each outlier
};

inline constexpr float outlier_misfit = 6;

PosteriorSums posterior_sums(Span x, const Alignment& alignment, const Mixture& mixture,
                             bool with_log, PieceSums* pieces);

/// The same for a warped mixture, always with the log. It fills `samples` in whole blocks.
PosteriorSums posterior_sums(Span x, const Alignment& alignment, const WarpedMixture& mixture,
                             const SamplePosteriors& samples, PieceSums* pieces);

/// The same for a plain mixture, at far less cost where it has many points. `amplitude` is their
/// RMS in its units. A warp's scores are those of moving the samples instead, which serves a test
/// but no step, and the noise's shapes have none.
PosteriorSums posterior_sums(Span x, const Alignment& alignment, const Mixture& mixture,
                             float amplitude, const SamplePosteriors& samples, PieceSums* pieces);

/// Writes the kernel sum at each `y`, which is aligned but in sample units, in whole blocks.
void kernel_sums(Span y, const Mixture& mixture, float* sums);

}  // namespace renyi::simd
