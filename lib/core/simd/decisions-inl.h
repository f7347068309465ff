// SPDX-License-Identifier: GPL-3.0-or-later
// The ways to weigh a vector of samples against the points. Each is a function object that takes a
// Sample and gives its Kernels, divided by the sample's whole density.
#if defined(RENYI_SIMD_DECISIONS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RENYI_SIMD_DECISIONS_INL_H
#undef RENYI_SIMD_DECISIONS_INL_H
#else
#define RENYI_SIMD_DECISIONS_INL_H
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <cmath>

#include "core/simd/complex-inl.h"
#include "core/simd/posterior.h"

HWY_BEFORE_NAMESPACE();
namespace renyi::simd::HWY_NAMESPACE {

struct Sample {
    std::size_t index;
    Complex y;
    Vec gain;
    Complex turn;  ///< the carrier, times the mixture's scale
};

/// Sums over the points of k, k (y - point) and k |y - point|^2, where k is the point's kernel.
struct Kernels {
    Vec sum;
    Complex error;
    Vec squared;
};

template <bool OneAxis>
HWY_INLINE Kernels kernels_at(Complex y, Vec gain, const std::vector<Mixture::Point>& points) {
    Kernels k{splat(0), splat_complex(0), splat(0)};
    for (const auto& point : points) {
        const Complex d{hn::NegMulAdd(gain, splat(point.re), y.re),
                        hn::NegMulAdd(gain, splat(point.im), y.im)};
        const Vec distance = OneAxis ? hn::Mul(d.re, d.re) : norm(d.re, d.im);
        const Vec kernel = exp2_neg(hn::Add(distance, splat(point.cost)));
        k.sum = hn::Add(k.sum, kernel);
        k.error.re = hn::MulAdd(kernel, d.re, k.error.re);
        if (!OneAxis) k.error.im = hn::MulAdd(kernel, d.im, k.error.im);
        k.squared = hn::MulAdd(kernel, distance, k.squared);
    }
    return k;
}

/// Mirrors the sample into the sector whose points are listed, decides, and mirrors the error back.
template <class Decision>
struct Mirrored {
    Decision decision;
    Vec mirror;
    bool octant;

    Mirrored(const Decision& inner, const Mixture& mixture)
        : decision(inner),
          mirror(mixture.quadrant ? hn::SignBit(Floats()) : splat(0)),
          octant(mixture.octant) {}

    HWY_INLINE Kernels operator()(const Sample& sample) {
        const Complex sign{hn::And(sample.y.re, mirror), hn::And(sample.y.im, mirror)};
        const Complex y{hn::Xor(sample.y.re, sign.re), hn::Xor(sample.y.im, sign.im)};
        const auto swapped = hn::Gt(y.im, y.re);
        Kernels k =
            decision(octant ? Complex{hn::Max(y.re, y.im), hn::Min(y.re, y.im)} : y, sample.gain);
        if (octant) {
            k.error = {hn::IfThenElse(swapped, k.error.im, k.error.re),
                       hn::IfThenElse(swapped, k.error.re, k.error.im)};
        }
        k.error = {hn::Xor(k.error.re, sign.re), hn::Xor(k.error.im, sign.im)};
        return k;
    }
};

/// The bare sums of any Gaussian mixture.
struct KernelSums {
    const Mixture& mixture;

    HWY_INLINE Kernels operator()(Complex y, Vec gain) const {
        if (!mixture.separable) return kernels_at<false>(y, gain, mixture.points);
        const Kernels i = kernels_at<true>({y.re, y.re}, gain, mixture.points);
        const Kernels q = kernels_at<true>({y.im, y.im}, gain, mixture.points);
        return {hn::Mul(i.sum, q.sum),
                {hn::Mul(i.error.re, q.sum), hn::Mul(q.error.re, i.sum)},
                hn::MulAdd(i.squared, q.sum, hn::Mul(q.squared, i.sum))};
    }
};

/// Any Gaussian mixture with outliers. It adds up the log of the density.
struct SoftDecision {
    const Mixture& mixture;
    bool with_log;
    Vec logs;

