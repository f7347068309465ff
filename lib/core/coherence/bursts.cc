// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/coherence/bursts.h"

#include <renyi/windower.h>

#include <algorithm>

namespace renyi::coherence {
namespace {

constexpr std::size_t run = simd::run_length;

/// The stretch within `span` whose gains add up to the most.
template <class Gain>
Stretch best_stretch(Stretch span, const Gain& gain) {
    Stretch best;
    float most = 0, sum = 0;
    for (std::size_t i = span.first, first = i; i < span.stop; ++i) {
        sum += gain(i);
        if (sum > most) best = {first, i + 1};
        most = std::max(most, sum);
        if (sum > 0) continue;
        sum = 0;
        first = i + 1;
    }
    return best;
}

/// Where a channel's power is raised among these runs, to the sample.
Stretch raised_samples(const Channels& channels, std::size_t channel, Stretch runs) {
    const Plane x = channels.planes()[channel];
    const float* power = channels.run_power(channel);
    const float level = std::max(*std::max_element(power + runs.first, power + runs.stop),
                                 channels.usual_rise(channel));
    // About half way between the two levels, by the share of samples that pass it.
    const float threshold = (channels.real() ? 0.455F : 0.693F) * std::min(std::sqrt(level), 5.0F);
    const Stretch span{run * (runs.first - std::min<std::size_t>(runs.first, 1)),
                       std::min(run * (runs.stop + 1), channels.samples())};
    return best_stretch(span, [&](std::size_t i) {
        return x.re[i] * x.re[i] + x.im[i] * x.im[i] > threshold ? 1.0F : -1.0F;
    });
}

/// The runs at each end and next to it may hold a part of the burst, and are not compared.
bool abrupt(const Channels& channels, std::size_t channel, Stretch runs) {
    constexpr float least_step = 1.5F;
    const float* power = channels.run_power(channel);
    const std::size_t trim = runs.size() > 2 ? 1 : 0;
    const float inside = *std::min_element(power + runs.first + trim, power + runs.stop - trim);
    for (std::size_t r = 0; r < channels.runs(); ++r) {
        if ((r + 1 < runs.first || r > runs.stop) && least_step * power[r] > inside) return false;
    }
    return true;
}

}  // namespace

std::optional<Burst> find_burst(const Channels& channels, std::size_t a, std::size_t b,
                                std::size_t reach) {
    const float *power_a = channels.run_power(a), *power_b = channels.run_power(b);
    const std::size_t runs = channels.runs(), n = channels.samples();
    // A burst that straddles two runs may raise one in a channel, and the next in the other.
    const std::size_t apart = (reach + run - 1) / run + 1;
    const auto around = [&](Stretch in) {
        return Stretch{in.first - std::min(in.first, apart), std::min(in.stop + apart, runs)};
    };
    const float raised = std::sqrt(channels.usual_rise(a) * channels.usual_rise(b));
    if (*std::max_element(power_b, power_b + runs) < raised) return std::nullopt;
    const auto excess = [=](float power) { return std::log(std::max(power, 1.0F) / raised); };
    const Stretch runs_a = best_stretch({0, runs}, [&](std::size_t r) {
        if (power_a[r] < raised) return -0.2F;
        const Stretch near = around({r, r + 1});
        return excess(
            std::min(power_a[r], *std::max_element(power_b + near.first, power_b + near.stop)));
    });
    if (runs_a.size() == 0) return std::nullopt;
    const Stretch runs_b = best_stretch(around(runs_a), [&](std::size_t r) {
        return power_b[r] < raised ? -0.2F : excess(power_b[r]);
    });
    if (runs_b.size() == 0) return std::nullopt;

    const Stretch in_a = raised_samples(channels, a, runs_a),
                  in_b = raised_samples(channels, b, runs_b);
    const auto middle = [](Stretch in) {
        return static_cast<std::int64_t>(in.first + in.stop) / 2;
    };
    const auto most = static_cast<std::int64_t>(reach);
    const std::int64_t delay = std::clamp(middle(in_b) - middle(in_a), -most, most);
    const std::size_t room = n - std::abs(delay);
    const std::size_t size =
        std::clamp<std::size_t>((in_a.size() + in_b.size()) / 2, min_window,
                                std::min(longest_burst, std::max<std::size_t>(room, min_window)));
    if (size > room || 4 * size > 3 * n) return std::nullopt;
    const std::int64_t first = std::clamp<std::int64_t>(
        (middle(in_a) + middle(in_b) - delay - static_cast<std::int64_t>(size) + 1) / 2,
        std::max<std::int64_t>(-delay, 0),
        static_cast<std::int64_t>(n - size) - std::max<std::int64_t>(delay, 0));
    const std::size_t first_a = first, first_b = first + delay;
    return Burst{{first_a, first_a + size},
                 {first_b, first_b + size},
                 abrupt(channels, a, runs_a) && abrupt(channels, b, runs_b)};
}

}  // namespace renyi::coherence
