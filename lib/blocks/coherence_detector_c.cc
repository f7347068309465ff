// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/io_signature.h>
#include <gnuradio/renyi/coherence_detector_c.h>
#include <renyi/coherence.h>
#include <renyi/thresholds.h>

#include <array>
#include <cmath>
#include <mutex>

#include "blocks/report.h"
#include "blocks/window_sink.h"

namespace gr::renyi {
namespace {

using ::renyi::CoherenceEstimate;

struct DetectorSettings {
    std::int64_t channels;
    std::int64_t window;
    ::renyi::CoherenceOptions options;
    std::string method;
    std::int64_t hop;
    double hysteresis;

    ::renyi::ChannelLayout layout() const { return {channels, window, false}; }

    void check() const {
        ::renyi::check_coherence(layout(), options);
        ::renyi::check_window(window, hop, sizeof(gr_complex));
        if (!(hysteresis >= 0 && hysteresis < 1)) {
            throw std::invalid_argument("hysteresis must be at least 0 and below 1");
        }
    }
};

/// 0 where a window is just detected, and -h where a hysteresis of h lets go. The MSC gets a fifth
/// of the slack, so that leakage a little under min_msc cannot hold a detection.
double margin(const CoherenceEstimate& estimate, const ::renyi::CoherenceOptions& options) {
    const double evidence = std::log(estimate.pvalue) / std::log(options.pfa) - 1;
    if (options.min_msc == 0) return evidence;
    return std::min(evidence, 5 * (estimate.msc / options.min_msc - 1));
}

const char* name_of(::renyi::CoherenceStatus status) {
    return ::renyi::coherence_status_names[static_cast<std::size_t>(status)];
}

pmt::pmt_t report_of(const CoherenceEstimate& estimate, bool active, std::uint64_t offset) {
    auto dict = pmt::make_dict();
    add_field(dict, "offset", pmt::from_uint64(offset));
    add_field(dict, "status", pmt::mp(name_of(estimate.status)));
    for (const auto& [name, figure] : ::renyi::coherence_figures) {
        add_field(dict, name, pmt::from_double(estimate.*figure));
    }
    for (const auto& [name, figure] : ::renyi::coherence_channel_figures) {
        add_field(dict, name, pmt::init_f64vector((estimate.*figure).size(), estimate.*figure));
    }
    add_field(dict, "covariance",
              pmt::init_c64vector(estimate.covariance.size(), estimate.covariance));
    // pmt.to_python() cannot read 64-bit integer vectors.
    const std::vector<std::int32_t> delay(estimate.delay.begin(), estimate.delay.end());
    add_field(dict, "delay", pmt::init_s32vector(delay.size(), delay));
    const std::vector<std::uint8_t> sharing(estimate.channel_detected.begin(),
                                            estimate.channel_detected.end());
    add_field(dict, "channel_detected", pmt::init_u8vector(sharing.size(), sharing));
    add_field(dict, "reference", pmt::from_long(estimate.reference));
    std::vector<double> edges;
    for (const auto& band : estimate.bands) edges.insert(edges.end(), band.begin(), band.end());
    add_field(dict, "bands", pmt::init_f64vector(edges.size(), edges));
    add_field(dict, "detected", pmt::from_bool(estimate.detected));
    add_field(dict, "active", pmt::from_bool(active));
    return dict;
}

class coherence_detector_c_impl final : public WindowSink<coherence_detector_c, DetectorSettings> {
public:
    explicit coherence_detector_c_impl(const DetectorSettings& settings)
        : gr::block("coherence_detector_c",
                    io_signature::make(settings.channels, settings.channels, sizeof(gr_complex)),
                    io_signature::make(0, 1, sizeof(float))),
          WindowSink(settings, settings.channels),
          d_used(settings) {
        d_last.msc = d_last.generalized_coherence = d_last.pvalue = d_last.rejected_fraction = NAN;
        message_port_register_out(d_report_port);
        message_port_register_out(d_detection_port);
    }

    double msc() const override { return read(d_last.msc); }
    double generalized_coherence() const override { return read(d_last.generalized_coherence); }
    double pvalue() const override { return read(d_last.pvalue); }
    double rejected_fraction() const override { return read(d_last.rejected_fraction); }
    std::vector<double> phase() const override { return read(d_last.phase); }
    std::vector<std::int64_t> delay() const override { return read(d_last.delay); }
    std::vector<double> fractional_delay() const override { return read(d_last.fractional_delay); }
    std::vector<double> frequency_offset() const override { return read(d_last.frequency_offset); }
    std::vector<double> phase_std() const override { return read(d_last.phase_std); }
    std::vector<double> delay_std() const override { return read(d_last.delay_std); }
    std::vector<double> frequency_std() const override { return read(d_last.frequency_std); }
    std::vector<bool> channel_detected() const override { return read(d_last.channel_detected); }
    bands_t bands() const override { return read(d_last.bands); }
    bool detected() const override { return read(d_last.detected); }
    bool active() const override { return read(d_active); }
    std::string status() const override { return name_of(read(d_status)); }

