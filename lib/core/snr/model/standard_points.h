// SPDX-License-Identifier: GPL-3.0-or-later
// The constellations that have names.
#pragma once

#include <array>
#include <bitset>
#include <complex>
#include <string>
#include <vector>

namespace renyi::snr {

using Points = std::vector<std::complex<double>>;

/// Names that stand for a choice among several.
inline constexpr std::array<const char*, 3> group_names{"auto", "dvbs2", "dvbs2x"};

struct StandardPoints {
    /// Where the code rate matters, a hyphen and the rate follow the plain name.
    std::string name;
    std::bitset<group_names.size()> groups;
    Points points;  ///< at any scale
};

const std::vector<StandardPoints>& standard_points();

}  // namespace renyi::snr
