"""`gr-renyi survey`: a row for every burst and carrier in a recording."""

import argparse
import dataclasses
import json
import math
import warnings
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from .._modulations.tuning import Tuning
from .._recordings import BLOCK, Pace, Recording
from .._signals.overview import Overview
from .._signals.stream import FALSE_ALARMS
from .._snr.fields import Status
from .._survey import Signal, Surveyor
from . import _files, _options
from ._annotations import Annotations
from ._outputs import SIGMF_META, by_suffix
from ._points import add_constellation_flags
from ._report import (
    INTERRUPTED,
    Z95,
    Samples,
    Table,
    finite,
    megahertz,
    printable,
    provenance,
    snr_label,
)

_HEADINGS = (
    "  Start (s)  Length (s)   Centre (Hz)  Width (Hz)  Power (dB)  In band (dB)     C/N0 (dB-Hz)"
)
_BLANK = Signal(0, 0, 0, 0, 0, 0, 0, 0, 0, None)
_NAMES = ("time_s", "duration_s", *(name for name in _BLANK.row() if name != "ongoing"))
_PACE_S = 2.0
"""A live stream is searched this often."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    signals = parser.add_argument_group("signals")
    signals.add_argument(
        "--no-read",
        dest="read",
        action="store_false",
        help="give only levels, and not each signal's modulation, symbol rate and Es/N0",
    )
    add_constellation_flags(signals)
    signals.add_argument(
        "--false-alarms",
        type=_options.fraction,
        default=FALSE_ALARMS,
        metavar="RATE",
        help=f"rows that noise may give, on average, in 2^20 samples (default: {FALSE_ALARMS})",
    )
    _files.add_arguments(parser)
    _options.add_output_flags(
        parser, "the spectrogram with a box per signal", "signal"
    ).add_argument(
        "--annotate",
        metavar="OUT",
        help="write the signals into a .sigmf-meta file, beside the recording's own annotations",
    )


def run(args: argparse.Namespace) -> int:
    columns = [*_NAMES, "frequency_hz", "utc"]
    headings = _HEADINGS + "  Symbols" * args.read
    return _files.run(args, _alone, _files.Analysis(_summarise, columns, headings, _line, _rows))


def _summarise(args: argparse.Namespace, recording: Recording) -> dict[str, Any]:
    signals = _Signals(args, recording, None)
    rows = [_row(signal, recording) for signal in signals]
    return provenance(recording) | {"signals": rows, "interrupted": signals.interrupted}


def _rows(summary: dict[str, Any]) -> list[dict[str, Any]]:
    rows = [row | {"sample_rate": summary["sample_rate"]} for row in summary["signals"]]
    return rows or [{"status": str(Status.NO_SIGNAL)}]


def _alone(args: argparse.Namespace, recording: Recording) -> None:
    kinds = {".sigmf-meta": SIGMF_META}
    more = [] if args.annotate is None else [by_suffix("--annotate", Path(args.annotate), kinds)]
    _options.check_outputs(args, [recording], *more)
    rate = _files.require_rate(recording)
    overview = Overview(recording.length) if args.plot else None
    signals = _Signals(args, recording, overview)
    with ExitStack() as stack:
        sinks: list[Any] = [_Json(recording)] if args.json else []
        if not args.json and args.csv != "-":
            sinks.append(_Text(recording, args.read))
        if args.csv is not None:
            sinks.append(_Csv(stack.enter_context(Table(args.csv)), recording))
        if args.annotate is not None:
            sinks.append(stack.enter_context(Annotations(Path(args.annotate), recording, rate)))
        if overview is not None:
            from ._survey_plot import SurveyPlot

            sinks.append(SurveyPlot(args.plot, recording.name, rate, overview))
        for signal in signals:
            for sink in sinks:
                sink.add(signal)
        for sink in sinks:
            sink.finish()


class _Signals:
    """Each signal once it has ended. An interrupt ends the input, as an endless stream needs."""

    def __init__(
        self, args: argparse.Namespace, recording: Recording, overview: Overview | None
    ) -> None:
        self._tuning = Tuning(_files.require_rate(recording), real=recording.real)
        constellation = args.constellation if args.read else None
        self._new = partial(Surveyor, self._tuning, constellation, false_alarms=args.false_alarms)
        self._new()  # Refuses bad settings before any output.
        self._samples, self._overview = Samples(recording, BLOCK // recording.channels), overview
        self.interrupted = False

    def __iter__(self) -> Iterator[Signal]:
        for capture, blocks in self._samples:
            for signal in self._stretch(blocks):
                start, stop = capture.start + signal.start, capture.start + signal.stop
                yield dataclasses.replace(signal, start=start, stop=stop)
            self.interrupted |= self._samples.interrupted
            if self.interrupted:
                return

    def _stretch(self, blocks: Iterator[NDArray]) -> Iterator[Signal]:
        surveyor, pace = self._new(), Pace(self._tuning.sample_rate, _PACE_S)
        try:
            for block in blocks:
                if self._overview is not None and len(block):
                    self._overview.add(block)
                for signals in surveyor.push(block):
                    yield from (signal for signal in signals if not signal.ongoing)
                if pace.is_due(block):
                    yield from (signal for signal in surveyor.catch_up() if not signal.ongoing)
            yield from surveyor.finish()
        except KeyboardInterrupt:
            self.interrupted = True
            warnings.warn(INTERRUPTED, stacklevel=1)
            yield from surveyor.abandon()


def _row(signal: Signal, recording: Recording) -> dict[str, Any]:
    rate, captures = _files.require_rate(recording), recording.captures
    row = {"time_s": signal.start / rate, "duration_s": (signal.stop - signal.start) / rate}
    row |= {name: value for name, value in signal.row().items() if name != "ongoing"}
    tuned = recording.capture_at(signal.start).frequency
    radio = {"frequency_hz": tuned + signal.center if tuned else None}
    known = radio if any(capture.frequency for capture in captures) else {}
    utc = {"utc": recording.utc(signal.start)} if any(c.time for c in captures) else {}
    return row | known | utc


def _line(row: dict[str, Any]) -> str:
    if "time_s" not in row:
        return "no signals"
    line = (
        "{time_s:11.5f} {duration_s:11.5f} {center:13.{0}f} {bandwidth:11.{0}f} {power_db:11.2f} "
    ).format(max(0, 3 - int(math.log10(row["sample_rate"]))) + 1, **row)
    levels = "{band_snr_db:13.2f} {cn0_dbhz:7.2f} +/- {0:4.2f}"
    line += f"{'-':>13} {'-':>16}" if row["eye"] else levels.format(Z95 * row["cn0_std_db"], **row)
    if row["modulation"]:
        line += "  {0}, {symbol_rate:.6g} Bd, {1} {snr_db:.2f} +/- {2:.2f} dB".format(
            row["modulation"].upper(), snr_label(row), Z95 * row["std_db"], **row
        )
    elif row["status"]:
        line += "  not read"
    place = (row.get("frequency_hz") and megahertz(row["frequency_hz"]), row.get("utc"))
    return "  ".join([line, *filter(None, place)])


class _Text:
    def __init__(self, recording: Recording, read: bool) -> None:
        self._recording, self._count = recording, 0
        self._headings = _HEADINGS + "  Symbols" * read

    def add(self, signal: Signal) -> None:
        if not self._count:
            print(self._headings)
        self._count += 1
        row = _row(signal, self._recording) | {"sample_rate": self._recording.sample_rate}
        print(_line(row), flush=True)

    def finish(self) -> None:
        name = printable(self._recording.name)
        print(f"{self._count or 'No'} signal{'s' * (self._count != 1)} in {name}")
        for text in self._recording.assumed:
            print(f"Taken as {text}")


class _Json:
    """One object, written as the signals come, so that none is held."""

    def __init__(self, recording: Recording) -> None:
        head = json.dumps(provenance(recording))
        self._recording, self._before = recording, f'{head[:-1]}, "signals": ['

    def add(self, signal: Signal) -> None:
        row = json.dumps(finite(_row(signal, self._recording)), allow_nan=False)
        print(f"{self._before}\n  {row}", end="")
        self._before = ","

    def finish(self) -> None:
        print(self._before.rstrip(",") + "\n]}")


class _Csv:
    def __init__(self, table: Table, recording: Recording) -> None:
        self._table, self._recording = table, recording

    def add(self, signal: Signal) -> None:
        self._table.write({name: [value] for name, value in _row(signal, self._recording).items()})

    def finish(self) -> None:
        """Without a signal, the table still has its names."""
        self._table.write({name: [] for name in _row(_BLANK, self._recording)})
