// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <memory>

#include "core/coherence/fit.h"
#include "core/coherence/offset.h"
#include "core/coherence/pair_test.h"
#include "core/coherence/scores.h"

namespace renyi::coherence {

/// Takes a window's channels to their scores and spectra, and tests and fits any pair of them.
class Pairs {
public:
    Pairs(const ChannelLayout& layout, const CoherenceOptions& options, std::size_t reach);
    ~Pairs();

    /// `channels` are centred anew where their DC steps. They must then stay as they are while
    /// pairs are tested and fitted.
    void take(Channels& channels);

    bool silent(std::size_t channel) const { return d_scores[channel].power() == 0; }
    const std::vector<std::size_t>& dc_steps(std::size_t channel) const { return d_steps[channel]; }
    double margin(std::size_t channel) const { return d_spectra[channel].margin(); }
    double impropriety(std::size_t channel) const { return d_scores[channel].impropriety(); }

    /// Leaves in each channel only what the earlier ones of its group do not predict.
    void decorrelate(const std::vector<std::size_t>& group);

    /// Tests b against a, with delays of up to `reach`.
    Finding test(std::size_t a, std::size_t b, std::size_t reach);

    /// The delay and frequency of the fit are in full, and no longer relative to the finding.
    const Fit& fit(std::size_t a, std::size_t b, const Finding& found);

private:
    struct Zoom;

    void take_spectrum(std::size_t channel);
    /// Takes `frequency` out of a channel's scores from `first` on.
    void take_part(Spectrum& out, std::size_t channel, std::size_t first, const Grid& grid,
                   double frequency);
    Finding test_offsets(std::size_t a, std::size_t b, std::size_t reach);
    void test_burst(std::size_t a, std::size_t b, std::size_t reach, Finding& found);
    void fit_overlap(std::size_t a, std::size_t b, Lead lead, double frequency);
    Pairs& zoom_on(std::size_t a, std::size_t b, const Burst& burst);
    double sample_evidence(std::size_t a, std::size_t b, std::int64_t delay,
                           std::size_t reach) const;

    CoherenceOptions d_options;
    std::vector<Band> d_exclude;  ///< the options', and those of this window's gain ripples
    bool d_real;
    std::size_t d_reach;
    Grid d_grid;
    const Channels* d_channels = nullptr;
    std::vector<Scores> d_scores;
    std::vector<Spectrum> d_spectra;
    std::vector<std::vector<std::size_t>> d_steps;
    std::array<Spectrum, 2> d_moved;
    PairTest d_test;
    std::optional<OffsetSearch> d_offsets;
    PairFit d_fitter;
    Fit d_fit;
    /// The same again, for the samples of a burst. It has no zoom of its own.
    std::unique_ptr<Zoom> d_zoom;
    bool d_seeks_bursts = true;
};

}  // namespace renyi::coherence
