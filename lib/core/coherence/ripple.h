// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/coherence/channels.h"
#include "core/coherence/spectrum.h"

namespace renyi::coherence {

/// The bands in which a changing gain modulates the DC offsets of two or more complex channels.
///
/// A gain moves a channel only along its DC, while a signal moves it as much across.
std::vector<Band> gain_ripples(const Channels& channels, const std::vector<Spectrum>& spectra,
                               const std::vector<std::vector<std::size_t>>& dc_steps);

}  // namespace renyi::coherence
