// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/coherence/channels.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

namespace renyi::coherence {
namespace {

/// The kernel variance of the centre and of the scores, over the channel's variance. It keeps 96%
/// of the information in Gaussian noise; a wider kernel lets in the weakest shared impulses.
constexpr double score_kernel = 6;
/// The most power, over the window's, that a run keeps in the scores and in the covariance. The
/// latter is beyond the reach of steady noise, whose power must not be biased.
constexpr float score_ceiling = 2, covariance_ceiling = 4;
/// Keeps reciprocals finite for a silent channel.
constexpr float least_power = 1e-30F;

/// The median of |x|^2 for Gaussian noise of unit variance.
double median_power(bool real) {
    return real ? 0.454936 : ln2;
}

/// r such that 2^(-r |x|^2) is a Gaussian kernel of this variance.
float kernel_rate(double variance, bool real) {
    return static_cast<float>(1 / (ln2 * variance * (real ? 2 : 1)));
}

/// Of finite values that are not negative, which it may reorder.
template <class Values>
float quantile(Values& values, double share) {
    const auto rank = static_cast<int>(share * (values.size() - 1));
    if (values.size() <= 32) {  // counting has no branches to mispredict, and is faster
        float found = 0;
        for (const float value : values) {
            int below = 0;
            for (const float other : values) below += other < value;
            found = std::max(found, value * (below <= rank));
        }
        return found;
    }
    const auto at = values.begin() + rank;
    std::nth_element(values.begin(), at, values.end());
    return *at;
}

/// `Count` samples from all over the window, at uneven steps that no train of pulses follows.
template <std::size_t Count>
std::array<std::complex<float>, Count> probes(const float* input, std::size_t n, bool real) {
    std::array<std::complex<float>, Count> points;
    for (std::size_t k = 0; k < Count; ++k) {
        const std::size_t i = (16 * k + k * k * 7 % 13) * n / (16 * Count);
        points[k] = real ? input[i] : std::complex(input[2 * i], input[2 * i + 1]);
    }
    return points;
}

template <class Points>
std::complex<float> commonest(const Points& points) {
    std::complex<float> best = 0;
    std::ptrdiff_t most = 0;
    for (auto point = points.begin(); point != points.end(); ++point) {
        const auto count = std::count(point, points.end(), *point);
        if (count > most) best = *point;
        most = std::max(most, count);
    }
    return best;
}

struct Survey {
    float magnitude;                          ///< of a typical sample; may be 0
    std::optional<std::complex<float>> mode;  ///< the commonest value, if values repeat
};

Survey survey(const float* input, std::size_t n, bool real) {
    const auto points = probes<16>(input, n, real);
    std::array<float, points.size()> magnitudes{};
    std::transform(points.begin(), points.end(), magnitudes.begin(), [](std::complex<float> point) {
        return std::max(std::abs(point.real()), std::abs(point.imag()));
    });
    std::uint32_t ties = 0;  // each magnitude ties with itself
    for (const float a : magnitudes) {
        for (const float b : magnitudes) ties += a == b;
    }
    Survey result{quantile(magnitudes, 0.5), std::nullopt};
    if (ties == magnitudes.size()) return result;
    // Samples are taken relative to the mode, so a huge repeated outlier would round them away.
    const auto mode = commonest(probes<48>(input, n, real));
    if (result.magnitude == 0 || std::abs(mode) / 1e3F <= result.magnitude) result.mode = mode;
    return result;
}

}  // namespace

Channels::Channels(const ChannelLayout& layout, bool robust)
    : d_real(layout.real),
      d_robust(robust),
      d_planes(layout.channels, layout.samples),
      d_levels(layout.channels) {
    for (auto& level : d_levels) level.run_power.resize(layout.samples / simd::run_length + 17);
}

bool Channels::load(const float* const* inputs, std::size_t n) {
    d_samples = n;
    for (std::size_t c = 0; c < count(); ++c) {
        const float peak = simd::peak_magnitude(inputs[c], d_real ? n : 2 * n);
        if (std::isnan(peak)) return false;
        const auto [magnitude, mode] = survey(inputs[c], n, d_real);
        // A power of two rounds nothing, however large the DC.
        const float scale = std::clamp(d_robust && magnitude > 0 ? magnitude : peak, 1e-37F, 1e37F);
        const float gain = std::ldexp(1.0F, -std::ilogb(scale));
        const Plane x = d_planes[c];
        const auto mean = simd::split_samples(inputs[c], n, d_real, mode.value_or(0), gain, x);
        d_levels[c].unit = 1.0 / gain;
        if (d_robust) {
            normalise(x, mean, mode ? resolution_of(x) : 0, d_levels[c]);
        } else {
            simd::taper_samples(x, n, mean, 1, nullptr, 0, x);
        }
    }
    return true;
}

/// `x` is relative to its commonest value.
float Channels::resolution_of(Plane x) {
    if (simd::count_zeros(x, d_samples) < d_samples / 4) return 0;
    d_scratch.clear();
    for (std::size_t i = 0; i < d_samples; ++i) {
        const float power = x.re[i] * x.re[i] + x.im[i] * x.im[i];
        if (power > 0) d_scratch.push_back(power);
    }
    return d_scratch.empty() ? 0 : quantile(d_scratch, 0.25);
}

void Channels::normalise(Plane x, std::complex<float> mean, float resolution, Level& level) {
    // Mean shift: from the plain mean, which sits between the levels of a modulated signal, the
    // centre climbs to the mean of the bulk. One step is enough unless outliers are huge.
    std::complex<float> centre = mean;
    float power = 0;
    for (int pass = 0; pass < 16; ++pass) {
        simd::run_medians(x, d_samples, centre, level.run_power.data());
        d_scratch.assign(level.run_power.begin(), level.run_power.begin() + runs());
        power = std::max({quantile(d_scratch, 0.5), resolution, least_power});
        const float rate = kernel_rate(score_kernel * power / median_power(d_real), d_real);
        const auto step = simd::kernel_mean(x, d_samples, centre, rate);
        centre += step;
        if (std::norm(step) < 0.1F * power) break;
    }

    const double variance = power / median_power(d_real);
    const auto gain = static_cast<float>(1 / std::sqrt(variance));
    simd::taper_samples(x, d_samples, centre, gain, nullptr, 0, x);
    level.unit /= gain;
    level.resolution = resolution / variance;
    for (std::size_t r = 0; r < runs(); ++r) level.run_power[r] /= power;
}

double Channels::run_variance(std::size_t channel, bool real) const {
    const auto first = d_levels[channel].run_power.begin();
    const double mean = std::max(std::reduce(first, first + runs(), 0.0) / runs(), 1.0);
    return mean * median_power(d_real) / median_power(real);
}

void Channels::score(std::size_t channel, Plane out) {
    const Plane x = d_planes[channel];
    if (!d_robust) {
        simd::taper_samples(x, d_samples, 0, 1, nullptr, 0, out);
        return;
    }
    d_scratch.resize(runs());
    for (std::size_t r = 0; r < runs(); ++r) {
        const float power = d_levels[channel].run_power[r];
        d_scratch[r] = power > score_ceiling ? std::sqrt(score_ceiling / power) : 1;
    }
    const float rate = kernel_rate(score_kernel, d_real);
    const auto mean = simd::taper_samples(x, d_samples, 0, 1, d_scratch.data(), rate, out);
    simd::taper_samples(out, d_samples, mean, 1, nullptr, 0, out);
}

double Channels::level_shared_bursts() {
    d_scratch.resize(runs());
    double kept = 0;
    for (std::size_t r = 0; r < runs(); ++r) {
        float largest = covariance_ceiling, second = covariance_ceiling;
        for (const auto& level : d_levels) {
            second = std::max(second, std::min(largest, level.run_power[r]));
            largest = std::max(largest, level.run_power[r]);
        }
        kept += covariance_ceiling / second;
        d_scratch[r] = std::sqrt(covariance_ceiling / second);
    }
    kept /= runs();
    for (std::size_t c = 0; kept < 1 && c < count(); ++c) {
        simd::taper_samples(d_planes[c], d_samples, 0, 1, d_scratch.data(), 0, d_planes[c]);
    }
    return kept;
}

}  // namespace renyi::coherence
