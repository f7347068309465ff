// SPDX-License-Identifier: GPL-3.0-or-later
#include <renyi/coherence.h>

#include <algorithm>

#include "binder.h"

namespace renyi::bindings {
namespace {

/// A batch of windows: one float array per channel, of shape (rows, samples) or, for complex data,
/// (rows, 2 * samples). Rows may have any stride, so that channels can be views of one array.
class ChannelRows {
public:
    ChannelRows(const std::vector<py::buffer>& channels, bool real) {
        for (const auto& channel : channels) {
            const auto& info = d_buffers.emplace_back(channel.request());
            if (info.format != py::format_descriptor<float>::format() || info.ndim != 2 ||
                info.strides[1] != sizeof(float) || info.shape != d_buffers[0].shape) {
                throw py::type_error("array of the wrong type, rank or layout");
            }
        }
        layout = {py::ssize_t(channels.size()), d_buffers.at(0).shape[1] / (real ? 1 : 2), real};
        d_row.resize(channels.size());
    }

    std::size_t size() const { return d_buffers[0].shape[0]; }

    const float* const* operator[](py::ssize_t row) {
        for (std::size_t c = 0; c < d_row.size(); ++c) {
            const auto* start = static_cast<const char*>(d_buffers[c].ptr);
            d_row[c] = reinterpret_cast<const float*>(start + row * d_buffers[c].strides[0]);
        }
        return d_row.data();
    }

    /// Throws unless `out` has `each` values for every row.
    template <class T>
    T* checked(const Array<T>& out, std::size_t each) const {
        if (out.size() != size() * each) throw py::type_error("output of the wrong size");
        return out.data();
    }

    ChannelLayout layout;

private:
    std::vector<py::buffer_info> d_buffers;
    std::vector<const float*> d_row;
};

void covariance_rows(const std::vector<py::buffer>& channels, bool real, const std::string& method,
                     const py::buffer& covariance) {
    ChannelRows rows(channels, real);
    const Array<std::complex<double>> matrices(covariance, 3);
    auto* matrix = rows.checked(matrices, channels.size() * channels.size());
    const py::gil_scoped_release release;
    CovarianceEstimator estimator(rows.layout, covariance_method(method));
    for (std::size_t row = 0; row < rows.size(); ++row) {
        const auto& result = estimator.estimate(rows[row]);
        matrix = std::copy(result.covariance.begin(), result.covariance.end(), matrix);
    }
}

/// Each row of `figures` gets the MSC, the generalized coherence, the rejected fraction, the
/// p-value, whether it is detected, the phases and the delays.
void coherence_rows(const std::vector<py::buffer>& channels, bool real, const std::string& method,
                    double pfa, double min_msc, std::int64_t max_delay,
                    const std::vector<std::vector<std::int64_t>>& groups,
                    const py::buffer& covariance, const py::buffer& figures) {
    ChannelRows rows(channels, real);
    const Array<std::complex<double>> matrices(covariance, 3);
    const Array<double> table(figures, 2);
    auto* matrix = rows.checked(matrices, channels.size() * channels.size());
    double* next = rows.checked(table, 5 + 2 * channels.size());
    const py::gil_scoped_release release;
    CoherenceEstimator estimator(rows.layout,
                                 {pfa, min_msc, covariance_method(method), max_delay, groups});
    for (std::size_t row = 0; row < rows.size(); ++row) {
        const auto& result = estimator.estimate(rows[row]);
        matrix = std::copy(result.covariance.begin(), result.covariance.end(), matrix);
        for (const double figure :
             {result.msc, result.generalized_coherence, result.rejected_fraction, result.pvalue,
              double(result.detected)}) {
            *next++ = figure;
        }
        next = std::copy(result.phase.begin(), result.phase.end(), next);
        next = std::copy(result.delay.begin(), result.delay.end(), next);
    }
}

const Binder coherence_binder([](py::module_& module) {
    module.attr("max_channels") = max_channels;
    module.def("covariance", &covariance_rows);
    module.def("coherence", &coherence_rows);
});

}  // namespace
}  // namespace renyi::bindings
