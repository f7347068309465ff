// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/snr/model/model.h"

#include <list>

#include "core/snr/model/ladder_model.h"

namespace renyi::snr {

std::shared_ptr<const Model> Model::of(const Constellation& constellation) {
    constexpr std::size_t most_kept = 96;
    static std::mutex mutex;
    static std::list<std::shared_ptr<const Model>> recent;
    const std::lock_guard lock(mutex);
    const auto found = std::find_if(recent.begin(), recent.end(), [&](const auto& model) {
        return model->d_constellation.points() == constellation.points() &&
               model->d_constellation.probabilities() == constellation.probabilities();
    });
    if (found == recent.end()) {
        recent.push_front(std::make_shared<const Model>(constellation));
        if (recent.size() > most_kept) recent.pop_back();
    } else {
        recent.splice(recent.begin(), recent, found);
    }
    return recent.front();
}

Model::Model(const Constellation& constellation)
    : d_constellation(constellation), d_envelope(constellation) {
    d_collision = constellation.collision();
    d_mean_ratio = 1 / (1 - std::norm(constellation.mean())) - 1;
    const auto& points = constellation.points();
    for (std::size_t i = 0; i < points.size(); ++i) {
        d_peak_power = std::max(d_peak_power, std::norm(points[i]));
        double nearest = HUGE_VAL;
        for (std::size_t j = 0; j < points.size(); ++j) {
            if (j != i) nearest = std::min(nearest, std::norm(points[j] - points[i]));
        }
        d_spacing += constellation.probabilities()[i] * std::log(nearest);
    }
    d_spacing = std::exp(d_spacing);
}

const LikelihoodModel& Model::likelihood() const {
    return *d_likelihood.get(
        0, [&] { return std::make_shared<const LikelihoodModel>(d_constellation); });
}

const LadderModel& Model::ladder() const {
    return *d_ladder.get(0, [&] { return std::make_shared<const LadderModel>(d_constellation); });
}

}  // namespace renyi::snr
