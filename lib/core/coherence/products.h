// SPDX-License-Identifier: GPL-3.0-or-later
// The products b conj(a) of two channels, summed over cells of frequency or of time.
#pragma once

#include "core/coherence/channels.h"
#include "core/coherence/spectrum.h"
#include "core/coherence/walk.h"

namespace renyi::coherence {

/// Storage for simd::CellSums.
class Cells {
public:
    void clear(std::size_t count, bool moments);
    simd::CellSums from(std::size_t first);

    std::size_t size() const { return d_count; }
    std::complex<double> sum(std::size_t j) const { return {part(0, j), part(1, j)}; }
    double power(std::size_t j) const { return part(2, j); }
    double quadrature(std::size_t j) const { return part(3, j); }
    double fourth(std::size_t j) const { return part(4, j); }

private:
    float part(std::size_t which, std::size_t j) const { return d_values[which * d_stride + j]; }

    std::vector<float> d_values;
    std::size_t d_count = 0;
    std::size_t d_stride = 0;
    bool d_moments = false;
};

/// The white cross-spectrum. Its powers allow for bins that padding or a taper made alike.
class CrossSpectrum : public Cells {
public:
    /// Takes out this delay and phase of `b`. `cell` is a power of two up to 16.
    void take(const Spectrum& a, const Spectrum& b, std::size_t cell, double delay = 0,
              double phase = 0);

    /// Bins in a cell.
    std::size_t cell() const { return d_cell; }
    /// The middle of a cell, in radians per sample.
    double angle(std::size_t j) const {
        return d_first_angle + static_cast<double>(j) * d_angle_step;
    }
    double angle_step() const { return d_angle_step; }
    /// The walk whose steps are the bins of these cells.
    Walk walk(Stretch cells) const;

private:
    std::size_t d_cell = 1;
    double d_first_angle = 0;
    double d_angle_step = 0;
};

/// The products of a band against time, in the units of the cross-spectrum.
class TimeProducts {
public:
    /// Keeps `bins` of both channels, with `delay` taken out of `b`, and sums their products in
    /// about `steps` cells or more. `weights`, if any, scale the products of each of those bins.
    void take(const Spectrum& a, const Spectrum& b, Stretch bins, double delay, std::size_t steps,
              const float* weights = nullptr, bool raw = false);

    const std::vector<std::complex<double>>& steps() const { return d_steps; }
    /// The middle of each step, in samples from the start of the window.
    double time(std::size_t step) const;
    /// The walk whose steps are sums of `merged` cells.
    Walk walk(std::size_t merged) const;

private:
    Cells d_cells;
    std::vector<std::complex<double>> d_steps;
    ComplexBuffer d_bins, d_a, d_b;
    std::size_t d_steps_per_segment = 1;
    double d_first_time = 0;
    double d_step_length = 1;
    double d_segment_length = 0;
};

/// |sum x^2| / sum |x|^2 of a channel's white samples within a band about 0 Hz; 0 for other bands.
double impropriety(const Spectrum& spectrum, Stretch bins);

}  // namespace renyi::coherence
