// SPDX-License-Identifier: GPL-3.0-or-later
#include <renyi/snr_fields.h>

#include "binder.h"

namespace renyi::bindings {
namespace {

const char* kind_name(FieldKind kind) {
    constexpr const char* names[] = {"number", "level", "power",       "count",    "flag",
                                     "status", "cause", "impairments", "candidate"};
    return names[static_cast<int>(kind)];
}

/// What `words` gives for each of an enum's `count` values.
template <class Enum>
py::list listed(int count, const char* (*words)(Enum)) {
    py::list list;
    for (int i = 0; i < count; ++i) list.append(words(static_cast<Enum>(i)));
    return list;
}

const Binder snr_fields_binder([](py::module_& module) {
    py::list fields;
    for_each_snr_field([&](auto field) {
        fields.append(py::make_tuple(field.name, kind_name(field.kind), field.meaning));
    });
    module.attr("snr_fields") = fields;
    module.attr("snr_statuses") =
        listed<SnrStatus>(static_cast<int>(SnrStatus::invalid) + 1, to_string);
    module.attr("snr_causes") = listed<SnrCause>(snr_cause_count, to_string);
    module.attr("snr_cause_words") = listed<SnrCause>(snr_cause_count, describe);
    module.attr("impairments") = listed<Impairment>(impairment_count, to_string);
});

}  // namespace
}  // namespace renyi::bindings
