// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/coherence/finding.h"

namespace renyi::coherence {

/// A burst is tested on at most this many samples, which is plenty at twice the noise's power.
inline constexpr std::size_t longest_burst = 4096;

/// The stretch where the power of both channels stands highest above the window's, with `b` up to
/// `reach` samples early or late. It holds at least 32 samples. Only magnitudes choose it.
std::optional<Burst> find_burst(const Channels& channels, std::size_t a, std::size_t b,
                                std::size_t reach);

}  // namespace renyi::coherence
