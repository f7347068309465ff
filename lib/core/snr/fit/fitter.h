// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/snr/fit/carrier.h"
#include "core/snr/fit/examiner.h"
#include "core/snr/fit/levels.h"
#include "core/snr/fit/selection.h"

namespace renyi::snr {

/// From a window of unknown symbols to the fit of its likeliest constellation.
class Fitter {
public:
    Fitter(const std::vector<Constellation>& candidates, SnrOptions options);

    /// Scales the window, and sets its impulses and gaps aside.
    ScaledWindow::Content load(const std::complex<float>* samples, std::size_t count);
    /// For a window that was loaded and holds samples. It refers to this object until the next
    /// load.
    Fit fit();

    const ScaledWindow& window() const { return d_window; }
    /// The window at a steady power.
    simd::Span flat() const { return d_flat; }
    Examiner& examiner() { return d_examiner; }
    const Hypothesis& simplest() const { return d_hypotheses.front(); }

    const SnrOptions& options() const { return d_options; }

private:
    bool several() const { return d_hypotheses.size() > 1; }
    void fit_radii(std::vector<Hypothesis>& hypotheses, bool whole);
    void fit_radii(bool whole) { fit_radii(d_hypotheses, whole); }
    void choose_centre();
    void find_carrier(Hypothesis& hypothesis, const std::vector<Harmonic>& harmonics);
    void climb(Hypothesis& hypothesis, const Estimate& start, std::optional<double> to_beat);
    void try_plain(Hypothesis& hypothesis, double snr_db, std::optional<double> to_beat);
    Hypothesis& identify(std::vector<Hypothesis>& hypotheses, std::vector<Claim>& claims);
    bool set_disturbances_aside(Hypothesis& hypothesis);
    void contest(const Hypothesis& first, Fit& best, std::vector<Claim>& claims);
    Finding check_rivals(const Fit& fit);

    SnrOptions d_options;
    std::vector<Hypothesis> d_hypotheses;
    std::vector<Constellation> d_candidates;
    std::optional<std::vector<Hypothesis>> d_rivals;  ///< made on first use
    ScaledWindow::Limits d_limits;
    ScaledWindow d_window;
    Levels d_levels;
    simd::Span d_flat{};
    bool d_whole_radii = false;
    CarrierSearch d_carrier;
    PlainClimb d_climb;
    Examiner d_examiner;
};

}  // namespace renyi::snr
