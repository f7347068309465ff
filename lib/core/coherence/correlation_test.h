// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/coherence/channels.h"
#include "core/coherence/delay.h"

namespace renyi::coherence {

/// Tests whether groups of channels are uncorrelated, and finds the channels' delays.
///
/// For N independent Gaussian samples, the MSC of two channels exceeds r with the chance
/// (1 - r)^(N - 2). The test applies that law to the channels' scores, with N reduced by how much
/// their spectra overlap and by how much their envelopes rise and fall together.
class CorrelationTest {
public:
    /// `group` holds each channel's group. If `white`, N is the number of samples.
    CorrelationTest(const ChannelLayout& layout, std::vector<std::size_t> group,
                    std::size_t max_delay, bool white);

    /// Returns the p-value, and writes each channel's delay behind channel 0.
    double run(Channels& channels, std::vector<std::int64_t>& delays);

private:
    /// Under independence, evidence * shape is a gamma variable of that shape.
    struct Evidence {
        double evidence;
        double shape;
        bool sparse = false;  ///< a few products make up the sum
    };

    struct Memory {
        double samples = 1;  ///< per independent product: 1 if white, 4 if 4 times oversampled
        double in_step = 0;  ///< from 0 to 1: how surely both channels are pulses of one clock
    };

    void decorrelate_within_groups();
    void measure_spectrum(std::size_t channel);
    Memory memory(std::size_t a, std::size_t b, Plane x, Plane y, std::size_t n,
                  std::complex<double> mean_product, bool sparse) const;
    double neighbour_correlation(std::size_t a, std::size_t b) const;
    Evidence test_pair(std::size_t a, std::size_t b, std::int64_t delay, std::size_t reach) const;
    Evidence search_pair(std::size_t a, std::size_t b, const Delays& delays,
                         std::size_t reach) const;

    std::size_t d_samples;
    std::vector<std::size_t> d_group;
    std::size_t d_max_delay;
    bool d_white;
    std::size_t d_bands;
    ChannelBuffers d_scores;
    ChannelBuffers d_products;
    std::vector<double> d_spectra;  ///< each channel's share of power in each band
    std::vector<double> d_impropriety;
};

}  // namespace renyi::coherence
