// SPDX-License-Identifier: GPL-3.0-or-later
// The per-sample loops of the covariance estimator.
#pragma once

#include <renyi/coherence.h>

#include <array>
#include <complex>
#include <cstddef>

namespace renyi::simd {

/// Samples in a run: the stretch over which the local power is taken.
inline constexpr std::size_t run_length = 32;

/// One channel's I and Q. Kernels may touch `run_length` floats past the samples that they are
/// given, which must be finite. Samples are held within +-1e15, so that no power overflows.
struct Plane {
    float* re;
    float* im;

    Plane from(std::size_t first) const { return {re + first, im + first}; }
};

/// The largest magnitude among `count` floats, or NaN if one is not finite.
float peak_magnitude(const float* values, std::size_t count);

/// out = (input - centre) * gain, from real or interleaved samples. `gain` is at most 1e38.
/// Returns the mean of `out`.
std::complex<float> split_samples(const float* input, std::size_t n, bool real,
                                  std::complex<float> centre, float gain, Plane out);

/// For each of the ceil(n / run_length) runs, the upper median of |x - centre|^2.
/// The last run is the last `run_length` samples. `out` needs 16 floats of padding.
void run_medians(Plane x, std::size_t n, std::complex<float> centre, float* out);

/// How many samples are exactly zero.
std::size_t count_zeros(Plane x, std::size_t n);

/// The mean of d = x - centre under the weights 2^(-rate |d|^2).
std::complex<float> kernel_mean(Plane x, std::size_t n, std::complex<float> centre, float rate);

/// out = y 2^(-rate |y|^2), with y = (x - centre) * gain * run_gains[run]; null `run_gains` are
/// all 1. `out` may be `x`. Returns the mean of `out`.
std::complex<float> taper_samples(Plane x, std::size_t n, std::complex<float> centre, float gain,
                                  const float* run_gains, float rate, Plane out);

/// |sum x^2| / sum |x|^2: 0 for circular noise and 1 for real samples. 0 for silence.
double impropriety(Plane x, std::size_t n);

/// A sample's weight as a function of q, the squared length of its whitened vector.
enum class Weight : std::uint8_t {
    gaussian,  ///< 2^-q
    flat_top,  ///< 1 up to q = 0.9, falling in a straight line to 0 at 1.1
};

struct Moments {
    double weight;
    std::array<std::complex<double>, max_channels> sum;
    /// Weighted sums of x_a conj(x_b) at [a * channels + b], for b <= a.
    std::array<std::complex<double>, max_channels * max_channels> product;
};

/// `whitener` is lower triangular, laid out as Moments::product.
void weighted_moments(const Plane* x, std::size_t channels, std::size_t n,
                      const std::complex<float>* whitener, Weight shape, Moments& out);

}  // namespace renyi::simd
