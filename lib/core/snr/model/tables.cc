// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/snr/model/tables.h"

#include <Eigen/Eigenvalues>

namespace renyi::snr {

Quadrature::Quadrature(int order) {
    // Golub and Welsch: the nodes are the eigenvalues of the Hermite recurrence's matrix.
    const Eigen::VectorXd off_diagonal =
        Eigen::VectorXd::LinSpaced(order - 1, 0.5, 0.5 * (order - 1)).cwiseSqrt();
    Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver;
    solver.computeFromTridiagonal(Eigen::VectorXd::Zero(order), off_diagonal);
    for (int i = 0; i < order; ++i) {
        nodes.push_back(solver.eigenvalues()[i]);
        weights.push_back(std::pow(solver.eigenvectors()(0, i), 2));
    }
}

std::vector<WeightedPoint> representatives(const Constellation& constellation, std::size_t most) {
    const int symmetry = constellation.symmetry();
    const bool mirrored = constellation.unchanged_by(0, 1);
    std::vector<WeightedPoint> kept;
    std::vector<std::complex<double>> keys;
    for (std::size_t i = 0; i < constellation.points().size(); ++i) {
        const auto point = constellation.points()[i];
        auto key = std::polar(std::abs(point), symmetry * std::arg(point));
        if (mirrored) key.imag(std::abs(key.imag()));
        std::size_t k = 0;
        while (k < keys.size() && std::norm(keys[k] - key) > 1e-9) ++k;
        if (k == keys.size()) {
            keys.push_back(key);
            kept.push_back({point, 0});
        }
        kept[k].probability += constellation.probabilities()[i];
    }
    if (kept.size() <= most) return kept;

    std::stable_sort(kept.begin(), kept.end(), [](const auto& a, const auto& b) {
        return std::norm(a.point) < std::norm(b.point);
    });
    std::vector<WeightedPoint> thinned;
    double below = 0;
    for (const auto& [point, probability] : kept) {
        const double quantiles =
            std::round((below + probability) * most) - std::round(below * most);
        if (quantiles > 0) thinned.push_back({point, quantiles / most});
        below += probability;
    }
    return thinned;
}

}  // namespace renyi::snr
