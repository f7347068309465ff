// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <complex>
#include <vector>

#include "core/simd/symbols.h"

namespace renyi::snr {

/// Samples [begin, end) of a window.
struct Run {
    std::size_t begin;
    std::size_t end;

    std::size_t size() const { return end - begin; }
};

/// Samples that are set aside lie at this amplitude, in units of the RMS, and every other sample's
/// power is under `aside_power`.
inline constexpr float aside_place = 400, aside_power = aside_place * aside_place / 64;

/// A window at unit power, whatever its scale and however large its impulses.
///
/// Impulses and gaps take no part in the power. They keep their places, so that the carrier's phase
/// runs on, but are moved to where every kernel ignores them.
class ScaledWindow {
public:
    enum class Content : std::uint8_t { samples, constant, not_finite };

    /// What the constellations can account for, in multiples of the variance.
    struct Limits {
        double peak = 0;  ///< the power beyond which a sample is an impulse
        double mean = 0;  ///< the power beyond which a mean is surely a DC offset
    };

    /// Takes in `x`, which must outlive this window's use. A significant mean is removed.
    Content load(const std::complex<float>* x, std::size_t count, Limits limits);

    /// Whether the mean was removed, and could yet be the data's rather than a DC offset.
    bool mean_in_doubt() const;
    /// Scales the window again, with or without its mean, and returns its peak power.
    float centre(bool remove_mean);
    bool centred() const { return d_centred; }

    simd::Span span() const { return d_planes.span(); }
    /// The input power that 1 stands for.
    double unit() const;
    /// Of the samples that were kept when the window was scaled.
    simd::MeanAndPower moments() const;
    /// The input's mean, if it was removed.
    std::complex<double> removed_mean() const;

    /// Scales the window again without these runs, and sets them aside.
    Content leave_out(const std::vector<Run>& gaps);
    /// Sets runs aside, and keeps the scale.
    void set_aside(const std::vector<Run>& runs);

    /// How many samples are set aside, within a run of whole blocks or in all.
    std::size_t aside(Run run) const {
        if (d_aside_before.empty()) return 0;
        return d_aside_before[simd::blocks_in(run.end)] - d_aside_before[run.begin / simd::block];
    }
    std::size_t aside() const { return aside({0, d_count}); }
    /// How many of those are impulses, and in gaps.
    std::size_t impulses() const { return d_impulses; }
    std::size_t in_gaps() const { return d_in_gaps; }

    /// The samples as they were given.
    const std::complex<float>* input() const { return d_input; }

private:
    Content set_impulses_aside(const std::vector<Run>& gaps);
    void count_aside();

    const std::complex<float>* d_input = nullptr;
    const std::complex<float>* d_source = nullptr;
    std::size_t d_count = 0;
    Limits d_limits;
    simd::MeanAndPower d_moments{};
    double d_source_unit = 1;
    bool d_centred = false;
    std::complex<double> d_dropped_mean;  ///< in the input's units
    std::size_t d_impulses = 0, d_in_gaps = 0;
    /// The samples set aside before each block; empty if there are none.
    std::vector<std::uint32_t> d_aside_before;
    std::vector<std::complex<float>> d_cleaned;
    simd::Planes d_planes;
};

/// How many of these samples, taken from a window and not turned, are set aside.
std::size_t aside_in(simd::Span x);

/// Closes up samples taken from a window, turned or not, over those that are set aside.
void close_up(simd::Planes& planes);

}  // namespace renyi::snr
