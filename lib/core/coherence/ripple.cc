// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/coherence/ripple.h"

#include <Eigen/Core>
#include <algorithm>

namespace renyi::coherence {
namespace {

/// A gain takes at least this many samples over a cycle.
constexpr std::size_t shortest_period = 16;
/// A ripple has this many times more power along the DC than across it, both in its own bins and in
/// those nearby. Noise has in about one bin out of 2,000.
constexpr double lopsided = 5;
constexpr Eigen::Index own_bins = 3, nearby_bins = 16;

/// Adds a vote to each bin above 0 Hz that holds a ripple.
void vote(const Spectrum& spectrum, std::complex<double> dc, bool stepped,
          std::vector<int>& votes) {
    const Grid& grid = spectrum.grid();
    const auto count = static_cast<Eigen::Index>(votes.size());
    const Complex back(std::conj(dc) / std::abs(dc));
    Eigen::ArrayXd along = Eigen::ArrayXd::Zero(count + nearby_bins), across = along;
    for (std::size_t s = 0; s < grid.segments; ++s) {
        const Complex* x = spectrum.raw(s);
        for (Eigen::Index k = 1; k < along.size(); ++k) {
            const Complex above = x[k] * back, below = std::conj(x[grid.size - k] * back);
            along[k] += std::norm(above + below);
            across[k] += std::norm(above - below);
        }
    }
    // A gain is never negative, so its ripple has less power than the DC.
    const double dc_power = 2 * std::norm(dc) * static_cast<double>(grid.size * grid.samples);
    if (along.sum() - across.sum() > dc_power) return;
    // Steps that were too small or too close to take out leave a little in every low bin.
    Eigen::Index smeared = 0;
    for (Eigen::Index width = nearby_bins / 2; stepped && width <= count; width *= 2) {
        const double chance = std::sqrt(2 / static_cast<double>(width * grid.segments));
        if (along.head(width).sum() > (1 + chance) * across.head(width).sum()) smeared = width;
    }
    for (Eigen::Index k = 1; k < count; ++k) {
        const double nearby =
            across.segment<nearby_bins>(std::max<Eigen::Index>(k - nearby_bins / 2, 1)).mean();
        if (k < smeared || along.segment<own_bins>(k - 1).mean() >
                               lopsided * std::max(across.segment<own_bins>(k - 1).mean(), nearby))
            ++votes[k];
    }
}

}  // namespace

std::vector<Band> gain_ripples(const Channels& channels, const std::vector<Spectrum>& spectra,
                               const std::vector<std::vector<std::size_t>>& dc_steps) {
    bool plain = true;
    for (std::size_t c = 0; c < spectra.size(); ++c)
        plain &= spectra[c].flat() && dc_steps[c].empty();
    if (plain) return {};
    std::vector<std::size_t> suspects;
    for (std::size_t c = 0; c < spectra.size(); ++c) {
        if (std::norm(channels.dc(c)) > harmless_dc) suspects.push_back(c);
    }
    if (suspects.size() < 2) return {};
    const std::size_t size = spectra[0].grid().size;
    std::vector<int> votes(size / shortest_period);
    for (const std::size_t c : suspects)
        vote(spectra[c], channels.dc(c), !dc_steps[c].empty(), votes);
    std::vector<Band> bands;
    for (std::size_t k = 1; k < votes.size(); ++k) {
        if (votes[k] < 2) continue;
        const double frequency = static_cast<double>(k) / static_cast<double>(size);
        bands.push_back({frequency, frequency});
        bands.push_back({-frequency, -frequency});
    }
    return bands;
}

}  // namespace renyi::coherence
