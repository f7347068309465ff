// SPDX-License-Identifier: GPL-3.0-or-later
#include "binder.h"
#include "blocks/snr_messages.h"

namespace renyi::bindings {
namespace {

const Binder messages_binder([](py::module_& module) {
    module.def(
        "_points_in",
        [](const pmt::pmt_t& message) { return gr::renyi::to_candidates(message).at(0).points(); },
        "The points of the constellation in a message. Python can't open a constellation "
        "object's.");
});

}  // namespace
}  // namespace renyi::bindings
