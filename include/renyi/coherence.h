// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <complex>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace renyi {

inline constexpr std::int64_t max_channels = 16;

enum class CovarianceMethod : std::uint8_t {
    weighted,  ///< Kernel-weighted: ignores impulses.
    entropy,   ///< From the information potential alone; at most two channels.
    sample,    ///< The plain estimator, divided by the number of samples.
};

/// The method called "weighted", "entropy" or "sample"; throws std::invalid_argument otherwise.
CovarianceMethod covariance_method(const std::string& name);

/// What an estimator is given at each call: one pointer per channel, each to `samples` floats if
/// `real`, or else to `samples` pairs of I and Q.
struct ChannelLayout {
    std::int64_t channels = 2;
    std::int64_t samples = 1024;
    bool real = false;
};

struct CovarianceEstimate {
    /// False if a sample is not finite. Every figure is then NaN.
    bool valid = false;
    /// Row by row; entry (a, b) is E[x_a conj(x_b)] about the mean, in input units.
    std::vector<std::complex<double>> covariance;
    /// The share of sample instants that were left out as impulses or turned down as bursts.
    double rejected_fraction = 0;
};

/// The covariance matrix of 1 to 16 channels. Not thread-safe: give each thread its own.
class CovarianceEstimator {
public:
    /// Throws std::invalid_argument for a layout past the limits of windower.h or of the method.
    explicit CovarianceEstimator(ChannelLayout layout,
                                 CovarianceMethod method = CovarianceMethod::weighted);
    ~CovarianceEstimator();

    /// The result is valid until the next call.
    const CovarianceEstimate& estimate(const float* const* channels);

private:
    struct State;
    std::unique_ptr<State> d_state;
};

struct CoherenceOptions {
    /// The chance that a window of independent channels is called detected.
    double pfa = 1e-3;
    /// A window whose MSC is lower is not called detected, whatever its p-value.
    double min_msc = 0;
    CovarianceMethod method = CovarianceMethod::weighted;
    /// How far to search for each channel's delay, either way. At most half the window with two
    /// channels, and a quarter with more.
    std::int64_t max_delay = 0;
    /// Lists of channel numbers that hold each channel once. Only coherence between groups counts
    /// towards the generalized coherence and the test. Empty makes each channel a group.
    std::vector<std::vector<std::int64_t>> groups;
};

/// Throws std::invalid_argument unless a CoherenceEstimator would accept these settings.
void check_coherence(const ChannelLayout& layout, const CoherenceOptions& options);

/// With a delay search, every figure is that of the aligned channels.
struct CoherenceEstimate : CovarianceEstimate {
    /// The magnitude-squared coherence, averaged over channel pairs.
    double msc = 0;
    /// 1 - det(covariance) over the product of the groups' determinants.
    double generalized_coherence = 0;
    /// Radians, positive where a channel leads channel 0.
    std::vector<double> phase;
    /// Samples, positive where a channel lags channel 0.
    std::vector<std::int64_t> delay;
    /// The chance that independent channels look at least this coherent.
    double pvalue = 1;
    bool detected = false;
};

/// Measures and tests the coherence of 2 to 16 channels. Not thread-safe.
class CoherenceEstimator {
public:
    explicit CoherenceEstimator(ChannelLayout layout, CoherenceOptions options = {});
    ~CoherenceEstimator();

    /// The result is valid until the next call.
    const CoherenceEstimate& estimate(const float* const* channels);

private:
    struct State;
    std::unique_ptr<State> d_state;
};

}  // namespace renyi
