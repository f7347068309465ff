// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/coherence/finding.h"
#include "core/coherence/spectrum.h"

namespace renyi::coherence {

/// Tests the peaks that stand at one frequency in both channels. They span too few bins for a walk,
/// so their magnitudes must match as well as their phases.
///
/// No test can tell a shared tone from two independent humps that are too narrow to change within
/// the window. The rate of false alarms holds for humps of two bins or wider.
class PeakTest {
public:
    /// Nothing if the channels have no peak in common.
    std::optional<Lead> run(const Spectrum& a, const Spectrum& b, std::size_t reach);

private:
    Stretch extent_of(std::size_t top, float floor) const;
    bool is_peak(Stretch bins, std::size_t top, const Spectrum& spectrum) const;

    /// Per bin: the product of the channels' powers, and that over the same nearby.
    std::vector<float> d_power, d_contrast;
};

}  // namespace renyi::coherence
