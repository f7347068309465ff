// SPDX-License-Identifier: GPL-3.0-or-later
// Upper tails of the laws that the tests' statistics follow, as natural logs.
#pragma once

#include <algorithm>
#include <cmath>

namespace renyi {

inline double log_normal_tail(double deviations) {
    constexpr double erfc_underflows = 30;
    if (!(deviations > erfc_underflows)) return std::log(std::erfc(deviations * M_SQRT1_2) / 2);
    return -deviations * deviations / 2 - std::log(deviations * std::sqrt(2 * M_PI));
}

/// By the saddlepoint approximation, which stays within a few percent far into the tail.
inline double log_chi_square_tail(double statistic, double freedom) {
    if (!(statistic > 0 && freedom > 0)) return 0;
    if (freedom == 2) return -statistic / 2;
    const double ratio = statistic / freedom;
    if (std::abs(ratio - 1) < 1e-4) return std::log(0.5);
    const double root =
        std::copysign(std::sqrt(freedom * (ratio - 1 - std::log(ratio))), ratio - 1);
    return log_normal_tail(root + std::log((ratio - 1) * std::sqrt(freedom / 2) / root) / root);
}

/// Of a ratio of two variances, by Paulson's cube-root approximation.
inline double log_variance_ratio_tail(double ratio, double upper_freedom, double lower_freedom) {
    const double a = 2 / (9 * upper_freedom), b = 2 / (9 * lower_freedom), root = std::cbrt(ratio);
    return log_normal_tail(((1 - b) * root - (1 - a)) / std::sqrt(a + b * root * root));
}

/// Chernoff's bound on a Poisson count of at least `count`.
inline double log_poisson_tail(double count, double mean) {
    return count > mean ? count - mean - count * std::log(count / mean) : 0;
}

/// Bonferroni's bound for the best of several tries.
inline double log_best_of(double log_tail, double tries) {
    return std::min(0.0, log_tail + std::log(tries));
}

}  // namespace renyi
