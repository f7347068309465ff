// SPDX-License-Identifier: GPL-3.0-or-later
#include <renyi/constellation.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <stdexcept>

namespace renyi {
namespace {

void check_points(const std::vector<std::complex<double>>& points,
                  const std::vector<double>& probabilities) {
    if (points.empty()) throw std::invalid_argument("the constellation's point list is empty");
    if (points.size() > max_points) {
        throw std::invalid_argument("a constellation can have at most " +
                                    std::to_string(max_points) + " points, not " +
                                    std::to_string(points.size()));
    }
    if (!probabilities.empty() && probabilities.size() != points.size()) {
        throw std::invalid_argument("got " + std::to_string(probabilities.size()) +
                                    " probabilities for " + std::to_string(points.size()) +
                                    " points");
    }
    for (const auto point : points) {
        if (!std::isfinite(std::abs(point))) {
            throw std::invalid_argument("the constellation has a non-finite point");
        }
    }
    for (const double p : probabilities) {
        if (!std::isfinite(p) || p < 0) {
            throw std::invalid_argument("probabilities must be finite and not negative");
        }
    }
}

}  // namespace

Constellation::Constellation(const std::vector<std::complex<double>>& points,
                             const std::vector<double>& probabilities, std::string name)
    : d_name(std::move(name)) {
    check_points(points, probabilities);
    double peak = 0;
    for (const auto point : points) peak = std::max(peak, std::abs(point));
    if (peak == 0) throw std::invalid_argument("the constellation's points are all zero");

    constexpr double resolution = 1e6;  // points that agree to six digits are one
    std::map<std::pair<long, long>, std::size_t> places;
    double total = 0, power = 0;
    for (std::size_t i = 0; i < points.size(); ++i) {
        const double p = probabilities.empty() ? 1 : probabilities[i];
        if (p == 0) continue;
        const auto point = points[i] / peak;
        const auto [same, is_new] = places.try_emplace(
            {std::lround(point.real() * resolution), std::lround(point.imag() * resolution)},
            d_points.size());
        if (is_new) {
            d_points.push_back(point);
            d_probabilities.push_back(p);
        } else {
            d_probabilities[same->second] += p;
        }
        total += p;
        power += p * std::norm(point);
    }
    if (d_points.size() < 2) {
        throw std::invalid_argument(
            "a constellation needs at least two distinct points with probabilities above zero");
    }
    for (auto& point : d_points) point /= std::sqrt(power / total);
    for (double& p : d_probabilities) p /= total;
}

std::complex<double> Constellation::mean() const {
    return std::inner_product(d_points.begin(), d_points.end(), d_probabilities.begin(),
                              std::complex<double>());
}

double Constellation::collision() const {
    return std::inner_product(d_probabilities.begin(), d_probabilities.end(),
                              d_probabilities.begin(), 0.0);
}

bool Constellation::unchanged_by(std::complex<double> a, std::complex<double> b) const {
    // Points typed to three decimals still count; the error is 55 dB down.
    constexpr double tolerance = 3e-6;
    for (std::size_t i = 0; i < d_points.size(); ++i) {
        const auto image = a * d_points[i] + b * std::conj(d_points[i]);
        std::size_t j = 0;
        while (j < d_points.size() && std::norm(d_points[j] - image) > tolerance) ++j;
        if (j == d_points.size() || std::abs(d_probabilities[j] / d_probabilities[i] - 1) > 1e-3) {
            return false;
        }
    }
    return true;
}

int Constellation::symmetry() const {
    const auto turning = std::count_if(d_points.begin(), d_points.end(),
                                       [](auto point) { return std::norm(point) > 1e-6; });
    for (auto order = static_cast<int>(turning); order > 1; --order) {
        if (turning % order == 0 && unchanged_by(std::polar(1.0, 2 * M_PI / order), 0))
            return order;
    }
    return 1;
}

}  // namespace renyi
