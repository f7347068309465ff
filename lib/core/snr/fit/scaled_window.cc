// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/snr/fit/scaled_window.h"

#include <renyi/windower.h>

#include <Eigen/Core>
#include <cmath>
#include <numeric>

namespace renyi::snr {
namespace {

/// Chance gives so large a mean once in 8000 windows.
bool is_significant(const simd::MeanAndPower& moments, std::size_t count) {
    return std::norm(moments.mean) * count > 9 * moments.variance();
}

}  // namespace

ScaledWindow::Content ScaledWindow::load(const std::complex<float>* x, std::size_t count,
                                         Limits limits) {
    d_limits = limits;
    d_input = d_source = x;
    d_count = count;
    d_source_unit = 1;
    d_dropped_mean = 0;
    d_impulses = d_in_gaps = 0;
    d_aside_before.clear();
    d_moments = simd::moments(x, count);
    const bool floats_suffice = d_moments.power > 1e-25 && d_moments.power < 1e25 &&
                                d_moments.variance() > 0.01 * d_moments.power;
    if (floats_suffice && centre(is_significant(d_moments, count)) <= limits.peak)
        return Content::samples;
    return leave_out({});
}

ScaledWindow::Content ScaledWindow::leave_out(const std::vector<Run>& gaps) {
    const Content content = set_impulses_aside(gaps);
    if (content != Content::samples) return content;
    centre(is_significant(d_moments, d_count - d_in_gaps));
    count_aside();
    return content;
}

ScaledWindow::Content ScaledWindow::set_impulses_aside(const std::vector<Run>& gaps) {
    std::vector<Run> between{{0, d_count}};
    d_in_gaps = 0;
    for (const Run gap : gaps) {
        between.back().end = gap.begin;
        between.push_back({gap.end, d_count});
        d_in_gaps += gap.size();
    }
    // Each round measures the samples that the last one kept, about the last one's mean.
    std::complex<double> mean;
    double variance = 0, bound = HUGE_VAL;
    std::size_t kept = 0;
    for (int round = 0; round < 64; ++round) {
        std::complex<double> sum;
        double energy = 0;
        std::size_t count = 0;
        for (const Run run : between) {
            for (std::size_t i = run.begin; i < run.end; ++i) {
                const auto deviation = std::complex<double>(d_input[i]) - mean;
                if (std::norm(deviation) > bound) continue;
                sum += deviation;
                energy += std::norm(deviation);
                ++count;
            }
        }
        if (!std::isfinite(energy)) return Content::not_finite;
        if (count == 0) return Content::constant;
        const auto shift = sum / static_cast<double>(count);
        const bool settled = count == kept && std::norm(shift) <= variance;
        mean += shift;
        // Rounding leaves a variance this uncertain when the mean has just moved far.
        variance = std::max(energy / count - std::norm(shift), 1e-13 * std::norm(shift));
        bound = d_limits.peak * variance;
        kept = count;
        if (settled) break;
    }
    if (variance <= 1e-15 * std::norm(mean) ||
        2 * kept < std::min<std::size_t>(d_count, min_window))
        return Content::constant;

    // A mean far beyond the data's own is dropped here, while the digits are still there.
    const double gain = 1 / std::sqrt(variance);
    const auto kept_mean = mean * std::min(gain, std::sqrt(2 * d_limits.mean / std::norm(mean)));
    const double far = aside_place * std::sqrt(1 + std::norm(kept_mean));
    d_cleaned.assign(d_count, far);
    for (const Run run : between) {
        for (std::size_t i = run.begin; i < run.end; ++i) {
            const auto deviation = std::complex<double>(d_input[i]) - mean;
            if (std::norm(deviation) <= bound) d_cleaned[i] = deviation * gain + kept_mean;
        }
    }
    d_impulses = d_count - d_in_gaps - kept;
    d_dropped_mean = mean - kept_mean / gain;
    d_source = d_cleaned.data();
    d_source_unit = variance;
    d_moments = {kept_mean, 1 + std::norm(kept_mean)};
    return Content::samples;
}

float ScaledWindow::centre(bool remove_mean) {
    d_centred = remove_mean;
    d_planes.resize(d_count);
    const float peak =
        simd::split(d_source, d_count, std::complex<float>(remove_mean ? d_moments.mean : 0),
                    std::sqrt(d_source_unit / unit()), d_planes.re(), d_planes.im());
    d_planes.pad();
    return peak;
}

bool ScaledWindow::mean_in_doubt() const {
    return d_centred && std::norm(d_moments.mean) < d_limits.mean * d_moments.variance();
}

double ScaledWindow::unit() const {
    return d_source_unit * (d_centred ? d_moments.variance() : d_moments.power);
}

simd::MeanAndPower ScaledWindow::moments() const {
    return {d_centred ? 0 : d_moments.mean / std::sqrt(d_moments.power), 1};
}

std::complex<double> ScaledWindow::removed_mean() const {
    return d_dropped_mean + (d_centred ? d_moments.mean * std::sqrt(d_source_unit) : 0);
}

void ScaledWindow::set_aside(const std::vector<Run>& runs) {
    for (const Run run : runs) std::fill_n(d_planes.re() + run.begin, run.size(), aside_place);
    count_aside();
}

void ScaledWindow::count_aside() {
    const float* re = d_planes.re();
    d_aside_before.assign(simd::blocks_in(d_count) + 1, 0);
    for (std::size_t i = 0; i < d_count; ++i) {
        d_aside_before[i / simd::block + 1] += re[i] * re[i] > aside_power ? 1 : 0;
    }
    std::partial_sum(d_aside_before.begin(), d_aside_before.end(), d_aside_before.begin());
}

std::size_t aside_in(simd::Span x) {
    return (Eigen::ArrayXf::Map(x.re, x.size).square() > aside_power).count();
}

void close_up(simd::Planes& planes) {
    const simd::Span x = planes.span();
    if (x.size == 0 ||
        (Eigen::ArrayXf::Map(x.re, x.size).square() + Eigen::ArrayXf::Map(x.im, x.size).square())
                .maxCoeff() < aside_power)
        return;
    float *re = planes.re(), *im = planes.im();
    std::size_t kept = 0;
    for (std::size_t i = 0; i < planes.span().size; ++i) {
        re[kept] = re[i];
        im[kept] = im[i];
        kept += re[i] * re[i] + im[i] * im[i] < aside_power ? 1 : 0;
    }
    planes.resize(kept);
}

}  // namespace renyi::snr
