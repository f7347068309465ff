// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/io_signature.h>
#include <gnuradio/renyi/robust_power_c.h>
#include <renyi/coherence.h>

#include <atomic>
#include <cmath>

#include "blocks/report.h"
#include "blocks/window_loop.h"

namespace gr::renyi {
namespace {

/// The floor is below any power that float samples can have. NaN stays NaN.
double power_in_db(double power) {
    return 10 * std::log10(std::max(power, 1e-90));
}

class robust_power_c_impl final : public robust_power_c {
public:
    robust_power_c_impl(std::int64_t window, std::int64_t hop)
        : gr::block("robust_power_c", io_signature::make(1, 1, sizeof(gr_complex)),
                    io_signature::make(0, 1, sizeof(float))),
          d_window(window),
          d_hop(hop),
          d_windower(window, hop, sizeof(gr_complex)) {
        message_port_register_out(d_report_port);
        set_tag_propagation_policy(TPP_DONT);
    }

    double power() const override { return d_power; }
    double power_db() const override { return power_in_db(d_power); }
    double rejected_fraction() const override { return d_rejected_fraction; }
    std::string status() const override { return d_valid ? "ok" : "invalid"; }
    std::int64_t window() const override { return d_window; }
    std::int64_t hop() const override { return d_hop; }

    void set_window(std::int64_t window) override {
        ::renyi::check_window(window, d_hop, sizeof(gr_complex));
        d_window = window;
    }
    void set_hop(std::int64_t hop) override {
        ::renyi::check_window(d_window, hop, sizeof(gr_complex));
        d_hop = hop;
    }

    void forecast(int, gr_vector_int& required) override { required[0] = 1; }

    int general_work(int noutput_items, gr_vector_int& ninput_items,
                     gr_vector_const_void_star& inputs, gr_vector_void_star& outputs) override {
        follow_settings();
        return for_each_window(*this, d_windower, noutput_items, ninput_items, inputs, outputs,
                               [this](float* out) { measure(out); });
    }

private:
    /// Takes up new settings, and starts afresh if the stream has.
    void follow_settings() {
        const std::uint64_t position = nitems_read(0);
        if (position != d_windower.position()) d_windower.restart(position);
        const std::size_t window = d_window, hop = d_hop;
        if (d_estimator && window == d_windower.window() &&
            (hop == 0 ? window : hop) == d_windower.hop()) {
            return;
        }
        d_windower.reshape(window, hop, position);
        d_estimator = std::make_unique<::renyi::CovarianceEstimator>(
            ::renyi::ChannelLayout{1, static_cast<std::int64_t>(window), false});
    }

    void measure(float* out) {
        const auto* samples = d_windower.data<float>();
        const auto& estimate = d_estimator->estimate(&samples);
        const double power = estimate.covariance[0].real();
        if (estimate.valid) {
            d_power = power;
            d_rejected_fraction = estimate.rejected_fraction;
        }
        d_valid = estimate.valid;
        if (out != nullptr) *out = static_cast<float>(power);
        if (!has_listener(*this, d_report_port)) return;
        auto dict = pmt::make_dict();
        add_field(dict, "offset", pmt::from_uint64(d_windower.offset()));
        add_field(dict, "status", pmt::mp(estimate.valid ? "ok" : "invalid"));
        add_field(dict, "power", pmt::from_double(power));
        add_field(dict, "power_db", pmt::from_double(power_in_db(power)));
        add_field(dict, "rejected_fraction", pmt::from_double(estimate.rejected_fraction));
        message_port_pub(d_report_port, dict);
    }

    const pmt::pmt_t d_report_port = pmt::mp("report");
    std::atomic<std::int64_t> d_window;
    std::atomic<std::int64_t> d_hop;
    std::atomic<double> d_power = NAN;
    std::atomic<double> d_rejected_fraction = NAN;
    std::atomic<bool> d_valid = false;

    // The scheduler thread's own.
    ::renyi::Windower d_windower;
    std::unique_ptr<::renyi::CovarianceEstimator> d_estimator;
};

}  // namespace

robust_power_c::sptr robust_power_c::make(std::int64_t window, std::int64_t hop) {
    return gnuradio::make_block_sptr<robust_power_c_impl>(window, hop);
}

}  // namespace gr::renyi
