// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/simd/covariance_kernels.h"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/simd/covariance_kernels.cc"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

#include "core/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace renyi::simd::HWY_NAMESPACE {
namespace {

constexpr float sample_limit = 1e15F;

HWY_INLINE std::size_t lanes() {
    return hn::Lanes(Floats());
}

HWY_INLINE Vec limited(Vec value) {
    return hn::Min(hn::Max(value, splat(-sample_limit)), splat(sample_limit));
}

/// Zeroes the lanes past the end, where the vector starts at sample `i` of `n`.
HWY_INLINE Vec within(Vec value, std::size_t i, std::size_t n) {
    if (HWY_LIKELY(i + lanes() <= n)) return value;
    return hn::IfThenElseZero(hn::FirstN(Floats(), n - i), value);
}

/// Calls add(i, sums...) for each vector of `n` samples, with `Count` running sums out of six.
/// They move to double precision often enough that long windows lose nothing.
template <std::size_t Count, class Add>
HWY_INLINE std::array<double, Count> sum_over(std::size_t n, const Add& add) {
    constexpr std::size_t stretch = 1024;
    std::array<double, Count> sums{};
    for (std::size_t first = 0; first < n; first += stretch) {
        Vec a = splat(0), b = a, c = a, d = a, e = a, f = a;
        const std::size_t end = std::min(n, first + stretch);
        for (std::size_t i = first; i < end; i += lanes()) {
            if constexpr (Count == 1) add(i, a);
            if constexpr (Count == 2) add(i, a, b);
            if constexpr (Count == 3) add(i, a, b, c);
            if constexpr (Count == 6) add(i, a, b, c, d, e, f);
        }
        sums[0] += total(a);
        if constexpr (Count > 1) sums[1] += total(b);
        if constexpr (Count > 2) sums[2] += total(c);
        if constexpr (Count > 3) sums[3] += total(d);
        if constexpr (Count > 4) sums[4] += total(e);
        if constexpr (Count > 5) sums[5] += total(f);
    }
    return sums;
}

/// (re, im) += a conj(b).
HWY_INLINE void add_product(Vec a_re, Vec a_im, Vec b_re, Vec b_im, Vec& re, Vec& im) {
    re = hn::MulAdd(a_re, b_re, hn::MulAdd(a_im, b_im, re));
    im = hn::NegMulAdd(a_re, b_im, hn::MulAdd(a_im, b_re, im));
}

/// Batcher's odd-even merge sort of one run, as pairs of positions to put in order.
constexpr auto sorting_network() {
    std::array<std::array<std::size_t, 2>, 191> pairs{};
    std::size_t next = 0;
    for (std::size_t p = 1; p < run_length; p *= 2) {
        for (std::size_t k = p; k > 0; k /= 2) {
            for (std::size_t j = k % p; j + k < run_length; j += 2 * k) {
                for (std::size_t i = j; i < j + k && i + k < run_length; ++i) {
                    if (i / (2 * p) != (i + k) / (2 * p)) continue;
                    pairs[next++] = {i, i + k};
                }
            }
        }
    }
    return pairs;
}

HWY_INLINE Vec weight_at(const Plane* x, std::size_t channels, std::size_t i,
                         const std::complex<float>* whitener, Weight shape) {
    Vec q = splat(0);
    for (std::size_t a = 0; a < channels; ++a) {
        Vec re = splat(0), im = re;
        for (std::size_t b = 0; b <= a; ++b) {
            const auto w = whitener[a * channels + b];
            add_product(load(x[b].re + i), load(x[b].im + i), splat(w.real()), splat(-w.imag()), re,
                        im);
        }
        q = hn::Add(q, norm(re, im));
    }
    if (shape == Weight::gaussian) return exp2_neg(q);
    return hn::Min(hn::Max(hn::NegMulAdd(q, splat(5), splat(5.5F)), splat(0)), splat(1));
}

}  // namespace

float PeakMagnitude(const float* values, std::size_t count) {
    // Magnitudes order as their bit patterns do, and infinities and NaNs come last.
    auto peaks = hn::Zero(Ints());
    std::size_t i = 0;
    for (; i + lanes() <= count; i += lanes()) {
        peaks = hn::Max(peaks, hn::BitCast(Ints(), hn::Abs(load(values + i))));
    }
    float peak = hn::GetLane(hn::BitCast(Floats(), hn::MaxOfLanes(Ints(), peaks)));
    for (; i < count && std::isfinite(peak); ++i) {
        if (!(std::abs(values[i]) <= peak)) peak = std::abs(values[i]);
    }
    return std::isfinite(peak) ? peak : NAN;
}

