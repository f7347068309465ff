// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/coherence/spectrum.h"

#include <renyi/transform.h>

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <numeric>

namespace renyi::coherence {
namespace {

/// A window up to the first length is one segment. Longer ones are cut to the second, whose
/// transform stays in the cache.
constexpr std::size_t longest_whole = 16384, usual_segment = 12288;
/// White noise keeps its blocks within these multiples of their mean, but for one in a million.
constexpr float least_flat_level = 0.15F, most_flat_level = 2.6F;
/// It has more than this many bins' power next to 0 Hz once in 60. A small step of DC has.
constexpr double most_flat_near_dc = 6;
/// White noise has a bin that counts as a line in one window out of e^this.
constexpr double line_rarity = 6;
/// The most power that a bin keeps, over its block's. It costs 2% of the information in noise.
constexpr float bin_ceiling = 2;
/// What that limit leaves of the amplitude of a weak signal in Gaussian noise.
constexpr float limited_gain = 0.92F;
/// A block is tapered if leakage would add this share to its power.
constexpr float tolerable_leakage = 0.03F;
/// A ramp has 63% of its power in the bins next to 0 Hz, and a smoother drift has more.
constexpr double drift_share = 0.4;
/// A block that is this far below the next one, or the strongest, may hold only what a Hann window
/// leaks or single precision rounds.
constexpr float next_range = 1e-3F, whole_range = 1e-8F;

using Floats = Eigen::Map<Eigen::ArrayXf>;

/// How many bins from a line of this power its skirt is 10 dB under the median level. Through a
/// Hann window the skirt falls as 1 / (pi d^3)^2.
double skirt_of(float power, std::vector<float> levels) {
    constexpr double main_lobe = 2.5, widest = 24;
    const auto median = levels.begin() + static_cast<std::ptrdiff_t>(levels.size() / 2);
    std::nth_element(levels.begin(), median, levels.end());
    const double ratio = power / std::max(*median, 1e-30F);
    return std::clamp(std::pow(10 * ratio / (M_PI * M_PI), 1.0 / 6), main_lobe, widest);
}

}  // namespace

std::size_t transform_size(std::size_t samples) {
    const std::size_t unit = power_of_two_within(static_cast<double>(samples) / 4, 32, SIZE_MAX);
    return (samples + unit - 1) / unit * unit;
}

std::vector<char> bins_within(const std::vector<Band>& bands, std::size_t size, double shift,
                              double margin) {
    if (bands.empty()) return {};
    std::vector<char> within(size);
    const auto count = static_cast<std::int64_t>(size);
    for (const auto [low, high] : bands) {
        const auto bin = [&](double frequency) { return (frequency + shift + 0.5) * count; };
        const auto last = static_cast<std::int64_t>(std::floor(bin(high) + margin));
        for (auto k = static_cast<std::int64_t>(std::ceil(bin(low) - margin)); k <= last; ++k) {
            within[(k % count + count) % count] = 1;
        }
    }
    return within;
}

Grid::Grid(std::size_t samples, std::size_t reach) : samples(samples) {
    // A segment is correlated around a circle, which loses the delay's share of its length.
    const std::size_t longest =
        std::max(samples <= longest_whole ? samples : usual_segment, 32 * reach);
    segments = (samples + longest - 1) / longest;
    length = (samples + segments - 1) / segments;
    size = transform_size(length);
    block = power_of_two_within(std::sqrt(size) / 2, 16, simd::longest_cell);
}

void Spectrum::take(const Complex* scores, const Grid& grid, const std::vector<Band>& exclude,
                    bool whiten, Turn turn) {
    d_grid = grid;
    d_samples = scores;
    if (!turn.none()) {
        simd::turn_samples(scores, grid.samples, turn, d_turned.resize(grid.samples));
        d_samples = d_turned.data();
    }
    d_raw.resize(grid.segments * grid.size);
    d_level.assign(grid.blocks(), 0);
    d_segment_level.resize(grid.blocks());
    Floats level(d_level.data(), grid.blocks());
    float strongest = 0;
    for (std::size_t s = 0; s < grid.segments; ++s) {
        transform_segment(s, false, d_raw.data() + s * grid.size);
        strongest = std::max(strongest, measure_levels(raw(s)));
        level += Floats(d_segment_level.data(), grid.blocks()) / static_cast<float>(grid.segments);
    }
    d_spur_bins = exclude.empty() ? 0 : skirt_of(strongest, d_level);
    d_excluded =
        bins_within(exclude, grid.size, turn.step / (2 * M_PI), d_spur_bins * grid.padding());
    const float mean = level.mean();
    d_flat = !whiten || (exclude.empty() && level.minCoeff() >= least_flat_level * mean &&
                         level.maxCoeff() <= most_flat_level * mean &&
                         strongest <= (std::log(grid.samples) + line_rarity) * mean &&
                         power_near_dc() <= most_flat_near_dc * mean);
    if (d_flat) {
        for (std::size_t s = 0; whiten && s < grid.segments; ++s)
            clear_dc(d_raw.data() + s * grid.size, 1);
        return;
    }
    d_white.resize(grid.segments * grid.size);
    d_gain.assign(grid.blocks(), 0);
    const bool any_tapered = choose_tapers();
    for (std::size_t s = 0; s < grid.segments; ++s) whiten_segment(s, any_tapered);
}

void Spectrum::transform_segment(std::size_t segment, bool tapered, Complex* out) {
    const std::size_t count = d_grid.length_of(segment);
    const Complex* x = d_samples + segment * d_grid.length;
    if (tapered || count < d_grid.size || d_grid.segments > 1) {
        Complex* input = d_input.resize(d_grid.size);
        std::fill(std::copy_n(x, count, input), input + d_grid.size, 0);
        x = input;
    }
    if (tapered) {
        // For I and for Q, and of unit mean power.
        const auto length = static_cast<Eigen::Index>(d_grid.length);
        if (d_hann.size() != 2 * d_grid.length) {
            d_hann.resize(2 * d_grid.length);
            const float half_step = M_PI / 2 / d_grid.length;
            const Eigen::ArrayXf angle =
                Eigen::ArrayXf::LinSpaced(length, half_step, M_PI - half_step);
            Eigen::Map<Eigen::Array2Xf>(d_hann.data(), 2, length).rowwise() =
                std::sqrt(8.0F / 3) * angle.sin().square().transpose();
        }
        Floats(reinterpret_cast<float*>(d_input.data()), 2 * length) *=
            Floats(d_hann.data(), 2 * length);
    }
    if (d_grid.segments == 1) return renyi::transform(x, out, d_grid.size, false);
    // FFTW's strides are slow in memory that is not in the cache.
    Complex* bins = d_output.resize(d_grid.size);
    renyi::transform(x, bins, d_grid.size, false);
    if (out != bins) std::copy_n(bins, d_grid.size, out);
}

/// Fills d_segment_level, and returns the power of the strongest bin.
float Spectrum::measure_levels(const Complex* bins) {
    const std::size_t half = d_grid.size / 2;
    float* level = d_segment_level.data();
    const float below = simd::cell_powers(bins + half, half, d_grid.block, level);
    const float above = simd::cell_powers(bins, half, d_grid.block, level + d_grid.blocks() / 2);
    Floats(level, d_grid.blocks()) /= static_cast<float>(d_grid.block);
    return std::max(below, above);
}

/// In the bins each side of 0 Hz, and in that one too where segments differ in their DC.
double Spectrum::power_near_dc() const {
    double power = 0;
    for (std::size_t s = 0; s < d_grid.segments; ++s) {
        power += std::norm(raw(s)[1]) + std::norm(raw(s)[d_grid.size - 1]) +
                 (d_grid.segments > 1 ? std::norm(raw(s)[0]) : 0);
    }
    return power / static_cast<double>(d_grid.segments);
}

/// The ends of a segment spread each bin's power P over the others, as P / (2 pi^2 d^2) at a
/// distance of d bins. That leakage is one and the same shape in every channel, and so looks
/// shared.
bool Spectrum::choose_tapers() {
    const auto count = static_cast<Eigen::Index>(d_grid.blocks());
    // What block j leaks into block b is at d_leakage[count + j - b].
    if (d_leakage.size() != 2 * d_grid.blocks()) {
        d_leakage.resize(2 * d_grid.blocks());
        for (Eigen::Index i = 0; i < 2 * count; ++i) {
            const auto apart = static_cast<float>(std::min(i % count, count - i % count));
            // The next block's power may lie right at the border.
            d_leakage[i] =
                1 / (2 * M_PI * M_PI) * (apart < 2 ? 1 : std::pow(apart - 0.5F, -2) / d_grid.block);
        }
    }
    const Floats level(d_level.data(), count);
    d_tapered.resize(d_grid.blocks());
    for (Eigen::Index b = 0; b < count; ++b) {
        const Floats leakage(d_leakage.data() + count - b, count);
        const float leaked = ((level - 3 * level[b]).max(0) * leakage).sum();
        d_tapered[b] = static_cast<char>(leaked > tolerable_leakage * level[b]);
    }
    // A DC offset that drifts leaks into its own blocks.
    d_drifts = power_near_dc() > drift_share * (level[count / 2 - 1] + level[count / 2]) *
                                     static_cast<double>(d_grid.block);
    if (d_drifts) d_tapered[count / 2 - 1] = d_tapered[count / 2] = 1;
    for (std::size_t k = 0; k < d_excluded.size(); ++k) {
        if (d_excluded[k] != 0) d_tapered[k / d_grid.block] = 1;
    }
    return std::find(d_tapered.begin(), d_tapered.end(), 1) != d_tapered.end();
}

void Spectrum::whiten_segment(std::size_t segment, bool any_tapered) {
    Complex* bins = d_white.data() + segment * d_grid.size;
    const std::size_t count = d_grid.blocks();
    std::copy_n(raw(segment), d_grid.size, bins);
    if (any_tapered) transform_segment(segment, true, d_output.resize(d_grid.size));
    for (std::size_t b = 0; b < count; ++b) {
        if (d_tapered[b] == 0) continue;
        const std::size_t first = d_grid.place(b * d_grid.block);
        std::copy_n(d_output.data() + first, d_grid.block, bins + first);
    }
    for (std::size_t k = 0; k < d_excluded.size(); ++k) {
        if (d_excluded[k] != 0) bins[d_grid.place(k)] = 0;
    }
    measure_levels(bins);
    const auto& level = d_segment_level;
    const float floor = whole_range * *std::max_element(d_level.begin(), d_level.end());
    for (std::size_t b = 0; b < count; ++b) {
        const float beside = std::max(level[(b + 1) % count], level[(b + count - 1) % count]);
        const bool live = level[b] > std::max(next_range * beside, floor);
        // Tapered bins tell less, and weigh less.
        const float weight = !live ? 0 : d_tapered[b] != 0 ? 1 / std::sqrt(taper_overlap) : 1;
        const float ceiling = live ? bin_ceiling * level[b] : 1;
        simd::limit_values(bins + d_grid.place(b * d_grid.block), d_grid.block, ceiling, weight);
        d_gain[b] +=
            limited_gain * weight / std::sqrt(ceiling) / static_cast<float>(d_grid.segments);
    }
    clear_dc(bins, d_drifts ? 3 : 1);
}

/// A DC offset that drifts or steps a little fills the bins next to 0 Hz.
void Spectrum::clear_dc(Complex* bins, std::size_t each_side) const {
    std::fill_n(bins, each_side + 1, 0);
    std::fill_n(bins + d_grid.size - each_side, each_side, 0);
}

void Spectrum::to_samples(bool coloured, Complex* out) {
    if (d_flat) {
        std::copy_n(d_samples, d_grid.samples, out);
        return;
    }
    Complex* bins = d_input.resize(d_grid.size);
    for (std::size_t s = 0; s < d_grid.segments; ++s) {
        const float scale = 1 / static_cast<float>(d_grid.size);
        const Complex* from = coloured ? raw(s) : white(s);
        for (std::size_t k = 0; k < d_grid.size; ++k) {
            bins[d_grid.place(k)] = excluded(k) ? 0 : scale * from[d_grid.place(k)];
        }
        renyi::transform(bins, d_output.resize(d_grid.size), d_grid.size, true);
        std::copy_n(d_output.data(), d_grid.length_of(s), out + s * d_grid.length);
    }
}

}  // namespace renyi::coherence
