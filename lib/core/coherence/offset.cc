// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/coherence/offset.h"

#include "core/dsp/fft.h"

namespace renyi::coherence {

// The largest offset turns a cell's products by an eighth of a cycle, and the offsets lie at most
// half a cycle per window apart.
OffsetSearch::OffsetSearch(std::size_t samples, double limit)
    : d_samples(samples),
      d_cell(power_of_two_within(std::min(1 / (8 * limit), static_cast<double>(samples) / 8), 1,
                                 simd::longest_cell)),
      d_points(next_power_of_two(2 * ((samples + d_cell - 1) / d_cell))),
      d_most(std::min<std::int64_t>(std::llround(limit * static_cast<double>(d_points * d_cell)),
                                    static_cast<std::int64_t>(d_points / 2))) {}

/// By Rice's rate of level crossings.
double OffsetSearch::tries(double evidence) const {
    const double span =
        static_cast<double>((2 * d_most + 1) * d_samples) / static_cast<double>(d_points * d_cell);
    return 1 + span * std::sqrt(M_PI / 3 * std::max(evidence, 0.0));
}

std::array<double, 2> OffsetSearch::run(Spectrum& a, Spectrum& b, std::size_t reach) {
    const auto search = [&](bool coloured) {
        a.to_samples(coloured, d_a.resize(d_samples));
        b.to_samples(coloured, d_b.resize(d_samples));
        return strongest(reach);
    };
    const double white = search(false);
    return {white, a.flat() && b.flat() ? white : search(true)};
}

double OffsetSearch::strongest(std::size_t reach) {
    Fft& fft = Fft::of_size(d_points);
    std::fill_n(fft.input(), d_points, 0);
    const std::size_t count = (d_samples + d_cell - 1) / d_cell;
    double most = 0;
    double best = 0;
    for (auto delay = -static_cast<std::int64_t>(reach); delay <= static_cast<std::int64_t>(reach);
         ++delay) {
        d_products.clear(count, false);
        simd::add_cross_cells(d_b.data() + std::max<std::int64_t>(delay, 0),
                              d_a.data() + std::max<std::int64_t>(-delay, 0),
                              d_samples - std::abs(delay), d_cell, {}, d_products.from(0));
        for (std::size_t j = 0; j < count; ++j) fft.input()[j] = Complex(d_products.sum(j));
        const Complex* bins = fft.run();
        const auto power = [&](std::int64_t k) {
            return std::norm(std::complex<double>(bins[static_cast<std::size_t>(k) % d_points]));
        };
        for (std::int64_t k = -d_most; k <= d_most; ++k) {
            if (power(k) <= most) continue;
            most = power(k);
            // The top of a parabola through three magnitudes.
            const double below = std::sqrt(power(k - 1)), above = std::sqrt(power(k + 1));
            const double bend = 2 * std::sqrt(most) - below - above;
            best = static_cast<double>(k) +
                   (bend > 0 ? std::clamp((above - below) / (2 * bend), -0.5, 0.5) : 0);
        }
    }
    return best / static_cast<double>(d_points * d_cell);
}

}  // namespace renyi::coherence
