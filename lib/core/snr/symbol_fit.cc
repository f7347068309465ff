// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/snr/symbol_fit.h"

namespace renyi::snr {
namespace {

void describe(const ScaledWindow& window, const Fit& fit, const Stretch& stretch, TermClimb& climb,
              SymbolFit& out) {
    const Track& track = stretch.track;
    simd::Planes carrier;  // conjugated
    carrier.resize(track.size);
    carrier.clear();
    simd::turn_back(carrier.span(), -1, TrackBuffer().of(track, track.size), carrier.re(),
                    carrier.im());
    std::vector<float> gains(track.size);
    track.write_gains(track.size, gains.data());
    const simd::SamplePosteriors& samples =
        climb.measure(window.span().part(track.begin, track.size), *fit.alphabet, stretch).samples;

    // The model's symbols are the points less their mean, at unit power.
    const std::complex<double> mean = fit.model != nullptr ? fit.model->likelihood().mean() : 0;
    const double spread = std::sqrt(1 - std::norm(mean)), unit = std::sqrt(window.unit());
    const double amplitude = std::sqrt(stretch.signal / track.mean_square_gain()) / spread;
    for (std::size_t k = 0, i = track.begin; k < track.size; ++k, ++i) {
        const auto turn = unit * std::complex<double>(carrier.re()[k], -carrier.im()[k]);
        const auto gain = amplitude * gains[k] * turn;
        out.gain[i] = gain;
        out.dc[i] = window.removed_mean() + unit * std::complex<double>(track.dc) +
                    turn * std::complex<double>(gains[k] * track.leak) - gain * mean;
        const double weight = samples.weight[k];
        if (weight < 0.5) continue;
        const std::complex<double> symbol(samples.symbol_re[k], samples.symbol_im[k]);
        out.residuals[i] = -(mean + spread * symbol / weight);
    }
}

}  // namespace

SymbolFit blank_fit(std::size_t count) {
    constexpr auto unknown = std::numeric_limits<float>::quiet_NaN();
    SymbolFit fit;
    fit.symbols.assign(count, {unknown, unknown});
    fit.residuals = fit.gain = fit.dc = fit.symbols;
    for (const CheckRule& rule : check_rules) fit.checks.push_back({rule.name, 1, 0, false});
    return fit;
}

void describe(const ScaledWindow& window, const Fit& fit, const Evidence& evidence,
              TermClimb& climb, SymbolFit& out) {
    std::fill(out.gain.begin(), out.gain.end(),
              std::sqrt(std::max(fit.signal, fit.noise * from_db(min_snr_db)) * window.unit()));
    std::fill(out.dc.begin(), out.dc.end(), window.removed_mean());
    for (const Stretch& stretch : fit.stretches) describe(window, fit, stretch, climb, out);
    const simd::Span x = window.span();
    for (std::size_t i = 0; i < x.size; ++i) {
        if (x.re[i] * x.re[i] < aside_power) {
            out.symbols[i] = std::complex<double>(window.input()[i] - out.dc[i]) /
                             std::complex<double>(out.gain[i]);
        }
        out.residuals[i] += out.symbols[i];
    }

    out.terms = fit.powers;
    out.thermal_snr_db = to_db(fit.signal / fit.thermal);
    for (int i = 0; i < check_count; ++i) {
        const auto check = static_cast<Check>(i);
        const Finding& finding = evidence.findings[check];
        out.checks[i] = {check_rules[i].name, std::exp(finding.log_p), finding.effect_db,
                         acts(check, finding)};
    }
}

}  // namespace renyi::snr
