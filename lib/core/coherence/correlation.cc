// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/coherence/correlation.h"

#include <renyi/transform.h>

namespace renyi::coherence {
namespace {

/// Delays tried per sample. The nearest then has at least this share of a peak's height.
constexpr std::size_t per_sample = 4;
constexpr double sampled_share = 0.92;
/// Bounds the work on a signal of a few lines, whose peaks never end.
constexpr std::size_t most_peaks = 64;

}  // namespace

const std::vector<Correlation::Peak>& Correlation::peaks(
    const std::vector<std::complex<double>>& sums, const std::vector<double>& weights,
    const CrossSpectrum& cross, double least) {
    const std::size_t points = per_sample * sums.size();
    Complex *cells = d_cells.resize(points), *delays = d_delays.resize(points);
    d_terms.resize(sums.size());
    for (std::size_t j = 0; j < sums.size(); ++j) {
        d_terms[j] = weights[j] * sums[j];
        cells[j] = Complex(d_terms[j] * (1 / least));
    }
    std::fill(cells + sums.size(), cells + points, 0);
    renyi::transform(cells, delays, points, true);

    d_peaks.clear();
    for (std::size_t k = 0; k < points; ++k) {
        const float power = std::norm(delays[k]);
        if (!(power > sampled_share * sampled_share) ||
            power <= std::norm(delays[(k + 1) % points]) ||
            power < std::norm(delays[(k + points - 1) % points]))
            continue;
        const double steps = std::remainder(static_cast<double>(k), static_cast<double>(points));
        d_peaks.push_back({steps / per_sample, 0, least * std::sqrt(power)});
    }
    const auto higher = [](const Peak& a, const Peak& b) { return a.height > b.height; };
    std::sort(d_peaks.begin(), d_peaks.end(), higher);
    d_peaks.resize(std::min(d_peaks.size(), most_peaks));
    for (Peak& peak : d_peaks) peak = top_near(peak.delay, cross);
    std::sort(d_peaks.begin(), d_peaks.end(), higher);
    while (!d_peaks.empty() && d_peaks.back().height < least) d_peaks.pop_back();
    return d_peaks;
}

/// By Newton's method on the log of the height.
Correlation::Peak Correlation::top_near(double delay, const CrossSpectrum& cross) const {
    constexpr int steps = 2;
    for (int step = 0;; ++step) {
        std::complex<double> sum, first, second, turn = std::polar(1.0, delay * cross.angle(0));
        const auto stride = std::polar(1.0, delay * cross.angle_step());
        for (std::size_t j = 0; j < d_terms.size(); ++j, turn *= stride) {
            const auto term = d_terms[j] * turn;
            sum += term;
            first += cross.angle(j) * term;
            second += cross.angle(j) * cross.angle(j) * term;
        }
        const auto mean = first / sum;
        const double curvature = (second / sum - mean * mean).real();
        if (step == steps || !(curvature > 0)) return {delay, std::arg(sum), std::abs(sum)};
        delay -= std::clamp(mean.imag() / curvature, -1.0 / per_sample, 1.0 / per_sample);
    }
}

}  // namespace renyi::coherence
