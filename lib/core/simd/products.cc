// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/simd/products.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/simd/products.cc"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

#include "core/simd/complex-inl.h"

HWY_BEFORE_NAMESPACE();
namespace renyi::simd::HWY_NAMESPACE {

std::complex<double> InnerProduct(Span a, Span b) {
    Complex sum = splat_complex(0);
    for (std::size_t i = 0; i < blocks_in(a.size) * block; i += hn::Lanes(Floats())) {
        sum = plus(sum, times_conj(load(a, i), load(b, i)));
    }
    return total(sum);
}

void LaggedProducts(Span a, Span b, int count, std::complex<double>* sums) {
    constexpr int together = 4;  // so that each sample comes from memory once for all of them
    for (int first = 0; first < count; first += together) {
        // Complex's implicit constructor lacks the target's attributes, so GCC can't build it on
        // Arm.
        const Complex zero = splat_complex(0);
        Complex partial[together] = {zero, zero, zero, zero};
        for (std::size_t i = 0; i < blocks_in(a.size) * block; i += hn::Lanes(Floats())) {
            const Complex value = load(a, i);
            for (int k = 0; k < together; ++k) {
                partial[k] = plus(partial[k], times_conj(value, load(b, i + first + k)));
            }
        }
        for (int k = 0; k < std::min(together, count - first); ++k)
            sums[first + k] = total(partial[k]);
    }
}

void RowProducts(const float* const* rows, int count, std::size_t size, double* sums,
                 double* products) {
    constexpr int together = 4;  // independent sums hide the latency of each
    for (int i = 0; i < count; ++i) {
        for (int first = 0; first <= i; first += together) {
            Vec sum = splat(0), partial[together];
            const float* others[together];
            for (int k = 0; k < together; ++k) {
                partial[k] = splat(0);
                others[k] = rows[std::min(first + k, i)];
            }
            for (std::size_t t = 0; t < blocks_in(size) * block; t += hn::Lanes(Floats())) {
                const Vec value = load(rows[i] + t);
                sum = hn::Add(sum, value);
                for (int k = 0; k < together; ++k) {
                    partial[k] = hn::MulAdd(value, load(others[k] + t), partial[k]);
                }
            }
            if (first == 0) sums[i] = total(sum);
            for (int k = 0; k < together && first + k <= i; ++k) {
                products[i * count + first + k] = total(partial[k]);
            }
        }
    }
}

void BlockPowers(Span x, float* powers) {
    for (std::size_t b = 0; b < x.size / block; ++b) {
        Vec sum = splat(0);
        for (std::size_t i = 0; i < block; i += hn::Lanes(Floats())) {
            const Complex z = load(x, b * block + i);
            sum = hn::Add(sum, norm(z.re, z.im));
        }
        powers[b] = total(sum);
    }
}

void RunCorrelations(Span x, std::size_t lag, std::size_t length, std::size_t runs, float* out) {
    for (std::size_t run = 0; run < runs; ++run) {
        Complex sum = splat_complex(0);
        for (std::size_t i = run * length; i < (run + 1) * length; i += hn::Lanes(Floats())) {
            sum = plus(sum, times_conj(load(x, i + lag), load(x, i)));
        }
        out[run] = std::norm(total(sum));
    }
}

void AddScaled(Span x, std::complex<float> factor, float* re, float* im) {
    for (std::size_t i = 0; i < blocks_in(x.size) * block; i += hn::Lanes(Floats())) {
        const Complex z =
            plus({load(re + i), load(im + i)}, times(load(x, i), splat_complex(factor)));
        store(z.re, re + i);
        store(z.im, im + i);
    }
}

void ZeroBeyond(Span x, float limit, float* re, float* im) {
    for (std::size_t i = 0; i < blocks_in(x.size) * block; i += hn::Lanes(Floats())) {
        const Complex z = load(x, i);
        const auto near = hn::Lt(norm(z.re, z.im), splat(limit));
        store(hn::IfThenElseZero(near, z.re), re + i);
        store(hn::IfThenElseZero(near, z.im), im + i);
    }
}

std::size_t CountExtremes(const std::complex<float>* x, std::size_t count) {
    const std::size_t lanes = hn::Lanes(Floats()), whole = count - count % lanes;
    const Interleaved source{x};
    Complex low = splat_complex(x[0]), high = low;
    for (std::size_t i = 0; i < whole; i += lanes) {
        const Complex z = source.vector(i);
        low = {hn::Min(low.re, z.re), hn::Min(low.im, z.im)};
        high = {hn::Max(high.re, z.re), hn::Max(high.im, z.im)};
    }
    low = {hn::MinOfLanes(Floats(), low.re), hn::MinOfLanes(Floats(), low.im)};
    high = {hn::MaxOfLanes(Floats(), high.re), hn::MaxOfLanes(Floats(), high.im)};
    std::size_t found = 0;
    for (std::size_t i = 0; i < whole; i += lanes) {
        const Complex z = source.vector(i);
        found += hn::CountTrue(Floats(), hn::Or(hn::Eq(z.re, low.re), hn::Eq(z.re, high.re)));
        found += hn::CountTrue(Floats(), hn::Or(hn::Eq(z.im, low.im), hn::Eq(z.im, high.im)));
    }
    return found;
}

}  // namespace renyi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace renyi::simd {

HWY_EXPORT(LaggedProducts);
void lagged_products(Span a, Span b, int count, std::complex<double>* sums) {
    HWY_DYNAMIC_DISPATCH(LaggedProducts)(a, b, count, sums);
}

HWY_EXPORT(InnerProduct);
std::complex<double> inner_product(Span a, Span b) {
    return HWY_DYNAMIC_DISPATCH(InnerProduct)(a, b);
}

HWY_EXPORT(RowProducts);
void row_products(const float* const* rows, int count, std::size_t size, double* sums,
                  double* products) {
    HWY_DYNAMIC_DISPATCH(RowProducts)(rows, count, size, sums, products);
}

HWY_EXPORT(BlockPowers);
void block_powers(Span x, float* powers) {
    HWY_DYNAMIC_DISPATCH(BlockPowers)(x, powers);
}

HWY_EXPORT(RunCorrelations);
void run_correlations(Span x, std::size_t lag, std::size_t length, std::size_t runs, float* out) {
    HWY_DYNAMIC_DISPATCH(RunCorrelations)(x, lag, length, runs, out);
}

HWY_EXPORT(AddScaled);
void add_scaled(Span x, std::complex<float> factor, float* re, float* im) {
    HWY_DYNAMIC_DISPATCH(AddScaled)(x, factor, re, im);
}

HWY_EXPORT(ZeroBeyond);
void zero_beyond(Span x, float limit, float* re, float* im) {
    HWY_DYNAMIC_DISPATCH(ZeroBeyond)(x, limit, re, im);
}

HWY_EXPORT(CountExtremes);
std::size_t count_extremes(const std::complex<float>* x, std::size_t count) {
    return HWY_DYNAMIC_DISPATCH(CountExtremes)(x, count);
}

}  // namespace renyi::simd
#endif
