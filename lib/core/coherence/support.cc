// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/coherence/support.h"

namespace renyi::coherence {
namespace {

/// Chance makes a cut, or a band, in about one cross-spectrum out of e^this.
constexpr double rarity = 6;
/// A chance band far from a true one would tilt the fit, so beside one that has this much more
/// evidence, every band must have it.
constexpr double extra_evidence = 5;
/// The end of a band is noise, unless it shows otherwise, where its level falls by this factor.
constexpr float quiet_end = 4;

}  // namespace

const std::vector<Stretch>& Support::find(const std::vector<std::complex<double>>& sums,
                                          const CrossSpectrum& cross,
                                          const std::vector<float>& levels, Stretch span) {
    d_levels = &levels;
    d_before.resize(sums.size() + 1);
    Totals total{};
    for (std::size_t j = 0; j < sums.size(); ++j) {
        // Each cell has an equal say, or the quiet ones beside a signal would cost nothing to add.
        if (cross.power(j) > 0)
            total = {
                total.sum + sums[j] * double{1 / std::sqrt(static_cast<float>(cross.power(j)))},
                total.variance + 1};
        d_before[j + 1] = total;
    }
    // Stretches of fewer than 16 bins have too few steps to pass, and do not count as tries.
    d_threshold = std::log1p(static_cast<double>(span.size() * cross.cell()) / 16) + rarity;
    d_shared.clear();
    split(span);
    const auto weak = [&](Stretch cells) { return evidence(cells) < d_threshold + extra_evidence; };
    if (!std::all_of(d_shared.begin(), d_shared.end(), weak)) {
        d_shared.erase(std::remove_if(d_shared.begin(), d_shared.end(), weak), d_shared.end());
    }
    return d_shared;
}

Support::Totals Support::totals(Stretch cells) const {
    const Totals &low = d_before[cells.first], &high = d_before[cells.stop];
    return {high.sum - low.sum, high.variance - low.variance};
}

double Support::evidence(Stretch cells) const {
    const Totals all = totals(cells);
    return all.variance > 0 ? std::norm(all.sum) / all.variance : 0;
}

/// Cuts out a stretch that differs from the rest, and goes on in the three pieces.
void Support::split(Stretch cells) {
    if (totals(cells).variance == 0) return;
    Stretch inner = most_different(cells);
    if (inner.size() == 0) {
        if (evidence(cells) <= d_threshold) return;
        inner = without_quiet_ends(cells);
    }
    if (inner.size() == cells.size()) return d_shared.push_back(cells);
    split({cells.first, inner.first});
    split(inner);
    split({inner.stop, cells.stop});
}

/// Against the upper quartile of the levels, so that a spur or a hump within the band is no matter.
Stretch Support::without_quiet_ends(Stretch cells) const {
    if (d_levels->empty()) return cells;
    const float* levels = d_levels->data();
    std::vector<float> ordered(levels + cells.first, levels + cells.stop);
    const auto quartile = ordered.begin() + static_cast<std::ptrdiff_t>(3 * ordered.size() / 4);
    std::nth_element(ordered.begin(), quartile, ordered.end());
    while (quiet_end * levels[cells.first] < *quartile) ++cells.first;
    while (quiet_end * levels[cells.stop - 1] < *quartile) --cells.stop;
    return cells;
}

/// Nothing, unless its coherence differs from the rest by more than chance.
Stretch Support::most_different(Stretch cells) const {
    const Totals all = totals(cells);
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
    return most > d_threshold ? best : Stretch{};
}

}  // namespace renyi::coherence
