// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/snr/fit/corrections.h"

#include "core/dsp/fft.h"
#include "core/dsp/laws.h"
#include "core/simd/products.h"
#include "core/snr/fit/scaled_window.h"

namespace renyi::snr {
namespace {

/// More tones than this are left to the noise's shape.
constexpr std::size_t most_tones = 6;

/// By how much a term whose score has this statistic raises the error.
double effect_db(double statistic, const Errors& errors) {
    return to_db(1 + statistic / (errors.samples * errors.share));
}

}  // namespace

void Corrector::Guarded::resize(std::size_t count) {
    size = count;
    planes.resize(simd::blocks_in(count) * simd::block + 2 * most_lag);
    planes.clear();
}

simd::Span Corrector::apply(simd::Span x, const Terms& terms) {
    const auto map = [&](auto* plane) { return Eigen::ArrayXf::Map(plane, x.size); };
    d_output.resize(x.size);
    simd::zero_beyond(x, aside_power, d_output.re(), d_output.im());
    if (!terms.corrects_samples()) return x;

    d_corrected.resize(x.size);
    auto re = map(d_output.re()), im = map(d_output.im()), spare = map(d_corrected.re());
    const std::complex<float> mirror(terms.mirror);
    spare = re * (1 + mirror.real()) + im * mirror.imag();
    im = im * (1 - mirror.real()) + re * mirror.imag();
    re = spare;
    const auto add = [&](simd::Span other, std::complex<double> factor) {
        simd::add_scaled(other, std::complex<float>(factor), d_output.re(), d_output.im());
    };
    for (const Tone& tone : terms.tones) add(d_phasors.of(tone.frequency, x.size), -tone.amplitude);
    const auto aside = map(x.re).square() > aside_power;
    re = aside.select(0, re);
    im = aside.select(0, im);

    d_input.resize(x.size);
    map(d_input.re()) = re;
    map(d_input.im()) = im;
    int reach = 0;
    for (const Echo& echo : terms.echoes) {
        add(d_input.span(echo.lag), echo.earlier);
        add(d_input.span(-echo.lag), echo.later);
        reach = std::max(reach, echo.lag);
    }

    spare = aside.select(aside_place, re);
    spare.head(reach) = spare.tail(reach) = aside_place;
    map(d_corrected.im()) = im;
    d_corrected.pad();
    return d_corrected.span();
}

double Corrector::log_jacobian(const Terms& terms) {
    double log_gain = 0;
    if (!terms.echoes.empty()) {
        constexpr int bins = 8 * most_lag;
        Fft& fft = Fft::of_size(bins);
        std::fill_n(fft.input(), bins, 0);
        fft.input()[0] = 1;
        for (const Echo& echo : terms.echoes) {
            fft.input()[echo.lag] = echo.earlier;
            fft.input()[bins - echo.lag] = echo.later;
        }
        log_gain = (Eigen::ArrayXcf::Map(fft.run(), bins).abs2() + 1e-9F).log().mean();
    }
    return log_gain + std::log(1 - std::norm(terms.mirror));
}

Finding Corrector::step_echoes(const Errors& errors, bool admit, Terms& terms, double& rise) {
    const int lags = std::min<int>(most_lag, errors.span.size / 16);
    const double power =
        simd::inner_product(d_output.span(), d_output.span()).real() / errors.samples;
    // The variance of each lag's score, per sample. It is 1 for Gaussian samples.
    const double variance = std::max(errors.information * power, 1.0);
    std::array<std::complex<double>, 2 * most_lag + 1> products;
    simd::lagged_products(errors.span, d_output.span(lags), 2 * lags + 1, products.data());
    const auto score_at = [&](int lag) {
        return products[lags - lag] * errors.score_per_error / errors.samples;
    };
    const auto echo_at = [&](int lag) {
        return std::find_if(terms.echoes.begin(), terms.echoes.end(),
                            [&](const Echo& echo) { return echo.lag == lag; });
    };
    std::array<Echo, most_lag + 1> scores;
    std::array<double, most_lag + 1> statistics{};  // exponential, each the larger of two
    double highest = 0, sum = 0;
    for (int lag = 1; lag <= lags; ++lag) {
        scores[lag] = {lag, score_at(lag), score_at(-lag)};
        if (echo_at(lag) != terms.echoes.end()) continue;
        const double earlier = std::norm(scores[lag].earlier), later = std::norm(scores[lag].later);
        statistics[lag] = errors.samples * std::max(earlier, later) / variance;
        highest = std::max(highest, statistics[lag]);
        sum += errors.samples * (earlier + later) / variance - 2;
    }
    const Finding finding{log_best_of(-highest, 2 * std::max(lags, 1)),
                          effect_db(std::max(highest, sum), errors)};
    if (admit && acts(Check::echo, finding)) {
        // Once there are echoes, a lag is taken that noise would give in one window of six.
        constexpr double likely = 6, least_of_highest = 0.01;
        for (int lag = 1; lag <= lags; ++lag) {
            if (statistics[lag] < std::max(likely, least_of_highest * highest)) continue;
            terms.echoes.push_back({lag, 0, 0});
        }
        terms.add(Check::echo);
    }

    // The part of a pair of taps that colours the samples shows in any signal. The all-pass part
    // shows only as far as the samples are not Gaussian, and its step is kept finite where they
    // are.
    constexpr double least_excess = 0.15, longest_step = 0.2;
    const double stiffness = variance + errors.caution * power;
    for (Echo& echo : terms.echoes) {
        const auto earlier = scores[echo.lag].earlier, later = std::conj(scores[echo.lag].later);
        const auto colour = (earlier + later) / (2 * (stiffness + 1));
        const auto all_pass = (earlier - later) / (2 * (stiffness - 1 + least_excess));
        rise += errors.samples *
                (std::conj(colour) * (earlier + later) + std::conj(all_pass) * (earlier - later))
                    .real();
        const double part =
            std::min(1.0, longest_step / (std::abs(colour) + std::abs(all_pass) + 1e-12));
        echo.earlier -= part * (colour + all_pass);
        echo.later -= part * std::conj(colour - all_pass);
    }
    return finding;
}

Finding Corrector::step_tones(const Errors& errors, const Track& track, int symmetry, bool admit,
                              Terms& terms, double& rise) {
    const double count = errors.span.size;
    const SpectralLine line = strongest_line(errors.span);
    const auto bins_from = [&](double frequency, double period) {
        return std::abs(std::remainder(line.frequency - frequency, period)) * count;
    };
    // A line at zero or at the carrier is one of the track's DC terms.
    const bool known =
        bins_from(0, 1) < 0.5 ||
        bins_from(track.frequency + track.slope, track.has_leak ? 1 : 1.0 / symmetry) < 0.5 ||
        std::any_of(terms.tones.begin(), terms.tones.end(),
                    [&](const Tone& tone) { return bins_from(tone.frequency, 1) < 1; });
    const Finding finding = known ? Finding{} : Finding{line.log_p, effect_db(line.height, errors)};
    if (admit && acts(Check::tone, finding) && terms.tones.size() < most_tones) {
        terms.tones.push_back({d_phasors.peak_near(errors.span, line.frequency), 0});
        terms.add(Check::tone);
    }

    const double per_error =
        errors.score_per_error / (errors.information + errors.caution) * count / errors.samples;
    for (Tone& tone : terms.tones) {
        d_phasors.of(tone.frequency, errors.span.size);
        // The errors see the tone through the taps, which may nearly cancel it.
        std::complex<double> response = 1;
        for (const Echo& echo : terms.echoes) {
            const auto delay = std::polar(1.0, -2 * M_PI * tone.frequency * echo.lag);
            response += echo.earlier * delay + echo.later * std::conj(delay);
        }
        const auto back = per_error * std::conj(response) / std::max(std::norm(response), 0.1);
        const auto [mean, moment] = d_phasors.means(errors.span);
        tone.amplitude += back * mean;
        const double spread = 2 * M_PI * count * count / 12 * std::norm(tone.amplitude) + 1e-300;
        const double change = (back * moment * std::conj(tone.amplitude)).imag() / spread;
        tone.frequency += std::clamp(change, -0.25 / count, 0.25 / count);
        rise += errors.samples * errors.information *
                (std::norm(per_error * mean) + 2 * M_PI * spread * change * change);
    }
    return finding;
}

}  // namespace renyi::snr
