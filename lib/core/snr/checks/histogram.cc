// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/snr/checks/histogram.h"

#include <Eigen/Core>
#include <numeric>

namespace renyi::snr {
namespace {

/// Cells are merged in fours twice, to see broad misfits as well as fine ones.
constexpr int scales = 3, coarsest = 1 << (scales - 1);
constexpr int most_side = 128;

constexpr int batch = 256;
using Batch = Eigen::Array<float, batch, 1>;

/// Evenly spread values from 0 to 1. Added to the samples, they keep a converter's grid from
/// beating with the cells.
Batch dither(double step) {
    const Eigen::ArrayXd values = Eigen::ArrayXd::LinSpaced(batch, 0, batch - 1) * step + 0.5;
    return (values - values.floor()).cast<float>();
}

void merge_cells(std::vector<float>& cells, int side) {
    const int half = side / 2;
    for (int row = 0; row < half; ++row) {
        for (int column = 0; column < half; ++column) {
            const float* corner = &cells[2 * (row * side + column)];
            cells[row * half + column] = corner[0] + corner[1] + corner[side] + corner[side + 1];
        }
    }
}

/// Adds up the cells that a half turn, or each quarter turn, brings together.
void fold(const std::vector<float>& cells, int side, bool quarters, std::vector<float>& folded) {
    const int half = side / 2, last = side * side - 1, width = quarters ? (side + 1) / 2 : side;
    folded.resize(half * width);
    for (int row = 0; row < half; ++row) {
        for (int column = 0; column < width; ++column) {
            const int here = row * side + column, turned = column * side + side - 1 - row;
            folded[row * width + column] = cells[here] + cells[last - here] +
                                           (quarters ? cells[turned] + cells[last - turned] : 0);
        }
    }
}

}  // namespace

void HistogramTest::count(simd::Span x, int side, double cell) {
    // The inverse powers of the plastic number cover a square most evenly.
    static const Batch along = dither(0.7548776662), across = dither(0.5698402910);
    d_counts.assign(side * side + 1, 0);  // the last takes what lies outside
    const auto scale = static_cast<float>(1 / cell), shift = (side - 1) / 2.0F;
    const auto limit = static_cast<float>(side);
    std::array<int, batch> cells{};
    for (std::size_t begin = 0; begin < x.size; begin += batch) {
        const int size = static_cast<int>(std::min<std::size_t>(batch, x.size - begin));
        for (int i = 0; i < size; ++i) {
            const float column = x.re[begin + i] * scale + shift + along[i];
            const float row = x.im[begin + i] * scale + shift + across[i];
            const bool inside = std::min(row, column) >= 0 && std::max(row, column) < limit;
            cells[i] =
                inside ? static_cast<int>(row) * side + static_cast<int>(column) : side * side;
        }
        for (int i = 0; i < size; ++i) ++d_counts[cells[i]];
    }
}

void HistogramTest::expect(const Density& density, int symmetry, int side, double cell) {
    // The density is worked out only for the cells that no turn brings together.
    const bool halves = symmetry % 2 == 0, quarters = symmetry % 4 == 0;
    const int rows = halves ? side / 2 : side, width = quarters ? side / 2 : side;
    const std::size_t padded = simd::blocks_in(rows * width) * simd::block;
    d_centres.resize(padded);
    d_centres.clear();
    for (int row = 0; row < rows; ++row) {
        for (int column = 0; column < width; ++column) {
            d_centres.re()[row * width + column] = (column - (side - 1) / 2.0) * cell;
            d_centres.im()[row * width + column] = (row - (side - 1) / 2.0) * cell;
        }
    }
    d_folded_expected.resize(padded);
    // The cell and the dither each blur both axes by a twelfth of the cell's area.
    density(d_centres.span(), cell * cell / 3, d_folded_expected.data());
    d_expected.resize(side * side);
    for (int row = 0, last = side * side - 1; row < rows; ++row) {
        for (int column = 0; column < width; ++column) {
            const int here = row * side + column, turned = column * side + side - 1 - row;
            const float value = d_expected[here] = d_folded_expected[row * width + column];
            if (halves) d_expected[last - here] = value;
            if (quarters) d_expected[turned] = d_expected[last - turned] = value;
        }
    }
}

Misfit HistogramTest::run(simd::Span x, int symmetry, bool has_image, double extent, double detail,
                          const Density& density) {
    const double deviation = std::sqrt(detail / 2);
    const double wanted =
        std::min({2 * extent / deviation, 1.5 * std::sqrt(x.size), 1.0 * most_side});
    int side = coarsest * static_cast<int>(std::ceil(wanted / coarsest));
    const double cell = 2 * extent / side;
    // The density at a wider cell's centre would not give its share.
    if (cell > 1.5 * deviation) return {};

    count(x, side, cell);
    expect(density, has_image ? std::gcd(symmetry, 2) : symmetry, side, cell);
    const auto map = [&](std::vector<float>& cells) {
        return Eigen::ArrayXf::Map(cells.data(), side * side);
    };
    const double samples = map(d_counts).sum();
    map(d_expected) *= samples / (map(d_expected).sum() + 1e-30);

    Misfit worst;
    for (int scale = 0; scale < scales; ++scale) {
        const Misfit misfit = pearson(d_counts.data(), d_expected.data(), side * side, samples);
        if (misfit.log_p < worst.log_p) worst = misfit;
        if (symmetry % 2 == 0) {
            fold(d_counts, side, symmetry % 4 == 0, d_folded_counts);
            fold(d_expected, side, symmetry % 4 == 0, d_folded_expected);
            const Misfit pooled = pearson(d_folded_counts.data(), d_folded_expected.data(),
                                          d_folded_counts.size(), samples);
            if (pooled.log_p < worst.log_p) worst = pooled;
        }
        merge_cells(d_counts, side);
        merge_cells(d_expected, side);
        side /= 2;
    }
    return {log_best_of(worst.log_p, 2 * scales), worst.divergence};
}

}  // namespace renyi::snr
