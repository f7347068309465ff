// SPDX-License-Identifier: GPL-3.0-or-later
// Sums over windows of any length, compiled once per Highway target.
#if defined(RENYI_SIMD_SUMS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RENYI_SIMD_SUMS_INL_H
#undef RENYI_SIMD_SUMS_INL_H
#else
#define RENYI_SIMD_SUMS_INL_H
#endif

#include <algorithm>
#include <array>

#include "core/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace renyi::simd::HWY_NAMESPACE {

HWY_INLINE std::size_t lanes() {
    return hn::Lanes(Floats());
}

/// Zeroes the lanes past the end, where the vector starts at sample `i` of `n`.
HWY_INLINE Vec within(Vec value, std::size_t i, std::size_t n) {
    if (HWY_LIKELY(i + lanes() <= n)) return value;
    return hn::IfThenElseZero(hn::FirstN(Floats(), n - i), value);
}

/// Calls add(i, sums...) for each vector of `n` samples, with `Count` running sums.
/// They move to double precision often enough that long windows lose nothing.
template <std::size_t Count, class Add>
HWY_INLINE std::array<double, Count> sum_over(std::size_t n, const Add& add) {
    constexpr std::size_t stretch = 1024;
    std::array<double, Count> sums{};
    for (std::size_t first = 0; first < n; first += stretch) {
        Vec a = splat(0), b = a, c = a, d = a, e = a;
        const std::size_t end = std::min(n, first + stretch);
        for (std::size_t i = first; i < end; i += lanes()) {
            if constexpr (Count == 1) add(i, a);
            if constexpr (Count == 2) add(i, a, b);
            if constexpr (Count == 3) add(i, a, b, c);
            if constexpr (Count == 5) add(i, a, b, c, d, e);
        }
        sums[0] += total(a);
        if constexpr (Count > 1) sums[1] += total(b);
        if constexpr (Count > 2) sums[2] += total(c);
        if constexpr (Count > 3) sums[3] += total(d);
        if constexpr (Count > 4) sums[4] += total(e);
    }
    return sums;
}

/// (re, im) += a conj(b).
HWY_INLINE void add_product(Vec a_re, Vec a_im, Vec b_re, Vec b_im, Vec& re, Vec& im) {
    re = hn::MulAdd(a_re, b_re, hn::MulAdd(a_im, b_im, re));
    im = hn::NegMulAdd(a_re, b_im, hn::MulAdd(a_im, b_re, im));
}

}  // namespace renyi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
