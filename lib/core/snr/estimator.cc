// SPDX-License-Identifier: GPL-3.0-or-later
// One window from samples to result: scale it, find the carrier, climb the likelihood, fit the
// ladder, and judge what came out.
#include <renyi/snr.h>
#include <renyi/windower.h>

#include <optional>
#include <stdexcept>
#include <utility>

#include "core/simd/flush_denormals.h"
#include "core/snr/carrier.h"
#include "core/snr/ladder.h"
#include "core/snr/ladder_model.h"
#include "core/snr/model.h"
#include "core/snr/refine.h"
#include "core/snr/scaled_window.h"

namespace renyi {

using namespace snr;

namespace {

/// Half the range: the reading could be anything.
constexpr double max_std_db = (max_snr_db - min_snr_db) / 2;

/// What one window says about one candidate.
struct Hypothesis {
    std::shared_ptr<const Model> model;
    /// The candidate that this one varies, as "16apsk-2/3" does "16apsk"; else its own index.
    std::size_t family = 0;
    bool plausible = true;
    EnvelopeFit envelope;
    double guess_db = 0;  ///< the SNR that the carrier search assumed
    std::vector<Track> tracks;
    bool has_carrier = false;
    bool has_line = false;
    bool blurred = false;
    std::optional<Refined> refined;
    std::vector<Run> headers;

