// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/simd/planes.h"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace renyi::simd {

void Planes::allocate(std::size_t floats) {
    d_storage.clear();
    d_storage.reserve(floats);
#ifdef __linux__
    // Faulting in a long window 4 KiB at a time costs more than the kernels that then run on it.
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
