// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <complex>
#include <vector>

#include "core/simd/symbols.h"

namespace renyi::snr {

/// A window at unit power, whatever its scale and however large its impulses.
///
/// Impulses take no part in the power. They keep their places, so that the carrier's phase runs
/// on, but are moved to where every kernel ignores them.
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
    /// Of span(), less its impulses.
    simd::MeanAndPower moments() const;
    bool has_impulses() const { return d_has_impulses; }

    /// Treats samples [begin, end) as impulses.
    void set_aside(std::size_t begin, std::size_t end);

    /// Closes up samples taken from span(), turned or not, over its impulses.
    static void drop_impulses(simd::Planes& planes);

private:
    Content set_impulses_aside();

    const std::complex<float>* d_source = nullptr;
    std::size_t d_count = 0;
    Limits d_limits;
    simd::MeanAndPower d_moments{};
    double d_source_unit = 1;
    bool d_centred = false;
    bool d_has_impulses = false;
    std::vector<std::complex<float>> d_cleaned;
    simd::Planes d_planes;
};

}  // namespace renyi::snr
