// SPDX-License-Identifier: GPL-3.0-or-later
// One reading from many windows: those of a file or a waveform, or the subcarriers of one window.
//
// 1. The windows of the signal are those that Benjamini and Hochberg's rule picks by their
//    p-values. Where the others, taken together, show a signal too, it is always on and all count.
// 2. If more of them were refused than read, there is no reading, and the cause is the commonest.
// 3. Otherwise the reading is their median.
#pragma once

#include <renyi/snr.h>

#include <deque>
#include <vector>

namespace renyi {

/// The most often that noise alone gives a pooled reading, however many windows there are.
inline constexpr double pool_false_alarm = 0.01;

struct PooledSnr {
    SnrResult result;
    /// Whether each window went into the reading. Without a reading, none did.
    std::vector<bool> counted;
    /// The middle one of the windows that the result stands for, with its constellation or cause.
    std::size_t typical = 0;
};

/// Takes windows one by one, and keeps 40 bytes of each.
///
/// A NaN p-value is no evidence. Causes are only counted, so a front end may number its own from
/// snr_cause_count on.
class SnrPool {
public:
    void add(const SnrResult& result);

    /// Fields that do not pool, such as the frequency, keep their defaults. An empty pool is
    /// `invalid`.
    PooledSnr pooled() const;

    /// What is kept of a result.
    struct Window {
        double snr_db, signal_power;
        float std_db, pvalue, rejected_fraction;
        std::uint32_t impairments;
        std::int32_t constellation;
        SnrStatus status;
        SnrCause cause;
        bool eye;
    };

private:
    std::deque<Window> d_windows;  // grows without a second copy
};

/// Pools results that are all at hand. Fields that do not pool are the typical window's.
PooledSnr pool(const std::vector<SnrResult>& results);

}  // namespace renyi
