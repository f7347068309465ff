// SPDX-License-Identifier: GPL-3.0-or-later
// Vector helpers for the kernel files, compiled once per Highway target.
#if defined(RENYI_SIMD_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RENYI_SIMD_MATH_INL_H
#undef RENYI_SIMD_MATH_INL_H
#else
#define RENYI_SIMD_MATH_INL_H
#endif

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace renyi::simd::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// At most 16 lanes, so that 16 floats of padding cover any target's last vector.
using Floats = hn::CappedTag<float, 16>;
using Ints = hn::RebindToSigned<Floats>;
using Vec = hn::Vec<Floats>;

HWY_INLINE Vec splat(float value) {
    return hn::Set(Floats(), value);
}

HWY_INLINE Vec load(const float* from) {
    return hn::LoadU(Floats(), from);
}

HWY_INLINE void store(Vec value, float* to) {
    hn::StoreU(value, Floats(), to);
}

HWY_INLINE float total(Vec value) {
    return hn::GetLane(hn::SumOfLanes(Floats(), value));
}

/// re^2 + im^2.
HWY_INLINE Vec norm(Vec re, Vec im) {
    return hn::MulAdd(re, re, hn::Mul(im, im));
}

/// The Gaussian kernel in base two: 2^-t for t >= 0, infinity included, with a relative error
/// under 3e-7. It is exactly 1 at 0, and stays near 2^-125 beyond 125.
HWY_INLINE Vec exp2_neg(Vec t) {
    // Subtracting from 1.5 * 2^23 rounds to a whole number, which lands in the low mantissa bits.
    const Vec shifter = splat(12582912.0F);
    t = hn::Min(t, splat(125.0F));
    const Vec shifted = hn::Sub(shifter, t);
    const Vec f = hn::Sub(hn::Sub(shifter, shifted), t);
    Vec p = hn::MulAdd(f, splat(1.32647272e-3F), splat(9.67151265e-3F));
    p = hn::MulAdd(f, p, splat(5.55073375e-2F));
    p = hn::MulAdd(f, p, splat(2.40222421e-1F));
    p = hn::MulAdd(f, p, splat(6.93146978e-1F));
    p = hn::MulAdd(f, p, splat(1.0F));
    const auto exponent = hn::ShiftLeft<23>(hn::BitCast(Ints(), shifted));
    return hn::BitCast(Floats(), hn::Add(hn::BitCast(Ints(), p), exponent));
}

}  // namespace renyi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
