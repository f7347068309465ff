// SPDX-License-Identifier: GPL-3.0-or-later
// Measures 16QAM at an Es/N0 of 15 dB, with a carrier offset that the estimator is not told.
#include <renyi/snr.h>

#include <cmath>
#include <complex>
#include <cstdio>
#include <random>
#include <vector>

int main() {
    const double snr_db = 15;
    const double radians_per_symbol = 0.02;
    const auto qam = renyi::Constellation::named("16qam");

    std::mt19937 random(1);
    std::uniform_int_distribution<std::size_t> pick(0, qam.points().size() - 1);
    std::normal_distribution<double> noise(0, std::sqrt(std::pow(10, -snr_db / 10) / 2));
    std::vector<std::complex<float>> samples;
    for (int n = 0; n < 4096; ++n) {
        const auto sent = qam.points()[pick(random)] * std::polar(1.0, radians_per_symbol * n);
        samples.emplace_back(sent + std::complex<double>{noise(random), noise(random)});
    }

    renyi::SnrEstimator estimator({qam});
    const auto result = estimator.estimate(samples.data(), samples.size());
    std::printf("%.2f +/- %.2f dB (%s)\n", result.snr_db, result.std_db,
                renyi::to_string(result.status));
    return result.status == renyi::SnrStatus::ok ? 0 : 1;
}
