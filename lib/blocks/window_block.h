// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <renyi/windower.h>

#include <atomic>
#include <mutex>
#include <utility>

#include "blocks/radio_tags.h"

namespace gr::renyi {

/// Which window is the first to be measured with a changed setting.
enum class FirstWindow : std::uint8_t { being_filled, next_to_start };

/// The base of every C++ block: settings that any thread may change, and the windows that follow
/// them. `Settings` has a `window`, a `hop`, and a check() that throws if they are invalid.
template <class Interface, class Settings>
class WindowBlock : public virtual Interface {
public:
    std::int64_t window() const override { return read(d_settings.window); }
    std::int64_t hop() const override { return read(d_settings.hop); }

    void set_window(std::int64_t window) override {
        change([&](Settings& settings) { settings.window = window; });
    }
    void set_hop(std::int64_t hop) override {
        change([&](Settings& settings) { settings.hop = hop; });
    }

protected:
    WindowBlock(Settings settings, std::size_t item_size, std::size_t channels)
        : d_settings(std::move(settings)),
          d_windower(d_settings.window, d_settings.hop, item_size, channels) {}

    /// Called on the scheduler's thread before the first window and after a change, under d_mutex.
    virtual void configure(const Settings& settings) = 0;

    /// Called on the scheduler's thread where the radio was retuned or lost samples.
    virtual void on_break() {}

    /// Restarts the window if the radio's tags break the stream at the block's next item. Returns
    /// how many of the `available` items may be taken before this is called again.
    std::size_t unbroken(gr::block& block, std::size_t available) {
        const std::uint64_t position = block.nitems_read(0);
        return d_radio.take(block, position, available, [this, position] {
            on_break();
            d_windower.restart(position);
        });
    }

    template <class T>
    T read(const T& member) const {
        const std::lock_guard lock(d_mutex);
        return member;
    }

    /// Edits a copy of the settings under d_mutex, and keeps it unless something throws.
    template <class Edit>
    void change(const Edit& edit) {
        const std::lock_guard lock(d_mutex);
        Settings settings = d_settings;
        edit(settings);
        settings.check();
        d_settings = std::move(settings);
        d_changed = true;
    }

    /// Readies the windower for the item at `position`, and takes up new settings if they are due.
    void follow(std::uint64_t position, FirstWindow first) {
        // A flowgraph that is started again counts from 0.
        if (d_windower.position() != position) d_windower.restart(position);
        if (!d_changed) return;
        const std::lock_guard lock(d_mutex);
        if (!windower_fits()) d_windower.reshape(d_settings.window, d_settings.hop, position);
        const bool between_windows = d_windower.ready() || position <= d_windower.offset();
        if (between_windows || first == FirstWindow::being_filled) take_settings();
    }

    /// Takes up new settings at once, but for the windows' shape, which waits for follow().
    void configure_now() {
        if (!d_changed) return;
        const std::lock_guard lock(d_mutex);
        take_settings();
    }

    /// Guards what is shared with callers. It is never held while a window is measured.
    mutable std::mutex d_mutex;
    Settings d_settings;
    /// The scheduler thread's own.
    ::renyi::Windower d_windower;
    RadioTags d_radio;

private:
    bool windower_fits() const {
        const std::size_t window = d_settings.window, hop = d_settings.hop;
        return window == d_windower.window() && (hop == 0 ? window : hop) == d_windower.hop();
    }

    void take_settings() {
        configure(d_settings);
        d_changed = !windower_fits();
    }

    std::atomic<bool> d_changed = true;
};

}  // namespace gr::renyi