    HWY_INLINE Kernels operator()(Complex y, Vec gain) {
        const Kernels k = KernelSums{mixture}(y, gain);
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

    HWY_INLINE Kernels operator()(Complex y, Vec gain) const {
        const Complex d = minus(y, scaled(point, gain));
        const Vec distance = norm(d.re, d.im);
        const auto near = hn::Lt(distance, limit);
        return {hn::IfThenElseZero(near, splat(1)),
                {hn::IfThenElseZero(near, d.re), hn::IfThenElseZero(near, d.im)},
                hn::IfThenElseZero(near, distance)};
    }
};

/// Writes a decision's error at the input's phase, and the scores that follow from it alone.
HWY_INLINE void record(const Sample& sample, const Kernels& k, float scale,
                       const SamplePosteriors& out) {
    const Complex carrier = scaled(sample.turn, splat(1 / scale));
    const Complex input_error = times(k.error, carrier);
    const Complex mirror = scaled(times(input_error, times(sample.y, carrier)), splat(-2 * M_LN2));
    store(k.sum, out.weight + sample.index);
    store(input_error.re, out.error_re + sample.index);
    store(input_error.im, out.error_im + sample.index);
    store(mirror.re, out.scores[parameter::mirror] + sample.index);
    store(mirror.im, out.scores[parameter::mirror + 1] + sample.index);
    store(hn::MulSub(splat(M_LN2), k.squared, k.sum), out.scores[parameter::noise] + sample.index);
}

/// A plain mixture whose samples' scores are written. Moving the samples by f(y) has the score
/// 2 ln(2) e conj(f), less the divergence of f (Stein's identity).
struct ScoredDecision {
    Mirrored<SoftDecision> decision;
    float amplitude;
    const SamplePosteriors& out;

    HWY_INLINE Kernels operator()(const Sample& sample) {
        const Kernels k = decision(sample);
        record(sample, k, decision.decision.mixture.scale, out);
        const auto put = [&](int place, Complex score, Vec less) {
            store(hn::Sub(score.re, less), out.scores[place] + sample.index);
            store(score.im, out.scores[place + 1] + sample.index);
        };
        const Complex s = scaled(sample.y, splat(1 / amplitude)),
                      pull = scaled(k.error, splat(2 * M_LN2));
        const Complex linear = times_conj(pull, s);
        const Vec power = hn::Mul(norm(s.re, s.im), k.sum), divergence = splat(2 / amplitude);
        put(parameter::gain, linear, hn::Mul(k.squared, splat(2 * M_LN2 / amplitude)));
        put(parameter::image, times(pull, s), splat(0));
        put(parameter::cubic, scaled(linear, power),
            hn::Mul(power, hn::Add(divergence, divergence)));
        const Vec fourth = hn::Mul(power, power);
        put(parameter::quintic, scaled(linear, fourth),
            hn::Mul(fourth, hn::Mul(divergence, splat(3))));
        put(parameter::spread, splat_complex(0), splat(0));  // and the ring's
        return k;
    }
};

struct VonMises {
    Vec g, log_slope;
};

/// With G(x) = exp(2x) / I0(x)^2, the root of G normalises von Mises's kernel exp(x (cos a - 1)).
/// Gives G to 1.5%, and x G' / 2G, which tends to 1/2.
HWY_INLINE VonMises von_mises(Vec x) {
    constexpr float a1 = 2.4714F, a2 = 2.0374F, b1 = 0.36507F, b2 = 0.48296F, a3 = 2 * M_PI * b2;
    const auto cubic = [&](float c0, float c1, float c2, float c3) {
        return hn::MulAdd(hn::MulAdd(hn::MulAdd(splat(c3), x, splat(c2)), x, splat(c1)), x,
                          splat(c0));
    };
    x = hn::Min(x, splat(1e9F));
    const Vec top = cubic(1, a1, a2, a3), bottom = cubic(1, b1, b2, 0);
    const Vec slope = hn::Sub(hn::Div(cubic(0, a1, 2 * a2, 3 * a3), top),
                              hn::Div(cubic(0, b1, 2 * b2, 0), bottom));
    return {hn::Div(top, bottom), hn::Mul(slope, splat(0.5F))};
}

/// A warped mixture, which has no symmetry to spare points. It writes each sample's posterior.
class WarpedDecision {
public:
    WarpedDecision(const WarpedMixture& mixture, const SamplePosteriors& out)
        : logs(splat(0)), d_mixture(mixture), d_out(out) {
        // Past this distance a kernel is far below the outliers' level.
        constexpr float negligible_bits = 20;
        d_reach = std::pow(
            mixture.ring + std::hypot(std::min(mixture.ring, 0.0F), std::sqrt(negligible_bits)), 2);
        d_places.reserve(mixture.points.size());
        for (const auto& point : mixture.points) {
            const std::complex<float> s(point.re, point.im);
            const auto& c = mixture.warp;
            const auto place =
                (c[0] + std::norm(s) * (c[2] + std::norm(s) * c[3])) * s + c[1] * std::conj(s);
            const float size = std::sqrt(std::norm(place)) + tiny;
            d_places.push_back({place, place / size, size});
        }
    }

