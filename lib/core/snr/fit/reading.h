// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/snr/fit/follow.h"
#include "core/snr/fit/pass.h"

namespace renyi::snr {

/// Reads a stretch's signal and error off its last pass: those that known symbols would show,
/// averaged over the symbols that the fit finds likely. `x` is the stretch before any correction.
/// It spends the pass's planes of scores.
void read_stretch(simd::Span x, const Pass& pass, const Followed& followed,
                  const Alphabet& alphabet, Stretch& stretch);

}  // namespace renyi::snr
