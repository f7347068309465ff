// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <renyi/snr.h>

namespace renyi {

/// What one of the checks behind a verdict found.
struct CheckResult {
    const char* name;
    double pvalue;     ///< of its statistic, if the model held; 1 if it was not run
    double effect_db;  ///< by how much the departure could move the reading
    bool acted;        ///< it was significant and large enough to matter
};

/// A window as the estimator saw it. Sample i is gain[i] * symbols[i] + dc[i].
struct SymbolFit {
    SnrResult result;

    /// With gain, carrier and DC taken out, so that they lie about the constellation's points at
    /// unit power. NaN where a sample was set aside. Where no carrier shows, it is left in.
    std::vector<std::complex<float>> symbols;
    /// Each of those less the mean of the points that it may stand for; NaN without a carrier.
    std::vector<std::complex<float>> residuals;
    std::vector<std::complex<float>> gain;  ///< with the carrier, in the input's units
    std::vector<std::complex<float>> dc;    ///< the receiver's, and the transmitter's carrier leak

    /// The power of each impairment over the signal's: 0 where it was not fitted.
    std::array<double, impairment_count> terms{};
    double thermal_snr_db = SnrResult::unknown;  ///< with the fitted terms taken out
    std::vector<CheckResult> checks;
};

}  // namespace renyi
