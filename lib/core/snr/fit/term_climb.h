// SPDX-License-Identifier: GPL-3.0-or-later
// The model with its optional terms, on one stretch of a window.
#pragma once

#include "core/snr/fit/corrections.h"
#include "core/snr/fit/follow.h"
#include "core/snr/fit/scoring.h"

namespace renyi::snr {

/// What is known of one stretch. Powers are in the window's units.
struct Stretch {
    Track track;
    Terms terms;
    Findings findings;

    /// The mean power of the signal, and of all that counts as error.
    double signal = 0, error = 0;
    double log_variance = 0;    ///< of the log of their ratio
    double samples = 0;         ///< that were not set aside
    double outliers = 0;        ///< among those
    double log_likelihood = 0;  ///< less the price of the parameters
};

/// The symbols that a stretch may hold.
struct Alphabet {
    /// At unit power. If there are none, `sent` holds the window's own, followed by zeros.
    std::vector<simd::Mixture::Point> points;
    simd::Span sent{};
    WarpMoments moments;
    int symmetry = 1;
};

/// Whether there are more outliers than the plain model expects. The samples hold this `share` of
/// the information that known symbols would give.
Finding check_impulses(double outliers, double samples, double share);

/// Scores every absent term, adds those whose checks act, and climbs by Newton's method.
class TermClimb {
public:
    /// Runs the terms' checks on the first `count` samples, and changes nothing else. Returns
    /// whether any acts. With a `plain` mixture it runs only those that this can score.
    bool screen(const ScaledWindow& window, const Alphabet& alphabet, std::size_t count,
                const simd::Mixture* plain, Stretch& stretch);

    /// Climbs to the top, and reads the signal and the error there. With `hold_noise`, the noise
    /// stays as it starts until the other terms have settled.
    /// It gives up once its log likelihood per sample is sure to stay under `to_beat`.
    void run(const ScaledWindow& window, const Alphabet& alphabet, bool hold_noise,
             Stretch& stretch, double to_beat = -HUGE_VAL);

    /// What the fit as it stands says of each of the stretch's samples.
    const simd::SamplePosteriors& decide(const ScaledWindow& window, const Alphabet& alphabet,
                                         const Stretch& stretch);

    // These describe the last pass.
    simd::Span corrected() const { return d_corrected; }
    const simd::SamplePosteriors& samples() const { return d_samples; }
    const std::vector<simd::PieceSums>& pieces() const { return d_pieces; }

    /// Writes pi times the density at each aligned sample of `y`, under this gain and more noise.
    /// It overwrites the last pass.
    void densities(simd::Span y, const Terms& terms, double gain, double blur, float* out);

private:
    struct Pass {
        simd::PosteriorSums sums;
        Scoring scoring;
        Errors errors{};
        double used = 0;  ///< samples that the corrections leave
        /// The error over what the model expects. Under 1, scores understate the curvature.
        double fullness = 1;
        double log_likelihood = 0;  ///< per sample
    };

    void prepare_planes(std::size_t count);
    Pass measure(simd::Span x, const Alphabet& alphabet, const Stretch& stretch,
                 bool hold_noise = false, const simd::Mixture* plain = nullptr);
    bool turn_to_image(const Pass& pass, int symmetry, Track& track) const;
    bool check_terms(Pass& pass, bool admit, bool settled, Stretch& stretch) const;
    Followed step(Pass& pass, const Alphabet& alphabet, double caution, Stretch& next);
    void climb(simd::Span x, const Alphabet& alphabet, bool hold_noise, double to_beat,
               Stretch& stretch);
    void step_outliers(const Pass& pass, Terms& terms) const;
    void drop_idle_shapes(const Pass& pass, Terms& terms) const;
    void read(simd::Span x, const Pass& pass, const Followed& followed, const Alphabet& alphabet,
              Stretch& stretch);

    Corrector d_corrector;
    TrackBuffer d_buffer;
    simd::WarpedMixture d_mixture;
    simd::Span d_corrected{};
    std::array<simd::Planes, (7 + simd::parameter::count + 1) / 2> d_planes;
    simd::SamplePosteriors d_samples{};
    std::vector<simd::PieceSums> d_pieces;
};

}  // namespace renyi::snr
