// SPDX-License-Identifier: GPL-3.0-or-later
// What a constellation's radii say, whatever the carrier does.
#pragma once

#include <array>
#include <cstdint>

#include "core/dsp/pearson.h"
#include "core/simd/symbols.h"
#include "core/snr/model/tables.h"

namespace renyi::snr {

/// Radius bins span magnitudes up to 3.84 times the RMS, which noise exceeds 4 times in 1e7.
inline constexpr float bins_per_unit = 25;

using RadiusCounts = std::array<std::uint32_t, simd::radius_bins>;

struct EnvelopeFit : Estimate {
    double log_likelihood = 0;  ///< of the samples, if their phases were even, times pi for each
    double over_noise = 0;      ///< less that of pure noise
    double upward_std_db = 0;   ///< a standard error that covers the highest SNR not ruled out
};

/// One spectral line of the constellation: the mean of weight(|x|) exp(j order arg x) is
/// `strength` exp(j order phase), and so n samples give a periodogram peak of n `strength`.
struct Harmonic {
    int order = 0;
    double strength = 0;
    bool real = true;
    /// The conjugate of the mean of exp(j order arg x), given the radius bin.
    std::array<float, simd::radius_bins> re{}, im{};

    simd::HarmonicWeights weights() const {
        return {re.data(), real ? nullptr : im.data(), bins_per_unit, order};
    }
};

/// The distribution of magnitudes at unit total power, and the harmonics that go with them.
class EnvelopeModel {
public:
    /// Above 24 dB a ring is thinner than the bins can show.
    static constexpr Grid grid{-10, 1, 35};

    explicit EnvelopeModel(const Constellation& constellation);

    /// The maximum-likelihood SNR.
    EnvelopeFit fit(const RadiusCounts& counts) const;

    /// Of the radii, against the model at this SNR.
    Misfit misfit(const RadiusCounts& counts, double snr_db) const;

    /// Writes pi times the density at each sample, if phases were even and the total power `power`.
    void densities(simd::Span x, double snr_db, double power, float* out) const;

    /// The standard error of that fit.
    double std_db(double snr_db, double samples) const;

    /// The few harmonics that matter at this SNR, strongest first. Together they fix the carrier
    /// up to the constellation's symmetry.
    const std::vector<Harmonic>& harmonics(double snr_db) const;

    /// The lowest harmonic alone, weighted for blurred rings. It outlasts phase noise and
    /// distortion that the others do not.
    const std::vector<Harmonic>& sturdiest() const;

    /// The least periodogram peak that so many samples should give at this SNR, even under a
    /// phase walk of 0.014 rad per symbol.
    double least_line(double snr_db, std::size_t samples) const;

    int symmetry() const { return d_symmetry; }

private:
    static constexpr Grid harmonic_grid{-6, 2, 16};
    using Bins = std::array<double, simd::radius_bins>;

    struct Ring {
        double radius = 0;
        double probability = 0;
        /// The sum of probability times exp(j m symmetry angle), for m = 1, 2, ...
        std::vector<std::complex<double>> coefficients;
    };

    Bins probabilities_at(double snr_db) const;
    Bins bin_probabilities(double snr_db) const;
    /// Every multiple of the symmetry, in order.
    std::vector<Harmonic> all_harmonics(double snr_db) const;
    std::vector<Harmonic> make_harmonics(double snr_db) const;

    int d_symmetry;
    std::vector<Ring> d_rings;
    /// Each row of the grid, and one beyond each end, then pure noise.
    std::vector<Bins> d_log_probabilities;
    std::vector<double> d_log_information;
    LazyRows<std::vector<Harmonic>> d_harmonics{harmonic_grid.size}, d_sturdiest{1};
};

}  // namespace renyi::snr
