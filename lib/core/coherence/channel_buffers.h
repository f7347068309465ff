// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <vector>

#include "core/simd/coherence_kernels.h"
#include "core/simd/planes.h"

namespace renyi::coherence {

using simd::Complex;
using simd::Plane;
using simd::Turn;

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

/// Complex values, aligned and padded for the kernels.
class ComplexBuffer {
public:
    /// Growing loses the values.
    Complex* resize(std::size_t size) {
        d_storage.resize(size);
        d_data = reinterpret_cast<Complex*>(d_storage.re());
        return d_data;
    }
    Complex* data() const { return d_data; }

private:
    simd::Planes d_storage;
    Complex* d_data = nullptr;
};

/// The greatest power of two that is at most `value`, within two limits that are powers of two.
inline std::size_t power_of_two_within(double value, std::size_t least, std::size_t most) {
    while (least < most && static_cast<double>(2 * least) <= value) least *= 2;
    return least;
}

}  // namespace renyi::coherence
