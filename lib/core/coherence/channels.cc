// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/coherence/channels.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <optional>

namespace renyi::coherence {
namespace {

/// The kernel variance of the centre, over the channel's variance. It keeps 96% of the information
/// in Gaussian noise.
constexpr double centre_kernel = 6;
/// The usual rise of a run's power in white noise, and the most in noise that is too narrow to
/// change within a run.
constexpr float least_rise = 1.8F, most_rise = 16;
/// So many exact zeros in a row are a gap, whatever the other samples are.
constexpr std::size_t shortest_gap = 8;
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
    constexpr std::size_t few = 32;
    const auto rank = static_cast<int>(share * (values.size() - 1));
    if (values.size() <= few) {  // counting has no branches to mispredict, and is faster
        std::array<float, few> padded;
        std::fill(std::copy(values.begin(), values.end(), padded.begin()), padded.end(), HUGE_VALF);
        std::array<std::int32_t, few> below{};
        for (const float other : values) {
            for (std::size_t i = 0; i < few; ++i)
                below[i] += static_cast<std::int32_t>(other < padded[i]);
        }
        // Floats that are not negative order as integers do, whose maximum vectorises.
        std::array<std::int32_t, few> bits;
        std::memcpy(bits.data(), padded.data(), sizeof bits);
        std::int32_t most = 0;
        for (std::size_t i = 0; i < few; ++i) most = std::max(most, below[i] <= rank ? bits[i] : 0);
        float found = 0;
        std::memcpy(&found, &most, sizeof found);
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

void find_gaps(const float* input, std::size_t n, bool real, std::size_t shortest,
               std::vector<Stretch>& gaps) {
    gaps.clear();
    const auto zero = [=](std::size_t i) {
        return real ? input[i] == 0 : input[2 * i] == 0 && input[2 * i + 1] == 0;
    };
    for (std::size_t i = 0; i < n; i += shortest) {
        if (!zero(i)) continue;
        Stretch gap{i, i + 1};
        while (gap.first > 0 && zero(gap.first - 1)) --gap.first;
        while (gap.stop < n && zero(gap.stop)) ++gap.stop;
        if (gap.size() >= shortest) gaps.push_back(gap);
        i = gap.stop - 1;
    }
}

/// Whether I and Q are zero together far more often than a quantiser would make them, though in too
/// few samples to be the signal's own rests.
bool zero_filled(const float* input, std::size_t n) {
    std::uint32_t parts = 0;
    for (std::size_t i = 0; i < 2 * n; ++i) parts += input[i] == 0;
    if (parts == 0) return false;
    double both = 0;
    for (std::size_t i = 0; i < n; ++i) both += input[2 * i] == 0 && input[2 * i + 1] == 0;
    const double one = parts - 2 * both, neither = static_cast<double>(n) - one - both;
    const double chance = one * one / (4 * std::max(neither, 1.0));
    return both > 1 + 2 * chance + 4 * std::sqrt(chance) && 3 * both < neither;
}

}  // namespace

Channels::Channels(const ChannelLayout& layout, bool robust, bool gaps)
    : d_real(layout.real),
      d_robust(robust),
      d_finds_gaps(gaps),
      d_planes(layout.channels, layout.samples),
      d_levels(layout.channels) {
    for (auto& level : d_levels) level.run_power.resize(layout.samples / simd::run_length + 17, 1);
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
        const bool may_hold_zeros =
            d_finds_gaps && !d_real && (mode || simd::count_zeros(x, n) > 0);
        d_levels[c].dc = mode.value_or(0);
        if (d_finds_gaps) find_gaps(inputs[c], n, d_real, shortest_gap, d_levels[c].gaps);
        if (!d_levels[c].gaps.empty()) {
            centre_pieces(c, {});
        } else if (d_robust) {
            normalise(x, mean, mode ? resolution_of(x) : 0, d_levels[c]);
        } else {
            simd::taper_samples(x, n, mean, 1, nullptr, 0, x);
        }
        if (may_hold_zeros && std::norm(dc(c)) > harmless_dc && zero_filled(inputs[c], n)) {
            find_gaps(inputs[c], n, false, 1, d_levels[c].gaps);
            centre_pieces(c, {});
        }
    }
    return true;
}

void Channels::centre_pieces(std::size_t channel, const std::vector<std::size_t>& steps) {
    const Plane x = d_planes[channel];
    Level& level = d_levels[channel];
    for (std::size_t k = 0; k <= steps.size(); ++k) {
        centre_piece(x, {k == 0 ? 0 : steps[k - 1], k == steps.size() ? d_samples : steps[k]},
                     level);
    }
    normalise(x, 0, resolution_of(x), level);
}

void Channels::replace(std::size_t channel, const Complex* values, std::size_t n) {
    d_samples = n;
    const Plane x = d_planes[channel];
    const auto mean =
        simd::split_samples(reinterpret_cast<const float*>(values), n, false, 0, 1, x);
    if (d_real) std::fill_n(x.im, n, 0.0F);
    Level& level = d_levels[channel];
    level.dc = 0;
    if (d_robust)
        normalise(x, d_real ? mean.real() : mean, static_cast<float>(level.resolution), level);
}

/// Takes the median of I and of Q from the samples outside the gaps, and zeroes those inside.
void Channels::centre_piece(Plane x, Stretch piece, Level& level) {
    const double weight =
        level.unit * static_cast<double>(piece.size()) / static_cast<double>(d_samples);
    for (float* part : {x.re, x.im}) {
        std::vector<Stretch> live;
        std::size_t next = piece.first;
        for (const Stretch& gap : level.gaps) {
            const std::size_t first = std::clamp(gap.first, next, piece.stop);
            if (first > next) live.push_back({next, first});
            next = std::clamp(gap.stop, next, piece.stop);
            std::fill(part + first, part + next, 0.0F);
        }
        live.push_back({next, piece.stop});
        d_scratch.clear();
        for (const auto [first, stop] : live) {
            d_scratch.insert(d_scratch.end(), part + first, part + stop);
        }
        if (d_scratch.empty()) continue;
        const auto middle = d_scratch.begin() + static_cast<std::ptrdiff_t>(d_scratch.size() / 2);
        std::nth_element(d_scratch.begin(), middle, d_scratch.end());
        level.dc += weight * *middle * (part == x.re ? 1 : std::complex(0.0, 1.0));
        for (const auto [first, stop] : live) {
            std::for_each(part + first, part + stop, [&](float& value) { value -= *middle; });
        }
    }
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
        const float rate = kernel_rate(centre_kernel * power / median_power(d_real), d_real);
        const auto step = simd::kernel_mean(x, d_samples, centre, rate);
        centre += step;
        if (std::norm(step) < 0.1F * power) break;
    }

