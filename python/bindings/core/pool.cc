// SPDX-License-Identifier: GPL-3.0-or-later
#include <renyi/pool.h>

#include "snr_rows.h"

namespace renyi::bindings {
namespace {

void add_rows(SnrPool& pool, const py::buffer& table) {
    const Array<const double> rows(table, 2);
    if (rows.shape(1) != snr_field_count) throw py::type_error("table of the wrong size");
    for (std::size_t i = 0; i < rows.shape(0); ++i) {
        pool.add(from_row(rows.data() + i * snr_field_count));
    }
}

/// Writes the result to a table of one row. Returns a byte per window that says whether it counted,
/// and the typical window.
std::pair<py::bytes, std::size_t> pooled_row(const SnrPool& pool, const py::buffer& table) {
    const PooledSnr pooled = pool.pooled();
    fill_rows(table, 1, [&](std::size_t) { return pooled.result; });
    return {std::string(pooled.counted.begin(), pooled.counted.end()), pooled.typical};
}

const Binder pool_binder([](py::module_& module) {
    py::class_<SnrPool>(module, "SnrPool")
        .def(py::init<>())
        .def("add", &add_rows)
        .def("pooled", &pooled_row);
});

}  // namespace
}  // namespace renyi::bindings
