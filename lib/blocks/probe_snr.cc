// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/io_signature.h>
#include <gnuradio/renyi/probe_snr_c.h>
#include <gnuradio/renyi/probe_snr_f.h>

#include "blocks/report.h"
#include "blocks/snr_block.h"

namespace gr::renyi {
namespace {

class probe_snr_impl final : public probe_snr_c, public probe_snr_f, public snr_block {
public:
    probe_snr_impl(const SnrSettings& settings, const std::string& length_key,
                   const std::string& constellation_key)
        : gr::block(settings.real ? "probe_snr_f" : "probe_snr_c",
                    io_signature::make(
                        1, 1, settings.real ? sizeof(float) : settings.vlen * sizeof(gr_complex)),
                    io_signature::make(0, 1, settings.vlen * sizeof(float))),
          snr_block(*this, settings),
          d_real(settings.real),
          d_length_key(length_key.empty() ? pmt::PMT_NIL : pmt::mp(length_key)),
          d_constellation_key(constellation_key.empty() ? pmt::PMT_NIL
                                                        : pmt::mp(constellation_key)) {
        for (const auto& port : d_ports) message_port_register_out(port);
        set_tag_propagation_policy(TPP_DONT);
    }

    void set_carrier_locked(bool locked) override {
        change([&](SnrSettings& settings) { settings.options.carrier_locked = locked; });
    }

    std::vector<double> subcarrier_snr() const override { return last_subcarriers(); }

    void forecast(int /*noutput_items*/, gr_vector_int& required) override { required[0] = 1; }

    int general_work(int noutput_items, gr_vector_int& ninput_items,
                     gr_vector_const_void_star& inputs, gr_vector_void_star& outputs) override {
        const std::uint64_t start = nitems_read(0);
        d_out = outputs.empty() ? nullptr : static_cast<float*>(outputs[0]);
        d_produced = 0;
        // A flowgraph that is started again counts from 0, and its partial frame is lost.
        if (d_frame_offset + d_frame.size() / d_results.size() != start) d_frame_length = 0;
        const std::size_t available = unbroken(*this, ninput_items[0]);
        const void* input = inputs[0];
        if (d_real) {
            d_widened.assign(static_cast<const float*>(input),
                             static_cast<const float*>(input) + available);
            input = d_widened.data();
        }
        d_tags.clear();
        if (framed() || !pmt::is_null(d_constellation_key)) {
            get_tags_in_range(d_tags, 0, start, start + available);
            std::stable_sort(d_tags.begin(), d_tags.end(), tag_t::offset_compare);
        }

        // Each turn takes the tags at one item, then items up to the next tag or window's end.
        std::size_t taken = 0;
        auto tag = d_tags.begin();
        while (taken < available && (d_out == nullptr || d_produced < noutput_items)) {
            const std::uint64_t position = start + taken;
            const auto next =
                std::find_if(tag, d_tags.end(), [&](auto& t) { return t.offset > position; });
            const auto has_length = [&](auto& t) { return pmt::eq(t.key, d_length_key); };
            if (d_frame_length > 0 && std::any_of(tag, next, has_length)) {
                finish_frame();  // cut short by the next one
                continue;
            }
            for (; tag != next; ++tag) take_tag(*tag);
            const std::size_t end = tag == d_tags.end() ? available : tag->offset - start;
            taken =
                framed() ? feed_frame(input, taken, end) : feed_window(input, taken, end, position);
        }
        consume_each(static_cast<int>(taken));
        return d_out == nullptr ? 0 : d_produced;
    }

private:
    bool framed() const { return !pmt::is_null(d_length_key); }

    void on_break() override {
        if (d_frame_length > 0) finish_frame();
        snr_block::on_break();
    }

    void take_tag(const tag_t& tag) {
        if (pmt::eq(tag.key, d_constellation_key)) {
            if (take_constellation(tag.value, true) && !framed()) d_windower.restart(tag.offset);
            configure_now();
        } else if (pmt::eq(tag.key, d_length_key)) {
            start_frame(tag);
        }
    }

