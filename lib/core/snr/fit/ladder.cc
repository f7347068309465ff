// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/snr/fit/ladder.h"

#include <Eigen/Cholesky>
#include <Eigen/LU>

#include "core/snr/model/ladder_model.h"

namespace renyi::snr {
namespace {

constexpr int group = simd::rungs_per_group, most = rung_count + 1;
constexpr Grid grid = LadderModel::grid;
using Vector = Eigen::Matrix<double, Eigen::Dynamic, 1, 0, most, 1>;
using Slopes = Eigen::Matrix<double, Eigen::Dynamic, 4, 0, most, 4>;
using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, 0, most, most>;

/// Real links correlate neighbouring symbols, so the pairs start three lags further out.
simd::Lags lags_for(std::size_t samples, std::size_t count) {
    count = std::min(count, samples - 1);
    return {std::min<std::size_t>(4, samples - count), count};
}

/// The sum over samples of d (d - 1), where d is the number of pairs that a sample is in.
double sharing(std::size_t samples, simd::Lags lags) {
    const auto partners = [&](std::size_t room) {
        return room < lags.first ? 0.0 : std::min(room - lags.first + 1, lags.count);
    };
    const std::size_t edge = std::min(lags.last(), samples / 2);
    double sum = 0;
    for (std::size_t i = 0; i <= edge; ++i) {
        const double d = partners(i) + partners(samples - 1 - i);
        sum += d * (d - 1) * (i < edge ? 2 : samples - 2 * edge);
    }
    return sum;
}

/// The kernel means of rungs [top, end) over some lags.
struct Rungs {
    Rungs(std::size_t samples, simd::Lags lags)
        : samples(samples), pairs(lags.pairs(samples)), shared(sharing(samples, lags)) {}

    double samples, pairs, shared;
    int top = 0, end = 0;
    std::array<double, rung_count> sums{};

    double mean(int rung) const { return sums[rung] / pairs; }
};

/// How far the samples may depart from the model, as relative standard deviations.
struct Tolerance {
    double ridge;      ///< of each statistic's own standard deviation
    double rung;       ///< of each statistic by itself
    double outliers;   ///< of all rungs together, as when some symbols lie elsewhere
    double collision;  ///< of the chance of equal symbols, as with unbalanced data
};
constexpr Tolerance exact{0.001, 1e-6, 0, 0}, real_world{0.03, 0.002, 0.03, 0.25};

/// Generalised least squares for total power and SNR, on the variance and the useful rungs.
class RungFit {
public:
    RungFit(const LadderModel& model, const Rungs& rungs, const Tolerance& tolerance, double snr_db)
        : d_model(model), d_rungs(rungs), d_tolerance(tolerance), d_snr_db(snr_db) {}

    void solve() {
        // The weights belong to the row nearest the answer, which takes a round or two to find.
        const auto off_row = [&] { return std::abs(grid.position(d_snr_db) - d_row) > 0.75; };
        for (int round = 0; round < 4 && (round == 0 || off_row()); ++round) {
            weigh();
            for (int i = 0; i < 20 && step(d_snr_db > 40 ? 6 : 2); ++i) {
            }
        }
    }

    /// Sets the weights for the present SNR.
    void weigh() {
        d_row = grid.nearest(d_snr_db);
        const double noise = noise_share(grid.at(d_row));
        int end = d_rungs.top + 2;
        while (end < d_rungs.end && rung_variance(end) > noise / 3) ++end;
        d_size = 1 + end - d_rungs.top;

        const auto& spread = d_model.spread(d_row);
        const double pairs = d_rungs.pairs;
        Matrix covariance(d_size, d_size);

        covariance(0, 0) = spread.shared_sample(0, 0) / d_rungs.samples;
        for (int i = 1; i < d_size; ++i) {
            const int k = d_rungs.top + i;
            covariance(i, 0) = 2 * spread.shared_sample(k, 0) / d_rungs.samples;
            for (int j = 1; j <= i; ++j) {
                const int q = d_rungs.top + j;
                covariance(i, j) =
                    (spread.shared_sample(k, q) * d_rungs.shared / pairs + spread.same_pair(k, q)) /
                    pairs;
            }
            const auto mean = d_model.mean(rung_variance(k - 1), 1 - noise, noise);
            covariance(i, i) += 2 / std::pow(mean.value * pairs, 2);  // nearly empty rungs
        }
        covariance(0, 0) += 1 / std::pow(d_rungs.samples, 2);
        covariance.diagonal() *= 1 + std::pow(d_tolerance.ridge, 2);
        covariance.diagonal().array() += std::pow(d_tolerance.rung, 2);
        covariance(0, 0) += std::pow(d_tolerance.outliers, 2);
        // Quadrature error can leave the matrix just short of positive; more ridge mends that.
        d_factor.compute(covariance);
        for (double ridge = 1e-4; d_factor.info() != Eigen::Success && ridge < 1e3; ridge *= 10) {
            covariance.diagonal() *= 1 + ridge;
            d_factor.compute(covariance);
        }
    }

