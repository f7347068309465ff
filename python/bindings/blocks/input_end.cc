// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/block.h>
#include <gnuradio/block_detail.h>
#include <gnuradio/buffer_reader.h>

#include "binder.h"

namespace renyi::bindings {
namespace {

const Binder input_end_binder([](py::module_& module) {
    module.def(
        "_items_to_end",
        [](const gr::block& block) {
            const auto reader = block.detail()->input(0);
            const gr::thread::scoped_lock lock(*reader->mutex());
            return reader->done() ? reader->items_available() : -1;
        },
        "The items left at a running block's first input once that has ended, or else -1.");
});

}  // namespace
}  // namespace renyi::bindings
