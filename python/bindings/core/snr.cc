// SPDX-License-Identifier: GPL-3.0-or-later
#include <renyi/potential.h>
#include <renyi/snr.h>

#include "constellations.h"
#include "snr_rows.h"

namespace renyi::bindings {
namespace {

void estimate_snr(SnrEstimator& estimator, const py::buffer& input, const py::buffer& table) {
    const Array<const std::complex<float>> rows(input, 2);
    fill_rows(table, rows.shape(0), [&](std::size_t i) {
        return estimator.estimate(rows.data() + i * rows.shape(1), rows.shape(1));
    });
}

const Binder snr_binder([](py::module_& module) {
    module.attr("min_snr_db") = min_snr_db;
    module.attr("max_snr_db") = max_snr_db;
    module.attr("max_points") = max_points;

    module.def("named_constellation", [](const std::string& name) {
        const auto constellation = Constellation::named(name);
        return py::make_tuple(constellation.points(), constellation.name());
    });
    module.def("mean_pair_kernel", [](const py::buffer& input, std::size_t max_lag) {
        const Array<const float> planes(input, 2);
        const py::gil_scoped_release release;
        return mean_pair_kernel(planes.data(), planes.shape(0), planes.shape(1), max_lag);
    });
    py::class_<SnrEstimator>(module, "SnrEstimator")
        .def(py::init([](const py::object& constellation, const py::object& probabilities,
                         bool carrier_locked, std::int64_t lags, bool refine) {
            return SnrEstimator(to_candidates(constellation, probabilities),
                                {carrier_locked, lags, refine});
        }))
        .def("estimate", &estimate_snr)
        .def_property_readonly("names", [](const SnrEstimator& estimator) {
            std::vector<std::string> names;
            for (const auto& candidate : estimator.candidates()) names.push_back(candidate.name());
            return names;
        });
});

}  // namespace
}  // namespace renyi::bindings
