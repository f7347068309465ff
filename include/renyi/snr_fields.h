// SPDX-License-Identifier: GPL-3.0-or-later
// The one list of an SNR result's fields. The Python result, its type stub, the blocks' reports and
// the CSV are all made from it, so a new member of SnrResult needs one line here and `make stubs`.
#pragma once

#include <renyi/snr.h>

#include <tuple>

namespace renyi {

/// What a field holds, which decides how each output shows it.
enum class FieldKind : std::uint8_t {
    number,
    level,  ///< a number in dB that means nothing without a reading
    power,  ///< like a level, but linear and in the input's units
    count,
    flag,
    status,
    cause,
    impairments,
    candidate,  ///< an index among the estimator's constellations, shown as the name
};

template <FieldKind Kind, auto Member>
struct SnrField {
    static constexpr FieldKind kind = Kind;
    static constexpr auto member = Member;
    const char* name;
    const char* meaning;
};

inline constexpr std::tuple snr_fields{
    SnrField<FieldKind::level, &SnrResult::snr_db>{
        "snr_db", "Es/N0, from -10 to 50 dB; NaN where the status is mismatch or invalid."},
    SnrField<FieldKind::level, &SnrResult::std_db>{"std_db", "The standard error of `snr_db`."},
    SnrField<FieldKind::power, &SnrResult::signal_power>{"signal_power",
                                                         "Linear, in the input's units."},
    SnrField<FieldKind::power, &SnrResult::noise_power>{
        "noise_power", "The noise's total complex variance, in the input's units."},
    SnrField<FieldKind::status, &SnrResult::status>{
        "status", "One of ok, no_signal, above_range, mismatch and invalid."},
    SnrField<FieldKind::candidate, &SnrResult::constellation>{
        "constellation", "The name of the constellation that was read; custom for listed points."},
    SnrField<FieldKind::number, &SnrResult::frequency_offset>{
        "frequency_offset",
        "Cycles per symbol, modulo `frequency_ambiguity`; NaN where no carrier shows."},
    SnrField<FieldKind::number, &SnrResult::frequency_ambiguity>{
        "frequency_ambiguity", "One over the constellation's rotational symmetry."},
    SnrField<FieldKind::count, &SnrResult::lags>{
        "lags", "The number of diagonals of pairs in the kernel ladder."},
    SnrField<FieldKind::flag, &SnrResult::refined>{
        "refined", "True for a likelihood estimate, False for the entropy estimate."},
    SnrField<FieldKind::flag, &SnrResult::standing_still>{
        "standing_still", "Whether the constellation keeps its phase throughout the window."},
    SnrField<FieldKind::cause, &SnrResult::cause>{
        "cause", "Why there is no reading, in words; empty with a reading."},
    SnrField<FieldKind::impairments, &SnrResult::impairments>{
        "impairments", "The names of what the window suffers besides noise."},
    SnrField<FieldKind::number, &SnrResult::rejected_fraction>{
        "rejected_fraction", "The share of the samples that were set aside."},
    SnrField<FieldKind::number, &SnrResult::pvalue>{
        "pvalue", "The chance that noise alone shows this much evidence of a signal."},
    SnrField<FieldKind::flag, &SnrResult::eye>{
        "eye", "Whether the symbols are real, so that `snr_db` is their eye's SNR and no Es/N0."},
};
inline constexpr std::size_t snr_field_count = std::tuple_size_v<decltype(snr_fields)>;

/// Calls `visit` with each field in turn.
template <class Visit>
void for_each_snr_field(Visit visit) {
    std::apply([&](auto... field) { (visit(field), ...); }, snr_fields);
}

}  // namespace renyi
