// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/snr/model/ladder_model.h"

#include <cstring>

namespace renyi::snr {
namespace {

// Cubic interpolation on this grid is good to 1e-8.
constexpr double first_log_width = -16, log_width_step = 1.0 / 16;
constexpr int profile_size = 24 * 16;

}  // namespace

LadderModel::LadderModel(const Constellation& constellation)
    : d_representatives(representatives(constellation, 48)) {
    const auto count = static_cast<Eigen::Index>(constellation.points().size());
    const Eigen::Map<const Eigen::ArrayXcd> points(constellation.points().data(), count);
    d_probability = Eigen::Map<const Eigen::ArrayXd>(constellation.probabilities().data(), count);
    d_collision = constellation.collision();
    const std::complex<double> centre = constellation.mean();
    d_variance_share = 1 - std::norm(centre);
    const double spread = std::sqrt(d_variance_share);
    d_re = (points.real() - centre.real()) / spread;
    d_im = (points.imag() - centre.imag()) / spread;
    for (auto& [point, probability] : d_representatives) point = (point - centre) / spread;

    tabulate_distances();
    for (int row = 0; row < grid.size; ++row) {
        const double noise = noise_share(grid.at(row));
        for (int k = 0; k < rung_count; ++k) {
            d_grid_means(row, k) = mean(rung_variance(k), 1 - noise, noise).value;
        }
    }
}

void LadderModel::tabulate_distances() {
    // Squared distances that agree in a float's exponent and top 7 bits pool at their mean, which
    // bounds the work for any list of points.
    std::vector<std::array<double, 2>> pools(1 << 15);
    for (Eigen::Index a = 0; a < d_re.size(); ++a) {
        for (Eigen::Index b = 0; b < a; ++b) {
            const double distance = std::pow(d_re[a] - d_re[b], 2) + std::pow(d_im[a] - d_im[b], 2);
            const double probability = 2 * d_probability[a] * d_probability[b];
            const auto rounded = static_cast<float>(distance);
            std::uint32_t bits = 0;
            std::memcpy(&bits, &rounded, sizeof bits);
            pools[bits >> 16][0] += probability;
            pools[bits >> 16][1] += probability * distance;
        }
    }
    d_profile.assign(profile_size, {d_collision, 0});
    for (const auto& [probability, moment] : pools) {
        for (int i = 0; probability > 0 && i < profile_size; ++i) {
            const double ratio =
                moment / probability * std::exp(-first_log_width - i * log_width_step);
            const double term = ratio < 40 ? probability * std::exp(-ratio) : 0;
            d_profile[i][0] += term;
            d_profile[i][1] += term * ratio;
        }
    }
}

LadderModel::Mean LadderModel::mean(double kernel_variance, double signal, double noise,
                                    double repeats) const {
    const double width = kernel_variance + 2 * noise, height = kernel_variance / width;
    const double position = std::clamp(
        (std::log(width / signal) - first_log_width) / log_width_step, 0.0, profile_size - 1.001);
    const auto i = static_cast<int>(position);
    const double t = position - i, rise = d_profile[i + 1][0] - d_profile[i][0];
    const double s0 = d_profile[i][1] * log_width_step, s1 = d_profile[i + 1][1] * log_width_step;
    const double c2 = 3 * rise - 2 * s0 - s1, c3 = s0 + s1 - 2 * rise;
    const double f = d_profile[i][0] + t * (s0 + t * (c2 + t * c3));
    const double slope = (1 - repeats) * (s0 + t * (2 * c2 + 3 * t * c3)) / log_width_step;
    const double value = f + repeats * (1 - f);
    return {height * value, -height * slope, height * (slope - value) * 2 * noise / width,
            height * (1 - f)};
}

const LadderModel::Spread& LadderModel::spread(int row) const {
    return d_spreads.get(row, [&] { return make_spread(grid.at(row)); });
}

LadderModel::Spread LadderModel::make_spread(double snr_db) const {
    constexpr int order = 10, nodes = order * order;
    static const Quadrature quadrature(order);
    const double noise = noise_share(snr_db), gain = std::sqrt(1 - noise);
    using Axis = Eigen::Array<double, order, 1>;
    const Axis offsets = Eigen::Map<const Axis>(quadrature.nodes.data()) * std::sqrt(noise);
    const Eigen::Map<const Eigen::Matrix<double, order, 1>> axis_weights(quadrature.weights.data());
    const Eigen::Matrix<double, order, order> weights = axis_weights * axis_weights.transpose();

    // Pairs that share the sample x covary through h(x), the kernel's mean over the other sample:
    // v / (v + N) times the mean of exp(-|x - point|^2 / (v + N)). On a square grid of nodes each
    // point's term is an outer product.
    Spread::Matrix products = Spread::Matrix::Zero();
    Eigen::Matrix<double, rung_count + 1, 1> sums = products.col(0), means = sums;
    Eigen::Matrix<double, nodes, rung_count + 1> h;
    for (const auto& [point, probability] : d_representatives) {
        const Axis re = offsets + gain * point.real(), im = offsets + gain * point.imag();
        const auto column = [&](int k) { return h.col(k).reshaped(order, order); };
        column(0) = re.square().replicate(1, order) + im.square().transpose().replicate(order, 1);
        for (int k = 0; k < rung_count; ++k) {
            const double width = rung_variance(k) + noise;
            if (rung_variance(k) < noise / 128) {  // so narrow that h only scales with v
                h.col(1 + k) = h.col(k) / 2;
                continue;
            }
            const double reach = std::pow(5 * std::sqrt(width) + offsets.maxCoeff(), 2);
            Eigen::Matrix<double, order, order> sum = Eigen::Matrix<double, order, order>::Zero();
            for (Eigen::Index m = 0; m < d_re.size(); ++m) {
                const std::complex<double> other(d_re[m], d_im[m]);
                if (std::norm(gain * (other - point)) > reach) continue;
                const Axis along = ((re - gain * other.real()).square() / -width).exp();
                const Axis across = ((im - gain * other.imag()).square() / -width).exp();
                sum.noalias() += (d_probability[m] * along).matrix() * across.matrix().transpose();
            }
            column(1 + k) = sum * (rung_variance(k) / width);
        }
        const Eigen::Matrix<double, nodes, 1> mass = probability * weights.reshaped();
        sums += h.transpose().lazyProduct(mass);
        products += h.transpose().lazyProduct((mass.asDiagonal() * h).eval());
    }

    Spread spread{products - sums * sums.transpose(), Spread::Matrix::Zero()};
    means[0] = 1;
    for (int k = 0; k < rung_count; ++k) {
        means[1 + k] = mean(rung_variance(k), 1 - noise, noise).value;
        // The product of two kernels of one pair is a kernel too.
        for (int q = 0; q <= k; ++q) {
            const double variance = 1 / (1 / rung_variance(k) + 1 / rung_variance(q));
            spread.same_pair(1 + k, 1 + q) = spread.same_pair(1 + q, 1 + k) =
                mean(variance, 1 - noise, noise).value - means[1 + k] * means[1 + q];
        }
    }
    const Spread::Matrix scale = means * means.transpose();
    return {spread.shared_sample.cwiseQuotient(scale), spread.same_pair.cwiseQuotient(scale)};
}

}  // namespace renyi::snr
