// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/simd/coherence_kernels.h"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/simd/coherence_kernels.cc"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

#include "core/simd/sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace renyi::simd::HWY_NAMESPACE {
namespace {

/// Values that are worked on at a time, with room for the zeros that fill up the last cell.
using Stretch = float[longest_cell + 32];

HWY_INLINE void load_pairs(const Complex* from, Vec& re, Vec& im) {
    hn::LoadInterleaved2(Floats(), reinterpret_cast<const float*>(from), re, im);
}

HWY_INLINE void store_pairs(Vec re, Vec im, Complex* to) {
    hn::StoreInterleaved2(re, im, Floats(), reinterpret_cast<float*>(to));
}

/// A turn, vector by vector. Rounding errors add up, so one serves for a stretch only.
class Rotor {
public:
    HWY_INLINE explicit Rotor(Turn turn) {
        alignas(64) float re[16], im[16];
        const auto step = std::polar(1.0, turn.step), first = std::polar(1.0, turn.phase);
        std::complex<double> advance = 1;
        for (std::size_t i = 0; i < lanes(); ++i, advance *= step) {
            re[i] = static_cast<float>((first * advance).real());
            im[i] = static_cast<float>((first * advance).imag());
        }
        d_re = load(re);
        d_im = load(im);
        d_advance = Complex(advance);
    }

    HWY_INLINE void apply(Vec& re, Vec& im) {
        multiply(re, im, d_re, d_im);
        multiply(d_re, d_im, splat(d_advance.real()), splat(d_advance.imag()));
    }

private:
    static HWY_INLINE void multiply(Vec& re, Vec& im, Vec by_re, Vec by_im) {
        const Vec real = hn::NegMulAdd(im, by_im, hn::Mul(re, by_re));
        im = hn::MulAdd(re, by_im, hn::Mul(im, by_re));
        re = real;
    }

    Vec d_re, d_im;
    Complex d_advance;
};

/// Leaves the sum over each `cell` of `count` values at the front, and returns how many there are.
HWY_INLINE std::size_t fold(float* values, std::size_t count, std::size_t cell) {
    for (; cell > 1; cell /= 2) {
        if (count % 2 == 1) values[count++] = 0;
        count /= 2;
        for (std::size_t i = 0; i < count; i += lanes()) {
            const Vec low = load(values + 2 * i), high = load(values + 2 * i + lanes());
#if HWY_TARGET == HWY_SCALAR
            store(hn::Add(low, high), values + i);
#else
            store(hn::Add(hn::ConcatEven(Floats(), high, low), hn::ConcatOdd(Floats(), high, low)),
                  values + i);
#endif
        }
    }
    return count;
}

HWY_INLINE void add_values(const float* values, std::size_t count, float* out) {
    for (std::size_t i = 0; i < count; i += lanes()) {
        store(hn::Add(load(out + i), within(load(values + i), i, count)), out + i);
    }
}

template <bool Turned, bool Moments>
HWY_INLINE void add_stretch(const Complex* a, const Complex* b, std::size_t count, std::size_t cell,
                            Turn turn, const CellSums& out, std::size_t first_cell) {
    alignas(64) Stretch parts[5];
    Rotor rotor(Turned ? turn : Turn{});
    for (std::size_t i = 0; i < count; i += lanes()) {
        Vec a_re, a_im, b_re, b_im, re = splat(0), im = re;
        load_pairs(a + i, a_re, a_im);
        load_pairs(b + i, b_re, b_im);
        add_product(a_re, a_im, b_re, b_im, re, im);
        if constexpr (Turned) rotor.apply(re, im);
        store(re, parts[0] + i);
        store(im, parts[1] + i);
        if constexpr (Moments) {
            const Vec power = norm(re, im);
            store(power, parts[2] + i);
            store(hn::Mul(im, im), parts[3] + i);
            store(hn::Mul(power, power), parts[4] + i);
        }
    }
    float* const sums[] = {out.re, out.im, out.power, out.quadrature, out.fourth};
    for (std::size_t k = 0; k < (Moments ? 5 : 2); ++k) {
        add_values(parts[k], fold(parts[k], count, cell), sums[k] + first_cell);
    }
}

}  // namespace

