// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/block.h>

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace gr::renyi {

/// Tells whether 2 to 16 complex streams share a signal, whatever their gains, DC and impulses.
///
/// The optional float output gives each window's magnitude-squared coherence (MSC), or NaN if the
/// window holds a non-finite sample. Message port `report` sends a dict for every window, and
/// `detection` sends that dict when a detection starts or stops. All methods are thread-safe, and a
/// setter that throws std::invalid_argument changes nothing.
class coherence_detector_c : virtual public gr::block {
public:
    using sptr = std::shared_ptr<coherence_detector_c>;
    /// Pairs of a lowest and a highest frequency, in cycles per sample.
    using bands_t = std::vector<std::array<double, 2>>;

    /// \param channels   Number of inputs.
    /// \param window     Samples per decision, from 32 to 2^24.
    /// \param hop        Samples between window starts; 0 means back to back.
    /// \param pfa        Chance of a false alarm in each window.
    /// \param min_msc    Least MSC that counts; set it above the receivers' own leakage.
    /// \param method     "weighted", "entropy" or "sample".
    /// \param max_delay  Samples to search either way for each channel's delay behind the
    /// reference. \param hysteresis h, from 0 to below 1. A detection stops when the p-value is
    /// above
    ///                   pfa^(1 - h), or the MSC is below min_msc (1 - h / 5).
    /// \param groups     Lists of channel numbers; only coherence between the lists is tested.
    /// \param max_frequency_offset  Cycles per sample to search either way for each channel's
    ///                   frequency offset.
    /// \param reference  The channel that delays, phases and frequencies are measured from.
    /// \param exclude    Bands to leave out, such as known spurs.
    static sptr make(std::int64_t channels = 2, std::int64_t window = 1024, std::int64_t hop = 0,
                     double pfa = 1e-3, double min_msc = 0, const std::string& method = "weighted",
                     std::int64_t max_delay = 0, double hysteresis = 0.5,
                     const std::vector<std::vector<std::int64_t>>& groups = {},
                     double max_frequency_offset = 0, std::int64_t reference = 0,
                     const bands_t& exclude = {});

    /// The last valid window's figures. Before the first one, numbers are NaN and lists are empty.
    virtual double msc() const = 0;
    virtual double generalized_coherence() const = 0;
    virtual double pvalue() const = 0;
    virtual double rejected_fraction() const = 0;
    virtual std::vector<double> phase() const = 0;
    virtual std::vector<std::int64_t> delay() const = 0;
    virtual std::vector<double> fractional_delay() const = 0;
    virtual std::vector<double> frequency_offset() const = 0;
    /// Standard errors, which are infinite where nothing was measured.
    virtual std::vector<double> phase_std() const = 0;
    virtual std::vector<double> delay_std() const = 0;
    virtual std::vector<double> frequency_std() const = 0;
    virtual std::vector<bool> channel_detected() const = 0;
    virtual bands_t bands() const = 0;
    /// The last valid window's own decision.
    virtual bool detected() const = 0;
    /// Whether a detection has started and not yet stopped.
    virtual bool active() const = 0;
    /// "ok", "too_short", "silent", or "invalid" if the last window held a non-finite sample or
    /// none has come.
    virtual std::string status() const = 0;

    virtual std::int64_t window() const = 0;
    virtual std::int64_t hop() const = 0;
    virtual double pfa() const = 0;
    virtual double min_msc() const = 0;
    virtual std::string method() const = 0;
    virtual std::int64_t max_delay() const = 0;
    virtual double hysteresis() const = 0;
    virtual double max_frequency_offset() const = 0;
    /// As it was set. A report's `reference` is another channel while this one is dead.
    virtual std::int64_t reference() const = 0;
    virtual bands_t exclude() const = 0;

    /// A new window or hop drops the window that is being filled.
    virtual void set_window(std::int64_t window) = 0;
    virtual void set_hop(std::int64_t hop) = 0;
    virtual void set_pfa(double pfa) = 0;
    virtual void set_min_msc(double min_msc) = 0;
    virtual void set_method(const std::string& method) = 0;
    virtual void set_max_delay(std::int64_t max_delay) = 0;
    virtual void set_hysteresis(double hysteresis) = 0;
    virtual void set_max_frequency_offset(double max_frequency_offset) = 0;
    virtual void set_reference(std::int64_t reference) = 0;
    virtual void set_exclude(const bands_t& exclude) = 0;
};

}  // namespace gr::renyi
