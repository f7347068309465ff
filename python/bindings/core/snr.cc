// SPDX-License-Identifier: GPL-3.0-or-later
#include <renyi/potential.h>
#include <renyi/symbol_fit.h>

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

/// Fills one row of `table`, and in `tracks` a row each for the symbols, residuals, gain and DC.
/// Returns the terms' powers, the thermal SNR and the checks.
template <class Fitter>
py::tuple write_fit(Fitter fitter, std::size_t count, const py::buffer& table,
                    const py::buffer& tracks) {
    const Array<std::complex<float>> rows(tracks, 2);
    if (rows.shape(0) != 4 || rows.shape(1) != count) {
        throw py::type_error("tracks of the wrong size");
    }
    SymbolFit fit;
    fill_rows(table, 1, [&](std::size_t) {
        fit = fitter();
        return fit.result;
    });
    auto* out = rows.data();
    for (const auto* row : {&fit.symbols, &fit.residuals, &fit.gain, &fit.dc}) {
        out = std::copy(row->begin(), row->end(), out);
    }
    py::dict checks;
    for (const CheckResult& check : fit.checks) {
        checks[check.name] = py::make_tuple(check.pvalue, check.effect_db, check.acted);
    }
    return py::make_tuple(fit.terms, fit.thermal_snr_db, checks);
}

py::tuple fit_symbols(SnrEstimator& estimator, const py::buffer& input, const py::buffer& table,
                      const py::buffer& tracks) {
    const Array<const std::complex<float>> samples(input, 1);
    return write_fit([&] { return estimator.fit(samples.data(), samples.size()); }, samples.size(),
                     table, tracks);
}

py::tuple fit_known(const py::buffer& input, const py::buffer& known, const py::buffer& table,
                    const py::buffer& tracks) {
    const Array<const std::complex<float>> samples(input, 1), sent(known, 1);
    if (sent.size() != samples.size()) throw py::type_error("known symbols of the wrong size");
    return write_fit(
        [&] { return DataAidedEstimator().fit(samples.data(), sent.data(), sent.size()); },
        sent.size(), table, tracks);
}

/// `known` has a row for each of `input`, or one for all.
void estimate_with_known(bool carrier_locked, const py::buffer& input, const py::buffer& known,
                         const py::buffer& table) {
    const Array<const std::complex<float>> rows(input, 2), sent(known, 2);
    const std::size_t count = rows.shape(1);
    if (sent.shape(1) != count || (sent.shape(0) != 1 && sent.shape(0) != rows.shape(0))) {
        throw py::type_error("known symbols of the wrong size");
    }
    DataAidedEstimator estimator(carrier_locked);
    fill_rows(table, rows.shape(0), [&](std::size_t i) {
        return estimator.estimate(rows.data() + i * count, sent.data() + i % sent.shape(0) * count,
                                  count);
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
    module.def("split_code_rate", [](const std::string& text) {
        const CodedName coded = split_code_rate(text);
        return py::make_tuple(coded.name, coded.numerator, coded.denominator);
    });
    module.def("mean_pair_kernel", [](const py::buffer& input, std::size_t max_lag) {
        const Array<const float> planes(input, 2);
        const py::gil_scoped_release release;
        return mean_pair_kernel(planes.data(), planes.shape(0), planes.shape(1), max_lag);
    });
    module.def("data_aided_snr", &estimate_with_known);
    module.def("fit_known", &fit_known);
    py::class_<SnrEstimator>(module, "SnrEstimator")
        .def(py::init([](const py::object& constellation, const py::object& probabilities,
                         bool carrier_locked, std::int64_t lags, bool refine) {
            return SnrEstimator(to_candidates(constellation, probabilities),
                                {carrier_locked, lags, refine});
        }))
        .def("estimate", &estimate_snr)
        .def("fit", &fit_symbols)
        .def("check_real", &SnrEstimator::check_real)
        .def_property_readonly("points",
                               [](const SnrEstimator& estimator) {
                                   std::vector<std::vector<std::complex<double>>> points;
                                   for (const auto& candidate : estimator.candidates())
                                       points.push_back(candidate.points());
                                   return points;
                               })
        .def_property_readonly("names", [](const SnrEstimator& estimator) {
            std::vector<std::string> names;
            for (const auto& candidate : estimator.candidates()) names.push_back(candidate.name());
            return names;
        });
});

}  // namespace
}  // namespace renyi::bindings
