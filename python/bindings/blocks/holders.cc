// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/basic_block.h>

#include "binder.h"

namespace renyi::bindings {
namespace {

const Binder holders_binder([](py::module_& module) {
    module.def(
        "_holders", [](const gr::basic_block& block) { return block.weak_from_this().use_count(); },
        "How many shared pointers hold a block, counting that of its Python wrapper.");
});

}  // namespace
}  // namespace renyi::bindings
