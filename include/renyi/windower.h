// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace renyi {

inline constexpr std::int64_t min_window = 32;
inline constexpr std::int64_t max_window = std::int64_t{1} << 24;
/// The most that one window may hold over all its channels.
inline constexpr std::int64_t max_window_bytes = std::int64_t{1} << 30;

/// Throws std::invalid_argument unless a window of this many items of `item_size` bytes fits.
void check_window(std::int64_t window, std::int64_t hop, std::size_t item_size);

/// Cuts parallel streams into windows, whatever the sizes of the pieces in which they arrive.
///
/// Window k holds items [k * hop, k * hop + window). A hop of 0 means back to back.
/// Not thread-safe.
class Windower {
public:
    Windower(std::int64_t window, std::int64_t hop, std::size_t item_size,
             std::size_t channels = 1);

    /// Takes items from [first, end) of each channel, and stops where a window is complete.
    /// Returns the index of the first item that it did not take.
    std::size_t feed(const void* const* channels, std::size_t first, std::size_t end);

    /// Whether the last feed() completed a window.
    bool ready() const { return d_ready; }

    /// The complete window of one channel, valid until the next feed() or restart().
    template <class T>
    const T* data(std::size_t channel = 0) const {
        return reinterpret_cast<const T*>(d_buffers[channel].data());
    }

    /// The stream position of the first item of the window that is complete or being filled.
    std::uint64_t offset() const { return d_offset; }

    /// Drops a partial window; the next item, at stream position `offset`, starts a new one.
    void restart(std::uint64_t offset);

    /// As restart(), with a new length and hop. Changes nothing if they are refused.
    void reshape(std::int64_t window, std::int64_t hop, std::uint64_t offset);

    /// The stream position of the next item that feed() will take.
    std::uint64_t position() const { return d_offset + d_filled - d_skip; }
    std::size_t window() const { return d_window; }
    std::size_t hop() const { return d_hop; }

private:
    struct alignas(64) CacheLine {
        std::array<std::byte, 64> bytes;
    };

    std::byte* item(std::size_t channel, std::size_t index) {
        return reinterpret_cast<std::byte*>(d_buffers[channel].data()) + index * d_item_size;
    }
    void advance();

    std::size_t d_item_size;
    std::vector<std::vector<CacheLine>> d_buffers;
    std::size_t d_window = 0;
    std::size_t d_hop = 0;
    std::size_t d_filled = 0;
    std::size_t d_skip = 0;
    std::uint64_t d_offset = 0;
    bool d_ready = false;
};

}  // namespace renyi
