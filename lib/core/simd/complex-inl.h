// SPDX-License-Identifier: GPL-3.0-or-later
// Complex vectors, as a pair of real ones.
#if defined(RENYI_SIMD_COMPLEX_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RENYI_SIMD_COMPLEX_INL_H
#undef RENYI_SIMD_COMPLEX_INL_H
#else
#define RENYI_SIMD_COMPLEX_INL_H
#endif

#include <hwy/highway.h>

#include <complex>

#include "core/simd/math-inl.h"
#include "core/simd/symbols.h"

HWY_BEFORE_NAMESPACE();
namespace renyi::simd::HWY_NAMESPACE {

struct Complex {
    Vec re;
    Vec im;
};

HWY_INLINE Complex splat_complex(std::complex<float> value) {
    return {splat(value.real()), splat(value.imag())};
}

HWY_INLINE Complex load(Span x, std::size_t i) {
    return {load(x.re + i), load(x.im + i)};
}

/// Samples as the caller holds them.
struct Interleaved {
    const std::complex<float>* x;

    HWY_INLINE Complex vector(std::size_t i) const {
        const auto* floats = reinterpret_cast<const float*>(x + i);
#if HWY_TARGET == HWY_SCALAR
        return {load(floats), load(floats + 1)};
#else
        // One shuffle each, where LoadInterleaved2 takes several on wide vectors.
        const Vec low = load(floats), high = load(floats + hn::Lanes(Floats()));
        return {hn::ConcatEven(Floats(), high, low), hn::ConcatOdd(Floats(), high, low)};
#endif
    }
    std::complex<float> sample(std::size_t i) const {
        return x[i];
    }
};

HWY_INLINE std::complex<double> total(Complex z) {
    return {total(z.re), total(z.im)};
}

HWY_INLINE Complex plus(Complex a, Complex b) {
    return {hn::Add(a.re, b.re), hn::Add(a.im, b.im)};
}

HWY_INLINE Complex minus(Complex a, Complex b) {
    return {hn::Sub(a.re, b.re), hn::Sub(a.im, b.im)};
}

HWY_INLINE Complex scaled(Complex a, Vec factor) {
    return {hn::Mul(a.re, factor), hn::Mul(a.im, factor)};
}

HWY_INLINE Complex times(Complex a, Complex b) {
    return {hn::NegMulAdd(a.im, b.im, hn::Mul(a.re, b.re)),
            hn::MulAdd(a.re, b.im, hn::Mul(a.im, b.re))};
}

/// a conj(b).
HWY_INLINE Complex times_conj(Complex a, Complex b) {
    return {hn::MulAdd(a.im, b.im, hn::Mul(a.re, b.re)),
            hn::NegMulAdd(a.re, b.im, hn::Mul(a.im, b.re))};
}

/// exp(2 pi j turns) for |turns| < 2^22, within 2e-6: Taylor series at half the angle, squared.
HWY_INLINE Complex phasor(Vec turns) {
    const Vec shifter = splat(12582912.0F);
    const Vec a = hn::Mul(hn::Sub(turns, hn::Sub(hn::Add(turns, shifter), shifter)), splat(M_PI));
    const Vec a2 = hn::Mul(a, a);
    Vec c = hn::MulAdd(a2, splat(-1.0F / 3628800), splat(1.0F / 40320));
    Vec s = hn::MulAdd(a2, splat(-1.0F / 39916800), splat(1.0F / 362880));
    c = hn::MulAdd(a2, c, splat(-1.0F / 720));
    s = hn::MulAdd(a2, s, splat(-1.0F / 5040));
    c = hn::MulAdd(a2, c, splat(1.0F / 24));
    s = hn::MulAdd(a2, s, splat(1.0F / 120));
    c = hn::MulAdd(a2, c, splat(-1.0F / 2));
    s = hn::MulAdd(a2, s, splat(-1.0F / 6));
    const Complex half{hn::MulAdd(a2, c, splat(1)), hn::MulAdd(hn::Mul(a2, a), s, a)};
    return times(half, half);
}

/// The times, from a piece's middle, of the vector that starts at its sample `i`.
HWY_INLINE Vec time_in_piece(std::size_t piece, std::size_t i) {
    const auto first = static_cast<float>(static_cast<int>(2 * i + 1 - piece)) / 2;
    return hn::Add(hn::Iota(Floats(), 0), splat(first));
}

/// The rotation's phasor for the vector that starts at sample `i` of piece `b`.
HWY_INLINE Complex phasor_at(const Rotation& rotation, std::size_t b, std::size_t i) {
    return phasor(hn::MulAdd(time_in_piece(rotation.piece, i), splat(rotation.step[b]),
                             splat(rotation.turns[b])));
}

}  // namespace renyi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
