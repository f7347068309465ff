// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <vector>

namespace renyi::snr {

struct Curve {
    double slope = 0;       ///< per point, of the best straight line if one was fitted
    double parameters = 0;  ///< effective number, for the bias that fitting them causes
    double wander = 0;      ///< how many of those follow a random walk
    bool constant = true;
};

/// Replaces evenly spaced noisy values by the simplest curve that explains them: a constant, then
/// a slope (always, if `with_slope`), a drift and a random walk, each only where it is significant.
///
/// `variance` is each value's error variance. With many points their own scatter is used instead.
Curve smooth(std::vector<double>& values, double variance, bool with_slope);

}  // namespace renyi::snr
