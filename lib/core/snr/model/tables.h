// SPDX-License-Identifier: GPL-3.0-or-later
// What the SNR tables have in common.
#pragma once

#include <renyi/constellation.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <mutex>
#include <vector>

namespace renyi::snr {

/// 10 log10(x) is this times ln(x).
inline constexpr double db_per_log = 10 / M_LN10;

inline double from_db(double db) {
    return std::exp(db / db_per_log);
}

inline double to_db(double ratio) {
    return db_per_log * std::log(ratio);
}

/// The noise's share of the total power.
inline double noise_share(double snr_db) {
    return 1 / (1 + from_db(snr_db));
}

/// One method's reading, with powers in the units of the samples that it was given.
struct Estimate {
    double signal = 0;
    double noise = 1;
    double std_db = 0;

    double snr_db() const { return to_db(signal / noise); }
};

/// Equally spaced SNRs.
struct Grid {
    double first_db;
    double step_db;
    int size;

    double at(double index) const { return first_db + step_db * index; }
    /// Within the grid whatever the argument, NaN included.
    double position(double snr_db) const {
        return std::min(size - 1.0, std::max(0.0, (snr_db - first_db) / step_db));
    }
    int nearest(double snr_db) const { return static_cast<int>(std::lround(position(snr_db))); }
};

/// A table whose rows are each made on first use, from any thread. A link visits few SNRs, so a
/// new constellation is ready at once.
template <class Row>
class LazyRows {
public:
    explicit LazyRows(int size) : d_rows(size), d_made(size) {}

    template <class Make>
    const Row& get(int index, Make&& make) const {
        std::call_once(d_made[index], [&] { d_rows[index] = make(); });
        return d_rows[index];
    }

private:
    mutable std::vector<Row> d_rows;
    mutable std::vector<std::once_flag> d_made;
};

/// Gauss-Hermite quadrature for one axis of complex noise of unit power. Weights sum to 1.
struct Quadrature {
    explicit Quadrature(int order);

    std::vector<double> nodes;
    std::vector<double> weights;
};

struct WeightedPoint {
    std::complex<double> point;
    double probability;
};

/// Points that stand for all others under the constellation's rotations and mirrors, in averages
/// that those leave unchanged. More than `most` are thinned evenly by radius.
std::vector<WeightedPoint> representatives(const Constellation& constellation, std::size_t most);

}  // namespace renyi::snr
