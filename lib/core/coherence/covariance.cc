// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/coherence/covariance.h"

#include <Eigen/Core>
#include <algorithm>
#include <optional>
#include <unsupported/Eigen/SpecialFunctions>

namespace renyi::coherence {
namespace {

template <int Size, int Most = Size>
using Square = Eigen::Matrix<std::complex<double>, Size, Size, Eigen::RowMajor, Most, Most>;
using AnyMatrix = Square<Eigen::Dynamic, max_channels>;

/// Consecutive pairs that share one lag.
constexpr std::size_t pairs_per_lag = 8;
constexpr std::size_t fewest_pairs = 256;
/// Added to the diagonal of every kernel, so that identical or silent channels leave it regular.
constexpr double ridge = 1e-3;

/// Enough pairs for the first estimate, of which impulses spoil more with more channels.
std::size_t pair_count(const ChannelLayout& layout) {
    const std::size_t pairs = std::clamp<std::size_t>(layout.samples / 2, fewest_pairs, 16384);
    return pairs / pairs_per_lag * pairs_per_lag * (1 + layout.channels / 3);
}

/// Lower triangular W with W A W^H = I, or nothing unless A is positive definite. At these sizes
/// Eigen's Cholesky factorisation and solver cost as much as the pass over the samples.
template <class Matrix>
std::optional<Matrix> whitener_of(Matrix a) {
    Matrix w = Matrix::Identity(a.rows(), a.rows());
    for (Eigen::Index pivot = 0; pivot < a.rows(); ++pivot) {
        const double left = a(pivot, pivot).real();
        if (!(left > 0)) return std::nullopt;
        for (Eigen::Index row = pivot + 1; row < a.rows(); ++row) {
            const auto factor = a(row, pivot) / left;
            a.row(row) -= factor * a.row(pivot);
            w.row(row) -= factor * w.row(pivot);
        }
        w.row(pivot) *= 1 / std::sqrt(left);
    }
    return w;
}

/// Weighted moments, where q = x^H (scale * kernel)^-1 x.
template <class Matrix>
void moments_under(const Plane* x, std::size_t n, const Matrix& kernel, double scale,
                   simd::Weight shape, simd::Moments& out) {
    const Matrix inverse =
        whitener_of(kernel).value_or(Matrix::Identity(kernel.rows(), kernel.rows()));
    std::array<std::complex<float>, max_channels * max_channels> whitener;
    const double gain = 1 / std::sqrt(scale);
    for (Eigen::Index i = 0; i < inverse.size(); ++i) whitener[i] = inverse.data()[i] * gain;
    simd::weighted_moments(x, kernel.rows(), n, whitener.data(), shape, out);
}

template <class Matrix>
Matrix second_moment(const simd::Moments& moments, Eigen::Index size, bool about_mean) {
    Matrix result(size, size);
    for (Eigen::Index a = 0; a < size; ++a) {
        for (Eigen::Index b = 0; b <= a; ++b) {
            auto sum = moments.product[a * size + b];
            if (about_mean) sum -= moments.sum[a] * std::conj(moments.sum[b]) / moments.weight;
            if (a == b) sum = std::max(sum.real(), 0.0);
            result(b, a) = std::conj(sum) / moments.weight;
            result(a, b) = sum / moments.weight;
        }
    }
    return result;
}

/// The Gaussian covariance whose pair differences, under the kernel V, have the second moment C:
/// (C^-1 - V^-1)^-1 / 2, written as (C + C (V - C)^-1 C) / 2 since C may be singular.
template <class Matrix>
Matrix undo_kernel(const Matrix& moment, const Matrix& kernel) {
    // Nothing Gaussian fills the kernel. Where the data nearly do, widen it for the next pass.
    if (!whitener_of<Matrix>(0.9 * kernel - moment)) return moment;
    const Matrix half = whitener_of<Matrix>(kernel - moment)->lazyProduct(moment);
    return 0.5 * (moment + half.adjoint().lazyProduct(half));
}

template <class Matrix>
Matrix regularised(Matrix covariance, const Channels& channels) {
    for (std::size_t c = 0; c < channels.count(); ++c) {
        covariance(c, c) += ridge * (1 + covariance(c, c).real()) + channels.resolution(c);
    }
    return covariance;
}

template <class Matrix>
void to_input_units(const Matrix& covariance, const Channels& channels, CovarianceEstimate& out) {
    const std::size_t size = channels.count();
    for (std::size_t a = 0; a < size; ++a) {
        for (std::size_t b = 0; b < size; ++b) {
            out.covariance[a * size + b] = covariance(a, b) * (channels.unit(a) * channels.unit(b));
        }
    }
}

/// Takes channel `pivot` out of the later rows and columns of a correlation matrix.
void eliminate(AnyMatrix& matrix, Eigen::Index pivot) {
    for (Eigen::Index a = pivot + 1; a < matrix.rows(); ++a) {
        matrix.row(a) -= matrix(a, pivot) / matrix(pivot, pivot).real() * matrix.row(pivot);
    }
}

}  // namespace

double gamma_tail(double shape, double x) {
    return x > 0 ? Eigen::numext::igammac(shape, x) : 1;
}

WeightedCovariance::Cut::Cut(std::size_t channels, bool real) {
    // The distance is a gamma variable (twice one for real data), and this cut loses about 0.1% of
    // Gaussian samples for any number of channels.
    const double shape = real ? 0.5 * channels : channels;
    const double cut = shape + 3 * std::sqrt(shape) + 3;
    distance = real ? 2 * cut : cut;
    kept_power = (1 - gamma_tail(shape + 1, cut)) / (1 - gamma_tail(shape, cut));
}

WeightedCovariance::WeightedCovariance(const ChannelLayout& layout)
    : d_pairs(pair_count(layout)),
      d_differences(layout.channels, d_pairs),
      d_tapered(1, fewest_pairs),
      d_real_cut(layout.channels, true),
      d_complex_cut(layout.channels, false) {}

/// Whether a channel is real, or a real signal in a complex stream, whose tails are as long as a
/// real one's.
bool WeightedCovariance::on_one_axis(const Channels& channels, std::size_t channel) {
    if (channels.real()) return true;
    // The taper removes the impulses.
    simd::taper_samples(d_differences[channel], fewest_pairs, 0, 1, nullptr, 0.1F, d_tapered[0]);
    return simd::impropriety(d_tapered[0], fewest_pairs) >= 0.8;
}

/// Outliers that are many and near widen the kernel's estimate until they pass for noise. They move
/// the medians far less, so where a channel's estimate exceeds its medians', it is taken as far
/// below theirs, within a limit that spares the noise itself.
template <class Matrix>
void WeightedCovariance::hold_to_medians(const Channels& channels, Matrix& covariance) {
    for (std::size_t c = 0; c < channels.count(); ++c) {
        const auto excess_if = [&](bool real) {
            const double slack =
                1 + (real ? 3 : 1.5) / std::sqrt(channels.samples());  // for chance
            return covariance(c, c).real() / (slack * channels.run_variance(c, real));
        };
        if (excess_if(false) <= 1) continue;
        const double excess = std::max(excess_if(on_one_axis(channels, c)), 1.0);
        const double gain = 1 / std::sqrt(excess * std::min(excess, 1.6));
        covariance.row(c) *= gain;
        covariance.col(c) *= gain;
    }
}

void WeightedCovariance::take_differences(const Channels& channels) {
    // Long lags suit oversampled streams, and golden-ratio steps between them suit tones.
    const std::size_t starts = channels.samples() - pairs_per_lag + 1;
    const double step = static_cast<double>(starts) / d_pairs;
    std::uint32_t turn = 0;
    for (std::size_t pair = 0; pair < d_pairs; pair += pairs_per_lag) {
        turn += 0x9E3779B9U;
        const auto i = static_cast<std::size_t>(pair * step);
        std::size_t j = i + starts / 8 + (std::uint64_t{turn} * (3 * starts / 4) >> 32);
        if (j >= starts) j -= starts;
        for (std::size_t c = 0; c < channels.count(); ++c) {
            using Stretch = Eigen::Map<Eigen::Array<float, pairs_per_lag, 1>>;
            const Plane x = channels.planes()[c], d = d_differences[c];
            Stretch(d.re + pair) = Stretch(x.re + i) - Stretch(x.re + j);
            Stretch(d.im + pair) = Stretch(x.im + i) - Stretch(x.im + j);
        }
    }
}

template <class Matrix>
void WeightedCovariance::estimate_with(const Channels& channels, CovarianceEstimate& out) {
    const auto size = static_cast<Eigen::Index>(channels.count());
    take_differences(channels);
    bool real = true;
    for (std::size_t c = 0; real && c < channels.count(); ++c) real = on_one_axis(channels, c);
    // The first kernel is diagonal, and must be wide enough for a signal that every channel shares.
    const double width = std::max(8.0, 2.0 * size);
    Matrix covariance = Matrix::Identity(size, size);
    simd::Moments moments;
    for (int pass = 0; pass < 2; ++pass) {
        const Matrix kernel = width * regularised(covariance, channels);
        moments_under(d_differences.data(), d_pairs, kernel, real ? 2 * ln2 : ln2,
                      simd::Weight::gaussian, moments);
        if (moments.weight < 1) break;
        covariance = undo_kernel(second_moment<Matrix>(moments, size, false), kernel);
    }

    hold_to_medians(channels, covariance);
    const Cut& cut = real ? d_real_cut : d_complex_cut;
    moments_under(channels.planes().data(), channels.samples(), regularised(covariance, channels),
                  cut.distance, simd::Weight::flat_top, moments);
    if (moments.weight > size + 1) {
        covariance = second_moment<Matrix>(moments, size, true);
        covariance *= moments.weight / (moments.weight - 1) / cut.kept_power;
    }
    out.rejected_fraction = 1 - moments.weight / channels.samples();
    to_input_units(covariance, channels, out);
}

void WeightedCovariance::estimate(const Channels& channels, CovarianceEstimate& out) {
    if (channels.count() == 2) {
        estimate_with<Square<2>>(channels, out);  // a fixed size makes the algebra much cheaper
    } else {
        estimate_with<AnyMatrix>(channels, out);
    }
}

void sample_covariance(const Channels& channels, CovarianceEstimate& out) {
    const std::array<std::complex<float>, max_channels * max_channels> no_kernel{};
    simd::Moments moments;
    simd::weighted_moments(channels.planes().data(), channels.count(), channels.samples(),
                           no_kernel.data(), simd::Weight::flat_top, moments);
    out.rejected_fraction = 0;
    to_input_units(second_moment<AnyMatrix>(moments, channels.count(), true), channels, out);
}

double generalized_coherence(const std::vector<std::complex<double>>& covariance,
                             const std::vector<std::size_t>& group) {
    // Each determinant is the product of what is left of each channel's power, given the earlier
    // channels of the whole set or of its group.
    constexpr double repeated = 1e-5;
    const auto size = static_cast<Eigen::Index>(group.size());
    AnyMatrix whole = Eigen::Map<const AnyMatrix>(covariance.data(), size, size), grouped = whole;
    for (Eigen::Index a = 0; a < size; ++a) {
        for (Eigen::Index b = 0; b < size; ++b) {
            if (group[a] != group[b]) grouped(a, b) = 0;
        }
    }
    double ratio = 1;
    for (Eigen::Index c = 0; c < size; ++c) {
        if (grouped(c, c).real() <= repeated * covariance[c * size + c].real()) continue;
        ratio *= whole(c, c).real() / grouped(c, c).real();
        if (ratio < 1e-12) return 1;
        eliminate(whole, c);
        eliminate(grouped, c);
    }
    return std::max(1 - ratio, 0.0);
}

}  // namespace renyi::coherence
