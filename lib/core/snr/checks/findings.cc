// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/snr/checks/findings.h"

#include <Eigen/Core>

#include "core/dsp/laws.h"

namespace renyi::snr {

Variation variation_of(const std::vector<float>& values) {
    constexpr std::size_t finest = 64, scales = 3;
    const std::size_t size = values.size();
    const auto all = Eigen::ArrayXf::Map(values.data(), size);
    Variation clearest;
    if (values.empty()) return clearest;
    const float mean = all.mean();
    clearest.mean = clearest.highest = mean;
    const double count = size, total = (all - mean).square().sum();
    if (size < 8 || !(total > 0)) return clearest;

    // The sums, about the mean, of the values before each edge of the finest parts.
    std::array<double, finest + 1> before{};
    for (std::size_t part = 0, i = 0; part < finest; ++part) {
        float sum = 0;
        for (; i < size * (part + 1) / finest; ++i) sum += values[i] - mean;
        before[part + 1] = before[part] + sum;
    }
    for (std::size_t parts = 4; parts <= std::min(finest, size / 2); parts *= 4) {
        double between = 0, highest = 0;
        for (std::size_t first = 0, step = finest / parts; first < finest; first += step) {
            const double sum = before[first + step] - before[first];
            const std::size_t length = size * (first + step) / finest - size * first / finest;
            between += sum * sum / length;
            highest = std::max(highest, sum / length);
        }
        const double within = std::max(total - between, 1e-9 * total) / (count - parts);
        if (between < (parts - 1) * within) continue;
        const double log_p = log_best_of(
            log_variance_ratio_tail(between / (parts - 1) / within, parts - 1, count - parts),
            scales);
        if (log_p >= clearest.log_p) continue;
        clearest = {log_p, std::max(0.0, between - (parts - 1) * within) / count, mean,
                    mean + highest};
    }
    return clearest;
}

}  // namespace renyi::snr