    void start_frame(const tag_t& tag) {
        const bool number =
            pmt::is_integer(tag.value) || pmt::is_uint64(tag.value) || pmt::is_real(tag.value);
        const double length = !number                     ? 0
                              : pmt::is_uint64(tag.value) ? pmt::to_uint64(tag.value)
                                                          : pmt::to_double(tag.value);
        const double most = std::min<double>(
            ::renyi::max_window,
            ::renyi::max_window_bytes / (d_results.size() * double{sizeof(gr_complex)}));
        if (!(length >= 1 && length <= most)) {
            d_logger->warn("frame at {} skipped: its length tag must be from 1 to {}", tag.offset,
                           most);
            return;
        }
        d_frame_length = static_cast<std::size_t>(length);
        d_frame_offset = tag.offset;
        d_frame.clear();
        configure_now();
    }

    std::size_t feed_frame(const void* input, std::size_t first, std::size_t end) {
        if (d_frame_length == 0) return end;
        const std::size_t vlen = d_results.size();
        end = std::min(end, first + d_frame_length - d_frame.size() / vlen);
        const auto* items = static_cast<const gr_complex*>(input);
        d_frame.insert(d_frame.end(), items + first * vlen, items + end * vlen);
        if (d_frame.size() == d_frame_length * vlen) finish_frame();
        return end;
    }

    void finish_frame() {
        publish(d_frame.data(), d_frame.size() / d_results.size(), d_frame_offset);
        d_frame_length = 0;
    }

    std::size_t feed_window(const void* input, std::size_t first, std::size_t end,
                            std::uint64_t position) {
        follow(position, FirstWindow::next_to_start);
        const std::size_t next = d_windower.feed(&input, first, end);
        if (d_windower.ready()) {
            publish(d_windower.data<gr_complex>(), d_windower.window(), d_windower.offset());
        }
        return next;
    }

    void publish(const gr_complex* items, std::size_t length, std::uint64_t offset) {
        const auto all = measure(items, length, offset);
        for (std::size_t k = 0; d_out != nullptr && k < d_results.size(); ++k) {
            d_out[d_produced * d_results.size() + k] =
                d_results[k].is_reading() ? d_results[k].snr_db : ::renyi::SnrResult::unknown;
        }
        ++d_produced;
        if (!all.is_reading()) return;
        const double values[] = {all.snr_db, decibels(all.signal_power), decibels(all.noise_power)};
        for (std::size_t i = 0; i < d_ports.size(); ++i) {
            if (has_listener(*this, d_ports[i]))
                message_port_pub(d_ports[i], pmt::from_double(values[i]));
        }
    }

    const std::array<pmt::pmt_t, 3> d_ports{pmt::mp("snr"), pmt::mp("signal"), pmt::mp("noise")};
    const bool d_real;
    const pmt::pmt_t d_length_key, d_constellation_key;

    std::vector<gr_complex> d_widened, d_frame;
    std::size_t d_frame_length = 0;  ///< 0 between frames
    std::uint64_t d_frame_offset = 0;

    std::vector<tag_t> d_tags;
    float* d_out = nullptr;
    int d_produced = 0;
};

}  // namespace

probe_snr_c::sptr probe_snr_c::make(const std::vector<::renyi::Constellation>& candidates,
                                    std::int64_t window, std::int64_t hop, std::int64_t lags,
                                    bool carrier_locked, bool refine, std::int64_t vlen,
                                    const std::string& length_tag_key,
                                    const std::string& constellation_tag_key,
                                    std::int64_t smoothing) {
    if (vlen < 1 || vlen > max_vlen) {
        throw std::invalid_argument("vlen must be from 1 to " + std::to_string(max_vlen) +
                                    ", not " + std::to_string(vlen));
    }
    return gnuradio::make_block_sptr<probe_snr_impl>(SnrSettings{candidates,
                                                                 {carrier_locked, lags, refine},
                                                                 window,
                                                                 hop,
                                                                 smoothing,
                                                                 static_cast<std::size_t>(vlen)},
                                                     length_tag_key, constellation_tag_key);
}

probe_snr_f::sptr probe_snr_f::make(const std::vector<::renyi::Constellation>& candidates,
                                    std::int64_t window, std::int64_t hop, std::int64_t lags,
                                    bool refine, const std::string& length_tag_key,
                                    std::int64_t smoothing) {
    const SnrSettings settings{candidates, {true, lags, refine}, window, hop, smoothing, 1, true};
    settings.check();
    return gnuradio::make_block_sptr<probe_snr_impl>(settings, length_tag_key, "");
}

}  // namespace gr::renyi
