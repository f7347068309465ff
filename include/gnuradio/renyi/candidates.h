// SPDX-License-Identifier: GPL-3.0-or-later
// The SNR blocks' first argument, from whatever a variable of a C++ flowgraph holds.
#pragma once

#include <renyi/constellation.h>

#include <memory>
#include <stdexcept>

namespace gr::renyi {

/// From a name, or from several with commas between. Probabilities need a single name.
inline std::vector<::renyi::Constellation> candidates(
    const std::string& names, const std::vector<double>& probabilities = {}) {
    if (probabilities.empty()) return ::renyi::candidates(names);
    const auto named = ::renyi::Constellation::named(names);
    return {::renyi::Constellation(named.points(), probabilities, named.name())};
}

inline std::vector<::renyi::Constellation> candidates(
    const std::vector<std::string>& names, const std::vector<double>& probabilities = {}) {
    std::string joined;
    for (const auto& name : names) joined += (joined.empty() ? "" : ",") + name;
    return candidates(joined, probabilities);
}

/// From real or complex points.
template <class Point>
std::vector<::renyi::Constellation> candidates(const std::vector<Point>& points,
                                               const std::vector<double>& probabilities = {}) {
    return {::renyi::Constellation({points.begin(), points.end()}, probabilities)};
}

/// From a gr::digital::constellation.
template <class Object>
std::vector<::renyi::Constellation> candidates(const std::shared_ptr<Object>& object,
                                               const std::vector<double>& probabilities = {}) {
    if (object && object->dimensionality() == 1) return candidates(object->points(), probabilities);
    throw std::invalid_argument("only constellations of dimensionality 1 are supported");
}

}  // namespace gr::renyi
