// SPDX-License-Identifier: GPL-3.0-or-later
#include <renyi/coherence.h>

#include <array>
#include <random>

#include "targets.h"

namespace {

/// Two channels with an MSC of 0.5, of which the second lags, and leads in phase by 1 radian.
struct Antennas {
    Antennas(std::size_t n, std::size_t delay, bool impulses) {
        std::mt19937 random(1);
        std::normal_distribution<float> normal(0, std::sqrt(0.5F));
        const auto noise = [&] { return std::complex<float>{normal(random), normal(random)}; };
        std::vector<std::complex<float>> shared(n + delay);
        for (auto& value : shared) value = noise();
        for (std::size_t i = 0; i < n; ++i) {
            const auto impulse = impulses && i % 20 == 3 ? 30.0F * noise() : 0;
            x.push_back(shared[i + delay] + impulse + 3.0F);
            y.push_back((shared[i] + noise() + impulse) * std::polar(100.0F, 1.0F));
        }
        channels = {reinterpret_cast<float*>(x.data()), reinterpret_cast<float*>(y.data())};
    }

    std::vector<std::complex<float>> x, y;
    std::array<const float*, 2> channels{};
};

TEST(Coherence, SampleCovarianceMatchesDoublePrecision) {
    const Antennas antennas(1001, 0, true);
    std::complex<double> sum_x, sum_y, product;
    for (std::size_t i = 0; i < 1001; ++i) {
        const std::complex<double> x = antennas.x[i], y = antennas.y[i];
        sum_x += x;
        sum_y += y;
        product += x * std::conj(y);
    }
    const auto expected = (product - sum_x * std::conj(sum_y) / 1001.0) / 1001.0;
    on_every_target([&] {
        renyi::CovarianceEstimator estimator({2, 1001, false}, renyi::CovarianceMethod::sample);
        const auto& result = estimator.estimate(antennas.channels.data());
        EXPECT_LT(std::abs(result.covariance[1] / expected - 1.0), 1e-5);
    });
}

TEST(Coherence, FindsDelayPhaseAndMscAmongImpulses) {
    const Antennas antennas(9001, 11, true);
    on_every_target([&] {
        renyi::CoherenceOptions options;
        options.max_delay = 20;
        renyi::CoherenceEstimator estimator({2, 9001, false}, options);
        const auto& result = estimator.estimate(antennas.channels.data());
        EXPECT_TRUE(result.detected);
        EXPECT_EQ(result.delay[1], 11);
        EXPECT_NEAR(result.msc, 0.5, 0.03);
        EXPECT_NEAR(result.phase[1], 1, 0.03);
        EXPECT_NEAR(result.covariance[0].real(), 1, 0.05);
    });
}

TEST(Coherence, EveryTargetGivesTheSamePValue) {
    Antennas antennas(1001, 50, true);
    for (auto* channel : {&antennas.x, &antennas.y}) {  // held samples, which have memory
        for (std::size_t i = 0; i < 1001; ++i) (*channel)[i] = (*channel)[i / 4 * 4];
    }
    const auto pvalue = [&] {
        return renyi::CoherenceEstimator({2, 1001, false})
            .estimate(antennas.channels.data())
            .pvalue;
    };
    const double first = pvalue();
    EXPECT_GT(first, 1e-3);
    on_every_target([&] { EXPECT_NEAR(pvalue() / first, 1, 1e-3); });
}

TEST(Coherence, EntropyVarianceIsRightForGaussianNoise) {
    const Antennas antennas(1001, 0, false);
    on_every_target([&] {
        renyi::CovarianceEstimator estimator({1, 1001, false}, renyi::CovarianceMethod::entropy);
        EXPECT_NEAR(estimator.estimate(antennas.channels.data()).covariance[0].real(), 1, 0.12);
    });
}

TEST(Coherence, ANonFiniteSampleIsSeenAnywhere) {
    on_every_target([] {
        for (const std::size_t at : {0, 57, 100}) {
            Antennas antennas(101, 0, false);
            antennas.y[at] = {0, at == 57 ? NAN : -INFINITY};
            renyi::CoherenceEstimator estimator({2, 101, false});
            EXPECT_FALSE(estimator.estimate(antennas.channels.data()).valid);
        }
    });
}

}  // namespace
