"""`gr-renyi survey`: a row for every burst and carrier in a recording."""

import argparse
import json
import math
import warnings
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from .._modulations.tuning import Tuning
from .._recordings import BLOCK, Recording, open_recording
from .._signals.overview import Overview
from .._signals.stream import FALSE_ALARMS
from .._survey import Signal, Surveyor
from . import _options
from ._annotations import Annotations
from ._outputs import SIGMF_META, by_suffix
from ._points import add_constellation_flags
from ._report import Z95, Table, channel_blocks, finite, snr_label

_HEADINGS = (
    "  Start (s)  Length (s)   Centre (Hz)  Width (Hz)  Power (dB)  In band (dB)     C/N0 (dB-Hz)"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="SigMF, WAV or raw IQ; - is standard input")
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
    _options.add_channel_flag(_options.add_input_flags(parser))
    _options.add_output_flags(
        parser, "the spectrogram with a box per signal", "signal"
    ).add_argument(
        "--annotate",
        metavar="OUT",
        help="write the signals into a .sigmf-meta file, beside the recording's own annotations",
    )


def run(args: argparse.Namespace) -> int:
    recording = open_recording(args.file, args.format, channels=args.channels)
    kinds = {".sigmf-meta": SIGMF_META}
    more = [] if args.annotate is None else [by_suffix("--annotate", Path(args.annotate), kinds)]
    _options.check_outputs(args, [recording], *more)
    _options.check_channel(args, recording)
    rate = args.sample_rate or recording.sample_rate
    if rate is None:
        raise ValueError(f"{recording.name} does not state its sample rate: give --sample-rate")
    tuning = Tuning(rate, real=recording.real)
    constellation = args.constellation if args.read else None
    surveyor = Surveyor(tuning, constellation, false_alarms=args.false_alarms)
    overview = Overview(recording.length) if args.plot else None
    with ExitStack() as stack:
        sinks: list[Any] = [_Json(recording, rate)] if args.json else []
        if not args.json and args.csv != "-":
            sinks.append(_Text(recording, rate, args.read))
        if args.csv is not None:
            sinks.append(_Csv(stack.enter_context(Table(args.csv)), rate))
        if args.annotate is not None:
            sinks.append(stack.enter_context(Annotations(Path(args.annotate), recording, rate)))
        if overview is not None:
            from ._survey_plot import SurveyPlot

            sinks.append(SurveyPlot(args.plot, recording.name, rate, overview))
        for signal in _signals(args, recording, surveyor, overview):
            for sink in sinks:
                sink.add(signal)
        for sink in sinks:
            sink.finish()
    return 0


def _signals(
    args: argparse.Namespace, recording: Recording, surveyor: Surveyor, overview: Overview | None
) -> Iterator[Signal]:
    """Each signal once it has ended. An interrupt ends the input, as an endless stream needs."""
    try:
        for block in channel_blocks(recording, args.channel, BLOCK // recording.channels):
            if overview is not None:
                overview.add(block)
            for signals in surveyor.push(block):
                yield from (signal for signal in signals if not signal.ongoing)
    except KeyboardInterrupt:
        warnings.warn("interrupted: the rows cover what was read", stacklevel=1)
    yield from surveyor.finish()


def _row(signal: Signal, rate: float) -> dict[str, Any]:
    times = {"time_s": signal.start / rate, "duration_s": (signal.stop - signal.start) / rate}
    return times | {name: value for name, value in signal.row().items() if name != "ongoing"}


class _Text:
    def __init__(self, recording: Recording, rate: float, read: bool) -> None:
        self._name, self._rate, self._count = recording.name, rate, 0
        self._headings = _HEADINGS + "  Symbols" * read

    def add(self, signal: Signal) -> None:
        if not self._count:
            print(self._headings)
        self._count += 1
        row = _row(signal, self._rate)
        line = (
            "{time_s:11.5f} {duration_s:11.5f} {center:13.{0}f} {bandwidth:11.{0}f} "
            "{power_db:11.2f} "
        ).format(max(0, 3 - int(math.log10(self._rate))) + 1, **row)
        levels = "{band_snr_db:13.2f} {cn0_dbhz:7.2f} +/- {0:4.2f}".format(
            Z95 * signal.cn0_std_db, **row
        )
        line += f"{'-':>13} {'-':>16}" if row["eye"] else levels
        if row["modulation"]:
            line += "  {0}, {symbol_rate:.6g} Bd, {1} {snr_db:.2f} +/- {2:.2f} dB".format(
                row["modulation"].upper(), snr_label(row), Z95 * row["std_db"], **row
            )
        elif signal.reading is not None:
            line += "  not read"
        print(line, flush=True)

    def finish(self) -> None:
        print(f"{self._count or 'No'} signal{'s' * (self._count != 1)} in {self._name}")


class _Json:
    """One object, written as the signals come, so that none is held."""

    def __init__(self, recording: Recording, rate: float) -> None:
        head = json.dumps({"file": recording.name, "sample_rate": rate})
        self._rate, self._before = rate, f'{head[:-1]}, "signals": ['

    def add(self, signal: Signal) -> None:
        row = json.dumps(finite(_row(signal, self._rate)), allow_nan=False)
        print(f"{self._before}\n  {row}", end="")
        self._before = ","

    def finish(self) -> None:
        print(self._before.rstrip(",") + "\n]}")


class _Csv:
    def __init__(self, table: Table, rate: float) -> None:
        self._table, self._rate = table, rate

    def add(self, signal: Signal) -> None:
        self._table.write({name: [value] for name, value in _row(signal, self._rate).items()})

    def finish(self) -> None:
        """Without a signal, the table still has its names."""
        names = _row(Signal(0, 0, 0, 0, 0, 0, 0, 0, 0, None), self._rate)
        self._table.write({name: [] for name in names})
