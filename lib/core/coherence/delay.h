// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <array>

#include "core/coherence/channel_buffers.h"

namespace renyi::coherence {

/// Delays, the strongest first. They may repeat.
using Delays = std::array<std::int64_t, 4>;

/// The delays of `b` behind `a`, within +-reach, at which they correlate most. 0 if one is silent.
/// `reach` is at most n / 2.
Delays best_delays(Plane a, Plane b, std::size_t n, std::size_t reach);

/// The share of delays that are a new chance of an alarm: those that pass a threshold `deviations`
/// standard deviations out when their neighbour does not. `neighbours` is the correlation between
/// the statistics of adjacent delays.
double fresh_share(double deviations, double neighbours);

}  // namespace renyi::coherence
