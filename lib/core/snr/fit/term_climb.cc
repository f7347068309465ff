// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/snr/fit/term_climb.h"

#include <numeric>
#include <utility>

#include "core/dsp/laws.h"
#include "core/simd/products.h"
#include "core/snr/fit/plain.h"
#include "core/snr/fit/rings.h"

namespace renyi::snr {
namespace {

namespace parameter = simd::parameter;

constexpr int most_passes = 60;
constexpr int warp_places[] = {parameter::gain, parameter::image, parameter::cubic,
                               parameter::quintic};

/// A term whose scores come from the kernel.
struct ScoredTerm {
    Check check;
    int place, size;
    /// With a share f of the error, its chi-square is about n (f^order) / cost.
    int order;
    double cost;
};

/// The noise's shape can stand in for any other term, so it comes last.
constexpr ScoredTerm scored_terms[] = {
    {Check::receiver_iq, parameter::mirror, 2, 1, 0.5},
    {Check::transmitter_iq, parameter::image, 2, 1, 0.5},
    {Check::compression, parameter::cubic, 2, 1, 0.5},
    {Check::saturation, parameter::cubic, 4, 1, 0.5},
    {Check::phase_noise, parameter::spread, 1, 2, 1},
    {Check::interference, parameter::ring, 1, 4, 4},
};

std::size_t aside_in(simd::Span x) {
    return (Eigen::ArrayXf::Map(x.re, x.size).square() > aside_power).count();
}

/// The information per sample that known symbols would give. Newton's method with this much is
/// expectation and maximisation, which is slow and sure.
Scoring::Matrix known_information(const simd::WarpedMixture& mixture, const WarpMoments& moments) {
    Scoring::Matrix information = Scoring::Matrix::Zero();
    for (int i = 0; i < 4; ++i) {
        for (int j = 0; j < 4; ++j) {
            const auto moment = 2 * M_LN2 * moments(i, j);
            information.block<2, 2>(warp_places[i], warp_places[j]) << moment.real(),
                -moment.imag(), moment.imag(), moment.real();
        }
    }
    Eigen::Vector4cd warp;
    for (int i = 0; i < 4; ++i) warp[i] = mixture.warp[i];
    const double power = std::norm((moments * warp)[0]);
    information.diagonal().segment<2>(parameter::mirror).setConstant(2 * M_LN2 * power);
    information(parameter::spread, parameter::spread) =
        std::pow(power / (1 + mixture.spread * power), 2) / 2;
    information(parameter::ring, parameter::ring) = 0.2;
    information(parameter::noise, parameter::noise) = 0.3;
    return information;
}

/// Whether a full step would still change the reading, as it can for little gain where only a few
/// of the points show a term.
bool reading_moves(const Scoring& scoring, const Terms& terms, const WarpMoments& moments) {
    Terms moved = terms;
    moved.move(scoring.step(Scoring::Matrix::Zero()), moments);
    return scoring.rise() > 1 &&
           std::abs(to_db(moved.error_ratio(moments) / terms.error_ratio(moments))) > least_term_db;
}

/// The step that multiplies all of the points by 1 + change.
Parameters along_points(const simd::WarpedMixture& mixture, std::complex<float> change) {
    Parameters direction = Parameters::Zero();
    for (int i = 0; i < 4; ++i) {
        direction[warp_places[i]] = (change * mixture.warp[i]).real();
        direction[warp_places[i] + 1] = (change * mixture.warp[i]).imag();
    }
    return direction;
}

}  // namespace

Finding check_impulses(double outliers, double samples, double share) {
    // An outlier that passed for noise would hold ten times the noise's power.
    return {log_poisson_tail(outliers, Outliers().share * samples),
            to_db(1 + 10 * outliers / samples / share)};
}

void TermClimb::prepare_planes(std::size_t count) {
    std::array<float*, 2 * std::tuple_size_v<decltype(d_planes)>> rows{};
    for (std::size_t i = 0; i < d_planes.size(); ++i) {
        d_planes[i].resize(count);
        rows[2 * i] = d_planes[i].re();
        rows[2 * i + 1] = d_planes[i].im();
    }
    d_samples = {rows[0], rows[1], rows[2], rows[3], rows[4], rows[5], rows[6], {}};
    std::copy_n(rows.begin() + 7, parameter::count, d_samples.scores.begin());
    d_pieces.resize(simd::blocks_in(count));
}

TermClimb::Pass TermClimb::measure(simd::Span x, const Alphabet& alphabet, const Stretch& stretch,
                                   bool hold_noise, const simd::Mixture* plain) {
    const Terms& terms = stretch.terms;
    prepare_planes(x.size);
    d_corrected = d_corrector.apply(x, terms);
    terms.prepare(d_mixture);
    d_mixture.points = alphabet.points;
    if (alphabet.points.empty()) d_mixture.sent = alphabet.sent.part(stretch.track.begin, x.size);

    Pass pass;
    const simd::Alignment alignment = d_buffer.alignment(stretch.track, x.size);
    pass.sums =
        plain != nullptr
            ? simd::posterior_sums(d_corrected, alignment, *plain, d_mixture.warp[0].real(),
                                   d_samples, d_pieces.data())
            : simd::posterior_sums(d_corrected, alignment, d_mixture, d_samples, d_pieces.data());
    d_pieces.resize((x.size + stretch.track.piece - 1) / stretch.track.piece);
    const double aside = aside_in(d_corrected), weight = pass.sums.weight + 1e-9;
    pass.used = x.size - aside + 1e-9;
    if (terms.ring == 0) pass.fullness = M_LN2 * pass.sums.squared_error / weight + 1e-9;
    pass.log_likelihood =
        (pass.sums.log_kernel - aside * std::log(d_mixture.outlier_level)) / pass.used +
        std::log((1 - terms.outliers.share) / terms.width) + Corrector::log_jacobian(terms);

    const simd::Span errors{d_samples.error_re, d_samples.error_im, x.size};
    const double per_error = M_LN2 * d_mixture.scale;
    const double information =
        per_error * per_error * simd::inner_product(errors, errors).real() / weight + 1e-30;
    pass.errors = {errors,
                   weight,
                   per_error,
                   information,
                   std::min(1.0, information * terms.random_power() / pass.fullness),
                   0};

    // Where points merge, a score comes from a few samples at their edge. If those are missing by
    // chance, its variance would be too, so some samples' worth of information is added.
    constexpr double floor_samples = 12;
    pass.scoring = Scoring(
        d_samples, x.size,
        std::min(floor_samples, weight / 8) * known_information(d_mixture, alphabet.moments));
    pass.scoring.set_free(parameter::gain, 2);
    if (!hold_noise) pass.scoring.set_free(parameter::noise, 1);
    for (const ScoredTerm& term : scored_terms) {
        if (terms.has(term.check)) pass.scoring.set_free(term.place, term.size);
    }
    return pass;
}

/// A transmitter's image stands still at only one alias of the carrier. Moves the track there if
/// it shows at another, and returns whether it did.
bool TermClimb::turn_to_image(const Pass& pass, int symmetry, Track& track) const {
    const int aliases = std::gcd(symmetry, static_cast<int>(simd::block)) / 2;
    if (aliases < 2 || track.has_leak) return false;
    using Block = Eigen::Array<float, simd::block, 1>;
    Block re = Block::Zero(), im = Block::Zero();
    for (std::size_t i = 0; i < d_corrected.size; i += simd::block) {
        re += Block::Map(d_samples.scores[parameter::image] + i);
        im += Block::Map(d_samples.scores[parameter::image + 1] + i);
    }
    std::array<std::complex<float>, simd::block> folded;
    for (std::size_t i = 0; i < simd::block; ++i) folded[i] = {re[i], im[i]};
    const auto [score, alias] = strongest_alias(folded, aliases);
    const double variance = pass.scoring.information(Parameters::Unit(parameter::image)) +
                            pass.scoring.information(Parameters::Unit(parameter::image + 1));
    if (alias == 0 || !Finding{log_best_of(-std::norm(score) / variance, aliases)}.significant()) {
        return false;
    }
    track.frequency += alias / (2.0 * aliases);
    return true;
}

/// Returns whether a check acts. If `admit`, the term with the most evidence is added: one that
/// shapes the noise only once the others are `settled`.
bool TermClimb::check_terms(Pass& pass, bool admit, bool settled, Stretch& stretch) const {
    Terms& terms = stretch.terms;
    const double samples = pass.errors.samples, outliers = pass.used - samples;
    if (!terms.has(Check::impulses)) {
        stretch.findings[Check::impulses] = check_impulses(outliers, pass.used, pass.errors.share);
    }
    const bool impulsive = !terms.has(Check::impulses) && stretch.findings.act(Check::impulses);

    const ScoredTerm* best = nullptr;
    double most = 0;
    for (const ScoredTerm& term : scored_terms) {
        if (terms.has(term.check)) continue;
        if (term.order > 1 && !pass.scoring.is_free(parameter::noise)) continue;
        if (term.check == Check::compression && terms.has(Check::saturation)) continue;
        const auto [chi_square, freedom] = Scoring(pass.scoring).set_free(term.place, term.size);
        const bool backwards =
            term.check == Check::phase_noise && pass.scoring.score(term.place) < 0;
        const double share = std::pow(term.cost * chi_square / samples, 1.0 / term.order);
        Finding& finding = stretch.findings[term.check];
        finding = {backwards ? 0 : log_chi_square_tail(chi_square, freedom),
                   to_db(1 + share / pass.errors.share)};
        // On a still carrier, only the noise's shape tells one end's IQ imbalance from the other's.
        const bool second_iq =
            (term.check == Check::receiver_iq && terms.has(Check::transmitter_iq)) ||
            (term.check == Check::transmitter_iq && terms.has(Check::receiver_iq));
        const bool waits =
            admit && (term.check == Check::interference ? best || impulsive || !settled
                                                        : second_iq && !settled);
        // The fifth order must explain much more than the third alone.
        const double merit = term.size > 2 ? chi_square / 2 : chi_square;
        if (!acts(term.check, finding) || waits || merit <= most) continue;
        best = &term;
        most = merit;
    }
    if (admit && best != nullptr && (settled || most > pass.scoring.rise())) {
        terms.fitted.set(static_cast<int>(best->check));
        pass.scoring.set_free(best->place, best->size);
    } else if (admit && impulsive && settled) {
        terms.fitted.set(static_cast<int>(Check::impulses));
    }
    return best != nullptr || impulsive;
}

/// One step of expectation and maximisation.
void TermClimb::step_outliers(const Pass& pass, Terms& terms) const {
    constexpr double most_share = 0.25, least_reach = 2;
    const auto map = [&](const float* plane) {
        return Eigen::ArrayXf::Map(plane, d_corrected.size);
    };
    const auto power = map(d_corrected.re).square() + map(d_corrected.im).square();
    const double outliers = std::max(pass.used - pass.sums.weight, 1.0);
    const double energy =
        (power < aside_power).select(power * (1 - map(d_samples.weight)), 0).sum();
    // An even spread over e times their mean power is as likely as a Gaussian one.
    terms.outliers = {std::min(outliers / pass.used, most_share),
                      std::clamp(M_E * energy / outliers, least_reach, Outliers().reach)};
}

Followed TermClimb::step(Pass& pass, const Alphabet& alphabet, double caution, Stretch& next) {
    const double samples = pass.errors.samples;
    const Scoring::Matrix more = caution * samples * known_information(d_mixture, alphabet.moments);
    constexpr double longest_noise_step = 0.7;
    Parameters step = pass.scoring.step(more);
    step *= std::min(1.0, longest_noise_step / (std::abs(step[parameter::noise]) + 1e-9));
    // The width that this error calls for is always a safe step.
    const double noise = step[parameter::noise], safe = std::log(pass.fullness);
    if (noise * safe > 0 && std::abs(noise) < std::abs(safe)) step[parameter::noise] = safe;
    if (next.terms.has(Check::impulses)) step_outliers(pass, next.terms);
    Information information;
    const auto along = [&](std::complex<float> change) {
        const Parameters direction = along_points(d_mixture, change);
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
        const Finding fading = check_fading(d_pieces, track.piece, information,
                                            next.terms.signal / next.terms.random_power());
        if (acts(Check::fading, fading)) {
            next.findings[Check::fading] = fading;
            track.gains.assign(track.phases.size(), 1);
        }
    }
    follow_dc(track, pass.sums, information, d_mixture.scale, alphabet.symmetry, followed);
    follow_phase(track, d_pieces.data(), information, turn, followed);
    follow_gain(track, d_pieces.data(), information, Scores(pass.sums).gain / track.size, followed);
    return followed;
}

bool TermClimb::screen(const ScaledWindow& window, const Alphabet& alphabet, std::size_t count,
                       const simd::Mixture* plain, Stretch& stretch) {
    const simd::Span x =
        window.span().part(stretch.track.begin, std::min(count, stretch.track.size));
    Pass pass = measure(x, alphabet, stretch, false, plain);
    if (turn_to_image(pass, alphabet.symmetry, stretch.track))
        pass = measure(x, alphabet, stretch, false, plain);
    double rise = 0;
    Findings& findings = stretch.findings;
    findings[Check::tone] = d_corrector.step_tones(pass.errors, stretch.track, alphabet.symmetry,
                                                   false, stretch.terms, rise);
    findings[Check::echo] = d_corrector.step_echoes(pass.errors, false, stretch.terms, rise);
    return check_terms(pass, false, true, stretch) || findings.act(Check::tone) ||
           findings.act(Check::echo);
}

const simd::SamplePosteriors& TermClimb::decide(const ScaledWindow& window,
                                                const Alphabet& alphabet, const Stretch& stretch) {
    measure(window.span().part(stretch.track.begin, stretch.track.size), alphabet, stretch);
    return d_samples;
}

void TermClimb::run(const ScaledWindow& window, const Alphabet& alphabet, bool hold_noise,
                    Stretch& stretch, double to_beat) {
    const simd::Span x = window.span().part(stretch.track.begin, stretch.track.size);
    climb(x, alphabet, hold_noise, to_beat, stretch);
    if (!stretch.terms.compresses()) return;
    const std::vector<RingWarp> warps = like_warps(alphabet.points, stretch.terms.warp);
    if (warps.empty()) return;
    if (!warps[0].as_given) {
        Stretch other = stretch;
        const double turn = other.terms.set_warp(warps[0].warp, alphabet.moments);
        for (double& phase : other.track.phases) phase += turn;
        other.track.leak *= std::polar<float>(1, -turn);
        other.terms.fitted.set(static_cast<int>(Check::saturation));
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

void TermClimb::climb(simd::Span x, const Alphabet& alphabet, bool hold_noise, double to_beat,
                      Stretch& stretch) {
    constexpr double first_caution = 0.03, most_caution = 8;
    constexpr int most_held = 8;
    Stretch before = stretch;
    double caution = 3 * first_caution, moving = HUGE_VAL, height = -HUGE_VAL;
    for (int i = 1;; ++i) {
        Pass pass = measure(x, alphabet, stretch, hold_noise);
        // What is left to gain must be small beside the error where the points are clear, and
        // beside its own scatter where they are not.
        const double enough = 1 + 0.002 * pass.used * std::pow(pass.errors.share, 2);
        const double gained = (pass.log_likelihood - height) * pass.used;
        const bool overshot = i > 1 && !(gained > -5 * enough);
        if (overshot) {
            stretch = before;
            pass = measure(x, alphabet, stretch, hold_noise);
        }
        caution = overshot ? std::max(first_caution, 6 * caution) : caution / 3;
        if (!stretch.terms.has(Check::transmitter_iq) &&
            turn_to_image(pass, alphabet.symmetry, stretch.track)) {
            pass = measure(x, alphabet, stretch, hold_noise);
        }
        height = pass.log_likelihood;
        // Where the model's noise is wider than the error, the scores understate the curvature.
        const double slack = std::max(0.0, 1 - pass.fullness);
        const double shortening = caution + slack * std::max(slack, pass.errors.share);
        pass.errors.caution = shortening / stretch.terms.width;

        // A tone correlates at every lag, so echoes wait until it is out.
        Stretch next = stretch;
        double rise = 0;
        const Finding tone = d_corrector.step_tones(pass.errors, stretch.track, alphabet.symmetry,
                                                    true, next.terms, rise);
        const Finding echo =
            d_corrector.step_echoes(pass.errors, rise < 10 * enough, next.terms, rise);
        if (!stretch.terms.has(Check::tone)) next.findings[Check::tone] = tone;
        if (!stretch.terms.has(Check::echo)) next.findings[Check::echo] = echo;
        const bool stuck = caution > most_caution;
        const bool settled = rise + pass.scoring.rise() + moving < 10 * enough ||
                             (!overshot && gained < enough) || i > most_passes / 2;
        const bool pending = check_terms(pass, true, settled && !hold_noise, next);
        const Followed followed = step(pass, alphabet, shortening, next);
        rise += pass.scoring.rise();
        moving = followed.rise - followed.wander;
        const bool grown = next.terms.fitted != stretch.terms.fitted ||
                           next.terms.tones.size() != stretch.terms.tones.size();
        const bool at_top =
            !hold_noise && (settled || !pending) && !grown && !overshot &&
            !reading_moves(pass.scoring, stretch.terms, alphabet.moments) &&
            ((rise < 2 * enough && followed.rise < enough + 0.1 * followed.wander) ||
             (std::abs(gained) < enough / 2 && i > 3));
        // Each term that is yet to settle may bring several times its first step's rise.
        const bool beaten =
            i > 2 && !hold_noise && !overshot &&
            (to_beat - height) * pass.used > 10 * (rise + std::abs(gained) + 5 * enough);
        if (at_top || stuck || beaten || i == most_passes) {
            if (!grown) stretch.findings = next.findings;
            read(x, pass, followed, alphabet, stretch);
            return drop_idle_shapes(pass, stretch.terms);
        }
        if (hold_noise && (i >= most_held || (!grown && rise < 10 * enough))) {
            hold_noise = false;
            height = -HUGE_VAL;
        }
        before = std::exchange(stretch, std::move(next));
    }
}

/// A shape of the noise may have stood in for another term until that settled. Wald's test shows
/// whether it is still needed.
void TermClimb::drop_idle_shapes(const Pass& pass, Terms& terms) const {
    const double power = terms.random_power();
    const auto is_idle = [&](Check term, int place, double value) {
        const double variance = pass.scoring.variance(Parameters::Unit(place));
        if (!terms.has(term) ||
            Finding{log_chi_square_tail(value * value / variance, 1)}.significant())
            return false;
        terms.fitted.reset(static_cast<int>(term));
        return true;
    };
    if (is_idle(Check::interference, parameter::ring, d_mixture.ring)) terms.ring = 0;
    if (is_idle(Check::phase_noise, parameter::spread, d_mixture.spread)) terms.spread = 0;
    terms.width *= power / terms.random_power();
}

/// The error that known symbols would show, averaged over the symbols that the fit finds likely.
void TermClimb::read(simd::Span x, const Pass& pass, const Followed& followed,
                     const Alphabet& alphabet, Stretch& stretch) {
    // The scores are in `pass`, so their planes are free.
    float *re = d_samples.scores[0], *im = d_samples.scores[1], *gains = d_samples.scores[2];
    d_buffer.turn_back(x, stretch.track, re, im);
    stretch.track.write_gains(x.size, gains);
    std::complex<double> cross;
    double received = 0, sent = 1e-30, faded = 1e-30;
    for (std::size_t i = 0; i < x.size; ++i) {
        const std::complex<double> y(re[i], im[i]),
            s(d_samples.symbol_re[i], d_samples.symbol_im[i]);
        const double gain = gains[i];
        received += d_samples.weight[i] * std::norm(y);
        cross += gain * y * std::conj(s);
        sent += gain * gain * d_samples.symbol_power[i];
        faded += gain * gain * d_samples.weight[i];
    }
    const Terms& terms = stretch.terms;
    const double kept = pass.errors.samples, ratio = terms.error_ratio(alphabet.moments);
    // Each real parameter takes half a sample's noise, and one of a walk half as much.
    const double taken = std::min(1 + followed.parameters - followed.wander / 2, kept) / 2;
    const double wanted = std::norm(cross) / sent;
    const double error = std::max(received - wanted, 1e-7 * wanted) / kept;
    const double unseen = std::min(error, terms.random_power()) * taken / (kept - taken);
    stretch.error = error + unseen;
    stretch.signal = std::max(wanted / kept - unseen, 1e-9 * error);
    // As in the plain fit, the signal is the points' mean power, not that of this stretch's draw.
    const double drawn = sent / faded;
    if (!alphabet.points.empty() && std::abs(to_db(drawn)) < tolerable_db) stretch.signal /= drawn;
    stretch.samples = x.size - aside_in(x);
    stretch.outliers = (pass.used - pass.sums.weight) * stretch.samples / pass.used;

    Parameters gradient = Parameters::Zero();
    for (int k = 0; k < parameter::count; ++k) {
        if (!pass.scoring.is_free(k)) continue;
        const double small = 1e-3 / std::sqrt(pass.scoring.information(Parameters::Unit(k)));
        Terms moved = terms;
        moved.move(Parameters::Unit(k) * small, alphabet.moments);
        gradient[k] = std::log(moved.error_ratio(alphabet.moments) / ratio) / small;
    }
    const double known = (1 + 2 * stretch.error / stretch.signal) / std::max(kept - 2, 1.0);
    stretch.log_variance =
        alphabet.points.empty() ? known : std::max(known, pass.scoring.variance(gradient));

    // A term was picked from many, so each of its parameters pays twice.
    const double chosen = pass.scoring.free_count() - 3 + 4.0 * terms.echoes.size() +
                          3.0 * terms.tones.size() + (terms.has(Check::impulses) ? 2 : 0);
    stretch.log_likelihood = pass.log_likelihood * stretch.samples -
                             price_per_parameter * (followed.parameters + 2 * chosen);
}

void TermClimb::densities(simd::Span y, const Terms& terms, double gain, double blur, float* out) {
    prepare_planes(y.size);
    terms.prepare(d_mixture, gain, blur);
    const float zero = 0;
    const simd::Rotation none{&zero, &zero, simd::blocks_in(y.size) * simd::block};
    simd::posterior_sums(y, {none, true, 0, 0}, d_mixture, d_samples, d_pieces.data());
    Eigen::ArrayXf::Map(out, y.size) =
        (Eigen::ArrayXf::Map(d_samples.density, y.size) + d_mixture.outlier_level) *
        (M_LN2 * d_mixture.scale * d_mixture.scale);
}

}  // namespace renyi::snr
