// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/block.h>
#include <gnuradio/renyi/snr_meter.h>

namespace gr::renyi {

/// Es/N0 with a standard error, from one sample per symbol, at any level and carrier offset.
///
/// It has the `snr`, `signal` and `noise` ports of digital::probe_mpsk_snr_est_c, a `report` port,
/// a `set_constellation` input port, and an optional float output with one value per window.
class probe_snr_c : public virtual gr::block, public virtual snr_meter {
public:
    using sptr = std::shared_ptr<probe_snr_c>;

    static constexpr std::int64_t max_vlen = 65536;

    /// \param candidates  the constellation, or several to choose among; see ::renyi::candidates()
    /// \param window      symbols per estimate, from 32; 4096 gives about 0.07 dB
    /// \param hop         distance between window starts; 0 is back to back
    /// \param lags        diagonals of pairs; 0 lets each window choose
    /// \param vlen        subcarriers per item, each of which gets its own estimate
    /// \param length_tag_key         if set, each tagged frame is a window
    /// \param constellation_tag_key  if set, such a tag names the constellation from there on
    /// \param smoothing   windows to average over; 0 is off
    static sptr make(const std::vector<::renyi::Constellation>& candidates,
                     std::int64_t window = 4096, std::int64_t hop = 0, std::int64_t lags = 0,
                     bool carrier_locked = false, bool refine = true, std::int64_t vlen = 1,
                     const std::string& length_tag_key = "",
                     const std::string& constellation_tag_key = "", std::int64_t smoothing = 0);

    virtual void set_carrier_locked(bool locked) = 0;

    /// Each subcarrier's last reading in dB. The other getters and the stock ports pool the
    /// subcarriers by the rule in <renyi/pool.h>: snr() is the median of those with a signal.
    virtual std::vector<double> subcarrier_snr() const = 0;
};

}  // namespace gr::renyi
