// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/snr/checks/terms.h"

#include <numeric>

#include "core/dsp/laws.h"
#include "core/snr/fit/follow.h"

namespace renyi::snr {
namespace {

namespace parameter = simd::parameter;

bool is_absent(const ScoredTerm& term, const Pass& pass, const Terms& terms) {
    const bool needs_noise = term.order > 1 && !pass.scoring.is_free(parameter::noise);
    const bool within_another = term.check == Check::compression && terms.has(Check::saturation);
    return !terms.has(term.check) && !needs_noise && !within_another;
}

/// On a still carrier, only the noise's shape tells one end's IQ imbalance from the other's.
bool is_second_iq(Check term, const Terms& terms) {
    return (term == Check::receiver_iq && terms.has(Check::transmitter_iq)) ||
           (term == Check::transmitter_iq && terms.has(Check::receiver_iq));
}

bool is_impulsive(const Stretch& stretch) {
    return !stretch.terms.has(Check::impulses) && stretch.findings.act(Check::impulses);
}

}  // namespace

Finding check_impulses(double outliers, double samples, double share) {
    // An outlier that passed for noise would hold ten times the noise's power.
    return {log_poisson_tail(outliers, Outliers().share * samples),
            to_db(1 + 10 * outliers / samples / share)};
}

bool turn_to_image(const Pass& pass, int symmetry, Track& track) {
    const int aliases = std::gcd(symmetry, static_cast<int>(simd::block)) / 2;
    if (aliases < 2 || track.has_leak) return false;
    using Block = Eigen::Array<float, simd::block, 1>;
    Block re = Block::Zero(), im = Block::Zero();
    for (std::size_t i = 0; i < pass.corrected.size; i += simd::block) {
        re += Block::Map(pass.samples.scores[parameter::image] + i);
        im += Block::Map(pass.samples.scores[parameter::image + 1] + i);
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

bool check_absent_terms(const Pass& pass, Stretch& stretch) {
    if (!stretch.terms.has(Check::impulses)) {
        stretch.findings[Check::impulses] =
            check_impulses(pass.outliers(), pass.used, pass.errors.share);
    }
    bool any_acts = is_impulsive(stretch);
    for (const ScoredTerm& term : scored_terms) {
        if (!is_absent(term, pass, stretch.terms)) continue;
        const auto [chi_square, freedom] = Scoring(pass.scoring).set_free(term.place, term.size);
        const bool negative =
            term.check == Check::phase_noise && pass.scoring.score(term.place) < 0;
        const double share =
            std::pow(term.cost * chi_square / pass.errors.samples, 1.0 / term.order);
        stretch.findings[term.check] = {negative ? 0 : log_chi_square_tail(chi_square, freedom),
                                        to_db(1 + share / pass.errors.share)};
        any_acts = any_acts || stretch.findings.act(term.check);
    }
    return any_acts;
}

void admit_term(Pass& pass, bool settled, Stretch& stretch) {
    Terms& terms = stretch.terms;
    const ScoredTerm* best = nullptr;
    double most = 0;
    for (const ScoredTerm& term : scored_terms) {
        if (!is_absent(term, pass, terms) || !stretch.findings.act(term.check)) continue;
        const bool last_resort = term.check == Check::interference;
        if (last_resort && (best != nullptr || is_impulsive(stretch))) continue;
        if (!settled && (last_resort || is_second_iq(term.check, terms))) continue;
        // Per pair of parameters, so that the fifth order must explain twice what the third does.
        const double evidence = -stretch.findings[term.check].log_p / std::max(term.size / 2, 1);
        if (evidence <= most) continue;
        best = &term;
        most = evidence;
    }
    // Evidence that is small beside what the fitted terms have yet to gain may be theirs.
    if (best != nullptr && (settled || 2 * most > pass.scoring.rise())) {
        terms.add(best->check);
        pass.scoring.set_free(best->place, best->size);
    } else if (settled && is_impulsive(stretch)) {
        terms.add(Check::impulses);
    }
}

void drop_idle_shapes(const Pass& pass, Terms& terms) {
    const double power = terms.random_power();
    const auto is_idle = [&](Check term, int place, double value) {
        const double variance = pass.scoring.variance(Parameters::Unit(place));
        if (!terms.has(term) ||
            Finding{log_chi_square_tail(value * value / variance, 1)}.significant())
            return false;
        terms.fitted.reset(static_cast<int>(term));
        return true;
    };
    if (is_idle(Check::interference, parameter::ring, pass.mixture->ring)) terms.ring = 0;
    if (is_idle(Check::phase_noise, parameter::spread, pass.mixture->spread)) terms.spread = 0;
    terms.width *= power / terms.random_power();
}

}  // namespace renyi::snr
