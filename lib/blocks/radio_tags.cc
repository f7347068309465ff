// SPDX-License-Identifier: GPL-3.0-or-later
#include "blocks/radio_tags.h"

#include <gnuradio/block_detail.h>
#include <gnuradio/buffer.h>
#include <gnuradio/buffer_reader.h>

#include <algorithm>
#include <utility>

namespace gr::renyi {
namespace {

struct Keys {
    pmt::pmt_t time = pmt::mp("rx_time"), frequency = pmt::mp("rx_freq"), rate = pmt::mp("rx_rate");
    pmt::pmt_t stamp = pmt::mp("time");
};

const Keys& keys() {
    static const Keys interned;
    return interned;
}

/// How far, in items, a time may be from the count's and yet confirm it. A resampler rounds the
/// place of each of the two tags.
constexpr double same_rate_slack = 0.5, resampled_slack = 2;

double number(const pmt::pmt_t& value) {
    if (pmt::is_uint64(value)) return static_cast<double>(pmt::to_uint64(value));
    return pmt::is_real(value) || pmt::is_integer(value) ? pmt::to_double(value) : NAN;
}

/// Whole and fractional seconds, from UHD's tuple or from one number.
std::pair<double, double> time_in(const pmt::pmt_t& value) {
    if (!pmt::is_tuple(value) || pmt::length(value) != 2) return {number(value), 0};
    return {number(pmt::tuple_ref(value, 0)), number(pmt::tuple_ref(value, 1))};
}

/// The items at an input for each item at the block that made a tag. The stock resamplers and
/// symbol synchronisers move `rx_rate` along, and leave its value as it was.
double resampling_since(const gr::tag_t& tag, const gr::block& block, int input) {
    double ratio = 1;
    auto before = upstream_of(block, input);
    while (before && !pmt::eq(before->alias_pmt(), tag.srcid)) {
        auto next = upstream_of(*before);
        if (next) ratio *= before->relative_rate();
        before = std::move(next);
    }
    return ratio;
}

}  // namespace

gr::block_sptr upstream_of(const gr::block& block, int input) {
    const auto detail = block.detail();
    return detail && input < detail->ninputs() ? detail->input(input)->buffer()->link() : nullptr;
}

double RadioTags::Input::fraction_at(std::uint64_t offset) const {
    const auto items = static_cast<double>(static_cast<std::int64_t>(offset - anchor));
    return items == 0 ? fraction : fraction + items / item_rate;
}

void RadioTags::Input::set_item_rate(double rate, std::uint64_t offset) {
    if (std::isfinite(item_rate)) {
        fraction = fraction_at(offset);
        anchor = offset;
    }
    item_rate = rate > 0 ? rate : NAN;
}

bool RadioTags::Input::take(const gr::block& block, int index, const gr::tag_t& tag) {
    const double value = number(tag.value);
    if (pmt::eq(tag.key, keys().frequency)) return std::exchange(frequency, value) != value;
    if (pmt::eq(tag.key, keys().rate)) {
        if (!rate_given) set_item_rate(value * resampling_since(tag, block, index), tag.offset);
        return std::exchange(radio_rate, value) != value;
    }
    const auto [whole, part] = time_in(tag.value);
    const double lost = (whole - second + part - fraction_at(tag.offset)) * item_rate;
    second = whole;
    fraction = part;
    anchor = tag.offset;
    return !(std::abs(lost) <= (item_rate == radio_rate ? same_rate_slack : resampled_slack));
}

std::size_t RadioTags::take(const gr::block& block, std::uint64_t position, std::size_t available,
                            const std::function<void()>& on_break) {
    const auto detail = block.detail();
    d_inputs.resize(detail->ninputs());
    if (position < d_position) {  // A flowgraph that is started again counts from 0.
        for (auto& input : d_inputs) input.second = input.frequency = NAN;
    }
    d_position = position;

    std::vector<Input> updated;
    bool breaks = false;
    for (int i = 0; i < detail->ninputs(); ++i) {
        detail->get_tags_in_range(d_tags, i, position, position + available, block.unique_id());
        for (const auto& tag : d_tags) {
            if (tag.key != keys().time && tag.key != keys().frequency && tag.key != keys().rate)
                continue;
            if (tag.offset > position) {
                available = std::min<std::size_t>(available, tag.offset - position);
                continue;
            }
            if (updated.empty()) updated = d_inputs;
            breaks |= updated[i].take(block, i, tag);
        }
    }
    if (breaks) on_break();  // What it reports has the old time and frequency.
    if (!updated.empty()) d_inputs = std::move(updated);
    return available;
}

pmt::pmt_t RadioTags::stamped(pmt::pmt_t report, std::uint64_t offset) const {
    const Input& first = d_inputs[0];
    for (const auto& [key, value] :
         {std::pair(keys().frequency, first.frequency),
          std::pair(keys().stamp, first.second + first.fraction_at(offset))}) {
        if (std::isfinite(value)) report = pmt::dict_add(report, key, pmt::from_double(value));
    }
    return report;
}

void RadioTags::set_item_rate(double rate) {
    for (auto& input : d_inputs) {
        if (rate != input.item_rate) input.set_item_rate(rate, d_position);
        input.rate_given = true;
    }
}

}  // namespace gr::renyi
