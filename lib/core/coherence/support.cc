// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/coherence/support.h"

namespace renyi::coherence {
namespace {

/// Chance makes a cut, or a band, in about one cross-spectrum out of e^this.
constexpr double rarity = 6;

}  // namespace

const std::vector<Stretch>& Support::find(const std::vector<std::complex<double>>& sums,
                                          const CrossSpectrum& cross, Stretch span) {
    d_before.resize(sums.size() + 1);
    Totals total{};
    for (std::size_t j = 0; j < sums.size(); ++j) {
        // Each cell has an equal say, or the quiet ones beside a signal would cost nothing to add.
        if (cross.power(j) > 0)
            total = {total.sum + sums[j] / std::sqrt(cross.power(j)), total.variance + 1};
        d_before[j + 1] = total;
    }
    // Stretches of fewer than 16 bins have too few steps to pass, and do not count as tries.
    d_threshold = std::log1p(static_cast<double>(span.size() * cross.cell()) / 16) + rarity;
    d_shared.clear();
    split(span);
    return d_shared;
}

Support::Totals Support::totals(Stretch cells) const {
    const Totals &low = d_before[cells.first], &high = d_before[cells.stop];
    return {high.sum - low.sum, high.variance - low.variance};
}

/// Cuts out the stretch that differs most from the rest, and goes on in the three pieces.
void Support::split(Stretch cells) {
    const Totals all = totals(cells);
    if (all.variance == 0) return;
    const auto mean = all.sum / all.variance;
    Stretch best;
    double most = d_threshold / 2;
    const auto offer = [&](Stretch inner) {
        const Totals part = totals(inner);
        const double variance = part.variance * (all.variance - part.variance);
        const double excess = std::norm(part.sum - mean * part.variance) * all.variance;
        if (excess <= most * variance || variance == 0) return;
        most = excess / variance;
        best = inner;
    };
    for (std::size_t hop = 1; 2 * hop <= cells.size(); hop *= 2) {
        for (std::size_t first = cells.first; first + hop < cells.stop; first += hop) {
            offer({first, std::min(first + 2 * hop, cells.stop)});
        }
    }
    for (int round = 0; round < 2 && best.size() > 0; ++round) {
        for (std::size_t first = cells.first; first < best.stop; ++first) offer({first, best.stop});
        for (std::size_t stop = cells.stop; stop > best.first; --stop) offer({best.first, stop});
    }
    if (most > d_threshold) {
        for (const Stretch piece :
             {Stretch{cells.first, best.first}, best, Stretch{best.stop, cells.stop}}) {
            split(piece);
        }
    } else if (std::norm(all.sum) > d_threshold * all.variance) {
        d_shared.push_back(cells);
    }
}

}  // namespace renyi::coherence
