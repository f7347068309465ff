// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/simd/pair_sums.h"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/simd/pair_sums.cc"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

#include "core/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace renyi::simd::HWY_NAMESPACE {
namespace {

/// `exponent(i, j)` gives the widest kernel's base-two exponents for the vectors at i and j.
template <int Rungs, class Exponent>
HWY_INLINE void sum_over_pairs(std::size_t count, Lags lags, Exponent exponent, double* sums) {
    // A float sum loses digits as it grows, so move it to a double after this many terms.
    constexpr std::size_t terms_per_sum = 512;
    const std::size_t lanes = hn::Lanes(Floats());
    for (std::size_t first = lags.first; first <= lags.last(); first += terms_per_sum) {
        const std::size_t last = std::min(lags.last(), first + terms_per_sum - 1);
        const std::size_t stretch = terms_per_sum / (last - first + 1) * lanes;
        for (std::size_t begin = 0; begin + first < count; begin += stretch) {
            Vec partial[Rungs];
            for (auto& sum : partial) sum = splat(0);
            for (std::size_t i = begin; i < std::min(begin + stretch, count - first); i += lanes) {
                const std::size_t end = std::min(i + last + 1, count);
                for (std::size_t j = i + first; j < end; ++j) {
                    Vec kernel = exp2_neg(exponent(i, j));
                    partial[0] = hn::Add(partial[0], kernel);
                    for (int k = 1; k < Rungs; ++k) {
                        kernel = hn::Mul(kernel, kernel);
                        partial[k] = hn::Add(partial[k], kernel);
                    }
                }
            }
            for (int k = 0; k < Rungs; ++k) sums[k] += total(partial[k]);
        }
    }
}

struct ComplexExponent {
    Span x;
    float scale;

    HWY_INLINE Vec operator()(std::size_t i, std::size_t j) const {
        const Vec re = hn::Sub(load(x.re + i), load(x.re + j));
        const Vec im = hn::Sub(load(x.im + i), load(x.im + j));
        return hn::Mul(norm(re, im), splat(scale));
    }
};

struct VectorExponent {
    const float* const* rows;
    std::size_t dimensions;

    HWY_INLINE Vec operator()(std::size_t i, std::size_t j) const {
        Vec distance = splat(0);
        for (std::size_t d = 0; d < dimensions; ++d) {
            const Vec difference = hn::Sub(load(rows[d] + i), load(rows[d] + j));
            distance = hn::MulAdd(difference, difference, distance);
        }
        return hn::Mul(distance, splat(M_LOG2E));
    }
};

}  // namespace

void AddRungSums(Span x, Lags lags, double widest_variance, double* sums) {
    const ComplexExponent exponent{x, static_cast<float>(M_LOG2E / widest_variance)};
    sum_over_pairs<rungs_per_group>(x.size, lags, exponent, sums);
}

double KernelSum(const float* const* rows, std::size_t dimensions, std::size_t count, Lags lags) {
    double sum = 0;
    sum_over_pairs<1>(count, lags, VectorExponent{rows, dimensions}, &sum);
    return sum;
}

}  // namespace renyi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace renyi::simd {

HWY_EXPORT(AddRungSums);
void add_rung_sums(Span x, Lags lags, double widest_variance, double* sums) {
    HWY_DYNAMIC_DISPATCH(AddRungSums)(x, lags, widest_variance, sums);
}

HWY_EXPORT(KernelSum);
double kernel_sum(const float* const* rows, std::size_t dimensions, std::size_t count, Lags lags) {
    return HWY_DYNAMIC_DISPATCH(KernelSum)(rows, dimensions, count, lags);
}

}  // namespace renyi::simd
#endif
