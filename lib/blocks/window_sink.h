// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/block.h>

#include <algorithm>

#include "blocks/window_block.h"

namespace gr::renyi {

/// A block that ends complex streams, and has an optional output of one float for each window.
template <class Interface, class Settings>
class WindowSink : public WindowBlock<Interface, Settings> {
public:
    void forecast(int, gr_vector_int& required) override {
        std::fill(required.begin(), required.end(), 1);
    }

    int general_work(int noutput_items, gr_vector_int& ninput_items,
                     gr_vector_const_void_star& inputs, gr_vector_void_star& outputs) override {
        const std::size_t available =
            this->unbroken(*this, *std::min_element(ninput_items.begin(), ninput_items.end()));
        this->follow(this->nitems_read(0), FirstWindow::being_filled);
        auto* out = outputs.empty() ? nullptr : static_cast<float*>(outputs[0]);
        std::size_t taken = 0;
        int produced = 0;
        while (taken < available && produced < noutput_items) {
            taken = this->d_windower.feed(inputs.data(), taken, available);
            if (!this->d_windower.ready()) break;
            const auto value = static_cast<float>(measure(this->d_windower));
            if (out != nullptr) out[produced++] = value;
        }
        this->consume_each(static_cast<int>(taken));
        return produced;
    }

protected:
    WindowSink(const Settings& settings, std::size_t channels)
        : WindowBlock<Interface, Settings>(settings, sizeof(gr_complex), channels) {
        this->set_tag_propagation_policy(gr::block::TPP_DONT);
    }

    /// Returns the value for the float output.
    virtual double measure(const ::renyi::Windower& window) = 0;
};

}  // namespace gr::renyi
