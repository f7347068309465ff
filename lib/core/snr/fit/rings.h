// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/snr/fit/terms.h"

namespace renyi::snr {

struct RingWarp {
    Eigen::Vector4cd warp;
    double surprise;  ///< twice the log of the odds against an amplifier giving it
    bool as_given;
};

/// On two or three rings, a warp can turn each ring by its own spacing and give the same points
/// under other labels. Returns those among such warps that an amplifier could give, the likeliest
/// first; none for other constellations.
std::vector<RingWarp> like_warps(const std::vector<simd::Mixture::Point>& symbols,
                                 const Eigen::Vector4cd& warp);

}  // namespace renyi::snr
