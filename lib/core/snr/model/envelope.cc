// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/snr/model/envelope.h"

#include <renyi/snr.h>

#include <Eigen/Core>
#include <numeric>
#include <unsupported/Eigen/SpecialFunctions>

namespace renyi::snr {
namespace {

/// At this SNR only the rings of sparse constellations stand apart.
constexpr double blurred_db = 13;

/// The last bin holds outliers, and takes no part.
constexpr int used_bins = simd::radius_bins - 1;
using BinVector = Eigen::Matrix<double, used_bins, 1>;

/// The Rice density of a magnitude, around a point at `centre`.
double rice(double radius, double centre, double noise) {
    const double exponent = std::pow(radius - centre, 2) / noise;
    if (exponent > 30) return 0;
    return 2 * radius / noise * std::exp(-exponent) *
           Eigen::numext::bessel_i0e(2 * radius * centre / noise);
}

/// The log of each bin's area over pi.
const BinVector& log_areas() {
    static const BinVector areas =
        ((2 * BinVector::LinSpaced(0, used_bins - 1).array() + 1) / std::pow(bins_per_unit, 2))
            .log();
    return areas;
}

}  // namespace

EnvelopeModel::EnvelopeModel(const Constellation& constellation)
    : d_symmetry(constellation.symmetry()) {
    const auto& points = constellation.points();
    const int multiples = std::max(1, 64 / d_symmetry);
    d_rings.resize(4 * simd::radius_bins);  // radii within a quarter of a bin make one ring
    for (std::size_t i = 0; i < points.size(); ++i) {
        const double radius = std::abs(points[i]), p = constellation.probabilities()[i];
        Ring& ring =
            d_rings[std::min<std::size_t>(radius * 4 * bins_per_unit + 0.3, d_rings.size() - 1)];
        ring.radius += p * radius * radius;
        ring.probability += p;
        ring.coefficients.resize(multiples);
        for (int m = 0; m < multiples; ++m) {
            ring.coefficients[m] += std::polar(p, (m + 1) * d_symmetry * std::arg(points[i]));
        }
    }
    d_rings.erase(std::remove_if(d_rings.begin(), d_rings.end(),
                                 [](const Ring& ring) { return ring.probability == 0; }),
                  d_rings.end());
    for (Ring& ring : d_rings) ring.radius = std::sqrt(ring.radius / ring.probability);

    for (int row = -1; row <= grid.size + 1; ++row) {
        Bins bins = bin_probabilities(row <= grid.size ? grid.at(row) : -100);
        for (double& p : bins) p = std::log(p);
        d_log_probabilities.push_back(bins);
    }
    for (int row = 0; row < grid.size; ++row) {
        const auto logs = [&](int offset) {
            return BinVector::Map(d_log_probabilities[row + 1 + offset].data()).array();
        };
        const double information = (logs(0).exp() * (logs(1) - logs(-1)).square()).sum();
        d_log_information.push_back(std::log(information / std::pow(2 * grid.step_db, 2)));
    }
}

EnvelopeModel::Bins EnvelopeModel::bin_probabilities(double snr_db) const {
    constexpr double outlier_share = 1e-6;
    const double noise = noise_share(snr_db), gain = std::sqrt(1 - noise);
    Bins bins{};
    for (int bin = 0; bin < simd::radius_bins; ++bin) {
        bins[bin] = outlier_share;
        for (const double node : {0.2113248654, 0.7886751346}) {  // two-point Gauss-Legendre
            for (const Ring& ring : d_rings) {
                bins[bin] += ring.probability / (2 * bins_per_unit) *
                             rice((bin + node) / bins_per_unit, gain * ring.radius, noise);
            }
        }
    }
    return bins;
}

EnvelopeFit EnvelopeModel::fit(const RadiusCounts& counts) const {
    // Only the run of bins that hold samples takes part; at high SNR that is few.
    int first = 0, size = used_bins;
    while (size > 1 && counts[size - 1] == 0) --size;
    for (; size > 1 && counts[first] == 0; --size) ++first;
    const BinVector weights =
        Eigen::Matrix<std::uint32_t, used_bins, 1>::Map(counts.data()).cast<double>();
    std::array<double, grid.size + 3> scores{};
    for (std::size_t row = 0; row < scores.size(); ++row) {
        scores[row] = weights.segment(first, size)
                          .dot(Eigen::VectorXd::Map(&d_log_probabilities[row][first], size));
    }
    const double* best = std::max_element(&scores[1], &scores[1 + grid.size]);
    // A parabola's peak would be off by a few hundredths of a dB; the cubic term mends that.
    const double* centre = std::clamp<const double*>(best, &scores[2], &scores[grid.size - 1]);
    const double cubic = (centre[2] - centre[-2] - 2 * (centre[1] - centre[-1])) / 12;
    const double slope = (best[1] - best[-1]) / 2 - cubic,
                 curvature = 2 * best[0] - best[1] - best[-1];
    double shift = 0;
    for (int i = 0; i < 3 && curvature > 0; ++i) {
        shift = std::clamp((slope + 3 * cubic * shift * shift) / curvature, -0.6, 0.6);
    }
    const double position = std::clamp(best - &scores[1] + shift, 0.0, grid.size - 1.0);

    const double noise = noise_share(grid.at(position));
    const double peak = *best + shift * (slope - shift * curvature / 2);
    // Few samples leave the likelihood flat towards high SNR, and beyond the grid it stays so.
    constexpr double deviations = 3.5;
    int highest = grid.size - 1;
    while (highest > position && scores[1 + highest] < peak - deviations * deviations / 2)
        --highest;
    const double highest_db = highest == grid.size - 1 ? max_snr_db : grid.at(highest);
    return {{1 - noise, noise, std_db(grid.at(position), weights.sum() + 1)},
            peak - weights.dot(log_areas()),
            peak - scores.back(),
            (highest_db - grid.at(position)) / deviations};
}

EnvelopeModel::Bins EnvelopeModel::probabilities_at(double snr_db) const {
    const double position = grid.position(snr_db);
    const int row = std::min(static_cast<int>(position), grid.size - 2);
    const auto at = [&](int r) {
        return BinVector::Map(d_log_probabilities[r + 1].data()).array().exp();
    };
    Bins bins{};
    BinVector::Map(bins.data()) = at(row) * (row + 1 - position) + at(row + 1) * (position - row);
    return bins;
}

Misfit EnvelopeModel::misfit(const RadiusCounts& counts, double snr_db) const {
    const double samples = std::accumulate(counts.begin(), counts.end() - 1, 1e-9);
    Bins means = probabilities_at(snr_db);
    for (double& mean : means) mean *= samples;
    return pearson(counts.data(), means.data(), used_bins, samples);
}

void EnvelopeModel::densities(simd::Span x, double snr_db, double power, float* out) const {
    const Bins bins = probabilities_at(snr_db);
    const BinVector density =
        BinVector::Map(bins.data()).array() * (-log_areas().array()).exp() / power;
    for (std::size_t i = 0; i < x.size; ++i) {
        const double radius = std::sqrt((x.re[i] * x.re[i] + x.im[i] * x.im[i]) / power);
        const double place = std::clamp(radius * bins_per_unit - 0.5, 0.0, used_bins - 1.001);
        const auto bin = static_cast<int>(place);
        out[i] = density[bin] + (place - bin) * (density[bin + 1] - density[bin]);
    }
}

double EnvelopeModel::std_db(double snr_db, double samples) const {
    const double position = grid.position(snr_db);
    const int row = std::min(static_cast<int>(position), grid.size - 2);
    const double* logs = &d_log_information[row];
    return std::exp(-(logs[0] + (position - row) * (logs[1] - logs[0])) / 2) / std::sqrt(samples);
}

const std::vector<Harmonic>& EnvelopeModel::harmonics(double snr_db) const {
    const int row = harmonic_grid.nearest(snr_db);
    return d_harmonics.get(row, [&] { return make_harmonics(harmonic_grid.at(row)); });
}

const std::vector<Harmonic>& EnvelopeModel::sturdiest() const {
    return d_sturdiest.get(
        0, [&] { return std::vector<Harmonic>{all_harmonics(blurred_db).front()}; });
}

double EnvelopeModel::least_line(double snr_db, std::size_t samples) const {
    const double row_db = std::floor(snr_db / harmonic_grid.step_db) * harmonic_grid.step_db;
    if (row_db < harmonic_grid.first_db) return 0;
    constexpr double walk_variance = 0.014 * 0.014;
    const auto peak_of = [&](const Harmonic& harmonic) {
        const double coherent_for = 4 / (walk_variance * harmonic.order * harmonic.order);
        return harmonic.strength * std::min<double>(samples, coherent_for);
    };
    return std::max(peak_of(harmonics(row_db).front()),
                    snr_db > blurred_db ? peak_of(sturdiest().front()) : 0);
}

std::vector<Harmonic> EnvelopeModel::all_harmonics(double snr_db) const {
    const double noise = noise_share(snr_db), gain = std::sqrt(1 - noise);
    std::vector<Harmonic> all(d_rings.front().coefficients.size());
    for (int bin = 0; bin < used_bins; ++bin) {
        const double radius = (bin + 0.5) / bins_per_unit;
        double density = 1e-4;  // far from every ring the weight falls to zero
        std::vector<std::complex<double>> means(all.size());
        for (const Ring& ring : d_rings) {
            const double share = rice(radius, gain * ring.radius, noise);
            if (share == 0) continue;
            density += ring.probability * share;
            // Around one point, harmonic h keeps I_h(a) / I_0(a) of its size. Each factor below is
            // a close bound on the ratio of successive Bessel functions.
            const double a = 2 * radius * gain * ring.radius / noise;
            double kept = share;
            for (std::size_t m = 0, h = 0; m < all.size(); ++m) {
                for (; h < (m + 1) * d_symmetry; ++h) {
                    kept *= a / (h + 0.5 + std::sqrt((h + 1.0) * (h + 1.0) + a * a));
                }
                means[m] += kept * ring.coefficients[m];
            }
        }
        for (std::size_t m = 0; m < all.size(); ++m) {
            const auto weight = std::conj(means[m]) / density;
            all[m].order = static_cast<int>(m + 1) * d_symmetry;
            all[m].re[bin] = weight.real();
            all[m].im[bin] = weight.imag();
            all[m].real = all[m].real && std::abs(weight.imag()) <= 1e-4 * std::abs(weight) + 1e-12;
            all[m].strength += density / bins_per_unit * std::norm(weight);
        }
    }
    return all;
}

std::vector<Harmonic> EnvelopeModel::make_harmonics(double snr_db) const {
    std::vector<Harmonic> all = all_harmonics(snr_db);
    std::stable_sort(all.begin(), all.end(),
                     [](const auto& a, const auto& b) { return a.strength > b.strength; });

    std::vector<Harmonic> chosen{all[0]};
    int resolved = all[0].order;
    for (std::size_t i = 1; i < all.size(); ++i) {
        // On a single ring the higher harmonics only repeat the first.
        const bool helps = d_rings.size() > 1 && i < 3 && all[i].strength > 0.2 * all[0].strength;
        if (!helps && (all[i].order % resolved == 0 || all[i].strength < 1e-5)) continue;
        chosen.push_back(all[i]);
        resolved = std::gcd(resolved, all[i].order);
    }
    return chosen;
}

}  // namespace renyi::snr
