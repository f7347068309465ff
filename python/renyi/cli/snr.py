"""`gr-renyi snr`: Es/N0 of a file of symbols, of oversampled IQ or of audio."""

import argparse
from typing import Any

from .._constellations import code_rate_in
from .._passes import difference
from .._recordings import Recording, expand
from . import _files, _options, _snr_text
from ._points import add_constellation_flags
from ._report import show
from ._snr_summary import Measurement


def _symbol_rate(text: str) -> float | str:
    return "auto" if text.strip().lower() == "auto" else _options.rate(text)


def add_signal_flags(parser: argparse.ArgumentParser, window: str) -> argparse._ArgumentGroup:
    signal = parser.add_argument_group("signal")
    add_constellation_flags(signal)
    signal.add_argument(
        "--symbol-rate",
        type=_symbol_rate,
        metavar="RATE",
        help="a rate, or auto. Without it, the file holds one sample per symbol",
    )
    signal.add_argument(
        "--center",
        type=_options.center,
        metavar="HZ",
        help="the signal's offset, or its radio frequency (default: search the whole band)",
    )
    signal.add_argument(
        "--search-width",
        type=_options.rate,
        metavar="HZ",
        help="search this far either side of the center, and never beyond",
    )
    signal.add_argument(
        "--rolloff",
        type=_options.fraction,
        metavar="BETA",
        help="a first value for the pulse's roll-off, which is then measured (default: 0.35)",
    )
    signal.add_argument(
        "--code-rate", type=_options.fraction, metavar="R", help="such as 3/4, to give Eb/N0"
    )
    signal.add_argument(
        "--window",
        type=_options.count,
        metavar="N",
        help=window,
    )
    return signal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    signal = add_signal_flags(
        parser, "symbols per reading (default: 4096, and fewer in a live stream)"
    )
    signal.add_argument(
        "--threshold",
        type=_options.decibels,
        metavar="DB",
        help="the Es/N0 that the link needs, to give the margin and the time above it",
    )
    _files.add_arguments(parser)
    _options.add_output_flags(parser, "SNR and Doppler against time, and the symbols").add_argument(
        "--compare", action="store_true", help="give the difference in C/N0 between two recordings"
    )


def run(args: argparse.Namespace) -> int:
    if args.code_rate is None:
        args.code_rate = code_rate_in(args.constellation)
    analysis = _files.Analysis(
        _summarise, _snr_text.COLUMNS, _snr_text.HEADINGS, _snr_text.line, _snr_text.rows
    )
    return _compare(args, analysis) if args.compare else _files.run(args, _alone, analysis)


def _summarise(args: argparse.Namespace, recording: Recording) -> dict[str, Any]:
    return Measurement(args, recording).summary()


def _alone(args: argparse.Namespace, recording: Recording) -> None:
    _options.check_outputs(args, [recording])
    measurement = Measurement(args, recording)
    summary = measurement.summary()
    show(args, summary, _snr_text.lines(summary))
    if args.plot and summary["windows"]:
        from ._plots import plot_snr

        example = measurement.example and measurement.example[1:]
        plot_snr(args.plot, summary, measurement.log, measurement.counted, example)


def _compare(args: argparse.Namespace, analysis: _files.Analysis) -> int:
    entries = expand(args.files, args.format)
    if len(entries) != 2:
        raise ValueError(f"--compare needs two different recordings, not {len(entries)}")
    summaries = _files.tabulate(args, entries, analysis, json_lines=False)
    found = difference(*summaries) | {"files": summaries}
    show(args, found, _snr_text.comparison_lines(found))
    return _files.exit_status(summaries)