std::size_t CountAbove(Plane x, std::size_t n, const float* run_levels, float cut) {
    return sum_over<1>(n, [=](std::size_t i, Vec& count) HWY_ATTR {
        const auto above =
            hn::Gt(norm(load(x.re + i), load(x.im + i)), splat(cut * run_levels[i / run_length]));
        count = hn::Add(count, within(hn::IfThenElseZero(above, splat(1)), i, n));
    })[0];
}

void BlankSamples(Plane x, std::size_t n, const float* run_gains, const float* run_levels,
                  float cut, Complex* out, Kept& kept) {
    const auto sums = sum_over<5>(
        n, [=](std::size_t i, Vec& sum_re, Vec& sum_im, Vec& ii, Vec& qq, Vec& iq) HWY_ATTR {
            const Vec gain = splat(run_gains[i / run_length]);
            Vec re = load(x.re + i), im = load(x.im + i);
            const auto keep = hn::Le(norm(re, im), splat(cut * run_levels[i / run_length]));
            re = within(hn::IfThenElseZero(keep, hn::Mul(re, gain)), i, n);
            im = within(hn::IfThenElseZero(keep, hn::Mul(im, gain)), i, n);
            store_pairs(re, im, out + i);
            sum_re = hn::Add(sum_re, re);
            sum_im = hn::Add(sum_im, im);
            ii = hn::MulAdd(re, re, ii);
            qq = hn::MulAdd(im, im, qq);
            iq = hn::MulAdd(re, im, iq);
        });
    kept = {{sums[0], sums[1]}, {sums[2] - sums[3], 2 * sums[4]}, sums[2] + sums[3]};
}

void TurnSamples(const Complex* x, std::size_t n, Turn turn, Complex* out) {
    for (std::size_t first = 0; first < n; first += longest_cell) {
        Rotor rotor(turn.from(first));
        for (std::size_t i = first; i < std::min(n, first + longest_cell); i += lanes()) {
            Vec re, im;
            load_pairs(x + i, re, im);
            rotor.apply(re, im);
            store_pairs(re, im, out + i);
        }
    }
}

float CellPowers(const Complex* x, std::size_t n, std::size_t cell, float* cells) {
    alignas(64) Stretch values;
    Vec largest = splat(0);
    for (std::size_t first = 0; first < n; first += longest_cell) {
        const std::size_t count = std::min(longest_cell, n - first);
        for (std::size_t i = 0; i < count; i += lanes()) {
            Vec re, im;
            load_pairs(x + first + i, re, im);
            const Vec power = within(norm(re, im), i, count);
            largest = hn::Max(largest, power);
            store(power, values + i);
        }
        std::copy_n(values, fold(values, count, cell), cells + first / cell);
    }
    return hn::GetLane(hn::MaxOfLanes(Floats(), largest));
}

void AddPowers(const Complex* x, std::size_t n, float* powers) {
    for (std::size_t i = 0; i < n; i += lanes()) {
        Vec re, im;
        load_pairs(x + i, re, im);
        store(hn::Add(load(powers + i), norm(re, im)), powers + i);
    }
}

void LimitValues(Complex* x, std::size_t n, float ceiling, float gain) {
    for (std::size_t i = 0; i < n; i += lanes()) {
        Vec re, im;
        load_pairs(x + i, re, im);
        const Vec scale = hn::Div(splat(gain), hn::Sqrt(hn::Max(norm(re, im), splat(ceiling))));
        store_pairs(hn::Mul(re, scale), hn::Mul(im, scale), x + i);
    }
}

