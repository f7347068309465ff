// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/snr/fit/term_climb.h"

#include <utility>

#include "core/snr/checks/terms.h"
#include "core/snr/fit/reading.h"
#include "core/snr/fit/rings.h"

namespace renyi::snr {
namespace {

namespace parameter = simd::parameter;

/// Most fits take about ten passes. The noise is held for no more than the first few.
constexpr int most_passes = 60, most_held = 8;
/// Levenberg and Marquardt's schedule. With a caution of 1 a step is sure to rise, so far beyond
/// that nothing will.
constexpr double least_caution = 0.03, most_caution = 8, caution_growth = 6, caution_decay = 3;

/// How one pass of a climb went, in log likelihood.
struct Progress {
    /// A rise too small to matter: a fifth of a percent of the error where the points are clear,
    /// and its own scatter where they are not.
    double slight = 0;
    double gained = 0;  ///< by the last step
    double rise = 0;    ///< that the terms' next step should bring

    /// The tracks' smoothing and the samples lost at the ends cost a little, but not this much.
    bool overshot() const { return !(gained > -5 * slight); }
    /// What is left to gain is then too little to pass for another term.
    double settled_rise() const { return 10 * slight; }
    bool has_stalled() const { return std::abs(gained) < slight / 2; }
    bool is_at_top(const Followed& tracks) const {
        return rise < 2 * slight && tracks.rise < slight + tracks.wander / 10;
    }
    /// Each term that is yet to settle may bring several times its first step's rise.
    bool can_gain(double wanted) const {
        return wanted <= 10 * (rise + std::abs(gained) + 5 * slight);
    }
};

/// Whether a full step would still change the reading, as it can for little gain where only a few
/// of the points show a term.
bool reading_moves(const Scoring& scoring, const Terms& terms, const WarpMoments& moments) {
    Terms moved = terms;
    moved.move(scoring.step(Scoring::Matrix::Zero()), moments);
    return scoring.rise() > 1 &&
           std::abs(to_db(moved.error_ratio(moments) / terms.error_ratio(moments))) > least_term_db;
}

/// One step of expectation and maximisation.
void step_outliers(const Pass& pass, Terms& terms) {
    constexpr double most_share = 0.25, least_reach = 2;
    const auto map = [&](const float* plane) {
        return Eigen::ArrayXf::Map(plane, pass.corrected.size);
    };
    const auto power = map(pass.corrected.re).square() + map(pass.corrected.im).square();
    const double outliers = std::max(pass.outliers(), 1.0);
    const double energy =
        (power < aside_power).select(power * (1 - map(pass.samples.weight)), 0).sum();
    // An even spread over e times their mean power is as likely as a Gaussian one.
    terms.outliers = {std::min(outliers / pass.used, most_share),
                      std::clamp(M_E * energy / outliers, least_reach, Outliers().reach)};
}

/// Moves the scored terms and the tracks. `caution` is the share of known symbols' information
/// that shortens the step.
Followed step(const Pass& pass, const Alphabet& alphabet, double caution, Stretch& next) {
    const double samples = pass.errors.samples;
    const Scoring::Matrix more = caution * samples * pass.known_information;
    constexpr double longest_noise_step = 0.7;
    Parameters step = pass.scoring.step(more);
    step *= std::min(1.0, longest_noise_step / (std::abs(step[parameter::noise]) + 1e-9));
    // The width that this error calls for is always a safe step.
    const double noise = step[parameter::noise], safe = std::log(pass.fullness);
    if (noise * safe > 0 && std::abs(noise) < std::abs(safe)) step[parameter::noise] = safe;
    if (next.terms.has(Check::impulses)) step_outliers(pass, next.terms);
    Information information;
    const auto along = [&](std::complex<float> change) {
        const Parameters direction = pass.along_points(change);
        return (pass.scoring.information(direction) + direction.dot(more * direction)) / samples;
    };
    information.gain = along(1);
    information.phase = along({0, 1});
    information.phase_growth = 2 - pass.errors.share;
    information.shift = (pass.errors.information + pass.errors.caution) * next.terms.width;
    const double turn = next.terms.move(step, alphabet.moments);

    Followed followed;
    Track& track = next.track;
    if (track.gains.empty()) {
        const Finding fading = check_fading(*pass.pieces, track.piece, information,
                                            next.terms.signal / next.terms.random_power());
        if (acts(Check::fading, fading)) {
            next.findings[Check::fading] = fading;
            track.gains.assign(track.phases.size(), 1);
        }
    }
    follow_dc(track, pass.sums, information, pass.mixture->scale, alphabet.symmetry, followed);
    follow_phase(track, pass.pieces->data(), information, turn, followed);
    follow_gain(track, pass.pieces->data(), information, Scores(pass.sums).gain / track.size,
                followed);
    return followed;
}

}  // namespace

bool TermClimb::screen(simd::Span x, const Alphabet& alphabet, const simd::Mixture* plain,
                       Stretch& stretch) {
    measure(x, alphabet, stretch, plain);
    if (turn_to_image(d_pass, alphabet.symmetry, stretch.track))
        measure(x, alphabet, stretch, plain);
    d_pass.scoring.set_free(parameter::noise, 1);
    double rise = 0;
    Corrector& corrector = d_passes.corrector();
    Findings& findings = stretch.findings;
    findings[Check::tone] = corrector.step_tones(d_pass.errors, stretch.track, alphabet.symmetry,
                                                 false, stretch.terms, rise);
    findings[Check::echo] = corrector.step_echoes(d_pass.errors, false, stretch.terms, rise);
    return check_absent_terms(d_pass, stretch) || findings.act(Check::tone) ||
           findings.act(Check::echo);
}

double TermClimb::step_corrections(int symmetry, double settled_rise, Stretch& next) {
    Corrector& corrector = d_passes.corrector();
    const Terms before = next.terms;
    double rise = 0;
    const Finding tone =
        corrector.step_tones(d_pass.errors, next.track, symmetry, true, next.terms, rise);
    // A tone correlates at every lag, so echoes wait until it is out.
    const Finding echo =
        corrector.step_echoes(d_pass.errors, rise < settled_rise, next.terms, rise);
    if (!before.has(Check::tone)) next.findings[Check::tone] = tone;
    if (!before.has(Check::echo)) next.findings[Check::echo] = echo;
    return rise;
}

void TermClimb::climb(simd::Span x, const Alphabet& alphabet, bool hold_noise, double to_beat,
                      Stretch& stretch) {
    Pass& pass = d_pass;
    Stretch before = stretch;
    double caution = least_caution * caution_decay, tracks_rise = HUGE_VAL, height = -HUGE_VAL;
    for (int i = 1;; ++i) {
        measure(x, alphabet, stretch);
        Progress progress{1 + 0.002 * pass.used * std::pow(pass.errors.share, 2),
                          (pass.log_likelihood - height) * pass.used};
        const bool overshot = i > 1 && progress.overshot();
        if (overshot) measure(x, alphabet, stretch = before);
        if (!stretch.terms.has(Check::transmitter_iq) &&
            turn_to_image(pass, alphabet.symmetry, stretch.track)) {
            measure(x, alphabet, stretch);
        }
        height = pass.log_likelihood;
        if (!hold_noise) pass.scoring.set_free(parameter::noise, 1);

        caution =
            overshot ? std::max(least_caution, caution_growth * caution) : caution / caution_decay;
        const double slack = std::max(0.0, 1 - pass.fullness);
        const double shortening = caution + slack * std::max(slack, pass.errors.share);
        pass.errors.caution = shortening / stretch.terms.width;

        Stretch next = stretch;
        progress.rise = step_corrections(alphabet.symmetry, progress.settled_rise(), next);
        const bool settled =
            progress.rise + pass.scoring.rise() + tracks_rise < progress.settled_rise() ||
            (!overshot && progress.gained < progress.slight) || i > most_passes / 2;
        const bool waiting = check_absent_terms(pass, next) && !settled;
        admit_term(pass, settled && !hold_noise, next);
        const Followed followed = step(pass, alphabet, shortening, next);
        progress.rise += pass.scoring.rise();
        tracks_rise = followed.rise - followed.wander;

        const bool grown = next.terms.fitted != stretch.terms.fitted ||
                           next.terms.tones.size() != stretch.terms.tones.size();
        const bool under_way = hold_noise || overshot;
        const bool finished = !under_way && !waiting && !grown &&
                              !reading_moves(pass.scoring, stretch.terms, alphabet.moments) &&
                              (progress.is_at_top(followed) || (i > 3 && progress.has_stalled()));
        const bool beaten =
            !under_way && i > 2 && !progress.can_gain((to_beat - height) * pass.used);
        if (finished || beaten || caution > most_caution || i == most_passes) {
            if (!grown) stretch.findings = next.findings;
            read_stretch(x, pass, followed, alphabet, stretch);
            drop_idle_shapes(pass, stretch.terms);
            return;
        }
        if (hold_noise && (i >= most_held || (!grown && progress.rise < progress.settled_rise()))) {
            hold_noise = false;
            height = -HUGE_VAL;
        }
        before = std::exchange(stretch, std::move(next));
    }
}

void TermClimb::run(simd::Span x, const Alphabet& alphabet, bool hold_noise, Stretch& stretch,
                    double to_beat) {
    climb(x, alphabet, hold_noise, to_beat, stretch);
    if (!stretch.terms.compresses()) return;
    const std::vector<RingWarp> warps = like_warps(alphabet.points, stretch.terms.warp);
    if (warps.empty()) return;
    if (!warps[0].as_given) {
        Stretch other = stretch;
        const double turn = other.terms.set_warp(warps[0].warp, alphabet.moments);
        for (double& phase : other.track.phases) phase += turn;
        other.track.leak *= std::polar<float>(1, -turn);
        other.terms.add(Check::saturation);
        climb(x, alphabet, false, to_beat, other);
        // The two fit alike, unless an image of the symbols tells them apart.
        constexpr double alike = 30;
        if (other.log_likelihood > stretch.log_likelihood - alike) {
            stretch = std::move(other);
        } else {
            measure(x, alphabet, stretch);
        }
    }
    // The error bar covers each other labelling, at two standard errors or as many as it is
    // unlikely.
    for (const RingWarp& like : warps) {
        Terms other = stretch.terms;
        other.set_warp(like.warp, alphabet.moments);
        const double apart = std::log(other.error_ratio(alphabet.moments) /
                                      stretch.terms.error_ratio(alphabet.moments));
        stretch.log_variance =
            std::max(stretch.log_variance, apart * apart / (4 + like.surprise - warps[0].surprise));
    }
}

}  // namespace renyi::snr
