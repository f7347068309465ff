// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <renyi/snr.h>

namespace renyi {

/// Averages successive readings, weighted by their standard errors, and starts afresh when the SNR
/// steps or the constellation changes.
class SnrSmoother {
public:
    /// `windows` is the memory: older readings fade by 1 / windows each time. 0 and 1 mean none.
    explicit SnrSmoother(std::int64_t windows = 0);

    /// The smoothed form of a reading. Any result that is not `ok` passes unchanged.
    SnrResult update(SnrResult result);

private:
    double d_keep;
    std::int32_t d_constellation = -1;
    double d_weight = 0;    ///< of the mean, in 1 / dB^2
    double d_variance = 0;  ///< of the mean
    double d_std_db = 0;    ///< of one window at the mean SNR
    double d_snr_db = 0;
    double d_power = 0;
    double d_above = 0, d_below = 0;  ///< cumulative sums that catch a small step
};

}  // namespace renyi
