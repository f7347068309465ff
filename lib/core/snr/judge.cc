// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/snr/judge.h"

#include "core/snr/ladder_model.h"

namespace renyi::snr {

namespace {

/// Whether neighbours are more alike than symbols are, as in oversampled input or a bare carrier.
/// Unbalanced data raise the correlation at every lag, so a far one is the reference.
bool is_oversampled(simd::Span x, const simd::Moments& moments) {
    const std::size_t far = std::min<std::size_t>(x.size / 8, 500) + 1;
    const std::size_t count = std::min<std::size_t>(x.size - far, 2048) / simd::block * simd::block;
    if (count == 0) return false;
    const auto correlation = [&](std::size_t lag) {
        return std::abs(simd::lag_product(x, lag, count) - std::norm(moments.mean)) /
               moments.variance();
    };
    const double near = correlation(1) - 3 / std::sqrt(count);
    return near > 0.22 && (near > 0.7 || near - correlation(far) > 0.2);
}

/// Hausman's test. If the model holds, the difference between an efficient estimate and another
/// has the difference of their variances.
bool agree(const Estimate& efficient, const Estimate& robust, double deviations) {
    const double variance = std::pow(robust.std_db, 2) - std::pow(efficient.std_db, 2);
    const double spread = std::sqrt(std::max(variance, std::pow(0.4 * robust.std_db, 2)));
    return std::abs(efficient.snr_db() - robust.snr_db()) < deviations * spread;
}

bool confirms(const LadderFit& ladder, const Refined& refined) {
    const bool unbalanced = refined.off_centre && !ladder.ideal && !refined.decisive;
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
    const double bound = db_per_log / std::sqrt(count * model.likelihood().information(snr_db).snr);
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
std::pair<simd::Span, simd::Moments> Judge::ladder_input(const ScaledWindow& window,
                                                         const Hypothesis& hypothesis) {
    simd::Span x = window.span();
    simd::Moments moments = window.moments();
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
    // A bare carrier, once turned back, is little more than its mean.
    if (!(moments.variance() > 0.15 * model.variance_share() * moments.power)) {
        return {{{1e-9, 1, max_std_db}, 0, true}, false};
    }
    const bool oversampled = is_oversampled(x, moments);
    const auto& refined = hypothesis.refined;
    const auto fit = [&](simd::Span part, double variance, const LadderPlan& plan) {
        LadderFit ladder = fit_ladder(model, part, variance, plan);
        ladder.mismatch = ladder.mismatch || oversampled;
        if (!refined) return ladder;
        ladder.noise /= 1 - refined->noise_taken;
        // Sure decisions give the gain whatever the data; the noise needs the second opinion.
        if (refined->converged && refined->decisive && (plan.claim || !ladder.ideal)) {
            ladder.signal = refined->signal;
        }
        return ladder;
    };

    const bool resolved = refined && refined->converged && refined->decisive;
    const bool may_shorten = d_options.lags == 0;
    const bool claimed = d_options.refine && refined && refined->converged && !hypothesis.blurred;
    if (claimed) {
        const LadderPlan plan{lags(window, hypothesis, true), may_shorten, *refined, resolved};
        // A thousand equal pairs are enough to catch a wrong claim.
        const auto enough = static_cast<std::size_t>(1024 / (plan.lags * model.collision()));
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
    const LadderFit ladder =
        fit(x, moments.variance(), {lags(window, hypothesis, false), may_shorten, {}, resolved});
    // Without the carrier the ladder's model is only roughly right, so it has less say.
    const bool by_radii = d_options.refine && (!hypothesis.has_carrier || hypothesis.blurred) &&
                          hypothesis.envelope.snr_db() < 20 &&
                          agree(hypothesis.envelope, ladder, 10);
    return {ladder, by_radii};
}

}  // namespace renyi::snr
