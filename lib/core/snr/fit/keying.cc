// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/snr/fit/keying.h"

#include <renyi/windower.h>

#include "core/dsp/laws.h"
#include "core/snr/fit/aligned.h"

namespace renyi::snr {
namespace {

constexpr double rounding = 1e-5;
/// Of the mean. An off state that is 19 dB under the on state leaves so much.
constexpr double tolerance = 0.25;

/// The mean of the aligned samples, over the amplitude of what varies about it.
std::complex<double> mean_of(const ScaledWindow& window, const Stretch& stretch) {
    const Track& track = stretch.track;
    // On a carrier that stands still, the receiver's DC and the transmitter's are one.
    const auto dc =
        window.removed_mean() / std::sqrt(window.unit()) + std::complex<double>(track.dc);
    return (std::complex<double>(track.leak) + dc * std::conj(track.mean_turn())) /
           std::sqrt(stretch.signal);
}

/// The stretches, each turned so that its mean is the `wanted` one; none if any has another.
std::vector<Stretch> with_mean(const ScaledWindow& window, const Fit& fit,
                               std::complex<double> wanted) {
    const double step = 2 * M_PI / fit.alphabet->symmetry;
    std::vector<Stretch> stretches;
    for (const Stretch& stretch : fit.stretches) {
        const auto found = mean_of(window, stretch) / wanted;
        const double turn = step * std::round(std::arg(found) / step);
        if (!(std::abs(found * std::polar(1.0, -turn) - 1.0) < tolerance)) return {};
        Track& track = stretches.emplace_back(stretch).track;
        for (double& phase : track.phases) phase += turn;
        track.leak *= std::polar<float>(1, -turn);
    }
    return stretches;
}

}  // namespace

bool is_twin(const Model& keyed, const Model& plain) {
    if (keyed.mean_ratio() < rounding || plain.mean_ratio() > rounding ||
        std::abs(keyed.collision() - plain.collision()) > rounding)
        return false;
    const auto &own = keyed.likelihood().symbols(), &other = plain.likelihood().symbols();
    return std::is_permutation(
        own.begin(), own.end(), other.begin(), other.end(), [](auto a, auto b) {
            return std::abs(a.re - b.re) + std::abs(a.im - b.im) + std::abs(a.cost - b.cost) <
                   rounding;
        });
}

void claim_mean(const ScaledWindow& window, const Hypothesis& hypothesis, Fit& fit) {
    if (fit.stretches.empty()) return;
    for (const auto& [candidate, model] : hypothesis.keyed) {
        const double growth = 1 + model->mean_ratio();
        std::vector<Stretch> stretches =
            with_mean(window, fit, model->likelihood().mean() * std::sqrt(growth));
        if (stretches.empty()) continue;
        fit.stretches = std::move(stretches);
        fit.candidate = candidate;
        fit.model = model.get();
        fit.signal *= growth;
        return;
    }
}

void count_duty(const ScaledWindow& window, Fit& fit) {
    const double ratio = fit.model->mean_ratio();
    if (ratio < rounding || fit.stretches.empty()) return;
    Aligned aligned;
    aligned.reset(window.span().size);
    for (const Stretch& stretch : fit.stretches) {
        aligned.add(window.span().part(stretch.track.begin, stretch.track.size), stretch.track);
    }
    const simd::Span x = aligned.kept(max_window);
    const auto [shift, power] = simd::moments(x);
    if (!Finding{log_chi_square_tail(std::norm(shift) * x.size / power, 1)}.significant()) return;
    const auto mean = std::sqrt(fit.signal) * fit.model->likelihood().mean();
    constexpr double least = 0.01;  // so that the power stays positive
    fit.signal = std::max(fit.signal + 2 * (shift * std::conj(mean)).real(), least * fit.signal);
}

}  // namespace renyi::snr
