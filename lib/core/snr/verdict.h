// SPDX-License-Identifier: GPL-3.0-or-later
// From the checks to a status and its cause, and from the fit to a result.
#pragma once

#include "core/snr/checks/window.h"

namespace renyi::snr {

/// Noise alone passes for a signal in this share of windows.
inline constexpr double signal_false_alarm = 0.01;

inline bool shows_signal(double log_p_noise) {
    return log_p_noise < std::log(signal_false_alarm);
}

/// The first cause that applies, or `none`.
SnrCause verdict(const Evidence& evidence, bool carrier_locked);

/// For a window that gave no fit.
SnrResult result_without_fit(SnrCause cause, int symmetry);

SnrResult result_of(const ScaledWindow& window, const Fit& fit, const Evidence& evidence,
                    int symmetry, bool carrier_locked);

}  // namespace renyi::snr
