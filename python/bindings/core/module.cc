// SPDX-License-Identifier: GPL-3.0-or-later
#include <renyi/simd.h>

#include "binder.h"

PYBIND11_MODULE(_core, module) {
    module.def("simd_targets", &renyi::simd_targets);
    module.def("force_simd_target", &renyi::force_simd_target);
    renyi::bindings::Binder::bind_all(module);
}
