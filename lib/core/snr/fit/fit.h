// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <functional>

#include "core/snr/fit/stretch.h"
#include "core/snr/model/model.h"

namespace renyi::snr {

/// Half the range: the reading could be anything.
inline constexpr double max_std_db = (max_snr_db - min_snr_db) / 2;

/// So few lags ask for speed above all.
inline bool in_haste(const SnrOptions& options) {
    return options.lags > 0 && options.lags <= 8;
}

/// The SNR within the range, or its lower end for NaN.
inline double reading_db(const Estimate& estimate) {
    return std::fmin(std::fmax(estimate.snr_db(), min_snr_db), max_snr_db);
}

/// One window under one constellation: all that the checks, the verdict and the result need.
///
/// `noise` is all that counts as error. Powers are in the window's units.
struct Fit : Estimate {
    std::size_t candidate = 0;
    const Model* model = nullptr;  ///< null for known symbols
    const Alphabet* alphabet = nullptr;

    /// One for each track that was found. There are none if the radii alone gave the reading.
    std::vector<Stretch> stretches;
    Findings findings;

    double random = 0;    ///< the part of the error that no term predicts
    double thermal = 0;   ///< the Gaussian part of that
    Powers powers{};      ///< of the terms, over the signal
    double outliers = 0;  ///< samples that the kernels passed over, besides those set aside

    double evidence = 0;     ///< the penalised log likelihood, where candidates are compared
    double log_p_noise = 0;  ///< of noise alone looking this much like a signal
    std::size_t lags = 0;    ///< of the last ladder
    bool by_entropy = false;
    bool disturbed = false;  ///< a short run fitted badly, as it does where a carrier loop slips

    /// Whether `test` holds for the terms of any stretch.
    template <class Test>
    bool any_terms(Test test) const {
        return std::any_of(stretches.begin(), stretches.end(), [&](const Stretch& stretch) {
            return std::invoke(test, stretch.terms);
        });
    }
    bool has_terms() const {
        return any_terms([](const Terms& terms) { return terms.fitted.any(); });
    }
    /// Takes the reading, the terms and the findings from the stretches.
    void sum_stretches();

    /// What a sample tells at this power of error.
    Information information(double error) const;
    /// This power of error over the squared distance between neighbouring points.
    double crowding(double error) const { return error / (signal * model->spacing()); }
    /// At this crowding a sixth of the symbols stray halfway to a given neighbour.
    static constexpr double closed = 0.25;
    /// At this crowding the points ripple the density by under 4%.
    static constexpr double merged = 0.33;
    /// Whether the points stand apart once the terms are taken out: under 7% of symbols then stray
    /// halfway to a given neighbour.
    bool resolved() const { return crowding(random) < 0.15; }
    /// The sharp outline of dense, merged points may be that of fewer points under another carrier.
    bool rests_on_outline() const { return model->collision() < 1.0 / 200 && !resolved(); }
};

}  // namespace renyi::snr
