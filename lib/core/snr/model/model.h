// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <memory>

#include "core/snr/model/envelope.h"
#include "core/snr/model/likelihood_model.h"

namespace renyi::snr {

class LadderModel;

/// All tables of one constellation. Safe to share between threads.
class Model {
public:
    /// The one copy that every estimator in the process uses.
    static std::shared_ptr<const Model> of(const Constellation& constellation);

    explicit Model(const Constellation& constellation);

    const EnvelopeModel& envelope() const { return d_envelope; }
    const LikelihoodModel& likelihood() const;
    const LadderModel& ladder() const;

    /// The chance that two symbols are equal.
    double collision() const { return d_collision; }
    /// The power of the mean over the variance of the points.
    double mean_ratio() const { return d_mean_ratio; }
    /// The power of the outermost point.
    double peak_power() const { return d_peak_power; }
    /// The squared distance from a point to its nearest neighbour, as a geometric mean.
    double spacing() const { return d_spacing; }

private:
    Constellation d_constellation;
    EnvelopeModel d_envelope;
    double d_collision = 0, d_peak_power = 0, d_spacing = 0, d_mean_ratio = 0;
    // Among many candidates most never get past the envelope, so these wait for their first use.
    LazyRows<std::shared_ptr<const LikelihoodModel>> d_likelihood{1};
    LazyRows<std::shared_ptr<const LadderModel>> d_ladder{1};
};

}  // namespace renyi::snr