    /// The periodogram peak per track that a signal this strong should give, at the least.
    double expected_line() const {
        const double snr_db = envelope.snr_db() - 2 * envelope.std_db;
        return model->envelope().least_line(snr_db, tracks.front().size);
    }
    double evidence() const {
        if (refined) return refined->log_likelihood;
        return envelope.log_likelihood - std::max(0.0, expected_line() - 15);
    }
    const Estimate& reading() const {
        return refined && !blurred ? static_cast<const Estimate&>(*refined) : envelope;
    }
};

RadiusCounts radii(simd::Span x) {
    RadiusCounts counts{};
    simd::count_radii(x, bins_per_unit, counts.data());
    return counts;
}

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

/// Whether phase noise too fast to follow has lowered the likelihood's reading. The radii are
/// blind to it.
bool is_blurred(const Hypothesis& hypothesis, std::size_t count) {
    const auto& refined = hypothesis.refined;
    if (!refined || refined->decisive) return false;
    Estimate radii = hypothesis.envelope;
    radii.std_db = hypothesis.model->envelope().std_db(refined->snr_db(), count);
    return radii.std_db < 1.7 * refined->std_db && radii.snr_db() > refined->snr_db() &&
           !agree(*refined, radii, 2.7);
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

const char* to_string(SnrStatus status) {
    constexpr const char* names[] = {"ok", "no_signal", "above_range", "mismatch", "invalid"};
    return names[static_cast<int>(status)];
}

class SnrEstimator::Impl {
public:
    Impl(std::vector<Constellation> list, SnrOptions chosen);
    SnrResult estimate(const std::complex<float>* samples, std::size_t count);

    const std::vector<Constellation> candidates;
    const SnrOptions options;

private:
    bool several() const { return d_hypotheses.size() > 1; }
    /// So few lags ask for speed above all.
    bool in_haste() const { return options.lags > 0 && options.lags <= 8; }
    double fit_envelopes(bool whole);
    void screen();
    void find_carrier(Hypothesis& hypothesis, double snr_db);
    void refine(Hypothesis& hypothesis, const Estimate& start);
    void refine_without_headers(Hypothesis& hypothesis);
    bool worth_refining(const Hypothesis& hypothesis) const;
    std::size_t choose() const;
    std::size_t lags(const Hypothesis& hypothesis, bool as_guard) const;
    std::pair<simd::Span, simd::Moments> ladder_input(const Hypothesis& hypothesis);
    std::pair<LadderFit, bool> climb_ladder(const Hypothesis& hypothesis);
    double span_ties(const Hypothesis& best, const SnrResult& result) const;

    std::vector<Hypothesis> d_hypotheses;
    double d_impulse_limit = 0;
    ScaledWindow d_window;
    simd::Planes d_turned, d_part;
    CarrierSearch d_carrier;
    Refiner d_refiner;
    RotationBuffer d_rotation;
};

SnrEstimator::Impl::Impl(std::vector<Constellation> list, SnrOptions chosen)
    : candidates(std::move(list)), options(chosen), d_hypotheses(candidates.size()) {
    if (candidates.empty() || candidates.size() > max_candidates) {
        throw std::invalid_argument("give from 1 to " + std::to_string(max_candidates) +
                                    " constellations, not " + std::to_string(candidates.size()));
    }
    if (options.lags < 0 || options.lags > max_lags) {
        throw std::invalid_argument("lags must be from 1 to " + std::to_string(max_lags) +
                                    ", or unset, not " + std::to_string(options.lags));
    }
    for (std::size_t i = 0; i < candidates.size(); ++i) {
        d_hypotheses[i].model = Model::of(candidates[i]);
        d_hypotheses[i].family = i;
        for (std::size_t j = 0; j < i; ++j) {
            if (candidates[i].name().rfind(candidates[j].name() + "-", 0) == 0)
                d_hypotheses[i].family = j;
        }
        // At any SNR, noise carries a point beyond this power less than once in 1e6 samples.
        d_impulse_limit = std::max(d_impulse_limit, d_hypotheses[i].model->peak_power() + 13);
    }
}

/// Fits each candidate's radii, and returns the best log density of the samples. Unless `whole`,
/// a part of the window gives a first guess.
double SnrEstimator::Impl::fit_envelopes(bool whole) {
    const simd::Span x = d_window.span();
    constexpr std::size_t piece = 128, pieces = 4;
    RadiusCounts counts{};
    if (whole || x.size <= 2 * piece * pieces) {
        counts = radii(x);
    } else {
        for (std::size_t i = 0; i < pieces; ++i) {
            simd::count_radii(x.part(x.size / pieces * i, piece), bins_per_unit, counts.data());
        }
    }
    double best = -HUGE_VAL;
    for (auto& hypothesis : d_hypotheses) {
        hypothesis.envelope = hypothesis.model->envelope().fit(counts);
        best = std::max(best, hypothesis.envelope.log_likelihood);
    }
    for (int bin = 0; whole && bin + 1 < simd::radius_bins; ++bin) {
        if (counts[bin] > 0) best -= counts[bin] * std::log((bin + 0.5) * d_window.unit());
    }
    return best;
}

/// Rules out candidates by their radii. Code rates of one family differ in nothing else, so only
/// the best of them goes on, with a head start for the plain one.
void SnrEstimator::Impl::screen() {
    const auto score = [&](std::size_t i) {
        return d_hypotheses[i].envelope.log_likelihood + (d_hypotheses[i].family == i ? 6 : 0);
    };
    const double margin = 15 + 0.01 * d_window.span().size;
    for (std::size_t i = 0; i < d_hypotheses.size(); ++i) {
        auto& hypothesis = d_hypotheses[i];
        hypothesis.plausible = true;
        hypothesis.has_carrier = hypothesis.has_line = hypothesis.blurred = false;
        hypothesis.refined.reset();
        for (std::size_t j = 0; j < d_hypotheses.size(); ++j) {
            const bool related = d_hypotheses[j].family == hypothesis.family;
            if (score(j) > score(i) + (related ? 0 : margin)) hypothesis.plausible = false;
        }
    }
}

void SnrEstimator::Impl::find_carrier(Hypothesis& hypothesis, double snr_db) {
    hypothesis.guess_db = snr_db;
    using Mode = CarrierSearch::Mode;
    const Mode mode = !options.carrier_locked ? Mode::any_offset
                      : in_haste()            ? Mode::brief
                                              : Mode::locked;
    d_carrier.find(d_window.span(), hypothesis.model->envelope(), snr_db, mode, hypothesis.tracks);
    double found = 0, significant = 0;
    for (Track& track : hypothesis.tracks) {
        track.has_dc = d_window.centred();
        found += track.found ? 1 : 0;
        significant += track.significant ? 1 : 0;
    }
    hypothesis.has_carrier = found >= 0.9 * hypothesis.tracks.size();
    hypothesis.has_line = significant >= 0.5 * hypothesis.tracks.size();
}

void SnrEstimator::Impl::refine(Hypothesis& hypothesis, const Estimate& start) {
    const Model& model = *hypothesis.model;
    hypothesis.refined = d_refiner.run(model.likelihood(), model.envelope().symmetry(),
                                       d_window.span(), start, hypothesis.tracks, several());
    hypothesis.headers = d_refiner.headers();
}

void SnrEstimator::Impl::refine_without_headers(Hypothesis& hypothesis) {
    std::sort(hypothesis.headers.begin(), hypothesis.headers.end(),
              [](Run a, Run b) { return a.begin < b.begin; });
    std::size_t covered = 0, reached = 0;
    for (const Run run : hypothesis.headers) {
        covered += std::max(run.end, reached) - std::max(run.begin, reached);
        reached = std::max(run.end, reached);
    }
    // More than a quarter is no exception to the window, but a part of it.
    if (covered == 0 || 4 * covered > d_window.span().size) return;
    for (const Run run : hypothesis.headers) d_window.set_aside(run.begin, run.end);
    const double evidence = hypothesis.refined->log_likelihood;
    refine(hypothesis, Estimate(*hypothesis.refined));
    hypothesis.refined->log_likelihood = evidence;  // comparable with the other candidates'
}

bool SnrEstimator::Impl::worth_refining(const Hypothesis& hypothesis) const {
    const double snr_db = hypothesis.envelope.snr_db();
    // Without lock, only decisions pin DC and phase down well enough for a strong signal.
    if (several() || (!options.carrier_locked && (snr_db > 12 || d_window.centred()))) return true;
    if (!options.refine) return false;
    const Model& model = *hypothesis.model;
    const std::size_t count = d_window.span().size, planned = lags(hypothesis, true);
    if (planned * model.collision() < 16) return true;  // too few equal pairs to near the bound
    const double bound = db_per_log / std::sqrt(count * model.likelihood().information(snr_db).snr);
    return bound < 0.97 * ladder_std_db(model.ladder(), snr_db, count, planned);
}

/// The likeliest candidate. One that shows a carrier beats any that shows none, and a simpler one
/// wins a near tie.
std::size_t SnrEstimator::Impl::choose() const {
    std::size_t best = 0;
    std::pair best_rank{false, -HUGE_VAL};
    for (std::size_t i = 0; i < d_hypotheses.size(); ++i) {
        const auto& hypothesis = d_hypotheses[i];
        if (!hypothesis.plausible) continue;
        const std::pair rank{hypothesis.refined.has_value(), hypothesis.evidence() - 0.2 * i};
        if (rank <= best_rank) continue;
        best_rank = rank;
        best = i;
    }
    return best;
}

/// A ladder that only guards the likelihood needs a few equal symbols per sample.
std::size_t SnrEstimator::Impl::lags(const Hypothesis& hypothesis, bool as_guard) const {
    if (options.lags > 0) return options.lags;
    const std::size_t count = d_window.span().size;
    const double for_guard = std::clamp(4 / hypothesis.model->collision(), 16.0, 64.0);
    const std::size_t wanted = as_guard
                                   ? std::max<std::size_t>(std::lround(for_guard), 65536 / count)
                                   : std::max<std::size_t>(64, 262144 / count);
    return std::min(wanted, count - 4);
}

/// The samples with the carrier and the impulses taken out.
std::pair<simd::Span, simd::Moments> SnrEstimator::Impl::ladder_input(
    const Hypothesis& hypothesis) {
    simd::Span x = d_window.span();
    simd::Moments moments = d_window.moments();
    const auto& tracks = hypothesis.tracks;
    const bool turn = hypothesis.has_carrier && (tracks.size() > 1 || !tracks[0].steady()) &&
                      !(options.carrier_locked && std::all_of(tracks.begin(), tracks.end(),
                                                              [](auto& t) { return t.steady(); }));
    if (turn || d_window.has_impulses()) {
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
        if (d_window.has_impulses()) ScaledWindow::drop_impulses(d_turned);
        d_turned.pad();
        x = d_turned.span();
        moments = simd::moments(x);
    }
    return {x, moments};
}

/// The ladder's fit, and whether a likelihood estimate should replace it.
std::pair<LadderFit, bool> SnrEstimator::Impl::climb_ladder(const Hypothesis& hypothesis) {
    const auto [x, moments] = ladder_input(hypothesis);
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
        if (refined->converged && refined->decisive && (plan.claim || !ladder.ideal))
            ladder.signal = refined->signal;
        return ladder;
    };

    const bool resolved = refined && refined->converged && refined->decisive;
    const bool may_shorten = options.lags == 0;
    const bool claimed = options.refine && refined && refined->converged && !hypothesis.blurred;
    if (claimed) {
        const LadderPlan plan{lags(hypothesis, true), may_shorten, *refined, resolved};
        // A thousand equal pairs are enough to catch a wrong claim.
        const auto enough = static_cast<std::size_t>(1024 / (plan.lags * model.collision()));
        const bool brief = refined->decisive && in_haste() && 2 * enough < x.size;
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
        fit(x, moments.variance(), {lags(hypothesis, false), may_shorten, {}, resolved});
    // Without the carrier the ladder's model is only roughly right, so it has less say.
    const bool by_radii = options.refine && (!hypothesis.has_carrier || hypothesis.blurred) &&
                          hypothesis.envelope.snr_db() < 20 &&
                          agree(hypothesis.envelope, ladder, 10);
    return {ladder, by_radii};
}

/// The standard error whose 95% interval covers those of the candidates that are nearly as likely.
double SnrEstimator::Impl::span_ties(const Hypothesis& best, const SnrResult& result) const {
    constexpr double tie = 3.5, quantile = 1.96;
    double std_db = result.std_db;
    for (const auto& other : d_hypotheses) {
        if (&other == &best || !other.plausible ||
            other.refined.has_value() != best.refined.has_value() ||
            other.evidence() < best.evidence() - tie) {
            continue;
        }
        const double apart = std::abs(other.reading().snr_db() - result.snr_db);
        std_db = std::max(std_db, apart / quantile + other.reading().std_db);
    }
    return std_db;
}

SnrResult SnrEstimator::Impl::estimate(const std::complex<float>* samples, std::size_t count) {
    SnrResult result;
    if (count < min_window) return result;
    check_window(count, 0, sizeof *samples);
    const simd::FlushDenormals flush;
    const auto content = d_window.load(samples, count, d_impulse_limit);
    if (content == ScaledWindow::Content::not_finite) return result;
    if (content == ScaledWindow::Content::constant) {
        result.snr_db = min_snr_db;
        result.std_db = max_std_db;
        result.signal_power = result.noise_power = 0;
        result.frequency_ambiguity = 1.0 / d_hypotheses[0].model->envelope().symmetry();
        result.status = SnrStatus::no_signal;
        return result;
    }

    if (d_window.mean_in_doubt()) {
        const double as_offset = fit_envelopes(true);
        d_window.centre(false);
        if (fit_envelopes(true) < as_offset) d_window.centre(true);
    }
    fit_envelopes(several());
    // A weak signal's first guess needs every sample.
    if (!several() && d_hypotheses[0].envelope.std_db > 1) fit_envelopes(true);
    screen();
    for (auto& hypothesis : d_hypotheses) {
        if (!hypothesis.plausible) continue;
        // A short burst's radii can hide a strong signal, so look again as if it were one.
        const double guess_db = hypothesis.envelope.snr_db();
        find_carrier(hypothesis, guess_db);
        if (!hypothesis.has_line && count < 200) {
            find_carrier(hypothesis, 19);
            if (!hypothesis.has_line) find_carrier(hypothesis, guess_db);
        }
        if (hypothesis.has_carrier && (hypothesis.has_line || !several()) &&
            worth_refining(hypothesis)) {
            const double noise = noise_share(std::max(hypothesis.guess_db, -3.0));
            refine(hypothesis, {1 - noise, noise, 0});
        }
    }
    result.constellation = static_cast<std::int32_t>(choose());
    Hypothesis& best = d_hypotheses[result.constellation];
    if (best.refined && best.refined->converged) refine_without_headers(best);
    if (!best.has_line || !best.refined || !best.refined->decisive) fit_envelopes(true);
    best.blurred = is_blurred(best, count);

    const auto [ladder, refined] = climb_ladder(best);
    result.refined = refined;
    const Estimate& reading = result.refined ? best.reading() : ladder;
    result.snr_db = std::clamp(reading.snr_db(), min_snr_db, max_snr_db);
    result.std_db = reading.std_db;
    result.std_db = std::fmin(span_ties(best, result), max_std_db);
    const double power = (reading.signal + reading.noise) * d_window.unit();
    result.noise_power = power * noise_share(result.snr_db);
    result.signal_power = power - result.noise_power;
    result.lags = static_cast<std::int32_t>(ladder.lags);

    const int symmetry = best.model->envelope().symmetry();
    result.frequency_ambiguity = 1.0 / symmetry;
    if (options.carrier_locked) result.frequency_offset = 0;
    if (best.has_carrier) {
        const Track& middle = best.tracks[best.tracks.size() / 2];
        if (middle.found) result.frequency_offset = middle.offset(symmetry);
        result.standing_still =
            std::all_of(best.tracks.begin(), best.tracks.end(),
                        [&](auto& track) { return track.movement(symmetry) * symmetry < 0.5; });
    }

    // Twice 3 is a one-sided likelihood-ratio test at 0.7%, and the line's adds 0.2%.
    const bool has_signal =
        best.has_line || best.envelope.over_noise > 3 || result.snr_db - 6 * reading.std_db > 0;
    const bool mismatch = ladder.mismatch || (!best.has_line && best.expected_line() > 45);
    result.status = mismatch                      ? SnrStatus::mismatch
                    : !has_signal                 ? SnrStatus::no_signal
                    : result.snr_db == max_snr_db ? SnrStatus::above_range
                                                  : SnrStatus::ok;
    return result;
}

SnrEstimator::SnrEstimator(std::vector<Constellation> candidates, SnrOptions options)
    : d_impl(std::make_unique<Impl>(std::move(candidates), options)) {}
SnrEstimator::SnrEstimator(SnrEstimator&&) noexcept = default;
SnrEstimator& SnrEstimator::operator=(SnrEstimator&&) noexcept = default;
SnrEstimator::~SnrEstimator() = default;

SnrResult SnrEstimator::estimate(const std::complex<float>* samples, std::size_t count) {
    return d_impl->estimate(samples, count);
}

const std::vector<Constellation>& SnrEstimator::candidates() const {
    return d_impl->candidates;
}

const SnrOptions& SnrEstimator::options() const {
    return d_impl->options;
}

}  // namespace renyi
