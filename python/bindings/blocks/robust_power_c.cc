// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/renyi/robust_power_c.h>

#include "binder.h"

namespace renyi::bindings {
namespace {

const Binder robust_power_binder([](py::module_& module) {
    using Block = gr::renyi::robust_power_c;
    py::class_<Block, gr::block, gr::basic_block, std::shared_ptr<Block>>(
        module, "robust_power_c", "Measures the power of a stream without its impulses and DC.")
        .def(py::init(&Block::make), py::arg("window") = 1024, py::kw_only(), py::arg("hop") = 0)
        .def("power", &Block::power)
        .def("power_db", &Block::power_db)
        .def("rejected_fraction", &Block::rejected_fraction)
        .def("status", &Block::status)
        .def("window", &Block::window)
        .def("hop", &Block::hop)
        .def("set_window", &Block::set_window, py::arg("window"))
        .def("set_hop", &Block::set_hop, py::arg("hop"));
});

}  // namespace
}  // namespace renyi::bindings
