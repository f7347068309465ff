// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/renyi/carrier_robust_snr_cc.h>
#include <gnuradio/renyi/probe_snr_c.h>
#include <gnuradio/renyi/probe_snr_f.h>

#include "constellations.h"

namespace renyi::bindings {
namespace {

using gr::renyi::carrier_robust_snr_cc;
using gr::renyi::probe_snr_c;
using gr::renyi::probe_snr_f;
using gr::renyi::snr_meter;

const Binder snr_blocks_binder([](py::module_& module) {
    using namespace pybind11::literals;
    py::class_<snr_meter, std::shared_ptr<snr_meter>>(module, "_snr_meter")
        .def("snr", &snr_meter::snr, "Es/N0 in dB of the last reading; NaN before the first.")
        .def("signal", &snr_meter::signal, "Signal power in dB of input units.")
        .def("noise", &snr_meter::noise, "Noise power in dB of input units.")
        .def("std_db", &snr_meter::std_db, "The standard error of snr().")
        .def("frequency_offset", &snr_meter::frequency_offset, "In cycles per symbol.")
        .def("standing_still", &snr_meter::standing_still)
        .def("constellation", &snr_meter::constellation, "The name of the one last read.")
        .def("status", &snr_meter::status, "The last window's status.")
        .def("cause", &snr_meter::cause, "Why the last window has no SNR; else empty.")
        .def(
            "impairments",
            [](const snr_meter& block) { return py::tuple(py::cast(block.impairments())); },
            "The names of what the last reading suffered besides noise.")
        .def("rejected_fraction", &snr_meter::rejected_fraction,
             "The share of the last reading's samples that was set aside.")
        .def("window", &snr_meter::window)
        .def("hop", &snr_meter::hop)
        .def(
            "set_constellation",
            [](snr_meter& block, const py::object& constellation, const py::object& probabilities) {
                block.set_constellation(to_candidates(constellation, probabilities));
            },
            "constellation"_a, "probabilities"_a = py::none())
        .def("set_window", &snr_meter::set_window, "window"_a)
        .def("set_hop", &snr_meter::set_hop, "hop"_a)
        .def("set_lags", &snr_meter::set_lags, "lags"_a)
        .def("set_refine", &snr_meter::set_refine, "refine"_a)
        .def("set_smoothing", &snr_meter::set_smoothing, "smoothing"_a);

    py::class_<probe_snr_c, gr::block, gr::basic_block, snr_meter, probe_snr_c::sptr>(
        module, "probe_snr_c", "Es/N0 with a standard error, from one sample per symbol.")
        .def(py::init([](const py::object& constellation, std::int64_t window, std::int64_t hop,
                         std::int64_t lags, bool carrier_locked, bool refine, std::int64_t vlen,
                         const std::string& length_key, const std::string& constellation_key,
                         std::int64_t smoothing, const py::object& probabilities) {
                 return probe_snr_c::make(to_candidates(constellation, probabilities), window, hop,
                                          lags, carrier_locked, refine, vlen, length_key,
                                          constellation_key, smoothing);
             }),
             "constellation"_a, "window"_a = 4096, py::kw_only(), "hop"_a = 0, "lags"_a = 0,
             "carrier_locked"_a = false, "refine"_a = true, "vlen"_a = 1, "length_tag_key"_a = "",
             "constellation_tag_key"_a = "", "smoothing"_a = 0, "probabilities"_a = py::none())
        .def("set_carrier_locked", &probe_snr_c::set_carrier_locked, "carrier_locked"_a)
        .def("subcarrier_snr", &probe_snr_c::subcarrier_snr,
             "Each subcarrier's last reading in dB.");

    py::class_<probe_snr_f, gr::block, gr::basic_block, snr_meter, probe_snr_f::sptr>(
        module, "probe_snr_f", "The SNR of an eye with a standard error, from real soft symbols.")
        .def(py::init([](const py::object& constellation, std::int64_t window, std::int64_t hop,
                         std::int64_t lags, bool refine, const std::string& length_key,
                         std::int64_t smoothing, const py::object& probabilities) {
                 return probe_snr_f::make(to_candidates(constellation, probabilities), window, hop,
                                          lags, refine, length_key, smoothing);
             }),
             "constellation"_a = "auto", "window"_a = 4096, py::kw_only(), "hop"_a = 0,
             "lags"_a = 0, "refine"_a = true, "length_tag_key"_a = "", "smoothing"_a = 0,
             "probabilities"_a = py::none());

    py::class_<carrier_robust_snr_cc, gr::sync_block, gr::block, gr::basic_block, snr_meter,
               carrier_robust_snr_cc::sptr>(
        module, "carrier_robust_snr_cc",
        "Tags a stream of symbols with its Es/N0, before carrier lock.")
        .def(py::init([](const py::object& constellation, std::int64_t window, std::int64_t hop,
                         std::int64_t lags, bool refine, std::int64_t smoothing,
                         const py::object& probabilities) {
                 return carrier_robust_snr_cc::make(to_candidates(constellation, probabilities),
                                                    window, hop, lags, refine, smoothing);
             }),
             "constellation"_a, "window"_a = 4096, py::kw_only(), "hop"_a = 0, "lags"_a = 0,
             "refine"_a = true, "smoothing"_a = 0, "probabilities"_a = py::none());
});

}  // namespace
}  // namespace renyi::bindings
