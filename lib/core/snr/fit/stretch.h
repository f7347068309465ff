// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/snr/fit/terms.h"
#include "core/snr/fit/track.h"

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
    double jitter = 0;          ///< the variance of the phase that the track does not show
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

}  // namespace renyi::snr
