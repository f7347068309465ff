// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/block.h>
#include <gnuradio/renyi/snr_meter.h>

namespace gr::renyi {

/// The SNR of an eye, from one real soft symbol per item: the levels' power over the error's.
///
/// It has the ports and parameters of probe_snr_c. A window takes 64 symbols or more, and at least
/// one candidate must have its points on a line, as "bpsk" and "4pam" do.
class probe_snr_f : public virtual gr::block, public virtual snr_meter {
public:
    using sptr = std::shared_ptr<probe_snr_f>;

    static sptr make(const std::vector<::renyi::Constellation>& candidates,
                     std::int64_t window = 4096, std::int64_t hop = 0, std::int64_t lags = 0,
                     bool refine = true, const std::string& length_tag_key = "",
                     std::int64_t smoothing = 0);
};

}  // namespace gr::renyi
