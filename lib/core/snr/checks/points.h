// SPDX-License-Identifier: GPL-3.0-or-later
// Whether the samples are spread over the points as the model says.
#pragma once

#include "core/snr/checks/histogram.h"
#include "core/snr/fit/fit.h"
#include "core/snr/fit/pass.h"

namespace renyi::snr {

/// Whether symbols of this mean power could be an even draw of points at unit power.
Finding check_power(double power, double samples, const Alphabet& alphabet);

class PointChecks {
public:
    /// The histogram of a stretch's aligned samples. With terms, it spends the last of `passes`.
    Finding check_shape(simd::Span aligned, const Fit& fit, const Stretch& stretch, Passes& passes);

    /// The histograms of samples that show no carrier, in the plane and along the radius.
    void check_rings(simd::Span flat, Fit& fit);

    /// The power of the decided symbols, and how often they are equal.
    void check_use(const Pass& pass, const Fit& fit, Stretch& stretch);

private:
    HistogramTest d_histogram;
    simd::Mixture d_mixture;
    simd::Planes d_decided;
    std::vector<float> d_values;
};

}  // namespace renyi::snr
