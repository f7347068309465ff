// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/coherence/products.h"

#include <renyi/transform.h>

namespace renyi::coherence {

void Cells::clear(std::size_t count, bool moments) {
    d_count = count;
    d_moments = moments;
    d_stride = count + simd::block;
    d_values.assign((moments ? 5 : 2) * d_stride, 0);
}

simd::CellSums Cells::from(std::size_t first) {
    const auto at = [&](std::size_t which) {
        return which < 2 || d_moments ? d_values.data() + which * d_stride + first : nullptr;
    };
    return {at(0), at(1), at(2), at(3), at(4)};
}

void CrossSpectrum::take(const Spectrum& a, const Spectrum& b, std::size_t cell, double delay,
                         double phase) {
    const Grid& grid = a.grid();
    const std::size_t half = grid.size / 2;
    d_cell = cell;
    d_first_angle = 2 * M_PI * grid.frequency(static_cast<double>(cell - 1) / 2);
    clear(grid.size / cell, true);
    d_angle_step = 2 * M_PI / static_cast<double>(size());
    const Turn above{-phase, 2 * M_PI * delay / static_cast<double>(grid.size)};
    const Turn below{-phase - M_PI * delay, above.step};
    for (std::size_t s = 0; s < grid.segments; ++s) {
        simd::add_cross_cells(b.white(s) + half, a.white(s) + half, half, cell, below, from(0));
        simd::add_cross_cells(b.white(s), a.white(s), half, cell, above, from(half / cell));
    }
    if (grid.size == grid.length && (a.flat() || b.flat())) return;
    const simd::CellSums sums = from(0);
    const std::size_t each = grid.block / cell;
    for (std::size_t block = 0; block < grid.blocks(); ++block) {
        const bool tapered = a.tapered(block) && b.tapered(block);
        const float alike =
            static_cast<float>(grid.padding()) * (tapered ? Spectrum::taper_overlap : 1);
        for (std::size_t j = block * each; j < (block + 1) * each; ++j) {
            sums.power[j] *= alike;
            sums.quadrature[j] *= alike;
            sums.fourth[j] *= alike * alike * alike;
        }
    }
}

Walk CrossSpectrum::walk(Stretch cells) const {
    Walk total;
    for (std::size_t j = cells.first; j < cells.stop; ++j) {
        total.sum += sum(j);
        total.power += power(j);
        total.fourth += fourth(j);
    }
    return total;
}

void TimeProducts::take(const Spectrum& a, const Spectrum& b, Stretch bins, double delay,
                        std::size_t steps, const float* weights, bool raw) {
    const Grid& grid = a.grid();
    const std::size_t size = bins.size();
    const std::size_t cell =
        power_of_two_within(static_cast<double>(grid.segments * size) / static_cast<double>(steps),
                            1, std::min(size & -size, simd::longest_cell));
    d_step_length = static_cast<double>(cell * grid.size) / static_cast<double>(size);
    d_segment_length = static_cast<double>(grid.length);
    d_steps_per_segment = size / cell;
    d_cells.clear(grid.segments * d_steps_per_segment, false);

    const auto shift = static_cast<std::int64_t>(delay);
    const bool as_they_are = a.flat() && b.flat() && size == grid.size &&
                             static_cast<double>(shift) == delay && weights == nullptr;
    const auto to_time = [&](const Spectrum& spectrum, std::size_t segment, bool second,
                             ComplexBuffer& out) {
        const Complex* from = raw ? spectrum.raw(segment) : spectrum.white(segment);
        Complex* band = d_bins.resize(size);
        const std::size_t first = grid.place(bins.first), run = std::min(size, grid.size - first);
        std::copy_n(from, size - run, std::copy_n(from + first, run, band));
        if (second && delay != 0) {
            const double step = 2 * M_PI * delay;
            simd::turn_samples(band, size,
                               {step * grid.frequency(static_cast<double>(bins.first)),
                                step / static_cast<double>(grid.size)},
                               band);
        }
        for (std::size_t k = 0; weights != nullptr && k < size; ++k)
            band[k] *= std::sqrt(weights[k]);
        renyi::transform(band, out.resize(size), size, true);
        return out.data();
    };
    for (std::size_t s = 0; s < grid.segments; ++s) {
        const auto sums = d_cells.from(s * d_steps_per_segment);
        if (as_they_are) {
            const std::size_t first = s * grid.length,
                              overlap = grid.samples -
                                        std::min<std::size_t>(std::abs(shift), grid.samples);
            if (first >= overlap) break;
            simd::add_cross_cells(b.samples() + first + std::max<std::int64_t>(shift, 0),
                                  a.samples() + first + std::max<std::int64_t>(-shift, 0),
                                  std::min(grid.length, overlap - first), cell, {}, sums);
        } else {
            simd::add_cross_cells(to_time(b, s, true, d_b), to_time(a, s, false, d_a), size, cell,
                                  {}, sums);
        }
    }
    const double scale = as_they_are ? static_cast<double>(size) : 1 / static_cast<double>(size);
    d_steps.resize(d_cells.size());
    for (std::size_t j = 0; j < d_steps.size(); ++j) d_steps[j] = scale * d_cells.sum(j);
    d_first_time = static_cast<double>(cell - 1) / 2 * d_step_length / static_cast<double>(cell);
}

double TimeProducts::time(std::size_t step) const {
    const auto [segment, within] =
        std::lldiv(static_cast<long long>(step), static_cast<long long>(d_steps_per_segment));
    return d_first_time + static_cast<double>(segment) * d_segment_length +
           static_cast<double>(within) * d_step_length;
}

Walk TimeProducts::walk(std::size_t merged) const {
    Walk total;
    for (std::size_t first = 0; first < d_steps.size(); first += merged) {
        std::complex<double> step = 0;
        for (std::size_t j = first; j < std::min(first + merged, d_steps.size()); ++j)
            step += d_steps[j];
        total.add(step);
    }
    return total;
}

double impropriety(const Spectrum& spectrum, Stretch bins) {
    const std::size_t size = spectrum.grid().size;
    if (bins.first + bins.stop != size) return 0;
    // Some hundreds of pairs of mirrored bins tell it well enough.
    const std::size_t stride = bins.size() * spectrum.grid().segments / 512 + 1;
    std::complex<double> squares = 0;
    double power = 0;
    for (std::size_t s = 0; s < spectrum.grid().segments; ++s) {
        const Complex* x = spectrum.white(s);
        for (std::size_t k = 1 + s % stride; k < bins.size() / 2; k += stride) {
            squares += std::complex<double>(x[k] * x[size - k]);
            power += std::norm(x[k]) + std::norm(x[size - k]);
        }
    }
    return power > 0 ? 2 * std::abs(squares) / power : 0;
}

}  // namespace renyi::coherence
