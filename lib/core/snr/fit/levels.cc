// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/snr/fit/levels.h"

#include <Eigen/Core>
#include <numeric>

#include "core/dsp/laws.h"
#include "core/simd/products.h"
#include "core/snr/fit/smoothing.h"
#include "core/snr/model/tables.h"

namespace renyi::snr {
namespace {

constexpr std::size_t block = simd::block;
/// Noise leaves a block so far under its mean power once in 2e9 blocks.
constexpr double empty_block = 1.0 / 8;
/// In blocks. A carrier is followed across a gap this short, and a burst this short has no reading.
constexpr std::size_t brief = 4;
/// A fade this shallow, as the variance of the power, leaves the radii and the carrier search as
/// they are. The likelihood follows it later if it matters.
constexpr double shallow_fade = 0.04 * 0.04;

double mean_of(const std::vector<float>& powers, std::size_t begin, std::size_t end) {
    return std::accumulate(&powers[begin], powers.data() + end, 1e-9) / (end - begin);
}

/// The likeliest runs of blocks at the power `low` among blocks at `high`, by Viterbi's algorithm.
std::vector<Run> low_runs(const std::vector<float>& powers, double low, double high) {
    constexpr double switch_cost = 8;  // the log of a few thousand places for an edge
    const double log_ratio = std::log(high / low);
    std::vector<double> lead(powers.size());  // of the low state, up to each block
    for (std::size_t b = 0; b < powers.size(); ++b) {
        lead[b] = (b == 0 ? 0 : std::clamp(lead[b - 1], -switch_cost, switch_cost)) +
                  block * (log_ratio - powers[b] * (1 / low - 1 / high));
    }
    std::vector<Run> runs;
    bool is_low = lead.back() > 0;
    for (std::size_t b = powers.size(); b-- > 0;) {
        if (std::abs(lead[b]) > switch_cost) is_low = lead[b] > 0;
        if (!is_low) continue;
        if (runs.empty() || runs.back().begin != b + 1) runs.push_back({b, b + 1});
        runs.back().begin = b;
    }
    return {runs.rbegin(), runs.rend()};
}

/// Whether the power makes most of its fall, in dB, within a few blocks of each end. A fade does
/// not.
bool is_abrupt(const std::vector<float>& powers, Run run, double high) {
    constexpr std::size_t near = 3;
    constexpr double most_of_fall = 0.6, least_step = 1.6, surely_a_step = 8;
    const double fall = high / mean_of(powers, run.begin, run.end);
    const double step = std::clamp(std::pow(fall, most_of_fall), least_step, surely_a_step);
    const std::size_t inside = std::min(near, run.size()), count = powers.size();
    // The block at each edge may hold both levels.
    const bool falls =
        run.begin < 2 || mean_of(powers, std::max(run.begin, near + 1) - near - 1, run.begin - 1) >
                             step * mean_of(powers, run.begin, run.begin + inside);
    const bool rises =
        run.end + 2 > count || mean_of(powers, run.end + 1, std::min(run.end + near + 1, count)) >
                                   step * mean_of(powers, run.end - inside, run.end);
    return falls && rises && run.size() + brief <= count;
}

/// Whether these runs of blocks hold a signal: their fourth cumulant is below that of noise.
bool hold_signal(simd::Span x, const std::vector<Run>& runs) {
    double count = 0, excess = 0;
    for (const Run run : runs) {
        const simd::Span part = x.part(run.begin * block, run.size() * block);
        const auto powers = Eigen::ArrayXf::Map(part.re, part.size).square() +
                            Eigen::ArrayXf::Map(part.im, part.size).square();
        const auto kept = (powers < aside_power).select(powers, 0);
        count += part.size;
        excess += part.size * (kept.square().mean() / (std::pow(kept.mean(), 2) + 1e-30) - 2);
    }
    return Finding{log_normal_tail(-excess / std::sqrt(4 * count))}.significant();
}

}  // namespace

Variation Levels::measure_powers(const ScaledWindow& window) {
    simd::Span x = window.span();
    if (window.aside() > 0) {
        d_planes.resize(x.size);
        simd::zero_beyond(x, aside_power, d_planes.re(), d_planes.im());
        x = d_planes.span();
    }
    d_powers.resize(x.size / block);
    simd::block_powers(x, d_powers.data());
    // Samples that are set aside count as the mean.
    for (std::size_t b = 0; window.aside() > 0 && b < d_powers.size(); ++b) {
        d_powers[b] += window.aside({b * block, (b + 1) * block});
    }
    Eigen::ArrayXf::Map(d_powers.data(), d_powers.size()) /= block;
    return variation_of(d_powers);
}

std::vector<Run> Levels::find_gaps(simd::Span x) const {
    const std::size_t samples = x.size;
    constexpr double least_depth = 1e-3;  // so that digital silence outweighs no other block
    double low = HUGE_VAL, high = 1;
    const std::size_t count = d_powers.size(), span = std::min(brief, count);
    for (std::size_t b = 0; b + span <= count; ++b) {
        low = std::min(low, mean_of(d_powers, b, b + span));
    }
    const double lowest = *std::min_element(d_powers.begin(), d_powers.end());
    if (lowest < empty_block) low = std::min(low, empty_block);
    std::vector<Run> runs;
    for (int round = 0; round < 3 && low < high; ++round) {
        runs = low_runs(d_powers, std::max(low, least_depth * high), high);
        double sum = 0, blocks = 0;
        for (const Run run : runs) {
            sum += mean_of(d_powers, run.begin, run.end) * run.size();
            blocks += run.size();
        }
        if (blocks == 0 || blocks == count) return {};
        low = sum / blocks;
        high = (mean_of(d_powers, 0, count) * count - sum) / (count - blocks);
    }

    // A dip of under 6 dB with the signal still in it is a fade, or a time of less noise.
    constexpr double shallow = 4;
    if (runs.empty() || (high < shallow * low && hold_signal(x, runs))) return {};

    std::vector<Run> gaps;
    for (const Run run : runs) {
        if (!is_abrupt(d_powers, run, high)) continue;
        const std::size_t begin = run.begin <= brief ? 0 : (run.begin - 1) * block;
        const std::size_t end = run.end + brief >= count ? samples : (run.end + 1) * block;
        if (gaps.empty() || begin >= gaps.back().end + brief * block) gaps.push_back({begin, end});
        gaps.back().end = end;
    }
    if (!gaps.empty() && gaps[0].size() == samples) gaps.clear();
    return gaps;
}

ScaledWindow::Content Levels::measure(ScaledWindow& window) {
    const std::size_t samples = window.span().size;
    d_runs.assign(1, {0, samples});
    d_envelope.gains.clear();
    d_finding = {};
    if (samples < brief * block) return ScaledWindow::Content::samples;

    Variation variation = measure_powers(window);
    const auto varies = [&] {
        return Finding{variation.log_p}.significant() && variation.variance > shallow_fade;
    };
    if (varies() ||
        Eigen::ArrayXf::Map(d_powers.data(), d_powers.size()).minCoeff() < empty_block) {
        const std::vector<Run> gaps = find_gaps(window.span());
        for (const Run gap : gaps) {
            if (gap.size() <= brief * block) continue;
            d_runs.back().end = gap.begin;
            if (d_runs.back().size() == 0) d_runs.pop_back();
            if (gap.end < samples) d_runs.push_back({gap.end, samples});
        }
        if (!gaps.empty()) {
            const auto content = window.leave_out(gaps);
            if (content != ScaledWindow::Content::samples) return content;
            variation = measure_powers(window);
        }
    }

    d_finding = {variation.log_p, db_per_log * std::sqrt(variation.variance)};
    if (varies()) {
        constexpr double deepest = 0.1;
        auto& gains = d_envelope.gains;
        gains.resize(simd::blocks_in(samples));
        for (std::size_t b = 0; b < gains.size(); ++b) {
            gains[b] = std::sqrt(d_powers[std::min(b, d_powers.size() - 1)]);
        }
        smooth(gains, 1.0 / (4 * block), true);
        for (double& gain : gains) gain = std::max(gain, deepest);
        // The root of a mean of few powers is a little low.
        double power = 0;
        for (std::size_t b = 0; b < d_powers.size(); ++b)
            power += d_powers[b] / std::pow(gains[b], 2);
        for (double& gain : gains) gain *= std::sqrt(power / d_powers.size());
    }
    return ScaledWindow::Content::samples;
}

simd::Span Levels::flattened(const ScaledWindow& window) {
    const simd::Span x = window.span();
    if (!fades()) return x;
    d_planes.resize(x.size);
    const auto map = [&](auto* plane) { return Eigen::ArrayXf::Map(plane, x.size); };
    auto re = map(d_planes.re()), im = map(d_planes.im());
    d_envelope.write_gains(x.size, d_planes.im());
    im = (map(x.re).square() > aside_power).select(1, im.max(0.05F).inverse());
    re = map(x.re) * im;
    im *= map(x.im);
    d_planes.pad();
    return d_planes.span();
}

double Levels::log_flattening() const {
    double sum = 0;
    for (const double gain : d_envelope.gains) sum += 2 * block * std::log(gain);
    return sum;
}

void Levels::start(Track& track, double noise) const {
    if (!fades()) return;
    constexpr double least_share = 0.2;  // of the local power, that is taken to be signal
    track.gains.resize(track.phases.size());
    for (std::size_t b = 0; b < track.gains.size(); ++b) {
        const std::size_t middle = std::min(b * track.piece + track.piece / 2, track.size - 1);
        const double power = std::pow(d_envelope.gains[(track.begin + middle) / block], 2);
        track.gains[b] = std::sqrt(std::max(power - noise, least_share * power) / (1 - noise));
    }
}

}  // namespace renyi::snr
