// SPDX-License-Identifier: GPL-3.0-or-later
// The SNR blocks' messages, in and out.
#pragma once

#include <pmt/pmt.h>
#include <renyi/snr.h>

namespace gr::renyi {

/// The candidates that a message or tag gives: a name, a vector of points, or the constellation
/// object that digital::constellation_receiver_cb takes, each bare or as the value of a pair.
/// Throws std::exception for anything else.
std::vector<::renyi::Constellation> to_candidates(const pmt::pmt_t& message);

/// A dict of a window's results. With one result each field is a scalar, else a vector.
pmt::pmt_t to_report(const std::vector<::renyi::SnrResult>& results,
                     const std::vector<::renyi::Constellation>& candidates, std::uint64_t offset,
                     std::size_t length);

}  // namespace gr::renyi
