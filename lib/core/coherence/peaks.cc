// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/coherence/peaks.h"

#include <Eigen/Core>
#include <numeric>

#include "core/coherence/walk.h"

namespace renyi::coherence {
namespace {

constexpr std::size_t most_peaks = 3;
/// Wider peaks are left to the walks.
constexpr std::size_t widest_peak = 48;
/// Ratios of power, in each channel: of a peak's top to the blocks nearby, of its ends to those,
/// and of its top to its ends.
constexpr float least_contrast = 10, end_contrast = 3, depth = 25;
/// A peak has at least this many bins each side of its top. They hold 92% of a tone.
constexpr std::size_t flank = 2;
/// Two humps of two bins have an MSC above 1 - d with a chance of at most this times d^2, as they
/// have about three degrees of freedom. The factor is from simulation.
constexpr double narrowest_hump = 40;
/// They leave a share d of their power unexplained by one tone with a chance of at most
/// (d / tone_scale)^3.5, as each has two more degrees of freedom, less one frequency for both.
constexpr double tone_scale = 0.2, tone_freedom = 3.5;

using Values = std::array<std::complex<double>, 2 * flank + 1>;

Values values_about(const Spectrum& spectrum, std::size_t segment, std::size_t top) {
    Values values;
    for (std::size_t k = 0; k < values.size(); ++k) {
        values[k] = spectrum.raw(segment)[spectrum.grid().place(top - flank + k)];
    }
    return values;
}

struct Tone {
    std::complex<double> amplitude;
    double residual;  ///< the share of the power that it leaves
};

/// The best fit to each channel of one tone that is `offset` bins above the middle one.
std::array<Tone, 2> fit_tone(const std::array<Values, 2>& channels, const Grid& grid,
                             double offset) {
    Values shape;
    double energy = 0;
    const auto size = static_cast<double>(grid.size), length = static_cast<double>(grid.length);
    for (std::size_t k = 0; k < shape.size(); ++k) {
        // The Dirichlet kernel. The tiny term avoids 0 / 0.
        const double angle = M_PI * (offset + flank - static_cast<double>(k) + 1e-9) / size;
        const double height = std::sin(angle * length) / std::sin(angle);
        shape[k] = height * std::polar(1.0, angle * (length - 1));
        energy += height * height;
    }
    std::array<Tone, 2> tones{};
    for (std::size_t c = 0; c < 2; ++c) {
        double power = 0;
        for (std::size_t k = 0; k < shape.size(); ++k) {
            tones[c].amplitude += channels[c][k] * std::conj(shape[k]);
            power += std::norm(channels[c][k]);
        }
        tones[c].residual =
            power > 0 ? std::max(1 - std::norm(tones[c].amplitude) / (energy * power), 1e-12) : 1;
    }
    return tones;
}

/// By golden-section search, within a bin of the middle one.
std::array<Tone, 2> best_tone(const std::array<Values, 2>& channels, const Grid& grid) {
    const auto misfit = [&](double offset) {
        const auto [a, b] = fit_tone(channels, grid, offset);
        return a.residual + b.residual;
    };
    constexpr double golden = 0.381966;
    double near = -0.75, far = 0.75, best = near + golden * (far - near), least = misfit(best);
    for (int round = 0; round < 16; ++round) {
        const double next = best + golden * (far - best), value = misfit(next);
        if (value < least) {
            near = std::exchange(best, next);
            least = value;
        } else {
            far = std::exchange(near, next);
        }
    }
    return fit_tone(channels, grid, best);
}

Lead test_tone(const Spectrum& a, const Spectrum& b, std::size_t top) {
    const Grid& grid = a.grid();
    double evidence = 0, variance = 0;
    std::complex<double> product = 0;
    // What the fit leaves is noise in all but this many bins of each channel.
    const double noisy_bins = (2 * flank + 1) / grid.padding() - 1.25;
    for (std::size_t s = 0; s < grid.segments; ++s) {
        const auto [x, y] = best_tone({values_about(a, s, top), values_about(b, s, top)}, grid);
        evidence +=
            tone_freedom * std::max(std::log(2 * tone_scale / (x.residual + y.residual)), 0.0);
        const auto term = y.amplitude * std::conj(x.amplitude);
        product += term;
        variance += std::norm(term) * (x.residual + y.residual) / (2 * noisy_bins);
    }
    Lead lead;
    lead.evidence = -log_chi_square_tail(2 * evidence, 2 * static_cast<double>(grid.segments));
    lead.band = {grid.frequency(static_cast<double>(top) - 1),
                 grid.frequency(static_cast<double>(top) + 1)};
    lead.tone = Measured{std::arg(product), std::sqrt(variance) / std::abs(product)};
    return lead;
}

/// How many neighbouring bins count as one, where both channels' power in them comes at one time.
/// A steady signal that is shared gives about 2.
double bunching(const Spectrum& a, const Spectrum& b, Stretch bins) {
    const Grid& grid = a.grid();
    double total = 0, powers = 0;
    for (std::size_t s = 0; s < grid.segments; ++s) {
        for (std::size_t apart = 0; apart < bins.size(); ++apart) {
            std::complex<double> x, y;
            for (std::size_t k = bins.first; k + apart < bins.stop; ++k) {
                const std::size_t low = grid.place(k), high = grid.place(k + apart);
                x += a.raw(s)[high] * std::conj(a.raw(s)[low]);
                y += b.raw(s)[high] * std::conj(b.raw(s)[low]);
            }
            (apart == 0 ? powers : total) += (x * std::conj(y)).real();
        }
    }
    return 1 + 2 * total / powers;
}

/// N independent Gaussian values have an MSC above r with the chance (1 - r)^(N - 1).
Lead test_peak(const Spectrum& a, const Spectrum& b, Stretch bins, std::size_t top,
               std::size_t reach) {
    const Grid& grid = a.grid();
    std::array<std::complex<double>, widest_peak> products{};
    double power_a = 0, power_b = 0, both = 0;
    for (std::size_t s = 0; s < grid.segments; ++s) {
        for (std::size_t k = bins.first; k < bins.stop; ++k) {
            const std::complex<double> x = a.raw(s)[grid.place(k)], y = b.raw(s)[grid.place(k)];
            products[k - bins.first] += y * std::conj(x);
            power_a += std::norm(x);
            power_b += std::norm(y);
            both += std::norm(x) * std::norm(y);
        }
    }
    if (!(both > 0)) return {};
    Lead lead;
    lead.band = {grid.frequency(static_cast<double>(bins.first) - 0.5),
                 grid.frequency(static_cast<double>(bins.stop) - 0.5)};
    // The MSC must come close to 1, so the delays lie closer than for a walk.
    const double spacing = static_cast<double>(grid.size) / static_cast<double>(4 * bins.size());
    const auto most = std::llround(static_cast<double>(reach) / spacing);
    double msc = 0;
    for (auto k = -most; k <= most; ++k) {
        const double delay = static_cast<double>(k) * spacing;
        const auto step = std::polar(1.0, 2 * M_PI * delay / static_cast<double>(grid.size));
        std::complex<double> sum = 0;
        for (std::size_t j = bins.size(); j-- > 0;) sum = sum * step + products[j];
        if (std::norm(sum) / (power_a * power_b) <= msc) continue;
        msc = std::norm(sum) / (power_a * power_b);
        lead.delay = delay;
    }
    const auto values = static_cast<double>(bins.size() * grid.segments);
    const double closeness = -std::log(std::max(1 - msc, 1e-12));
    const auto evidence_if = [&](double alike) {
        const double independent = std::min(power_a * power_b / both, values) / alike;
        return std::max((independent - 1) * closeness, 2 * closeness - std::log(narrowest_hump)) -
               std::log(static_cast<double>(2 * most + 1));
    };
    lead.evidence = evidence_if(std::max(grid.padding(), bunching(a, b, bins) / 2));
    if (msc < 0.5) return lead;
    const Lead tone = test_tone(a, b, top);
    // A tone is the better account of a peak that it fits at all well.
    if (tone.evidence < evidence_if(grid.padding()) / 2) return lead;
    const double evidence = std::max(lead.evidence, tone.evidence);
    lead = tone;
    lead.evidence = evidence;
    return lead;
}

/// The greater of the levels two blocks either side, or the least of all in a short spectrum.
float level_nearby(const Spectrum& spectrum, std::size_t block) {
    const std::size_t count = spectrum.grid().blocks();
    if (count > 4)
        return std::max(spectrum.level((block + 2) % count),
                        spectrum.level((block + count - 2) % count));
    float least = spectrum.level(0);
    for (std::size_t b = 1; b < count; ++b) least = std::min(least, spectrum.level(b));
    return least;
}

}  // namespace

std::optional<Lead> PeakTest::run(const Spectrum& a, const Spectrum& b, std::size_t reach) {
    if (a.flat() || b.flat()) return std::nullopt;
    const Grid& grid = a.grid();
    const auto size = static_cast<Eigen::Index>(grid.size),
               block = static_cast<Eigen::Index>(grid.block);
    d_power.assign(grid.size, 0);
    d_contrast.assign(grid.size, 0);
    Eigen::Map<Eigen::ArrayXf> power(d_power.data(), size), contrast(d_contrast.data(), size);
    for (std::size_t s = 0; s < grid.segments; ++s) {
        for (const std::size_t first : {std::size_t{0}, grid.size / 2}) {
            simd::add_powers(a.raw(s) + grid.place(first), grid.size / 2, &d_power[first]);
            simd::add_powers(b.raw(s) + grid.place(first), grid.size / 2, &d_contrast[first]);
        }
    }
    power *= contrast / static_cast<float>(grid.segments * grid.segments);
    const auto floor_at = [&](std::size_t b_index) {
        return std::max(level_nearby(a, b_index) * level_nearby(b, b_index), 1e-20F);
    };
    for (Eigen::Index k = 0; k < size; k += block) {
        contrast.segment(k, block) = power.segment(k, block) * (1 / floor_at(k / block));
    }

    Lead best;
    std::size_t peaks = 0;
    // Spurs that are excluded and DC take their turns too.
    for (std::size_t turn = 0; turn < 3 * most_peaks && peaks < most_peaks; ++turn) {
        const float highest = contrast.maxCoeff();
        if (!(highest >= least_contrast * least_contrast)) break;
        std::size_t top =
            std::find(d_contrast.begin(), d_contrast.end(), highest) - d_contrast.begin();
        const float floor = floor_at(top / grid.block);
        // That may be on the skirt of a peak.
        const Stretch about = extent_of(top, floor);
        top = std::max_element(&d_power[about.first], d_power.data() + about.stop) - d_power.data();
        const Stretch bins = extent_of(top, floor);
        const std::size_t margin = bins.size() + grid.block / 2;
        std::fill(&d_contrast[about.first - std::min(about.first, margin)],
                  d_contrast.data() + std::min(about.stop + margin, grid.size), 0);
        if (!is_peak(bins, top, a) || !is_peak(bins, top, b)) continue;
        const Lead lead = test_peak(a, b, bins, top, reach);
        if (lead.evidence > best.evidence) best = lead;
        ++peaks;
    }
    if (peaks == 0) return std::nullopt;
    best.evidence -= std::log(peaks);
    return best;
}

Stretch PeakTest::extent_of(std::size_t top, float floor) const {
    const float end = std::max(d_power[top] / (depth * depth), end_contrast * end_contrast * floor);
    Stretch bins{top - std::min(top, flank), std::min(top + flank + 1, d_power.size())};
    // One low bin is chance.
    while (bins.first > 1 && std::max(d_power[bins.first - 1], d_power[bins.first - 2]) > end)
        --bins.first;
    while (bins.stop + 1 < d_power.size() &&
           std::max(d_power[bins.stop], d_power[bins.stop + 1]) > end)
        ++bins.stop;
    return bins;
}

/// Not so if it is wide, excluded, or a DC offset that wanders.
bool PeakTest::is_peak(Stretch bins, std::size_t top, const Spectrum& spectrum) const {
    if (bins.size() > widest_peak || top < bins.first + flank || top + flank >= bins.stop)
        return false;
    const std::size_t dc = d_power.size() / 2;
    double total = 0, near_dc = 0;
    for (std::size_t k = bins.first; k < bins.stop; ++k) {
        if (spectrum.excluded(k)) return false;
        total += std::sqrt(d_power[k]);
        near_dc += k + flank >= dc && k <= dc + flank ? std::sqrt(d_power[k]) : 0;
    }
    return near_dc < total / 2;
}

}  // namespace renyi::coherence