void AddCrossCells(const Complex* a, const Complex* b, std::size_t n, std::size_t cell, Turn turn,
                   const CellSums& out) {
    const bool moments = out.power != nullptr;
    for (std::size_t i = 0; i < n; i += longest_cell) {
        const std::size_t count = std::min(longest_cell, n - i);
        if (!turn.none() && moments) {
            add_stretch<true, true>(a + i, b + i, count, cell, turn.from(i), out, i / cell);
        } else if (!turn.none()) {
            add_stretch<true, false>(a + i, b + i, count, cell, turn.from(i), out, i / cell);
        } else if (moments) {
            add_stretch<false, true>(a + i, b + i, count, cell, turn, out, i / cell);
        } else {
            add_stretch<false, false>(a + i, b + i, count, cell, turn, out, i / cell);
        }
    }
}

void SumOverlap(const Complex* a, const Complex* b, std::size_t n, Overlap& out) {
    const auto sums = sum_over<5>(
        n, [=](std::size_t i, Vec& re, Vec& im, Vec& zeros_a, Vec& zeros_b, Vec& both) HWY_ATTR {
            Vec a_re, a_im, b_re, b_im;
            load_pairs(a + i, a_re, a_im);
            load_pairs(b + i, b_re, b_im);
            add_product(within(a_re, i, n), within(a_im, i, n), b_re, b_im, re, im);
            const Vec one = within(splat(1), i, n);
            const Vec in_a = hn::IfThenElseZero(hn::Eq(norm(a_re, a_im), splat(0)), one);
            const Vec in_b = hn::IfThenElseZero(hn::Eq(norm(b_re, b_im), splat(0)), one);
            zeros_a = hn::Add(zeros_a, in_a);
            zeros_b = hn::Add(zeros_b, in_b);
            both = hn::MulAdd(in_a, in_b, both);
        });
    out = {{sums[0], sums[1]}, sums[2], sums[3], sums[4]};
}

}  // namespace renyi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace renyi::simd {

HWY_EXPORT(CountAbove);
HWY_EXPORT(BlankSamples);
HWY_EXPORT(TurnSamples);
HWY_EXPORT(CellPowers);
HWY_EXPORT(AddPowers);
HWY_EXPORT(LimitValues);
HWY_EXPORT(AddCrossCells);
HWY_EXPORT(SumOverlap);

std::size_t count_above(Plane x, std::size_t n, const float* run_levels, float cut) {
    return HWY_DYNAMIC_DISPATCH(CountAbove)(x, n, run_levels, cut);
}

Kept blank_samples(Plane x, std::size_t n, const float* run_gains, const float* run_levels,
                   float cut, Complex* out) {
    Kept kept{};
    HWY_DYNAMIC_DISPATCH(BlankSamples)(x, n, run_gains, run_levels, cut, out, kept);
    return kept;
}

void turn_samples(const Complex* x, std::size_t n, Turn turn, Complex* out) {
    HWY_DYNAMIC_DISPATCH(TurnSamples)(x, n, turn, out);
}

float cell_powers(const Complex* x, std::size_t n, std::size_t cell, float* cells) {
    return HWY_DYNAMIC_DISPATCH(CellPowers)(x, n, cell, cells);
}

void add_powers(const Complex* x, std::size_t n, float* powers) {
    HWY_DYNAMIC_DISPATCH(AddPowers)(x, n, powers);
}

void limit_values(Complex* x, std::size_t n, float ceiling, float gain) {
    HWY_DYNAMIC_DISPATCH(LimitValues)(x, n, ceiling, gain);
}

void add_cross_cells(const Complex* a, const Complex* b, std::size_t n, std::size_t cell, Turn turn,
                     const CellSums& out) {
    HWY_DYNAMIC_DISPATCH(AddCrossCells)(a, b, n, cell, turn, out);
}

Overlap overlap(const Complex* a, const Complex* b, std::size_t n) {
    Overlap sums{};
    HWY_DYNAMIC_DISPATCH(SumOverlap)(a, b, n, sums);
    return sums;
}

}  // namespace renyi::simd
#endif
