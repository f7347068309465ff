// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/dsp/lines.h"

#include <Eigen/Core>

#include "core/dsp/fft.h"
#include "core/dsp/laws.h"
#include "core/simd/products.h"
#include "core/simd/symbols.h"

namespace renyi {

SpectralLine strongest_line(simd::Span x) {
    const std::size_t bins = next_power_of_two(x.size);
    Fft& fft = Fft::of_size(bins);
    for (std::size_t i = 0; i < x.size; ++i) fft.input()[i] = {x.re[i], x.im[i]};
    std::fill(fft.input() + x.size, fft.input() + bins, 0);
    const auto* spectrum = fft.run();
    thread_local std::vector<float> power;
    power.resize(bins);
    for (std::size_t k = 0; k < bins; ++k) power[k] = std::norm(spectrum[k]);
    const auto powers = Eigen::ArrayXf::Map(power.data(), bins);
    const double energy = powers.sum() / bins, top = powers.maxCoeff();
    if (!(energy > 0)) return {};
    const std::size_t peak = std::find(power.begin(), power.end(), top) - power.begin();

    // A line between two bins shares its height between them in inverse ratio to its distances.
    const double before = power[(peak - 1) & (bins - 1)], after = power[(peak + 1) & (bins - 1)];
    const double side = std::sqrt(std::max(before, after));
    const double shift = std::copysign(side / (side + std::sqrt(top)), after - before);
    // In noise, the share of the energy at one frequency is Beta(1, n - 1).
    const double share = std::min(top / (energy * x.size), 1 - 1e-7);
    return {std::remainder((peak + shift) / bins, 1.0), top / energy,
            log_best_of((x.size - 1.0) * std::log1p(-share), bins)};
}

simd::Span Phasors::of(double frequency, std::size_t count) {
    const std::size_t blocks = simd::blocks_in(count);
    d_turns.resize(blocks);
    d_steps.assign(blocks, -frequency);
    for (std::size_t b = 0; b < blocks; ++b) {
        const double turns = frequency * (count / 2.0 - (b + 0.5) * simd::block);
        d_turns[b] = turns - static_cast<long>(turns);
    }
    d_planes.resize(count);
    d_planes.clear();
    simd::turn_back(d_planes.span(), -1, {d_turns.data(), d_steps.data(), simd::block},
                    d_planes.re(), d_planes.im());
    d_planes.pad_with_zeros();
    return d_planes.span();
}

std::pair<std::complex<double>, std::complex<double>> Phasors::means(simd::Span x) const {
    const simd::Span p = d_planes.span();
    const auto map = [&](const float* plane) { return Eigen::ArrayXf::Map(plane, x.size); };
    const float half = (x.size - 1.0F) / 2;
    const auto time = Eigen::ArrayXf::LinSpaced(x.size, -half, half);
    return {simd::inner_product(x, p) / static_cast<double>(x.size),
            {(time * (map(x.re) * map(p.re) + map(x.im) * map(p.im))).mean(),
             (time * (map(x.im) * map(p.re) - map(x.re) * map(p.im))).mean()}};
}

double Phasors::peak_near(simd::Span x, double frequency) {
    const double count = x.size, spread = (count * count - 1) / 12;
    for (int step = 0; step < 4; ++step) {
        of(frequency, x.size);
        const auto [mean, moment] = means(x);
        const double change =
            (moment * std::conj(mean)).imag() / (2 * M_PI * spread * std::norm(mean) + 1e-300);
        frequency += std::clamp(change, -0.25 / count, 0.25 / count);
    }
    return frequency;
}

}  // namespace renyi
