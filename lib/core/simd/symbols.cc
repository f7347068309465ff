// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/simd/symbols.h"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/simd/symbols.cc"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

#include "core/simd/complex-inl.h"

HWY_BEFORE_NAMESPACE();
namespace renyi::simd::HWY_NAMESPACE {
namespace {

struct Separate {
    Span x;

    HWY_INLINE Complex vector(std::size_t i) const { return load(x, i); }
    std::complex<float> sample(std::size_t i) const { return {x.re[i], x.im[i]}; }
};

template <class Source>
HWY_INLINE MeanAndPower moments_of(Source source, std::size_t count) {
    constexpr std::size_t samples_per_sum = 2048;
    const std::size_t lanes = hn::Lanes(Floats()), whole = count - count % lanes;
    std::complex<double> sum;
    double energy = 0;
    for (std::size_t begin = 0; begin < whole; begin += samples_per_sum) {
        Complex first = splat_complex(0);
        Vec second = splat(0);
        for (std::size_t i = begin; i < std::min(whole, begin + samples_per_sum); i += lanes) {
            const Complex z = source.vector(i);
            first = plus(first, z);
            second = hn::Add(second, norm(z.re, z.im));
        }
        sum += total(first);
        energy += total(second);
    }
    for (std::size_t i = whole; i < count; ++i) {
        const std::complex<double> z = source.sample(i);
        sum += z;
        energy += std::norm(z);
    }
    return {sum / static_cast<double>(count), energy / count};
}

HWY_INLINE hn::Vec<Ints> bin_of(Vec radius, float bins_per_unit) {
    const Vec position = hn::Min(hn::Mul(radius, splat(bins_per_unit)), splat(radius_bins - 1));
    return hn::ConvertTo(Ints(), position);
}

}  // namespace

MeanAndPower InterleavedMoments(const std::complex<float>* x, std::size_t count) {
    return moments_of(Interleaved{x}, count);
}

MeanAndPower SeparateMoments(Span x) {
    return moments_of(Separate{x}, x.size);
}

float Split(const std::complex<float>* x, std::size_t count, std::complex<float> centre,
            float scale, float* re, float* im) {
    const std::size_t lanes = hn::Lanes(Floats());
    Vec peaks = splat(0);
    std::size_t i = 0;
    for (; i + lanes <= count; i += lanes) {
        const Complex z =
            scaled(minus(Interleaved{x}.vector(i), splat_complex(centre)), splat(scale));
        store(z.re, re + i);
        store(z.im, im + i);
        peaks = hn::Max(peaks, norm(z.re, z.im));
    }
    float peak = hn::GetLane(hn::MaxOfLanes(Floats(), peaks));
    for (; i < count; ++i) {
        const auto z = (x[i] - centre) * scale;
        re[i] = z.real();
        im[i] = z.imag();
        peak = std::max(peak, std::norm(z));
    }
    return peak;
}

void TurnBack(Span x, std::complex<float> centre, Rotation rotation, float* re, float* im) {
    const std::size_t end = blocks_in(x.size) * block;
    for (std::size_t b = 0, begin = 0; begin < end; ++b, begin += rotation.piece) {
        for (std::size_t i = begin; i < std::min(end, begin + rotation.piece);
             i += hn::Lanes(Floats())) {
            const Complex centred = minus(load(x, i), splat_complex(centre));
            const Complex z = times_conj(centred, phasor_at(rotation, b, i - begin));
            store(z.re, re + i);
            store(z.im, im + i);
        }
    }
}

void CountRadii(Span x, float bins_per_unit, std::uint32_t* counts) {
    constexpr std::size_t stretch = 256;
    HWY_ALIGN std::int32_t bins[stretch];
    for (std::size_t begin = 0; begin < x.size; begin += stretch) {
        const std::size_t count = std::min(stretch, x.size - begin);
        for (std::size_t i = 0; i < count; i += hn::Lanes(Floats())) {
            const Complex z = load(x, begin + i);
            hn::Store(bin_of(hn::Sqrt(norm(z.re, z.im)), bins_per_unit), Ints(), bins + i);
        }
        for (std::size_t i = 0; i < count; ++i) ++counts[bins[i]];
    }
}

double Harmonic(Span x, const HarmonicWeights& weights, float* re, float* im) {
    int top_bit = 1;
    while (2 * top_bit <= weights.order) top_bit *= 2;
    Vec energy = splat(0);
    for (std::size_t i = 0; i < blocks_in(x.size) * block; i += hn::Lanes(Floats())) {
        const Complex sample = load(x, i);
        const Vec radius = hn::Sqrt(hn::Add(norm(sample.re, sample.im), splat(1e-20F)));
        const Complex unit = scaled(sample, hn::Div(splat(1), radius));
        Complex z = unit;
        for (int bit = top_bit / 2; bit > 0; bit /= 2) {
            z = times(z, z);
            if ((weights.order & bit) != 0) z = times(z, unit);
        }
        const auto bin = bin_of(radius, weights.bins_per_unit);
        const Vec weight = hn::GatherIndex(Floats(), weights.re, bin);
        z = weights.im == nullptr ? scaled(z, weight)
                                  : times(z, {weight, hn::GatherIndex(Floats(), weights.im, bin)});
        store(z.re, re + i);
        store(z.im, im + i);
        energy = hn::Add(energy, norm(z.re, z.im));
    }
    return total(energy);
}

}  // namespace renyi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace renyi::simd {

HWY_EXPORT(InterleavedMoments);
MeanAndPower moments(const std::complex<float>* x, std::size_t count) {
    return HWY_DYNAMIC_DISPATCH(InterleavedMoments)(x, count);
}

HWY_EXPORT(SeparateMoments);
MeanAndPower moments(Span x) {
    return HWY_DYNAMIC_DISPATCH(SeparateMoments)(x);
}

HWY_EXPORT(Split);
float split(const std::complex<float>* x, std::size_t count, std::complex<float> centre,
            float scale, float* re, float* im) {
    return HWY_DYNAMIC_DISPATCH(Split)(x, count, centre, scale, re, im);
}

HWY_EXPORT(TurnBack);
void turn_back(Span x, std::complex<float> centre, Rotation rotation, float* re, float* im) {
    HWY_DYNAMIC_DISPATCH(TurnBack)(x, centre, rotation, re, im);
}

HWY_EXPORT(CountRadii);
void count_radii(Span x, float bins_per_unit, std::uint32_t* counts) {
    HWY_DYNAMIC_DISPATCH(CountRadii)(x, bins_per_unit, counts);
}

HWY_EXPORT(Harmonic);
double harmonic(Span x, const HarmonicWeights& weights, float* re, float* im) {
    return HWY_DYNAMIC_DISPATCH(Harmonic)(x, weights, re, im);
}

}  // namespace renyi::simd
#endif
