// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/block.h>
#include <renyi/windower.h>

#include <algorithm>
#include <mutex>
#include <utility>

namespace gr::renyi {

/// A block that measures windows of complex streams, and has an optional output of one float for
/// each. `Settings` has a channel `layout`, a `hop`, and a check() that throws if they are invalid.
template <class Interface, class Settings>
class WindowBlock : public Interface {
public:
    std::int64_t window() const override { return read(d_settings.layout.samples); }
    std::int64_t hop() const override { return read(d_settings.hop); }

    void set_window(std::int64_t window) override {
        change([&](auto& settings) { settings.layout.samples = window; });
    }
    void set_hop(std::int64_t hop) override {
        change([&](auto& settings) { settings.hop = hop; });
    }

    void forecast(int, gr_vector_int& required) override {
        std::fill(required.begin(), required.end(), 1);
    }

    int general_work(int noutput_items, gr_vector_int& ninput_items,
                     gr_vector_const_void_star& inputs, gr_vector_void_star& outputs) override {
        follow_settings();
        const std::size_t available = *std::min_element(ninput_items.begin(), ninput_items.end());
        auto* out = outputs.empty() ? nullptr : static_cast<float*>(outputs[0]);
        std::size_t taken = 0;
        int produced = 0;
        while (taken < available && produced < noutput_items) {
            taken = d_windower.feed(inputs.data(), taken, available);
            if (!d_windower.ready()) break;
            const auto value = static_cast<float>(measure(d_windower));
            if (out != nullptr) out[produced++] = value;
        }
        this->consume_each(static_cast<int>(taken));
        return produced;
    }

protected:
    explicit WindowBlock(const Settings& settings)
        : d_settings(settings),
          d_windower(settings.layout.samples, settings.hop, sizeof(gr_complex),
                     settings.layout.channels) {
        this->set_tag_propagation_policy(gr::block::TPP_DONT);
    }

    /// Called on the scheduler's thread before the first window, and after each change.
    virtual void configure(const Settings& settings) = 0;
    /// Returns the value for the float output.
    virtual double measure(const ::renyi::Windower& window) = 0;

    template <class T>
    T read(const T& member) const {
        const std::lock_guard lock(d_mutex);
        return member;
    }

    template <class Edit>
    void change(const Edit& edit) {
        const std::lock_guard lock(d_mutex);
        Settings settings = d_settings;
        edit(settings);
        settings.check();
        d_settings = std::move(settings);
        d_changed = true;
    }

    /// Guards what is shared with callers. It is never held while a window is measured.
    mutable std::mutex d_mutex;
    Settings d_settings;

private:
    /// Takes up new settings, and starts afresh if the stream has.
    void follow_settings() {
        const std::uint64_t position = this->nitems_read(0);
        if (position != d_windower.position()) d_windower.restart(position);
        const std::lock_guard lock(d_mutex);
        if (!std::exchange(d_changed, false)) return;
        const std::size_t window = d_settings.layout.samples;
        const std::size_t hop = d_settings.hop == 0 ? window : d_settings.hop;
        if (window != d_windower.window() || hop != d_windower.hop()) {
            d_windower.reshape(window, hop, position);
        }
        configure(d_settings);
    }

    bool d_changed = true;
    ::renyi::Windower d_windower;
};

}  // namespace gr::renyi
