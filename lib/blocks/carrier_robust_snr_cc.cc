// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/io_signature.h>
#include <gnuradio/renyi/carrier_robust_snr_cc.h>

#include <cmath>

#include "blocks/snr_block.h"

namespace gr::renyi {
namespace {

class carrier_robust_snr_cc_impl final : public carrier_robust_snr_cc, public snr_block {
public:
    explicit carrier_robust_snr_cc_impl(const SnrSettings& settings)
        : gr::sync_block("carrier_robust_snr_cc", signature(), signature()),
          snr_block(*this, settings) {}

    int work(int noutput_items, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override {
        noutput_items = static_cast<int>(unbroken(*this, noutput_items));
        std::copy_n(static_cast<const gr_complex*>(inputs[0]), noutput_items,
                    static_cast<gr_complex*>(outputs[0]));
        for (std::size_t taken = 0; taken < static_cast<std::size_t>(noutput_items);) {
            const std::uint64_t position = nitems_written(0) + taken;
            if (d_untagged) tag(*d_untagged, position);
            d_untagged.reset();
            follow(position, FirstWindow::next_to_start);
            taken = d_windower.feed(inputs.data(), taken, noutput_items);
            if (!d_windower.ready()) break;
            d_untagged =
                measure(d_windower.data<gr_complex>(), d_windower.window(), d_windower.offset());
        }
        return noutput_items;
    }

private:
    static io_signature::sptr signature() { return io_signature::make(1, 1, sizeof(gr_complex)); }

    void tag(const ::renyi::SnrResult& result, std::uint64_t position) {
        const auto add = [&](const char* key, const pmt::pmt_t& value) {
            add_item_tag(0, position, pmt::mp(key), value, alias_pmt());
        };
        add("snr_status", pmt::mp(to_string(result.status)));
        if (!result.is_reading()) return;
        add("snr", pmt::from_double(result.snr_db));
        add("snr_std_db", pmt::from_double(result.std_db));
        add("snr_frequency_offset", pmt::from_double(result.frequency_offset));
    }

    /// The last window's result, until the sample that carries its tags arrives.
    std::optional<::renyi::SnrResult> d_untagged;
};

}  // namespace

carrier_robust_snr_cc::sptr carrier_robust_snr_cc::make(
    const std::vector<::renyi::Constellation>& candidates, std::int64_t window, std::int64_t hop,
    std::int64_t lags, bool refine, std::int64_t smoothing) {
    return gnuradio::make_block_sptr<carrier_robust_snr_cc_impl>(
        SnrSettings{candidates, {false, lags, refine}, window, hop, smoothing, 1});
}

}  // namespace gr::renyi
