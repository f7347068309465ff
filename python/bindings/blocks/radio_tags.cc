// SPDX-License-Identifier: GPL-3.0-or-later
#include "blocks/radio_tags.h"

#include <gnuradio/filter/freq_xlating_fir_filter.h>
#include <pybind11/functional.h>

#include <optional>

#include "binder.h"

namespace renyi::bindings {
namespace {

template <class... Filters>
std::optional<double> center_of(const gr::block& block) {
    std::optional<double> center;
    const auto ask = [&](const auto* filter) {
        if (filter != nullptr) center = filter->center_freq();
    };
    (ask(dynamic_cast<const Filters*>(&block)), ...);
    return center;
}

std::vector<std::pair<std::string, double>> filters_before(const gr::block& block) {
    using namespace gr::filter;
    std::vector<std::pair<std::string, double>> filters;
    for (auto b = gr::renyi::upstream_of(block); b; b = gr::renyi::upstream_of(*b)) {
        const auto center = center_of<freq_xlating_fir_filter_ccc, freq_xlating_fir_filter_ccf,
                                      freq_xlating_fir_filter_fcc, freq_xlating_fir_filter_fcf,
                                      freq_xlating_fir_filter_scc, freq_xlating_fir_filter_scf>(*b);
        if (center) filters.emplace_back(b->alias(), *center);
    }
    return filters;
}

const Binder radio_tags_binder([](py::module_& module) {
    using gr::renyi::RadioTags;
    py::class_<RadioTags>(module, "_RadioTags")
        .def(py::init())
        .def("take", &RadioTags::take)
        .def("stamped", &RadioTags::stamped)
        .def("set_item_rate", &RadioTags::set_item_rate);
    module.def("_filters_before", &filters_before,
               "The alias and centre of each translating filter upstream of a running block.");
});

}  // namespace
}  // namespace renyi::bindings
