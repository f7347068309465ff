// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstddef>
#include <vector>

namespace renyi {

/// Counts the thresholds that a series of values has passed, with hysteresis.
///
/// A threshold is passed by a value at or above it, and stays passed until a value is below
/// threshold - hysteresis. Not thread-safe.
class Thresholds {
public:
    /// Throws std::invalid_argument unless the thresholds are finite and strictly ascending, and
    /// the hysteresis is finite and not negative.
    Thresholds(std::vector<double> thresholds, double hysteresis);

    /// Takes the next value and returns level(). NaN changes nothing.
    std::size_t update(double value);

    /// The number of thresholds passed: 0 at the start and after reset().
    std::size_t level() const { return d_level; }
    void reset() { d_level = 0; }

    /// Changes the settings and keeps the level, as far as the new thresholds reach. Changes
    /// nothing if they are refused.
    void configure(std::vector<double> thresholds, double hysteresis);

    const std::vector<double>& thresholds() const { return d_thresholds; }
    double hysteresis() const { return d_hysteresis; }

private:
    std::vector<double> d_thresholds;
    double d_hysteresis = 0;
    std::size_t d_level = 0;
};

}  // namespace renyi
