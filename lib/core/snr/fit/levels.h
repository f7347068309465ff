// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/snr/checks/findings.h"
#include "core/snr/fit/track.h"

namespace renyi::snr {

/// A window's power over time, whatever its constellation: where it is on, and how it fades.
class Levels {
public:
    /// Leaves the window's gaps out of it.
    ScaledWindow::Content measure(ScaledWindow& window);

    /// The runs between long gaps. Each may be a burst with a carrier of its own.
    const std::vector<Run>& runs() const { return d_runs; }
    bool fades() const { return !d_envelope.gains.empty(); }
    bool fades_deeply() const { return d_envelope.fades_deeply(); }
    const Finding& finding() const { return d_finding; }

    /// The window's samples at a steady power, for the radii and the carrier search.
    simd::Span flattened(const ScaledWindow& window);

    /// What flattening adds to the samples' log likelihood by changing their scale.
    double log_flattening() const;

    /// Gives a track its first gains, where `noise` is the noise's share of the mean power.
    void start(Track& track, double noise) const;

private:
    Variation measure_powers(const ScaledWindow& window);
    std::vector<Run> find_gaps(simd::Span x) const;

    std::vector<float> d_powers;  ///< of each whole block
    std::vector<Run> d_runs;
    Track d_envelope;  ///< its gains are the root of the smoothed power
    Finding d_finding;
    simd::Planes d_planes;
};

}  // namespace renyi::snr
