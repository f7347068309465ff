// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/simd/posterior.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/simd/posterior.cc"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include "core/simd/complex-inl.h"

HWY_BEFORE_NAMESPACE();
namespace renyi::simd::HWY_NAMESPACE {
namespace {

/// Sums over the points of k, k (y - point) and k |y - point|^2, where k is the point's kernel.
struct Kernels {
    Vec sum;
    Complex error;
    Vec squared;
};

template <bool OneAxis>
HWY_INLINE Kernels kernels_at(Complex y, const std::vector<Mixture::Point>& points) {
    Kernels k{splat(0), splat_complex(0), splat(0)};
    for (const auto& point : points) {
        const Complex d = minus(y, {splat(point.re), splat(point.im)});
        const Vec distance = OneAxis ? hn::Mul(d.re, d.re) : norm(d.re, d.im);
        const Vec kernel = exp2_neg(hn::Add(distance, splat(point.cost)));
        k.sum = hn::Add(k.sum, kernel);
        k.error.re = hn::MulAdd(kernel, d.re, k.error.re);
        if (!OneAxis) k.error.im = hn::MulAdd(kernel, d.im, k.error.im);
        k.squared = hn::MulAdd(kernel, distance, k.squared);
    }
    return k;
}

HWY_INLINE Kernels plane_kernels(Complex y, const Mixture& mixture) {
    if (mixture.separable) {
        const Kernels i = kernels_at<true>({y.re, y.re}, mixture.points);
        const Kernels q = kernels_at<true>({y.im, y.im}, mixture.points);
        return {hn::Mul(i.sum, q.sum),
                {hn::Mul(i.error.re, q.sum), hn::Mul(q.error.re, i.sum)},
                hn::MulAdd(i.squared, q.sum, hn::Mul(q.squared, i.sum))};
    }
    if (!mixture.octant) return kernels_at<false>(y, mixture.points);
    const auto swapped = hn::Gt(y.im, y.re);
    Kernels k = kernels_at<false>({hn::Max(y.re, y.im), hn::Min(y.re, y.im)}, mixture.points);
    k.error = {hn::IfThenElse(swapped, k.error.im, k.error.re),
               hn::IfThenElse(swapped, k.error.re, k.error.im)};
    return k;
}

HWY_INLINE Kernels mirrored_kernels(Complex y, const Mixture& mixture) {
    const Vec mirror = mixture.quadrant ? hn::SignBit(Floats()) : splat(0);
    const Complex sign{hn::And(y.re, mirror), hn::And(y.im, mirror)};
    Kernels k = plane_kernels({hn::Xor(y.re, sign.re), hn::Xor(y.im, sign.im)}, mixture);
    k.error = {hn::Xor(k.error.re, sign.re), hn::Xor(k.error.im, sign.im)};
    return k;
}

template <bool Steady>
HWY_INLINE PosteriorSums sums_over(Span x, const Alignment& alignment, const Mixture& mixture,
                                   bool with_log, float* HWY_RESTRICT tangential) {
    const Vec scale = splat(mixture.scale), level = splat(mixture.outlier_level);
    const Complex dc = splat_complex(alignment.dc);
    const Complex leak = splat_complex(alignment.leak * mixture.scale);
    Complex turn = scaled(phasor_at(alignment.rotation, 0, 0), scale);
    Vec weight = splat(0), squared = splat(0), radial = splat(0), logs = splat(0);
    Complex input_error = splat_complex(0);
    HWY_ALIGN float error_re[block] = {}, error_im[block] = {};
    for (std::size_t b = 0; b < blocks_in(x.size); ++b) {
        Vec across = splat(0);
        for (std::size_t lane = 0; lane < block; lane += hn::Lanes(Floats())) {
            if (!Steady) turn = scaled(phasor_at(alignment.rotation, b, lane), scale);
            const Complex y = minus(times_conj(minus(load(x, b * block + lane), dc), turn), leak);
            const Kernels k = mirrored_kernels(y, mixture);
            const Vec density = hn::Add(k.sum, level), share = hn::Div(splat(1), density);
            const Complex error = scaled(k.error, share), relative = times_conj(error, y);
            weight = hn::MulAdd(k.sum, share, weight);
            squared = hn::MulAdd(k.squared, share, squared);
            radial = hn::Add(radial, relative.re);
            across = hn::Add(across, relative.im);
            if (!Steady) input_error = plus(input_error, times(error, turn));
            store(hn::Add(load(error_re + lane), error.re), error_re + lane);
            store(hn::Add(load(error_im + lane), error.im), error_im + lane);
            if (with_log) logs = hn::Add(logs, hn::Log(Floats(), density));
        }
        tangential[b] = total(across);
    }
    const double padded = blocks_in(x.size) * block - x.size;
    PosteriorSums sums{total(weight),
                       total(squared),
                       total(radial),
                       with_log ? total(logs) - padded * std::log(mixture.outlier_level) : 0,
                       total(input_error) / double{mixture.scale},
                       {}};
    const auto steady_turn = std::polar<float>(1, 2 * M_PI * alignment.rotation.turns[0]);
    for (std::size_t i = 0; i < block; ++i) {
        sums.error[i] = {error_re[i], error_im[i]};
        if (Steady) sums.input_error += sums.error[i] * steady_turn;
    }
    return sums;
}

}  // namespace

PosteriorSums SumPosterior(Span x, const Alignment& alignment, const Mixture& mixture,
                           bool with_log, float* tangential) {
    return alignment.steady ? sums_over<true>(x, alignment, mixture, with_log, tangential)
                            : sums_over<false>(x, alignment, mixture, with_log, tangential);
}

}  // namespace renyi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace renyi::simd {

HWY_EXPORT(SumPosterior);
PosteriorSums posterior_sums(Span x, const Alignment& alignment, const Mixture& mixture,
                             bool with_log, float* tangential) {
    return HWY_DYNAMIC_DISPATCH(SumPosterior)(x, alignment, mixture, with_log, tangential);
}

}  // namespace renyi::simd
#endif
