// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <complex>
#include <cstddef>
#include <memory>

struct fftwf_plan_s;

namespace renyi {

/// The least power of two that is at least `n`.
std::size_t next_power_of_two(std::size_t n);

/// An unnormalised forward transform of a power-of-two length, with its own buffers.
/// For other lengths and the inverse there is transform(), in <renyi/transform.h>.
class Fft {
public:
    /// This thread's transform of that length, which lasts as long as the thread. As the lengths
    /// are powers of two, a thread keeps less than twice what its longest transform needs.
    /// Throws std::invalid_argument for any other length.
    static Fft& of_size(std::size_t size);

    std::complex<float>* input() { return d_input.get(); }
    /// Transforms input(), which it leaves as it is, and returns the spectrum.
    const std::complex<float>* run();

private:
    using Buffer = std::unique_ptr<std::complex<float>, void (*)(void*)>;

    explicit Fft(std::size_t size);

    Buffer d_input;
    Buffer d_output;
    std::shared_ptr<fftwf_plan_s> d_plan;
};

}  // namespace renyi
