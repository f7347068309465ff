"""The summary of `gr-renyi snr` in words, and as a row among many."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .. import _core
from .._diagnosis.result import TERMS
from .._snr.fields import Cause, Impairment
from .._snr.result import READINGS
from ._report import Z95, megahertz, provenance_lines, snr_label, tally

COLUMNS = (
    *("status", "snr_db", "std_db", "eye", "ebn0_db", "cn0_dbhz", "cn0_std_db", "band_snr_db"),
    *("constellation", "symbol_rate", "carrier_hz", "frequency_hz", "bandwidth", "start_utc"),
    *("margin_db", "time_above_s", "windows", "counted", "impairments", "cause"),
)
HEADINGS = "Status            SNR (dB)    C/N0 (dB-Hz)  Signal"
_OTHERS_SHOWN = 3
_DIAGNOSED = (Cause.CLOSED_EYE, Cause.NEIGHBOURS_ALIKE, Cause.UNSTEADY, Cause.TOO_IMPULSIVE)
_SET_ASIDE = (Impairment.IMPULSES, Impairment.GAPS, Impairment.CLIPPING)


def _level_lines(summary: dict[str, Any]) -> Iterator[tuple[str, str]]:
    if summary.get("cn0_dbhz") is not None:
        half = Z95 * summary["cn0_std_db"]
        yield "C/N0", f"{summary['cn0_dbhz']:.2f} dB-Hz +/- {half:.2f} (95%)"
        band = "{band_snr_db:.2f} dB in {bandwidth:.6g} Hz about {center:.0f} Hz".format(**summary)
        yield "In-band SNR", band
    if summary.get("frequency_hz") is not None:
        low, high = summary["frequency_range_hz"]
        moves = f", from {low / 1e6:.6f} to {high / 1e6:.6f}" if high - low >= 2 else ""
        yield "Frequency", megahertz(summary["frequency_hz"]) + moves


def _other_lines(others: list[dict[str, float]]) -> Iterator[tuple[str, str]]:
    for other in others[:_OTHERS_SHOWN]:
        radio = other["frequency_hz"]
        where = megahertz(radio) if radio else f"{other['center']:.0f} Hz"
        text = "{bandwidth:.5g} Hz wide at {0}, C/N0 {cn0_dbhz:.1f} dB-Hz"
        yield "Other signal", text.format(where, **other)
    if len(others) > _OTHERS_SHOWN:
        yield "Other signal", "and more, which gr-renyi survey lists"


def _impairment_lines(names: tuple[str, ...], rejected: float) -> Iterator[tuple[str, str]]:
    if names:
        yield "Impairments", ", ".join(TERMS.get(name, name) for name in names)
    aside = [name for name in names if name in _SET_ASIDE]
    if aside and rejected > 0:
        share = np.format_float_positional(100 * rejected, 2, fractional=False, trim="-")
        yield "Set aside", f"{share}% of the samples, for {' and '.join(aside)}"


def _waveform_lines(summary: dict[str, Any]) -> Iterator[tuple[str, str]]:
    if summary["eye"]:
        yield "Input", "an FM discriminator's audio, which shows no Es/N0 or C/N0"
    if summary["carrier_hz"] is not None:
        low, high = summary["carrier_range_hz"]
        moves = f", from {low:.0f} to {high:.0f}" if high - low >= 2 else ""
        yield "Carrier", f"{summary['carrier_hz']:.1f} Hz{moves}"
    shapes = {"rolloff": ", roll-off {:.2f}", "deviation": ", deviation {:.0f} Hz"}
    known = (text.format(summary[name]) for name, text in shapes.items() if summary[name])
    yield "Symbol rate", f"{summary['symbol_rate']:.1f} Bd{''.join(known)}"


def lines(summary: dict[str, Any]) -> Iterator[tuple[str, str]]:
    yield from provenance_lines(summary)
    if summary.get("other_tunings"):
        yield "Tuned to", megahertz(summary["tuned_hz"] or 0)
    if not summary["reliable"]:
        yield "Es/N0", f"no reading: {summary['cause']}"
        yield from _level_lines(summary)
    else:
        least = "at least " if summary["snr_db"] == _core.max_snr_db else ""
        text = f"{least}{summary['snr_db']:.2f} dB +/- {Z95 * summary['std_db']:.2f} (95%)"
        if summary["counted"] > 1:
            text += ", the median of windows from {:.1f} to {:.1f}".format(*summary["snr_range_db"])
        yield snr_label(summary), text
        if summary["ebn0_db"] is not None:
            yield "Eb/N0", f"{summary['ebn0_db']:.2f} dB"
        yield from _level_lines(summary)
        names = summary["constellations"]
        shares = ", ".join(f"{name.upper()} in {count}" for name, count in names.items())
        yield "Constellation", shares if len(names) > 1 else summary["constellation"].upper()
        if "cn0_dbhz" in summary:
            yield from _waveform_lines(summary)
        yield from _pass_lines(summary)
    yield from _impairment_lines(summary["impairments"], summary["rejected_fraction"])
    windows = tally(summary["statuses"])
    if summary["counted"] not in (0, sum(summary["statuses"][status] for status in READINGS)):
        windows += f", of which {summary['counted']} count"
    yield "Windows", windows if summary["windows"] else "none"
    yield from _tuning_lines(summary)
    yield from _other_lines(summary.get("other_signals", []))
    for note in summary["notes"]:
        yield "Note", note
    if summary["impairments"] or summary["cause"] in _DIAGNOSED:
        yield "Next", "gr-renyi diagnose, with the same flags, shows what each impairment costs"


def _pass_lines(summary: dict[str, Any]) -> Iterator[tuple[str, str]]:
    if summary["counted"] > 1 and summary["best_utc"]:
        yield "Best", f"{summary['best_time_s']:.1f} s in, at {summary['best_utc']}"
    if summary.get("margin_db") is None:
        return
    threshold = summary["threshold_db"]
    text = f"{summary['margin_db']:+.2f} dB on a threshold of {threshold:g} dB"
    if summary["counted"] > 1:
        low, high = (level - threshold for level in summary["snr_range_db"])
        text += f", from {low:+.1f} to {high:+.1f}"
    yield "Margin", text
    whole = "this band's" if summary["other_tunings"] else summary["windows"]
    text = f"{summary['windows_above']} of {whole} windows"
    if summary["sample_rate"]:
        text = f"{summary['time_above_s']:.2f} s, in {text}"
    if span := summary["above_range_utc"]:
        text += ", from {} to {}".format(*span)
    elif span := summary["above_range_s"]:
        text += ", from {:.2f} s to {:.2f} s".format(*span)
    yield "Time above", text


def _tuning_lines(summary: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for other in summary.get("other_tunings", ()):
        reading = f"no reading: {other['cause']}"
        if other["snr_db"] is not None:
            level = f"{other['snr_db']:.2f} dB +/- {Z95 * other['std_db']:.2f}"
            reading = f"{snr_label(other)} {level}, {other['constellation'].upper()}"
        yield "Retuned to", f"{megahertz(other['tuned_hz'] or 0)}: {reading}"


def rows(summary: dict[str, Any]) -> list[dict[str, Any]]:
    """One for each band that the recording was tuned to."""
    return [summary, *summary.get("other_tunings", ())]


def line(row: dict[str, Any]) -> str:
    def level(value: str, error: str) -> str:
        return "-" if row.get(value) is None else f"{row[value]:.2f} +/- {Z95 * row[error]:.2f}"

    facts = [row["constellation"].upper() + " eye" * row["eye"]] if row["constellation"] else []
    forms = {"symbol_rate": "{:.0f} Bd", "margin_db": "margin {:+.1f} dB"}
    forms |= {"time_above_s": "{:.1f} s above"} if row.get("sample_rate") else {}
    facts += [text.format(row[name]) for name, text in forms.items() if row.get(name) is not None]
    facts += [megahertz(row["frequency_hz"])] if row.get("frequency_hz") else []
    facts += [row["cause"]] if row["cause"] else []
    levels = f"{level('snr_db', 'std_db'):>15} {level('cn0_dbhz', 'cn0_std_db'):>15}"
    return f"{row['status']:<11}{levels}  {', '.join(facts)}"


def comparison_lines(found: dict[str, Any]) -> Iterator[tuple[str, str]]:
    eye = all(summary.get("eye") for summary in found["files"])
    for name, label in (("cn0", "C/N0"), ("snr", snr_label({"eye": eye}))):
        if (change := found[f"{name}_difference_db"]) is None:
            yield label, "no difference is known, as the files do not both have one"
            continue
        half = Z95 * found[f"{name}_difference_std_db"]
        verdict = "the second is better" if change > 0 else "the first is better"
        verdict = verdict if abs(change) > half else "which does not tell them apart"
        yield label, f"{change:+.2f} dB +/- {half:.2f} (95%), second less first: {verdict}"
