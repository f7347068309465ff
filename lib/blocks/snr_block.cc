// SPDX-License-Identifier: GPL-3.0-or-later
#include "blocks/snr_block.h"

#include <renyi/pool.h>

#include <cmath>

#include "blocks/report.h"
#include "blocks/snr_messages.h"

namespace gr::renyi {

using ::renyi::SnrResult;

namespace {

bool same_points(const std::vector<::renyi::Constellation>& a,
                 const std::vector<::renyi::Constellation>& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                      [](auto& x, auto& y) { return x.points() == y.points(); });
}

bool is_even(const ::renyi::Constellation& constellation) {
    const auto& shares = constellation.probabilities();
    return std::equal(shares.begin() + 1, shares.end(), shares.begin());
}

}  // namespace

void SnrSettings::check() const {
    ::renyi::check_window(window, hop, vlen * sizeof(gr_complex));
    ::renyi::SnrEstimator estimator(candidates, options);
    if (real) estimator.check_real();
    if (real && window < 2 * ::renyi::min_window) {
        throw std::invalid_argument("a window of real symbols must hold at least " +
                                    std::to_string(2 * ::renyi::min_window) + ", not " +
                                    std::to_string(window));
    }
    const ::renyi::SnrSmoother smoother(smoothing);
}

snr_block::snr_block(gr::block& block, const SnrSettings& settings)
    : WindowBlock(settings, settings.vlen * sizeof(gr_complex), 1),
      d_results(settings.vlen),
      d_block(block),
      d_log(block.name()),
      d_vlen(settings.vlen),
      d_given(settings.candidates),
      d_subcarrier_db(settings.vlen, SnrResult::unknown) {
    configure_now();  // which also refuses bad settings
    block.message_port_register_out(d_report_port);
    const pmt::pmt_t port = pmt::mp("set_constellation");
    block.message_port_register_in(port);
    block.set_msg_handler(
        port, [this](const pmt::pmt_t& message) { take_constellation(message, false); });
}

void snr_block::set_constellation(const std::vector<::renyi::Constellation>& candidates) {
    change([&](SnrSettings& settings) { settings.candidates = candidates; });
    const std::lock_guard lock(d_mutex);
    d_given = candidates;
    d_unknown = false;
}

void snr_block::set_lags(std::int64_t lags) {
    change([&](SnrSettings& settings) { settings.options.lags = lags; });
}

void snr_block::set_refine(bool refine) {
    change([&](SnrSettings& settings) { settings.options.refine = refine; });
}

void snr_block::set_smoothing(std::int64_t windows) {
    change([&](SnrSettings& settings) { settings.smoothing = windows; });
}

bool snr_block::take_constellation(const pmt::pmt_t& message, bool describes_samples) {
    try {
        auto candidates = to_candidates(message);
        bool changed = false;
        change([&](SnrSettings& settings) {
            for (auto& candidate : candidates) {
                for (const auto& given : d_given) {
                    if (given.name() == candidate.name() && given.name() != "custom" &&
                        !is_even(given))
                        candidate = given;
                }
            }
            changed = !same_points(candidates, settings.candidates);
            settings.candidates = std::move(candidates);
        });
        return d_unknown.exchange(false) || changed;
    } catch (const std::exception& error) {
        d_log.warn("can't use this constellation: {}", error.what());
        if (describes_samples) d_unknown = true;
        return false;
    }
}

void snr_block::configure(const SnrSettings& settings) {
    if (d_smoothing != settings.smoothing || !d_estimator ||
        !same_points(d_estimator->candidates(), settings.candidates)) {
        d_smoothers.assign(d_vlen, ::renyi::SnrSmoother(settings.smoothing));
        d_smoothing = settings.smoothing;
    }
    d_estimator.emplace(settings.candidates, settings.options);
}

void snr_block::on_break() {
    d_smoothers.assign(d_vlen, ::renyi::SnrSmoother(d_smoothing));
}

SnrResult snr_block::measure(const gr_complex* items, std::size_t length, std::uint64_t offset) {
    d_subcarrier.resize(d_vlen > 1 ? length : 0);
    for (std::size_t k = 0; k < d_vlen; ++k) {
        for (std::size_t i = 0; i < d_subcarrier.size(); ++i)
            d_subcarrier[i] = items[i * d_vlen + k];
        d_results[k] = d_smoothers[k].update(d_estimator->estimate(
            d_vlen > 1 ? d_subcarrier.data() : items, d_unknown ? 0 : length));
    }
    const SnrResult all = ::renyi::pool(d_results).result;
    {
        const std::lock_guard lock(d_reading_mutex);
        d_status = all.status;
        d_cause = all.cause;
        if (all.is_reading()) {
            d_last = all;
            d_name = d_estimator->candidates()[all.constellation].name();
        }
        for (std::size_t k = 0; k < d_vlen; ++k) {
            if (d_results[k].is_reading()) d_subcarrier_db[k] = d_results[k].snr_db;
        }
    }
    if (has_listener(d_block, d_report_port)) {
        const auto report = to_report(d_results, d_estimator->candidates(), offset, length);
        d_block.message_port_pub(d_report_port, d_radio.stamped(report, offset));
    }
    return all;
}

double snr_block::decibels(double power) {
    return power == 0 ? -300 : 10 * std::log10(power);
}

SnrResult snr_block::last() const {
    const std::lock_guard lock(d_reading_mutex);
    return d_last;
}

std::vector<double> snr_block::last_subcarriers() const {
    const std::lock_guard lock(d_reading_mutex);
    return d_subcarrier_db;
}

std::string snr_block::constellation() const {
    const std::lock_guard lock(d_reading_mutex);
    return d_name;
}

std::string snr_block::status() const {
    const std::lock_guard lock(d_reading_mutex);
    return to_string(d_status);
}

std::string snr_block::cause() const {
    const std::lock_guard lock(d_reading_mutex);
    return describe(d_cause);
}

std::vector<std::string> snr_block::impairments() const {
    const ::renyi::Impairments seen = last().impairments;
    std::vector<std::string> names;
    for (int i = 0; i < ::renyi::impairment_count; ++i) {
        if (seen[i]) names.emplace_back(to_string(static_cast<::renyi::Impairment>(i)));
    }
    return names;
}

}  // namespace gr::renyi
