// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/snr/fit/pass.h"

#include "core/simd/products.h"

namespace renyi::snr {
namespace {

namespace parameter = simd::parameter;

constexpr int warp_places[] = {parameter::gain, parameter::image, parameter::cubic,
                               parameter::quintic};

Scoring::Matrix known_information(const simd::WarpedMixture& mixture, const WarpMoments& moments) {
    Scoring::Matrix information = Scoring::Matrix::Zero();
    for (int i = 0; i < 4; ++i) {
        for (int j = 0; j < 4; ++j) {
            const auto moment = 2 * M_LN2 * moments(i, j);
            information.block<2, 2>(warp_places[i], warp_places[j]) << moment.real(),
                -moment.imag(), moment.imag(), moment.real();
        }
    }
    Eigen::Vector4cd warp;
    for (int i = 0; i < 4; ++i) warp[i] = mixture.warp[i];
    const double power = std::norm((moments * warp)[0]);
    information.diagonal().segment<2>(parameter::mirror).setConstant(2 * M_LN2 * power);
    information(parameter::spread, parameter::spread) =
        std::pow(power / (1 + mixture.spread * power), 2) / 2;
    // The noise's power and its ring are tied so closely that a third of each one's own will do.
    information(parameter::ring, parameter::ring) = 0.2;
    information(parameter::noise, parameter::noise) = 0.3;
    return information;
}

}  // namespace

Parameters Pass::along_points(std::complex<float> change) const {
    Parameters direction = Parameters::Zero();
    for (int i = 0; i < 4; ++i) {
        direction[warp_places[i]] = (change * mixture->warp[i]).real();
        direction[warp_places[i] + 1] = (change * mixture->warp[i]).imag();
    }
    return direction;
}

simd::SamplePosteriors Passes::planes_for(std::size_t count) {
    std::array<float*, 2 * std::tuple_size_v<decltype(d_planes)>> rows{};
    for (std::size_t i = 0; i < d_planes.size(); ++i) {
        d_planes[i].resize(count);
        rows[2 * i] = d_planes[i].re();
        rows[2 * i + 1] = d_planes[i].im();
    }
    simd::SamplePosteriors samples{rows[0], rows[1], rows[2], rows[3],
                                   rows[4], rows[5], rows[6], {}};
    std::copy_n(rows.begin() + plane_count - parameter::count, parameter::count,
                samples.scores.begin());
    d_pieces.resize(simd::blocks_in(count));
    return samples;
}

Pass Passes::run(simd::Span x, const Alphabet& alphabet, const Stretch& stretch,
                 const simd::Mixture* plain) {
    const Terms& terms = stretch.terms;
    Pass pass;
    pass.samples = planes_for(x.size);
    pass.pieces = &d_pieces;
    pass.mixture = &d_mixture;
    pass.corrected = d_corrector.apply(x, terms);
    terms.prepare(d_mixture);
    d_mixture.points = alphabet.points;
    if (alphabet.points.empty()) d_mixture.sent = alphabet.sent.part(stretch.track.begin, x.size);

    const simd::Alignment alignment = d_buffer.alignment(stretch.track, x.size);
    pass.sums = plain != nullptr
                    ? simd::posterior_sums(pass.corrected, alignment, *plain,
                                           d_mixture.warp[0].real(), pass.samples, d_pieces.data())
                    : simd::posterior_sums(pass.corrected, alignment, d_mixture, pass.samples,
                                           d_pieces.data());
    d_pieces.resize((x.size + stretch.track.piece - 1) / stretch.track.piece);
    const double aside = aside_in(pass.corrected), weight = pass.sums.weight + 1e-9;
    pass.used = x.size - aside + 1e-9;
    if (terms.ring == 0) pass.fullness = M_LN2 * pass.sums.squared_error / weight + 1e-9;
    pass.log_likelihood =
        (pass.sums.log_kernel - aside * std::log(d_mixture.outlier_level)) / pass.used +
        std::log((1 - terms.outliers.share) / terms.width) + Corrector::log_jacobian(terms);

    const simd::Span errors{pass.samples.error_re, pass.samples.error_im, x.size};
    const double per_error = M_LN2 * d_mixture.scale;
    const double information =
        per_error * per_error * simd::inner_product(errors, errors).real() / weight + 1e-30;
    pass.errors = {errors,
                   weight,
                   per_error,
                   information,
                   std::min(1.0, information * terms.random_power() / pass.fullness),
                   0};

    // Where points merge, a score comes from a few samples at their edge. If those are missing by
    // chance, its variance would be too, so some samples' worth of information is added.
    constexpr double floor_samples = 12;
    pass.known_information = known_information(d_mixture, alphabet.moments);
    pass.scoring =
        Scoring(pass.samples, x.size, std::min(floor_samples, weight / 8) * pass.known_information);
    pass.scoring.set_free(parameter::gain, 2);
    for (const ScoredTerm& term : scored_terms) {
        if (terms.has(term.check)) pass.scoring.set_free(term.place, term.size);
    }
    return pass;
}

void Passes::densities(simd::Span y, const Terms& terms, double gain, double blur, float* out) {
    const simd::SamplePosteriors samples = planes_for(y.size);
    terms.prepare(d_mixture, gain, blur);
    const float zero = 0;
    const simd::Rotation none{&zero, &zero, simd::blocks_in(y.size) * simd::block};
    simd::posterior_sums(y, {none, true, 0, 0}, d_mixture, samples, d_pieces.data());
    Eigen::ArrayXf::Map(out, y.size) =
        (Eigen::ArrayXf::Map(samples.density, y.size) + d_mixture.outlier_level) *
        (M_LN2 * d_mixture.scale * d_mixture.scale);
}

}  // namespace renyi::snr
