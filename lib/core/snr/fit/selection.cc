// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/snr/fit/selection.h"

#include <tuple>

#include "core/dsp/laws.h"
#include "core/snr/checks/window.h"
#include "core/snr/fit/keying.h"

namespace renyi::snr {
namespace {

/// Each step to a less simple candidate costs odds of 1.2 to 1.
constexpr double handicap_per_place = 0.2;
/// Of constellations such as 4PAM that favour one axis: odds of 50 to 1 against BPSK.
constexpr double rarity = 4;
/// Odds of 400 to 1 for a family's plain member, whose name most users expect.
constexpr double plain_head_start = 6;

/// A code rate's name is its family's, a hyphen and the rate.
bool is_variant(const Constellation& constellation) {
    return constellation.name().find('-') != std::string::npos;
}

bool differ_in_radii_only(const std::vector<std::complex<double>>& a,
                          const std::vector<std::complex<double>>& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end(), [](auto x, auto y) {
        const auto product = x * std::conj(y);
        return std::abs(product.imag()) < 1e-9 * product.real();
    });
}

}  // namespace

double Hypothesis::log_p_hidden() const {
    if (has_line) return 0;
    const double size = tracks.front().size;
    const double line = model->envelope().least_line(envelope.snr_db() - 2 * envelope.std_db, size);
    // The root of a periodogram's value has noise of variance 1/2.
    const double margin = std::sqrt(line) - std::sqrt(std::log(size) + Track::significant_evidence);
    return margin > 0 ? log_normal_tail(M_SQRT2 * margin) : 0;
}

std::vector<Hypothesis> hypotheses_for(const std::vector<Constellation>& candidates) {
    std::vector<Hypothesis> hypotheses(candidates.size());
    for (std::size_t i = 0; i < candidates.size(); ++i) {
        hypotheses[i].candidate = i;
        hypotheses[i].model = Model::of(candidates[i]);
    }
    const auto key = [&](const Hypothesis& hypothesis) {
        const Constellation& candidate = candidates[hypothesis.candidate];
        return std::tuple(is_variant(candidate), candidate.points().size(), -hypothesis.symmetry(),
                          -hypothesis.model->spacing(), candidate.name());
    };
    std::sort(hypotheses.begin(), hypotheses.end(),
              [&](auto& a, auto& b) { return key(a) < key(b); });
    for (std::size_t i = hypotheses.size(); i-- > 0;) {
        const auto twin = std::find_if(hypotheses.begin(), hypotheses.end(), [&](auto& other) {
            return is_twin(*hypotheses[i].model, *other.model);
        });
        if (twin == hypotheses.end()) continue;
        twin->keyed.emplace_back(hypotheses[i].candidate, hypotheses[i].model);
        hypotheses.erase(hypotheses.begin() + i);
    }
    const auto points = [&](std::size_t i) -> auto& {
        return candidates[hypotheses[i].candidate].points();
    };
    for (std::size_t i = 0; i < hypotheses.size(); ++i) {
        std::size_t head = 0;
        while (head < i && !differ_in_radii_only(points(head), points(i))) ++head;
        hypotheses[i].family = head;
        hypotheses[i].handicap =
            handicap_per_place * i +
            (hypotheses[i].symmetry() == 2 && points(i).size() > 2 ? rarity : 0);
    }
    return hypotheses;
}

std::vector<Constellation> rivals_of(const std::vector<Constellation>& candidates) {
    std::vector<Constellation> rivals;
    for (const Constellation& standard : renyi::candidates("auto")) {
        const auto is_kin = [&](const Constellation& candidate) {
            return candidate.points().size() == standard.points().size() &&
                   (candidate.name() == "custom" ||
                    candidate.name().rfind(standard.name(), 0) == 0);
        };
        if (!is_variant(standard) && std::norm(standard.mean()) < 1e-9 &&
            std::none_of(candidates.begin(), candidates.end(), is_kin))
            rivals.push_back(standard);
    }
    return rivals;
}

void screen(std::vector<Hypothesis>& hypotheses, std::size_t samples) {
    const auto score = [&](std::size_t i) {
        return hypotheses[i].envelope.log_likelihood +
               (hypotheses[i].family == i ? plain_head_start : 0);
    };
    // Far beyond chance, and beyond what a slight distortion does to the radii.
    const double margin = 15 + 0.01 * samples;
    for (std::size_t i = 0; i < hypotheses.size(); ++i) {
        auto& hypothesis = hypotheses[i];
        hypothesis.plausible = true;
        hypothesis.has_carrier = hypothesis.has_line = false;
        hypothesis.plain.reset();
        for (std::size_t j = 0; j < hypotheses.size(); ++j) {
            const bool related = hypotheses[j].family == hypothesis.family;
            if (score(j) > score(i) + (related ? 0 : margin)) hypothesis.plausible = false;
        }
    }
    // Below where it carries half its bits, a constellation of over 64 points reads like 64QAM, at
    // many times the cost.
    bool has_simpler = false;
    for (auto& hypothesis : hypotheses) {
        const double points = 1 / hypothesis.model->collision();
        const bool hopeless =
            points > 65 && hypothesis.envelope.snr_db() < to_db(std::sqrt(points));
        if (hopeless && has_simpler) hypothesis.plausible = false;
        has_simpler = has_simpler || (hypothesis.plausible && points > 31);
    }
}

bool could_beat(const Model& model, const Fit& best, const Model& first) {
    const double denser = std::min(best.model->collision(), first.collision()) / model.collision();
    if (denser <= 1) return true;
    // Terms on more points than 256QAM's cost much, and leave them merged. More than one step up
    // from a fit that nothing objects to would need the same error to hide far more.
    constexpr double densest = 1.0 / 300, one_step = 4.5;
    const bool objected = has_objection(best.findings);
    const bool explained = !best.stretches.empty() && best.resolved() &&
                           !best.any_terms(&Terms::shapes_noise) &&
                           !best.any_terms(&Terms::compresses);
    return model.collision() > densest && (objected || (!explained && denser < one_step));
}

bool is_credible(const Fit& fit) {
    double power = 0;
    for (const Impairment term : {Impairment::iq_imbalance, Impairment::compression,
                                  Impairment::phase_noise, Impairment::interference}) {
        power += fit.powers[static_cast<int>(term)];
    }
    return power < 1.0 / 3;
}

double span_ties(const std::vector<Claim>& claims, const Estimate& best) {
    constexpr double tie = 3.5, quantile = 1.96;  // odds of 33 to 1
    double highest = -HUGE_VAL, std_db = best.std_db;
    for (const Claim& claim : claims) highest = std::max(highest, claim.evidence);
    for (const Claim& claim : claims) {
        if (claim.evidence == highest || claim.evidence < highest - tie) continue;
        const double apart = std::abs(reading_db(claim.reading) - reading_db(best));
        std_db = std::max(std_db, apart / quantile + claim.reading.std_db);
    }
    return std_db;
}

}  // namespace renyi::snr
