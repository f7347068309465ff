// SPDX-License-Identifier: GPL-3.0-or-later
// A dense lattice fits fairly well a place off, and the harmonics show its carrier too roughly to
// rule that out. So the plain fit is climbed again from other carriers, and the best is kept.
#pragma once

#include "core/snr/fit/hypothesis.h"

namespace renyi::snr {

/// `first` is the track that the fit started from, if the window is short enough to search around
/// it, and else empty.
void relock(PlainClimb& climb, const ScaledWindow& window, const Track& first, bool carrier_locked,
            Hypothesis& hypothesis);

}  // namespace renyi::snr
