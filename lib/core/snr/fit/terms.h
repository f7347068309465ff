// SPDX-License-Identifier: GPL-3.0-or-later
// The model's optional terms, each of which is fitted only once its check has acted.
#pragma once

#include <renyi/snr.h>

#include <Eigen/Core>

#include "core/snr/checks/findings.h"
#include "core/snr/model/likelihood_model.h"

namespace renyi::snr {

/// Taps that cancel the symbols `lag` before and after.
struct Echo {
    int lag = 0;
    std::complex<double> earlier, later;
};

struct Tone {
    double frequency = 0;
    std::complex<double> amplitude;  ///< at the stretch's middle
};

/// The means of conj(f_i) f_j over the symbols, for f = (s, conj(s), s |s|^2, s |s|^4).
using WarpMoments = Eigen::Matrix4cd;

WarpMoments warp_moments(const std::vector<simd::Mixture::Point>& symbols);

/// One value for each of simd::parameter.
using Parameters = Eigen::Matrix<double, simd::parameter::count, 1>;

/// A term whose scores come from the kernel: `size` of the parameters, from `place` on.
struct ScoredTerm {
    Check check;
    int place, size;
    /// With a share f of the error, its chi-square is about n (f^order) / cost.
    int order;
    double cost;
};

/// The noise's shape can stand in for any other term, so it comes last.
inline constexpr ScoredTerm scored_terms[] = {
    {Check::receiver_iq, simd::parameter::mirror, 2, 1, 0.5},
    {Check::transmitter_iq, simd::parameter::image, 2, 1, 0.5},
    {Check::compression, simd::parameter::cubic, 2, 1, 0.5},
    {Check::saturation, simd::parameter::cubic, 4, 1, 0.5},
    {Check::phase_noise, simd::parameter::spread, 1, 2, 1},
    {Check::interference, simd::parameter::ring, 1, 4, 4},
};

/// Each impairment's power over the signal's.
using Powers = std::array<double, impairment_count>;

struct Terms {
    double signal = 1;  ///< the power of the part of the points that is linear in the symbol
    double width = 1;   ///< of the noise's kernel: its power, while it is Gaussian and round

    // These are taken out of the samples, in this order.
    std::complex<double> mirror;  ///< x + mirror conj(x) undoes a receiver's IQ imbalance
    std::vector<Tone> tones;
    std::vector<Echo> echoes;

    /// These move the points, as in simd::WarpedMixture. Their linear part is 1.
    Eigen::Vector4cd warp{1, 0, 0, 0};

    // These shape the noise.
    double spread = 0;  ///< across the phase it has 1 + spread |x|^2 / signal times the power
    /// Its density falls as exp(-(|n| / sqrt(width) - ring)^2). Another carrier makes `ring`
    /// positive, and heavy tails negative.
    double ring = 0;
    Outliers outliers;

    std::bitset<check_count> fitted;

    bool has(Check term) const { return fitted[static_cast<int>(term)]; }
    void add(Check term) { fitted.set(static_cast<int>(term)); }
    bool compresses() const { return has(Check::compression) || has(Check::saturation); }
    /// Whether the noise has a shape, which can also stand in for points that are not these.
    bool shapes_noise() const { return has(Check::phase_noise) || has(Check::interference); }
    bool corrects_samples() const {
        return has(Check::receiver_iq) || has(Check::echo) || has(Check::tone);
    }
    /// The power of the error that the fit can't predict from the symbols and the tones.
    double random_power() const;
    /// The power of that error's Gaussian part.
    double thermal_power() const;
    Powers powers(const WarpMoments& moments) const;
    /// All that counts as error, over the signal.
    double error_ratio(const WarpMoments& moments) const;

    /// Whether, at this power of the symbol, a stronger one would come out weaker.
    bool folds(double power) const;

    /// Sets all but the mixture's symbols. `blur` is the power of further Gaussian noise.
    void prepare(simd::WarpedMixture& mixture, double gain = 1, double blur = 0) const;

    /// Moves the warp's linear part into `signal`, and returns the turn that this asks of the
    /// carrier.
    double set_warp(const Eigen::Vector4cd& coefficients, const WarpMoments& moments);
    /// Takes a step in the units of that mixture, and returns that turn.
    double move(const Parameters& step, const WarpMoments& moments);
};

}  // namespace renyi::snr
