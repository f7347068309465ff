// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <string>
#include <vector>

namespace renyi {

/// The instruction sets that this build can use on this processor, best first.
std::vector<std::string> simd_targets();

/// For tests: runs every kernel on the named target; an empty name restores the best one.
/// Call it while no estimator is running.
void force_simd_target(const std::string& name);

}  // namespace renyi
