// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/block.h>

#include <cstdint>
#include <string>

namespace gr::renyi {

/// Measures the power of a complex stream without its impulses and DC.
///
/// The optional float output gives each window's linear power, or NaN if the window holds a
/// non-finite sample. Message port `report` sends a dict for every window. All methods are
/// thread-safe, and a setter that throws std::invalid_argument changes nothing.
class robust_power_c : virtual public gr::block {
public:
    using sptr = std::shared_ptr<robust_power_c>;

    /// \param window Samples per reading, from 32 to 2^24.
    /// \param hop    Samples between window starts; 0 means back to back.
    static sptr make(std::int64_t window = 1024, std::int64_t hop = 0);

    /// The last valid window's figures; NaN before the first one. Silence reads -900 dB.
    virtual double power() const = 0;
    virtual double power_db() const = 0;
    virtual double rejected_fraction() const = 0;
    /// "ok", or "invalid" if the last window held a non-finite sample or none has come.
    virtual std::string status() const = 0;

    virtual std::int64_t window() const = 0;
    virtual std::int64_t hop() const = 0;

    /// Each drops the window that is being filled.
    virtual void set_window(std::int64_t window) = 0;
    virtual void set_hop(std::int64_t hop) = 0;
};

}  // namespace gr::renyi
