// SPDX-License-Identifier: GPL-3.0-or-later
// One window from samples to result: scale it, find the carrier, climb the likelihood, fit the
// ladder, and judge what came out.
#include <renyi/snr.h>
#include <renyi/windower.h>

#include <stdexcept>
#include <utility>

#include "core/simd/flush_denormals.h"
#include "core/snr/carrier.h"
#include "core/snr/judge.h"
#include "core/snr/selection.h"

namespace renyi {

using namespace snr;

class SnrEstimator::Impl {
public:
    Impl(std::vector<Constellation> list, SnrOptions chosen);
    SnrResult estimate(const std::complex<float>* samples, std::size_t count);

    const std::vector<Constellation> candidates;
    const SnrOptions options;

private:
    bool several() const { return d_hypotheses.size() > 1; }
    const Hypothesis& identify(std::size_t count);
    SnrResult read(const Hypothesis& best);
    RadiusCounts fit_envelopes(bool whole);
    double best_log_density();
    void find_carrier(Hypothesis& hypothesis, double snr_db);
    void refine(Hypothesis& hypothesis, const Estimate& start, std::optional<double> to_beat);
    bool refine_without_headers(Hypothesis& hypothesis);

    std::vector<Hypothesis> d_hypotheses;
    ScaledWindow::Limits d_limits;
    ScaledWindow d_window;
    CarrierSearch d_carrier;
    Refiner d_refiner;
    Judge d_judge;
};

SnrEstimator::Impl::Impl(std::vector<Constellation> list, SnrOptions chosen)
    : candidates(std::move(list)), options(chosen), d_judge(chosen) {
    if (candidates.empty() || candidates.size() > max_candidates) {
        throw std::invalid_argument("give from 1 to " + std::to_string(max_candidates) +
                                    " constellations, not " + std::to_string(candidates.size()));
    }
    if (options.lags < 0 || options.lags > max_lags) {
        throw std::invalid_argument("lags must be from 1 to " + std::to_string(max_lags) +
                                    ", or unset, not " + std::to_string(options.lags));
    }
    d_hypotheses = hypotheses_for(candidates);
    for (const auto& hypothesis : d_hypotheses) {
        // At any SNR, noise carries a point beyond this power less than once in 1e6 samples.
        const double mean = hypothesis.model->mean_ratio();
        d_limits.peak = std::max(d_limits.peak, hypothesis.model->peak_power() * (1 + mean) + 13);
        d_limits.mean = std::max(d_limits.mean, 5 + 2 * mean);
    }
}

/// Fits each candidate's radii. Unless `whole`, a part of the window gives a first guess.
RadiusCounts SnrEstimator::Impl::fit_envelopes(bool whole) {
    const simd::Span x = d_window.span();
    constexpr std::size_t piece = 128, pieces = 4;
    RadiusCounts counts{};
    if (whole || x.size <= 2 * piece * pieces) {
        simd::count_radii(x, bins_per_unit, counts.data());
    } else {
        for (std::size_t i = 0; i < pieces; ++i) {
            simd::count_radii(x.part(x.size / pieces * i, piece), bins_per_unit, counts.data());
        }
    }
    for (auto& hypothesis : d_hypotheses)
        hypothesis.envelope = hypothesis.model->envelope().fit(counts);
    return counts;
}

/// Of the samples under the best candidate's radii, comparable between centrings of the window.
double SnrEstimator::Impl::best_log_density() {
    const RadiusCounts counts = fit_envelopes(true);
    double best = -HUGE_VAL;
    for (const auto& hypothesis : d_hypotheses)
        best = std::max(best, hypothesis.envelope.log_likelihood);
    for (int bin = 0; bin + 1 < simd::radius_bins; ++bin) {
        if (counts[bin] > 0) best -= counts[bin] * std::log((bin + 0.5) * d_window.unit());
    }
    return best;
}

void SnrEstimator::Impl::find_carrier(Hypothesis& hypothesis, double snr_db) {
    hypothesis.guess_db = snr_db;
    using Mode = CarrierSearch::Mode;
    const Mode mode = !options.carrier_locked ? Mode::any_offset
                      : in_haste(options)     ? Mode::brief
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

void SnrEstimator::Impl::refine(Hypothesis& hypothesis, const Estimate& start,
                                std::optional<double> to_beat) {
    const Model& model = *hypothesis.model;
    hypothesis.refined = d_refiner.run(model.likelihood(), model.envelope().symmetry(),
                                       d_window.span(), start, hypothesis.tracks, to_beat);
    hypothesis.headers = d_refiner.headers();
}

/// Returns whether it set any samples aside.
bool SnrEstimator::Impl::refine_without_headers(Hypothesis& hypothesis) {
    std::sort(hypothesis.headers.begin(), hypothesis.headers.end(),
              [](Run a, Run b) { return a.begin < b.begin; });
    std::size_t covered = 0, reached = 0;
    for (const Run run : hypothesis.headers) {
        covered += std::max(run.end, reached) - std::max(run.begin, reached);
        reached = std::max(run.end, reached);
    }
    // More than a quarter is no exception to the window, but a part of it.
    if (covered == 0 || 4 * covered > d_window.span().size) return false;
    for (const Run run : hypothesis.headers) d_window.set_aside(run.begin, run.end);
    const double evidence = hypothesis.refined->log_likelihood;
    refine(hypothesis, Estimate(*hypothesis.refined), std::nullopt);
    hypothesis.refined->log_likelihood = evidence;  // comparable with the other candidates'
    return true;
}

SnrResult SnrEstimator::Impl::estimate(const std::complex<float>* samples, std::size_t count) {
    SnrResult result;
    if (count < min_window) return result;
    check_window(count, 0, sizeof *samples);
    const simd::FlushDenormals flush;
    const auto content = d_window.load(samples, count, d_limits);
    result.cause = SnrCause::not_finite;
    if (content == ScaledWindow::Content::not_finite) return result;
    if (content == ScaledWindow::Content::constant) {
        result.snr_db = min_snr_db;
        result.std_db = max_std_db;
        result.signal_power = result.noise_power = 0;
        result.frequency_ambiguity = 1.0 / d_hypotheses[0].model->envelope().symmetry();
        result.status = SnrStatus::no_signal;
        result.cause = SnrCause::silence;
        result.rejected_fraction = 0;
        result.pvalue = 1;
        return result;
    }

    if (d_window.mean_in_doubt()) {
        const double as_offset = best_log_density();
        d_window.centre(false);
        // Points with a mean of their own also look denser without it, so it gets a head start.
        const double own = d_hypotheses[0].model->mean_ratio();
        const bool expected = std::norm(d_window.moments().mean) > 0.15 * own / (1 + own);
        const double head_start = expected ? 1.5 * count * std::log1p(own) : 0;
        if (best_log_density() + head_start < as_offset) d_window.centre(true);
    }
    return read(identify(count));
}

/// Tries each candidate, and returns the likeliest with its carrier and likelihood estimate.
const Hypothesis& SnrEstimator::Impl::identify(std::size_t count) {
    fit_envelopes(several());
    // A weak signal's first guess needs every sample.
    const bool weak = !several() && d_hypotheses[0].envelope.std_db > 1;
    if (weak) fit_envelopes(true);
    screen(d_hypotheses, count);
    double clear_collision = 0, likeliest = -HUGE_VAL;
    for (auto& hypothesis : d_hypotheses) {
        // Once the samples sit clearly on some points, more points can only be less likely.
        if (hypothesis.model->collision() < 0.6 * clear_collision) hypothesis.plausible = false;
        if (!hypothesis.plausible) continue;
        // A short burst's radii can hide a strong signal, so look again as if it were one.
        const double guess_db = hypothesis.envelope.snr_db();
        find_carrier(hypothesis, guess_db);
        if (!hypothesis.has_line && count < 200) {
            find_carrier(hypothesis, 19);
            if (!hypothesis.has_line) find_carrier(hypothesis, guess_db);
        }
        if (hypothesis.has_carrier && (hypothesis.has_line || !several()) &&
            (several() || d_judge.worth_refining(d_window, hypothesis))) {
            const double noise = noise_share(std::max(hypothesis.guess_db, -3.0));
            refine(hypothesis, {1 - noise, noise, 0},
                   several() ? std::optional(likeliest) : std::nullopt);
            likeliest = std::max(likeliest, hypothesis.refined->log_likelihood);
            if (hypothesis.refined->converged && hypothesis.refined->clarity > 0.98) {
                clear_collision = std::max(clear_collision, hypothesis.model->collision());
            }
        }
    }
    Hypothesis& best = d_hypotheses[choose(d_hypotheses)];
    const bool had_headers =
        best.refined && best.refined->converged && refine_without_headers(best);
    const bool radii_fitted = (several() || weak) && !had_headers;
    const bool radii_needed = !best.has_line || !best.refined || !best.refined->decisive;
    if (radii_needed && !radii_fitted) fit_envelopes(true);
    best.blurred = is_blurred(best, count);
    return best;
}

SnrResult SnrEstimator::Impl::read(const Hypothesis& best) {
    SnrResult result;
    result.constellation = static_cast<std::int32_t>(&best - d_hypotheses.data());
    const auto [ladder, refined] = d_judge.climb_ladder(d_window, best);
    result.refined = refined;
    const Estimate& reading = result.refined ? best.reading() : ladder;
    result.snr_db = std::clamp(reading.snr_db(), min_snr_db, max_snr_db);
    result.std_db =
        std::hypot(reading.std_db, best.refined && !best.blurred ? best.refined->walk_doubt_db : 0);
    result.std_db = std::fmin(span_ties(d_hypotheses, best, result), max_std_db);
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
    const double threshold = 3 + 40.0 / d_window.span().size;
    const bool has_signal =
        result.std_db < max_std_db / 4 && (best.has_line || best.envelope.over_noise > threshold ||
                                           result.snr_db - 6 * reading.std_db > 0);
    const bool mismatch = ladder.mismatch || (!best.has_line && best.expected_line() > 45);
    result.status = mismatch                      ? SnrStatus::mismatch
                    : !has_signal                 ? SnrStatus::no_signal
                    : result.snr_db == max_snr_db ? SnrStatus::above_range
                                                  : SnrStatus::ok;
    result.cause = mismatch     ? SnrCause::other_points
                   : has_signal ? SnrCause::none
                                : SnrCause::noise;
    const simd::Span x = d_window.span();
    const auto set_aside = std::count_if(x.re, x.re + x.size, [](float re) { return re > 100; });
    result.rejected_fraction = static_cast<double>(set_aside) / x.size;
    result.impairments[static_cast<int>(Impairment::impulses)] = set_aside > 0;
    result.pvalue = std::erfc(std::sqrt(std::max(best.envelope.over_noise, 0.0))) / 2;
    if (has_signal) result.pvalue = std::min(result.pvalue, best.has_line ? 1e-3 : 1e-2);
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
