// SPDX-License-Identifier: GPL-3.0-or-later
// One pass of the full model over a stretch's samples.
#pragma once

#include "core/snr/fit/corrections.h"
#include "core/snr/fit/scoring.h"
#include "core/snr/fit/stretch.h"

namespace renyi::snr {

/// What a pass found. Its spans and pointers last until the next.
struct Pass {
    simd::Span corrected{};  ///< the samples, with the corrections taken out
    simd::SamplePosteriors samples{};
    const std::vector<simd::PieceSums>* pieces = nullptr;
    const simd::WarpedMixture* mixture = nullptr;
    simd::PosteriorSums sums;

    /// The gain and the fitted terms are free in it, and the noise's power is not.
    Scoring scoring;
    /// Per sample, if the symbols were known. Newton's method with this much information is
    /// expectation and maximisation, which is slow and sure.
    Scoring::Matrix known_information;
    Errors errors{};

    double used = 0;  ///< samples that the corrections leave
    /// The error over what the model expects. Under 1, scores understate the curvature.
    double fullness = 1;
    double log_likelihood = 0;  ///< per sample

    double outliers() const { return used - sums.weight; }
    /// The step that multiplies all of the points by 1 + change.
    Parameters along_points(std::complex<float> change) const;
};

class Passes {
public:
    /// `x` is the stretch or its start. A `plain` mixture stands in for terms that are all absent.
    Pass run(simd::Span x, const Alphabet& alphabet, const Stretch& stretch,
             const simd::Mixture* plain = nullptr);

    /// Writes pi times the density at each aligned sample of `y`, under this gain and more noise,
    /// for the last pass's alphabet. That pass is then spent.
    void densities(simd::Span y, const Terms& terms, double gain, double blur, float* out);

    /// It holds the last pass's samples.
    Corrector& corrector() { return d_corrector; }

private:
    simd::SamplePosteriors planes_for(std::size_t count);

    static constexpr std::size_t plane_count = sizeof(simd::SamplePosteriors) / sizeof(float*);

    Corrector d_corrector;
    TrackBuffer d_buffer;
    simd::WarpedMixture d_mixture;
    std::array<simd::Planes, (plane_count + 1) / 2> d_planes;
    std::vector<simd::PieceSums> d_pieces;
};

}  // namespace renyi::snr
