// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <renyi/snr.h>

#include <optional>

#include "core/snr/fit/fit.h"
#include "core/snr/fit/plain.h"

namespace renyi::snr {

/// What one window says about one candidate, under the plain model.
struct Hypothesis {
    std::size_t candidate = 0;  ///< its place in the user's list
    std::shared_ptr<const Model> model;
    /// The hypothesis that this one varies, as "16apsk-2/3" does "16apsk"; else its own place.
    std::size_t family = 0;
    /// What it gives up to simpler candidates, in log likelihood, so that they win a near tie.
    double handicap = 0;
    /// Candidates that are this one plus a mean, and share its fit: their places and models.
    std::vector<std::pair<std::size_t, std::shared_ptr<const Model>>> keyed;
    std::optional<Alphabet> alphabet;  ///< made on first use

    bool plausible = true;
    EnvelopeFit envelope;
    std::vector<Track> tracks;
    bool has_carrier = false;   ///< nearly every track was found
    bool has_line = false;      ///< most tracks are significant
    bool fades_deeply = false;  ///< the window's power does
    std::optional<PlainFit> plain;

    int symmetry() const { return model->envelope().symmetry(); }

    /// The log of the chance that a signal this strong hides its carrier's line in the noise.
    double log_p_hidden() const;
    /// The radii's log likelihood, less the surprise that no carrier shows.
    double evidence_of_radii() const { return envelope.log_likelihood + log_p_hidden() - handicap; }
    double evidence() const {
        return plain ? plain->log_likelihood - handicap : evidence_of_radii();
    }
    const Estimate& reading() const {
        return plain ? static_cast<const Estimate&>(*plain) : envelope;
    }
};

}  // namespace renyi::snr
