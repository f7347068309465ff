// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/block.h>
#include <gnuradio/renyi/snr_meter.h>
#include <renyi/smoother.h>
#include <renyi/windower.h>

#include <atomic>
#include <mutex>
#include <optional>

namespace gr::renyi {

/// What both SNR blocks do: keep the settings and the last reading, measure windows, and report.
class snr_block : public virtual snr_meter {
public:
    double snr() const override { return last().snr_db; }
    double signal() const override { return decibels(last().signal_power); }
    double noise() const override { return decibels(last().noise_power); }
    double std_db() const override { return last().std_db; }
    double frequency_offset() const override { return last().frequency_offset; }
    bool standing_still() const override { return last().standing_still; }
    std::string constellation() const override;
    std::string status() const override;

    void set_constellation(const std::vector<::renyi::Constellation>& candidates) override;
    void set_window(std::int64_t window) override;
    void set_hop(std::int64_t hop) override;
    void set_lags(std::int64_t lags) override;
    void set_refine(bool refine) override;
    void set_smoothing(std::int64_t windows) override;

protected:
    struct Settings {
        std::vector<::renyi::Constellation> candidates;
        ::renyi::SnrOptions options;
        std::int64_t window;
        std::int64_t hop;
        std::int64_t smoothing;
    };

    /// Adds the `report` and `set_constellation` ports to `block`.
    snr_block(gr::block& block, Settings settings, std::size_t vlen);

    /// Silence reads -300 dB rather than minus infinity.
    static double decibels(double power);

    /// Edits a copy of the settings, and keeps it unless a check throws.
    template <class Edit>
    void change(Edit edit) {
        const std::lock_guard lock(d_settings_mutex);
        Settings settings = d_settings;
        edit(settings);
        check(settings);
        d_settings = std::move(settings);
        d_changed = true;
    }

    /// As set_constellation(), from a message or tag; returns whether the points changed. What it
    /// can't use it logs, and if that `describes_samples`, windows are invalid until the next
    /// change.
    bool take_constellation(const pmt::pmt_t& message, bool describes_samples);

    ::renyi::SnrResult last() const;
    std::vector<double> last_subcarriers() const;

    // The rest is for the work thread.

    /// Takes up new settings if `position`, the stream's next item, is at a window boundary.
    void apply_settings(std::uint64_t position);
    /// Takes up new settings for the estimator at once.
    void apply_to_estimator();
    /// Measures and reports one window of `length` items. Returns the reading over all subcarriers.
    ::renyi::SnrResult measure(const gr_complex* items, std::size_t length, std::uint64_t offset);

    ::renyi::Windower d_windower;
    std::vector<::renyi::SnrResult> d_results;

private:
    void check(const Settings& settings) const;

    gr::block& d_block;
    gr::logger d_log;
    const std::size_t d_vlen;
    const pmt::pmt_t d_report_port = pmt::mp("report");

    std::mutex d_settings_mutex;
    Settings d_settings;
    /// The user's own candidates, whose probabilities a name in a message keeps.
    std::vector<::renyi::Constellation> d_given;
    std::atomic<bool> d_changed{true}, d_unknown{false};

    std::optional<::renyi::SnrEstimator> d_estimator;
    std::vector<::renyi::SnrSmoother> d_smoothers;
    std::int64_t d_smoothing = -1;
    std::vector<gr_complex> d_subcarrier;

    mutable std::mutex d_reading_mutex;
    ::renyi::SnrResult d_last;
    ::renyi::SnrStatus d_status = ::renyi::SnrStatus::invalid;
    std::string d_name;
    std::vector<double> d_subcarrier_db;
};

}  // namespace gr::renyi
