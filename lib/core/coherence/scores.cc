// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/coherence/scores.h"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <numeric>

namespace renyi::coherence {
namespace {

/// Blanking at this many times the variance costs 4% of the information in Gaussian noise.
constexpr double lowest_cut = 5;
/// An impulse is measured against its own run, where that is more than this above the window.
constexpr float steady_rise = 1.5F;
/// The variance of the runs' powers over their squared mean is half of this in white noise.
constexpr float steady_spread = 0.13F;
/// A channel with less power than this per sample holds only rounding errors.
constexpr double silence = 1e-24;

using Values = Eigen::Map<Eigen::VectorXcf>;

}  // namespace

/// The cut falls as impulses grow common, since so do the weak ones that would slip under it. It
/// costs a tenth as many good samples as there are impulses.
simd::Kept Scores::blank(const Channels& channels, std::size_t channel, bool on_one_axis) {
    const Plane x = channels.planes()[channel];
    if (!channels.robust())
        return simd::blank_samples(x, d_size, d_gains.data(), d_levels.data(), HUGE_VALF,
                                   d_values.data());
    const float scale = tail_scale(channels.real(), on_one_axis);
    // A long window is sampled, in stretches that are spread over it.
    constexpr std::size_t stretch = 256 * simd::run_length, most_stretches = 16;
    const std::size_t hop = stretch * (d_size / (stretch * most_stretches) + 1);
    double impulses = 0, counted = 0;
    for (std::size_t first = 0; first < d_size; first += hop) {
        const std::size_t count = std::min(stretch, d_size - first);
        impulses += simd::count_above(x.from(first), count, &d_levels[first / simd::run_length],
                                      scale * impulse_power);
        counted += count;
    }
    d_impulse_share = impulses / counted;
    const double cut =
        std::clamp<double>(std::log(10 / d_impulse_share), lowest_cut, impulse_power);
    return simd::blank_samples(x, d_size, d_gains.data(), d_levels.data(), scale * cut,
                               d_values.data());
}

void Scores::take(const Channels& channels, std::size_t channel) {
    d_size = channels.samples();
    d_values.resize(d_size);
    d_gains.resize(channels.runs());
    d_levels.resize(channels.runs());
    // To turn down the usual swings of a narrow signal would spread it over the band.
    const float ceiling = std::max(run_ceiling, channels.usual_rise(channel));
    for (std::size_t r = 0; r < d_gains.size(); ++r) {
        const float power = channels.run_power(channel)[r];
        d_gains[r] = power > ceiling ? std::sqrt(ceiling / power) : 1;
        d_levels[r] = std::max(power / steady_rise, 1.0F);
    }
    const Eigen::Map<const Eigen::ArrayXf> runs(channels.run_power(channel),
                                                static_cast<Eigen::Index>(channels.runs()));
    const float spread = runs.square().mean() / (runs.mean() * runs.mean()) - 1;
    d_steady = spread < steady_spread * tail_scale(channels.real(), false);
    auto kept = blank(channels, channel, channels.real());
    if (!channels.real() && std::norm(kept.squares) > std::pow(one_axis * kept.power, 2)) {
        kept = blank(channels, channel, true);
    }

    const auto n = static_cast<double>(d_size);
    const double power = kept.power - std::norm(kept.sum) / n;
    const bool silent = power <= std::max(silence * n, 1e-6 * kept.power);
    d_power = silent ? 0 : power / n;
    d_impropriety = silent ? 0 : std::abs(kept.squares - kept.sum * kept.sum / n) / power;
    // A mean within two standard errors is harmless.
    if (std::norm(kept.sum) > 4 * kept.power || !channels.gaps(channel).empty()) {
        centre(channels.gaps(channel));
    }
    if (!silent && !channels.robust()) {  // these come at any level
        Values(d_values.data(), d_size) *= static_cast<float>(1 / std::sqrt(d_power));
        d_power = 1;
    }
}

/// Zeros stay zero, or the holes that channels share would be a shared signal.
void Scores::centre(const std::vector<Stretch>& gaps) {
    Complex* x = d_values.data();
    for (const auto [first, stop] : gaps) std::fill(x + first, x + stop, 0);
    const auto live = std::count_if(x, x + d_size, [](Complex value) { return value != 0.0F; });
    if (live == 0) return;
    const Complex mean = Values(x, d_size).sum() / static_cast<float>(live);
    std::for_each(x, x + d_size, [=](Complex& value) { value -= value == 0.0F ? 0 : mean; });
}

void Scores::decorrelate_from(const Scores& other) {
    if (d_power == 0 || other.d_power == 0) return;
    const auto power_of = [&](const Complex* x) {
        return simd::overlap(x, x, d_size).product.real();
    };
    const auto share = simd::overlap(data(), other.data(), d_size).product / power_of(other.data());
    // Not by Eigen, whose broadcast of a complex float reads it as a misaligned double.
    const Complex weight(share);
    for (std::size_t i = 0; i < d_size; ++i) d_values.data()[i] -= weight * other.data()[i];
    const double left = power_of(data()) / static_cast<double>(d_size);
    d_power = left < 1e-8 * d_power ? 0 : left;  // a mere repeat leaves rounding errors
}

/// A step is a place where the means on either side differ far more than they do elsewhere. A
/// smooth signal near 0 Hz makes them differ everywhere, and is left alone.
std::vector<std::size_t> dc_steps(const Scores& scores) {
    constexpr std::size_t run = 16, side = 3;
    /// Noise makes a step in one window out of e^this.
    constexpr double rarity = 5;
    const std::size_t runs = scores.size() / run;
    if (runs < 4 * side) return {};
    const Complex* x = scores.data();
    std::vector<std::complex<double>> before(runs + 1);
    for (std::size_t r = 0; r < runs; ++r) {
        const Complex sum = Eigen::Map<const Eigen::Matrix<Complex, run, 1>>(x + r * run).sum();
        before[r + 1] = before[r] + std::complex<double>(sum);
    }
    const auto jump = [&](std::size_t r, std::size_t width) {
        return std::norm(before[r + width] - 2.0 * before[r] + before[r - width]);
    };
    std::vector<double> wide;
    double narrow = 0;
    for (std::size_t r = side; r + side <= runs; ++r) wide.push_back(jump(r, side));
    for (std::size_t r = 1; r < runs; ++r) narrow += jump(r, 1) / static_cast<double>(runs - 1);
    // The lower third, since steps and louder pieces raise many of the others.
    const auto third = wide.begin() + static_cast<std::ptrdiff_t>(wide.size() / 3);
    std::nth_element(wide.begin(), third, wide.end());
    const double usual = *third / std::log(1.5);
    // Over their usual size. Near the ends there is room for only one run each side.
    std::vector<double> jumps(runs);
    for (std::size_t r = 1; r < runs; ++r) {
        const bool fits = r >= side && r + side <= runs;
        jumps[r] = fits ? jump(r, side) / (usual + silence) : jump(r, 1) / (narrow + silence);
    }
    const double tails = 1 + 2 * scores.impropriety();  // as in tail_scale()
    const double threshold = tails * (std::log(runs) + rarity);

    std::vector<std::size_t> steps;
    for (std::size_t r = 1; r < runs; ++r) {
        if (jumps[r] <= threshold) continue;
        const std::size_t low = r - std::min(side, r), high = std::min(r + side, runs);
        if (jumps[r] < *std::max_element(&jumps[low + 1], jumps.data() + high)) continue;
        // The least-squares position of one step between these limits.
        const auto count = static_cast<double>((high - low) * run);
        const auto mean = (before[high] - before[low]) / count;
        std::complex<double> excess = 0;
        double best = -1;
        steps.push_back(0);
        for (std::size_t i = 1; i < (high - low) * run; ++i) {
            excess += std::complex<double>(x[low * run + i - 1]) - mean;
            const auto left = static_cast<double>(i);
            const double fit = std::norm(excess) / (left * (count - left));
            if (fit > best) steps.back() = low * run + i;
            best = std::max(best, fit);
        }
    }
    std::sort(steps.begin(), steps.end());
    return steps;
}

}  // namespace renyi::coherence
