// SPDX-License-Identifier: GPL-3.0-or-later
#include <renyi/windower.h>

#include <cstring>

#include "binder.h"

namespace renyi::bindings {
namespace {

/// Feeds the byte rows of `input` from item `first` on, and copies whole windows to `output`, of
/// shape (windows, channels, bytes), until it is full. Returns the next item and the offsets.
py::tuple cut_windows(Windower& windower, const std::vector<py::buffer>& input, std::size_t first,
                      const py::buffer& output) {
    const Array<std::uint8_t> windows(output, 3);
    const std::size_t bytes = windows.shape(2);
    std::vector<const void*> channels;
    std::size_t end = SIZE_MAX;
    for (const auto& buffer : input) {
        const Array<const std::uint8_t> channel(buffer, 1);
        channels.push_back(channel.data());
        end = std::min(end, channel.size() / (bytes / windower.window()));
    }
    std::vector<std::uint64_t> offsets;
    std::uint8_t* to = windows.data();
    while (first < end && offsets.size() < windows.shape(0)) {
        first = windower.feed(channels.data(), first, end);
        if (!windower.ready()) break;
        offsets.push_back(windower.offset());
        for (std::size_t c = 0; c < channels.size(); ++c, to += bytes) {
            std::memcpy(to, windower.data<std::uint8_t>(c), bytes);
        }
    }
    return py::make_tuple(first, offsets);
}

const Binder windower_binder([](py::module_& module) {
    module.attr("min_window") = min_window;
    module.attr("max_window") = max_window;
    py::class_<Windower>(module, "Windower")
        .def(py::init<std::int64_t, std::int64_t, std::size_t, std::size_t>())
        .def("cut", &cut_windows)
        .def("restart", &Windower::restart)
        .def("reshape", &Windower::reshape)
        .def_property_readonly("position", &Windower::position)
        .def_property_readonly("window", &Windower::window)
        .def_property_readonly("hop", &Windower::hop);
});

}  // namespace
}  // namespace renyi::bindings