    double pfa() const override { return read(d_settings.options.pfa); }
    double min_msc() const override { return read(d_settings.options.min_msc); }
    std::string method() const override { return read(d_settings.method); }
    std::int64_t max_delay() const override { return read(d_settings.options.max_delay); }
    double hysteresis() const override { return read(d_settings.hysteresis); }
    double max_frequency_offset() const override {
        return read(d_settings.options.max_frequency_offset);
    }
    std::int64_t reference() const override { return read(d_settings.options.reference); }
    bands_t exclude() const override { return read(d_settings.options.exclude); }

    void set_pfa(double pfa) override {
        change([&](auto& settings) { settings.options.pfa = pfa; });
    }
    void set_min_msc(double min_msc) override {
        change([&](auto& settings) { settings.options.min_msc = min_msc; });
    }
    void set_method(const std::string& method) override {
        change([&](auto& settings) {
            settings.options.method = ::renyi::covariance_method(method);
            settings.method = method;
        });
    }
    void set_max_delay(std::int64_t max_delay) override {
        change([&](auto& settings) { settings.options.max_delay = max_delay; });
    }
    void set_hysteresis(double hysteresis) override {
        change([&](auto& settings) { settings.hysteresis = hysteresis; });
    }
    void set_max_frequency_offset(double max_frequency_offset) override {
        change(
            [&](auto& settings) { settings.options.max_frequency_offset = max_frequency_offset; });
    }
    void set_reference(std::int64_t reference) override {
        change([&](auto& settings) { settings.options.reference = reference; });
    }
    void set_exclude(const bands_t& exclude) override {
        change([&](auto& settings) { settings.options.exclude = exclude; });
    }

private:
    void configure(const DetectorSettings& settings) override {
        d_used = settings;
        d_estimator =
            std::make_unique<::renyi::CoherenceEstimator>(d_used.layout(), d_used.options);
        d_trigger.configure({0.0}, d_used.hysteresis);
    }

    double measure(const ::renyi::Windower& window) override {
        std::array<const float*, ::renyi::max_channels> channels{};
        for (std::int64_t c = 0; c < d_used.channels; ++c) channels[c] = window.data<float>(c);
        const CoherenceEstimate& estimate = d_estimator->estimate(channels.data());
        const bool was_active = d_trigger.level() > 0;
        if (estimate.valid) d_trigger.update(margin(estimate, d_used.options));
        const bool active = d_trigger.level() > 0;
        {
            const std::lock_guard lock(d_mutex);
            d_status = estimate.status;
            d_active = active;
            if (estimate.valid) d_last = estimate;
        }
        if (active != was_active || has_listener(*this, d_report_port)) {
            const auto report =
                d_radio.stamped(report_of(estimate, active, window.offset()), window.offset());
            message_port_pub(d_report_port, report);
            if (active != was_active) message_port_pub(d_detection_port, report);
        }
        return estimate.msc;
    }

    const pmt::pmt_t d_report_port = pmt::mp("report");
    const pmt::pmt_t d_detection_port = pmt::mp("detection");

    // Shared with callers, under d_mutex.
    CoherenceEstimate d_last;
    ::renyi::CoherenceStatus d_status = ::renyi::CoherenceStatus::invalid;
    bool d_active = false;

    // The scheduler thread's own.
    DetectorSettings d_used;
    std::unique_ptr<::renyi::CoherenceEstimator> d_estimator;
    ::renyi::Thresholds d_trigger{{0.0}, 0};
};

}  // namespace

coherence_detector_c::sptr coherence_detector_c::make(
    std::int64_t channels, std::int64_t window, std::int64_t hop, double pfa, double min_msc,
    const std::string& method, std::int64_t max_delay, double hysteresis,
    const std::vector<std::vector<std::int64_t>>& groups, double max_frequency_offset,
    std::int64_t reference, const bands_t& exclude) {
    const DetectorSettings settings{channels,
                                    window,
                                    {pfa, min_msc, ::renyi::covariance_method(method), max_delay,
                                     groups, max_frequency_offset, reference, exclude},
                                    method,
                                    hop,
                                    hysteresis};
    settings.check();
    return gnuradio::make_block_sptr<coherence_detector_c_impl>(settings);
}

}  // namespace gr::renyi
