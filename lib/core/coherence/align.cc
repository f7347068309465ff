// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/coherence/align.h"

#include <renyi/transform.h>
#include <renyi/windower.h>

#include <algorithm>

#include "core/coherence/scores.h"
#include "core/coherence/spectrum.h"

namespace renyi::coherence {
namespace {

/// Marks where an impulse was, in standard deviations: an outlier by any measure.
constexpr float impulse_mark = 1e3F;
/// What an impulse's instant, and the next one that a shift moves it towards, are marked with.
constexpr char own = 1, next = 2;

/// Loads the stretch that all channels share once their whole delays are taken out, and returns
/// where it starts in each.
std::array<std::size_t, max_channels> load_overlap(Channels& channels, const float* const* inputs,
                                                   const std::vector<std::int64_t>& delays,
                                                   const std::vector<Alignment>& alignments) {
    std::array<std::size_t, max_channels> first{};
    const auto [earliest, latest] = std::minmax_element(delays.begin(), delays.end());
    const std::int64_t n = static_cast<std::int64_t>(channels.samples()) - (*latest - *earliest);
    if (*earliest == *latest || n < min_window) return first;
    std::array<const float*, max_channels> aligned{};
    for (std::size_t c = 0; c < channels.count(); ++c) {
        first[c] = delays[c] - *earliest;
        aligned[c] = inputs[c] + first[c] * (channels.real() ? 1 : 2);
    }
    channels.load(aligned.data(), n);
    for (std::size_t c = 0; c < channels.count(); ++c) {
        std::vector<std::size_t> steps;
        for (const std::size_t step : alignments[c].dc_steps) {
            if (step > first[c] && step < first[c] + n) steps.push_back(step - first[c]);
        }
        if (!steps.empty()) channels.centre_pieces(c, steps);
    }
    return first;
}

}  // namespace

double Aligner::run(Channels& channels, const float* const* inputs,
                    const std::vector<std::int64_t>& delays,
                    const std::vector<Alignment>& alignments, const std::vector<Band>& exclude) {
    const double middle = static_cast<double>(channels.samples() - 1) / 2;
    const auto first = load_overlap(channels, inputs, delays, alignments);
    const auto moves = [&](const Alignment& by) {
        return by.delay != 0 || by.frequency != 0 || !exclude.empty();
    };
    if (std::none_of(alignments.begin(), alignments.end(), moves)) return 0;

    // A spur leaks past its band unless the ends are tapered. The taper is undone afterwards, which
    // works where it was not too low.
    const std::size_t n = channels.samples();
    const std::size_t ramp = exclude.empty() ? 0 : Grid(n, 0).length / 2;
    const std::size_t lost = std::min(ramp / 3, (n - min_window) / 2);
    std::vector<float> taper(ramp);
    for (std::size_t i = 0; i < ramp; ++i) {
        taper[i] = static_cast<float>(std::pow(
            std::sin(M_PI / 2 * (static_cast<double>(i) + 0.5) / static_cast<double>(ramp)), 2));
    }
    double margin = 0;
    for (const Alignment& by : alignments) margin = std::max(margin, by.margin);
    d_spoilt.assign(n + 2, 0);
    for (std::size_t c = 0; c < channels.count(); ++c) {
        const Alignment& by = alignments[c];
        if (!moves(by)) continue;
        take_without_impulses(channels, c, n, by.on_one_axis);
        Complex* x = d_samples.data();
        const double step = -2 * M_PI * by.frequency;
        if (step != 0) simd::turn_samples(x, n, Turn{-step * middle, step}.from(first[c]), x);
        for (std::size_t i = 0; i < ramp; ++i) {
            x[i] *= taper[i];
            x[n - 1 - i] *= taper[i];
        }
        std::vector<Band> moved = exclude;
        for (Band& band : moved)
            band = {band[0] - by.frequency - margin, band[1] - by.frequency + margin};
        if (by.delay != 0 || !exclude.empty()) filter(x, n, by.delay, moved);
        for (std::size_t i = 0; i < ramp; ++i) {
            x[i] /= taper[i];
            x[n - 1 - i] /= taper[i];
        }
        const auto mark = [&](std::size_t i, char kind) {
            if (i >= n) return;
            x[i] = i % 2 == 0 ? impulse_mark : -impulse_mark;
            d_spoilt[i] |= kind;
        };
        for (const std::size_t i : d_impulses) {
            mark(i, own);
            if (by.delay != 0) mark(by.delay > 0 ? i - 1 : i + 1, next);
        }
        channels.replace(c, x + lost, n - 2 * lost);
    }
    const auto clean = std::count(d_spoilt.begin(), d_spoilt.end(), 0),
               spread = std::count(d_spoilt.begin(), d_spoilt.end(), next);
    return static_cast<double>(spread) / static_cast<double>(clean + spread);
}

void Aligner::take_without_impulses(const Channels& channels, std::size_t channel, std::size_t n,
                                    bool on_one_axis) {
    const Plane x = channels.planes()[channel];
    Complex* out = d_samples.resize(n);
    const float cut =
        channels.robust() ? impulse_power * tail_scale(channels.real(), on_one_axis) : HUGE_VALF;
    const float* run_power = channels.run_power(channel);
    d_impulses.clear();
    for (std::size_t i = 0; i < n; ++i) {
        out[i] = {x.re[i], x.im[i]};
        if (std::norm(out[i]) <= cut || std::norm(out[i]) <= cut * run_power[i / simd::run_length])
            continue;
        out[i] = 0;
        d_impulses.push_back(i);
    }
}

/// Only exclusion needs one transform over all samples. The seams of a shift cost under a sample.
void Aligner::filter(Complex* x, std::size_t n, double delay, const std::vector<Band>& exclude) {
    const Grid grid(n, exclude.empty() ? 0 : n);
    const auto excluded = bins_within(exclude, grid.size, 0, 0);
    Complex *padded = d_padded.resize(grid.size), *bins = d_bins.resize(grid.size);
    const double step = 2 * M_PI * delay / static_cast<double>(grid.size);
    const std::size_t half = grid.size / 2;
    for (std::size_t s = 0; s < grid.segments; ++s) {
        Complex* part = x + s * grid.length;
        std::fill(std::copy_n(part, grid.length_of(s), padded), padded + grid.size, 0);
        renyi::transform(padded, bins, grid.size, false);
        simd::turn_samples(bins, half, {0, step}, bins);
        simd::turn_samples(bins + half, half, {-M_PI * delay, step}, bins + half);
        for (std::size_t k = 0; k < excluded.size(); ++k) {
            if (excluded[k] != 0) bins[grid.place(k)] = 0;
        }
        renyi::transform(bins, padded, grid.size, true);
        const float scale = 1 / static_cast<float>(grid.size);
        std::transform(padded, padded + grid.length_of(s), part,
                       [=](Complex value) { return value * scale; });
    }
}

}  // namespace renyi::coherence