    /// One Gauss-Newton step of at most `limit` dB; false once it no longer moves.
    bool step(double limit) {
        Vector residual(d_size);
        Slopes slopes(d_size, 4);
        linearise(residual, slopes);
        const auto lower = d_factor.matrixL();
        lower.solveInPlace(residual);
        for (int c = 0; c < (d_tolerance.collision > 0 ? 4 : 2); ++c)
            lower.solveInPlace(slopes.col(c));
        Eigen::Matrix4d information = slopes.transpose().lazyProduct(slopes);
        Eigen::Vector4d score = slopes.transpose().lazyProduct(residual);
        information.diagonal().tail<2>().array() += 1;
        score.tail<2>() -= d_departures;
        const Eigen::Matrix4d covariance = information.inverse();
        Eigen::Vector4d change = covariance * score;
        if (!change.allFinite()) return false;

        // Where the SNR may not move as far as it would, the others fit the move that it makes.
        constexpr double noiseless_db = 80;
        const double next = std::clamp(d_snr_db + std::clamp(change[1], -limit, limit),
                                       grid.first_db, noiseless_db);
        change += covariance.col(1) * ((next - d_snr_db - change[1]) / covariance(1, 1));
        d_snr_db = next;
        d_power = std::clamp(d_power * (1 + std::clamp(change[0], -0.2, 0.2)), 0.3, 3.0);
        d_departures = (d_departures + change.tail<2>()).cwiseMax(-3).cwiseMin(3);
        d_std_db = std::sqrt(std::abs(covariance(1, 1)));
        d_chi_square = (residual - slopes * change).squaredNorm() + d_departures.squaredNorm();
        d_influence = slopes * covariance.col(1);
        return std::abs(change[1]) > 0.02 || std::abs(change[0]) > 0.002;
    }

    /// How many standard errors higher the SNR reads on `near`, a subset of the same pairs.
    double excess(const Rungs& near) const {
        const Vector weights = d_factor.matrixU().solve(d_influence);
        const auto& spread = d_model.spread(d_row);
        double difference = 0, variance = 0;
        for (int i = 1; i < d_size; ++i) {
            const int k = d_rungs.top + i;
            difference += weights[i] * (near.mean(k - 1) - d_rungs.mean(k - 1)) / d_means[i];
            for (int j = 1; j < d_size; ++j) {
                const int q = d_rungs.top + j;
                const double shared = near.shared / std::pow(near.pairs, 2) -
                                      d_rungs.shared / std::pow(d_rungs.pairs, 2);
                variance += weights[i] * weights[j] *
                            (spread.same_pair(k, q) * (1 / near.pairs - 1 / d_rungs.pairs) +
                             spread.shared_sample(k, q) * shared);
            }
        }
        return difference / std::sqrt(std::abs(variance));
    }

    double snr_db() const { return d_snr_db; }
    double std_db() const { return d_std_db; }
    double power() const { return d_power; }
    double chi_square() const { return d_chi_square; }

private:
    double repeats_per_unit() const {
        return std::min(0.3,
                        d_tolerance.collision * d_model.collision() / (1 - d_model.collision()));
    }

    LadderModel::Mean mean_of(int rung) const {
        const double noise = d_power * noise_share(d_snr_db);
        return d_model.mean(rung_variance(rung), d_power - noise, noise,
                            d_departures[1] * repeats_per_unit());
    }

    /// Relative residuals, and their slopes by log power, SNR in dB and the two departures.
    void linearise(Vector& residual, Slopes& slopes) {
        const double share = noise_share(d_snr_db), noise = d_power * share,
                     signal = d_power - noise;
        const double level = 1 + d_departures[0] * d_tolerance.outliers, unit = repeats_per_unit();
        const double spread = signal * (1 - d_departures[1] * unit);
        d_means.resize(d_size);
        for (int i = 0; i < d_size; ++i) {
            const int rung = d_rungs.top + i - 1;
            const auto mean =
                i == 0 ? LadderModel::Mean{spread + noise, spread, noise, -signal} : mean_of(rung);
            d_means[i] = mean.value * (i == 0 ? 1 : level);
            residual[i] = (i == 0 ? 1 : d_rungs.mean(rung)) / d_means[i] - 1;
            slopes.row(i) << mean.by_log_signal + mean.by_log_noise,
                (mean.by_log_signal * share - mean.by_log_noise * (1 - share)) / db_per_log,
                i == 0 ? 0 : mean.value * d_tolerance.outliers / level, mean.by_repeats * unit;
            slopes.row(i) /= mean.value;
        }
    }

