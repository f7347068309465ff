// SPDX-License-Identifier: GPL-3.0-or-later
// One window from samples to result: fit, checks, verdict.
#include <renyi/snr.h>
#include <renyi/symbol_fit.h>
#include <renyi/windower.h>

#include <stdexcept>
#include <utility>

#include "core/simd/flush_denormals.h"
#include "core/snr/fit/fitter.h"
#include "core/snr/real_symbols.h"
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

/// Fills in `details` too, if given.
SnrResult read(Fitter& fitter, const std::complex<float>* samples, std::size_t count,
               SymbolFit* details) {
    const auto without_fit = [&](SnrCause cause) {
        SnrResult result = result_without_fit(cause, fitter.simplest().symmetry());
        result.constellation = static_cast<std::int32_t>(fitter.simplest().candidate);
        return result;
    };
    if (count < min_window) return without_fit(SnrCause::too_short);
    const simd::FlushDenormals flush;
    const auto content = fitter.load(samples, count);
    if (content == ScaledWindow::Content::not_finite) return without_fit(SnrCause::not_finite);
    if (content == ScaledWindow::Content::constant) return without_fit(SnrCause::silence);

    const ScaledWindow& window = fitter.window();
    const Fit fit = fitter.fit();
    const Evidence evidence = gather_evidence(window, fitter.flat(), fit, fitter.options());
    if (details != nullptr) describe(window, fit, evidence, fitter.examiner().climb(), *details);
    return result_of(window, fit, evidence, fit.model->envelope().symmetry(),
                     fitter.options().carrier_locked);
}

}  // namespace

class SnrEstimator::Impl {
public:
    Impl(std::vector<Constellation> list, SnrOptions chosen)
        : candidates(checked(std::move(list), chosen)),
          options(chosen),
          d_fitter(candidates, chosen) {}

    SnrResult estimate(const std::complex<float>* samples, std::size_t count, SymbolFit* details);
    bool reads_real();

    const std::vector<Constellation> candidates;
    const SnrOptions options;

private:
    Fitter d_fitter;
    RealPairs d_real;
    /// The fitter of the real candidates' pairs, and their places in the list; made on first use.
    std::optional<Fitter> d_pair_fitter;
    std::optional<std::vector<std::int32_t>> d_real_places;
};

bool SnrEstimator::Impl::reads_real() {
    if (!d_real_places) {
        d_real_places.emplace();
        std::vector<Constellation> pairings;
        // A real eye's DC is the demodulator's, so levels with a mean count only if there are no
        // others.
        for (const bool with_mean : {false, true}) {
            if (!pairings.empty()) break;
            for (std::size_t i = 0; i < candidates.size(); ++i) {
                auto pairing = paired(candidates[i]);
                if (!pairing || (!with_mean && std::norm(pairing->mean()) > 1e-6)) continue;
                pairings.push_back(std::move(*pairing));
                d_real_places->push_back(static_cast<std::int32_t>(i));
            }
        }
        if (!pairings.empty())
            d_pair_fitter.emplace(pairings, SnrOptions{true, options.lags, options.refine});
    }
    return d_pair_fitter.has_value();
}

SnrResult SnrEstimator::Impl::estimate(const std::complex<float>* samples, std::size_t count,
                                       SymbolFit* details) {
    check_window(std::max<std::int64_t>(count, min_window), 0, sizeof *samples);
    if (!d_real.load(samples, count) || !reads_real())
        return read(d_fitter, samples, count, details);

    const auto& pairs = d_real.pairs();
    SymbolFit paired;
    const auto read_pairs = [&](bool in_detail) {
        if (in_detail) paired = blank_fit(pairs.size());
        return read(*d_pair_fitter, pairs.data(), pairs.size(), in_detail ? &paired : nullptr);
    };
    SnrResult result = read_pairs(details != nullptr);
    // A baseline that moves looks like impairments. Each round's decisions show more of it.
    constexpr int most_rounds = 3;
    for (int round = 0;
         round < most_rounds && (result.impairments.any() || result.status == SnrStatus::mismatch);
         ++round) {
        if (paired.symbols.empty()) read_pairs(true);
        if (!d_real.follow_baseline(paired)) break;
        result = read_pairs(true);
    }
    result.constellation = (*d_real_places)[result.constellation];
    d_real.unpair(result);
    if (details != nullptr) d_real.unpair(paired, *details);
    return result;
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

void SnrEstimator::check_real() {
    if (d_impl->reads_real()) return;
    throw std::invalid_argument(
        "the samples must be complex, not real-valued, as the constellation is complex. For soft "
        "bits or levels "
        "use "
        "'bpsk', '4pam' or 'auto'; for real audio or IF samples, measure the waveform "
        "(waveform_snr)");
}

const std::vector<Constellation>& SnrEstimator::candidates() const {
    return d_impl->candidates;
}

const SnrOptions& SnrEstimator::options() const {
    return d_impl->options;
}

}  // namespace renyi
