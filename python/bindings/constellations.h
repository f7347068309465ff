// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <renyi/constellation.h>

#include "binder.h"

namespace renyi::bindings {

/// The candidates that any of Python's ways to give a constellation stands for.
inline std::vector<Constellation> to_candidates(const py::object& constellation,
                                                const py::object& probabilities = py::none()) {
    const py::object given =
        py::module_::import("renyi._constellations").attr("weighted")(constellation, probabilities);
    if (py::isinstance<py::str>(given)) return candidates(given.cast<std::string>());
    return {Constellation(given.attr("points").cast<std::vector<std::complex<double>>>(),
                          given.attr("probabilities").cast<std::vector<double>>(),
                          given.attr("name").cast<std::string>())};
}

}  // namespace renyi::bindings
