// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/snr/fit/scoring.h"

#include <Eigen/Cholesky>

#include "core/simd/products.h"

namespace renyi::snr {

Scoring::Scoring(const simd::SamplePosteriors& samples, std::size_t count, const Matrix& floor) {
    simd::row_products(samples.scores.data(), simd::parameter::count, count, d_scores.data(),
                       d_tableau.data());
    d_information = d_tableau.selfadjointView<Eigen::Upper>();
    d_information += floor;
    d_tableau = d_information;
    d_sums = d_scores;
}

std::pair<double, int> Scoring::set_free(int first, int count) {
    // The products are sums of floats, so less than this share of one is rounding.
    constexpr double distinct = 2e-5;
    const double before = d_chi_square;
    int freed = 0;
    for (int k = first; k < first + count; ++k) {
        const double pivot = d_tableau(k, k);
        if (is_free(k) || !(pivot > distinct * d_information(k, k))) continue;
        const Parameters column = d_tableau.col(k);
        const Eigen::Matrix<double, 1, simd::parameter::count> row = d_tableau.row(k) / pivot;
        const double step = d_scores[k] / pivot;
        d_chi_square += step * d_scores[k];
        d_scores -= column * step;
        d_scores[k] = step;
        d_tableau -= column.lazyProduct(row);
        d_tableau.col(k) = -column / pivot;
        d_tableau.row(k) = row;
        d_tableau(k, k) = 1 / pivot;
        d_free[k] = 1;
        ++freed;
    }
    return {d_chi_square - before, freed};
}

Parameters Scoring::step(const Matrix& more) const {
    Matrix stiffer = d_free.asDiagonal() * (d_information + more) * d_free.asDiagonal();
    stiffer.diagonal() += Parameters::Ones() - d_free;
    return stiffer.llt().solve(d_sums.cwiseProduct(d_free));
}

double Scoring::variance(const Parameters& gradient) const {
    const Parameters free = gradient.cwiseProduct(d_free);
    return free.dot(d_tableau * free);
}

}  // namespace renyi::snr
