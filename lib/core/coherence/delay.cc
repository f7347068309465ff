// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/coherence/delay.h"

#include <algorithm>
#include <cmath>

#include "core/dsp/fft.h"

namespace renyi::coherence {
namespace {

/// The spectrum of x[first, end), placed at `position` among zeros.
const std::complex<float>* padded_spectrum(Fft& fft, std::size_t size, Plane x, std::size_t first,
                                           std::size_t end, std::size_t position) {
    std::fill_n(fft.input(), size, 0);
    simd::interleave_samples(x.from(first), end - first, fft.input() + position);
    return fft.run();
}

}  // namespace

Delays best_delays(Plane a, Plane b, std::size_t n, std::size_t reach) {
    // Segments of `a` meet the same stretch of `b` with `reach` more either side, so the cost per
    // sample does not grow with the window.
    const std::size_t size =
        next_power_of_two(std::min(n + 2 * reach, std::max<std::size_t>(4096, 8 * reach)));
    const std::size_t segment = size - 2 * reach;
    Fft& fft = Fft::of_size(size);
    std::vector<std::complex<float>> own(size), cross(size);
    for (std::size_t first = 0; first < n; first += segment) {
        const std::size_t end = std::min(n, first + segment), lead = std::min(first, reach);
        std::copy_n(padded_spectrum(fft, size, a, first, end, 0), size, own.begin());
        const auto* other =
            padded_spectrum(fft, size, b, first - lead, std::min(n, end + reach), reach - lead);
        for (std::size_t f = 0; f < size; ++f) {  // own conj(other), without the checks for NaN
            cross[f] +=
                std::complex(own[f].real() * other[f].real() + own[f].imag() * other[f].imag(),
                             own[f].imag() * other[f].real() - own[f].real() * other[f].imag());
        }
    }
    std::copy(cross.begin(), cross.end(), fft.input());
    const auto* correlation = fft.run() + reach;

    const auto strength = [&](std::int64_t delay) {
        return std::norm(std::complex<double>(correlation[delay])) / (n - std::abs(delay));
    };
    Delays best{};
    std::array<double, best.size()> strongest{};
    for (auto delay = -static_cast<std::int64_t>(reach); delay <= std::int64_t(reach); ++delay) {
        double own_strength = strength(delay);
        if (own_strength <= strongest.back()) continue;
        std::int64_t own_delay = delay;
        for (std::size_t rank = 0; rank < best.size(); ++rank) {
            if (own_strength <= strongest[rank]) continue;
            std::swap(own_strength, strongest[rank]);
            std::swap(own_delay, best[rank]);
        }
    }
    return best;
}

double fresh_share(double deviations, double neighbours) {
    // From 1 in white noise down to Rice's rate of level crossings in oversampled noise.
    return std::erf(deviations * std::sqrt((1 - neighbours) / (2 + 2 * neighbours)));
}

}  // namespace renyi::coherence
