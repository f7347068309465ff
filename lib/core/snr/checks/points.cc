// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/snr/checks/points.h"

#include "core/simd/pair_sums.h"

namespace renyi::snr {
namespace {

/// How far from zero nearly all samples lie.
double extent_of(double peak_power, double noise) {
    return std::sqrt(peak_power) + 2 * std::sqrt(noise);
}

/// A fade makes the noise of the steadied samples vary, and a few of its levels stand for it.
std::vector<double> levels_of(std::vector<double> gains) {
    constexpr std::size_t count = 6;
    if (gains.empty()) return {1};
    std::sort(gains.begin(), gains.end());
    std::vector<double> levels(count);
    for (std::size_t i = 0; i < count; ++i)
        levels[i] = gains[(2 * i + 1) * gains.size() / (2 * count)];
    return levels;
}

/// How far the chance of equal symbols may rise in data that are merely unscrambled. Nine ones in
/// ten on BPSK give 2.1 dB, and plain text on 16QAM 5 dB. Half of the points left unused give 3 dB.
constexpr double unscrambled_db = 1.8, unscrambled_if_dense_db = 4.1;
/// A warp can fold other points onto these, which only their use gives away. So under one, any
/// clear excess counts.
constexpr double under_warp_db = -0.55;

}  // namespace

Finding check_power(double power, double samples, const Alphabet& alphabet) {
    // The noise leaves about this much doubt even where all points have one power.
    constexpr double least_variance = 0.1;
    const double variance = std::max(alphabet.moments(0, 2).real() - 1, least_variance) / samples;
    return {log_chi_square_tail(std::pow(power - 1, 2) / variance, 1), std::abs(to_db(power))};
}

Finding PointChecks::check_shape(simd::Span aligned, const Fit& fit, const Stretch& stretch,
                                 Passes& passes) {
    const Terms& terms = stretch.terms;
    const Track& track = stretch.track;
    const double random = terms.random_power();
    const double power = track.mean_square_gain();
    const Information information =
        fit.model->likelihood().information(to_db(terms.signal * power / random));
    if (information.decisive()) return {};

    const std::vector<double> levels = levels_of(track.gains);
    const auto density = [&](simd::Span y, double blur, float* out) {
        std::fill_n(out, y.size, 0.0F);
        d_values.resize(y.size);
        for (const double gain : levels) {
            double scale = 1;
            if (terms.fitted.any()) {
                passes.densities(y, terms, gain, blur, d_values.data());
            } else {
                const double noise = terms.width / (gain * gain) + blur;
                fit.model->likelihood().prepare(terms.signal, noise, d_mixture);
                simd::kernel_sums(y, d_mixture, d_values.data());
                scale = 1 / noise;
            }
            for (std::size_t i = 0; i < y.size; ++i) out[i] += scale * d_values[i];
        }
    };
    double peak = 0;
    for (const auto& point : fit.alphabet->points) {
        peak = std::max<double>({peak, point.re * point.re, point.im * point.im});
    }
    Misfit misfit =
        d_histogram.run(aligned, fit.alphabet->symmetry, terms.has(Check::transmitter_iq),
                        extent_of(peak * terms.signal, stretch.error / power),
                        terms.thermal_power() / std::pow(levels.back(), 2), density);
    // A warp that is too slight to fit still shows that the points' outline is another, and does so
    // on far fewer degrees of freedom than the histogram.
    const double by_warp =
        terms.has(Check::saturation) ? 0 : stretch.findings[Check::saturation].log_p;
    if (by_warp < misfit.log_p && fit.crowding(random) > Fit::merged)
        misfit = {by_warp, -2 * by_warp / stretch.samples};
    // Only the part of the error that no term predicts is in question.
    const double share = std::min(1.0, random / stretch.error);
    return {misfit.log_p,
            reach_db(misfit.divergence, information.snr) * share * information.doubt()};
}

void PointChecks::check_rings(simd::Span flat, Fit& fit) {
    const EnvelopeModel& envelope = fit.model->envelope();
    const Misfit misfit = d_histogram.run(
        flat, 4, false, extent_of(fit.model->peak_power() * fit.signal, fit.noise), fit.noise,
        [&](simd::Span y, double blur, float* out) {
            envelope.densities(y, to_db(fit.signal / (fit.noise + blur)), 1 + blur, out);
        });
    const double information = std::pow(db_per_log / envelope.std_db(fit.snr_db(), 1), 2);
    fit.findings[Check::shape] = {misfit.log_p, reach_db(misfit.divergence, information)};
    RadiusCounts counts{};
    simd::count_radii(flat, bins_per_unit, counts.data());
    const Misfit radial = envelope.misfit(counts, fit.snr_db());
    fit.findings[Check::fine_structure] = {radial.log_p, reach_db(radial.divergence, information)};
}

void PointChecks::check_use(const Pass& pass, const Fit& fit, Stretch& stretch) {
    const simd::SamplePosteriors& samples = pass.samples;
    const std::size_t count = pass.corrected.size;
    const auto map = [&](const float* plane) { return Eigen::ArrayXf::Map(plane, count); };
    const double weight = map(samples.weight).sum() + 1e-9;
    const double power = map(samples.symbol_power).sum() / weight;
    stretch.findings[Check::power_of_points] = check_power(power, weight, *fit.alphabet);

    // Where decisions are not sure, the histogram shows how the points are used.
    if (!stretch.terms.fitted.any() && !fit.information(stretch.error).decisive()) return;
    const double collision = fit.model->collision();
    // A doubling shows in a few hundred symbols, and a smaller excess needs them all.
    constexpr std::size_t few = 256;
    const bool warped = stretch.terms.compresses();
    d_decided.resize(warped ? count : std::min<std::size_t>(count, few));
    std::size_t kept = 0;
    for (std::size_t i = 0; i < d_decided.span().size; ++i) {
        d_decided.re()[kept] = samples.symbol_re[i];
        d_decided.im()[kept] = samples.symbol_im[i];
        kept += samples.weight[i] > 0.5 ? 1 : 0;
    }
    if (kept < simd::block) return;
    d_decided.resize(kept);
    d_decided.pad();
    const simd::Lags lags{
        1, std::min<std::size_t>(
               kept / 2, std::clamp((warped ? 8 : 2) / collision, 8.0, warped ? 128.0 : 32.0))};
    std::array<double, simd::rungs_per_group> equal{};
    // Narrow enough for a point's neighbours to count for nothing.
    simd::add_rung_sums(d_decided.span(), lags, fit.model->spacing() / 8, equal.data());
    const double expected = collision * lags.pairs(kept);
    const bool dense = fit.alphabet->points.size() > 8;
    const double allowed_db = warped  ? under_warp_db
                              : dense ? unscrambled_if_dense_db
                                      : unscrambled_db;
    stretch.findings[Check::use_of_points] = {log_poisson_tail(equal[0], expected),
                                              to_db(equal[0] / expected + 1e-9) - allowed_db};
}

}  // namespace renyi::snr
