// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <complex>
#include <cstddef>

namespace renyi {

/// The least power of two that is at least `n`.
std::size_t next_power_of_two(std::size_t n);

/// An unnormalised forward transform of a power-of-two length, with its own buffers.
class Fft {
public:
    /// This thread's transform of that length. Plans are made once and shared between threads.
    static Fft& of_size(std::size_t size);

    Fft(const Fft&) = delete;
    Fft& operator=(const Fft&) = delete;
    ~Fft();

    std::complex<float>* input() { return d_buffer; }
    /// Transforms input(), which it leaves as it is, and returns the spectrum.
    const std::complex<float>* run();

private:
    explicit Fft(std::size_t size);

    std::size_t d_size;
    std::complex<float>* d_buffer;
    void* d_plan;
};

}  // namespace renyi
