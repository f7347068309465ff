"""`gr-renyi diagnose`: what limits the link in a file of symbols, of oversampled IQ or of audio."""

import argparse
import contextlib
import math
import textwrap
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._constellations import code_rate_in
from .._diagnosis.analyzer import WINDOW, Analyzer, require_window, window_for
from .._diagnosis.pooling import pooled
from .._diagnosis.result import TERMS, Diagnosis
from .._diagnosis.thresholds import threshold_db
from .._diagnosis.waveforms import WaveformAnalyzer
from .._diagnosis.words import details
from .._modulations.result import bits_db
from .._passes import longest_band
from .._recordings import Recording
from .._snr.fields import Status
from . import _files, _options
from ._meter import Meter
from ._report import Z95, Log, printable, provenance, provenance_lines, show
from ._snr_sources import SymbolSource, WaveformSource
from .snr import add_signal_flags

_COLUMNS = tuple(Diagnosis("", "").row())
_WINDOW_COLUMNS = (
    "count",
    "snr_db",
    "std_db",
    "mer_db",
    "equalized_snr_db",
    "thermal_snr_db",
    "slips",
    *(f"{name}_db" for name in TERMS),
)
_HEADINGS = "Status      SNR (dB)  Noise alone  Limited by"
_WIDTH = 88


