// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/coherence/channels.h"

namespace renyi::coherence {

/// Complex Gaussian noise passes this many times its variance once in 160,000 samples.
inline constexpr float impulse_power = 12;

/// The factor on such a power for real samples, whose tails are twice as long. In a complex stream
/// their median power is lower too.
inline float tail_scale(bool real, bool on_one_axis) {
    return real ? 2 : on_one_axis ? 3 : 1;
}

/// Samples with more impropriety than this count as lying on one axis.
inline constexpr double one_axis = 0.75;

/// A channel as the test sees it: about its mean, with strong runs turned down, and with zeros for
/// its impulses and gaps. Samples without impulses pass unchanged, so a strong signal in one band
/// leaves the others clean.
class Scores {
public:
    void take(const Channels& channels, std::size_t channel);

    /// Takes out what `other` predicts of these scores.
    void decorrelate_from(const Scores& other);

    const Complex* data() const { return d_values.data(); }
    std::size_t size() const { return d_size; }
    /// The mean power; 0 for a silent or constant channel.
    double power() const { return d_power; }
    /// |sum x^2| / sum |x|^2: 0 for circular noise and 1 for real samples.
    double impropriety() const { return d_impropriety; }
    /// The share of samples that were blanked as impulses, roughly.
    double impulse_share() const { return d_impulse_share; }
    /// Whether the power stays level over the window.
    bool steady() const { return d_steady; }

private:
    simd::Kept blank(const Channels& channels, std::size_t channel, bool on_one_axis);
    void centre(const std::vector<Stretch>& gaps);

    ComplexBuffer d_values;
    std::vector<float> d_gains, d_levels;  ///< per run
    std::size_t d_size = 0;
    bool d_steady = true;
    double d_power = 0;
    double d_impropriety = 0;
    double d_impulse_share = 0;
};

/// The positions at which a channel's DC steps, as it does when the gain of a receiver changes.
std::vector<std::size_t> dc_steps(const Scores& scores);

}  // namespace renyi::coherence
