// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/block.h>
#include <renyi/windower.h>

#include <algorithm>

namespace gr::renyi {

/// The body of general_work() for a block that ends a stream and has an optional float output.
///
/// Calls `on_window(out)` for each complete window, where `out` is the place for that window's
/// `values_per_window` floats, or null if the output is not connected. The block's forecast()
/// should ask for one item per input.
template <class OnWindow>
int for_each_window(gr::block& block, ::renyi::Windower& windower, int noutput_items,
                    const gr_vector_int& ninput_items, const gr_vector_const_void_star& inputs,
                    gr_vector_void_star& outputs, OnWindow&& on_window,
                    std::size_t values_per_window = 1) {
    const std::size_t available = *std::min_element(ninput_items.begin(), ninput_items.end());
    auto* out = outputs.empty() ? nullptr : static_cast<float*>(outputs[0]);
    std::size_t taken = 0;
    int produced = 0;
    while (taken < available && (out == nullptr || produced < noutput_items)) {
        taken = windower.feed(inputs.data(), taken, available);
        if (!windower.ready()) break;
        on_window(out == nullptr ? nullptr : out + produced * values_per_window);
        ++produced;
    }
    block.consume_each(static_cast<int>(taken));
    return out == nullptr ? 0 : produced;
}

}  // namespace gr::renyi
