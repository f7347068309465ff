// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace renyi::simd {

/// The kernels work in blocks of this many samples, a whole number of vectors on every target.
inline constexpr std::size_t block = 16;
inline constexpr std::size_t padding = 2 * block;

inline std::size_t blocks_in(std::size_t count) {
    return (count + block - 1) / block;
}

/// Fills the padding at `end` with values far from the samples and from each other. Their kernels
/// vanish, so no loop needs a tail.
inline void pad(float* end, float spacing = 1e3F) {
    for (std::size_t i = 0; i < padding; ++i) end[i] = spacing * static_cast<float>(i + 1);
}

/// A run of complex samples as separate real and imaginary arrays. It is a whole number of blocks
/// long, or is followed by padding.
struct Span {
    const float* re;
    const float* im;
    std::size_t size;

    Span part(std::size_t begin, std::size_t count) const {
        return {re + begin, im + begin, count};
    }
};

/// Storage for a Span, aligned to a cache line.
class Planes {
public:
    Planes() = default;
    Planes(const Planes&) = delete;
    Planes& operator=(const Planes&) = delete;
    ~Planes();

    /// Growing loses the samples; shrinking keeps them. Call pad() once they are written.
    void resize(std::size_t size) {
        d_size = size;
        if (size + 2 * padding <= d_stride) return;
        d_stride = blocks_in(size) * block + 2 * padding;
        allocate(2 * d_stride + block);
        const auto address = reinterpret_cast<std::uintptr_t>(d_storage.data());
        d_first = (block - address / sizeof(float) % block) % block;
    }

    void pad() {
        simd::pad(re() + d_size);
        simd::pad(im() + d_size);
    }

    /// For the sums of products, which far values would spoil.
    void pad_with_zeros() {
        std::fill_n(re() + d_size, padding, 0.0F);
        std::fill_n(im() + d_size, padding, 0.0F);
    }

    void clear() {
        std::fill_n(re(), d_size + padding, 0.0F);
        std::fill_n(im(), d_size + padding, 0.0F);
    }

    float* re() { return d_storage.data() + d_first; }
    float* im() { return re() + d_stride; }
    Span span() const {
        const float* first = d_storage.data() + d_first;
        return {first, first + d_stride, d_size};
    }

private:
    void allocate(std::size_t floats);

    std::vector<float> d_storage;
    std::size_t d_size = 0;
    std::size_t d_stride = 0;
    std::size_t d_first = 0;
};

}  // namespace renyi::simd
