// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <complex>
#include <cstddef>

namespace renyi {

/// The unnormalised FFT of any length, from `input` to an `output` that does not overlap it.
/// Safe from any thread. Throws std::invalid_argument for a length of 0, or of 2^31 or more.
void transform(const std::complex<float>* input, std::complex<float>* output, std::size_t size,
               bool inverse);

/// The first `bins` squared magnitudes of the FFT of each of `frames` windowed frames, which
/// overlap by half. `size` is a power of two, and `samples` holds (frames + 1) * size / 2.
void periodograms(const std::complex<float>* samples, const float* window, std::size_t size,
                  std::size_t frames, std::size_t bins, float* powers);

}  // namespace renyi
