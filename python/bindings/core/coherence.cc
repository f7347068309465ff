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

/// Each row of `figures` gets the coherence figures, the status, whether it is detected, the
/// reference, the number of bands, and the bands. Each of `per_channel` gets the channel figures,
/// the delays, and whether each channel is detected.
void coherence_rows(const std::vector<py::buffer>& channels, bool real, const std::string& method,
                    double pfa, double min_msc, std::int64_t max_delay,
                    const std::vector<std::vector<std::int64_t>>& groups,
                    double max_frequency_offset, std::int64_t reference,
                    const std::vector<Band>& exclude, const py::buffer& covariance,
                    const py::buffer& figures, const py::buffer& per_channel) {
    ChannelRows rows(channels, real);
    const Array<std::complex<double>> matrices(covariance, 3);
    const Array<double> table(figures, 2), channel_table(per_channel, 3);
    auto* matrix = rows.checked(matrices, channels.size() * channels.size());
    double* next = rows.checked(table, coherence_figures.size() + 4 + 2 * max_bands);
    double* each =
        rows.checked(channel_table, (coherence_channel_figures.size() + 2) * channels.size());
    const py::gil_scoped_release release;
    CoherenceEstimator estimator(rows.layout, {pfa, min_msc, covariance_method(method), max_delay,
                                               groups, max_frequency_offset, reference, exclude});
    for (std::size_t row = 0; row < rows.size(); ++row) {
        const auto& result = estimator.estimate(rows[row]);
        matrix = std::copy(result.covariance.begin(), result.covariance.end(), matrix);
        for (const auto& [name, figure] : coherence_figures) *next++ = result.*figure;
        for (const double value : {double(result.status), double(result.detected),
                                   double(result.reference), double(result.bands.size())}) {
            *next++ = value;
        }
        for (const Band& band : result.bands) next = std::copy(band.begin(), band.end(), next);
        next = std::fill_n(next, 2 * (max_bands - result.bands.size()), NAN);
        for (const auto& [name, figure] : coherence_channel_figures) {
            each = std::copy((result.*figure).begin(), (result.*figure).end(), each);
        }
        each = std::copy(result.delay.begin(), result.delay.end(), each);
        each = std::copy(result.channel_detected.begin(), result.channel_detected.end(), each);
    }
}

template <class Fields>
std::vector<std::string> names_of(const Fields& fields) {
    std::vector<std::string> names;
    names.reserve(fields.size());
    for (const auto& field : fields) names.emplace_back(field.first);
    return names;
}

const Binder coherence_binder([](py::module_& module) {
    module.attr("max_channels") = max_channels;
    module.attr("max_bands") = max_bands;
    module.attr("coherence_statuses") = coherence_status_names;
    module.attr("coherence_figures") = names_of(coherence_figures);
    module.attr("coherence_channel_figures") = names_of(coherence_channel_figures);
    module.def("covariance", &covariance_rows);
    module.def("coherence", &coherence_rows);
});

}  // namespace
}  // namespace renyi::bindings