    HWY_INLINE Kernels operator()(const Sample& sample) {
        const Vec power = norm(sample.y.re, sample.y.im);
        const Frame frame{sample.y, sample.gain, hn::Sqrt(hn::Add(power, splat(tiny))),
                          hn::Div(splat(1), hn::MulAdd(power, splat(d_mixture.spread), splat(1)))};
        const Vec zero = splat(0);
        const Complex none{zero, zero};
        Sums sums{zero, zero, zero, zero, zero, zero, zero, none, none, {none, none, none, none}};
        if (d_places.empty()) add_sent(sums, frame, load(d_mixture.sent, sample.index));
        for (std::size_t i = 0; i < d_places.size(); ++i) {
            const Place& place = d_places[i];
            const Complex d = minus(sample.y, scaled(splat_complex(place.at), sample.gain));
            if (hn::AllTrue(Floats(), hn::Gt(hn::Mul(norm(d.re, d.im), frame.w), splat(d_reach)))) {
                continue;
            }
            const auto& point = d_mixture.points[i];
            add(sums, frame, {splat(point.re), splat(point.im)}, d, splat_complex(place.direction),
                splat(place.size), splat(point.cost));
        }
        return finish(sums, frame, sample, power);
    }

    Vec logs;

private:
    static constexpr float tiny = 1e-12F;

    struct Place {
        std::complex<float> at, direction;
        float size;
    };
    struct Frame {
        Complex y;
        Vec gain, radius, w;
    };
    /// Each is a sum over points of the kernel times something. `pull` is minus the derivative of
    /// the exponent by the point's place.
    struct Sums {
        Vec one, root, power, size, distance, across, along;
        Complex symbol, error, pull[4];
    };

    HWY_INLINE void add_sent(Sums& sums, const Frame& frame, Complex s) const {
        const auto& c = d_mixture.warp;
        const Vec power = norm(s.re, s.im);
        const Complex inner = plus(splat_complex(c[2]), scaled(splat_complex(c[3]), power));
        const Complex place = plus(times(plus(splat_complex(c[0]), scaled(inner, power)), s),
                                   times_conj(splat_complex(c[1]), s));
        const Vec size = hn::Sqrt(hn::Add(norm(place.re, place.im), splat(tiny)));
        add(sums, frame, s, minus(frame.y, scaled(place, frame.gain)),
            scaled(place, hn::Div(splat(1), size)), size, splat(0));
    }

