// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/coherence/channel_buffers.h"

namespace renyi::coherence {

/// The most power, over the window's, that a run keeps. It is beyond the reach of steady noise,
/// whose power must not be biased.
inline constexpr float run_ceiling = 4;

/// A DC offset with less than this share of the channel's power does no harm when it is modulated.
inline constexpr double harmless_dc = 0.1;

/// Samples from `first` up to `stop`.
struct Stretch {
    std::size_t first = 0;
    std::size_t stop = 0;

    std::size_t size() const { return stop - first; }
};

/// One window of every channel, each about its own centre and at a power near 1, so that what
/// follows sees no gain, no DC and no overflow.
class Channels {
public:
    /// If `robust`, the centre and the power ignore outliers. If not, the centre is the mean.
    /// With `gaps`, a run of exact zeros stands for lost samples, and is moved to the centre.
    Channels(const ChannelLayout& layout, bool robust, bool gaps = false);

    /// Takes `n` samples of each channel, from 32 up to the layout's. False if one is not finite.
    bool load(const float* const* inputs, std::size_t n);

    std::size_t count() const { return d_levels.size(); }
    std::size_t samples() const { return d_samples; }
    bool real() const { return d_real; }
    bool robust() const { return d_robust; }
    const ChannelBuffers& planes() const { return d_planes; }

    /// What 1 in a channel's plane is in input units.
    double unit(std::size_t channel) const { return d_levels[channel].unit; }

    /// The centre that was taken out of a channel, in the units of its plane.
    std::complex<double> dc(std::size_t channel) const {
        return d_levels[channel].dc / unit(channel);
    }

    /// The power of a step between sample values, where many samples share one value, or else 0.
    /// A kernel narrower than this would take every other value for an impulse.
    double resolution(std::size_t channel) const { return d_levels[channel].resolution; }

    /// The variance of real or circular Gaussian noise whose median power is the mean of the
    /// runs' medians, or the window's if more. It follows fading, but not scattered outliers.
    double run_variance(std::size_t channel, bool real) const;

    /// Each run's median power over the window's. All 1 unless robust.
    const float* run_power(std::size_t channel) const { return d_levels[channel].run_power.data(); }
    /// What that reaches about once in 300 runs, to judge by how much the weaker runs vary.
    float usual_rise(std::size_t channel) const { return d_levels[channel].usual_rise; }
    std::size_t runs() const { return (d_samples + simd::run_length - 1) / simd::run_length; }

    const std::vector<Stretch>& gaps(std::size_t channel) const { return d_levels[channel].gaps; }

    /// Centres each piece of a channel on its own, where its DC steps at these rising positions.
    void centre_pieces(std::size_t channel, const std::vector<std::size_t>& steps);

    /// Puts `n` other values in place of a channel's, in the same units. If `n` is new, every
    /// channel must be replaced.
    void replace(std::size_t channel, const Complex* values, std::size_t n);

    /// Turns down, in all channels alike, each run that is strong in two or more, so that a shared
    /// burst is measured rather than rejected. Returns the mean power gain.
    double level_shared_bursts();

private:
    struct Level {
        double unit = 1;
        std::complex<double> dc;  ///< in input units
        double resolution = 0;
        float usual_rise = 1;
        std::vector<float> run_power;
        std::vector<Stretch> gaps;
    };

    void normalise(Plane x, std::complex<float> mean, float resolution, Level& level);
    float resolution_of(Plane x);
    void centre_piece(Plane x, Stretch piece, Level& level);

    bool d_real;
    bool d_robust;
    bool d_finds_gaps;
    std::size_t d_samples = 0;
    ChannelBuffers d_planes;
    std::vector<Level> d_levels;
    std::vector<float> d_scratch;
};

}  // namespace renyi::coherence
