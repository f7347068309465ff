// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/coherence/channels.h"

namespace renyi::coherence {

/// What to take out of a channel, beside its whole delay.
struct Alignment {
    double delay = 0;      ///< in samples
    double frequency = 0;  ///< in cycles per sample, about the middle of the window
    double margin = 0;     ///< each side of an excluded band, in cycles per sample
    bool on_one_axis = false;
    std::vector<std::size_t> dc_steps;
};

/// Aligns channels, so that their covariance holds all that they share.
class Aligner {
public:
    /// Leaves in `channels`, which were loaded from `inputs`, the stretch that they share once
    /// aligned, without the bands of `exclude`. Impulses stay impulses, but a shift puts each at
    /// two instants. Returns the share of instants that this alone spoils.
    double run(Channels& channels, const float* const* inputs,
               const std::vector<std::int64_t>& delays, const std::vector<Alignment>& alignments,
               const std::vector<Band>& exclude);

private:
    void take_without_impulses(const Channels& channels, std::size_t channel, std::size_t n,
                               bool on_one_axis);
    void filter(Complex* x, std::size_t n, double delay, const std::vector<Band>& exclude);

    ComplexBuffer d_samples, d_padded, d_bins;
    std::vector<std::size_t> d_impulses;
    std::vector<char> d_spoilt;
};

}  // namespace renyi::coherence
