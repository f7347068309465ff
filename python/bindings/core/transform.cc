// SPDX-License-Identifier: GPL-3.0-or-later
#include <renyi/transform.h>

#include "binder.h"

namespace renyi::bindings {
namespace {

const Binder transform_binder([](py::module_& module) {
    module.def("transform", [](const py::buffer& input, const py::buffer& output, bool inverse) {
        const Array<const std::complex<float>> from(input, 2);
        const Array<std::complex<float>> to(output, 2);
        if (from.size() != to.size()) throw std::invalid_argument("the arrays' sizes differ");
        const std::size_t size = from.shape(1);
        const py::gil_scoped_release release;
        for (std::size_t i = 0; i < from.shape(0); ++i) {
            transform(from.data() + i * size, to.data() + i * size, size, inverse);
        }
    });
});

}  // namespace
}  // namespace renyi::bindings
