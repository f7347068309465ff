// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/io_signature.h>
#include <gnuradio/renyi/robust_power_c.h>
#include <renyi/coherence.h>

#include <atomic>
#include <cmath>

#include "blocks/report.h"
#include "blocks/window_sink.h"

namespace gr::renyi {
namespace {

/// The floor is below any power that float samples can have. NaN stays NaN.
double power_in_db(double power) {
    return 10 * std::log10(std::max(power, 1e-90));
}

struct PowerSettings {
    std::int64_t window;
    std::int64_t hop;

    void check() const { ::renyi::check_window(window, hop, sizeof(gr_complex)); }
};

class robust_power_c_impl final : public WindowSink<robust_power_c, PowerSettings> {
public:
    explicit robust_power_c_impl(const PowerSettings& settings)
        : gr::block("robust_power_c", io_signature::make(1, 1, sizeof(gr_complex)),
                    io_signature::make(0, 1, sizeof(float))),
          WindowSink(settings, 1) {
        message_port_register_out(d_report_port);
    }

    double power() const override { return d_power; }
    double power_db() const override { return power_in_db(d_power); }
    double rejected_fraction() const override { return d_rejected_fraction; }
    std::string status() const override { return d_valid ? "ok" : "invalid"; }

private:
    void configure(const PowerSettings& settings) override {
        d_estimator = std::make_unique<::renyi::CovarianceEstimator>(
            ::renyi::ChannelLayout{1, settings.window, false});
    }

    double measure(const ::renyi::Windower& window) override {
        const auto* samples = window.data<float>();
        const auto& estimate = d_estimator->estimate(&samples);
        const double power = estimate.covariance[0].real();
        if (estimate.valid) {
            d_power = power;
            d_rejected_fraction = estimate.rejected_fraction;
        }
        d_valid = estimate.valid;
        if (!has_listener(*this, d_report_port)) return power;
        auto dict = pmt::make_dict();
        add_field(dict, "offset", pmt::from_uint64(window.offset()));
        add_field(dict, "status", pmt::mp(estimate.valid ? "ok" : "invalid"));
        add_field(dict, "power", pmt::from_double(power));
        add_field(dict, "power_db", pmt::from_double(power_in_db(power)));
        add_field(dict, "rejected_fraction", pmt::from_double(estimate.rejected_fraction));
        message_port_pub(d_report_port, d_radio.stamped(dict, window.offset()));
        return power;
    }

    const pmt::pmt_t d_report_port = pmt::mp("report");
    std::atomic<double> d_power = NAN;
    std::atomic<double> d_rejected_fraction = NAN;
    std::atomic<bool> d_valid = false;

    // The scheduler thread's own.
    std::unique_ptr<::renyi::CovarianceEstimator> d_estimator;
};

}  // namespace

robust_power_c::sptr robust_power_c::make(std::int64_t window, std::int64_t hop) {
    return gnuradio::make_block_sptr<robust_power_c_impl>(PowerSettings{window, hop});
}

}  // namespace gr::renyi
