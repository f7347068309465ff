// SPDX-License-Identifier: GPL-3.0-or-later
#include <gtest/gtest.h>
#include <renyi/windower.h>

#include <numeric>

TEST(Windower, ReshapeStartsAFreshWindowAtTheGivenPosition) {
    std::vector<int> stream(200);
    std::iota(stream.begin(), stream.end(), 0);
    const void* channel = stream.data();
    renyi::Windower windower(64, 0, sizeof(int));
    EXPECT_EQ(windower.feed(&channel, 0, 50), 50U);
    windower.reshape(32, 100, windower.position());
    EXPECT_EQ(windower.feed(&channel, 50, 200), 82U);
    EXPECT_EQ(windower.feed(&channel, 82, 200), 182U);
    ASSERT_TRUE(windower.ready());
    EXPECT_EQ(windower.offset(), 150U);
    EXPECT_EQ(windower.data<int>()[0], 150);
}
