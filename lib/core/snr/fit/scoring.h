// SPDX-License-Identifier: GPL-3.0-or-later
// Newton steps and Rao's score tests, from the samples' own scores.
#pragma once

#include "core/snr/fit/terms.h"

namespace renyi::snr {

/// The sum of the scores, with the sum of their outer products as the information. That needs no
/// table, and gives a test its right law even where the noise is not as the model says.
class Scoring {
public:
    using Matrix = Eigen::Matrix<double, simd::parameter::count, simd::parameter::count>;

    Scoring() = default;
    /// `floor` is added to the information.
    Scoring(const simd::SamplePosteriors& samples, std::size_t count, const Matrix& floor);

    /// Sets parameters free, except those that the free ones can stand in for. Returns the
    /// chi-square of their scores, given the others, and its degrees of freedom.
    std::pair<double, int> set_free(int first, int count);

    /// A parameter's score, less the part that the free ones explain.
    double score(int place) const { return d_scores[place]; }
    /// The information on a step in this direction.
    double information(const Parameters& direction) const {
        return direction.dot(d_information * direction);
    }

    /// Newton's step, made shorter by more information (Levenberg and Marquardt).
    Parameters step(const Matrix& more) const;
    /// The rise in log likelihood that Newton's step should bring.
    double rise() const { return d_chi_square / 2; }
    int free_count() const { return static_cast<int>(d_free.sum()); }
    bool is_free(int place) const { return d_free[place] > 0; }
    /// The variance of a function of the free parameters, from its gradient.
    double variance(const Parameters& gradient) const;

private:
    Matrix d_information;
    /// Gauss-Jordan elimination's tableau. Among free parameters it holds the inverse information,
    /// and the scores there are the step.
    Matrix d_tableau;
    Parameters d_sums, d_scores, d_free = Parameters::Zero();
    double d_chi_square = 0;
};

}  // namespace renyi::snr