    HWY_INLINE void add(Sums& sums, const Frame& frame, Complex s, Complex d, Complex direction,
                        Vec size, Vec cost) const {
        const Vec ring = splat(d_mixture.ring);
        const Vec along = hn::NegMulAdd(frame.gain, size, frame.radius);
        const Vec across = hn::NegMulAdd(along, along, norm(d.re, d.im));
        const Vec distance =
            hn::Max(hn::MulAdd(frame.w, across, hn::Mul(along, along)), splat(1e-6F));
        const Vec root = hn::Sqrt(distance), off = hn::Sub(root, ring);
        const Vec kernel = exp2_neg(hn::MulAdd(off, off, cost));
        const Vec slope = d_mixture.ring == 0 ? kernel : hn::Div(hn::Mul(kernel, off), root);
        const Vec power = norm(s.re, s.im);
        sums.one = hn::Add(sums.one, kernel);
        sums.root = hn::MulAdd(kernel, root, sums.root);
        sums.size = hn::MulAdd(kernel, size, sums.size);
        sums.power = hn::MulAdd(kernel, power, sums.power);
        sums.symbol = plus(sums.symbol, scaled(s, kernel));
        sums.distance = hn::MulAdd(slope, distance, sums.distance);
        sums.across = hn::MulAdd(slope, across, sums.across);
        sums.along = hn::MulAdd(slope, along, sums.along);
        sums.error = plus(sums.error, scaled(d, slope));
        const Vec radial = hn::NegMulAdd(frame.w, along, along);
        const Complex pull = scaled(plus(scaled(d, frame.w), scaled(direction, radial)), slope);
        const Complex linear = times_conj(pull, s), cubic = scaled(linear, power);
        sums.pull[0] = plus(sums.pull[0], linear);
        sums.pull[1] = plus(sums.pull[1], times(pull, s));
        sums.pull[2] = plus(sums.pull[2], cubic);
        sums.pull[3] = plus(sums.pull[3], scaled(cubic, power));
    }

    HWY_INLINE Kernels finish(const Sums& sums, const Frame& frame, const Sample& sample,
                              Vec power) {
        // Around the sample's circle, a point's kernel is von Mises's. Its height is taken at the
        // mean size of the likely points.
        const Vec size = hn::Div(sums.size, hn::Add(sums.one, splat(1e-30F)));
        const Vec sharpness =
            hn::Mul(hn::Mul(size, frame.gain), hn::Mul(frame.radius, splat(2 * M_LN2)));
        const auto [spread_out, half] = von_mises(hn::Mul(sharpness, frame.w));
        const Vec height = d_mixture.spread == 0
                               ? splat(d_mixture.height)
                               : hn::Mul(hn::Sqrt(hn::Div(spread_out, von_mises(sharpness).g)),
                                         splat(d_mixture.height));
        const Vec density = hn::MulAdd(sums.one, height, splat(d_mixture.outlier_level));
        const Vec share = hn::Div(height, density), weight = hn::Mul(sums.one, share);
        logs = hn::Add(logs, hn::Log(Floats(), density));
        const Vec radial = hn::Div(hn::NegMulAdd(frame.w, sums.along, sums.along), frame.radius);
        const Complex error =
            scaled(plus(scaled(sums.error, frame.w), scaled(frame.y, radial)), share);
        const Vec squared = hn::Mul(sums.distance, share);

        const auto put = [&](float* plane, Vec value) { store(value, plane + sample.index); };
        const auto put_score = [&](int place, Complex value) {
            put(d_out.scores[place], value.re);
            put(d_out.scores[place + 1], value.im);
        };
        record(sample, {weight, error, squared}, d_mixture.scale, d_out);
        put(d_out.density, hn::Mul(sums.one, height));
        put(d_out.symbol_re, hn::Mul(sums.symbol.re, share));
        put(d_out.symbol_im, hn::Mul(sums.symbol.im, share));
        put(d_out.symbol_power, hn::Mul(sums.power, share));

        const Vec ln2 = splat(M_LN2),
                  by_place = hn::Mul(share, hn::Mul(frame.gain, splat(M_LN2 * 2)));
        put_score(parameter::gain, scaled(sums.pull[0], by_place));
        put_score(parameter::image, scaled(sums.pull[1], by_place));
        put_score(parameter::cubic, scaled(sums.pull[2], by_place));
        put_score(parameter::quintic, scaled(sums.pull[3], by_place));
        const Vec across = hn::Mul(hn::Mul(sums.across, share), hn::Mul(frame.w, ln2));
        put(d_out.scores[parameter::spread],
            hn::Mul(hn::Mul(frame.w, power), hn::NegMulAdd(weight, half, across)));
        const float per_weight = d_mixture.log_height_by_ring - 2 * M_LN2 * d_mixture.ring;
        put(d_out.scores[parameter::ring],
            hn::MulAdd(weight, splat(per_weight),
                       hn::Mul(hn::Mul(sums.root, share), splat(2 * M_LN2))));
        return {weight, error, squared};
    }

    const WarpedMixture& d_mixture;
    const SamplePosteriors& d_out;
    float d_reach;
    std::vector<Place> d_places;
};

}  // namespace renyi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
