// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gtest/gtest.h>
#include <renyi/simd.h>

/// Runs `check` once on each instruction set that this machine has.
template <class Check>
void on_every_target(Check&& check) {
    for (const auto& target : renyi::simd_targets()) {
        SCOPED_TRACE(target);
        renyi::force_simd_target(target);
        check();
    }
    renyi::force_simd_target("");
}
