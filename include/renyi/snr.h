// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <renyi/constellation.h>

#include <array>
#include <bitset>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <vector>

namespace renyi {

inline constexpr double min_snr_db = -10;
inline constexpr double max_snr_db = 50;
inline constexpr std::int64_t max_lags = 65536;
inline constexpr std::size_t max_candidates = 64;

enum class SnrStatus : std::uint8_t {
    ok,
    no_signal,    ///< a 1% test can't tell the window from noise
    above_range,  ///< the reading stopped at max_snr_db
    mismatch,     ///< the samples are not this constellation plus noise
    invalid,      ///< a non-finite sample, or fewer than min_window
};

/// Why a window has no reading. Each cause belongs to one status.
enum class SnrCause : std::uint8_t {
    none,
    too_short,
    not_finite,
    silence,
    noise,
    coarse,
    clipped,
    bare_carrier,
    neighbours_alike,
    closed_eye,
    too_impulsive,
    unsteady,
    turning,
    no_carrier,
    other_points,
    not_gaussian,
};
inline constexpr int snr_cause_count = static_cast<int>(SnrCause::not_gaussian) + 1;

/// What a window can suffer besides noise. The first six count as error. The others are followed
/// or set aside, and clipping is either.
enum class Impairment : std::uint8_t {
    isi,
    iq_imbalance,
    compression,
    phase_noise,
    tones,
    interference,
    fading,
    impulses,
    gaps,
    clipping,
};
inline constexpr int impairment_count = static_cast<int>(Impairment::clipping) + 1;

/// Bit i stands for the impairment of value i.
using Impairments = std::bitset<impairment_count>;

const char* to_string(SnrStatus status);
const char* to_string(SnrCause cause);
const char* to_string(Impairment impairment);

/// The cause as a clause that a user can read; empty for `none`.
const char* describe(SnrCause cause);

struct SnrResult {
    static constexpr double unknown = std::numeric_limits<double>::quiet_NaN();

    double snr_db = unknown;        ///< Es/N0; NaN unless is_reading()
    double std_db = unknown;        ///< its standard error
    double signal_power = unknown;  ///< linear, in the input's units
    double noise_power = unknown;   ///< total complex variance
    /// Cycles per symbol at the window's middle, modulo the ambiguity. NaN if no carrier shows.
    double frequency_offset = unknown;
    double frequency_ambiguity = unknown;
    double rejected_fraction = unknown;  ///< of the samples, set aside as impulses or gaps
    /// The chance that noise alone shows this much evidence of a signal. It may underflow to 0.
    double pvalue = unknown;
    Impairments impairments;
    std::int32_t lags = 0;           ///< diagonals of pairs in the kernel ladder
    std::int32_t constellation = 0;  ///< index among the estimator's candidates
    SnrStatus status = SnrStatus::invalid;
    SnrCause cause = SnrCause::too_short;
    bool refined = false;         ///< a likelihood estimate rather than the entropy estimate
    bool standing_still = false;  ///< the constellation does not turn during the window
    bool eye = false;             ///< the symbols are real, so the SNR is their eye's and no Es/N0

    /// Whether the numbers describe the samples, and so may be shown without their status.
    bool is_reading() const {
        return status != SnrStatus::mismatch && status != SnrStatus::invalid;
    }
};

struct SnrOptions {
    bool carrier_locked = false;  ///< skip the search for a carrier offset
    std::int64_t lags = 0;        ///< 0 lets each window choose
    bool refine = true;
};

struct SymbolFit;

/// Estimates Es/N0 from windows of one sample per symbol. A result depends on its window alone.
///
/// One thread at a time may use an estimator. Estimators are cheap to make, because they share
/// their constellations' tables.
class SnrEstimator {
public:
    /// With several candidates, each window is read as the likeliest.
    explicit SnrEstimator(std::vector<Constellation> candidates, SnrOptions options = {});
    SnrEstimator(SnrEstimator&&) noexcept;
    SnrEstimator& operator=(SnrEstimator&&) noexcept;
    ~SnrEstimator();

    /// Accepts any sample values. Throws std::invalid_argument only past max_window.
    SnrResult estimate(const std::complex<float>* samples, std::size_t count);

    /// As estimate(), with all that lies behind the result. See <renyi/symbol_fit.h>.
    SymbolFit fit(const std::complex<float>* samples, std::size_t count);

    /// Throws std::invalid_argument unless some candidate's points lie on one line. A window that
    /// does so too is read as real symbols, whose SNR is the levels' power over the real error's.
    void check_real();

    const std::vector<Constellation>& candidates() const;
    const SnrOptions& options() const;

private:
    class Impl;
    std::unique_ptr<Impl> d_impl;
};

/// The fewest known symbols that give a reading.
inline constexpr std::size_t min_known_symbols = 8;

/// Estimates Es/N0 from windows whose symbols are known. One thread at a time may use it.
class DataAidedEstimator {
public:
    explicit DataAidedEstimator(bool carrier_locked = false);
    DataAidedEstimator(DataAidedEstimator&&) noexcept;
    DataAidedEstimator& operator=(DataAidedEstimator&&) noexcept;
    ~DataAidedEstimator();

    /// `sent` holds `count` symbols at any scale. Accepts any sample values. Throws
    /// std::invalid_argument past max_window, or if `sent` is all zero or not finite.
    SnrResult estimate(const std::complex<float>* samples, const std::complex<float>* sent,
                       std::size_t count);

    /// As estimate(), with all that lies behind the result. The gain is that of `sent` at unit
    /// power.
    SymbolFit fit(const std::complex<float>* samples, const std::complex<float>* sent,
                  std::size_t count);

private:
    class Impl;
    std::unique_ptr<Impl> d_impl;
};

}  // namespace renyi
