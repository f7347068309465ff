// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/snr/real_symbols.h"

#include <renyi/windower.h>

#include <algorithm>

#include "core/snr/fit/smoothing.h"

namespace renyi::snr {
namespace {

/// The distance between a pair's members: beyond a pulse's ISI, which would pass for a turn of the
/// carrier, within a fade, and no multiple of a byte's bits.
constexpr std::size_t distance = 11;

/// Complex noise in the range leaves at least ten times this share of the power off any line.
constexpr double off_line = 5e-7;

/// The direction of the line through zero that holds all the values, if one does.
template <class Real>
std::optional<std::complex<double>> axis_of(const std::complex<Real>* values, std::size_t count) {
    std::complex<double> squares;
    double power = 0;
    for (std::size_t i = 0; i < count; ++i) {
        const std::complex<double> value = values[i];
        squares += value * value;
        power += std::norm(value);
    }
    if (!(std::abs(squares) >= (1 - 2 * off_line) * power)) return {};
    return std::polar(1.0, std::arg(squares) / 2);
}

}  // namespace

std::optional<Constellation> paired(const Constellation& constellation) {
    const auto& levels = constellation.points();
    const auto axis = axis_of(levels.data(), levels.size());
    if (!axis || levels.size() * levels.size() > max_points) return {};
    std::vector<std::complex<double>> points;
    std::vector<double> probabilities;
    for (std::size_t i = 0; i < levels.size(); ++i) {
        for (std::size_t q = 0; q < levels.size(); ++q) {
            points.emplace_back((levels[i] / *axis).real(), (levels[q] / *axis).real());
            probabilities.push_back(constellation.probabilities()[i] *
                                    constellation.probabilities()[q]);
        }
    }
    return Constellation(points, probabilities);
}

std::pair<std::size_t, std::size_t> RealPairs::members(std::size_t pair) const {
    const std::size_t first = pair / distance * distance;
    return {first + pair, first + pair + std::min(distance, d_pairs.size() - first)};
}

bool RealPairs::load(const std::complex<float>* samples, std::size_t count) {
    // A few samples tell nearly every complex window.
    if (!axis_of(samples, std::min<std::size_t>(count, 8))) return false;
    const auto axis = axis_of(samples, count);
    if (!axis) return false;
    d_axis = *axis;
    d_pairs.resize(count / 2);
    d_baseline.assign(count / 2, 0);
    const auto along = [&](std::size_t i) {
        return static_cast<float>((std::complex<double>(samples[i]) * std::conj(d_axis)).real());
    };
    for (std::size_t k = 0; k < d_pairs.size(); ++k) {
        const auto [i, q] = members(k);
        d_pairs[k] = {along(i), along(q)};
    }
    return true;
}

bool RealPairs::follow_baseline(const SymbolFit& paired) {
    // Each piece's mean error about the decided points.
    std::vector<double> means((d_pairs.size() + distance - 1) / distance);
    if (means.size() < 4) return false;
    double squares = 0;
    for (std::size_t k = 0; k < d_pairs.size(); ++k) {
        const auto error = paired.residuals[k] * paired.gain[k];
        if (!std::isfinite(std::norm(error))) continue;
        means[k / distance] += (error.real() + error.imag()) / (2 * distance);
        squares += std::norm(error) / 2;
    }
    if (!(squares > 0) || smooth(means, squares / d_pairs.size() / (2 * distance), false).constant)
        return false;
    for (std::size_t k = 0; k < d_pairs.size(); ++k) {
        const double place = (k + 0.5) / distance - 0.5;
        const auto b = static_cast<std::size_t>(std::clamp(place, 0.0, means.size() - 2.0));
        const auto level = static_cast<float>(means[b] + (place - b) * (means[b + 1] - means[b]));
        d_pairs[k] -= std::complex(level, level);
        d_baseline[k] += level;
    }
    return true;
}

void RealPairs::unpair(SnrResult& result) const {
    if (result.cause == SnrCause::turning) result.cause = SnrCause::other_points;
    result.signal_power /= 2;
    result.noise_power /= 2;
    // A gap takes both members of a pair, and an impulse one.
    if (!result.impairments[static_cast<int>(Impairment::gaps)]) {
        result.rejected_fraction = 1 - std::sqrt(1 - result.rejected_fraction);
    }
    result.frequency_ambiguity = 0.5;
    result.eye = true;
}

void RealPairs::unpair(const SymbolFit& paired, SymbolFit& real) const {
    real.terms = paired.terms;
    real.thermal_snr_db = paired.thermal_snr_db;
    real.checks = paired.checks;
    const std::complex<float> axis(d_axis);
    for (std::size_t k = 0; k < d_pairs.size(); ++k) {
        const auto [i, q] = members(k);
        const float gain = std::abs(paired.gain[k]) / static_cast<float>(M_SQRT2);
        const auto symbol = paired.symbols[k] * paired.gain[k] / gain;
        const auto residual = paired.residuals[k] * paired.gain[k] / gain;
        real.gain[i] = real.gain[q] = gain * axis;
        real.dc[i] = (paired.dc[k].real() + d_baseline[k]) * axis;
        real.dc[q] = (paired.dc[k].imag() + d_baseline[k]) * axis;
        real.symbols[i] = symbol.real();
        real.symbols[q] = symbol.imag();
        real.residuals[i] = residual.real();
        real.residuals[q] = residual.imag();
    }
}

}  // namespace renyi::snr
