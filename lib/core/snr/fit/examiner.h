// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/snr/fit/carrier.h"
#include "core/snr/fit/fit.h"
#include "core/snr/fit/hypothesis.h"
#include "core/snr/fit/ladder.h"
#include "core/snr/shape.h"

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

    /// The ladder on all of the aligned samples, which reads the error's entropy.
    LadderFit entropy_estimate(const ScaledWindow& window, simd::Span flat, const Fit& fit);

    TermClimb& climb() { return d_climb; }

private:
    Fit fit_of_radii(simd::Span flat, const Hypothesis& hypothesis);
    bool screen(const ScaledWindow& window, Fit& fit, Stretch& stretch);
    void fit_terms(const ScaledWindow& window, const Fit& fit, double to_beat, Stretch& stretch);
    bool blur(const ScaledWindow& window, const Fit& fit, Stretch& stretch);
    double power_of(const ScaledWindow& window, const Track& track);
    Finding check_structure(Fit& fit, const Stretch& stretch, bool& ideal);
    Finding check_fine_structure(const Fit& fit, const Stretch& stretch, std::size_t& lags);
    simd::Span part_of_aligned(std::size_t count);
    Finding check_shape(const Fit& fit, const Stretch& stretch);
    void check_use_of_points(const Fit& fit, std::size_t count, Stretch& stretch);
    /// Writes `x`, a stretch or its start, from `first` on in `d_aligned`, at a steady gain.
    void align(simd::Span x, const Track& track, std::size_t first);

    SnrOptions d_options;
    bool d_choosing;
    TermClimb d_climb;
    CarrierSearch d_carrier;
    ShapeTest d_shape;
    TrackBuffer d_buffer;
    simd::Mixture d_mixture;
    simd::Planes d_aligned, d_part;
    std::vector<float> d_values, d_misfits;
};

}  // namespace renyi::snr
