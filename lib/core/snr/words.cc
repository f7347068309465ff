// SPDX-License-Identifier: GPL-3.0-or-later
// The names and sentences that users see for statuses, causes and impairments.
#include <renyi/snr.h>

#include <array>

namespace renyi {
namespace {

struct CauseWords {
    const char* name;
    const char* clause;
};

constexpr std::array<CauseWords, snr_cause_count> causes{{
    {"none", ""},
    {"too_short", "too short: the window holds too few symbols"},
    {"not_finite", "a sample is NaN or infinite"},
    {"silence", "the samples are constant"},
    {"noise", "the symbols cannot be told from noise"},
    {"coarse", "the samples take too few values to show the noise: the converter is barely driven"},
    {"clipped", "too many samples are clipped: the converter is overdriven"},
    {"bare_carrier", "the samples are a bare carrier, a chirp or a repeating pattern, not data"},
    {"neighbours_alike",
     "neighbouring samples are alike, as with several samples per symbol: sum each symbol's "
     "repeats, or measure them as a waveform"},
    {"closed_eye", "the symbols run into each other: the eye is closed, or the data repeat"},
    {"too_impulsive", "too many samples lie far from every point to be impulses"},
    {"unsteady", "the signal, its carrier or the noise changes within the window"},
    {"turning", "the carrier turns, though it was said to be locked"},
    {"no_carrier", "the symbols are not this constellation: its carrier should show, and does not"},
    {"other_points",
     "the symbols are not this constellation plus noise: they are other points, unevenly used, "
     "too distorted, or on a carrier that drifts too fast"},
    {"not_gaussian",
     "the error is not Gaussian, so the entropy estimate does not give its power: turn refine on"},
}};

}  // namespace

const char* to_string(SnrStatus status) {
    constexpr const char* names[] = {"ok", "no_signal", "above_range", "mismatch", "invalid"};
    return names[static_cast<int>(status)];
}

const char* to_string(SnrCause cause) {
    return causes[static_cast<int>(cause)].name;
}

const char* describe(SnrCause cause) {
    return causes[static_cast<int>(cause)].clause;
}

const char* to_string(Impairment impairment) {
    constexpr std::array<const char*, impairment_count> names{
        "isi",          "iq_imbalance", "compression", "phase_noise", "tones",
        "interference", "fading",       "impulses",    "gaps",        "clipping"};
    return names[static_cast<int>(impairment)];
}

}  // namespace renyi
