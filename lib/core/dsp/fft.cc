// SPDX-License-Identifier: GPL-3.0-or-later
// The only user of FFTW.
#include "core/dsp/fft.h"

#include <dlfcn.h>
#include <fftw3.h>
#include <link.h>
#include <renyi/transform.h>

#include <climits>
#include <cstring>
#include <map>
#include <mutex>
#include <new>
#include <stdexcept>
#include <string>
#include <tuple>

// Null before FFTW 3.3.9.
extern "C" [[gnu::weak]] int fftwf_planner_nthreads();  // NOLINT(readability-redundant-declaration)

namespace renyi {
namespace {

using Plan = std::shared_ptr<fftwf_plan_s>;

/// Lengths follow the user's rates, so the plans that are kept need a limit.
constexpr std::size_t max_plans = 32;

/// gr::fft::planner::mutex(), or null if GNU Radio's FFT library is not in this process. It is
/// looked up because this library works without GNU Radio, which may also be loaded after it.
std::mutex* gnuradio_planner_mutex() {
    const char* path = nullptr;
    dl_iterate_phdr(
        [](dl_phdr_info* library, std::size_t, void* found) {
            if (std::strstr(library->dlpi_name, "/libgnuradio-fft") == nullptr) return 0;
            *static_cast<const char**>(found) = library->dlpi_name;
            return 1;
        },
        static_cast<void*>(&path));
    // The handle is never closed, so that the mutex stays.
    void* library = path == nullptr ? nullptr : dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    void* getter = library == nullptr ? nullptr : dlsym(library, "_ZN2gr3fft7planner5mutexEv");
    return getter == nullptr ? nullptr : &reinterpret_cast<std::mutex& (*)()>(getter)();
}

/// Sole use of FFTW's planner, of which a process has one.
///
/// FFTW's own lock covers only the making and destroying of plans, and is broken for good if it is
/// installed during one. GNU Radio also sets the thread count and reads and writes wisdom, all
/// under a mutex of its own, so that one is held too. FFTW's lock is for its other users.
class PlannerLock {
public:
    PlannerLock() {
        static std::mutex ours;
        if (std::mutex* theirs = gnuradio_planner_mutex()) d_theirs = std::unique_lock(*theirs);
        d_ours = std::unique_lock(ours);
        // Both do nothing the second time. A planner that is used before fftwf_init_threads()
        // lacks the threaded algorithms, and then refuses the wisdom that GNU Radio has stored.
        fftwf_init_threads();
        fftwf_make_planner_thread_safe();
    }

private:
    std::unique_lock<std::mutex> d_theirs;
    std::unique_lock<std::mutex> d_ours;
};

/// At load time, when FFTW's other users are least likely to be planning.
[[gnu::constructor]] void install_fftw_lock() {
    const PlannerLock lock;
}

fftwf_complex* raw(const std::complex<float>* samples) {
    return reinterpret_cast<fftwf_complex*>(const_cast<std::complex<float>*>(samples));
}

/// A plan for one thread, whatever count the planner was left with.
fftwf_plan single_threaded_plan(fftwf_complex* input, fftwf_complex* output, int size, int sign) {
    const PlannerLock lock;
    // Where the count can't be read it is left at 1. GNU Radio sets it before each of its plans.
    const int threads = fftwf_planner_nthreads == nullptr ? 1 : fftwf_planner_nthreads();
    fftwf_plan_with_nthreads(1);
    // An estimated plan does not touch the arrays, and one between two arrays keeps its input.
    // FFTW would swap the estimate for whatever GNU Radio has measured, which rounds differently.
    // It passes over wisdom that was made without FFTW_CONSERVE_MEMORY, so that flag keeps our
    // results the same in every process.
    fftwf_plan plan =
        fftwf_plan_dft_1d(size, input, output, sign, FFTW_ESTIMATE | FFTW_CONSERVE_MEMORY);
    fftwf_plan_with_nthreads(threads);
    return plan;
}

void destroy(fftwf_plan plan) {
    const PlannerLock lock;
    fftwf_destroy_plan(plan);
}

/// A plan that any thread may run on arrays that are aligned as these are.
Plan shared_plan(fftwf_complex* input, fftwf_complex* output, std::size_t size, int sign) {
    if (size == 0 || size > INT_MAX) {
        throw std::invalid_argument("an FFT can't have " + std::to_string(size) + " points");
    }
    using Key = std::tuple<std::size_t, int, int, int>;
    static std::mutex mutex;
    static auto& plans = *new std::map<Key, Plan>;  // outlives every thread
    const Key key{size, sign, fftwf_alignment_of(*input), fftwf_alignment_of(*output)};
    {
        const std::lock_guard lock(mutex);
        if (const auto found = plans.find(key); found != plans.end()) return found->second;
    }
    // GNU Radio can hold the planner for seconds. Plans are made and destroyed outside `mutex`, so
    // that the threads whose plans exist go on.
    const Plan plan(single_threaded_plan(input, output, static_cast<int>(size), sign), destroy);
    std::map<Key, Plan> dropped;
    const std::lock_guard lock(mutex);
    if (plans.size() == max_plans) dropped.swap(plans);
    return plans.try_emplace(key, plan).first->second;
}

std::complex<float>* allocate(std::size_t size) {
    auto* samples = reinterpret_cast<std::complex<float>*>(fftwf_alloc_complex(size));
    if (samples == nullptr) throw std::bad_alloc();
    return samples;
}

}  // namespace

std::size_t next_power_of_two(std::size_t n) {
    std::size_t size = 1;
    while (size < n) size *= 2;
    return size;
}

Fft& Fft::of_size(std::size_t size) {
    thread_local std::map<std::size_t, Fft> transforms;
    if (const auto found = transforms.find(size); found != transforms.end()) return found->second;
    if (size == 0 || (size & (size - 1)) != 0) {
        throw std::invalid_argument("Fft needs a power of two, not " + std::to_string(size));
    }
    return transforms.emplace(size, Fft(size)).first->second;
}

Fft::Fft(std::size_t size)
    : d_input(allocate(size), fftwf_free),
      d_output(allocate(size), fftwf_free),
      d_plan(shared_plan(raw(d_input.get()), raw(d_output.get()), size, FFTW_FORWARD)) {}

const std::complex<float>* Fft::run() {
    fftwf_execute_dft(d_plan.get(), raw(d_input.get()), raw(d_output.get()));
    return d_output.get();
}

void transform(const std::complex<float>* input, std::complex<float>* output, std::size_t size,
               bool inverse) {
    const Plan plan =
        shared_plan(raw(input), raw(output), size, inverse ? FFTW_BACKWARD : FFTW_FORWARD);
    fftwf_execute_dft(plan.get(), raw(input), raw(output));
}

void periodograms(const std::complex<float>* samples, const float* window, std::size_t size,
                  std::size_t frames, std::size_t bins, float* powers) {
    Fft& fft = Fft::of_size(size);
    for (std::size_t frame = 0; frame < frames; ++frame, samples += size / 2, powers += bins) {
        std::complex<float>* input = fft.input();
        for (std::size_t i = 0; i < size; ++i) input[i] = samples[i] * window[i];
        const std::complex<float>* out = fft.run();
        for (std::size_t i = 0; i < bins; ++i) {
            powers[i] = out[i].real() * out[i].real() + out[i].imag() * out[i].imag();
        }
    }
}

}  // namespace renyi
