// SPDX-License-Identifier: GPL-3.0-or-later
#include <fftw3.h>
#include <renyi/transform.h>

#include <climits>
#include <map>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <tuple>

namespace renyi {
namespace {

/// Lengths follow the user's rates, so the plans that are kept need a limit.
constexpr std::size_t max_plans = 32;

std::shared_ptr<fftwf_plan_s> plan_for(fftwf_complex* input, fftwf_complex* output, int size,
                                       int sign) {
    using Key = std::tuple<int, int, int, int>;
    static std::mutex mutex;
    static auto& plans = *new std::map<Key, std::shared_ptr<fftwf_plan_s>>;  // outlives threads
    const Key key{size, sign, fftwf_alignment_of(*input), fftwf_alignment_of(*output)};
    const std::lock_guard lock(mutex);
    if (const auto found = plans.find(key); found != plans.end()) return found->second;
    if (plans.empty()) fftwf_make_planner_thread_safe();  // GNU Radio uses the same planner
    if (plans.size() == max_plans) plans.clear();
    // An estimated plan does not touch the arrays, and one between two arrays keeps its input.
    return plans[key] = {fftwf_plan_dft_1d(size, input, output, sign, FFTW_ESTIMATE),
                         fftwf_destroy_plan};
}

}  // namespace

void transform(const std::complex<float>* input, std::complex<float>* output, std::size_t size,
               bool inverse) {
    if (size == 0 || size > INT_MAX) {
        throw std::invalid_argument("an FFT can't have " + std::to_string(size) + " points");
    }
    auto* from = reinterpret_cast<fftwf_complex*>(const_cast<std::complex<float>*>(input));
    auto* to = reinterpret_cast<fftwf_complex*>(output);
    const int sign = inverse ? FFTW_BACKWARD : FFTW_FORWARD;
    fftwf_execute_dft(plan_for(from, to, static_cast<int>(size), sign).get(), from, to);
}

}  // namespace renyi
