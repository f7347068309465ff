// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/snr/verdict.h"

namespace renyi::snr {
namespace {

struct Row {
    Check check;
    SnrCause cause;
};

/// These come before the test for a signal, whose law they break.
constexpr Row before_signal[] = {
    {Check::bare_carrier, SnrCause::bare_carrier},
    {Check::neighbours, SnrCause::neighbours_alike},
};

constexpr Row with_signal[] = {
    {Check::grid, SnrCause::coarse},
    {Check::rails, SnrCause::clipped},
    {Check::carrier, SnrCause::no_carrier},
    {Check::steadiness, SnrCause::unsteady},
    {Check::outliers, SnrCause::too_impulsive},
    {Check::use_of_points, SnrCause::other_points},
    {Check::shape, SnrCause::other_points},
    {Check::fine_structure, SnrCause::other_points},
    {Check::rivals, SnrCause::other_points},
    {Check::eye, SnrCause::closed_eye},
    {Check::entropy, SnrCause::not_gaussian},
};

SnrStatus status_of(SnrCause cause) {
    switch (cause) {
        case SnrCause::none:
            return SnrStatus::ok;
        case SnrCause::too_short:
        case SnrCause::not_finite:
            return SnrStatus::invalid;
        case SnrCause::silence:
        case SnrCause::noise:
            return SnrStatus::no_signal;
        default:
            return SnrStatus::mismatch;
    }
}

/// A departure that is too small or too unsure to act on still leaves the reading in doubt. The
/// most that it could do counts as two standard errors.
double error_bar(const Fit& fit, const Findings& findings) {
    constexpr double suspicious = 0.01;
    double doubt_db = 0;
    for (const Check check : {Check::shape, Check::fine_structure}) {
        const Finding& finding = findings[check];
        if (finding.log_p < std::log(suspicious)) doubt_db = std::max(doubt_db, finding.effect_db);
    }
    return std::fmin(std::hypot(fit.std_db, doubt_db / 2), max_std_db);
}

Impairments impairments_of(const ScaledWindow& window, const Fit& fit, const Evidence& evidence) {
    Impairments named;
    for (int i = 0; i < impairment_count; ++i) {
        named[i] = to_db(1 + fit.powers[i] * fit.signal / fit.noise) > least_term_db;
    }
    const auto name = [&](Impairment which, bool seen) { named[static_cast<int>(which)] = seen; };
    const Findings& findings = evidence.findings;
    name(Impairment::fading, findings.act(Check::fading));
    // One sample that Gaussian noise could not give is an impulse, even if it is the only one.
    name(Impairment::impulses,
         findings.act(Check::impulses) || window.impulses() > 1 || fit.disturbed);
    name(Impairment::gaps, window.in_gaps() > 0);
    name(Impairment::clipping, findings[Check::rails].significant());
    return named;
}

}  // namespace

SnrCause verdict(const Evidence& evidence, bool carrier_locked) {
    for (const Row row : before_signal) {
        if (evidence.findings.act(row.check)) return row.cause;
    }
    if (!shows_signal(evidence.log_p_noise)) return SnrCause::noise;
    for (const Row row : with_signal) {
        if (!evidence.findings.act(row.check)) continue;
        return row.cause == SnrCause::no_carrier && carrier_locked ? SnrCause::turning : row.cause;
    }
    return evidence.below_range ? SnrCause::noise : SnrCause::none;
}

SnrResult result_without_fit(SnrCause cause, int symmetry) {
    SnrResult result;
    result.cause = cause;
    result.status = status_of(cause);
    if (result.status == SnrStatus::invalid) return result;
    result.snr_db = min_snr_db;
    result.std_db = max_std_db;
    result.signal_power = result.noise_power = result.rejected_fraction = 0;
    result.frequency_ambiguity = 1.0 / symmetry;
    result.pvalue = 1;
    return result;
}

SnrResult result_of(const ScaledWindow& window, const Fit& fit, const Evidence& evidence,
                    int symmetry, bool carrier_locked) {
    SnrResult result;
    result.cause = verdict(evidence, carrier_locked);
    result.status = status_of(result.cause);
    result.pvalue = std::exp(evidence.log_p_noise);
    result.constellation = static_cast<std::int32_t>(fit.candidate);
    result.lags = static_cast<std::int32_t>(fit.lags);
    result.refined = !fit.by_entropy;
    result.impairments = impairments_of(window, fit, evidence);
    const bool counts_outliers = evidence.findings[Check::impulses].significant();
    result.rejected_fraction =
        (window.aside() + (counts_outliers ? std::round(fit.outliers) : 0)) / window.span().size;

    result.frequency_ambiguity = 1.0 / symmetry;
    if (carrier_locked) result.frequency_offset = 0;
    if (!fit.stretches.empty()) {
        result.frequency_offset = fit.stretches[fit.stretches.size() / 2].track.offset(symmetry);
        result.standing_still =
            !fit.disturbed &&
            std::all_of(fit.stretches.begin(), fit.stretches.end(), [&](auto& stretch) {
                return stretch.track.stands_still(symmetry, stretch.jitter);
            });
    }
    if (result.status == SnrStatus::mismatch) return result;

    result.snr_db = reading_db(fit);
    result.std_db = error_bar(fit, evidence.findings);
    const double power = (fit.signal + fit.noise) * window.unit();
    result.noise_power = power * noise_share(result.snr_db);
    result.signal_power = power - result.noise_power;
    if (result.status == SnrStatus::ok && result.snr_db == max_snr_db) {
        result.status = SnrStatus::above_range;
    }
    return result;
}

}  // namespace renyi::snr
