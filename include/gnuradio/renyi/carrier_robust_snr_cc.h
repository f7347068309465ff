// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/renyi/snr_meter.h>
#include <gnuradio/sync_block.h>

namespace gr::renyi {

/// Measures Es/N0 in line, before the carrier loop. Samples and tags pass unchanged and undelayed.
///
/// The first sample after each window gets the tags `snr` (as from digital::mpsk_snr_est_cc),
/// `snr_std_db`, `snr_status` and `snr_frequency_offset`; a window that is no reading gets
/// `snr_status` alone. It also has the `report` and `set_constellation` ports of probe_snr_c,
/// whose parameters it shares.
class carrier_robust_snr_cc : public virtual gr::sync_block, public virtual snr_meter {
public:
    using sptr = std::shared_ptr<carrier_robust_snr_cc>;

    static sptr make(const std::vector<::renyi::Constellation>& candidates,
                     std::int64_t window = 4096, std::int64_t hop = 0, std::int64_t lags = 0,
                     bool refine = true, std::int64_t smoothing = 0);
};

}  // namespace gr::renyi
