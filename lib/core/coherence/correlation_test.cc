// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/coherence/correlation_test.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/coherence/covariance.h"
#include "core/dsp/fft.h"

namespace renyi::coherence {
namespace {

constexpr std::size_t longest_transform = 16384;
/// A channel with less score power than this per sample holds only rounding errors.
constexpr double silence = 1e-24;
/// Products count as sparse above this kurtosis. Those of Gaussian noise's scores have about 3.
constexpr double sparse_kurtosis = 15;

/// Bands about 16 bins wide, but enough of them in a short window to see oversampling.
std::size_t band_count(std::size_t n) {
    const std::size_t size = std::min(next_power_of_two(3 * n / 4), longest_transform);
    return std::max(size / 16, std::min<std::size_t>(size / 4, 64));
}

/// The factor by which a sum of few terms of random phase is better evidence than a Gaussian one,
/// since it has shorter tails. `concentration` is about 1 over their number. These are the first
/// terms of the tail's series in it, limited where the series fails.
double short_tail_gain(double evidence, double shape, double concentration) {
    const double first = concentration / 2 * (evidence / (1 + 1 / shape) - 1);
    return 1 + std::min(first + 20.0 / 9 * first * first, 0.3);
}

}  // namespace

CorrelationTest::CorrelationTest(const ChannelLayout& layout, std::vector<std::size_t> group,
                                 std::size_t max_delay, bool white)
    : d_samples(layout.samples),
      d_group(std::move(group)),
      d_max_delay(max_delay),
      d_white(white),
      d_bands(band_count(layout.samples)),
      d_scores(layout.channels, layout.samples),
      d_products(1, layout.samples),
      d_spectra(layout.channels * d_bands),
      d_impropriety(layout.channels) {}

/// Gram-Schmidt, so that the pairs across groups give separate pieces of evidence.
void CorrelationTest::decorrelate_within_groups() {
    for (std::size_t a = 1; a < d_group.size(); ++a) {
        const Plane score = d_scores[a];
        double before = 0;
        for (std::size_t b = 0; b < a; ++b) {
            if (d_group[a] != d_group[b]) continue;
            const auto sums = simd::cross_sums(score, d_scores[b], d_samples);
            before = std::max(before, sums.power_a);
            if (sums.power_b <= silence * d_samples) continue;
            simd::subtract_scaled(score, d_scores[b], d_samples,
                                  std::complex<float>(sums.product / sums.power_b));
        }
        if (before > 0 && simd::cross_sums(score, score, d_samples).power_a < 1e-8 * before) {
            simd::taper_samples(score, d_samples, 0, 0, nullptr, 0, score);  // a mere repeat
        }
    }
}

void CorrelationTest::measure_spectrum(std::size_t channel) {
    const std::size_t size = std::min(next_power_of_two(d_samples), longest_transform);
    Fft& fft = Fft::of_size(size);
    double* bands = &d_spectra[channel * d_bands];
    std::fill_n(bands, d_bands, 0);
    for (std::size_t first = 0; first < d_samples; first += size) {
        const std::size_t count = std::min(size, d_samples - first);
        simd::interleave_samples(d_scores[channel].from(first), count, fft.input());
        std::fill(fft.input() + count, fft.input() + size, 0);
        simd::add_band_powers(fft.run(), d_bands, size / d_bands, bands);
    }
    const double total = std::accumulate(bands, bands + d_bands, 0.0);
    if (total > 0) std::for_each(bands, bands + d_bands, [&](double& band) { band *= 1 / total; });
}

CorrelationTest::Memory CorrelationTest::memory(std::size_t a, std::size_t b, Plane x, Plane y,
                                                std::size_t n, std::complex<double> mean_product,
                                                bool sparse) const {
    // The overlap of the spectra, in pairs of bands and in single ones.
    const double *p = &d_spectra[a * d_bands], *q = &d_spectra[b * d_bands];
    double coarse = 0, fine = 0;
    for (std::size_t i = 0; i < d_bands; i += 2) {
        coarse += (p[i] + p[i + 1]) * (q[i] + q[i + 1]) * d_bands / 2;
        fine += (p[i] * q[i] + p[i + 1] * q[i + 1]) * d_bands;
    }
    if (coarse < 1.25) return {std::max(coarse, 1.0)};

    // The products' own autocorrelation is noisier, but sees pulses that keep step in both
    // channels, which spectra hide.
    const Plane z = d_products[0];
    simd::cross_products(x, y, n, std::complex<float>(mean_product), z);
    const auto lags = std::min<std::size_t>({std::size_t(1.5 * coarse), n / 16, 32});
    double direct = 1;
    for (std::size_t lag = 1; lag <= lags; ++lag) {
        const auto sums = simd::cross_sums(z, z.from(lag), n - lag);
        if (sums.power_a > 0) direct += 2 * sums.product.real() / sums.power_a;
    }
    // A few clusters of products need not be as long as the spectra say they are on average.
    if (sparse) return {std::max(direct, 1.0)};
    // Bands blur a filter's edges in proportion to their width, so extrapolate to no width. Not so
    // for a shared tone, which is all edge, and whose products have no memory about their mean.
    if (direct - 1 < 0.4 * (coarse - 1)) return {coarse};
    const double spectral = std::clamp(2 * fine - coarse, coarse, 1.3 * coarse);
    return {std::max(direct, spectral), std::clamp((direct / spectral - 1.1) / 0.2, 0.0, 1.0)};
}

double CorrelationTest::neighbour_correlation(std::size_t a, std::size_t b) const {
    const double half_band = M_PI / d_bands;
    const auto step = std::polar(1.0, 2 * half_band);
    std::complex<double> turn = 1, sum = 0;
    double total = 0;
    for (std::size_t i = 0; i < d_bands; ++i, turn *= step) {
        const double shared = d_spectra[a * d_bands + i] * d_spectra[b * d_bands + i];
        sum += shared * turn;
        total += shared;
    }
    return total > 0 ? std::abs(sum) / total * std::sin(half_band) / half_band : 0;
}

CorrelationTest::Evidence CorrelationTest::test_pair(std::size_t a, std::size_t b,
                                                     std::int64_t delay, std::size_t reach) const {
    const std::size_t n = d_samples - std::abs(delay);
    const Plane x = d_scores[a].from(std::max<std::int64_t>(-delay, 0));
    const Plane y = d_scores[b].from(std::max<std::int64_t>(delay, 0));
    const auto sums = simd::cross_sums(x, y, n);
    if (std::min(sums.power_a, sums.power_b) <= silence * n) return {0, 0};
    const double powers = sums.power_a * sums.power_b;
    const double msc = std::min(std::norm(sums.product) / powers, 1 - 1e-7);
    // The sum of products has two degrees of freedom for circular signals, and one for real ones.
    const double improper = d_impropriety[a] * d_impropriety[b];
    const double shape = 1 / (1 + improper * improper);
    const double concentration =
        sums.power_product_squared / std::max(sums.power_product * sums.power_product, silence);
    const bool sparse = !d_white && n * concentration > sparse_kurtosis;
    double independent = n, excess = 0;
    Memory shared;
    if (!d_white) {
        shared = memory(a, b, x, y, n, sums.product / static_cast<double>(n), sparse);
        independent /= std::max(n * sums.power_product / powers, 0.5) * shared.samples;
        // The law of the MSC already allows for some concentration.
        excess = std::max(shared.samples * concentration - (1 + 1 / shape) / independent, 0.0);
    }
    double evidence = -std::max(independent - 3 + shape, 0.0) * std::log1p(-msc);
    evidence *= short_tail_gain(evidence, shape, excess);
    if (reach == 0) return {evidence, shape};

    const double alone = gamma_tail(shape, shape * evidence);
    if (alone < 1e-300) return {shape * evidence, 1};
    double fresh =
        fresh_share(std::sqrt(2 * shape * evidence), d_white ? 0 : neighbour_correlation(a, b));
    // Pulses of one clock peak only at delays that line them up: one for each pulse length.
    fresh -= shared.in_step * std::max(fresh - 1 / shared.samples, 0.0);
    const double pvalue = -std::expm1((1 + 2 * reach * fresh) * std::log1p(-alone));
    return {-std::log(pvalue), 1, sparse};
}

/// With sparse products the spread of their sum differs from delay to delay, so the strongest
/// delay need not be the best evidence.
CorrelationTest::Evidence CorrelationTest::search_pair(std::size_t a, std::size_t b,
                                                       const Delays& delays,
                                                       std::size_t reach) const {
    Evidence best = test_pair(a, b, delays[0], reach);
    const std::size_t candidates = best.sparse ? delays.size() : 1;
    for (std::size_t rank = 1; rank < candidates; ++rank) {
        best.evidence = std::max(best.evidence, test_pair(a, b, delays[rank], reach).evidence);
    }
    return best;
}

double CorrelationTest::run(Channels& channels, std::vector<std::int64_t>& delays) {
    const std::size_t count = channels.count();
    for (std::size_t c = 0; c < count; ++c) channels.score(c, d_scores[c]);
    std::array<Delays, max_channels> behind_first{};
    for (std::size_t c = 1; d_max_delay > 0 && c < count; ++c) {
        behind_first[c] = best_delays(d_scores[0], d_scores[c], d_samples, d_max_delay);
        delays[c] = behind_first[c][0];
    }
    decorrelate_within_groups();
    for (std::size_t c = 0; c < count; ++c) {
        d_impropriety[c] = simd::impropriety(d_scores[c], d_samples);
        if (!d_white) measure_spectrum(c);
    }

    // Independent channels make the pairs' sums uncorrelated, so their evidence adds up to a gamma
    // variable, here matched by its mean and variance.
    double evidence = 0, mean = 0, variance = 0;
    for (std::size_t b = 1; b < count; ++b) {
        for (std::size_t a = 0; a < b; ++a) {
            if (d_group[a] == d_group[b]) continue;
            const std::size_t reach = a == 0 ? d_max_delay : 2 * d_max_delay;
            const Delays candidates = a == 0 || reach == 0
                                          ? behind_first[b]
                                          : best_delays(d_scores[a], d_scores[b], d_samples, reach);
            const Evidence pair = search_pair(a, b, candidates, reach);
            if (pair.shape == 0) continue;
            evidence += pair.evidence;
            mean += 1;
            variance += 1 / pair.shape;
        }
    }
    return mean == 0 ? 1 : gamma_tail(mean * mean / variance, evidence * mean / variance);
}

}  // namespace renyi::coherence
