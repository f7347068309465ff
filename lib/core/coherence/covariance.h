// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/coherence/channels.h"

namespace renyi::coherence {

/// The kernel-weighted covariance of robustly loaded channels.
///
/// A Gaussian kernel over pairs of samples gives a first estimate that needs no centre and that
/// impulses cannot move. It is exact only for Gaussian data (a tone reads 0.5 dB high), so it
/// serves to mark the outliers, and the result is the plain covariance of the other samples.
class WeightedCovariance {
public:
    explicit WeightedCovariance(const ChannelLayout& layout);

    void estimate(const Channels& channels, CovarianceEstimate& out);

private:
    struct Cut {
        Cut(std::size_t channels, bool real);

        double distance;  ///< the squared Mahalanobis distance beyond which a sample is an outlier
        double kept_power;  ///< what is left of Gaussian noise's power inside it
    };

    template <class Matrix>
    void estimate_with(const Channels& channels, CovarianceEstimate& out);
    void take_differences(const Channels& channels);
    bool on_one_axis(const Channels& channels, std::size_t channel);
    template <class Matrix>
    void hold_to_medians(const Channels& channels, Matrix& covariance);

    std::size_t d_pairs;
    ChannelBuffers d_differences;
    ChannelBuffers d_tapered;
    Cut d_real_cut;
    Cut d_complex_cut;
};

void sample_covariance(const Channels& channels, CovarianceEstimate& out);

/// (5.75), where `group` holds each channel's group. A channel that is silent, or that repeats
/// others of its own group, is left out.
double generalized_coherence(const std::vector<std::complex<double>>& covariance,
                             const std::vector<std::size_t>& group);

/// The chance that a gamma variable of this shape and unit scale exceeds `x`.
double gamma_tail(double shape, double x);

}  // namespace renyi::coherence
