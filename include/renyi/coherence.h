// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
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

/// The lowest and highest frequency of a band, in cycles per sample from -0.5 to 0.5.
using Band = std::array<double, 2>;

/// The most bands that an estimate lists.
inline constexpr std::size_t max_bands = 8;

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
    /// How far to search for each channel's frequency offset, either way, in cycles per sample.
    double max_frequency_offset = 0;
    /// The channel that delays, phases and frequencies are measured from.
    std::int64_t reference = 0;
    /// Bands to leave out of the test and of every figure, such as known spurs.
    std::vector<Band> exclude;
};

/// Throws std::invalid_argument unless a CoherenceEstimator would accept these settings.
void check_coherence(const ChannelLayout& layout, const CoherenceOptions& options);

enum class CoherenceStatus : std::uint8_t {
    ok,
    too_short,  ///< So few independent samples that even a wholly shared signal could be missed.
    invalid,    ///< A sample is not finite.
    silent,     ///< So many channels are constant that no pair is left to test.
};

inline constexpr std::array coherence_status_names{"ok", "too_short", "invalid", "silent"};

/// The MSC and the covariance are those of the aligned channels. Channel c is modelled as the
/// reference, late by `fractional_delay`, times exp(j (phase + 2 pi frequency_offset t)), where t
/// counts samples from the middle of the window. A standard error is infinite where nothing was
/// measured.
struct CoherenceEstimate : CovarianceEstimate {
    CoherenceStatus status = CoherenceStatus::invalid;
    /// The magnitude-squared coherence, averaged over the pairs of working channels.
    double msc = 0;
    /// 1 - det(covariance) over the product of the groups' determinants.
    double generalized_coherence = 0;
    /// The chance that independent channels look at least this coherent.
    double pvalue = 1;
    bool detected = false;
    /// The channel that was asked for or, if that lacks the signal, the first that has it.
    std::int64_t reference = 0;
    /// Whether each channel shares the signal.
    std::vector<bool> channel_detected;
    /// Radians, positive where a channel leads the reference.
    std::vector<double> phase, phase_std;
    /// Samples, positive where a channel lags the reference. 0 unless the data support a delay.
    std::vector<double> fractional_delay, delay_std;
    /// The nearest whole number to `fractional_delay` within the range of the search.
    std::vector<std::int64_t> delay;
    /// Cycles per sample, positive where a channel is above the reference.
    std::vector<double> frequency_offset, frequency_std;
    /// Where the shared signal lies, in rising order.
    std::vector<Band> bands;
};

/// The estimate's real figures by name, for whatever lists them all.
inline constexpr std::array<std::pair<const char*, double CoherenceEstimate::*>, 4>
    coherence_figures{{{"msc", &CoherenceEstimate::msc},
                       {"generalized_coherence", &CoherenceEstimate::generalized_coherence},
                       {"rejected_fraction", &CoherenceEstimate::rejected_fraction},
                       {"pvalue", &CoherenceEstimate::pvalue}}};
inline constexpr std::array<std::pair<const char*, std::vector<double> CoherenceEstimate::*>, 6>
    coherence_channel_figures{{{"phase", &CoherenceEstimate::phase},
                               {"phase_std", &CoherenceEstimate::phase_std},
                               {"fractional_delay", &CoherenceEstimate::fractional_delay},
                               {"delay_std", &CoherenceEstimate::delay_std},
                               {"frequency_offset", &CoherenceEstimate::frequency_offset},
                               {"frequency_std", &CoherenceEstimate::frequency_std}}};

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
