// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/snr/fit/doubts.h"

#include "core/dsp/laws.h"
#include "core/snr/fit/carrier.h"
#include "core/snr/fit/follow.h"

namespace renyi::snr {

double log_p_noise(const Hypothesis& hypothesis, std::size_t samples, bool chosen) {
    // The radii get three quarters of the test, and each symmetry's line a share of the rest.
    constexpr double radii_share = 0.75, symmetries = 4;
    // In short windows the likelihood ratio is a little too large for its law.
    const double ratio = std::max(0.0, hypothesis.envelope.over_noise) / (1 + 13.0 / samples);
    const double by_radii = log_best_of(log_normal_tail(std::sqrt(2 * ratio)), 1 / radii_share);
    double evidence = 0;
    for (const Track& track : hypothesis.tracks) evidence += std::max(track.evidence, 0.0);
    const double by_line =
        log_best_of(log_chi_square_tail(2 * evidence, 2.0 * hypothesis.tracks.size()),
                    (chosen ? symmetries : 1) / (1 - radii_share));
    return std::min(by_radii, by_line);
}

double unseen_phase_noise_db(const std::vector<Hypothesis>& hypotheses, std::size_t samples,
                             const Fit& fit) {
    constexpr double most_believable = 0.1;  // squared radians
    constexpr double faintest_line = 15;     // the periodogram's peak that a search just finds
    constexpr double alike = 6;              // odds of 400 to 1
    double best = -HUGE_VAL, most = 0;
    for (const auto& hypothesis : hypotheses)
        best = std::max(best, hypothesis.envelope.log_likelihood);
    for (const auto& hypothesis : hypotheses) {
        if (hypothesis.envelope.log_likelihood < best - alike) continue;
        const double size = std::min<double>(samples, CarrierSearch::stretch);
        const double snr_db = hypothesis.envelope.snr_db() - hypothesis.envelope.std_db;
        double needed = 0;
        for (const Harmonic& harmonic : hypothesis.model->envelope().harmonics(snr_db)) {
            needed = std::max(needed, std::log(harmonic.strength * size / faintest_line) /
                                          (harmonic.order * harmonic.order));
        }
        if (needed < most_believable) most = std::max(most, needed);
    }
    return to_db(1 + most * fit.signal / fit.noise) / 2;
}

double disguise_db(const Fit& fit) {
    const auto power = [&](Impairment term) { return fit.powers[static_cast<int>(term)]; };
    const double shape = power(Impairment::phase_noise) + power(Impairment::interference);
    // The smaller of the two is the sign of that. On simulated links, the true error was up to a
    // few times as much more.
    return fit.information(fit.noise).doubt() *
           to_db(1 + 4 * std::min(power(Impairment::compression), shape) * fit.signal / fit.noise);
}

double loop_jitter(const simd::PieceSums* pieces, const Track& track,
                   const Information& information, double snr) {
    constexpr double false_alarm = 0.003;  // at each span, and about 1% in all
    constexpr double most_left = 0.75;  // the table of the information is no closer to real noise
    const auto count = static_cast<Eigen::Index>(track.size / track.piece);
    Eigen::ArrayXf sums(count + 1);
    sums[0] = 0;
    for (Eigen::Index b = 0; b < count; ++b) sums[b + 1] = sums[b] + pieces[b].tangential;
    sums -= Eigen::ArrayXf::LinSpaced(count + 1, 0, sums[count]);
    for (Eigen::Index span = 1; 8 * span <= count; span *= 2) {
        const Eigen::Index runs = count + 1 - span;
        // Without a loop, the variance of a sum of scores is the information of its samples.
        const double variance = std::pow(phase_score_per_error, 2) *
                                (sums.tail(runs) - sums.head(runs)).square().mean() * count /
                                (count - span);
        const double left = variance / (span * track.piece * information.phase);
        // The cube root of a chi-square is close to normal. Sums that overlap count half as much
        // again.
        const double spread = 2 / (9.0 * count / span * (span == 1 ? 1 : 1.4));
        if (left > most_left || log_normal_tail((1 - spread - std::cbrt(left)) /
                                                std::sqrt(spread)) > std::log(false_alarm))
            continue;
        // With one, it stops growing at the information that the loop averages. Wrong decisions
        // cost the loop as much again as they cost the scores.
        // Over u of its time constants, (1 - e^-u) / u of the variance is left.
        double u = 1 / left;
        for (int i = 0; i < 8; ++i) u = -std::expm1(-u) / left;
        return 2 * snr / information.phase / (variance / -std::expm1(-u) + 1e-30);
    }
    return 0;
}

}  // namespace renyi::snr
