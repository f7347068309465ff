// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/basic_block.h>
#include <pmt/pmt.h>

namespace gr::renyi {

/// Whether anything is connected to a message port; a report that nobody gets need not be built.
inline bool has_listener(gr::basic_block& block, const pmt::pmt_t& port) {
    return !pmt::is_null(block.message_subscribers(port));
}

/// Adds a field that `dict` does not hold yet.
inline void add_field(pmt::pmt_t& dict, const char* key, const pmt::pmt_t& value) {
    dict = pmt::dcons(pmt::cons(pmt::mp(key), value), dict);
}

}  // namespace gr::renyi
