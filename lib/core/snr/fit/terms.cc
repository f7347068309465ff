// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/snr/fit/terms.h"

#include <numeric>

namespace renyi::snr {
namespace {

namespace parameter = simd::parameter;

/// Beyond these the term already leaves the rest of the noise 12 dB or more below itself, and a
/// sharper shape would only make the climb harder.
constexpr double least_ring = -3, most_ring = 3.5, most_spread = 60;
/// In squared radians. Beyond it not even QPSK shows its points.
constexpr double most_phase_noise = 0.16;
constexpr double most_mirror = 0.8;
constexpr double least_width = 1e-6;

/// The integrals of q^n exp(-(q - ring)^2) over q > 0, for n from 0 to 3.
std::array<double, 4> ring_moments(double ring) {
    std::array<double, 4> m{};
    m[0] = std::erfc(-ring) / M_2_SQRTPI;
    m[1] = ring * m[0] + std::exp(-ring * ring) / 2;
    m[2] = ring * m[1] + m[0] / 2;
    m[3] = ring * m[2] + m[1];
    return m;
}

/// The noise's power over the kernel's width.
double excess(double ring, double spread) {
    const auto m = ring_moments(ring);
    return m[3] / m[1] * (1 + spread / 2);
}

/// The power of what these coefficients add, less its part that is linear in the symbol.
double warp_power(const Eigen::Vector4cd& warp, const WarpMoments& moments) {
    return std::max(0.0, warp.dot(moments * warp).real() - std::norm((moments * warp)[0]));
}

}  // namespace

WarpMoments warp_moments(const std::vector<simd::Mixture::Point>& symbols) {
    WarpMoments moments = WarpMoments::Zero();
    for (const auto& symbol : symbols) {
        const std::complex<double> s(symbol.re, symbol.im);
        const Eigen::RowVector4cd f(s, std::conj(s), s * std::norm(s),
                                    s * std::pow(std::norm(s), 2));
        moments += std::exp2(-symbol.cost) * f.adjoint().lazyProduct(f);
    }
    return moments;
}

double Terms::random_power() const {
    return width * excess(ring, spread);
}

double Terms::thermal_power() const {
    return width * std::min(1.0, excess(ring, 0));
}

Powers Terms::powers(const WarpMoments& moments) const {
    Powers all{};
    const auto of = [&](Impairment name) -> double& { return all[static_cast<int>(name)]; };
    for (const Echo& echo : echoes) {
        of(Impairment::isi) += std::norm(echo.earlier) + std::norm(echo.later);
    }
    for (const Tone& tone : tones) of(Impairment::tones) += std::norm(tone.amplitude) / signal;
    of(Impairment::iq_imbalance) = std::norm(mirror) + warp_power({0, warp[1], 0, 0}, moments);
    of(Impairment::compression) = warp_power({0, 0, warp[2], warp[3]}, moments);
    const double round = width * excess(ring, 0);
    of(Impairment::phase_noise) = (random_power() - round) / signal;
    of(Impairment::interference) = (round - thermal_power()) / signal;
    return all;
}

double Terms::error_ratio(const WarpMoments& moments) const {
    const Powers all = powers(moments);
    return std::accumulate(all.begin(), all.end(), thermal_power() / signal);
}

bool Terms::folds(double power) const {
    const auto gain = warp[0] + power * (warp[2] + power * warp[3]);
    const auto slope = warp[0] + power * (3.0 * warp[2] + 5 * power * warp[3]);
    return (std::conj(gain) * slope).real() < 0;
}

void Terms::prepare(simd::WarpedMixture& mixture, double gain, double blur) const {
    const double narrow = width / (gain * gain), kernel = narrow + blur;
    static_cast<simd::KernelUnits&>(mixture) = outliers.units(kernel);
    const double amplitude = std::sqrt(signal) * mixture.scale;
    for (int i = 0; i < 4; ++i) mixture.warp[i] = warp[i] * amplitude;
    mixture.spread = spread * width / kernel / (amplitude * amplitude);
    const double natural_ring = ring * std::sqrt(narrow / kernel), root = std::sqrt(M_LOG2E);
    const auto m = ring_moments(natural_ring);
    mixture.ring = natural_ring * root;
    mixture.height = 1 / (2 * m[1]);
    mixture.log_height_by_ring = -m[0] / m[1] / root;
}

double Terms::set_warp(const Eigen::Vector4cd& coefficients, const WarpMoments& moments) {
    const std::complex<double> linear = (moments * coefficients)[0];
    warp = coefficients / linear;
    signal *= std::norm(linear);
    return std::arg(linear);
}

double Terms::move(const Parameters& step, const WarpMoments& moments) {
    const auto complex_at = [&](int place) { return std::complex(step[place], step[place + 1]); };
    const double amplitude = std::sqrt(signal * M_LOG2E / width);
    const Eigen::Vector4cd change(complex_at(parameter::gain), complex_at(parameter::image),
                                  complex_at(parameter::cubic), complex_at(parameter::quintic));
    const double turn = set_warp(warp + change / amplitude, moments);
    mirror += complex_at(parameter::mirror) * (1 - std::norm(mirror));
    mirror *= std::min(1.0, most_mirror / (std::abs(mirror) + 1e-9));

    // The noise's whole power is known far better than its shape, so that takes the step as it
    // stands, and the width makes up for the shape's limits and curvature.
    constexpr double small = 1e-4;
    const double by_ring = step[parameter::ring] / std::sqrt(M_LOG2E);
    const double by_spread = step[parameter::spread] * amplitude * amplitude;
    const double before = excess(ring, spread);
    const double growth =
        step[parameter::noise] +
        (excess(ring + small * by_ring, spread + small * by_spread) / before - 1) / small;
    const double power = width * before * std::exp(growth);
    ring = std::clamp(ring + by_ring, least_ring, most_ring);
    spread = std::clamp((1 + spread) * std::exp(std::min(by_spread / (1 + spread), 1.0)) - 1, 0.0,
                        most_spread);
    spread = std::min(
        spread, 2 * most_phase_noise * signal / std::max(power - most_phase_noise * signal, 1e-9));
    width = std::max(power / excess(ring, spread), least_width * signal);
    return turn;
}

}  // namespace renyi::snr
