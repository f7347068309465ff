// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/coherence/entropy.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>
#include <random>
#include <tuple>

#include "core/simd/pair_sums.h"

namespace renyi::coherence {
namespace {

/// Which pairs enter the information potential: those at `lags` lags spread over the window.
struct Pairs {
    std::size_t samples;
    std::size_t lags;
    bool real;

    /// The thesis's L, which sets the kernels: one more than the partners of each sample.
    double length() const { return lags + 1.0; }
};

/// All pairs up to 4096 samples. Beyond that, few enough lags that the cost is linear.
Pairs pairs_for(std::size_t n, bool real) {
    return {n, std::min(n - 1, std::max<std::size_t>(128, (1 << 24) / n)), real};
}

/// (5.19), for a diagonal kernel. For real data its square, which then has the same expectation.
double potential(const Plane* x, std::size_t channels, const double* kernel, const Pairs& pairs) {
    const std::size_t n = pairs.samples;
    const ChannelBuffers scaled(channels, n);
    std::vector<const float*> rows;
    for (std::size_t c = 0; c < channels; ++c) {
        const auto gain = static_cast<float>(1 / std::sqrt(kernel[c] * (pairs.real ? 2 : 1)));
        simd::taper_samples(x[c], n, 0, gain, nullptr, 0, scaled[c]);
        simd::pad(scaled[c].re + n, 1e16F);
        rows.push_back(scaled[c].re);
        if (!pairs.real) rows.push_back(scaled[c].im);
    }
    const std::size_t adjacent = pairs.lags == n - 1 ? pairs.lags : 1;
    double sum = 0, count = 0;
    for (std::size_t k = 0; k < pairs.lags; k += adjacent) {
        const simd::Lags lags{1 + k * (n - 1) / pairs.lags, adjacent};
        sum += simd::kernel_sum(rows.data(), rows.size(), n, lags);
        count += lags.pairs(n);
    }
    return std::pow(std::max(sum, 1e-3) / count, pairs.real ? 2 : 1);
}

double total_power(Plane x, std::size_t n) {
    double power = 0;
    for (std::size_t i = 0; i < n; ++i) power += std::norm(std::complex<double>(x.re[i], x.im[i]));
    return power;
}

/// Algorithm 1, with the kernel of (5.46), or of (5.49) for real data. 0 for a constant channel.
double entropy_variance(Plane x, const Pairs& pairs) {
    constexpr double tolerance = 1e-3, least = 1e-20;
    const double width = pairs.real ? 1044 / std::pow(pairs.length(), 2) : 15 / pairs.length();
    double variance = total_power(x, pairs.samples) / pairs.samples;
    for (int pass = 0; pass < 50 && variance > least; ++pass) {
        const double kernel = width * variance, previous = variance;
        variance = std::min(kernel / 2 * (1 / potential(&x, 1, &kernel, pairs) - 1), 1e30);
        if (std::abs(variance - previous) <= tolerance * variance) break;
    }
    return variance > least ? variance : 0;
}

/// (5.84), with the kernel of (5.95). Two real channels span a plane, as in (5.46).
double entropy_msc(const Plane* x, const std::array<double, 2>& variances, const Pairs& pairs) {
    const double w = pairs.real ? 15 / pairs.length() : std::sqrt(45 / (7 * pairs.length()));
    const std::array kernel{w * variances[0], w * variances[1]};
    return w * w / 4 * (1 - 1 / potential(x, 2, kernel.data(), pairs)) + w + 1;
}

/// A function of the MSC that is close to Gaussian for independent channels.
double symmetrised(double msc) {
    return -std::log(std::max(1 - msc, 1e-12));
}

struct NullLaw {
    double mean;
    double deviation;
};

NullLaw simulate_null(const Pairs& pairs) {
    constexpr std::size_t trials = 1000;
    std::mt19937 random;  // a fixed seed, so that results repeat
    std::normal_distribution<float> normal;
    const ChannelBuffers x(2, pairs.samples);
    double sum = 0, squares = 0;
    for (std::size_t trial = 0; trial < trials; ++trial) {
        std::array<double, 2> variances{};
        for (std::size_t c = 0; c < 2; ++c) {
            std::generate_n(x[c].re, pairs.samples, [&] { return normal(random); });
            if (!pairs.real)
                std::generate_n(x[c].im, pairs.samples, [&] { return normal(random); });
            variances[c] = entropy_variance(x[c], pairs);
        }
        const double value = symmetrised(entropy_msc(x.data(), variances, pairs));
        sum += value;
        squares += value * value;
    }
    const double mean = sum / trials;
    return {mean, std::sqrt(squares / trials - mean * mean)};
}

NullLaw cached_null(const Pairs& pairs) {
    static std::mutex mutex;
    static auto& laws = *new std::map<std::tuple<std::size_t, std::size_t, bool>, NullLaw>;
    const std::lock_guard lock(mutex);
    const auto [entry, fresh] = laws.try_emplace({pairs.samples, pairs.lags, pairs.real});
    if (fresh) entry->second = simulate_null(pairs);
    return entry->second;
}

}  // namespace

double apply_entropy_estimates(const Channels& channels, CovarianceEstimate& estimate) {
    const Pairs pairs = pairs_for(channels.samples(), channels.real());
    const std::size_t count = channels.count();
    auto& covariance = estimate.covariance;
    std::array<double, 2> variances{};
    for (std::size_t c = 0; c < count; ++c) {
        variances[c] = entropy_variance(channels.planes()[c], pairs);
        covariance[c * count + c] = variances[c] * std::pow(channels.unit(c), 2);
    }
    estimate.rejected_fraction = 0;
    const bool live = variances[0] > 0 && variances[1] > 0;
    const double msc = live ? entropy_msc(channels.planes().data(), variances, pairs) : -HUGE_VAL;
    if (count == 2) {
        const double powers = covariance[0].real() * covariance[3].real();
        const double size = std::abs(covariance[2]);
        const auto direction = size > 0 ? covariance[2] / size : 1.0;
        covariance[2] = std::sqrt(std::clamp(msc, 0.0, 1.0) * powers) * direction;
        covariance[1] = std::conj(covariance[2]);
    }
    return msc;
}

double entropy_pvalue(double msc, std::size_t n, bool real) {
    // The kernels shrink with L such that the bias falls as 1 / n and the spread as 1 / sqrt(n),
    // so a short simulation serves a long window.
    const std::size_t simulated = std::min<std::size_t>(n, 1024);
    const NullLaw law =
        cached_null({simulated, std::min(pairs_for(n, real).lags, simulated - 1), real});
    const double shrink = static_cast<double>(simulated) / n;
    const double score =
        (symmetrised(msc) - law.mean * shrink) / (law.deviation * std::sqrt(shrink));
    return std::erfc(score / std::sqrt(2.0)) / 2;
}

}  // namespace renyi::coherence
