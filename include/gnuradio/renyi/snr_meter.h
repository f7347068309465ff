// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <renyi/snr.h>

#include <string>
#include <vector>

namespace gr::renyi {

/// The getters and setters that both SNR blocks have. All are safe to call from any thread.
///
/// Getters give the last window that was a reading, and NaN before the first; status() and cause()
/// give the last window's, whatever it was. A setter takes effect at the next window boundary.
class snr_meter {
public:
    virtual ~snr_meter() = default;

    virtual double snr() const = 0;               ///< Es/N0 in dB
    virtual double signal() const = 0;            ///< in dB of input units
    virtual double noise() const = 0;             ///< in dB of input units
    virtual double std_db() const = 0;            ///< the standard error of snr()
    virtual double frequency_offset() const = 0;  ///< in cycles per symbol
    virtual bool standing_still() const = 0;
    virtual std::string constellation() const = 0;
    /// The names of what the window suffered besides noise.
    virtual std::vector<std::string> impairments() const = 0;
    virtual double rejected_fraction()
        const = 0;  ///< of the samples, set aside as impulses or gaps
    virtual std::string status() const = 0;
    virtual std::string cause() const = 0;  ///< why there is no SNR, in words; else empty

    virtual std::int64_t window() const = 0;
    virtual std::int64_t hop() const = 0;

    virtual void set_constellation(const std::vector<::renyi::Constellation>& candidates) = 0;
    /// These two drop the partial window, and start a new one at the next sample.
    virtual void set_window(std::int64_t window) = 0;
    virtual void set_hop(std::int64_t hop) = 0;
    virtual void set_lags(std::int64_t lags) = 0;
    virtual void set_refine(bool refine) = 0;
    /// The number of windows to average over; 0 is off.
    virtual void set_smoothing(std::int64_t windows) = 0;
};

}  // namespace gr::renyi
