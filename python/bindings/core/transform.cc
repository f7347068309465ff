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
    module.def("periodograms", [](const py::buffer& input, const py::buffer& taper,
                                  const py::buffer& output) {
        const Array<const std::complex<float>> samples(input, 1);
        const Array<const float> window(taper, 1);
        const Array<float> powers(output, 2);
        const std::size_t size = window.size(), frames = powers.shape(0), bins = powers.shape(1);
        if (size < 2 || bins > size || (frames + 1) * (size / 2) > samples.size()) {
            throw std::invalid_argument("the frames do not fit the samples");
        }
        const py::gil_scoped_release release;
        periodograms(samples.data(), window.data(), size, frames, bins, powers.data());
    });
});

}  // namespace
}  // namespace renyi::bindings
