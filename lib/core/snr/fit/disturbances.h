// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/snr/fit/plain.h"

namespace renyi::snr {

/// Runs that fit the constellation far worse than the rest of the window, in order.
struct Disturbances {
    std::vector<Run> headers;  ///< of steady magnitude among other symbols: PSK headers or pilots
    std::vector<Run> others;   ///< such as a carrier slip, a splice or a burst of noise
};

Disturbances find_disturbances(const ScaledWindow& window, const LikelihoodModel& model,
                               const std::vector<Track>& tracks, const PlainFit& fit);

std::size_t samples_in(const std::vector<Run>& runs);

}  // namespace renyi::snr
