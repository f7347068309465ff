// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/fft.h"

#include <fftw3.h>

#include <map>
#include <memory>
#include <mutex>
#include <new>

namespace renyi {
namespace {

fftwf_complex* raw(std::complex<float>* buffer) {
    return reinterpret_cast<fftwf_complex*>(buffer);
}

fftwf_plan shared_plan(std::size_t size, std::complex<float>* buffer) {
    static std::mutex mutex;
    static auto& plans = *new std::map<std::size_t, fftwf_plan>;  // outlives every thread
    const std::lock_guard lock(mutex);
    if (plans.empty()) fftwf_make_planner_thread_safe();  // GNU Radio uses the same planner
    auto& plan = plans[size];
    if (plan == nullptr) {
        plan = fftwf_plan_dft_1d(static_cast<int>(size), raw(buffer), raw(buffer + size),
                                 FFTW_FORWARD, FFTW_ESTIMATE);
    }
    return plan;
}

}  // namespace

std::size_t next_power_of_two(std::size_t n) {
    std::size_t size = 1;
    while (size < n) size *= 2;
    return size;
}

Fft& Fft::of_size(std::size_t size) {
    thread_local std::map<std::size_t, std::unique_ptr<Fft>> transforms;
    auto& transform = transforms[size];
    if (!transform) transform.reset(new Fft(size));
    return *transform;
}

Fft::Fft(std::size_t size)
    : d_size(size),
      d_buffer(reinterpret_cast<std::complex<float>*>(fftwf_alloc_complex(2 * size))) {
    if (d_buffer == nullptr) throw std::bad_alloc();
    d_plan = shared_plan(size, d_buffer);
}

Fft::~Fft() {
    fftwf_free(d_buffer);
}

const std::complex<float>* Fft::run() {
    fftwf_execute_dft(static_cast<fftwf_plan>(d_plan), raw(d_buffer), raw(d_buffer + d_size));
    return d_buffer + d_size;
}

}  // namespace renyi
