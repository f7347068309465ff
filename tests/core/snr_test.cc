// SPDX-License-Identifier: GPL-3.0-or-later
#include <renyi/potential.h>
#include <renyi/snr.h>

#include <cstring>
#include <random>

#include "targets.h"

namespace {

std::vector<std::complex<float>> noisy_symbols(const renyi::Constellation& constellation,
                                               double snr_db, double offset, std::size_t count) {
    std::mt19937 random(count);
    std::normal_distribution<double> noise(0, std::sqrt(std::pow(10, -snr_db / 10) / 2));
    std::vector<std::complex<float>> x(count);
    for (std::size_t i = 0; i < count; ++i) {
        const auto point = constellation.points()[random() % constellation.points().size()];
        x[i] = point * std::polar(1.0, 1 + 2 * M_PI * offset * i) +
               std::complex<double>{noise(random), noise(random)};
    }
    return x;
}

}  // namespace

TEST(Snr, PairSumsMatchTheFormula) {
    constexpr std::size_t count = 301, max_lag = 40;
    const auto x = noisy_symbols(renyi::Constellation::named("16qam"), 10, 0, count);
    std::vector<float> planes(2 * count);
    double sum = 0, pairs = 0;
    for (std::size_t i = 0; i < count; ++i) {
        planes[i] = x[i].real();
        planes[count + i] = x[i].imag();
        for (std::size_t j = i + 1; j < count && j <= i + max_lag; ++j, ++pairs) {
            sum += std::exp(-std::norm(std::complex<double>(x[i] - x[j])));
        }
    }
    on_every_target([&] {
        EXPECT_NEAR(renyi::mean_pair_kernel(planes.data(), 2, count, max_lag), sum / pairs, 1e-6);
    });
}

TEST(Snr, EachMethodReadsTheTrueValueWithAnOffset) {
    for (const char* name : {"qpsk", "32apsk", "64qam"}) {
        const auto x = noisy_symbols(renyi::Constellation::named(name), 22, 0.07, 3001);
        on_every_target([&] {
            for (const bool refine : {true, false}) {
                renyi::SnrEstimator estimator(renyi::candidates("qpsk, 32apsk, 64qam"),
                                              {false, 0, refine});
                const auto result = estimator.estimate(x.data(), x.size());
                EXPECT_EQ(result.status, renyi::SnrStatus::ok);
                EXPECT_EQ(estimator.candidates()[result.constellation].name(), name);
                EXPECT_NEAR(result.snr_db, 22, 0.4);
                EXPECT_NEAR(result.frequency_offset, 0.07, 1e-5);
            }
        });
    }
}

TEST(Snr, AnyBitPatternGivesAResultInRange) {
    std::mt19937 random(1);
    renyi::SnrEstimator estimator(renyi::candidates("bpsk, 16apsk"));
    for (int trial = 0; trial < 150; ++trial) {
        auto x = noisy_symbols(renyi::Constellation::named("bpsk"), trial % 60, 0.1,
                               32 + random() % 900);
        for (std::size_t i = random() % x.size(); i < x.size(); i += 1 + trial * trial) {
            const auto bits = static_cast<std::uint32_t>(random());
            std::memcpy(reinterpret_cast<float*>(&x[i]), &bits, sizeof bits);
        }
        const auto result = estimator.estimate(x.data(), x.size());
        if (!result.is_reading()) {
            EXPECT_TRUE(std::isnan(result.snr_db) && std::isnan(result.std_db));
            continue;
        }
        EXPECT_GE(result.snr_db, renyi::min_snr_db);
        EXPECT_LE(result.snr_db, renyi::max_snr_db);
        EXPECT_GT(result.std_db, 0);
    }
}
