// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <complex>
#include <cstddef>
#include <string>
#include <vector>

namespace renyi {

inline constexpr std::size_t max_points = 4096;

/// Distinct points at unit mean power, and how often each is sent.
class Constellation {
public:
    /// Points at any scale; no probabilities means equal ones. Repeated points are merged.
    /// Throws std::invalid_argument where they can't carry data.
    explicit Constellation(const std::vector<std::complex<double>>& points,
                           const std::vector<double>& probabilities = {},
                           std::string name = "custom");

    /// A standard constellation such as "16QAM" or "16apsk-3/4", in any letter case.
    static Constellation named(const std::string& name);

    const std::vector<std::complex<double>>& points() const { return d_points; }
    const std::vector<double>& probabilities() const { return d_probabilities; }
    const std::string& name() const { return d_name; }

    /// The mean of the points, which is zero for every standard constellation.
    std::complex<double> mean() const;

    /// The chance that two symbols are equal.
    double collision() const;

    /// Whether the real-linear map z -> a z + b conj(z) leaves points and probabilities as they
    /// are.
    bool unchanged_by(std::complex<double> a, std::complex<double> b) const;

    /// The largest m such that a turn by 1/m of a cycle changes nothing.
    int symmetry() const;

private:
    std::vector<std::complex<double>> d_points;
    std::vector<double> d_probabilities;
    std::string d_name;
};

/// A name without the code rate that may follow it, as in "QPSK 3/4" or "16apsk-1/2-L".
struct CodedName {
    std::string name;
    int numerator, denominator;  ///< in lowest terms; both 0 if there is no rate
    std::string suffix;          ///< DVB-S2X's "L" or "short"
};
CodedName split_code_rate(const std::string& text);

/// What a text names: constellations, or groups such as "auto" and "dvbs2x", separated by commas.
std::vector<Constellation> candidates(const std::string& names);

}  // namespace renyi
