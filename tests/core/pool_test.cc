// SPDX-License-Identifier: GPL-3.0-or-later
#include <gtest/gtest.h>
#include <renyi/pool.h>

namespace {

renyi::SnrResult pool_window(double snr_db, double pvalue, double frequency_offset) {
    renyi::SnrResult result;
    result.snr_db = snr_db;
    result.std_db = 0.1;
    result.signal_power = 2;
    result.pvalue = pvalue;
    result.frequency_offset = frequency_offset;
    result.status = pvalue < 0.01 ? renyi::SnrStatus::ok : renyi::SnrStatus::no_signal;
    result.cause = pvalue < 0.01 ? renyi::SnrCause::none : renyi::SnrCause::noise;
    return result;
}

TEST(Pool, ReadsTheMedianAndTakesTheFrequencyOfTheMiddleWindow) {
    const auto pooled = renyi::pool({pool_window(-10, 0.5, 0), pool_window(20, 0, 0.1),
                                     pool_window(9, 0, 0.2), pool_window(10, 0, 0.3)});
    EXPECT_EQ(pooled.counted, (std::vector<bool>{false, true, true, true}));
    EXPECT_EQ(pooled.result.snr_db, 10);
    EXPECT_NEAR(pooled.result.noise_power, 0.2, 1e-12);
    EXPECT_EQ(pooled.result.frequency_offset, 0.2);
}

TEST(Pool, LeavesOneWindowAsItIs) {
    const auto pooled = renyi::pool({pool_window(3, 0.0099, 0.1)});
    EXPECT_EQ(pooled.result.status, renyi::SnrStatus::ok);
    EXPECT_EQ(pooled.result.std_db, 0.1);
    EXPECT_TRUE(pooled.counted[0]);
}

TEST(Pool, KeepsFortyBytesOfAWindow) {
    EXPECT_LE(sizeof(renyi::SnrPool::Window), 40U);
}

}  // namespace
