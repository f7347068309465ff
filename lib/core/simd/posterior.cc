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

/// Any mixture. Gives the sums over (kernel sum + outlier level), and adds up the log of that.
struct SoftDecision {
    const Mixture& mixture;
    bool with_log;
    Vec logs = splat(0);

    HWY_INLINE Kernels sums(Complex y) const {
        if (!mixture.separable) return kernels_at<false>(y, mixture.points);
        const Kernels i = kernels_at<true>({y.re, y.re}, mixture.points);
        const Kernels q = kernels_at<true>({y.im, y.im}, mixture.points);
        return {hn::Mul(i.sum, q.sum),
                {hn::Mul(i.error.re, q.sum), hn::Mul(q.error.re, i.sum)},
                hn::MulAdd(i.squared, q.sum, hn::Mul(q.squared, i.sum))};
    }

    HWY_INLINE Kernels operator()(Complex y) {
        const Kernels k = sums(y);
        const Vec density = hn::Add(k.sum, splat(mixture.outlier_level));
        const Vec share = hn::Div(splat(1), density);
        if (with_log) logs = hn::Add(logs, hn::Log(Floats(), density));
        return {hn::Mul(k.sum, share), scaled(k.error, share), hn::Mul(k.squared, share)};
    }
};

/// One point within reach: a sample is that point or an outlier, and no exponential is needed.
struct SureDecision {
    Complex point;
    Vec limit;

    HWY_INLINE Kernels operator()(Complex y) const {
        const Complex d = minus(y, point);
        const Vec distance = norm(d.re, d.im);
        const auto near = hn::Lt(distance, limit);
        return {hn::IfThenElseZero(near, splat(1)),
                {hn::IfThenElseZero(near, d.re), hn::IfThenElseZero(near, d.im)},
                hn::IfThenElseZero(near, distance)};
    }
};

/// Mirrors `y` into the sector whose points are listed, decides, and mirrors the error back.
template <class Decision>
HWY_INLINE Kernels decide(Decision& decision, Complex y, Vec mirror, bool octant) {
    const Complex sign{hn::And(y.re, mirror), hn::And(y.im, mirror)};
    y = {hn::Xor(y.re, sign.re), hn::Xor(y.im, sign.im)};
    const auto swapped = hn::Gt(y.im, y.re);
    Kernels k = decision(octant ? Complex{hn::Max(y.re, y.im), hn::Min(y.re, y.im)} : y);
    if (octant) {
        k.error = {hn::IfThenElse(swapped, k.error.im, k.error.re),
                   hn::IfThenElse(swapped, k.error.re, k.error.im)};
    }
    k.error = {hn::Xor(k.error.re, sign.re), hn::Xor(k.error.im, sign.im)};
    return k;
}

template <bool Steady, class Decision>
HWY_INLINE PosteriorSums sums_over(Span x, const Alignment& alignment, const Mixture& mixture,
                                   Decision& decision, PieceSums* HWY_RESTRICT pieces) {
    const Vec scale = splat(mixture.scale),
              mirror = mixture.quadrant ? hn::SignBit(Floats()) : splat(0);
    const bool octant = mixture.octant;
    const Complex dc = splat_complex(alignment.dc);
    const Complex leak = splat_complex(alignment.leak * mixture.scale);
    Complex turn = scaled(phasor_at(alignment.rotation, 0, 0), scale);
    Vec weight = splat(0), squared = splat(0), fourth = splat(0), radial = splat(0);
    Complex input_error = splat_complex(0);
    HWY_ALIGN float error_re[block] = {}, error_im[block] = {};
    const std::size_t end = blocks_in(x.size) * block, piece = alignment.rotation.piece;
    for (std::size_t b = 0, begin = 0; begin < end; ++b, begin += piece) {
        Vec across = splat(0), piece_weight = splat(0), piece_squared = splat(0);
        for (std::size_t i = begin; i < std::min(end, begin + piece); i += hn::Lanes(Floats())) {
            const std::size_t lane = i % block;
            if (!Steady) turn = scaled(phasor_at(alignment.rotation, b, i - begin), scale);
            const Complex y = minus(times_conj(minus(load(x, i), dc), turn), leak);
            const Kernels k = decide(decision, y, mirror, octant);
            const Complex error = k.error, relative = times_conj(error, y);
            piece_weight = hn::Add(piece_weight, k.sum);
            piece_squared = hn::Add(piece_squared, k.squared);
            fourth = hn::MulAdd(k.squared, k.squared, fourth);
            radial = hn::Add(radial, relative.re);
            across = hn::Add(across, relative.im);
            if (!Steady) input_error = plus(input_error, times(error, turn));
            store(hn::Add(load(error_re + lane), error.re), error_re + lane);
            store(hn::Add(load(error_im + lane), error.im), error_im + lane);
        }
        weight = hn::Add(weight, piece_weight);
        squared = hn::Add(squared, piece_squared);
        const float fitted =
            total(hn::NegMulAdd(piece_weight, splat(outlier_misfit), piece_squared));
        pieces[b] = {total(across),
                     fitted + outlier_misfit * static_cast<int>(std::min(piece, x.size - begin))};
    }

    PosteriorSums sums{total(weight),
                       total(squared),
                       total(fourth),
                       total(radial),
                       0,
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
                           bool with_log, PieceSums* pieces) {
    if (mixture.points.size() == 1 && !with_log) {
        const auto& point = mixture.points[0];
        SureDecision sure{splat_complex({point.re, point.im}),
                          splat(-std::log2(mixture.outlier_level) - point.cost)};
        return alignment.steady ? sums_over<true>(x, alignment, mixture, sure, pieces)
                                : sums_over<false>(x, alignment, mixture, sure, pieces);
    }
    SoftDecision soft{mixture, with_log};
    PosteriorSums sums = alignment.steady ? sums_over<true>(x, alignment, mixture, soft, pieces)
                                          : sums_over<false>(x, alignment, mixture, soft, pieces);
    const double padded = blocks_in(x.size) * block - x.size;
    if (with_log) sums.log_kernel = total(soft.logs) - padded * std::log(mixture.outlier_level);
    return sums;
}

}  // namespace renyi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace renyi::simd {

HWY_EXPORT(SumPosterior);
PosteriorSums posterior_sums(Span x, const Alignment& alignment, const Mixture& mixture,
                             bool with_log, PieceSums* pieces) {
    return HWY_DYNAMIC_DISPATCH(SumPosterior)(x, alignment, mixture, with_log, pieces);
}

}  // namespace renyi::simd
#endif
