// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/snr/fit/line_search.h"

#include <Eigen/Core>

#include "core/dsp/fft.h"

namespace renyi::snr {

Line LineSearch::find(simd::Span x, const std::vector<Harmonic>& harmonics, int symmetry,
                      bool locked) {
    constexpr double beyond_doubt = 12;
    Line clearest;
    double strength = 0;
    for (const auto& harmonic : harmonics) strength += harmonic.strength;
    // Short stretches also outlast less phase noise and drift than the whole does.
    for (std::size_t length = 256; 2 * length <= x.size; length *= 4) {
        if (strength * length < 10) continue;
        const std::size_t begin = (x.size - length) / 2 / simd::block * simd::block;
        const Line line = search(x.part(begin, length), harmonics, symmetry, locked);
        if (std::min(line.evidence, line.lead) > beyond_doubt) return line;
        if (line.evidence > clearest.evidence) clearest = line;
        // A line that should tower over the noise in a quarter of the window is not there.
        if (length > 256 && strength * length > 300 && clearest.evidence <= 0) return line;
    }
    const Line whole = search(x, harmonics, symmetry, locked);
    return clearest.evidence > std::max(whole.evidence, 7.0) ? clearest : whole;
}

void LineSearch::measure(simd::Span x, const Harmonic& harmonic, std::size_t bins,
                         Spectrum& spectrum) {
    d_harmonic.resize(x.size);
    const double energy = simd::harmonic(x, harmonic.weights(), d_harmonic.re(), d_harmonic.im());
    const simd::Span z = d_harmonic.span();
    const auto scale = static_cast<float>(1 / (energy + 1e-30));
    spectrum.power.resize(bins);
    spectrum.peak = 0;
    if (bins == 1) {
        const auto mean = simd::moments(z).mean;
        spectrum.phase = std::arg(mean);
        spectrum.power[0] = std::norm(mean) * x.size * x.size * scale;
        return;
    }
    Fft& fft = Fft::of_size(bins);
    for (std::size_t i = 0; i < x.size; ++i) fft.input()[i] = {z.re[i], z.im[i]};
    std::fill(fft.input() + x.size, fft.input() + bins, 0);
    const auto* transform = fft.run();
    float* power = spectrum.power.data();
    for (std::size_t k = 0; k < bins; ++k) power[k] = std::norm(transform[k]) * scale;
    const float peak = Eigen::ArrayXf::Map(power, bins).maxCoeff();
    spectrum.peak = (std::find(power, power + bins, peak) - power) % bins;
}

Line LineSearch::search(simd::Span x, const std::vector<Harmonic>& harmonics, int symmetry,
                        bool locked) {
    const long bins = locked ? 1 : next_power_of_two(x.size * 3 / 2);
    d_spectra.resize(std::max(d_spectra.size(), harmonics.size()));
    std::size_t used = 0;
    long finest = 1;
    double extra_weight = 0;
    for (const auto& harmonic : harmonics) {
        const double expected = harmonic.strength * x.size;
        if (used > 0 && expected < 1.5) continue;
        Spectrum& spectrum = d_spectra[used++];
        spectrum.harmonic = &harmonic - harmonics.data();
        spectrum.multiple = harmonic.order / symmetry;
        spectrum.weight = used == 1 ? 1 : expected / (1 + expected);
        extra_weight += used == 1 ? 0 : spectrum.weight;
        finest = std::max<long>(finest, spectrum.multiple);
        measure(x, harmonic, bins, spectrum);
    }

    // Frequencies are steps of 1 / (steps * symmetry). Only each harmonic's own peak, at each of
    // its aliases, can be the peak of the sum.
    const long steps = locked ? 1 : bins * finest;
    const auto power_at = [&](const Spectrum& spectrum, long step) {
        return spectrum.power[(step * spectrum.multiple + finest / 2) / finest % bins];
    };
    d_peaks.clear();
    for (std::size_t h = 0; h < used; ++h) {
        const long multiple = d_spectra[h].multiple, reach = locked ? 0 : finest / multiple;
        for (long alias = 0; alias < multiple; ++alias) {
            const long centre = (d_spectra[h].peak + alias * bins) * finest / multiple + steps;
            std::pair<double, long> best{-1, 0};
            for (long step = centre - reach; step <= centre + reach; ++step) {
                double sum = 0;
                for (std::size_t g = 0; g < used; ++g) {
                    sum += d_spectra[g].weight * power_at(d_spectra[g], step);
                }
                best = std::max(best, {sum, step % steps});
            }
            d_peaks.push_back(best);
        }
    }
    const auto [height, step] = *std::max_element(d_peaks.begin(), d_peaks.end());
    double second = 0;
    for (const auto& [other_height, other] : d_peaks) {
        const long apart = std::abs(other - step);
        if (std::min(apart, steps - apart) > 4 * finest) second = std::max(second, other_height);
    }
    // A harmonic at the symmetry itself leaves no aliases to choose among, which earns it a lead.
    const auto merit = [&, at = step](const Spectrum& s) {
        return power_at(s, at) * (s.multiple == 1 ? 2 : 1);
    };
    const Spectrum& shown =
        *std::max_element(d_spectra.begin(), d_spectra.begin() + used,
                          [&](const auto& a, const auto& b) { return merit(a) < merit(b); });
    // In noise each periodogram value is exponential with mean 1; a second one adds about 2.2 to
    // the sum's far quantiles.
    return {std::remainder(static_cast<double>(step) / steps, 1.0) / symmetry,
            x,
            shown.harmonic,
            power_at(shown, step) / x.size,
            height - std::log(steps) - 2.2 * extra_weight,
            height - second,
            shown.phase};
}

}  // namespace renyi::snr
