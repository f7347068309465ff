// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/snr/judge.h"

#include <numeric>

#include "core/snr/ladder_model.h"

namespace renyi::snr {

namespace {

/// Whether neighbours are more alike than symbols are, as in oversampled input or a bare carrier.
/// Unbalanced data raise the correlation at every lag, so a far one is the reference.
bool is_oversampled(simd::Span x, const simd::MeanAndPower& moments) {
    const std::size_t far = std::min<std::size_t>(x.size / 8, 500) + 1;
    const std::size_t count = std::min<std::size_t>(x.size - far, 1024) / simd::block * simd::block;
    if (count == 0) return false;
    const auto correlation = [&](std::size_t lag) {
        return std::abs(simd::lag_product(x, lag, count) - std::norm(moments.mean)) /
               moments.variance();
    };
    const double near = correlation(1) - 3 / std::sqrt(count);
    return near > 0.22 && (near > 0.7 || near - correlation(far) > 0.2);
}

/// Whether the samples lie on a grid coarse enough to pass for structure within this noise.
bool is_coarse(simd::Span x, double noise) {
    std::vector<float> values(x.re, x.re + std::min<std::size_t>(x.size, 512));
    std::sort(values.begin(), values.end());
    values.erase(std::unique(values.begin(), values.end()), values.end());
    std::adjacent_difference(values.begin(), values.end(), values.begin());
    if (values.size() < 2) return false;
    return std::pow(*std::min_element(values.begin() + 1, values.end()), 2) > noise / 50;
}

/// Whether the samples sit so clearly on the points that a poor ladder fit can only mean that the
/// data favour some of them. A smaller constellation that fits a part of the points does not count.
bool sits_on_points(const Refined& refined, const LadderModel& model, simd::Span x, double power) {
    const bool dense = model.collision() < 0.1;
    const double excess_power = std::abs(std::log((refined.signal + refined.noise) / power));
    if (refined.clarity < (dense ? 0.65 : 0.9) || excess_power > 0.35) return false;
    const simd::Lags lags{1, std::min<std::size_t>(32, x.size - 1)};
    std::array<double, simd::rungs_per_group> sums{};
    simd::add_rung_sums(x, lags, 2 * refined.noise, sums.data());
    const auto even =
        model.mean(2 * refined.noise, refined.signal * model.variance_share(), refined.noise);
    return sums[0] / lags.pairs(x.size) < (dense ? 3.2 : 1.9) * even.value;
}

/// Whether one steady tone accounts for what was taken for the signal.
bool is_bare_carrier(const Hypothesis& hypothesis, simd::Span x,
                     const simd::MeanAndPower& moments) {
    const double share = hypothesis.model->ladder().variance_share();
    if (moments.variance() < 0.15 * share * moments.power) return true;
    const std::size_t count = std::min<std::size_t>(x.size - 1, 1024) / simd::block * simd::block;
    if (count == 0 || share < 0.7) return false;
    const double tone = std::abs(simd::lag_product(x, 1, count)) / moments.power;
    const Estimate& reading = hypothesis.reading();
    return tone - 2 / std::sqrt(count) >
           std::max(0.25, 0.67 * reading.signal / (reading.signal + reading.noise));
}

/// Hausman's test. If the model holds, the difference between an efficient estimate and another
/// has the difference of their variances.
bool agree(const Estimate& efficient, const Estimate& robust, double deviations) {
    const double variance = std::pow(robust.std_db, 2) - std::pow(efficient.std_db, 2);
    const double spread = std::sqrt(std::max(variance, std::pow(0.4 * robust.std_db, 2)));
    return std::abs(efficient.snr_db() - robust.snr_db()) < deviations * spread;
}

bool confirms(const LadderFit& ladder, const Refined& refined) {
    const bool unbalanced = refined.off_centre > 0.1 && !ladder.ideal && !refined.decisive;
    // Heavy-tailed noise lifts the ladder, while the likelihood keeps to the noise's whole power.
    const double lift = ladder.snr_db() - refined.snr_db();
    const bool lifted = refined.heavy_tailed && lift > 0 && lift < 0.2 + 4 * ladder.std_db;
    // Where decisions are sure the ladder is nearly as good, so yielding to it costs little.
    return !unbalanced && (lifted || agree(refined, ladder, refined.decisive ? 3.2 : 4.5));
}

}  // namespace

bool is_blurred(const Hypothesis& hypothesis, std::size_t count) {
    const auto& refined = hypothesis.refined;
    if (!refined || refined->decisive) return false;
    Estimate radii = hypothesis.envelope;
    radii.std_db = hypothesis.model->envelope().std_db(refined->snr_db(), count);
    return radii.std_db < 1.7 * refined->std_db && radii.snr_db() > refined->snr_db() &&
           !agree(*refined, radii, 2.7);
}

bool Judge::worth_refining(const ScaledWindow& window, const Hypothesis& hypothesis) const {
    const double snr_db = hypothesis.envelope.snr_db();
    // Without lock, only decisions pin DC and phase down well enough for a strong signal.
    if (!d_options.carrier_locked && (snr_db > 12 || window.centred())) return true;
    if (!d_options.refine) return false;
    const Model& model = *hypothesis.model;
    const std::size_t count = window.span().size, planned = lags(window, hypothesis, true);
    if (planned * model.collision() < 16) return true;  // too few equal pairs to near the bound
    const double bound =
        db_per_log /
        std::sqrt(count *
                  model.likelihood().information(snr_db - to_db(1 + model.mean_ratio())).snr);
    return bound < 0.97 * ladder_std_db(model.ladder(), snr_db, count, planned);
}

/// A ladder that only guards the likelihood needs a few equal symbols per sample.
std::size_t Judge::lags(const ScaledWindow& window, const Hypothesis& hypothesis,
                        bool as_guard) const {
    if (d_options.lags > 0) return d_options.lags;
    const std::size_t count = window.span().size;
    const double for_guard = std::clamp(4 / hypothesis.model->collision(), 16.0, 64.0);
    const std::size_t wanted = as_guard
                                   ? std::max<std::size_t>(std::lround(for_guard), 65536 / count)
                                   : std::max<std::size_t>(64, 262144 / count);
    return std::min(wanted, count - 4);
}

/// The samples with the carrier and the impulses taken out.
std::pair<simd::Span, simd::MeanAndPower> Judge::ladder_input(const ScaledWindow& window,
                                                              const Hypothesis& hypothesis) {
    simd::Span x = window.span();
    simd::MeanAndPower moments = window.moments();
    const auto& tracks = hypothesis.tracks;
    const bool turn =
        hypothesis.has_carrier && (tracks.size() > 1 || !tracks[0].steady()) &&
        !(d_options.carrier_locked &&
          std::all_of(tracks.begin(), tracks.end(), [](auto& t) { return t.steady(); }));
    if (turn || window.has_impulses()) {
        d_turned.resize(x.size);
        float *re = d_turned.re(), *im = d_turned.im();
        for (std::size_t i = 0; turn && i < tracks.size(); ++i) {
            const Track& track = tracks[i];
            simd::turn_back(x.part(track.begin, track.size), track.dc, d_rotation.of(track),
                            re + track.begin, im + track.begin);
        }
        if (!turn) {
            std::copy_n(x.re, x.size, re);
            std::copy_n(x.im, x.size, im);
        }
        if (window.has_impulses()) ScaledWindow::drop_impulses(d_turned);
        d_turned.pad();
        x = d_turned.span();
        moments = simd::moments(x);
    }
    return {x, moments};
}

std::pair<LadderFit, bool> Judge::climb_ladder(const ScaledWindow& window,
                                               const Hypothesis& hypothesis) {
    const auto [x, moments] = ladder_input(window, hypothesis);
    const LadderModel& model = hypothesis.model->ladder();
    // A noiseless carrier, once turned back, leaves nothing to measure.
    if (!(moments.variance() > 1e-5 * moments.power))
        return {{{1e-9, 1, max_std_db}, 0, true}, false};
    const bool not_symbols = is_oversampled(x, moments) || is_bare_carrier(hypothesis, x, moments);
    const auto& refined = hypothesis.refined;
    const bool resolved = refined && refined->converged && refined->decisive;
    const auto fit = [&](simd::Span part, double variance, const LadderPlan& plan) {
        LadderFit ladder = fit_ladder(model, part, variance, plan);
        ladder.mismatch = ladder.mismatch || not_symbols ||
                          (ladder.fine_structure && !is_coarse(window.span(), ladder.noise));
        if (!refined) return ladder;
        ladder.noise /= 1 - refined->noise_taken;
        // Sure decisions give the gain whatever the data; the noise needs the second opinion.
        if (resolved && (plan.claim || !ladder.ideal)) {
            ladder.signal = refined->signal;
        }
        return ladder;
    };

    const bool may_shorten = d_options.lags == 0;
    const bool claimed = d_options.refine && refined && refined->converged && !hypothesis.blurred;
    if (claimed) {
        const LadderPlan plan{lags(window, hypothesis, true), may_shorten, *refined, resolved};
        // Some hundreds of equal pairs are enough to catch a wrong claim.
        const auto enough = static_cast<std::size_t>(512 / (plan.lags * model.collision()));
        const bool brief = refined->decisive && in_haste(d_options) && 2 * enough < x.size;
        simd::Span part = x;
        if (brief) {
            d_part.resize(enough);
            std::copy_n(x.re + x.size / 2, enough, d_part.re());
            std::copy_n(x.im + x.size / 2, enough, d_part.im());
            d_part.pad();
            part = d_part.span();
        }
        const LadderFit guard = fit(part, (brief ? simd::moments(part) : moments).variance(), plan);
        if (!guard.mismatch && confirms(guard, *refined)) return {guard, true};
    }
    LadderFit ladder =
        fit(x, moments.variance(), {lags(window, hypothesis, false), may_shorten, {}, resolved});
    if (ladder.mismatch && !not_symbols && refined && refined->converged &&
        sits_on_points(*refined, model, x, moments.power)) {
        ladder.mismatch = false;
        return {ladder, true};
    }
    // Unbalanced data shift the rings' shares, which is all that tells the SNR of merged points.
    if (refined && refined->clarity < 0.65 && !ladder.ideal &&
        hypothesis.model->likelihood().radial_variance() > 0.01) {
        ladder.std_db = std::hypot(ladder.std_db, 4 * refined->off_centre);
    }
    if (hypothesis.has_carrier && !hypothesis.blurred) return {ladder, false};

    // Without the carrier the ladder's model is only roughly right, so it has less say. Radii much
    // sharper than the ladder's clouds mean that the points turn.
    const EnvelopeFit& radii = hypothesis.envelope;
    const bool turning =
        radii.snr_db() - ladder.snr_db() > 5 * std::hypot(radii.std_db, ladder.std_db);
    const bool by_radii =
        d_options.refine && radii.snr_db() < 20 && (turning || agree(radii, ladder, 10));
    if (turning && (!by_radii || (d_options.carrier_locked && !hypothesis.has_carrier)))
        ladder.mismatch = true;
    return {ladder, by_radii};
}

}  // namespace renyi::snr
