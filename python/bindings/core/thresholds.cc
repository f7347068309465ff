// SPDX-License-Identifier: GPL-3.0-or-later
#include <renyi/thresholds.h>

#include "binder.h"

namespace renyi::bindings {
namespace {

const Binder thresholds_binder([](py::module_& module) {
    py::class_<Thresholds>(module, "Thresholds")
        .def(py::init<std::vector<double>, double>(), py::arg("thresholds"), py::arg("hysteresis"))
        .def("update", &Thresholds::update)
        .def("reset", &Thresholds::reset)
        .def("configure", &Thresholds::configure)
        .def_property_readonly("level", &Thresholds::level)
        .def_property_readonly("thresholds", &Thresholds::thresholds)
        .def_property_readonly("hysteresis", &Thresholds::hysteresis);
});

}  // namespace
}  // namespace renyi::bindings
