// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/coherence/fit.h"

#include <Eigen/Core>

namespace renyi::coherence {
namespace {

constexpr int most_rounds = 3, most_climbs = 8, most_jumps = 3;
/// A peak is ruled out if it is this many standard errors worse than the best.
constexpr double ruled_out = 4;
/// Peaks below these shares of the fitted one are noise: within the search, and beyond it.
constexpr double least_rival = 0.7, least_far_rival = 0.9;
/// Noise draws the fit away from its lead in one window out of e^this.
constexpr double jump_rarity = 9;
/// A block is left out unless its level is this many times what shared holes spread into it.
constexpr double clear_of_holes = 3;
/// The scatter of this many bins is known to a third.
constexpr double trusted_bins = 16;
/// Single precision leaves at least this share of the products' power across their phase.
constexpr double finest_scatter = 1e-12;
/// The steps of the fit over time: enough for the scatter to be known to a tenth.
constexpr std::size_t time_steps = 64;
/// The least RMS width, in bins, and the fewest bins of equal weight that give a delay.
constexpr double narrowest_spread = 3, fewest_bins = 14;
/// A fit whose phase is no surer than this, in radians, may have found only noise.
constexpr double vague_phase = 1.0 / 3;
/// At that width the window takes about this share off the delay.
constexpr double window_pull = 0.3;
/// Bins each side of a tone that follow it over time.
constexpr std::size_t tone_bins = 16;

/// The mean of chi-square values with this freedom, from their median unless they are all alike.
double typical(std::vector<double>& values, double freedom) {
    const Eigen::Map<const Eigen::ArrayXd> all(values.data(),
                                               static_cast<Eigen::Index>(values.size()));
    if (all.maxCoeff() < 10 * all.minCoeff()) return all.mean();
    const auto median = values.begin() + static_cast<std::ptrdiff_t>(values.size() / 2);
    std::nth_element(values.begin(), median, values.end());
    return *median / std::pow(1 - 2 / (9 * freedom), 3);
}

/// A weighted straight line through the phases of values that are close to the real axis.
struct Line {
    std::complex<double> sum;
    double centre;     ///< of the abscissae
    double curvature;  ///< the weighted sum of the real parts times (x - centre)^2
    double slope;
};

template <class Value, class Abscissa>
Line line_through(std::size_t count, const Value& value, const Abscissa& abscissa) {
    std::complex<double> sum, first, second;
    for (std::size_t j = 0; j < count; ++j) {
        const std::complex<double> term = value(j);
        const double x = abscissa(j);
        sum += term;
        first += x * term;
        second += x * x * term;
    }
    if (std::norm(sum) == 0) return {sum, 0, 0, 0};
    const double size = std::sqrt(std::norm(sum));
    const auto mean = first / sum;
    const double curvature = size * ((second / sum).real() - mean.real() * mean.real());
    return {sum, mean.real(), curvature, curvature > 0 ? size * mean.imag() / curvature : 0};
}

}  // namespace

Stretch PairFit::cells_of(Band band, std::size_t cell) const {
    const double count = static_cast<double>(d_a->grid().size) / static_cast<double>(cell);
    const auto at = [&](double frequency) {
        const double least = d_settings->positive_only ? count / 2 : 0;
        return static_cast<std::size_t>(
            std::clamp(std::round((frequency + 0.5) * count), least, count));
    };
    if (d_settings->positive_only && band[0] + band[1] < 0) band = {-band[1], -band[0]};
    return {at(band[0]), at(band[1])};
}

const Fit& PairFit::run(const Spectrum& a, const Spectrum& b, const Lead& lead,
                        const FitSettings& settings) {
    d_a = &a;
    d_b = &b;
    d_settings = &settings;
    d_delay = lead.delay;
    d_phase = lead.phase;
    d_fit.frequency = {};
    d_fit.bands.clear();
    d_fit.rivals = {};
    const Grid& grid = a.grid();
    if (lead.tone) return fit_tone(lead);

    const std::size_t cell =
        power_of_two_within(static_cast<double>(cells_of(lead.band, 1).size()) / 16, 1, 16);
    const Stretch first = cells_of(lead.band, cell);
    take_cells(cell);
    d_levels.resize(a.flat() && b.flat() ? 0 : d_sums.size());
    for (std::size_t j = 0; j < d_levels.size(); ++j) {
        d_levels[j] = std::sqrt(a.level(j * cell / grid.block) * b.level(j * cell / grid.block));
    }
    d_weights.assign(d_sums.size(), 0);
    std::fill(d_weights.data() + first.first, d_weights.data() + first.stop, 1);
    climb(0.2);
    leave_sidelobe(cell);
    settle(cell, first);
    for (int jump = 0; weigh_rivals() && jump < most_jumps; ++jump) {
        turn(d_best.delay, d_best.phase);
        take_cells(cell);
        settle(cell, first);
    }
    list_bands(d_bands);
    const bool uneven = settings.unsteady || lead.unevenness > 1;
    if (settings.frequency || uneven) {
        d_bin_weights.resize(grid.size);
        const double largest = *std::max_element(d_weights.begin(), d_weights.end());
        for (std::size_t k = 0; k < grid.size; ++k) {
            d_bin_weights[k] = largest > 0 ? static_cast<float>(d_weights[k / cell] / largest) : 0;
        }
        d_time.take(a, b, {0, grid.size}, d_delay, time_steps, d_bin_weights.data());
        follow_over_time(uneven);
    }
    return d_fit;
}

/// Finds the bands and fits the line to them, in turn, on the peak at hand.
void PairFit::settle(std::size_t cell, Stretch first) {
    for (int round = 0; round < most_rounds; ++round) {
        const double before = d_delay;
        if (stale()) take_cells(cell);
        d_bands = d_support.find(d_sums, d_cross, d_levels, cells_of({-0.5, 0.5}, cell));
        if (d_bands.empty()) d_bands.push_back(first);
        weigh(d_bands);
        climb(0);
        measure_errors();
        // Bands that are out of phase weigh little, and may leave no delay until the next round.
        if (d_bands.size() > 1 && !std::isfinite(d_fit.delay.error)) continue;
        if (std::abs(d_delay - before) < 2 * d_fit.delay.error) break;
    }
}

/// Takes this much more delay, and phase at 0 Hz, out of d_sums.
void PairFit::turn(double delay, double phase) {
    // Two cells at a time, as each turn must wait for the one before. Their number is even.
    const auto step = std::polar(1.0, delay * d_cross.angle_step()), stride = step * step;
    auto even = std::polar(1.0, delay * d_cross.angle(0) - phase), odd = even * step;
    for (std::size_t j = 0; j < d_sums.size(); j += 2, even *= stride, odd *= stride) {
        d_sums[j] *= even;
        d_sums[j + 1] *= odd;
    }
    d_delay += delay;
    d_phase += phase;
}

/// A signal whose delay is beyond the search still shows in its sidelobes, and in narrow bands.
/// This moves to where the whole band has far more evidence, if it has anywhere.
void PairFit::leave_sidelobe(std::size_t cell) {
    const Stretch span = cells_of({-0.5, 0.5}, cell);
    // A strong signal shows in the levels, and would be lost among the whitened cells of noise.
    d_search_weights.assign(d_sums.size(), 0);
    std::complex<double> here;
    double power = 0, lengths = 0;
    for (std::size_t j = span.first; j < span.stop; ++j) {
        const double weight = d_search_weights[j] = d_levels.empty() ? 1 : d_levels[j];
        here += weight * d_sums[j];
        power += weight * weight * d_cross.power(j);
        lengths += std::norm(weight * d_sums[j]);
    }
    const double needed = 2 * std::norm(here) + power * (std::log(span.size()) + jump_rarity);
    if (lengths * static_cast<double>(span.size()) <= needed) return;
    const auto& peaks = d_correlation.peaks(d_sums, d_search_weights, d_cross, std::sqrt(needed));
    if (peaks.empty()) return;
    turn(peaks.front().delay, peaks.front().phase);
    take_cells(cell);
}

/// A signal in separate bands has a comb of peaks of almost one height. The log-likelihood of each
/// is its share of the fitted height, over the variance of the phase. Returns whether one is better
/// than the fitted peak, and leaves it in d_best.
bool PairFit::weigh_rivals() {
    d_fit.rivals = {};
    if (d_bands.size() < 2 || !std::isfinite(d_fit.phase.error)) return false;
    double height = 0;
    for (std::size_t j = 0; j < d_sums.size(); ++j) height += d_weights[j] * d_sums[j].real();
    const auto searched = [&](double delay) {
        return delay >= d_settings->searched[0] && delay <= d_settings->searched[1];
    };
    // A peak beyond the search gives way to one within, unless it rules that one out.
    const auto handicap = [&](double delay) { return searched(delay) ? 0 : ruled_out * ruled_out; };
    double least = handicap(d_delay);
    bool better = false;
    for (const auto& peak : d_correlation.peaks(d_sums, d_weights, d_cross, least_rival * height)) {
        const double share = peak.height / height, delay = d_delay + peak.delay;
        // The fitted peak is no rival. A fit without a spread may be stuck between two.
        if (d_fit.spread > 0 ? std::abs(peak.delay) * d_fit.spread < 1 : share < 1.001) continue;
        if (!searched(delay) && share < least_far_rival) continue;
        const double misfit = 2 * (1 - share) / (d_fit.phase.error * d_fit.phase.error);
        if (misfit + handicap(delay) < least) {
            least = misfit + handicap(delay);
            d_best = peak;
            better = true;
        }
        if (misfit > ruled_out * ruled_out) continue;
        const double errors = std::sqrt(std::max(misfit, 1.0));
        d_fit.rivals = {std::max(d_fit.rivals.delay, std::abs(peak.delay) / errors),
                        std::max(d_fit.rivals.phase, std::abs(peak.phase) / errors)};
    }
    return better;
}

/// A tone has no delay but its phase.
const Fit& PairFit::fit_tone(const Lead& lead) {
    d_fit.phase = lead.tone.value_or(Measured{});
    d_fit.delay = {};
    d_fit.centre = M_PI * (lead.band[0] + lead.band[1]);
    d_fit.spread = 0;
    if (d_settings->positive_only && d_fit.centre < 0) {
        d_fit.phase.value = -d_fit.phase.value;
        d_fit.bands = {{-lead.band[1], -lead.band[0]}};
    } else {
        d_fit.bands = {lead.band};
    }
    if (d_settings->frequency) {
        const std::size_t size = d_a->grid().size;
        const std::size_t middle =
            std::clamp(cells_of(lead.band, 1).first + 1, tone_bins, size - tone_bins);
        d_time.take(*d_a, *d_b, {middle - tone_bins, middle + tone_bins}, 0, time_steps, nullptr,
                    true);
        follow_over_time(false);
    }
    return d_fit;
}

/// Whether the line has moved so far since the cells were taken that their scatter about it has
/// changed by more than a few percent.
bool PairFit::stale() const {
    constexpr double tolerance = 0.02;
    double misfit = 0, scatter = 0;
    for (std::size_t j = 0; j < d_sums.size(); ++j) {
        const double turn = d_phase - d_taken_phase - d_cross.angle(j) * (d_delay - d_taken_delay);
        misfit += d_weights[j] * d_cross.power(j) * turn * turn;
        scatter += d_weights[j] * d_cross.quadrature(j);
    }
    return misfit >= tolerance * scatter;
}

void PairFit::take_cells(std::size_t cell) {
    d_cross.take(*d_a, *d_b, cell, d_delay, d_phase);
    d_taken_delay = d_delay;
    d_taken_phase = d_phase;
    d_sums.resize(d_cross.size());
    for (std::size_t j = 0; j < d_sums.size(); ++j) d_sums[j] = d_cross.sum(j);

    const Grid& grid = d_a->grid();
    const std::size_t each = grid.block / cell;
    for (const SharedHoles& holes : d_settings->holes) {
        if (holes.product == 0.0) continue;
        const double lag = d_delay - holes.lag, half_turn = lag * d_cross.angle_step() / 2;
        const double blur = half_turn == 0 ? 1 : std::sin(half_turn) / half_turn;
        auto term = holes.product * (blur * static_cast<double>(cell)) *
                    std::polar(1.0, lag * d_cross.angle(0) - d_phase);
        const auto step = std::polar(1.0, 2 * half_turn);
        const double floor = clear_of_holes * std::sqrt(std::norm(holes.product)) /
                             static_cast<double>(grid.segments);
        for (std::size_t block = 0; block < grid.blocks(); ++block) {
            const double gain = d_a->gain(block) * d_b->gain(block);
            const bool drowned =
                static_cast<double>(d_a->level(block)) * d_b->level(block) < floor * floor;
            for (std::size_t j = block * each; j < (block + 1) * each; ++j, term *= step) {
                d_sums[j] = drowned ? 0 : d_sums[j] - gain * term;
            }
        }
    }
}

/// A band's best weight is its mean over its variance across the phase. The size of that mean
/// counts whatever its phase, or a band that the line has missed so far would never draw it.
void PairFit::weigh(const std::vector<Stretch>& bands) {
    double all_across = 0, all_power = 0;
    for (const Stretch cells : bands) {
        for (std::size_t j = cells.first; j < cells.stop; ++j) {
            all_across += d_cross.quadrature(j);
            all_power += d_cross.power(j);
        }
    }
    std::fill(d_weights.begin(), d_weights.end(), 0);
    const auto cell = static_cast<double>(d_cross.cell());
    for (const Stretch cells : bands) {
        std::complex<double> sum;
        double power = 0;
        d_scatters.clear();
        for (std::size_t j = cells.first; j < cells.stop; ++j) {
            if (d_cross.power(j) == 0) continue;
            sum += d_sums[j];
            power += d_cross.power(j);
            d_scatters.push_back(d_cross.quadrature(j) / d_cross.power(j));
        }
        if (d_scatters.empty()) continue;
        // A narrow band may have little scatter by chance, so it leans on that of all bands.
        const double doubt =
            1 / (1 + std::pow(static_cast<double>(d_scatters.size()) * cell / trusted_bins, 2));
        const double usual =
            std::max({typical(d_scatters, cell), doubt * all_across / all_power, finest_scatter});
        // A cell that is noisier than chance allows, as at the edge of a strong signal, weighs
        // less.
        const double chance = 1.5 + 8 / cell, weight = std::sqrt(std::norm(sum)) / (power * usual);
        for (std::size_t j = cells.first; j < cells.stop; ++j) {
            if (d_cross.power(j) == 0) continue;
            const double limit = usual * chance * d_cross.power(j);
            d_weights[j] =
                d_cross.quadrature(j) > limit ? weight * limit / d_cross.quadrature(j) : weight;
        }
    }
}

/// Joins the cells of `bands` that adjoin, and leaves out those that are empty.
void PairFit::list_bands(const std::vector<Stretch>& bands) {
    const double half_bin = 0.5 / static_cast<double>(d_a->grid().size);
    const auto edge = [&](std::size_t at) {
        return static_cast<double>(at) / static_cast<double>(d_sums.size()) - 0.5 -
               (at % d_sums.size() == 0 ? 0 : half_bin);
    };
    constexpr std::size_t cleared_about_dc = 7;  // bins, which must not cut a band in two
    std::size_t next = 0;
    for (const Stretch cells : bands) {
        for (std::size_t j = cells.first; j < cells.stop; ++j) {
            if (d_cross.power(j) == 0) continue;
            if (d_fit.bands.empty() || (j - next) * d_cross.cell() > cleared_about_dc)
                d_fit.bands.push_back({edge(j), 0});
            next = j + 1;
            d_fit.bands.back()[1] = edge(next);
        }
    }
}

/// Newton's method on the size of the weighted sum. It leaves d_sums turned to match, and makes no
/// move of less than `near_enough` radians.
void PairFit::climb(double near_enough) {
    double total = 0, first = 0, second = 0;
    for (std::size_t j = 0; j < d_sums.size(); ++j) {
        const double weight = d_weights[j] * d_cross.power(j), x = d_cross.angle(j);
        total += weight;
        first += weight * x;
        second += weight * x * x;
    }
    if (!(total > 0)) return;
    const double width = std::sqrt(std::max(second / total - first * first / (total * total), 0.0));
    for (int climb = 0; climb < most_climbs; ++climb) {
        const Line line = line_through(
            d_sums.size(), [&](std::size_t j) { return d_weights[j] * d_sums[j]; },
            [&](std::size_t j) { return d_cross.angle(j); });
        // Half a radian at the signal's RMS width stays within the peak.
        const double move = width > 1e-6 ? std::clamp(-line.slope, -0.5 / width, 0.5 / width) : 0;
        const double phase = std::arg(line.sum) + move * line.centre;
        if (std::abs(move) * width + std::abs(phase) < near_enough) return;
        turn(move, phase);
        // What is left is of the order of this move cubed.
        if (std::abs(move) * width < 0.1) break;
    }
}

void PairFit::measure_errors() {
    const Line line = line_through(
        d_sums.size(), [&](std::size_t j) { return d_weights[j] * d_sums[j]; },
        [&](std::size_t j) { return d_cross.angle(j); });
    double phase_variance = 0, delay_variance = 0, power = 0, fourth = 0, weights = 0, squares = 0;
    for (std::size_t j = 0; j < d_sums.size(); ++j) {
        const double square = d_weights[j] * d_weights[j], x = d_cross.angle(j) - line.centre;
        const double variance =
            square * (d_cross.quadrature(j) + finest_scatter * d_cross.power(j));
        phase_variance += variance;
        weights += d_weights[j];
        squares += square;
        delay_variance += variance * x * x;
        power += square * d_cross.power(j);
        fourth += square * square * d_cross.fourth(j);
    }
    d_fit.centre = line.centre;
    d_fit.phase = {d_phase - line.centre * d_delay};
    d_fit.delay = {d_delay};
    d_fit.spread = 0;
    if (!(line.sum.real() > 0)) return;
    // With few products the line absorbs some of their scatter, and the errors follow Student's
    // law.
    const double few = 1 + 3 * fourth / (power * power);
    // A real signal's bins mirror each other, and so count once.
    const double factor = few * few * (d_settings->positive_only ? 1 : 1 + d_settings->impropriety);
    d_fit.phase.error = std::sqrt(factor * phase_variance) / line.sum.real();
    if (d_fit.phase.error > vague_phase) return;
    // Over a narrower signal the slope is the window's own, and says nothing of the delay.
    const double least_spread =
        narrowest_spread * 2 * M_PI / static_cast<double>(d_a->grid().length);
    if (!(line.curvature > least_spread * least_spread * line.sum.real())) return;
    if (weights * weights * static_cast<double>(d_cross.cell()) < fewest_bins * squares) return;
    d_fit.delay.error = std::sqrt(factor * delay_variance) / line.curvature;
    d_fit.spread = std::sqrt(line.curvature / line.sum.real());
    // The window's own width pulls the delay towards that at which the spectra were taken.
    const double pull = window_pull * std::pow(least_spread / d_fit.spread, 2);
    d_fit.delay.error = std::hypot(d_fit.delay.error, pull * d_delay);
}

/// The same line over time gives the frequency. If the products are `uneven`, their scatter about
/// it also shows how much the errors exceed those that the bins gave.
void PairFit::follow_over_time(bool uneven) {
    auto steps = d_time.steps();
    const double middle = static_cast<double>(d_a->grid().samples - 1) / 2;
    const auto time = [&](std::size_t j) { return d_time.time(j) - middle; };
    const double limit = 2 / static_cast<double>(d_a->grid().samples);
    double turn = 0;
    Line line{};
    for (int climb = 0; climb < (d_settings->frequency ? 4 : 1); ++climb) {
        line = line_through(
            steps.size(), [&](std::size_t j) { return steps[j]; }, time);
        const double move = d_settings->frequency ? std::clamp(line.slope, -limit, limit) : 0;
        for (std::size_t j = 0; j < steps.size(); ++j) {
            steps[j] *= std::polar(1.0, -std::arg(line.sum) - move * (time(j) - line.centre));
        }
        turn += move;
    }
    const double size = std::abs(line.sum);
    if (!(size > 0 && line.curvature > 0)) return;
    if (uneven) {
        double scatter = 0;
        for (const auto step : steps) scatter += step.imag() * step.imag();
        const double excess = std::max(std::sqrt(scatter) / size / d_fit.phase.error, 1.0);
        d_fit.phase.error *= excess;
        d_fit.delay.error *= excess;
    }
    if (!d_settings->frequency) return;
    const double error = d_fit.phase.error / std::sqrt(line.curvature / size);
    d_fit.frequency = {turn / (2 * M_PI), error / (2 * M_PI)};
    // The phase was that of the signal's own middle.
    d_fit.phase = {d_fit.phase.value - turn * line.centre,
                   std::hypot(d_fit.phase.error, error * line.centre)};
}

}  // namespace renyi::coherence
