// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#ifdef __SSE2__
#include <xmmintrin.h>
#endif

namespace renyi::simd {

/// Treats denormals as zero for as long as it lives. Far pairs give kernels that underflow, which
/// x86 handles a hundred times slower; Arm takes them at full speed.
class FlushDenormals {
public:
    FlushDenormals(const FlushDenormals&) = delete;
    FlushDenormals& operator=(const FlushDenormals&) = delete;
#ifdef __SSE2__
    FlushDenormals() {
        _mm_setcsr(d_saved | flush_to_zero | denormals_are_zero);
    }
    ~FlushDenormals() {
        _mm_setcsr(d_saved);
    }

private:
    static constexpr unsigned flush_to_zero = 0x8000, denormals_are_zero = 0x40;
    unsigned d_saved = _mm_getcsr();
#else
    FlushDenormals() {}
    ~FlushDenormals() {}
#endif
};

}  // namespace renyi::simd
