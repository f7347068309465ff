// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/block.h>

#include <cmath>
#include <functional>
#include <vector>

namespace gr::renyi {

/// The block that feeds an input of a running block, or null if it has no such input.
gr::block_sptr upstream_of(const gr::block& block, int input = 0);

/// What UHD's `rx_time`, `rx_freq` and `rx_rate` tags have said of a block's inputs.
///
/// A stream breaks where such a tag brings news: a retune, a new rate or lost samples. Some sources
/// repeat their tags in every packet, so one that confirms what is known breaks nothing.
class RadioTags {
public:
    /// Takes the tags on the item at `position`, and first calls `on_break` if the stream breaks
    /// there. Returns how many of the `available` items come before the next tags.
    std::size_t take(const gr::block& block, std::uint64_t position, std::size_t available,
                     const std::function<void()>& on_break);

    /// `report`, with the `time` of the first input's item at `offset` and its `rx_freq`, where
    /// they are known.
    pmt::pmt_t stamped(pmt::pmt_t report, std::uint64_t offset) const;

    /// For a block that has been told its items per second, which then stand in for `rx_rate`.
    void set_item_rate(double rate);

private:
    struct Input {
        /// Returns whether the tag is news.
        bool take(const gr::block& block, int index, const gr::tag_t& tag);
        /// Seconds from the whole second to the item at `offset`.
        double fraction_at(std::uint64_t offset) const;
        void set_item_rate(double rate, std::uint64_t offset);

        double frequency = NAN, radio_rate = NAN, item_rate = NAN;
        bool rate_given = false;
        /// The time of the item at `anchor`, in two parts, as one double can't resolve a sample.
        double second = NAN, fraction = NAN;
        std::uint64_t anchor = 0;
    };

    std::vector<Input> d_inputs{1};
    std::uint64_t d_position = 0;
    std::vector<gr::tag_t> d_tags;
};

}  // namespace gr::renyi
