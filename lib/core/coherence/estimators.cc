// SPDX-License-Identifier: GPL-3.0-or-later
#include <renyi/coherence.h>
#include <renyi/windower.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <stdexcept>

#include "core/coherence/covariance.h"
#include "core/coherence/detector.h"
#include "core/coherence/entropy.h"
#include "core/simd/flush_denormals.h"

namespace renyi {
namespace {

using std::to_string;

void require(bool condition, const char* message) {
    if (!condition) throw std::invalid_argument(message);
}

void check_layout(const ChannelLayout& layout, CovarianceMethod method, std::int64_t fewest) {
    if (layout.channels < fewest || layout.channels > max_channels) {
        throw std::invalid_argument("channels must be from " + to_string(fewest) + " to " +
                                    to_string(max_channels) + ", not " +
                                    to_string(layout.channels));
    }
    require(method != CovarianceMethod::entropy || layout.channels <= 2,
            "method 'entropy' is defined for at most two channels");
    check_window(layout.samples, 0, layout.channels * sizeof(std::complex<float>));
}

/// Each channel's group.
std::vector<std::size_t> group_of_channels(std::size_t channels, const CoherenceOptions& options) {
    std::vector<std::size_t> group(channels, SIZE_MAX);
    if (options.groups.empty()) {
        std::iota(group.begin(), group.end(), 0);
        return group;
    }
    const char* rule = "groups must be two or more lists that hold each channel number once";
    require(options.groups.size() >= 2, rule);
    for (std::size_t g = 0; g < options.groups.size(); ++g) {
        require(!options.groups[g].empty(), rule);
        for (const std::size_t c : options.groups[g]) {
            require(c < channels && group[c] == SIZE_MAX, rule);
            group[c] = g;
        }
    }
    require(std::count(group.begin(), group.end(), SIZE_MAX) == 0, rule);
    return group;
}

void mark_invalid(CovarianceEstimate& estimate) {
    std::fill(estimate.covariance.begin(), estimate.covariance.end(),
              std::complex<double>(NAN, NAN));
    estimate.rejected_fraction = NAN;
}

/// The channels of a window, and their covariance by the chosen method.
class Covariance {
public:
    Covariance(const ChannelLayout& layout, CovarianceMethod method, bool gaps = false)
        : channels(layout, method != CovarianceMethod::sample, gaps), d_method(method) {
        if (method != CovarianceMethod::sample) d_weighted.emplace(layout);
    }

    void estimate(CovarianceEstimate& out) {
        out.covariance.resize(channels.count() * channels.count());
        if (d_weighted) {
            d_weighted->estimate(channels, out);
        } else {
            coherence::sample_covariance(channels, out);
        }
        if (d_method == CovarianceMethod::entropy) {
            entropy_msc = coherence::apply_entropy_estimates(channels, out);
        }
    }

    coherence::Channels channels;
    double entropy_msc = 0;

private:
    CovarianceMethod d_method;
    std::optional<coherence::WeightedCovariance> d_weighted;
};

double mean_msc(const std::vector<std::complex<double>>& covariance, std::size_t size,
                const coherence::Detector& detector) {
    double sum = 0, pairs = 0;
    for (std::size_t a = 1; a < size; ++a) {
        for (std::size_t b = 0; b < a; ++b) {
            if (!detector.working(a) || !detector.working(b)) continue;
            pairs += 1;
            const double powers = covariance[a * size + a].real() * covariance[b * size + b].real();
            if (powers > 0) sum += std::min(std::norm(covariance[a * size + b]) / powers, 1.0);
        }
    }
    return pairs > 0 ? sum / pairs : 0;
}

void check_searches(const ChannelLayout& layout, const CoherenceOptions& options) {
    require(options.max_frequency_offset >= 0 && options.max_frequency_offset <= 0.5,
            "max_frequency_offset must be from 0 to 0.5 cycles per sample: divide Hz by the sample "
            "rate");
    for (const auto [low, high] : options.exclude) {
        require(low >= -0.5 && low <= high && high <= 0.5,
                "exclude must hold bands (low, high) within -0.5 to 0.5 cycles per sample: divide "
                "Hz by the sample rate");
    }
    require(options.method == CovarianceMethod::weighted ||
                (options.max_frequency_offset == 0 && options.exclude.empty()),
            "max_frequency_offset and exclude need the method 'weighted'");
    if (options.max_frequency_offset == 0) return;
    require(!layout.real, "max_frequency_offset needs complex samples");
    // The search multiplies every sample at every delay, which takes seconds at this size.
    require(options.max_delay * layout.samples <= std::int64_t{1} << 30,
            "with max_frequency_offset, max_delay times the window must be at most 2^30");
}

/// A real signal's negative frequencies mirror its positive ones.
CoherenceOptions with_mirror_bands(CoherenceOptions options, bool real) {
    for (std::size_t k = real ? options.exclude.size() : 0; k-- > 0;) {
        options.exclude.push_back({-options.exclude[k][1], -options.exclude[k][0]});
    }
    return options;
}

}  // namespace

CovarianceMethod covariance_method(const std::string& name) {
    if (name == "weighted") return CovarianceMethod::weighted;
    if (name == "entropy") return CovarianceMethod::entropy;
    if (name == "sample") return CovarianceMethod::sample;
    throw std::invalid_argument("method must be 'weighted', 'entropy' or 'sample', not '" + name +
                                "'");
}

struct CovarianceEstimator::State {
    State(const ChannelLayout& layout, CovarianceMethod method)
        : samples(layout.samples), covariance(layout, method) {
        result.covariance.resize(layout.channels * layout.channels);
    }