def _threshold(text: str) -> float:
    try:
        return threshold_db(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    signal = add_signal_flags(
        parser, f"symbols that share one channel (default: {WINDOW} or more, or 4096 of a waveform)"
    )
    signal.add_argument(
        "--threshold",
        type=_threshold,
        default=math.nan,
        metavar="DB",
        help="the Es/N0 that the link needs, or a DVB-S2 mode such as 8psk-3/4, to give the margin",
    )
    _files.add_arguments(parser)
    _options.add_output_flags(parser, "the budget, the symbols, the channel and the error")


def run(args: argparse.Namespace) -> int:
    if args.code_rate is None:
        args.code_rate = code_rate_in(args.constellation)
    return _files.run(args, _alone, _files.Analysis(_summarise, _COLUMNS, _HEADINGS, _line))


class _Examination:
    """Reads a recording."""

    def __init__(self, args: argparse.Namespace, recording: Recording) -> None:
        self._args, self._recording = args, recording
        self.log = Log(args.csv, recording.sample_rate, _WINDOW_COLUMNS, ())
        if args.window is not None:
            require_window(args.window)
        meter = Meter()
        if args.symbol_rate is None:
            symbols = SymbolSource(args, recording, meter)
            symbols.stretches = longest_band(recording, symbols.stretches)
            self.analyzer = Analyzer(args.constellation)
            with contextlib.suppress(KeyboardInterrupt), self.log, meter:
                self._read_symbols(symbols)
            self.found = self.analyzer.diagnosis(args.threshold, recording.sample_rate or math.nan)
            self.notes, samples = symbols.advice(self.found.count > 0), symbols.samples
        else:
            source, waveform = (
                WaveformSource(args, recording, meter),
                WaveformAnalyzer(args.constellation),
            )
            source.stretches = longest_band(recording, source.stretches)
            self.analyzer = waveform.analyzer
            with contextlib.suppress(KeyboardInterrupt), self.log, meter:
                for windows, start, *_ in source.cuts():
                    for window in windows:
                        with self._logged(start + window.offset):
                            waveform.add(window)
            self.found = waveform.diagnosis(args.threshold)
            self.notes, samples = source.advice(self.found.count > 0), source.samples
        self._interrupted = self.log.interrupted or samples.interrupted

    def _read_symbols(self, source: SymbolSource) -> None:
        for offsets, rows, _ in source.cuts():
            count = max(
                round(rows.size / (self._args.window or window_for(self._recording.length))), 1
            )
            for group in np.array_split(np.arange(len(rows)), min(count, len(rows))):
                with self._logged(offsets[group[0]]):
                    self.analyzer.add(rows[group].ravel())

    @contextlib.contextmanager
    def _logged(self, offset: int) -> Iterator[None]:
        """Gives what is added meanwhile a row, if it has a reading."""
        before = len(self.analyzer.budgets)
        yield
        if added := self.analyzer.budgets[before:]:
            wanted = self._args.csv or self._args.plot
            row = pooled(added).row() if wanted else dict.fromkeys(_WINDOW_COLUMNS, 0)
            self.log.add([offset], {name: np.array([row[name]]) for name in _WINDOW_COLUMNS})

    def summary(self) -> dict[str, Any]:
        found, code_rate = self.found, self._args.code_rate
        terms = {
            name: {key: value for key, value in vars(term).items() if key != "figures"}
            | term.figures
            for name, term in found.terms.items()
        }
        known = found.constellation not in ("", "custom") and math.isfinite(found.ser)
        ebn0_db = found.snr_db - bits_db(found.constellation, code_rate) if known else math.nan
        more = {
            "ebn0_db": ebn0_db,
            "terms": terms,
            "notes": self.notes,
            "interrupted": self._interrupted,
        }
        return provenance(self._recording) | found.row() | more


def _summarise(args: argparse.Namespace, recording: Recording) -> dict[str, Any]:
    return _Examination(args, recording).summary()


def _alone(args: argparse.Namespace, recording: Recording) -> None:
    _options.check_outputs(args, [recording])
    examination = _Examination(args, recording)
    summary, found = examination.summary(), examination.found
    if not args.json and args.csv != "-":
        print(textwrap.fill(printable(found.summary), _WIDTH), end="\n\n")
    show(args, summary, _lines(summary, found))
    if not args.json and args.csv != "-" and found.terms:
        print("", *_table(found), sep="\n")
    if args.plot:
        from ._diagnosis_plot import plot_diagnosis

        plot_diagnosis(args.plot, summary, found, examination.analyzer.trace, examination.log)


def _level(value: float, std: float) -> str:
    return f"{value:.2f} dB +/- {Z95 * std:.2f}"


def _rate(value: float) -> str:
    return f"{value:.1e}" if value > 1e-12 else "under 1e-12"


def _lines(summary: dict[str, Any], found: Diagnosis) -> Iterator[tuple[str, str]]:
    yield from provenance_lines(summary)
    if found.count:
        rate = f" at {found.symbol_rate:.1f} Bd" * math.isfinite(found.symbol_rate)
        yield "Signal", f"{found.count} symbols of {found.constellation.upper()}{rate}"
        yield (
            "MER",
            f"{_level(found.mer_db, found.mer_std_db)} (95%), an EVM of {found.evm_percent:.3g}%",
        )
        least = "at least " * (found.status == Status.ABOVE_RANGE)
        yield "SNR", f"{least}{_level(found.snr_db, found.std_db)} as it stands"
        if math.isfinite(found.equalized_snr_db):
            yield "", f"{_level(found.equalized_snr_db, found.equalized_std_db)} after an equaliser"
        yield "", f"{_level(found.thermal_snr_db, found.thermal_std_db)} with noise alone"
    if math.isfinite(summary["ebn0_db"]):
        yield "Eb/N0", f"{summary['ebn0_db']:.2f} dB"
    if math.isfinite(found.margin_db):
        yield "Margin", _level(found.margin_db, found.std_db)
    if math.isfinite(found.ser):
        for label, value, (low, high) in (
            ("Symbol errors", found.ser, found.ser_interval),
            ("Bit errors", found.ber, found.ber_interval),
        ):
            yield label, _rate(value) + f", from {low:.1e} to {high:.1e}" * (low > 1e-12)
        low, high = found.mutual_information_interval
        yield (
            "Information",
            f"{found.mutual_information:.3f} bits per symbol, from {low:.3f} to {high:.3f}",
        )
    if found.slips:
        clock = f", {found.dropped_samples} of them in the symbol clock" * bool(
            found.dropped_samples
        )
        yield "Jumps", f"{found.slips}{clock}"
    for note in summary["notes"]:
        yield "Note", note


def _table(found: Diagnosis) -> Iterator[str]:
    yield f"{'Term':<26}{'Level (dBc)':<17}Gain without it"
    for name, term in sorted(
        found.terms.items(), key=lambda t: (not t[1].detected, -t[1].level_db)
    ):
        level, gain = f"under {term.level_db:.0f}", ""
        if term.detected:
            level = f"{term.level_db:.1f} +/- {Z95 * term.std_db:.1f}"
            gain = f"{term.gain_db:.1f} dB" * math.isfinite(term.gain_db)
        figures = details(name, term, math.isfinite(found.symbol_rate))
        label = TERMS[name][0].upper() + TERMS[name][1:]
        yield f"{label:<26}{level:<17}{gain:<9}{figures}".rstrip()


def _line(row: dict[str, Any]) -> str:
    if not row["count"]:
        return f"{row['status']:<12}{row['cause']}"
    limiting = TERMS.get(row["limiting"], row["limiting"].replace("_", " "))
    return f"{row['status']:<12}{row['snr_db']:>8.2f}{row['thermal_snr_db']:>13.2f}  {limiting}"