std::complex<float> SplitSamples(const float* input, std::size_t n, bool real,
                                 std::complex<float> centre, float gain, Plane out) {
    // Halving first keeps the difference of two huge samples finite.
    const auto shifted = [gain](Vec value, float origin) HWY_ATTR {
        return limited(
            hn::Mul(hn::MulAdd(value, splat(0.5F), splat(-0.5F * origin)), splat(2 * gain)));
    };
    const std::size_t parts = real ? 1 : 2;
    float last[32] = {};
    const auto sums = sum_over<2>(n, [=, &last](std::size_t i, Vec& sum_re, Vec& sum_im) HWY_ATTR {
        const float* from = input + i * parts;
        if (i + lanes() > n) {
            std::copy(from, input + n * parts, last);
            from = last;
        }
        Vec re = load(from), im = splat(0);
        if (!real) hn::LoadInterleaved2(Floats(), from, re, im);
        re = shifted(re, centre.real());
        im = shifted(im, centre.imag());
        store(re, out.re + i);
        store(im, out.im + i);
        sum_re = hn::Add(sum_re, within(re, i, n));
        sum_im = hn::Add(sum_im, within(im, i, n));
    });
    return {float(sums[0] / n), float(sums[1] / n)};
}

void InterleaveSamples(Plane x, std::size_t n, std::complex<float>* out) {
    std::size_t i = 0;
    for (; i + lanes() <= n; i += lanes()) {
        hn::StoreInterleaved2(load(x.re + i), load(x.im + i), Floats(),
                              reinterpret_cast<float*>(out + i));
    }
    for (; i < n; ++i) out[i] = {x.re[i], x.im[i]};
}

void RunMedians(Plane x, std::size_t n, std::complex<float> centre, float* out) {
    static constexpr auto network = sorting_network();
    const std::size_t runs = (n + run_length - 1) / run_length;
    alignas(64) float powers[16][run_length];
    alignas(64) float columns[run_length][16];  // each lane sorts one run
    for (std::size_t first = 0; first < runs; first += lanes()) {
        for (std::size_t r = 0; r < lanes(); ++r) {
            const Plane run = x.from(std::min((first + r) * run_length, n - run_length));
            for (std::size_t i = 0; i < run_length; i += lanes()) {
                store(norm(hn::Sub(load(run.re + i), splat(centre.real())),
                           hn::Sub(load(run.im + i), splat(centre.imag()))),
                      powers[r] + i);
            }
        }
        for (std::size_t i = 0; i < run_length; ++i) {
            for (std::size_t r = 0; r < lanes(); ++r) columns[i][r] = powers[r][i];
        }
        // Unrolled, the columns stay in registers and only what leads to the median is computed.
#pragma GCC unroll 191
        for (std::size_t step = 0; step < network.size(); ++step) {
            const auto [low, high] = network[step];
            const Vec a = load(columns[low]), b = load(columns[high]);
            store(hn::Min(a, b), columns[low]);
            store(hn::Max(a, b), columns[high]);
        }
        store(load(columns[run_length / 2]), out + first);
    }
}

std::size_t CountZeros(Plane x, std::size_t n) {
    return sum_over<1>(n, [&](std::size_t i, Vec& count) HWY_ATTR {
        const auto zero = hn::Eq(norm(load(x.re + i), load(x.im + i)), splat(0));
        count = hn::Add(count, within(hn::IfThenElseZero(zero, splat(1)), i, n));
    })[0];
}

std::complex<float> KernelMean(Plane x, std::size_t n, std::complex<float> centre, float rate) {
    const auto sums = sum_over<3>(n, [&](std::size_t i, Vec& weight, Vec& re, Vec& im) HWY_ATTR {
        const Vec d_re = hn::Sub(load(x.re + i), splat(centre.real()));
        const Vec d_im = hn::Sub(load(x.im + i), splat(centre.imag()));
        const Vec k = within(exp2_neg(hn::Mul(norm(d_re, d_im), splat(rate))), i, n);
        weight = hn::Add(weight, k);
        re = hn::MulAdd(k, d_re, re);
        im = hn::MulAdd(k, d_im, im);
    });
    return {float(sums[1] / sums[0]), float(sums[2] / sums[0])};
}

