// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/simd/planes.h"

#include <list>
#include <mutex>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace renyi::simd {

namespace {

/// Fresh memory for a long window costs as much as the kernels that run on it, so up to 64 MiB of
/// large buffers wait here for the next call.
class Spares {
public:
    static constexpr std::size_t least = 1 << 18, most = 1 << 24;  // floats

    static Spares& shared() {
        static auto& spares = *new Spares;  // outlives every thread
        return spares;
    }

    void give(std::vector<float> buffer) {
        if (buffer.capacity() < least || buffer.capacity() > most) return;
        const std::lock_guard lock(d_mutex);
        d_held += buffer.capacity();
        d_buffers.push_back(std::move(buffer));
        for (; d_held > most; d_buffers.pop_front()) d_held -= d_buffers.front().capacity();
    }

    std::vector<float> take(std::size_t floats) {
        std::vector<float> found;
        const std::lock_guard lock(d_mutex);
        for (auto buffer = d_buffers.begin(); buffer != d_buffers.end(); ++buffer) {
            if (buffer->capacity() < floats || buffer->capacity() > 2 * floats) continue;
            d_held -= buffer->capacity();
            found.swap(*buffer);
            d_buffers.erase(buffer);
            break;
        }
        return found;
    }

private:
    std::mutex d_mutex;
    std::list<std::vector<float>> d_buffers;
    std::size_t d_held = 0;
};

}  // namespace

Planes::~Planes() {
    Spares::shared().give(std::move(d_storage));
}

void Planes::allocate(std::size_t floats) {
    if (floats >= Spares::least) d_storage = Spares::shared().take(floats);
    d_storage.clear();
    d_storage.reserve(floats);
#ifdef __linux__
    // Huge pages take far fewer faults to fill.
    constexpr std::size_t huge_page = std::size_t{2} << 20;
    auto* bytes = reinterpret_cast<char*>(d_storage.data());
    const std::size_t skip = -reinterpret_cast<std::uintptr_t>(bytes) % huge_page;
    if (floats * sizeof(float) >= skip + huge_page) {
        madvise(bytes + skip, floats * sizeof(float) - skip, MADV_HUGEPAGE);
    }
#endif
    d_storage.resize(floats);
}

}  // namespace renyi::simd
