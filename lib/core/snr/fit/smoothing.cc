// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/snr/fit/smoothing.h"

#include <Eigen/Core>
#include <cmath>

namespace renyi::snr {
namespace {

constexpr Eigen::Index many_points = 32;
/// Twice the gain in log likelihood that earns a slope or a drift, and a walk.
constexpr double term_threshold = 10, walk_threshold = 7;

/// The likeliest ratio of a walk's variance per step to the error variance, from a bank of Kalman
/// filters; 0 if no walk is significant.
double walk_ratio(const Eigen::Ref<const Eigen::ArrayXd>& residual, double variance) {
    const auto count = static_cast<double>(residual.size());
    // The running sum of a walk strays far; most windows stop at this cheap test.
    double running = 0, strays = 0;
    for (const double value : residual) {
        running += value;
        strays += running * running;
    }
    const double scatter = residual.square().mean() + 1e-18;
    if (strays < 0.06 * count * count * std::min(scatter, 4 * variance)) return 0;

    using Bank = Eigen::Array<double, 10, 1>;
    Bank ratios;
    ratios[0] = 0;
    for (int i = 1; i < ratios.size(); ++i) ratios[i] = 16 * std::pow(0.2, i - 1);
    Bank level = Bank::Constant(residual[0]), uncertainty = Bank::Ones();
    Bank energy = Bank::Constant(1e-18), logs = Bank::Zero(), product = Bank::Ones();
    for (Eigen::Index i = 1; i < residual.size(); ++i) {
        const Bank spread = uncertainty + ratios + 1, inverse = spread.inverse();
        const Bank innovation = residual[i] - level;
        uncertainty = 1 - inverse;
        level += uncertainty * innovation;
        energy += innovation.square() * inverse;
        product *= spread;
        if (i % 128 == 0 || i + 1 == residual.size()) {
            logs += product.log();
            product.setOnes();
        }
    }
    const Bank loss = logs + (residual.size() < many_points ? Bank(energy / variance)
                                                            : Bank(count * energy.log()));
    int best = 0;
    return loss[0] - loss.minCoeff(&best) > walk_threshold ? ratios[best] : 0;
}

/// The Rauch-Tung-Striebel smoother, in place. Returns the sum of each point's weight on itself.
double follow_walk(Eigen::Ref<Eigen::ArrayXd> values, double ratio) {
    Eigen::ArrayXd uncertainty = Eigen::ArrayXd::Ones(values.size());
    for (Eigen::Index i = 1; i < values.size(); ++i) {
        uncertainty[i] = 1 - 1 / (uncertainty[i - 1] + ratio + 1);
        values[i] = values[i - 1] + uncertainty[i] * (values[i] - values[i - 1]);
    }
    for (Eigen::Index i = values.size() - 2; i >= 0; --i) {
        const double predicted = uncertainty[i] + ratio, gain = uncertainty[i] / predicted;
        values[i] += gain * (values[i + 1] - values[i]);
        uncertainty[i] += gain * gain * (uncertainty[i + 1] - predicted);
    }
    return uncertainty.sum();
}

}  // namespace

Curve smooth(std::vector<double>& values, double variance, bool with_slope) {
    const auto count = static_cast<Eigen::Index>(values.size());
    Eigen::Map<Eigen::ArrayXd> curve(values.data(), count);
    thread_local std::vector<double> storage;
    storage.resize(2 * count);
    Eigen::Map<Eigen::ArrayXd> residual(storage.data(), count), time(storage.data() + count, count);
    for (int i = 0; i < count; ++i) time[i] = i - (count - 1) / 2.0;
    residual = curve - curve.mean();
    if (count >= many_points) {
        variance = (residual.head(count - 1) - residual.tail(count - 1)).square().mean() / 2;
    }

    Curve fit{0, 1, 0, true};
    const auto remove = [&](const auto& shape, bool always) {
        const double energy = shape.square().sum(), size = (shape * residual).sum() / energy;
        if (!always && !(size * size * energy > term_threshold * variance)) return 0.0;
        residual -= size * shape;
        fit.parameters += 1;
        fit.constant = false;
        return size;
    };
    if (count >= 2) fit.slope = remove(time, with_slope);
    if (count >= 4) remove(time.square() - (count * count - 1) / 12.0, false);
    curve -= residual;

    const double ratio = count >= 4 ? walk_ratio(residual, variance) : 0;
    if (ratio > 0) {
        fit.wander = follow_walk(residual, ratio) - 1;
        fit.parameters = std::max(fit.parameters, fit.wander + 2);
        fit.constant = false;
        curve += residual;
    }
    return fit;
}

}  // namespace renyi::snr
