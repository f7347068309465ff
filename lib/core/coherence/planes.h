// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstdint>
#include <vector>

#include "core/simd/covariance_kernels.h"

namespace renyi::coherence {

using simd::Plane;

inline constexpr double ln2 = 0.6931471805599453;

/// Zeroed I and Q buffers for several channels, aligned and padded for the kernels.
class Planes {
public:
    Planes(std::size_t channels, std::size_t samples) {
        constexpr std::size_t line = 16;  // floats in a cache line
        const std::size_t stride = (samples + simd::run_length + line - 1) / line * line;
        d_storage.resize(2 * channels * stride + line);
        float* next = d_storage.data();
        next += line - reinterpret_cast<std::uintptr_t>(next) / sizeof(float) % line;
        for (std::size_t c = 0; c < channels; ++c, next += 2 * stride) {
            d_planes.push_back({next, next + stride});
        }
    }
    Planes(const Planes&) = delete;
    Planes& operator=(const Planes&) = delete;

    Plane operator[](std::size_t channel) const { return d_planes[channel]; }
    const Plane* data() const { return d_planes.data(); }

private:
    std::vector<float> d_storage;
    std::vector<Plane> d_planes;
};

}  // namespace renyi::coherence
