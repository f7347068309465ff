// SPDX-License-Identifier: GPL-3.0-or-later
#include <renyi/potential.h>
#include <renyi/snr.h>

#include "constellations.h"

namespace renyi::bindings {
namespace {

/// Writes one row of numbers per window, in the order that renyi._snr reads them.
void estimate_snr(SnrEstimator& estimator, const py::buffer& input, const py::buffer& output) {
    const Array<const std::complex<float>> rows(input, 2);
    const Array<double> results(output, 2);
    const py::gil_scoped_release release;
    for (std::size_t i = 0; i < rows.shape(0); ++i) {
        const SnrResult r = estimator.estimate(rows.data() + i * rows.shape(1), rows.shape(1));
        const auto number = [](auto value) { return static_cast<double>(value); };
        const double values[] = {r.snr_db,
                                 r.std_db,
                                 r.signal_power,
                                 r.noise_power,
                                 number(r.status),
                                 number(r.constellation),
                                 r.frequency_offset,
                                 r.frequency_ambiguity,
                                 number(r.lags),
                                 number(r.refined),
                                 number(r.standing_still)};
        std::copy(std::begin(values), std::end(values), results.data() + i * results.shape(1));
    }
}

const Binder snr_binder([](py::module_& module) {
    module.attr("min_snr_db") = min_snr_db;
    module.attr("max_snr_db") = max_snr_db;
    module.attr("max_points") = max_points;
    py::list statuses;
    for (int i = 0; i <= static_cast<int>(SnrStatus::invalid); ++i) {
        statuses.append(to_string(static_cast<SnrStatus>(i)));
    }
    module.attr("snr_statuses") = statuses;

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