    const double variance = power / median_power(d_real);
    const auto gain = static_cast<float>(1 / std::sqrt(variance));
    simd::taper_samples(x, d_samples, centre, gain, nullptr, 0, x);
    level.dc += level.unit * std::complex<double>(centre);
    level.unit /= gain;
    level.resolution = resolution / variance;
    for (std::size_t r = 0; r < runs(); ++r) level.run_power[r] /= power;
    level.usual_rise = least_rise;
    const auto first = level.run_power.begin();
    if (std::none_of(first, first + runs(), [](float run) { return run > least_rise; })) return;
    d_scratch.clear();
    for (std::size_t r = 0; r < runs(); r += runs() / 1024 + 1) d_scratch.push_back(first[r]);
    // On a log scale the point of 1 in 300 is four times as far from the median as a quartile is.
    const float spread = 1 / std::max(quantile(d_scratch, 0.25), 1 / most_rise);
    level.usual_rise = std::clamp(spread * spread * spread * spread, least_rise, most_rise);
}

double Channels::run_variance(std::size_t channel, bool real) const {
    const auto first = d_levels[channel].run_power.begin();
    const double mean = std::max(std::reduce(first, first + runs(), 0.0) / runs(), 1.0);
    return mean * median_power(d_real) / median_power(real);
}

double Channels::level_shared_bursts() {
    d_scratch.resize(runs());
    double kept = 0;
    for (std::size_t r = 0; r < runs(); ++r) {
        float largest = run_ceiling, second = run_ceiling;
        for (const auto& level : d_levels) {
            second = std::max(second, std::min(largest, level.run_power[r]));
            largest = std::max(largest, level.run_power[r]);
        }
        kept += run_ceiling / second;
        d_scratch[r] = std::sqrt(run_ceiling / second);
    }
    kept /= runs();
    for (std::size_t c = 0; kept < 1 && c < count(); ++c) {
        simd::taper_samples(d_planes[c], d_samples, 0, 1, d_scratch.data(), 0, d_planes[c]);
    }
    return kept;
}

}  // namespace renyi::coherence
