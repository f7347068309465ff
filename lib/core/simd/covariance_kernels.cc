// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/simd/covariance_kernels.h"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/simd/covariance_kernels.cc"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

#include "core/simd/sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace renyi::simd::HWY_NAMESPACE {
namespace {

constexpr float sample_limit = 1e15F;

HWY_INLINE Vec limited(Vec value) {
    return hn::Min(hn::Max(value, splat(-sample_limit)), splat(sample_limit));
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
    // Short windows mostly come one after another, and fetching the next then overlaps the work.
    constexpr std::size_t longest_fetched = 4096;
    const std::size_t ahead = n <= longest_fetched ? n * parts : 0;
    const auto sums = sum_over<2>(n, [=, &last](std::size_t i, Vec& sum_re, Vec& sum_im) HWY_ATTR {
        const float* from = input + i * parts;
        for (std::size_t k = 0; k < parts; ++k)
            __builtin_prefetch(from + ahead + k * lanes(), 0, 2);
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
HWY_EXPORT(RunMedians);
HWY_EXPORT(CountZeros);
HWY_EXPORT(KernelMean);
HWY_EXPORT(TaperSamples);
HWY_EXPORT(Impropriety);
HWY_EXPORT(WeightedMoments);

float peak_magnitude(const float* values, std::size_t count) {
    return HWY_DYNAMIC_DISPATCH(PeakMagnitude)(values, count);
}

std::complex<float> split_samples(const float* input, std::size_t n, bool real,
                                  std::complex<float> centre, float gain, Plane out) {
    return HWY_DYNAMIC_DISPATCH(SplitSamples)(input, n, real, centre, gain, out);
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

double impropriety(Plane x, std::size_t n) {
    return HWY_DYNAMIC_DISPATCH(Impropriety)(x, n);
}

void weighted_moments(const Plane* x, std::size_t channels, std::size_t n,
                      const std::complex<float>* whitener, Weight shape, Moments& out) {
    HWY_DYNAMIC_DISPATCH(WeightedMoments)(x, channels, n, whitener, shape, out);
}

}  // namespace renyi::simd
#endif
