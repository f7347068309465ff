// SPDX-License-Identifier: GPL-3.0-or-later
// SNR results cross into Python as a table of doubles: a row for each result, and a column for each
// of snr_fields. renyi._snr.table makes and reads such tables.
#pragma once

#include <renyi/snr_fields.h>

#include "binder.h"

namespace renyi::bindings {

inline void to_row(const SnrResult& result, double* row) {
    for_each_snr_field([&](auto field) {
        using Field = decltype(field);
        if constexpr (Field::kind == FieldKind::impairments) {
            *row++ = static_cast<double>((result.*Field::member).to_ulong());
        } else {
            *row++ = static_cast<double>(result.*Field::member);
        }
    });
}

inline SnrResult from_row(const double* row) {
    SnrResult result;
    for_each_snr_field([&](auto field) {
        auto& value = result.*decltype(field)::member;
        using Value = std::remove_reference_t<decltype(value)>;
        if constexpr (std::is_floating_point_v<Value>) {
            value = *row++;
        } else {
            value = static_cast<Value>(static_cast<std::int64_t>(*row++));
        }
    });
    return result;
}

/// Fills row i of `table` with `result_of(i)`, for each of `count` rows, without the GIL.
template <class ResultOf>
void fill_rows(const py::buffer& table, std::size_t count, ResultOf result_of) {
    const Array<double> rows(table, 2);
    if (rows.shape(0) != count || rows.shape(1) != snr_field_count) {
        throw py::type_error("table of the wrong size");
    }
    const py::gil_scoped_release release;
    for (std::size_t i = 0; i < count; ++i) to_row(result_of(i), rows.data() + i * snr_field_count);
}

}  // namespace renyi::bindings
