// SPDX-License-Identifier: GPL-3.0-or-later
// Real symbols. Two of them, as I and Q, are one complex symbol in round noise at the same ratio of
// signal to error, so the complex fit and all its checks serve them too.
#pragma once

#include <renyi/symbol_fit.h>

#include <optional>

namespace renyi::snr {

/// Every pairing of a constellation's levels, if its points lie on one line through zero.
std::optional<Constellation> paired(const Constellation& constellation);

/// A window of real symbols, in pairs.
class RealPairs {
public:
    /// Returns whether the samples are real, but for one common phase.
    bool load(const std::complex<float>* samples, std::size_t count);

    const std::vector<std::complex<float>>& pairs() const { return d_pairs; }

    /// Takes out any slow change of the DC that the pairs' fit shows. Returns whether it shows one.
    bool follow_baseline(const SymbolFit& paired);

    /// From the pairs' result to that of the real symbols.
    void unpair(SnrResult& result) const;
    /// Fills in `real`, which is blank, from the pairs' fit.
    void unpair(const SymbolFit& paired, SymbolFit& real) const;

private:
    std::pair<std::size_t, std::size_t> members(std::size_t pair) const;

    std::complex<double> d_axis;
    std::vector<std::complex<float>> d_pairs;
    std::vector<float> d_baseline;  ///< what was taken from each pair
};

}  // namespace renyi::snr
