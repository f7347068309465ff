// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <renyi/constellation.h>

#include <tuple>

#include "binder.h"

namespace renyi::bindings {

/// The candidates that any of Python's ways to give a constellation stands for.
inline std::vector<Constellation> to_candidates(const py::object& constellation,
                                                const py::object& probabilities = py::none()) {
    using Listed = std::tuple<std::vector<std::complex<double>>, std::vector<double>, std::string>;
    const auto describe = py::module_::import("renyi._constellations").attr("describe");
    std::vector<Constellation> found;
    for (const auto& item : describe(constellation, probabilities)) {
        if (py::isinstance<py::str>(item)) {
            const auto named = candidates(item.cast<std::string>());
            found.insert(found.end(), named.begin(), named.end());
        } else {
            found.push_back(std::make_from_tuple<Constellation>(item.cast<Listed>()));
        }
    }
    return found;
}

}  // namespace renyi::bindings
