// SPDX-License-Identifier: GPL-3.0-or-later
#include <renyi/thresholds.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace renyi {

Thresholds::Thresholds(std::vector<double> thresholds, double hysteresis) {
    configure(std::move(thresholds), hysteresis);
}

void Thresholds::configure(std::vector<double> thresholds, double hysteresis) {
    for (std::size_t i = 0; i < thresholds.size(); ++i) {
        if (!std::isfinite(thresholds[i]) || (i > 0 && thresholds[i] <= thresholds[i - 1])) {
            throw std::invalid_argument("thresholds must be finite and strictly ascending");
        }
    }
    if (!std::isfinite(hysteresis) || hysteresis < 0) {
        throw std::invalid_argument("hysteresis must be finite, and 0 or more");
    }
    d_thresholds = std::move(thresholds);
    d_hysteresis = hysteresis;
    d_level = std::min(d_level, d_thresholds.size());
}

std::size_t Thresholds::update(double value) {
    while (d_level < d_thresholds.size() && value >= d_thresholds[d_level]) ++d_level;
    while (d_level > 0 && value < d_thresholds[d_level - 1] - d_hysteresis) --d_level;
    return d_level;
}

}  // namespace renyi
