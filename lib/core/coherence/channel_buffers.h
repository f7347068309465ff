// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <vector>

#include "core/simd/covariance_kernels.h"
#include "core/simd/planes.h"

namespace renyi::coherence {

using simd::Plane;

inline constexpr double ln2 = 0.6931471805599453;

/// Zeroed I and Q buffers for several channels, aligned and padded for the kernels.
class ChannelBuffers {
public:
    ChannelBuffers(std::size_t channels, std::size_t samples) : d_storage(channels) {
        static_assert(simd::padding >= simd::run_length);
        for (auto& channel : d_storage) {
            channel.resize(samples);
            d_planes.push_back({channel.re(), channel.im()});
        }
    }
    ChannelBuffers(const ChannelBuffers&) = delete;
    ChannelBuffers& operator=(const ChannelBuffers&) = delete;

    Plane operator[](std::size_t channel) const { return d_planes[channel]; }
    const Plane* data() const { return d_planes.data(); }

private:
    std::vector<simd::Planes> d_storage;
    std::vector<Plane> d_planes;
};

}  // namespace renyi::coherence
