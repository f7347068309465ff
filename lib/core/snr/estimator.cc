// SPDX-License-Identifier: GPL-3.0-or-later
// One window from samples to result: fit, checks, verdict.
#include <renyi/snr.h>
#include <renyi/symbol_fit.h>
#include <renyi/windower.h>

#include <stdexcept>
#include <utility>

#include "core/simd/flush_denormals.h"
#include "core/snr/fit/fitter.h"
#include "core/snr/symbol_fit.h"
#include "core/snr/verdict.h"

namespace renyi {

using namespace snr;

namespace {

std::vector<Constellation> checked(std::vector<Constellation> candidates, SnrOptions options) {
    if (candidates.empty() || candidates.size() > max_candidates) {
        throw std::invalid_argument("give from 1 to " + std::to_string(max_candidates) +
                                    " constellations, not " + std::to_string(candidates.size()));
    }
    if (options.lags < 0 || options.lags > max_lags) {
        throw std::invalid_argument("lags must be from 1 to " + std::to_string(max_lags) +
                                    ", or unset, not " + std::to_string(options.lags));
    }
    return candidates;
}

}  // namespace

class SnrEstimator::Impl {
public:
    Impl(std::vector<Constellation> list, SnrOptions chosen)
        : candidates(checked(std::move(list), chosen)),
          options(chosen),
          d_fitter(candidates, chosen) {}

    /// Fills in `details` too, if given.
    SnrResult estimate(const std::complex<float>* samples, std::size_t count, SymbolFit* details);

    const std::vector<Constellation> candidates;
    const SnrOptions options;

private:
    Fitter d_fitter;
};

SnrResult SnrEstimator::Impl::estimate(const std::complex<float>* samples, std::size_t count,
                                       SymbolFit* details) {
    const auto without_fit = [&](SnrCause cause) {
        SnrResult result = result_without_fit(cause, d_fitter.simplest().symmetry());
        result.constellation = static_cast<std::int32_t>(d_fitter.simplest().candidate);
        return result;
    };
    if (count < min_window) return without_fit(SnrCause::too_short);
    check_window(count, 0, sizeof *samples);
    const simd::FlushDenormals flush;
    const auto content = d_fitter.load(samples, count);
    if (content == ScaledWindow::Content::not_finite) return without_fit(SnrCause::not_finite);
    if (content == ScaledWindow::Content::constant) return without_fit(SnrCause::silence);

    const ScaledWindow& window = d_fitter.window();
    const Fit fit = d_fitter.fit();
    const Evidence evidence = gather_evidence(window, d_fitter.flat(), fit, options);
    if (details != nullptr) describe(window, fit, evidence, d_fitter.examiner().climb(), *details);
    return result_of(window, fit, evidence, fit.model->envelope().symmetry(),
                     options.carrier_locked);
}

SnrEstimator::SnrEstimator(std::vector<Constellation> candidates, SnrOptions options)
    : d_impl(std::make_unique<Impl>(std::move(candidates), options)) {}
SnrEstimator::SnrEstimator(SnrEstimator&&) noexcept = default;
SnrEstimator& SnrEstimator::operator=(SnrEstimator&&) noexcept = default;
SnrEstimator::~SnrEstimator() = default;

SnrResult SnrEstimator::estimate(const std::complex<float>* samples, std::size_t count) {
    return d_impl->estimate(samples, count, nullptr);
}

SymbolFit SnrEstimator::fit(const std::complex<float>* samples, std::size_t count) {
    check_window(std::max<std::int64_t>(count, min_window), 0, sizeof *samples);
    SymbolFit fit = blank_fit(count);
    fit.result = d_impl->estimate(samples, count, &fit);
    return fit;
}

const std::vector<Constellation>& SnrEstimator::candidates() const {
    return d_impl->candidates;
}

const SnrOptions& SnrEstimator::options() const {
    return d_impl->options;
}

}  // namespace renyi
