// SPDX-License-Identifier: GPL-3.0-or-later
#include <renyi/windower.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <string>

namespace renyi {

void check_window(std::int64_t window, std::int64_t hop, std::size_t item_size) {
    if (window < min_window || window > max_window) {
        throw std::invalid_argument("window must be from " + std::to_string(min_window) + " to " +
                                    std::to_string(max_window) + " samples, not " +
                                    std::to_string(window));
    }
    if (hop < 0) {
        throw std::invalid_argument("hop must be 0 (back to back) or more, not " +
                                    std::to_string(hop));
    }
    if (item_size > static_cast<std::size_t>(max_window_bytes / window)) {
        throw std::invalid_argument("a window of " + std::to_string(window) +
                                    " samples on this many channels exceeds the limit of 1 GiB");
    }
}

Windower::Windower(std::int64_t window, std::int64_t hop, std::size_t item_size,
                   std::size_t channels)
    : d_item_size(item_size), d_buffers(channels) {
    reshape(window, hop, 0);
}

void Windower::reshape(std::int64_t window, std::int64_t hop, std::uint64_t offset) {
    check_window(window, hop, d_item_size * d_buffers.size());
    d_window = window;
    d_hop = hop == 0 ? window : hop;
    for (auto& buffer : d_buffers) buffer.resize(d_window * d_item_size / sizeof(CacheLine) + 1);
    restart(offset);
}

void Windower::restart(std::uint64_t offset) {
    d_offset = offset;
    d_filled = d_skip = 0;
    d_ready = false;
}

void Windower::advance() {
    d_ready = false;
    d_offset += d_hop;
    d_filled = d_window - std::min(d_hop, d_window);
    d_skip = d_hop - std::min(d_hop, d_window);
    if (d_filled == 0) return;
    for (std::size_t c = 0; c < d_buffers.size(); ++c) {
        std::memmove(item(c, 0), item(c, d_hop), d_filled * d_item_size);
    }
}

std::size_t Windower::feed(const void* const* channels, std::size_t first, std::size_t end) {
    if (d_ready) advance();
    const std::size_t skipped = std::min(d_skip, end - first);
    d_skip -= skipped;
    first += skipped;
    const std::size_t taken = std::min(d_window - d_filled, end - first);
    for (std::size_t c = 0; taken > 0 && c < d_buffers.size(); ++c) {
        std::memcpy(item(c, d_filled),
                    static_cast<const std::byte*>(channels[c]) + first * d_item_size,
                    taken * d_item_size);
    }
    d_filled += taken;
    d_ready = d_filled == d_window;
    return first + taken;
}

}  // namespace renyi
