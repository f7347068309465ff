// SPDX-License-Identifier: GPL-3.0-or-later
#include "binder.h"

PYBIND11_MODULE(_blocks, module) {
    py::module_::import("gnuradio.gr");  // registers the base classes and PMTs
    renyi::bindings::Binder::bind_all(module);
}
