// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <pybind11/complex.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <vector>

namespace py = pybind11;

namespace renyi::bindings {

/// Each file of a module declares one static Binder, whose function adds that file's names.
struct Binder {
    using Function = void (*)(py::module_&);

    explicit Binder(Function function) { all().push_back(function); }

    static void bind_all(py::module_& module) {
        for (const auto function : all()) function(module);
    }

private:
    static std::vector<Function>& all() {
        static std::vector<Function> functions;
        return functions;
    }
};

/// A C-contiguous NumPy array of T. It stands in for py::array_t, which in pybind11 2.10 gives
/// wrong values under NumPy 2. A const T reads; any other T writes to an array made in Python.
template <class T>
class Array {
public:
    Array(const py::buffer& buffer, py::ssize_t dimensions)
        : d_info(buffer.request(!std::is_const_v<T>)) {
        if (!py::detail::compare_buffer_info<std::remove_const_t<T>>::compare(d_info) ||
            d_info.ndim != dimensions || PyBuffer_IsContiguous(d_info.view(), 'C') == 0) {
            throw py::type_error("array of the wrong type, rank or layout");
        }
    }

    T* data() const { return static_cast<T*>(d_info.ptr); }
    std::size_t size() const { return d_info.size; }
    std::size_t shape(std::size_t axis) const { return d_info.shape[axis]; }

private:
    py::buffer_info d_info;
};

}  // namespace renyi::bindings
