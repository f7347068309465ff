// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/renyi/coherence_detector_c.h>

#include "binder.h"

namespace renyi::bindings {
namespace {

const Binder coherence_detector_binder([](py::module_& module) {
    using Block = gr::renyi::coherence_detector_c;
    py::class_<Block, gr::block, gr::basic_block, std::shared_ptr<Block>>(
        module, "coherence_detector_c",
        "Tells whether 2 to 16 streams share a signal, at a false-alarm rate of pfa per window.")
        .def(py::init(&Block::make), py::arg("channels") = 2, py::arg("window") = 1024,
             py::kw_only(), py::arg("hop") = 0, py::arg("pfa") = 1e-3, py::arg("min_msc") = 0.0,
             py::arg("method") = "weighted", py::arg("max_delay") = 0, py::arg("hysteresis") = 0.5,
             py::arg("groups") = py::tuple(), py::arg("max_frequency_offset") = 0.0,
             py::arg("reference") = 0, py::arg("exclude") = py::tuple())
        .def("msc", &Block::msc)
        .def("generalized_coherence", &Block::generalized_coherence)
        .def("pvalue", &Block::pvalue)
        .def("rejected_fraction", &Block::rejected_fraction)
        .def("phase", &Block::phase)
        .def("delay", &Block::delay)
        .def("fractional_delay", &Block::fractional_delay)
        .def("frequency_offset", &Block::frequency_offset)
        .def("phase_std", &Block::phase_std)
        .def("delay_std", &Block::delay_std)
        .def("frequency_std", &Block::frequency_std)
        .def("channel_detected", &Block::channel_detected)
        .def("bands", &Block::bands)
        .def("detected", &Block::detected)
        .def("active", &Block::active)
        .def("status", &Block::status)
        .def("window", &Block::window)
        .def("hop", &Block::hop)
        .def("pfa", &Block::pfa)
        .def("min_msc", &Block::min_msc)
        .def("method", &Block::method)
        .def("max_delay", &Block::max_delay)
        .def("hysteresis", &Block::hysteresis)
        .def("max_frequency_offset", &Block::max_frequency_offset)
        .def("reference", &Block::reference)
        .def("exclude", &Block::exclude)
        .def("set_window", &Block::set_window, py::arg("window"))
        .def("set_hop", &Block::set_hop, py::arg("hop"))
        .def("set_pfa", &Block::set_pfa, py::arg("pfa"))
        .def("set_min_msc", &Block::set_min_msc, py::arg("min_msc"))
        .def("set_method", &Block::set_method, py::arg("method"))
        .def("set_max_delay", &Block::set_max_delay, py::arg("max_delay"))
        .def("set_hysteresis", &Block::set_hysteresis, py::arg("hysteresis"))
        .def("set_max_frequency_offset", &Block::set_max_frequency_offset,
             py::arg("max_frequency_offset"))
        .def("set_reference", &Block::set_reference, py::arg("reference"))
        .def("set_exclude", &Block::set_exclude, py::arg("exclude"));
});

}  // namespace
}  // namespace renyi::bindings