    const LadderModel& d_model;
    const Rungs& d_rungs;
    Tolerance d_tolerance;
    double d_snr_db, d_power = 1, d_std_db = 0, d_chi_square = 0;
    /// The outliers' and the collisions' departures from the model, in units of their tolerances.
    Eigen::Vector2d d_departures = Eigen::Vector2d::Zero();
    int d_row = 0, d_size = 0;
    Eigen::LLT<Matrix> d_factor;
    Vector d_means, d_influence;
};

/// The SNR on the grid with the best heavy-tailed likelihood: the basin, with no first guess.
double scan(const LadderModel& model, const Rungs& rungs) {
    using Column = Eigen::Array<float, grid.size, 1>;
    const auto count = static_cast<float>(1 / rungs.pairs);
    Eigen::Array<double, grid.size, 1> loss = Eigen::Array<double, grid.size, 1>::Ones();
    for (int k = rungs.top; k < rungs.end; ++k) {
        const auto measured = static_cast<float>(rungs.mean(k));
        const Column both = model.grid_means().col(k) + measured;
        const Column variance = both * (count / 4) + both.square() * 2e-4F + 2 * count * count;
        loss *=
            (1 + (model.grid_means().col(k) - measured).square() / (4 * variance)).cast<double>();
    }
    int row = 0;
    loss.minCoeff(&row);
    return grid.at(row);
}

/// Sums over some lags, and over their nearest quarter.
struct Measurement {
    Measurement(std::size_t samples, simd::Lags lags)
        : near_lags{lags.first, std::max<std::size_t>(1, lags.count / 4)},
          far_lags{lags.first + near_lags.count, lags.count - near_lags.count},
          all(samples, lags),
          near(samples, near_lags) {}

    /// Adds the next group of rungs.
    void extend(simd::Span x, double variance, bool with_near) {
        const int k = all.end;
        const double widest = variance * rung_variance(k);
        if (with_near) {
            simd::add_rung_sums(x, near_lags, widest, &near.sums[k]);
            std::copy_n(&near.sums[k], group, &all.sums[k]);
        }
        const simd::Lags both{near_lags.first, near_lags.count + far_lags.count};
        simd::add_rung_sums(x, with_near ? far_lags : both, widest, &all.sums[k]);
        all.end += group;
    }

    simd::Lags near_lags, far_lags;
    Rungs all, near;
};

/// Measures as many rungs as the SNR needs, and returns a start for the fit.
double measure(const LadderModel& model, simd::Span x, double variance, const LadderPlan& plan,
               Measurement& m) {
    if (plan.claim) {
        const double noise = plan.claim->noise / variance;
        const auto narrowest =
            static_cast<int>(std::lround(std::log2(1.5 * rung_variance(0) / noise)));
        m.all.top = m.all.end = std::clamp(narrowest + 1 - group, 0, rung_count - group);
        m.extend(x, variance, plan.may_shorten);
        return std::max(grid.first_db, plan.claim->snr_db() + to_db(model.variance_share()));
    }
    m.extend(x, variance, plan.may_shorten);
    m.extend(x, variance, plan.may_shorten);
    const double start = scan(model, m.all);
    if (noise_share(start) > 4 * rung_variance(m.all.end - 1)) return start;
    m.extend(x, variance, plan.may_shorten);
    return scan(model, m.all);
}

/// The standard error that a fit would have at this SNR.
double ladder_std_db(const LadderModel& model, double snr_db, std::size_t samples,
                     std::size_t lags) {
    Rungs rungs(samples, lags_for(samples, lags));
    rungs.end = rung_count;
    RungFit fit(model, rungs, exact,
                grid.at(grid.position(snr_db + to_db(model.variance_share()))));
    fit.weigh();
    fit.step(0);
    return fit.std_db();
}

double error_bar(const LadderModel& model, const RungFit& fit, std::size_t samples,
                 std::size_t lags) {
    const double top_db = grid.at(grid.size - 1);
    if (fit.snr_db() > top_db) return ladder_std_db(model, top_db, samples, lags);
    if (fit.std_db() < 0.6 || fit.snr_db() < 10) return fit.std_db();
    // Just below where dense points part, the error is far larger than just above.
    const double lower_db = std::max(fit.snr_db() - 1.5 * fit.std_db(), 8.0);
    return std::max(fit.std_db(), ladder_std_db(model, lower_db, samples, lags));
}

}  // namespace

LadderFit fit_ladder(const LadderModel& model, simd::Span x, double variance,
                     const LadderPlan& plan) {
    // Ideal samples give a chi-square near the number of rungs.
    constexpr double ideal_chi_square = 45;
    constexpr std::size_t fewest_lags = 8;

    for (simd::Lags lags = lags_for(x.size, plan.lags);; lags.count /= 2) {
        Measurement m(x.size, lags);
        const double start = measure(model, x, variance, plan, m);
        std::optional<RungFit> fit(std::in_place, model, m.all, exact, start);
        // A claim is judged where it stands: the ladder's own answer may lie in another basin.
        if (plan.claim) {
            fit->weigh();
            fit->step(3);
        } else {
            fit->solve();
        }
        const bool ideal = fit->chi_square() < ideal_chi_square;
        if (!ideal) {
            fit.emplace(model, m.all, real_world, start);
            fit->solve();
        }
        // Phase noise makes far pairs read lower than near ones.
        if (plan.may_shorten && lags.count >= 2 * fewest_lags && fit->excess(m.near) > 3) continue;

        const double power = variance * fit->power(), noise = power * noise_share(fit->snr_db());
        const double std_db =
            plan.claim ? fit->std_db() : error_bar(model, *fit, x.size, lags.count);
        return {{(power - noise) / model.variance_share(), noise, std_db}, lags.count, ideal};
    }
}

}  // namespace renyi::snr
