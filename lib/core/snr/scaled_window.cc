// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/snr/scaled_window.h"

#include <cmath>

namespace renyi::snr {
namespace {

/// Where impulses are put, in units of the RMS.
constexpr float impulse_place = 400;

/// Chance gives so large a mean once in 8000 windows.
bool is_significant(const simd::MeanAndPower& moments, std::size_t count) {
    return std::norm(moments.mean) * count > 9 * moments.variance();
}

}  // namespace

ScaledWindow::Content ScaledWindow::load(const std::complex<float>* x, std::size_t count,
                                         Limits limits) {
    d_limits = limits;
    d_source = x;
    d_count = count;
    d_source_unit = 1;
    d_has_impulses = false;
    d_moments = simd::moments(x, count);
    const bool floats_suffice = d_moments.power > 1e-25 && d_moments.power < 1e25 &&
                                d_moments.variance() > 0.01 * d_moments.power;
    if (floats_suffice && centre(is_significant(d_moments, count)) <= limits.peak)
        return Content::samples;

    const Content content = set_impulses_aside();
    if (content == Content::samples) centre(is_significant(d_moments, count));
    return content;
}

ScaledWindow::Content ScaledWindow::set_impulses_aside() {
    // Each round measures the samples that the last one kept, about the last one's mean.
    std::complex<double> mean;
    double variance = 0, bound = HUGE_VAL;
    std::size_t kept = 0;
    for (int round = 0; round < 64; ++round) {
        std::complex<double> sum;
        double energy = 0;
        std::size_t count = 0;
        for (std::size_t i = 0; i < d_count; ++i) {
            const auto deviation = std::complex<double>(d_source[i]) - mean;
            if (std::norm(deviation) > bound) continue;
            sum += deviation;
            energy += std::norm(deviation);
            ++count;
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
    if (variance <= 1e-15 * std::norm(mean) || kept < 16) return Content::constant;

    // A mean far beyond the data's own is dropped here, while the digits are still there.
    const double gain = 1 / std::sqrt(variance);
    const auto kept_mean = mean * std::min(gain, std::sqrt(2 * d_limits.mean / std::norm(mean)));
    const double far = impulse_place * std::sqrt(1 + std::norm(kept_mean));
    d_cleaned.resize(d_count);
    for (std::size_t i = 0; i < d_count; ++i) {
        const auto deviation = std::complex<double>(d_source[i]) - mean;
        d_cleaned[i] = std::norm(deviation) > bound ? far : deviation * gain + kept_mean;
    }
    d_source = d_cleaned.data();
    d_source_unit = variance;
    d_moments = {kept_mean, 1 + std::norm(kept_mean)};
    d_has_impulses = kept < d_count;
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

void ScaledWindow::set_aside(std::size_t begin, std::size_t end) {
    std::fill(d_planes.re() + begin, d_planes.re() + end, impulse_place);
    d_has_impulses = true;
}

void ScaledWindow::drop_impulses(simd::Planes& planes) {
    float *re = planes.re(), *im = planes.im();
    std::size_t kept = 0;
    for (std::size_t i = 0; i < planes.span().size; ++i) {
        re[kept] = re[i];
        im[kept] = im[i];
        kept += re[i] * re[i] + im[i] * im[i] < impulse_place * impulse_place / 16 ? 1 : 0;
    }
    planes.resize(kept);
}

}  // namespace renyi::snr
