// SPDX-License-Identifier: GPL-3.0-or-later
// The checks that admit the terms whose scores come from the kernel, and drop them again.
#pragma once

#include "core/snr/fit/pass.h"

namespace renyi::snr {

/// Whether there are more outliers than the plain model expects. The samples hold this `share` of
/// the information that known symbols would give.
Finding check_impulses(double outliers, double samples, double share);

/// A transmitter's image stands still at only one alias of the carrier. Moves the track there if
/// it shows at another, and returns whether it did.
bool turn_to_image(const Pass& pass, int symmetry, Track& track);

/// Runs Rao's test of each absent term, and returns whether any acts.
bool check_absent_terms(const Pass& pass, Stretch& stretch);

/// Of the absent terms whose checks act, adds the one with the most evidence. Those that could
/// stand in for another wait until the rest have `settled`.
void admit_term(Pass& pass, bool settled, Stretch& stretch);

/// A shape of the noise may have stood in for another term until that settled. Wald's test shows
/// whether it is still needed.
void drop_idle_shapes(const Pass& pass, Terms& terms);

}  // namespace renyi::snr