    std::size_t samples;
    Covariance covariance;
    CovarianceEstimate result;
};

CovarianceEstimator::CovarianceEstimator(ChannelLayout layout, CovarianceMethod method) {
    check_layout(layout, method, 1);
    d_state = std::make_unique<State>(layout, method);
}

CovarianceEstimator::~CovarianceEstimator() = default;

const CovarianceEstimate& CovarianceEstimator::estimate(const float* const* channels) {
    const simd::FlushDenormals flush;
    auto& result = d_state->result;
    result.valid = d_state->covariance.channels.load(channels, d_state->samples);
    if (result.valid) {
        d_state->covariance.estimate(result);
    } else {
        mark_invalid(result);
    }
    return result;
}

void check_coherence(const ChannelLayout& layout, const CoherenceOptions& options) {
    check_layout(layout, options.method, 2);
    require(options.pfa > 0 && options.pfa < 1, "pfa must be above 0 and below 1");
    require(options.min_msc >= 0 && options.min_msc <= 1, "min_msc must be from 0 to 1");
    // The aligned channels keep half the window, and no less than the shortest one.
    const std::int64_t spare = std::min(layout.samples / 2, layout.samples - min_window);
    const std::int64_t limit = layout.channels == 2 ? spare : spare / 2;
    if (options.max_delay < 0 || options.max_delay > limit) {
        throw std::invalid_argument("max_delay must be from 0 to " + to_string(limit) + " for " +
                                    to_string(layout.channels) + " channels of " +
                                    to_string(layout.samples) + " samples, not " +
                                    to_string(options.max_delay));
    }
    require(options.method != CovarianceMethod::entropy || options.max_delay == 0,
            "method 'entropy' has no delay search: max_delay must be 0");
    if (options.reference < 0 || options.reference >= layout.channels) {
        throw std::invalid_argument("reference must be a channel from 0 to " +
                                    to_string(layout.channels - 1) + ", not " +
                                    to_string(options.reference));
    }
    check_searches(layout, options);
    group_of_channels(layout.channels, options);
}

struct CoherenceEstimator::State {
    State(const ChannelLayout& layout, CoherenceOptions settings)
        : layout(layout),
          options(with_mirror_bands(std::move(settings), layout.real)),
          group(group_of_channels(layout.channels, options)),
          covariance(layout, options.method, options.method != CovarianceMethod::sample),
          detector(layout, options, group) {
        result.covariance.resize(layout.channels * layout.channels);
    }

    /// Sets the figures per channel to what they are where nothing is measured.
    void clear() {
        for (const auto& [name, figure] : coherence_channel_figures) {
            (result.*figure).assign(group.size(), result.valid ? 0 : NAN);
        }
        result.delay.assign(group.size(), 0);
        result.channel_detected.assign(group.size(), false);
        result.bands.clear();
        result.reference = options.reference;
        result.detected = false;
        if (!result.valid) return;
        for (auto* errors : {&result.phase_std, &result.delay_std, &result.frequency_std}) {
            errors->assign(group.size(), HUGE_VAL);
        }
    }

    ChannelLayout layout;
    CoherenceOptions options;
    std::vector<std::size_t> group;
    Covariance covariance;
    coherence::Detector detector;
    coherence::Aligner aligner;
    CoherenceEstimate result;
};

CoherenceEstimator::CoherenceEstimator(ChannelLayout layout, CoherenceOptions options) {
    check_coherence(layout, options);
    d_state = std::make_unique<State>(layout, std::move(options));
}

CoherenceEstimator::~CoherenceEstimator() = default;

const CoherenceEstimate& CoherenceEstimator::estimate(const float* const* channels) {
    const simd::FlushDenormals flush;
    auto& [layout, options, group, covariance, detector, aligner, result] = *d_state;
    const std::size_t size = group.size();
    result.valid = covariance.channels.load(channels, layout.samples);
    d_state->clear();
    if (!result.valid) {
        mark_invalid(result);
        result.status = CoherenceStatus::invalid;
        result.msc = result.generalized_coherence = result.pvalue = NAN;
        return result;
    }

    detector.run(covariance.channels, result);
    // The entropy method's p-value is that of the channels as they came.
    const bool entropy = options.method == CovarianceMethod::entropy;
    const double spread = entropy ? 0
                                  : aligner.run(covariance.channels, channels, result.delay,
                                                detector.alignments(), options.exclude);
    const bool weighted = options.method == CovarianceMethod::weighted;
    const double kept = weighted ? covariance.channels.level_shared_bursts() : 1;
    covariance.estimate(result);
    result.rejected_fraction =
        std::max(1 - kept * (1 - result.rejected_fraction) / (1 - spread), 0.0);
    if (entropy) {
        result.pvalue =
            coherence::entropy_pvalue(covariance.entropy_msc, layout.samples, layout.real);
    }

    result.msc = mean_msc(result.covariance, size, detector);
    result.generalized_coherence = coherence::generalized_coherence(result.covariance, group);
    result.detected = result.pvalue <= options.pfa && result.msc >= options.min_msc;
    const auto reference = static_cast<std::size_t>(result.reference);
    for (std::size_t c = 0; c < size; ++c) {
        result.channel_detected[c] = result.detected && (entropy || result.channel_detected[c]);
        if (std::isfinite(result.phase_std[c])) continue;
        // Adding zero clears negative zeros, which would give -pi, or pi for a silent channel.
        result.phase[c] =
            std::arg(result.covariance[c * size + reference] + std::complex(0.0, 0.0));
    }
    result.phase_std[reference] = result.delay_std[reference] = result.frequency_std[reference] = 0;
    return result;
}

}  // namespace renyi
