// SPDX-License-Identifier: GPL-3.0-or-later
#include <renyi/smoother.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace renyi {

SnrSmoother::SnrSmoother(std::int64_t windows) : d_keep(windows > 1 ? 1 - 1.0 / windows : 0) {
    if (windows < 0) {
        throw std::invalid_argument("smoothing must be 0 (off) or a number of windows, not " +
                                    std::to_string(windows));
    }
}

SnrResult SnrSmoother::update(SnrResult result) {
    if (d_keep == 0 || !result.is_reading()) return result;
    if (result.status != SnrStatus::ok || result.constellation != d_constellation) d_weight = 0;
    if (result.status != SnrStatus::ok) return result;
    d_constellation = result.constellation;

    if (d_weight > 0) {
        // Page's test: chance trips it about once in 1000 windows, and a step of four standard
        // errors at once.
        constexpr double allowance = 1, limit = 3;
        const double surprise =
            (result.snr_db - d_snr_db) / std::sqrt(d_variance + result.std_db * d_std_db);
        d_above = std::max(0.0, d_above + surprise - allowance);
        d_below = std::max(0.0, d_below - surprise - allowance);
        if (std::max(d_above, d_below) > limit) d_weight = 0;
    }
    if (d_weight == 0) d_above = d_below = 0;

    // A weak signal that reads high by chance also gets a smaller error bar, by up to a factor of
    // two in 1.5 dB. Weighting by that part would bias the mean.
    double std_db = result.std_db;
    if (d_weight > 0) {
        const double explained = std::exp2(std::abs(result.snr_db - d_snr_db) / 1.5);
        std_db = std::clamp(d_std_db, std_db / explained, std_db * explained);
    }
    const double weight = 1 / (std_db * std_db);
    d_weight = d_keep * d_weight + weight;
    const double share = weight / d_weight;
    d_snr_db += share * (result.snr_db - d_snr_db);
    d_std_db += share * (result.std_db - d_std_db);
    d_power = (1 - share) * d_power + share * (result.signal_power + result.noise_power);
    d_variance = std::pow(1 - share, 2) * d_variance + share * share / weight;

    result.snr_db = d_snr_db;
    // A window's own bias, which grows as its variance, does not average out.
    result.std_db =
        std::min(d_std_db, std::hypot(std::sqrt(d_variance), 0.2 * d_std_db * d_std_db));
    result.noise_power = d_power / (1 + std::pow(10, d_snr_db / 10));
    result.signal_power = d_power - result.noise_power;
    return result;
}

}  // namespace renyi
