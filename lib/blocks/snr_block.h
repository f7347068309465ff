// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/block.h>
#include <gnuradio/renyi/snr_meter.h>
#include <renyi/smoother.h>

#include <atomic>
#include <mutex>
#include <optional>

#include "blocks/window_block.h"

namespace gr::renyi {

struct SnrSettings {
    std::vector<::renyi::Constellation> candidates;
    ::renyi::SnrOptions options;
    std::int64_t window;
    std::int64_t hop;
    std::int64_t smoothing;
    std::size_t vlen;
    bool real = false;  ///< the input is float

    void check() const;
};

/// What both SNR blocks do: measure windows, keep the last reading, and report.
class snr_block : public WindowBlock<snr_meter, SnrSettings> {
public:
    double snr() const override { return last().snr_db; }
    double signal() const override { return decibels(last().signal_power); }
    double noise() const override { return decibels(last().noise_power); }
    double std_db() const override { return last().std_db; }
    double frequency_offset() const override { return last().frequency_offset; }
    double rejected_fraction() const override { return last().rejected_fraction; }
    bool standing_still() const override { return last().standing_still; }
    std::string constellation() const override;
    std::string status() const override;
    std::string cause() const override;
    std::vector<std::string> impairments() const override;

    void set_constellation(const std::vector<::renyi::Constellation>& candidates) override;
    void set_lags(std::int64_t lags) override;
    void set_refine(bool refine) override;
    void set_smoothing(std::int64_t windows) override;

protected:
    /// Adds the `report` and `set_constellation` ports to `block`.
    snr_block(gr::block& block, const SnrSettings& settings);

    /// Silence reads -300 dB rather than minus infinity.
    static double decibels(double power);

    /// As set_constellation(), from a message or tag; returns whether the points changed. What it
    /// can't use it logs, and if that `describes_samples`, windows are invalid until the next
    /// change.
    bool take_constellation(const pmt::pmt_t& message, bool describes_samples);

    ::renyi::SnrResult last() const;
    std::vector<double> last_subcarriers() const;

    // The rest is for the work thread.

    /// Measures and reports one window of `length` items. Returns the subcarriers, pooled.
    ::renyi::SnrResult measure(const gr_complex* items, std::size_t length, std::uint64_t offset);

    /// Smoothing starts afresh.
    void on_break() override;

    std::vector<::renyi::SnrResult> d_results;

private:
    void configure(const SnrSettings& settings) final;

    gr::block& d_block;
    gr::logger d_log;
    const std::size_t d_vlen;
    const pmt::pmt_t d_report_port = pmt::mp("report");

    /// The user's own candidates, whose probabilities a name in a message keeps. Under d_mutex.
    std::vector<::renyi::Constellation> d_given;
    std::atomic<bool> d_unknown{false};

    std::optional<::renyi::SnrEstimator> d_estimator;
    std::vector<::renyi::SnrSmoother> d_smoothers;
    std::int64_t d_smoothing = -1;
    std::vector<gr_complex> d_subcarrier;

    /// Not d_mutex, which a setter holds while the tables of a new constellation are made.
    mutable std::mutex d_reading_mutex;
    ::renyi::SnrResult d_last;
    ::renyi::SnrStatus d_status = ::renyi::SnrStatus::invalid;
    ::renyi::SnrCause d_cause = ::renyi::SnrCause::too_short;
    std::string d_name;
    std::vector<double> d_subcarrier_db;
};

}  // namespace gr::renyi
