// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/snr/selection.h"

namespace renyi::snr {

std::vector<Hypothesis> hypotheses_for(const std::vector<Constellation>& candidates) {
    std::vector<Hypothesis> hypotheses(candidates.size());
    for (std::size_t i = 0; i < candidates.size(); ++i) {
        hypotheses[i].model = Model::of(candidates[i]);
        hypotheses[i].family = i;
        for (std::size_t j = 0; j < i; ++j) {
            if (candidates[i].name().rfind(candidates[j].name() + "-", 0) == 0) {
                hypotheses[i].family = j;
            }
        }
    }
    return hypotheses;
}

void screen(std::vector<Hypothesis>& hypotheses, std::size_t samples) {
    const auto score = [&](std::size_t i) {
        return hypotheses[i].envelope.log_likelihood + (hypotheses[i].family == i ? 6 : 0);
    };
    const double margin = 15 + 0.01 * samples;
    for (std::size_t i = 0; i < hypotheses.size(); ++i) {
        auto& hypothesis = hypotheses[i];
        hypothesis.plausible = true;
        hypothesis.has_carrier = hypothesis.has_line = hypothesis.blurred = false;
        hypothesis.refined.reset();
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

std::size_t choose(const std::vector<Hypothesis>& hypotheses) {
    std::size_t best = 0;
    std::pair best_rank{false, -HUGE_VAL};
    for (std::size_t i = 0; i < hypotheses.size(); ++i) {
        const auto& hypothesis = hypotheses[i];
        if (!hypothesis.plausible) continue;
        const std::pair rank{hypothesis.refined.has_value(), hypothesis.evidence() - 0.2 * i};
        if (rank <= best_rank) continue;
        best_rank = rank;
        best = i;
    }
    return best;
}

double span_ties(const std::vector<Hypothesis>& hypotheses, const Hypothesis& best,
                 const SnrResult& result) {
    constexpr double tie = 3.5, quantile = 1.96;
    double std_db = result.std_db;
    for (const auto& other : hypotheses) {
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

}  // namespace renyi::snr