std::complex<float> TaperSamples(Plane x, std::size_t n, std::complex<float> centre, float gain,
                                 const float* run_gains, float rate, Plane out) {
    const auto sums = sum_over<2>(n, [=](std::size_t i, Vec& sum_re, Vec& sum_im) HWY_ATTR {
        const Vec g = splat(run_gains == nullptr ? gain : gain * run_gains[i / run_length]);
        Vec re = limited(hn::Mul(hn::Sub(load(x.re + i), splat(centre.real())), g));
        Vec im = limited(hn::Mul(hn::Sub(load(x.im + i), splat(centre.imag())), g));
        if (rate > 0) {
            const Vec k = exp2_neg(hn::Mul(norm(re, im), splat(rate)));
            re = hn::Mul(re, k);
            im = hn::Mul(im, k);
        }
        store(re, out.re + i);
        store(im, out.im + i);
        sum_re = hn::Add(sum_re, within(re, i, n));
        sum_im = hn::Add(sum_im, within(im, i, n));
    });
    return {float(sums[0] / n), float(sums[1] / n)};
}

void SumCross(Plane a, Plane b, std::size_t n, CrossSums& out) {
    const auto sums = sum_over<6>(n, [&](std::size_t i, Vec& re, Vec& im, Vec& power_a,
                                         Vec& power_b, Vec& both, Vec& squares) HWY_ATTR {
        const Vec a_re = within(load(a.re + i), i, n), a_im = within(load(a.im + i), i, n);
        const Vec b_re = within(load(b.re + i), i, n), b_im = within(load(b.im + i), i, n);
        add_product(a_re, a_im, b_re, b_im, re, im);
        power_a = hn::Add(power_a, norm(a_re, a_im));
        power_b = hn::Add(power_b, norm(b_re, b_im));
        const Vec product = hn::Mul(norm(a_re, a_im), norm(b_re, b_im));
        both = hn::Add(both, product);
        squares = hn::MulAdd(product, product, squares);
    });
    out = {{sums[0], sums[1]}, sums[2], sums[3], sums[4], sums[5]};
}

double Impropriety(Plane x, std::size_t n) {
    const auto sums = sum_over<3>(n, [&](std::size_t i, Vec& ii, Vec& qq, Vec& iq) HWY_ATTR {
        const Vec re = within(load(x.re + i), i, n), im = within(load(x.im + i), i, n);
        ii = hn::MulAdd(re, re, ii);
        qq = hn::MulAdd(im, im, qq);
        iq = hn::MulAdd(re, im, iq);
    });
    const double power = sums[0] + sums[1];
    return power > 0 ? std::sqrt(std::norm(std::complex(sums[0] - sums[1], 2 * sums[2]))) / power
                     : 0;
}

void CrossProducts(Plane a, Plane b, std::size_t n, std::complex<float> offset, Plane out) {
    for (std::size_t i = 0; i < n; i += lanes()) {
        Vec re = splat(-offset.real()), im = splat(-offset.imag());
        add_product(load(a.re + i), load(a.im + i), load(b.re + i), load(b.im + i), re, im);
        store(re, out.re + i);
        store(im, out.im + i);
    }
}

void SubtractScaled(Plane a, Plane b, std::size_t n, std::complex<float> factor) {
    for (std::size_t i = 0; i < n; i += lanes()) {
        Vec re = load(a.re + i), im = load(a.im + i);
        add_product(load(b.re + i), load(b.im + i), splat(-factor.real()), splat(factor.imag()), re,
                    im);
        store(re, a.re + i);
        store(im, a.im + i);
    }
}

void AddBandPowers(const std::complex<float>* spectrum, std::size_t bands, std::size_t width,
                   double* sums) {
    for (std::size_t band = 0; band < bands; ++band) {
        const auto* parts = reinterpret_cast<const float*>(spectrum + band * width);
        Vec power = splat(0);
        std::size_t i = 0;
        for (; i + lanes() <= 2 * width; i += lanes()) {
            power = hn::MulAdd(load(parts + i), load(parts + i), power);
        }
        sums[band] += total(power);
        for (; i < 2 * width; ++i) sums[band] += parts[i] * parts[i];
    }
}

