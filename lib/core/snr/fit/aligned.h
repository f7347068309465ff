// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/snr/fit/track.h"

namespace renyi::snr {

/// Samples with carrier, DC and fade taken out. Those that were set aside keep their places.
class Aligned {
public:
    /// Starts afresh, with room for this many.
    void reset(std::size_t room);
    /// Adds `x`, which is a track's samples or their start. Only the last may end within a block.
    void add(simd::Span x, const Track& track);
    void assign(simd::Span x, const Track& track) {
        reset(x.size);
        add(x, track);
    }

    simd::Span span() const { return d_planes.span().part(0, d_size); }
    /// The first `count`, closed up and padded for the sums over pairs. Valid until the next call.
    simd::Span kept(std::size_t count);

    /// The power of a track's samples about its DC terms, with the fade left in. Starts afresh.
    double power_of(simd::Span x, const Track& track);

private:
    TrackBuffer d_buffer;
    simd::Planes d_planes, d_kept;
    std::size_t d_size = 0;
    std::vector<float> d_gains;
};

}  // namespace renyi::snr
