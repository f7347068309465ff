// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <renyi/snr.h>

#include <optional>

#include "core/snr/model.h"
#include "core/snr/refine.h"

namespace renyi::snr {

/// Half the range: the reading could be anything.
inline constexpr double max_std_db = (max_snr_db - min_snr_db) / 2;

/// What one window says about one candidate.
struct Hypothesis {
    std::shared_ptr<const Model> model;
    /// The candidate that this one varies, as "16apsk-2/3" does "16apsk"; else its own index.
    std::size_t family = 0;
    bool plausible = true;
    EnvelopeFit envelope;
    double guess_db = 0;  ///< the SNR that the carrier search assumed
    std::vector<Track> tracks;
    bool has_carrier = false;  ///< nearly every track was found
    bool has_line = false;     ///< most tracks are significant
    bool blurred = false;      ///< phase noise spoils `refined`, so the radii give the reading
    std::optional<Refined> refined;
    std::vector<Run> headers;

    /// The periodogram peak per track that a signal this strong should give, at the least.
    double expected_line() const {
        const double snr_db = envelope.snr_db() - 2 * envelope.std_db;
        return model->envelope().least_line(snr_db, tracks.front().size);
    }
    double evidence() const {
        if (refined) return refined->log_likelihood;
        return envelope.log_likelihood - std::max(0.0, expected_line() - 15);
    }
    const Estimate& reading() const {
        return refined && !blurred ? static_cast<const Estimate&>(*refined) : envelope;
    }
};

/// So few lags ask for speed above all.
inline bool in_haste(const SnrOptions& options) {
    return options.lags > 0 && options.lags <= 8;
}

}  // namespace renyi::snr
