// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <array>
#include <cmath>
#include <optional>

#include "core/coherence/channels.h"

namespace renyi::coherence {

/// The parts of the window in which a shared signal is sought.
enum class Part : std::uint8_t { whole, band, peak, burst };

/// Each part's share of the false alarms. Whether a window has a peak or a burst depends on
/// magnitudes alone, so the share of one that it lacks goes to the others.
inline constexpr std::array<double, 4> budget{0.85, 0.15, 0.1, 0.1};

/// The evidence in each part, net of its own search; nothing for a part that the window lacks.
class Evidence {
public:
    std::optional<double>& operator[](Part part) { return d_parts[static_cast<std::size_t>(part)]; }
    const std::optional<double>& operator[](Part part) const {
        return d_parts[static_cast<std::size_t>(part)];
    }

    /// The evidence of one part, net of the others' shares.
    double net(Part part) const {
        double total = 0;
        for (std::size_t k = 0; k < budget.size(); ++k) total += d_parts[k] ? budget[k] : 0;
        const auto k = static_cast<std::size_t>(part);
        return d_parts[k] ? *d_parts[k] + std::log(budget[k] / total) : -HUGE_VAL;
    }
    double net() const {
        return std::max(
            {0.0, net(Part::whole), net(Part::band), net(Part::peak), net(Part::burst)});
    }

private:
    std::array<std::optional<double>, budget.size()> d_parts;
};

struct Measured {
    double value = 0;
    double error = HUGE_VAL;  ///< the standard error
};

/// Where channel b shares the most with channel a, as far as a search can tell.
struct Lead {
    double evidence = 0;
    Band band{-0.5, 0.5};
    double delay = 0;  ///< of b behind a
    double phase = 0;  ///< of b ahead of a, once that delay is taken out
    /// The products' variance over time, over what their spectrum says; 1 unless beyond chance.
    double unevenness = 1;
    /// The phase of b ahead of a, if what they share is one steady tone.
    std::optional<Measured> tone;
};

/// Stretches of equal length in which both channels' power rises.
struct Burst {
    Stretch a, b;
    /// Whether it starts and stops at once, rather than being the crest of a slow swing.
    bool abrupt;
};

/// What the test found in one pair of channels.
struct Finding {
    Evidence evidence;
    Lead lead;
    double frequency = 0;  ///< of b above a, in cycles per sample
    /// Set if the lead lies in a burst. Its delay then counts from the stretches' starts.
    std::optional<Burst> burst;
    /// The evidence that the whole band would give if its products were all in phase.
    double most_evidence = HUGE_VAL;
};

}  // namespace renyi::coherence
