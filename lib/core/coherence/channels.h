// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/coherence/channel_buffers.h"

namespace renyi::coherence {

/// One window of every channel, each about its own centre and at a power near 1, so that what
/// follows sees no gain, no DC and no overflow.
class Channels {
public:
    /// If `robust`, the centre and the power ignore outliers. If not, the centre is the mean.
    Channels(const ChannelLayout& layout, bool robust);

    /// Takes `n` samples of each channel, from 32 up to the layout's. False if one is not finite.
    bool load(const float* const* inputs, std::size_t n);

    std::size_t count() const { return d_levels.size(); }
    std::size_t samples() const { return d_samples; }
    bool real() const { return d_real; }
    const ChannelBuffers& planes() const { return d_planes; }

    /// What 1 in a channel's plane is in input units.
    double unit(std::size_t channel) const { return d_levels[channel].unit; }

    /// The power of a step between sample values, where many samples share one value, or else 0.
    /// A kernel narrower than this would take every other value for an impulse.
    double resolution(std::size_t channel) const { return d_levels[channel].resolution; }

    /// The variance of real or circular Gaussian noise whose median power is the mean of the
    /// runs' medians, or the window's if more. It follows fading, but not scattered outliers.
    double run_variance(std::size_t channel, bool real) const;

    /// Writes a channel's scores, with zero mean: its samples with strong runs turned down to the
    /// window's level and with impulses tapered away by a Gaussian kernel. Unless robust, its
    /// samples.
    void score(std::size_t channel, Plane out);

    /// Turns down, in all channels alike, each run that is strong in two or more, so that a shared
    /// burst is measured rather than rejected. Returns the mean power gain.
    double level_shared_bursts();

private:
    struct Level {
        double unit = 1;
        double resolution = 0;
        std::vector<float> run_power;  ///< each run's median power over the window's
    };

    void normalise(Plane x, std::complex<float> mean, float resolution, Level& level);
    float resolution_of(Plane x);
    std::size_t runs() const { return (d_samples + simd::run_length - 1) / simd::run_length; }

    bool d_real;
    bool d_robust;
    std::size_t d_samples = 0;
    ChannelBuffers d_planes;
    std::vector<Level> d_levels;
    std::vector<float> d_scratch;
};

}  // namespace renyi::coherence