void WeightedMoments(const Plane* x, std::size_t channels, std::size_t n,
                     const std::complex<float>* whitener, Weight shape, Moments& out) {
    constexpr std::size_t stretch = 512;  // of all channels, stays in the cache
    alignas(64) float weights[stretch];
    out.weight = 0;
    std::fill_n(out.sum.begin(), channels, 0);
    std::fill_n(out.product.begin(), channels * channels, 0);
    for (std::size_t first = 0; first < n; first += stretch) {
        const std::size_t count = std::min(stretch, n - first);
        out.weight += sum_over<1>(count, [&](std::size_t i, Vec& weight) HWY_ATTR {
            // A constant count lets the commonest case unroll.
            const Vec k = within(channels == 2 ? weight_at(x, 2, first + i, whitener, shape)
                                               : weight_at(x, channels, first + i, whitener, shape),
                                 i, count);
            store(k, weights + i);
            weight = hn::Add(weight, k);
        })[0];
        for (std::size_t a = 0; a < channels; ++a) {
            const Plane p = x[a].from(first);
            const auto own =
                sum_over<3>(count, [&](std::size_t i, Vec& re, Vec& im, Vec& power) HWY_ATTR {
                    const Vec k = load(weights + i);
                    re = hn::MulAdd(k, load(p.re + i), re);
                    im = hn::MulAdd(k, load(p.im + i), im);
                    power = hn::MulAdd(k, norm(load(p.re + i), load(p.im + i)), power);
                });
            out.sum[a] += std::complex(own[0], own[1]);
            out.product[a * channels + a] += own[2];
            for (std::size_t b = 0; b < a; ++b) {
                const Plane q = x[b].from(first);
                const auto sums = sum_over<2>(count, [&](std::size_t i, Vec& re, Vec& im) HWY_ATTR {
                    const Vec k = load(weights + i);
                    add_product(hn::Mul(k, load(p.re + i)), hn::Mul(k, load(p.im + i)),
                                load(q.re + i), load(q.im + i), re, im);
                });
                out.product[a * channels + b] += std::complex(sums[0], sums[1]);
            }
        }
    }
}

}  // namespace renyi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace renyi::simd {

HWY_EXPORT(PeakMagnitude);
HWY_EXPORT(SplitSamples);
HWY_EXPORT(InterleaveSamples);
HWY_EXPORT(RunMedians);
HWY_EXPORT(CountZeros);
HWY_EXPORT(KernelMean);
HWY_EXPORT(TaperSamples);
HWY_EXPORT(SumCross);
HWY_EXPORT(Impropriety);
HWY_EXPORT(CrossProducts);
HWY_EXPORT(SubtractScaled);
HWY_EXPORT(AddBandPowers);
HWY_EXPORT(WeightedMoments);

float peak_magnitude(const float* values, std::size_t count) {
    return HWY_DYNAMIC_DISPATCH(PeakMagnitude)(values, count);
}

std::complex<float> split_samples(const float* input, std::size_t n, bool real,
                                  std::complex<float> centre, float gain, Plane out) {
    return HWY_DYNAMIC_DISPATCH(SplitSamples)(input, n, real, centre, gain, out);
}

void interleave_samples(Plane x, std::size_t n, std::complex<float>* out) {
    HWY_DYNAMIC_DISPATCH(InterleaveSamples)(x, n, out);
}

void run_medians(Plane x, std::size_t n, std::complex<float> centre, float* out) {
    HWY_DYNAMIC_DISPATCH(RunMedians)(x, n, centre, out);
}

std::size_t count_zeros(Plane x, std::size_t n) {
    return HWY_DYNAMIC_DISPATCH(CountZeros)(x, n);
}

std::complex<float> kernel_mean(Plane x, std::size_t n, std::complex<float> centre, float rate) {
    return HWY_DYNAMIC_DISPATCH(KernelMean)(x, n, centre, rate);
}

std::complex<float> taper_samples(Plane x, std::size_t n, std::complex<float> centre, float gain,
                                  const float* run_gains, float rate, Plane out) {
    return HWY_DYNAMIC_DISPATCH(TaperSamples)(x, n, centre, gain, run_gains, rate, out);
}

CrossSums cross_sums(Plane a, Plane b, std::size_t n) {
    CrossSums sums{};
    HWY_DYNAMIC_DISPATCH(SumCross)(a, b, n, sums);
    return sums;
}

double impropriety(Plane x, std::size_t n) {
    return HWY_DYNAMIC_DISPATCH(Impropriety)(x, n);
}

void cross_products(Plane a, Plane b, std::size_t n, std::complex<float> offset, Plane out) {
    HWY_DYNAMIC_DISPATCH(CrossProducts)(a, b, n, offset, out);
}

void subtract_scaled(Plane a, Plane b, std::size_t n, std::complex<float> factor) {
    HWY_DYNAMIC_DISPATCH(SubtractScaled)(a, b, n, factor);
}

void add_band_powers(const std::complex<float>* spectrum, std::size_t bands, std::size_t width,
                     double* sums) {
    HWY_DYNAMIC_DISPATCH(AddBandPowers)(spectrum, bands, width, sums);
}

void weighted_moments(const Plane* x, std::size_t channels, std::size_t n,
                      const std::complex<float>* whitener, Weight shape, Moments& out) {
    HWY_DYNAMIC_DISPATCH(WeightedMoments)(x, channels, n, whitener, shape, out);
}

}  // namespace renyi::simd
#endif
