// SPDX-License-Identifier: GPL-3.0-or-later
// A fit in the form that users read: sample by sample, in the input's units.
#pragma once

#include <renyi/symbol_fit.h>

#include "core/snr/checks/window.h"
#include "core/snr/fit/term_climb.h"

namespace renyi::snr {

/// For a window of `count` samples, of which nothing is known yet.
SymbolFit blank_fit(std::size_t count);

/// Fills in all but the result.
void describe(const ScaledWindow& window, const Fit& fit, const Evidence& evidence,
              TermClimb& climb, SymbolFit& out);

}  // namespace renyi::snr
