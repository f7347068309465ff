// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/snr/fit/examiner.h"

#include <utility>

#include "core/snr/checks/pairs.h"
#include "core/snr/checks/terms.h"
#include "core/snr/checks/window.h"
#include "core/snr/fit/doubts.h"

namespace renyi::snr {
namespace {

/// A stretch's terms are first scored on its start. With sure decisions the reading is right
/// whatever they find, and this many samples show any term that holds a tenth of the error.
constexpr std::size_t screened_if_sure = 512;
/// Otherwise the histogram sees every sample, and the scores see as many as this many kernels
/// allow.
constexpr std::size_t screened_kernels = 24576, fewest_screened = 96, most_screened = 1024;

Stretch stretch_of(const ScaledWindow& window, const Hypothesis& hypothesis, const Track& track,
                   double samples) {
    const PlainFit& plain = *hypothesis.plain;
    Stretch stretch;
    stretch.track = track;
    stretch.terms.signal = plain.signal / (1 + hypothesis.model->mean_ratio());
    stretch.terms.width = plain.noise;
    stretch.samples = track.size - window.aside(track.run());
    const double share = stretch.samples / samples;
    stretch.signal = stretch.terms.signal * track.mean_square_gain();
    stretch.error = plain.noise;
    stretch.log_variance = (std::pow(plain.std_db, 2) + std::pow(plain.walk_doubt_db, 2)) /
                           std::pow(db_per_log, 2) / share;
    stretch.outliers = share * plain.outliers;
    stretch.log_likelihood = share * plain.log_likelihood;
    return stretch;
}

/// Adds each piece's misfit per sample, unless most of it is set aside.
void add_misfits(simd::Span x, const Track& track, const simd::PieceSums* pieces, bool any_aside,
                 std::vector<float>& misfits) {
    for (std::size_t b = 0; b < track.size / track.piece; ++b) {
        const float aside = any_aside ? aside_in(x.part(b * track.piece, track.piece)) : 0;
        if (2 * aside > track.piece) continue;
        misfits.push_back((pieces[b].misfit - aside * simd::outlier_misfit) /
                          (track.piece - aside));
    }
}

}  // namespace

/// Scores the absent terms on as much of `x` as they need, and returns whether any acts.
bool Examiner::score_terms(simd::Span x, const Fit& fit, bool sure, bool brief, Stretch& stretch) {
    const std::size_t kernels = brief ? screened_kernels / 8 : screened_kernels;
    const std::size_t affordable =
        kernels / fit.alphabet->points.size() / simd::block * simd::block;
    const std::size_t count =
        std::min(x.size, std::clamp(affordable, fewest_screened, most_screened));
    // Where many points merge, the few samples at their edge hold all that there is to know. The
    // plain mixture can afford to look for them everywhere.
    if (!sure && 2 * count < std::min(x.size, most_screened)) {
        fit.model->likelihood().prepare(stretch.terms.signal, stretch.terms.width, d_mixture);
        return d_climb.screen(x, *fit.alphabet, &d_mixture, stretch);
    }
    const bool any_acts = d_climb.screen(x.part(0, count), *fit.alphabet, nullptr, stretch);
    d_points.check_use(d_climb.last_pass(), fit, stretch);
    return any_acts;
}

/// Runs a stretch's checks on its plain fit. Returns whether any asks for terms.
bool Examiner::screen(simd::Span x, Fit& fit, Stretch& stretch) {
    const bool sure =
        fit.model->likelihood().information(to_db(stretch.signal / stretch.error)).decisive();
    if (sure || in_haste(d_options))
        x.size = std::min(x.size, sure ? screened_if_sure : most_screened);
    d_aligned.assign(x, stretch.track);
    Findings& findings = stretch.findings;
    const bool open = fit.crowding(stretch.error) < Fit::closed;
    const Check by_pairs = open ? Check::structure : Check::fine_structure;
    const PairFinding pairs =
        (open ? check_structure : check_fine_structure)(d_aligned, fit, stretch.terms, d_options);
    findings[by_pairs] = pairs;
    fit.lags = pairs.lags;
    if (d_choosing && fit.rests_on_outline()) return true;

    // In a short stretch the scores would see little that the ladder does not.
    const bool brief = in_haste(d_options) || stretch.track.size < 2 * fewest_screened;
    const Finding impulses = check_impulses(stretch.outliers, stretch.samples, 1);
    const bool suspect = findings.act(by_pairs) || acts(Check::impulses, impulses);
    if (brief && sure && pairs.ideal && !suspect) return false;
    const bool scored = score_terms(x, fit, sure, brief, stretch);
    findings[Check::impulses] = impulses;  // which the plain fit counted on every sample
    if (scored || suspect) return true;

    findings[Check::shape] = d_points.check_shape(d_aligned.span(), fit, stretch, d_climb.passes());
    return findings[Check::shape].significant() && findings[Check::shape].effect_db > least_term_db;
}

/// The gain alone does not give the power of points that are used unevenly.
void Examiner::count_power(simd::Span x, const Fit& fit, Stretch& stretch) {
    const auto check = [&](double total) {
        const double signal = std::max(total - stretch.error, 1e-9);
        return std::pair(signal,
                         check_power(signal / stretch.signal, stretch.samples, *fit.alphabet));
    };
    // The window's own power, which is 1, tells whether the stretch's is worth measuring.
    Finding& finding = stretch.findings[Check::power_of_points];
    if (!finding.significant() && !check(1).second.significant()) return;
    const auto [signal, whole] = check(d_aligned.power_of(x, stretch.track));
    finding = whole;
    if (acts(Check::power_of_points, finding)) stretch.signal = signal;
}

/// Distorted points can lock a plain fit onto the wrong place in a dense lattice. Unless decisions
/// are sure, the terms start instead from noise that merges the points, where only their outline
/// counts. Returns whether they do.
bool Examiner::blur(simd::Span x, const Fit& fit, Stretch& stretch) {
    constexpr double dense_collision = 1.0 / 50, many_outliers = 0.02;
    Terms& terms = stretch.terms;
    const bool lost = stretch.outliers > many_outliers * stretch.samples ||
                      stretch.findings[Check::power_of_points].significant();
    const bool sure = !lost && fit.information(terms.width).decisive();
    if (sure || fit.model->collision() > dense_collision) return false;
    const double merged = Fit::merged * terms.signal * fit.model->spacing();
    const double power = d_aligned.power_of(x, stretch.track);
    terms.signal = std::max(power - terms.width, power / 2) / stretch.track.mean_square_gain();
    terms.width = std::max(terms.width, merged);
    return true;
}

void Examiner::fit_terms(simd::Span x, const Fit& fit, double to_beat, Stretch& stretch) {
    const Stretch start = stretch;
    const bool blurred = blur(x, fit, stretch);
    d_climb.run(x, *fit.alphabet, blurred, stretch, to_beat);

    // Outer rings show the carrier only up to their own spacing. If distortion led the search to
    // the wrong one of those aliases, the other rings turn, which looks like a shape of the noise.
    const EnvelopeModel& envelope = fit.model->envelope();
    const int symmetry = envelope.symmetry();
    if (!stretch.terms.shapes_noise() || d_options.carrier_locked ||
        envelope.harmonics(to_db(start.signal / start.error))[0].order == symmetry) {
        return;
    }
    std::vector<Track> found;
    d_carrier.find(d_climb.last_pass().corrected, {{0, start.track.size}}, envelope.sturdiest(),
                   symmetry, CarrierSearch::Mode::any_offset, found);
    const double apart =
        std::remainder(found[0].offset(symmetry) - stretch.track.offset(symmetry), 1.0 / symmetry);
    if (found.size() > 1 || !found[0].significant() || std::abs(apart) * start.track.size < 1)
        return;
    Stretch other = start;
    found[0].begin = start.track.begin;
    found[0].gains = start.track.gains;
    other.track = found[0];
    d_climb.run(x, *fit.alphabet, false, other, stretch.log_likelihood / stretch.samples);
    if (other.log_likelihood > stretch.log_likelihood) {
        stretch = std::move(other);
    } else {
        d_climb.measure(x, *fit.alphabet, stretch);
    }
}

/// Runs again, on the last pass, the checks that the terms should have satisfied.
void Examiner::test_terms(const Fit& fit, Stretch& stretch) {
    const Pass& pass = d_climb.last_pass();
    d_points.check_use(pass, fit, stretch);
    d_aligned.assign(pass.corrected, stretch.track);
    Findings& findings = stretch.findings;
    findings[Check::shape] = d_points.check_shape(d_aligned.span(), fit, stretch, d_climb.passes());
    findings[Check::fine_structure] = {};
    if (fit.crowding(stretch.terms.thermal_power()) > Fit::closed) {
        findings[Check::fine_structure] =
            check_fine_structure(d_aligned, fit, stretch.terms, d_options);
    }
}

Fit Examiner::examine(const ScaledWindow& window, simd::Span flat, Hypothesis& hypothesis,
                      double to_beat) {
    Fit fit;
    static_cast<Estimate&>(fit) = hypothesis.reading();
    fit.candidate = hypothesis.candidate;
    fit.model = hypothesis.model.get();
    fit.random = fit.thermal = fit.noise;
    fit.findings[Check::carrier] = {hypothesis.log_p_hidden(), max_std_db};
    const auto by_radii = [&] {
        static_cast<Estimate&>(fit) = hypothesis.envelope;
        fit.std_db = std::max(fit.std_db, hypothesis.envelope.upward_std_db);
        fit.evidence = hypothesis.evidence_of_radii();
        d_points.check_rings(flat, fit);
        return fit;
    };
    if (!hypothesis.plain) return by_radii();

    const PlainFit& plain = *hypothesis.plain;
    if (!hypothesis.alphabet) {
        const auto& symbols = hypothesis.model->likelihood().symbols();
        hypothesis.alphabet = {symbols, {}, warp_moments(symbols), hypothesis.symmetry()};
    }
    fit.alphabet = &*hypothesis.alphabet;
    fit.findings[Check::fading] = plain.fading;

    double samples = 0;
    for (const Track& track : hypothesis.tracks) {
        samples += track.found ? track.size - window.aside(track.run()) : 0;
    }
    const simd::PieceSums* pieces = plain.pieces.data();
    d_misfits.clear();
    fit.evidence = -hypothesis.handicap;
    for (const Track& track : hypothesis.tracks) {
        if (!track.found) continue;
        const simd::PieceSums* own = std::exchange(pieces, pieces + track.phases.size());
        if (window.aside(track.run()) + simd::block > track.size) continue;
        Stretch stretch = stretch_of(window, hypothesis, track, samples);
        const simd::Span x = window.span().part(track.begin, track.size);
        if (screen(x, fit, stretch)) {
            fit_terms(x, fit, to_beat / samples, stretch);
            const Pass& pass = d_climb.last_pass();
            add_misfits(pass.corrected, track, pass.pieces->data(), true, d_misfits);
            test_terms(fit, stretch);
        } else {
            add_misfits(x, track, own, window.aside() > 0, d_misfits);
            count_power(x, fit, stretch);
        }
        // The plain fit's sums go with its own SNR. Fast phase noise is jitter too, of which a loop
        // follows about half.
        stretch.jitter =
            loop_jitter(own, track, fit.information(plain.noise), plain.signal / plain.noise);
        if (stretch.terms.has(Check::phase_noise)) {
            stretch.jitter +=
                stretch.terms.powers(
                    fit.alphabet->moments)[static_cast<int>(Impairment::phase_noise)] /
                2;
        }
        fit.evidence += stretch.log_likelihood;
        fit.stretches.push_back(std::move(stretch));
    }
    if (fit.stretches.empty()) return by_radii();
    fit.sum_stretches();
    fit.signal *= 1 + fit.model->mean_ratio();
    fit.findings[Check::steadiness] =
        check_steadiness(d_misfits, fit, samples, hypothesis.fades_deeply);
    return fit;
}

void Examiner::read_entropy(const ScaledWindow& window, simd::Span flat,
                            const Hypothesis& hypothesis, Fit& fit) {
    d_aligned.reset(flat.size);
    for (const Stretch& stretch : fit.stretches) {
        d_aligned.add(window.span().part(stretch.track.begin, stretch.track.size), stretch.track);
    }
    if (fit.stretches.empty()) {
        Track still;
        still.phases.resize(simd::blocks_in(flat.size));
        d_aligned.add(flat, still);
    }
    LadderFit ladder = entropy_estimate(d_aligned, *fit.model, d_options);
    if (hypothesis.plain) ladder.noise /= 1 - hypothesis.plain->noise_taken;
    // Sure decisions give the signal's power however the points are used.
    if (!ladder.ideal && fit.information(fit.noise).decisive()) ladder.signal = fit.signal;
    // Where no term gives the error a structure, a gap between the two is the ladder's own error.
    Finding& gap = fit.findings[Check::entropy] = check_entropy(ladder, fit);
    if (gap.significant() && fit.thermal > fit.noise * from_db(-least_term_db)) {
        ladder.std_db = std::max(ladder.std_db, std::exchange(gap.effect_db, 0) / 2);
    }
    fit.lags = ladder.lags;
    fit.by_entropy = true;
    static_cast<Estimate&>(fit) = ladder;
}

}  // namespace renyi::snr
