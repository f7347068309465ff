// SPDX-License-Identifier: GPL-3.0-or-later
// The named checks, and the one rule by which any of them acts.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

#include "core/snr/model/tables.h"

namespace renyi::snr {

enum class Check : std::uint8_t {
    // These add to the model.
    fading,
    tone,
    echo,
    receiver_iq,
    transmitter_iq,
    compression,
    saturation,
    phase_noise,
    impulses,
    interference,
    structure,
    whiteness,
    power_of_points,
    // These refuse.
    grid,
    rails,
    bare_carrier,
    neighbours,
    carrier,
    outliers,
    steadiness,
    use_of_points,
    shape,
    fine_structure,
    rivals,
    eye,
    entropy,
};
inline constexpr int check_count = static_cast<int>(Check::entropy) + 1;

/// The chance that any check is significant in a clean window. Each has an equal share of it.
inline constexpr double false_alarm_budget = 0.002;

/// The share of the error, 3%, below which a term is not worth its cost or its name.
inline constexpr double least_term_db = 0.13;
/// A reading that may be off by more than this is refused.
inline constexpr double tolerable_db = 1;

struct CheckRule {
    const char* name;
    double least_effect_db;
};

inline constexpr std::array<CheckRule, check_count> check_rules{{
    {"fading", least_term_db},
    {"tone", least_term_db},
    {"echo", least_term_db},
    {"receiver_iq", least_term_db},
    {"transmitter_iq", least_term_db},
    {"compression", least_term_db},
    {"saturation", least_term_db},
    {"phase_noise", least_term_db},
    {"impulses", least_term_db},
    {"interference", least_term_db},
    {"structure", least_term_db},
    {"whiteness", least_term_db},
    {"power_of_points", least_term_db},
    {"grid", tolerable_db},
    {"rails", tolerable_db},
    {"bare_carrier", 5},  // one tone holds 70% of the signal, where 90% ones give 64%
    {"neighbours", 2.6},  // a correlation of 0.45, where two samples per symbol give 0.6
    {"carrier", tolerable_db},
    {"outliers", 0.5},  // a ninth of the samples
    {"steadiness", tolerable_db},
    {"use_of_points", tolerable_db},
    {"shape", tolerable_db},
    {"fine_structure", tolerable_db},
    {"rivals", tolerable_db},
    {"eye", tolerable_db},
    {"entropy", tolerable_db / 2},
}};

/// What one check says. One that was not run says nothing.
struct Finding {
    double log_p = 0;      ///< of so large a statistic, if the model held
    double effect_db = 0;  ///< by how much the departure could move the reading

    bool significant() const {
        static const double limit = std::log(false_alarm_budget / check_count);
        return log_p < limit;
    }
};

/// Real links always misfit a little, so a check acts only if its effect matters too.
inline bool acts(Check check, const Finding& finding) {
    return finding.significant() &&
           finding.effect_db > check_rules[static_cast<int>(check)].least_effect_db;
}

/// The most that a misfit of this divergence per sample can move an estimate that has this
/// information per sample on the log of the SNR (Cauchy and Schwarz).
inline double reach_db(double divergence, double information) {
    return db_per_log * std::sqrt(std::max(divergence, 0.0) / information);
}

class Findings {
public:
    Finding& operator[](Check check) { return d_all[static_cast<int>(check)]; }
    const Finding& operator[](Check check) const { return d_all[static_cast<int>(check)]; }
    bool act(Check check) const { return acts(check, (*this)[check]); }

    /// Takes in the findings of one of `parts` stretches, which is `share` of the window.
    void merge(const Findings& part, double share, std::size_t parts) {
        const double log_parts = std::log(parts);
        for (int i = 0; i < check_count; ++i) {
            d_all[i].log_p = std::fmin(d_all[i].log_p, part.d_all[i].log_p + log_parts);
            if (parts == 1 || part.d_all[i].significant()) {
                d_all[i].effect_db += share * part.d_all[i].effect_db;
            }
        }
    }

private:
    std::array<Finding, check_count> d_all;
};

/// How a quantity varies from one part of a window to the next.
struct Variation {
    double log_p = 0;     ///< of parts so unlike, by the analysis of variance
    double variance = 0;  ///< of the parts' true means
    double mean = 0;
    double highest = 0;  ///< of the parts' means
};

/// From one value per piece, compared in 4, 16 and 64 parts.
Variation variation_of(const std::vector<float>& values);

}  // namespace renyi::snr
