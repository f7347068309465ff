// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/snr/model/likelihood_model.h"

#include <numeric>

namespace renyi::snr {
namespace {

/// The squared distance from a point to the angles 0 to `width`.
double outside_sector(std::complex<double> point, double width) {
    const double angle = std::abs(std::arg(point * std::polar(1.0, -width / 2))) - width / 2;
    return std::norm(point) * std::pow(std::sin(std::clamp(angle, 0.0, M_PI / 2)), 2);
}

simd::Mixture::Point kernel_point(std::complex<double> point, double probability) {
    return {static_cast<float>(point.real()), static_cast<float>(point.imag()),
            static_cast<float>(-std::log2(probability))};
}

Constellation centred(const Constellation& constellation) {
    auto points = constellation.points();
    const auto mean = constellation.mean();
    for (auto& point : points) point -= mean;
    return Constellation(points, constellation.probabilities());
}

}  // namespace

LikelihoodModel::LikelihoodModel(const Constellation& constellation)
    : LikelihoodModel(centred(constellation), constellation.mean()) {}

LikelihoodModel::LikelihoodModel(const Constellation& constellation, std::complex<double> mean)
    : d_mean(mean),
      d_quadrant(constellation.unchanged_by(0, 1) && constellation.unchanged_by(0, -1)),
      d_octant(d_quadrant && constellation.unchanged_by(0, {0, 1})),
      d_representatives(representatives(constellation, 160)) {
    const auto& points = constellation.points();
    for (std::size_t i = 0; i < points.size(); ++i) {
        d_symbols.push_back(kernel_point(points[i], constellation.probabilities()[i]));
        d_points.push_back(
            {d_symbols.back(),
             d_quadrant ? outside_sector(points[i], d_octant ? M_PI / 4 : M_PI / 2) : 0});
        d_mean_radius += constellation.probabilities()[i] * std::abs(points[i]);
    }
    if (d_octant) find_levels(constellation);
    for (auto* list : {&d_points, &d_levels}) {
        std::stable_sort(list->begin(), list->end(),
                         [](const Point& a, const Point& b) { return a.outside < b.outside; });
    }
}

void LikelihoodModel::find_levels(const Constellation& constellation) {
    std::vector<double> levels, shares;
    const auto index_of = [&](double value) -> std::size_t {
        return std::find_if(levels.begin(), levels.end(),
                            [&](double level) { return std::abs(level - value) < 1e-5; }) -
               levels.begin();
    };
    const auto& points = constellation.points();
    for (std::size_t i = 0; i < points.size(); ++i) {
        const std::size_t index = index_of(points[i].real());
        if (index == levels.size()) {
            levels.push_back(points[i].real());
            shares.push_back(0);
        }
        shares[index] += constellation.probabilities()[i];
    }
    if (levels.size() * levels.size() != points.size()) return;
    shares.push_back(0);  // for a value that is no level
    for (std::size_t i = 0; i < points.size(); ++i) {
        const double product =
            shares[index_of(points[i].real())] * shares[index_of(points[i].imag())];
        if (std::abs(product / constellation.probabilities()[i] - 1) > 1e-3) return;
    }
    for (std::size_t i = 0; i < levels.size(); ++i) {
        d_levels.push_back(
            {kernel_point(levels[i], shares[i]), std::pow(std::min(levels[i], 0.0), 2)});
    }
}

void LikelihoodModel::prepare(double signal, double noise, simd::Mixture& mixture) const {
    constexpr double reach = 12;  // where the outliers cut the noise's tail
    const auto within_reach = [&](const std::vector<Point>& list) {
        return std::partition_point(
                   list.begin(), list.end(),
                   [&](const Point& point) { return point.outside * signal < reach * noise; }) -
               list.begin();
    };
    const auto points = within_reach(d_points), levels = within_reach(d_levels);
    static_cast<simd::KernelUnits&>(mixture) = Outliers().units(noise);
    mixture.quadrant = d_quadrant;
    mixture.separable = levels > 0 && 2 * levels <= points;
    mixture.octant = d_octant && !mixture.separable && (points > 1 || levels != 1);
    mixture.points.resize(mixture.separable ? levels : points);
    const auto gain = static_cast<float>(std::sqrt(signal) * mixture.scale);
    for (std::size_t i = 0; i < mixture.points.size(); ++i) {
        const auto& point = (mixture.separable ? d_levels : d_points)[i].point;
        mixture.points[i] = {gain * point.re, gain * point.im, point.cost};
    }
}

Information LikelihoodModel::information(double snr_db) const {
    const double position = grid.position(snr_db);
    const int index = std::min(static_cast<int>(position), grid.size - 2);
    const Row& a = d_rows.get(index, [&] { return make_row(grid.at(index)); });
    const Row& b = d_rows.get(index + 1, [&] { return make_row(grid.at(index + 1)); });
    const auto at = [&](double Row::*field) {
        return a.*field + (position - index) * (b.*field - a.*field);
    };
    // Past the grid's end, gain and phase information still grow as the SNR does.
    const double beyond = from_db(std::max(0.0, snr_db - grid.at(grid.size - 1)));
    return {beyond * std::exp(at(&Row::log_gain)),
            at(&Row::coupling),
            std::exp(at(&Row::log_snr)),
            at(&Row::noise),
            beyond * std::exp(at(&Row::log_phase)),
            std::clamp((b.log_phase - a.log_phase) * db_per_log / grid.step_db, 1.0, 2.5),
            at(&Row::shift)};
}

/// Averages the products of the scores, which the kernel itself gives for one node at a time.
LikelihoodModel::Row LikelihoodModel::make_row(double snr_db) const {
    static const Quadrature quadrature(18);
    const double noise = noise_share(snr_db);
    simd::Mixture mixture;
    prepare(1 - noise, noise, mixture);
    simd::Planes sample;
    sample.resize(1);
    sample.pad();
    const float zero = 0;
    const simd::Alignment as_given{{&zero, &zero, simd::block}, true, 0, 0};

    double gain = 0, both = 0, power = 0, phase = 1e-12, shift = 0;
    for (const auto& [point, probability] : d_representatives) {
        for (std::size_t i = 0; i < quadrature.nodes.size(); ++i) {
            for (std::size_t q = 0; q < quadrature.nodes.size(); ++q) {
                const double weight = quadrature.weights[i] * quadrature.weights[q];
                if (weight < 1e-8) continue;
                const auto y =
                    std::sqrt(1 - noise) * point +
                    std::sqrt(noise) * std::complex(quadrature.nodes[i], quadrature.nodes[q]);
                sample.re()[0] = y.real();
                sample.im()[0] = y.imag();
                simd::PieceSums piece{};
                const auto sums =
                    simd::posterior_sums(sample.span(), as_given, mixture, false, &piece);
                const Scores scores(sums);
                const double mass = probability * weight;
                gain += mass * scores.gain * scores.gain;
                both += mass * scores.gain * scores.noise;
                power += mass * scores.noise * scores.noise;
                phase += mass * std::pow(phase_score_per_error * piece.tangential, 2);
                shift += mass * M_LN2 * std::norm(sums.input_error);
            }
        }
    }
    // ln SNR = 2 ln gain - ln noise.
    const double snr = std::max(gain * power - both * both, 1e-12) / (4 * power + 4 * both + gain);
    return {std::log(gain), both / gain, std::log(snr), power, std::log(phase), shift};
}

}  // namespace renyi::snr
