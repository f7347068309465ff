// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/simd/posterior.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/simd/posterior.cc"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

#include "core/simd/decisions-inl.h"

HWY_BEFORE_NAMESPACE();
namespace renyi::simd::HWY_NAMESPACE {
namespace {

template <bool Steady, class Decision>
HWY_INLINE PosteriorSums sums_over(Span x, const Alignment& alignment, const KernelUnits& units,
                                   Decision& decision, PieceSums* HWY_RESTRICT pieces) {
    const Vec scale = splat(units.scale);
    const Complex dc = splat_complex(alignment.dc);
    const Complex leak = splat_complex(alignment.leak * units.scale);
    Complex turn = scaled(phasor_at(alignment.rotation, 0, 0), scale);
    Vec weight = splat(0), squared = splat(0), fourth = splat(0), radial = splat(0);
    Vec gain = splat(1);
    Complex input_error = splat_complex(0);
    HWY_ALIGN float error_re[block] = {}, error_im[block] = {};
    const std::size_t end = blocks_in(x.size) * block, piece = alignment.rotation.piece;
    for (std::size_t b = 0, begin = 0; begin < end; ++b, begin += piece) {
        Vec across = splat(0), along = splat(0), piece_weight = splat(0), piece_squared = splat(0);
        for (std::size_t i = begin; i < std::min(end, begin + piece); i += hn::Lanes(Floats())) {
            const std::size_t lane = i % block;
            if (!Steady) turn = scaled(phasor_at(alignment.rotation, b, i - begin), scale);
            if (!Steady && alignment.gain != nullptr) {
                gain = hn::MulAdd(time_in_piece(piece, i - begin), splat(alignment.gain_step[b]),
                                  splat(alignment.gain[b]));
            }
            const Complex y =
                minus(times_conj(minus(load(x, i), dc), turn), Steady ? leak : scaled(leak, gain));
            const Kernels k = decision(Sample{i, y, gain, turn});
            const Complex error = k.error, relative = times_conj(error, y);
            piece_weight = hn::Add(piece_weight, k.sum);
            piece_squared = hn::Add(piece_squared, k.squared);
            fourth = hn::MulAdd(k.squared, k.squared, fourth);
            along = hn::Add(along, relative.re);
            across = hn::Add(across, relative.im);
            if (!Steady) input_error = plus(input_error, times(error, turn));
            store(hn::MulAdd(gain, error.re, load(error_re + lane)), error_re + lane);
            store(hn::MulAdd(gain, error.im, load(error_im + lane)), error_im + lane);
        }
        weight = hn::Add(weight, piece_weight);
        squared = hn::Add(squared, piece_squared);
        radial = hn::Add(radial, along);
        const float fitted =
            total(hn::NegMulAdd(piece_weight, splat(outlier_misfit), piece_squared));
        pieces[b] = {total(across), total(hn::Sub(along, piece_squared)),
                     fitted + outlier_misfit * static_cast<int>(std::min(piece, x.size - begin))};
    }

    PosteriorSums sums{total(weight),
                       total(squared),
                       total(fourth),
                       total(radial),
                       0,
                       total(input_error) / double{units.scale},
                       {}};
    const auto steady_turn = std::polar<float>(1, 2 * M_PI * alignment.rotation.turns[0]);
    for (std::size_t i = 0; i < block; ++i) {
        sums.error[i] = {error_re[i], error_im[i]};
        if (Steady) sums.input_error += sums.error[i] * steady_turn;
    }
    return sums;
}

/// The padding's samples are outliers, and take no part.
double log_without_padding(Vec logs, Span x, const KernelUnits& units) {
    const double padded = blocks_in(x.size) * block - x.size;
    return total(logs) - padded * std::log(units.outlier_level);
}

}  // namespace

PosteriorSums SumPosterior(Span x, const Alignment& alignment, const Mixture& mixture,
                           bool with_log, PieceSums* pieces) {
    if (mixture.points.size() == 1 && !with_log) {
        const auto& point = mixture.points[0];
        Mirrored sure(SureDecision{splat_complex({point.re, point.im}),
                                   splat(-std::log2(mixture.outlier_level) - point.cost)},
                      mixture);
        return alignment.steady ? sums_over<true>(x, alignment, mixture, sure, pieces)
                                : sums_over<false>(x, alignment, mixture, sure, pieces);
    }
    Mirrored soft(SoftDecision{mixture, with_log, splat(0)}, mixture);
    PosteriorSums sums = alignment.steady ? sums_over<true>(x, alignment, mixture, soft, pieces)
                                          : sums_over<false>(x, alignment, mixture, soft, pieces);
    if (with_log) sums.log_kernel = log_without_padding(soft.decision.logs, x, mixture);
    return sums;
}

PosteriorSums SumWarpedPosterior(Span x, const Alignment& alignment, const WarpedMixture& mixture,
                                 const SamplePosteriors& samples, PieceSums* pieces) {
    WarpedDecision decision(mixture, samples);
    PosteriorSums sums = sums_over<false>(x, alignment, mixture, decision, pieces);
    sums.log_kernel = log_without_padding(decision.logs, x, mixture);
    return sums;
}

PosteriorSums SumScoredPosterior(Span x, const Alignment& alignment, const Mixture& mixture,
                                 float amplitude, const SamplePosteriors& samples,
                                 PieceSums* pieces) {
    ScoredDecision decision{{SoftDecision{mixture, false, splat(0)}, mixture}, amplitude, samples};
    return sums_over<false>(x, alignment, mixture, decision, pieces);
}

void WriteKernelSums(Span y, const Mixture& mixture, float* sums) {
    Mirrored decision(KernelSums{mixture}, mixture);
    for (std::size_t i = 0; i < blocks_in(y.size) * block; i += hn::Lanes(Floats())) {
        const Sample sample{i, scaled(load(y, i), splat(mixture.scale)), splat(1),
                            splat_complex(0)};
        store(decision(sample).sum, sums + i);
    }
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

HWY_EXPORT(SumWarpedPosterior);
PosteriorSums posterior_sums(Span x, const Alignment& alignment, const WarpedMixture& mixture,
                             const SamplePosteriors& samples, PieceSums* pieces) {
    return HWY_DYNAMIC_DISPATCH(SumWarpedPosterior)(x, alignment, mixture, samples, pieces);
}

HWY_EXPORT(SumScoredPosterior);
PosteriorSums posterior_sums(Span x, const Alignment& alignment, const Mixture& mixture,
                             float amplitude, const SamplePosteriors& samples, PieceSums* pieces) {
    return HWY_DYNAMIC_DISPATCH(SumScoredPosterior)(x, alignment, mixture, amplitude, samples,
                                                    pieces);
}

HWY_EXPORT(WriteKernelSums);
void kernel_sums(Span y, const Mixture& mixture, float* sums) {
    HWY_DYNAMIC_DISPATCH(WriteKernelSums)(y, mixture, sums);
}

}  // namespace renyi::simd
#endif
