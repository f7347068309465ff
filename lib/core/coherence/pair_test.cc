// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/coherence/pair_test.h"

#include <renyi/transform.h>

#include <numeric>

namespace renyi::coherence {
namespace {

/// A walk of fewer bins can't reach the evidence that a search over so many bands asks for.
constexpr std::size_t narrowest_band = 32;
/// The most candidates of one search that are confirmed.
constexpr std::size_t most_confirmed = 8;
/// A walk over time has at least this many steps. Fewer would cost sensitivity, and more would be
/// too short to hold a pulse.
constexpr std::size_t time_steps = 128;
/// A variance over time of this many times that over frequency is no chance.
constexpr double uneven_ratio = 1.35;

/// The two walks differ by chance, so to ask for both in full would leave too few alarms. The one
/// that only guards the other gets this factor on its evidence. The values are from simulation.
constexpr double frequency_allowance = 1.7;
double time_allowance(double steps) {
    return 1 + std::min(800 / (steps * steps), 0.25);
}

/// Differences leave out a shared signal, even one that comes and goes. They skip a step, since
/// neighbours may share a pulse.
double unevenness(const std::vector<std::complex<double>>& steps, const Walk& over_frequency) {
    double variance = 0;
    for (std::size_t j = 2; j < steps.size(); ++j)
        variance += std::norm(steps[j] - steps[j - 2]) / 2;
    return variance / over_frequency.power;
}

/// Uneven products may be pulses that keep step in both channels, about `unevenness` samples long.
/// The steps grow to hold them.
Walk merged_walk(const TimeProducts& products, double unevenness) {
    constexpr double fewest_steps = 16;
    const std::size_t most =
        power_of_two_within(static_cast<double>(products.steps().size()) / fewest_steps, 1, 8);
    const std::size_t merged = power_of_two_within(std::max(2 * unevenness, 4.0), 1, most);
    Walk walk = products.walk(merged);
    if (merged == 1) return walk;
    // The pulses that borders still cut are a share of those that the short steps cut.
    const double missed =
        std::max(1 - products.walk(1).power / walk.power, 0.0) / static_cast<double>(merged - 1);
    walk.power *= 1 + missed;
    walk.fourth *= (1 + missed) * (1 + missed);
    return walk;
}

}  // namespace

Finding PairTest::run(const Spectrum& a, const Spectrum& b, std::size_t reach, double impropriety) {
    d_a = &a;
    d_b = &b;
    const std::size_t size = a.grid().size;
    reach = std::min(reach, size / 2);
    // The longest delay turns a cell's bins by an eighth of a cycle, which costs 0.2 dB.
    d_cross.take(a, b, reach == 0 ? 16 : power_of_two_within(size / (8.0 * reach), 1, 16));

    Finding found;
    found.lead = test_whole(reach, impropriety);
    found.evidence[Part::whole] = found.lead.evidence;
    if (found.lead.evidence > d_ample) {
        found.evidence[Part::band] = 0;
        return found;
    }
    const std::size_t live = live_bins();
    if (live > 2 * narrowest_band) {
        const Lead band = test_bands(reach);
        found.evidence[Part::band] = band.evidence;
        if (found.evidence.net(Part::band) > std::max(found.evidence.net(Part::whole), 0.0))
            found.lead = band;
    }
    // A wide signal tells its delay, so a peak takes the lead only from a weak one.
    const double wide = found.evidence.net();
    if (const auto peak = d_peaks.run(a, b, reach)) {
        found.evidence[Part::peak] = peak->evidence;
        // The skirts of a strong tone are in phase too, and would pass for a band.
        const Band& band = found.lead.band;
        const bool skirts = peak->tone && band[1] - band[0] < 0.25 && band[0] < peak->band[1] &&
                            peak->band[0] < band[1];
        if (skirts || (found.evidence.net(Part::peak) > wide && wide < d_ample / 3))
            found.lead = *peak;
    }
    if (live * a.grid().segments <= 2 * time_steps) found.most_evidence = most_evidence();
    return found;
}

/// Calls offer(delay, walk) at up to `most` steps either way, on a grid of `points` per cycle of
/// the cells' phase.
template <class Offer>
void PairTest::search_delays(Stretch cells, const Walk& walk, std::size_t points, std::int64_t most,
                             const Offer& offer) {
    if (most == 0) return offer(0.0, walk);
    Complex* input = d_cells.resize(points);
    for (std::size_t j = 0; j < points; ++j) {
        input[j] = j < cells.size() ? Complex(d_cross.sum(cells.first + j)) : 0;
    }
    renyi::transform(input, d_delays.resize(points), points, true);
    const double spacing = static_cast<double>(d_cross.size()) / static_cast<double>(points);
    for (std::int64_t k = -most; k <= most; ++k) {
        const Complex sum = d_delays.data()[k < 0 ? k + static_cast<std::int64_t>(points) : k];
        offer(static_cast<double>(k) * spacing, Walk{sum, walk.power, walk.fourth});
    }
}

Lead PairTest::test_whole(std::size_t reach, double impropriety) {
    const Stretch all{0, d_cross.size()};
    const Walk walk = d_cross.walk(all);
    d_candidates.clear();
    search_delays(all, walk, all.size(), static_cast<std::int64_t>(reach),
                  [&](double delay, const Walk& at) {
                      d_candidates.push_back({all, delay, at, 1, over_frequency(all, at, 0)});
                  });
    if (!(d_a->flat() && d_b->flat())) {
        const Stretch bins{0, d_a->grid().size};
        impropriety = coherence::impropriety(*d_a, bins) * coherence::impropriety(*d_b, bins);
    }
    Lead best = confirm_best(impropriety);
    if (reach == 0 || !(walk.power > 0)) return best;

    // The sums at adjacent delays are alike as far as the products' spectrum is narrow.
    const auto step = std::polar(1.0, d_cross.angle_step());
    std::complex<double> turn = 1, moment = 0;
    for (std::size_t j = 0; j < all.size(); ++j, turn *= step) moment += d_cross.power(j) * turn;
    const double half_cell = d_cross.angle_step() / 2;
    const double neighbours = std::abs(moment) / walk.power * std::sin(half_cell) / half_cell;
    const double lined_up = best.unevenness > 1 && !white(all) ? share_in_step(best, walk) : 1;
    best.evidence = best_of(best.evidence, 1 + 2 * static_cast<double>(reach) * lined_up *
                                                   fresh_share(best.evidence, neighbours));
    return best;
}

/// Pulses that keep step line up at only some delays. Those have most of the variance, and so all
/// of the tries. Levels that change raise the variance at every delay alike.
double PairTest::share_in_step(const Lead& best, const Walk& walk) {
    constexpr int delays = 4;
    double sum = best.unevenness;
    for (int k = 1; k < delays; ++k) {
        d_time.take(*d_a, *d_b, {0, d_a->grid().size}, best.delay + k, time_steps);
        sum += unevenness(d_time.steps(), walk);
    }
    return std::min(sum / (delays * best.unevenness), 1.0);
}

/// Widths double from the narrowest to half the band, and bands of one width overlap by half.
/// Every width has an equal share of the false alarms.
Lead PairTest::test_bands(std::size_t reach) {
    const std::size_t count = d_cross.size(), least = narrowest_band / d_cross.cell();
    d_before.resize(count + 1);
    Walk total;
    for (std::size_t j = 0; j < count; ++j) {
        total = {total.sum + d_cross.sum(j), total.power + d_cross.power(j),
                 total.fourth + d_cross.fourth(j)};
        d_before[j + 1] = total;
    }
    d_candidates.clear();
    const std::size_t ratio = count / least;
    const double widths = std::ilogb(static_cast<double>(ratio));
    for (std::size_t width = least; 2 * width <= count; width *= 2) {
        const std::size_t hop = width / 2, bands = 2 * ((count / 2 + hop - 1) / hop) - 1;
        const auto most =
            std::llround(2.0 * static_cast<double>(reach * width) / static_cast<double>(count));
        const double tries = widths * static_cast<double>(bands * (2 * most + 1));
        const double cost = std::log(tries);
        for (std::size_t k = 0; k < bands; ++k) {
            // One band is centred on 0 Hz, and the outermost are moved in to fit.
            const std::size_t middle = std::clamp(count / 2 + k * hop, hop * (bands / 2 + 1),
                                                  count + hop * (bands / 2 - 1)) -
                                       bands / 2 * hop;
            const Stretch cells{middle - hop, middle + hop};
            const Walk &low = d_before[cells.first], &high = d_before[cells.stop];
            const Walk walk{high.sum - low.sum, high.power - low.power, high.fourth - low.fourth};
            if (walk.power <= 1e-9 * total.power) continue;
            search_delays(cells, walk, 2 * width, most, [&](double delay, const Walk& at) {
                if (std::norm(at.sum) < 0.6 * cost * at.power) return;  // spares the divisions
                const double promise = at.evidence() - cost;
                if (promise > 0) d_candidates.push_back({cells, delay, at, tries, promise});
            });
        }
    }
    return confirm_best(0);
}

/// Whether the samples themselves are the steps over time, and several make up each. That walk is
/// then the one to trust.
bool PairTest::white(Stretch cells) const {
    return d_a->flat() && d_b->flat() && cells.size() == d_cross.size() &&
           d_a->grid().samples >= 4 * time_steps;
}

double PairTest::over_frequency(Stretch cells, const Walk& walk, double impropriety) const {
    return (white(cells) ? frequency_allowance : 1) * walk.evidence(impropriety);
}

Lead PairTest::confirm_best(double impropriety) {
    const auto last = d_candidates.begin() +
                      static_cast<std::ptrdiff_t>(std::min(most_confirmed, d_candidates.size()));
    std::partial_sort(d_candidates.begin(), last, d_candidates.end(),
                      [](const Candidate& x, const Candidate& y) { return x.promise > y.promise; });
    Lead best;
    for (auto candidate = d_candidates.begin(); candidate != last; ++candidate) {
        if (candidate->promise <= best.evidence || best.evidence > d_ample / 2) break;
        const Lead lead = confirm(*candidate, impropriety);
        if (lead.evidence > best.evidence) best = lead;
    }
    return best;
}

Lead PairTest::confirm(const Candidate& candidate, double impropriety) {
    const Grid& grid = d_a->grid();
    const Stretch bins{candidate.cells.first * d_cross.cell(),
                       candidate.cells.stop * d_cross.cell()};
    if (bins.size() < grid.size) {
        impropriety = coherence::impropriety(*d_a, bins) * coherence::impropriety(*d_b, bins);
    }
    // A long window can afford more steps, and steadier variances.
    const std::size_t wanted =
        std::clamp(bins.size() * grid.segments / 16, time_steps, 4 * time_steps);
    d_time.take(*d_a, *d_b, bins, candidate.delay, wanted);

    Lead lead;
    const double ratio = unevenness(d_time.steps(), candidate.walk);
    if (ratio > uneven_ratio) lead.unevenness = ratio;
    const Walk walk = d_time.walk(1);
    lead.phase = std::arg(walk.sum);
    const auto steps =
        static_cast<double>(bins.size() == grid.size ? d_time.steps().size() : time_steps);
    const double over_time = white(candidate.cells) ? walk.evidence(impropriety)
                             : lead.unevenness > 1
                                 ? merged_walk(d_time, lead.unevenness).evidence(impropriety)
                                 : time_allowance(steps) * walk.evidence(impropriety);
    lead.evidence =
        std::min(over_frequency(candidate.cells, candidate.walk, impropriety), over_time) -
        std::log(candidate.tries);
    lead.band = {grid.frequency(static_cast<double>(bins.first) - 0.5),
                 grid.frequency(static_cast<double>(bins.stop) - 0.5)};
    lead.delay = candidate.delay;
    return lead;
}

std::size_t PairTest::live_bins() const {
    std::size_t bins = 0;
    for (std::size_t block = 0; block < d_a->grid().blocks(); ++block) {
        if (d_a->gain(block) > 0 && d_b->gain(block) > 0) bins += d_a->grid().block;
    }
    return bins;
}

double PairTest::most_evidence() const {
    const Grid& grid = d_a->grid();
    double lengths = 0;
    for (std::size_t s = 0; s < grid.segments; ++s) {
        for (std::size_t k = 0; k < grid.size; ++k)
            lengths += std::sqrt(std::norm(d_a->white(s)[k]) * std::norm(d_b->white(s)[k]));
    }
    Walk walk = d_cross.walk({0, d_cross.size()});
    walk.sum = lengths;
    return walk.distance();
}

}  // namespace renyi::coherence
