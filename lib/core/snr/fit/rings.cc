// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/snr/fit/rings.h"

#include <map>

namespace renyi::snr {
namespace {

constexpr std::size_t most_rings = 3, most_symbols = 64;
/// What amplifiers do, in radians RMS: the outer ring's turn against the inner, and the middle
/// ring's departure from a turn that is linear in the power.
constexpr double usual_turn = 0.5, usual_bend = 0.035;

struct Ring {
    double power;
    int order;  ///< it is unchanged by a turn of 1 / order of a cycle
    std::complex<double> gain;
};

int order_of(const std::vector<std::complex<float>>& points) {
    for (int order = points.size(); order > 1; --order) {
        const auto turn = std::polar<float>(1, 2 * M_PI / order);
        const auto has_image = [&](auto point) {
            return std::any_of(points.begin(), points.end(),
                               [&](auto other) { return std::norm(other - point * turn) < 1e-5; });
        };
        if (std::all_of(points.begin(), points.end(), has_image)) return order;
    }
    return 1;
}

double surprise_of(const std::vector<Ring>& rings) {
    const auto turn = [&](int r) { return std::arg(rings[r].gain / rings[r - 1].gain); };
    if (rings.size() == 2) return std::pow(turn(1) / usual_turn, 2);
    const double whole = turn(1) + turn(2);
    const double share = (rings[1].power - rings[0].power) / (rings[2].power - rings[0].power);
    return std::pow(whole / usual_turn, 2) + std::pow((turn(1) - share * whole) / usual_bend, 2);
}

/// The polynomial in the power through the rings' gains, by divided differences.
Eigen::Vector4cd warp_through(const std::vector<Ring>& rings, std::complex<double> image) {
    const auto slope = [&](int r) {
        return (rings[r].gain - rings[r - 1].gain) / (rings[r].power - rings[r - 1].power);
    };
    const auto bend =
        rings.size() == 2 ? 0 : (slope(2) - slope(1)) / (rings[2].power - rings[0].power);
    const auto linear = slope(1) - bend * (rings[0].power + rings[1].power);
    return {rings[0].gain - rings[0].power * (linear + bend * rings[0].power), image, linear, bend};
}

}  // namespace

std::vector<RingWarp> like_warps(const std::vector<simd::Mixture::Point>& symbols,
                                 const Eigen::Vector4cd& warp) {
    if (symbols.size() > most_symbols) return {};
    std::map<long, std::vector<std::complex<float>>> by_power;
    for (const auto& symbol : symbols) {
        const std::complex<float> s(symbol.re, symbol.im);
        by_power[std::lround(std::norm(s) * 99)].push_back(s);
    }
    if (by_power.size() < 2 || by_power.size() > most_rings) return {};
    std::vector<Ring> rings;
    int choices = 1;
    for (const auto& [key, points] : by_power) {
        const double power = std::norm(points[0]);
        rings.push_back({power, order_of(points), warp[0] + power * (warp[2] + power * warp[3])});
        choices *= rings.back().order;
    }

    std::vector<RingWarp> all;
    std::vector<Ring> turned = rings;
    for (int choice = 0; choice < choices; ++choice) {
        for (int r = 0, rest = choice; r < static_cast<int>(rings.size());
             rest /= rings[r++].order) {
            turned[r].gain = rings[r].gain * std::polar(1.0, 2 * M_PI * rest / rings[r].order);
        }
        all.push_back({warp_through(turned, warp[1]), surprise_of(turned), choice == 0});
    }
    // The same warp comes once for each turn of the whole, and the one as given goes first.
    all[0].surprise -= 1e-6;
    std::sort(all.begin(), all.end(), [](auto& a, auto& b) { return a.surprise < b.surprise; });
    constexpr double unbelievable = 9;  // three standard deviations
    const double most = all[0].surprise + unbelievable;
    all.erase(std::find_if(all.begin(), all.end(), [&](auto& one) { return one.surprise > most; }),
              all.end());
    return all;
}

}  // namespace renyi::snr
