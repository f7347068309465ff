// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/snr/checks/pairs.h"

#include <renyi/windower.h>

#include "core/dsp/laws.h"
#include "core/snr/fit/carrier.h"
#include "core/snr/model/ladder_model.h"

namespace renyi::snr {
namespace {

/// The ladder looks for structure in this many pairs of equal symbols, or pairs in all.
constexpr double equal_pairs = 1024, most_pairs = 16384;
constexpr std::size_t fewest_lags = 16, usual_lags = 64;

/// A noiseless carrier, once turned back, leaves nothing to measure.
bool can_be_read(simd::Span x, const simd::MeanAndPower& moments) {
    return 2 * x.size >= min_window && moments.variance() > from_db(-max_snr_db) * moments.power;
}

}  // namespace

PairFinding check_structure(Aligned& aligned, const Fit& fit, const Terms& terms,
                            const SnrOptions& options) {
    const LadderModel& model = fit.model->ladder();
    // Each sample then meets a few equal symbols.
    const auto enough = static_cast<std::size_t>(std::lround(4 / model.collision()));
    const std::size_t lags =
        options.lags > 0 ? options.lags : std::clamp(enough, fewest_lags, usual_lags);
    const double pairs =
        std::min(equal_pairs / model.collision(), most_pairs) / (in_haste(options) ? 2 : 1);
    const simd::Span x = aligned.kept(std::max<std::size_t>(pairs / lags, 2 * lags));
    const simd::MeanAndPower moments = simd::moments(x);
    if (!can_be_read(x, moments)) return {};
    const Estimate claim{terms.signal / model.variance_share(), terms.width, 0};
    const LadderFit ladder = fit_ladder(model, x, moments.variance(), {lags, false, claim});
    const double lift_db = ladder.snr_db() - claim.snr_db();
    return {{log_normal_tail(lift_db / ladder.std_db), lift_db}, ladder.lags, ladder.ideal};
}

PairFinding check_fine_structure(Aligned& aligned, const Fit& fit, const Terms& terms,
                                 const SnrOptions& options) {
    const simd::Span x = aligned.kept(CarrierSearch::stretch);
    if (x.size < min_window) return {};
    const std::size_t lags =
        std::min<std::size_t>(options.lags > 0 ? options.lags : fewest_lags, x.size / 2);
    const double noise = terms.random_power(), widest = std::min(noise, (terms.signal + noise) / 3);
    std::array<double, simd::rungs_per_group> sums{};
    simd::add_rung_sums(x, {1, lags}, widest, sums.data());
    const auto mean = [&](int k) {
        return fit.model->ladder().mean(widest / (1 << k), terms.signal, noise).value;
    };
    constexpr int first = 2;  // wider rungs share most of their pairs with the widest
    Finding clearest;
    for (int k = first; k < simd::rungs_per_group; ++k) {
        // Twice a narrow rung's sum varies as a count does.
        const double expected = sums[0] * mean(k) / mean(0) + 1e-9;
        const double log_p =
            log_best_of(log_poisson_tail(2 * sums[k], 2 * expected), simd::rungs_per_group - first);
        if (log_p >= clearest.log_p) continue;
        clearest = {log_p,
                    reach_db(sums[k] / expected - 1, fit.information(terms.random_power()).snr)};
    }
    return {clearest, lags};
}

LadderFit entropy_estimate(Aligned& aligned, const Model& model, const SnrOptions& options) {
    const simd::Span x = aligned.kept(max_window);
    const simd::MeanAndPower moments = simd::moments(x);
    if (!can_be_read(x, moments)) return {{0, 1, max_std_db}};
    // Short windows can afford more of their pairs.
    const std::size_t affordable =
        std::max(usual_lags, usual_lags * CarrierSearch::stretch / x.size);
    const std::size_t lags = options.lags > 0 ? options.lags : std::min(affordable, x.size - 4);
    return fit_ladder(model.ladder(), x, moments.variance(), {lags, options.lags == 0, {}});
}

Finding check_entropy(const Estimate& ladder, const Fit& fit) {
    const double apart = std::abs(reading_db(ladder) - reading_db(fit));
    // The likelihood scatters no more than the ladder. The rest of its bar is doubt about terms.
    const double scatter = std::hypot(ladder.std_db, std::min(ladder.std_db, fit.std_db));
    return {log_chi_square_tail(std::pow(apart / scatter, 2), 1), apart};
}

}  // namespace renyi::snr
