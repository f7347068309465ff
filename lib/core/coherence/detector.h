// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/coherence/align.h"
#include "core/coherence/pairs.h"

namespace renyi::coherence {

/// Draws one decision from the tests of all pairs, and sets each channel against the reference.
class Detector {
public:
    /// `group` holds each channel's group.
    Detector(const ChannelLayout& layout, const CoherenceOptions& options,
             std::vector<std::size_t> group);

    /// Fills in the p-value, the status, the reference, the bands, and each channel's figures where
    /// it can measure them.
    void run(Channels& channels, CoherenceEstimate& out);

    /// What to take out of each channel to align it.
    const std::vector<Alignment>& alignments() const { return d_alignments; }
    /// Whether a channel counts towards the MSC: not if it is silent, nor if it lacks, or barely
    /// has, a signal that is so strong in others that it could not have been missed.
    bool working(std::size_t channel) const { return d_working[channel]; }

private:
    std::size_t reach(std::size_t a, std::size_t b) const;
    Finding& finding(std::size_t a, std::size_t b) { return d_findings[a * d_group.size() + b]; }
    Evidence best_of_pairs() const;
    double evidence_between_groups(Channels& channels);
    void judge_channels(bool found, CoherenceEstimate& out);
    void measure(std::size_t channel, CoherenceEstimate& out);

    CoherenceOptions d_options;
    bool d_real;
    std::vector<std::size_t> d_group;
    Pairs d_pairs;
    std::optional<Pairs> d_apart;     ///< with each group's channels decorrelated
    std::vector<Finding> d_findings;  ///< of b against a, for a < b
    std::vector<Alignment> d_alignments;
    std::vector<bool> d_working;
};

}  // namespace renyi::coherence
