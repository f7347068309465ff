// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/snr/fit/fitter.h"

#include "core/dsp/laws.h"
#include "core/snr/checks/window.h"
#include "core/snr/fit/disturbances.h"
#include "core/snr/fit/doubts.h"
#include "core/snr/fit/keying.h"
#include "core/snr/fit/relock.h"

namespace renyi::snr {

Fitter::Fitter(const std::vector<Constellation>& candidates, SnrOptions options)
    : d_options(options),
      d_hypotheses(hypotheses_for(candidates)),
      d_candidates(candidates),
      d_examiner(options, candidates.size() > 1) {
    for (const auto& hypothesis : d_hypotheses) {
        const double mean = hypothesis.model->mean_ratio();
        d_limits.peak =
            std::max(d_limits.peak, hypothesis.model->peak_power() * (1 + mean) + Outliers().reach);
        // Data so unbalanced that nine symbols in ten are the same give a ratio of under 2.
        d_limits.mean = std::max(d_limits.mean, 5 + 2 * mean);
    }
}

ScaledWindow::Content Fitter::load(const std::complex<float>* samples, std::size_t count) {
    const auto content = d_window.load(samples, count, d_limits);
    return content == ScaledWindow::Content::samples ? d_levels.measure(d_window) : content;
}

/// Fits each candidate's radii. Unless `whole`, a part of the window gives a first guess.
void Fitter::fit_radii(std::vector<Hypothesis>& hypotheses, bool whole) {
    constexpr std::size_t piece = 128, pieces = 4;
    RadiusCounts counts{};
    d_whole_radii = whole || d_flat.size <= 2 * piece * pieces || d_window.in_gaps() > 0;
    if (d_whole_radii) {
        simd::count_radii(d_flat, bins_per_unit, counts.data());
    } else {
        for (std::size_t i = 0; i < pieces; ++i) {
            simd::count_radii(d_flat.part(d_flat.size / pieces * i, piece), bins_per_unit,
                              counts.data());
        }
    }
    for (auto& hypothesis : hypotheses) {
        hypothesis.envelope = hypothesis.model->envelope().fit(counts);
        hypothesis.envelope.log_likelihood -= d_levels.log_flattening();
    }
}

/// A mean is a DC offset, or belongs to unbalanced data. The radii fit better one way.
void Fitter::choose_centre() {
    const double count = d_window.span().size - d_window.aside();
    const auto log_density = [&] {
        d_flat = d_levels.flattened(d_window);
        fit_radii(true);
        double best = -HUGE_VAL;
        for (const auto& hypothesis : d_hypotheses) {
            best = std::max(best, hypothesis.envelope.log_likelihood);
        }
        return best - count * std::log(d_window.unit());
    };
    const double as_offset = log_density();
    d_window.centre(false);
    // Points with a mean of their own also look denser without it, so if a fair part of that mean
    // is there, it gets a head start.
    constexpr double fair_part = 0.15;
    const double own = d_hypotheses[0].model->mean_ratio();
    const bool expected = std::norm(d_window.moments().mean) > fair_part * own / (1 + own);
    const double head_start = expected ? 1.5 * count * std::log1p(own) : 0;
    if (log_density() + head_start < as_offset) d_window.centre(true);
}

void Fitter::find_carrier(Hypothesis& hypothesis, const std::vector<Harmonic>& harmonics) {
    using Mode = CarrierSearch::Mode;
    const Mode mode = !d_options.carrier_locked ? Mode::any_offset
                      : in_haste(d_options)     ? Mode::brief
                                                : Mode::locked;
    d_carrier.find(d_flat, d_levels.runs(), harmonics, hypothesis.symmetry(), mode,
                   hypothesis.tracks);
    double found = 0, significant = 0, samples = 0;
    for (Track& track : hypothesis.tracks) {
        track.has_dc = d_window.centred();
        d_levels.start(track, std::min(hypothesis.envelope.noise, 0.5));
        samples += track.size;
        found += track.found ? track.size : 0;
        significant += track.significant() ? track.size : 0;
    }
    hypothesis.fades_deeply = d_levels.fades_deeply();
    hypothesis.has_carrier = found >= 0.9 * samples;
    hypothesis.has_line = significant >= 0.5 * samples;
}

void Fitter::climb(Hypothesis& hypothesis, const Estimate& start, std::optional<double> to_beat) {
    hypothesis.plain = d_climb.run(hypothesis.model->likelihood(), hypothesis.symmetry(), d_window,
                                   start, hypothesis.tracks, to_beat);
}

/// Looks for the carrier of a signal at about this SNR, and fits the plain model if one shows.
void Fitter::try_plain(Hypothesis& hypothesis, double snr_db, std::optional<double> to_beat) {
    // A short burst's radii can hide a strong signal, so look again as if it were one. And where
    // the periodogram lacks a peak that should be twice as high as needed, try the sturdiest line.
    constexpr std::size_t short_burst = 200, most_relocked = 600;
    constexpr double strong_db = 19, plain_line = 30, weakest_start_db = -3;
    hypothesis.plain.reset();
    const EnvelopeModel& envelope = hypothesis.model->envelope();
    const auto& expected = envelope.harmonics(std::max(snr_db, 0.0));
    find_carrier(hypothesis, expected);
    const bool has_rings = hypothesis.model->peak_power() > 1.01;
    const bool is_short = d_flat.size < short_burst;
    if (!hypothesis.has_line &&
        (is_short ||
         (has_rings && expected[0].strength * hypothesis.tracks[0].size > plain_line))) {
        const std::vector<Track> weak = hypothesis.tracks;
        const bool had_carrier = hypothesis.has_carrier;
        find_carrier(hypothesis, is_short ? envelope.harmonics(strong_db) : envelope.sturdiest());
        if (!hypothesis.has_line) {
            hypothesis.tracks = weak;
            hypothesis.has_carrier = had_carrier;
        }
    }
    if (!hypothesis.has_carrier || (to_beat && !hypothesis.has_line)) return;
    const double noise = noise_share(std::max(snr_db, weakest_start_db));
    const Track first = hypothesis.tracks[0].size <= most_relocked ? hypothesis.tracks[0] : Track{};
    climb(hypothesis, {1 - noise, noise, 0}, to_beat);
    relock(d_climb, d_window, first, d_options.carrier_locked, hypothesis);
}

/// Fits the plain model of each plausible candidate, and returns the likeliest.
Hypothesis& Fitter::identify(std::vector<Hypothesis>& hypotheses, std::vector<Claim>& claims) {
    const bool compared = hypotheses.size() > 1;
    fit_radii(hypotheses, compared);
    // A weak signal's first guess needs every sample.
    if (!d_whole_radii && hypotheses[0].envelope.std_db > 1) fit_radii(hypotheses, true);
    screen(hypotheses, d_flat.size);
    Hypothesis* best = nullptr;
    double clear_collision = 0;
    for (auto& hypothesis : hypotheses) {
        // Once the samples sit clearly on some points, twice as many can only be less likely.
        if (!hypothesis.plausible || hypothesis.model->collision() < 0.6 * clear_collision)
            continue;
        try_plain(hypothesis, hypothesis.envelope.snr_db(),
                  compared ? std::optional(best ? best->evidence() : -HUGE_VAL) : std::nullopt);
        claims.push_back({hypothesis.reading(), hypothesis.evidence()});
        if (best == nullptr || hypothesis.evidence() > best->evidence()) best = &hypothesis;
        if (hypothesis.plain && hypothesis.plain->converged &&
            hypothesis.plain->clarity > sure_clarity) {
            clear_collision = std::max(clear_collision, hypothesis.model->collision());
        }
    }
    return *best;
}

/// Returns whether any run was disturbed that is no header.
bool Fitter::set_disturbances_aside(Hypothesis& hypothesis) {
    auto [runs, others] = find_disturbances(d_window, hypothesis.model->likelihood(),
                                            hypothesis.tracks, *hypothesis.plain);
    // More than a quarter of headers, or a twentieth of the rest, is no exception to the window
    // but a part of it. A short window may still lose what one splice spoils.
    constexpr std::size_t one_splice = 192;
    const std::size_t count = d_flat.size;
    if (4 * samples_in(runs) > count) runs.clear();
    if (samples_in(others) <= std::max(count / 20, std::min(one_splice, count / 4))) {
        runs.insert(runs.end(), others.begin(), others.end());
    }
    if (!runs.empty()) {
        d_window.set_aside(runs);
        d_flat = d_levels.flattened(d_window);
        d_whole_radii = false;
        climb(hypothesis, Estimate(*hypothesis.plain),
              several() ? std::optional(-HUGE_VAL) : std::nullopt);
    }
    return !others.empty();
}

/// Distortion misleads the radii and the plain model, so each family gets its terms too.
void Fitter::contest(const Hypothesis& first, Fit& best, std::vector<Claim>& claims) {
    if (!d_whole_radii) fit_radii(true);
    claims.assign(1, {best, best.evidence});
    for (auto& hypothesis : d_hypotheses) {
        const bool heads_family = &d_hypotheses[hypothesis.family] == &hypothesis;
        if (&hypothesis == &first || !heads_family) continue;
        if (!could_beat(*hypothesis.model, best, *first.model)) continue;
        try_plain(hypothesis, hypothesis.envelope.snr_db(), -HUGE_VAL);
        if (!hypothesis.plain) continue;
        Fit fit = d_examiner.examine(d_window, d_flat, hypothesis, best.evidence);
        if (!is_credible(fit)) continue;
        // Compression hides a code rate's ring ratios, so the two are then equally likely.
        if (&d_hypotheses[first.family] == &hypothesis && best.candidate == first.candidate &&
            best.any_terms(&Terms::compresses)) {
            claims[0].evidence = best.evidence = std::min(best.evidence, fit.evidence - 1);
        }
        claims.push_back({fit, fit.evidence});
        if (fit.evidence > best.evidence) best = std::move(fit);
    }
}

/// A warp or a shape of the noise can imitate other points. A standard constellation that fits
/// better with neither gives that away.
Finding Fitter::check_rivals(const Fit& fit) {
    if (!fit.any_terms(&Terms::compresses) && !fit.any_terms(&Terms::shapes_noise)) return {};
    if (!d_rivals) d_rivals = hypotheses_for(rivals_of(d_candidates));
    if (d_rivals->size() < 2) return {};
    std::vector<Claim> claims;
    const Hypothesis& rival = identify(*d_rivals, claims);
    // A likelihood ratio exceeds t with a chance of at most 1 / t. A stretch without terms has no
    // likelihood worked out, so those that have one stand for all.
    double samples = 0, evidence = 0;
    for (const Stretch& stretch : fit.stretches) {
        if (stretch.terms.fitted.none()) continue;
        samples += stretch.samples;
        evidence += stretch.log_likelihood;
    }
    evidence *= (d_flat.size - d_window.aside()) / samples;
    return {log_best_of(evidence - rival.evidence(), d_rivals->size()),
            std::abs(rival.reading().snr_db() - fit.snr_db())};
}

Fit Fitter::fit() {
    if (d_window.mean_in_doubt()) choose_centre();
    d_flat = d_levels.flattened(d_window);
    std::vector<Claim> claims;
    Hypothesis* best = &identify(d_hypotheses, claims);
    const bool disturbed = best->plain && set_disturbances_aside(*best);

    if (!d_whole_radii && !(best->plain && best->has_line)) fit_radii(true);
    // A line that noise could have given must also fit better than no carrier does.
    if (best->plain && !best->has_line) {
        climb(*best, Estimate(*best->plain), -HUGE_VAL);
        if (best->evidence() < best->evidence_of_radii()) best->plain.reset();
    }
    Fit fit = d_examiner.examine(d_window, d_flat, *best);

    const Finding whiteness =
        several() || fit.has_terms() ? check_whiteness(d_window, d_flat) : Finding{};
    if (several()) {
        const bool other_line =
            !best->has_line && std::any_of(d_hypotheses.begin(), d_hypotheses.end(),
                                           [](auto& other) { return other.has_line; });
        if (fit.has_terms() || fit.rests_on_outline() || other_line ||
            has_objection(fit.findings) || acts(Check::whiteness, whiteness)) {
            contest(*best, fit, claims);
            best = &*std::find_if(d_hypotheses.begin(), d_hypotheses.end(),
                                  [&](auto& other) { return other.candidate == fit.candidate; });
        }
    }
    fit.findings[Check::whiteness] = whiteness;
    fit.findings[Check::rivals] = check_rivals(fit);
    fit.disturbed = disturbed;
    if (d_levels.fades()) fit.findings[Check::fading] = d_levels.finding();
    fit.log_p_noise = log_p_noise(*best, d_flat.size, several());
    if (!d_options.refine) d_examiner.read_entropy(d_window, d_flat, *best, fit);
    fit.std_db = std::hypot(
        span_ties(claims, fit), several() ? disguise_db(fit) : 0,
        fit.stretches.empty() ? unseen_phase_noise_db(d_hypotheses, d_flat.size, fit) : 0);
    claim_mean(d_window, *best, fit);
    count_duty(d_window, fit);
    return fit;
}

}  // namespace renyi::snr
