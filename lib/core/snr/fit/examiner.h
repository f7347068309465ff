// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/snr/checks/points.h"
#include "core/snr/fit/aligned.h"
#include "core/snr/fit/carrier.h"
#include "core/snr/fit/hypothesis.h"
#include "core/snr/fit/term_climb.h"

namespace renyi::snr {

/// Tests a plain fit, and where that fails adds terms and tests again.
class Examiner {
public:
    /// `choosing` says that the constellation is not known.
    Examiner(SnrOptions options, bool choosing) : d_options(options), d_choosing(choosing) {}

    /// `flat` is the window at a steady power. The search for terms gives up once the evidence is
    /// sure to stay under `to_beat`.
    Fit examine(const ScaledWindow& window, simd::Span flat, Hypothesis& hypothesis,
                double to_beat = -HUGE_VAL);

    /// Replaces the fit's reading by the entropy estimate, and checks one against the other.
    void read_entropy(const ScaledWindow& window, simd::Span flat, const Hypothesis& hypothesis,
                      Fit& fit);

    TermClimb& climb() { return d_climb; }

private:
    // In each of these, `x` is the stretch's samples.
    bool screen(simd::Span x, Fit& fit, Stretch& stretch);
    bool score_terms(simd::Span x, const Fit& fit, bool sure, bool brief, Stretch& stretch);
    void count_power(simd::Span x, const Fit& fit, Stretch& stretch);
    bool blur(simd::Span x, const Fit& fit, Stretch& stretch);
    void fit_terms(simd::Span x, const Fit& fit, double to_beat, Stretch& stretch);
    void test_terms(const Fit& fit, Stretch& stretch);

    SnrOptions d_options;
    bool d_choosing;
    TermClimb d_climb;
    CarrierSearch d_carrier;
    PointChecks d_points;
    Aligned d_aligned;
    simd::Mixture d_mixture;
    std::vector<float> d_misfits;
};

}  // namespace renyi::snr
