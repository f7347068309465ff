// SPDX-License-Identifier: GPL-3.0-or-later
#include <hwy/targets.h>
#include <renyi/simd.h>

#include <stdexcept>

namespace renyi {
namespace {

const std::vector<std::int64_t>& available() {
    static const std::vector<std::int64_t> targets = [] {
        auto found = hwy::SupportedAndGeneratedTargets();
        // Highway 1.0 lists NEON only beside AES, which a Raspberry Pi 4 lacks, but still runs it.
        if (found.empty()) found.push_back(HWY_STATIC_TARGET);
        return found;
    }();
    return targets;
}

}  // namespace

std::vector<std::string> simd_targets() {
    std::vector<std::string> names;
    for (const auto target : available()) names.emplace_back(hwy::TargetName(target));
    return names;
}

void force_simd_target(const std::string& name) {
    std::int64_t chosen = 0;
    for (const auto target : available()) {
        if (name == hwy::TargetName(target)) chosen = target;
    }
    if (chosen == 0 && !name.empty()) throw std::invalid_argument("no SIMD target " + name);
    hwy::SetSupportedTargetsForTest(chosen);
}

}  // namespace renyi
