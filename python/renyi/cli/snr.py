"""`gr-renyi snr`: Es/N0 of a file of symbols, of oversampled IQ or of audio."""

import argparse
import os
from collections.abc import Iterator
from typing import Any

import numpy as np

from .. import _core
from .._recordings import Recording, open_recording
from .._waveform.receiver import NO_CLOCK
from .._waveform.result import MEASURED, median_db
from . import _options
from ._report import Z95, Log, median, show, tally
from ._snr_sources import SymbolSource, WaveformSource

_WAVEFORM = ("cn0_dbhz", "ebn0_db", "carrier_hz", "symbol_rate", "rolloff")


def _symbol_rate(text: str) -> float | str:
    return "auto" if text.strip().lower() == "auto" else _options.rate(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="SigMF, WAV or raw IQ; - is standard input")
    signal = parser.add_argument_group("signal")
    signal.add_argument(
        "--constellation",
        default="auto",
        metavar="NAME",
        help="such as bpsk, 16qam or 32apsk-3/4; several, with commas; or auto (the default)",
    )
    signal.add_argument(
        "--symbol-rate",
        type=_symbol_rate,
        metavar="RATE",
        help="a rate, or auto. Without it, the file holds one sample per symbol",
    )
    signal.add_argument(
        "--center",
        type=_options.frequency,
        metavar="HZ",
        help="the signal's offset in the sampled band (default: search the whole band)",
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
        default=4096,
        metavar="N",
        help="symbols per reading (default: 4096)",
    )
    signal.add_argument(
        "--workers",
        type=_options.count,
        default=min(4, os.cpu_count() or 1),
        metavar="N",
        help="threads for a file of symbols (default: one per core, up to 4)",
    )
    _options.add_input_flags(parser).add_argument(
        "--channel", type=_options.count, metavar="K", help="which of several to read, from 0"
    )
    _options.add_output_flags(parser, "SNR against time, and the constellation")


def run(args: argparse.Namespace) -> int:
    recording = open_recording(args.file, args.format, channels=args.channels)
    _options.check_outputs(args, [recording])
    if (args.channel or 0) >= recording.channels or (
        args.channel is None and recording.channels > 1
    ):
        raise ValueError(
            f"{recording.name} has {recording.channels} channel(s): choose one with --channel, "
            f"from 0 to {recording.channels - 1}"
        )
    sample_rate = args.sample_rate or recording.sample_rate
    oversampled = args.symbol_rate is not None
    source = (WaveformSource if oversampled else SymbolSource)(args, recording, sample_rate)
    figures = _WAVEFORM if oversampled else ("ebn0_db",)
    kept = ("snr_db", "std_db", "measured", *figures)
    example = None
    with Log(args.csv, sample_rate, kept, ("status", "named", "cause")) as log:
        for offsets, columns, symbols in source.batches():
            measured = np.isin(columns["status"], MEASURED)
            named = np.where(measured, columns["constellation"], "")
            log.add(offsets, columns, measured=measured, named=named)
            if args.plot:
                # The plot shows the best of the batches' middling windows, or else any symbols.
                rank = np.where(measured, columns["snr_db"], -100)
                pool = np.flatnonzero(measured if measured.any() else [len(s) for s in symbols])
                if len(pool):
                    i = pool[np.argsort(rank[pool])[len(pool) // 2]]
                    if example is None or rank[i] > example[0]:
                        row = {name: column[i] for name, column in columns.items()}
                        example = rank[i], offsets[i], np.array(symbols[i][:4096]), row
    summary = _summary(recording, sample_rate, args.window, log, figures)
    summary["notes"] = _causes(log) + source.advice(log.counts["status"])
    show(args, summary, _lines(summary))
    if args.plot:
        from ._plots import plot_snr

        plot_snr(args.plot, summary, log, example and example[1:])
    return 0


def _summary(
    recording: Recording, sample_rate: float | None, window: int, log: Log, figures: tuple[str, ...]
) -> dict[str, Any]:
    measured = log["measured"]
    names = [name for name, _ in log.counts["named"].most_common() if name]
    summary: dict[str, Any] = {
        "file": recording.name,
        "snr_db": None,
        "std_db": None,
        "snr_range_db": None,
        # A window without a clock may be a gap between bursts, so it casts no doubt on the rest.
        "reliable": bool(names)
        and int(measured.sum()) >= log.counts["status"]["mismatch"] - log.counts["cause"][NO_CLOCK],
        "constellation": names[0] if names else None,
    }
    if names:
        snr_db = log["snr_db"][measured]
        summary["snr_db"], summary["std_db"] = median_db(snr_db, log["std_db"][measured])
        summary["snr_range_db"] = [float(snr_db.min()), float(snr_db.max())]
    summary |= {name: median(log[name][measured]) for name in figures}
    if "carrier_hz" in figures:
        carrier = log["carrier_hz"][measured]
        summary["carrier_range_hz"] = (
            [float(carrier.min()), float(carrier.max())] if names else None
        )
    return summary | {
        "sample_rate": sample_rate,
        "window": window,
        "windows": log.windows,
        "statuses": {status: log.counts["status"][status] for status in _core.snr_statuses},
        "constellations": {name: log.counts["named"][name] for name in names},
    }


def _causes(log: Log) -> list[str]:
    """Why windows gave no reading, the commonest cause first."""
    causes = [(cause, count) for cause, count in log.counts["cause"].most_common() if cause]
    return [f"{count} of {log.windows} windows: {cause}" for cause, count in causes[:3]]


def _lines(summary: dict[str, Any]) -> Iterator[tuple[str, str]]:
    yield "File", summary["file"]
    if summary["snr_db"] is None:
        yield "Es/N0", "no reading"
    elif not summary["reliable"]:
        yield "Es/N0", "no reliable reading: more windows were refused than read"
    else:
        least = "at least " if summary["snr_db"] == _core.max_snr_db else ""
        text = f"{least}{summary['snr_db']:.2f} dB +/- {Z95 * summary['std_db']:.2f} (95%)"
        if sum(summary["constellations"].values()) > 1:
            text += ", the median of windows from {:.1f} to {:.1f}".format(*summary["snr_range_db"])
        yield "Es/N0", text
        if summary["ebn0_db"] is not None:
            yield "Eb/N0", f"{summary['ebn0_db']:.2f} dB"
        if "cn0_dbhz" in summary:
            yield "C/N0", f"{summary['cn0_dbhz']:.2f} dB-Hz"
        names = summary["constellations"]
        shares = ", ".join(f"{name.upper()} in {count}" for name, count in names.items())
        yield "Constellation", shares if len(names) > 1 else summary["constellation"].upper()
        if "cn0_dbhz" in summary:
            low, high = summary["carrier_range_hz"]
            moves = f", from {low:.0f} to {high:.0f}" if high - low >= 2 else ""
            yield "Carrier", f"{summary['carrier_hz']:.1f} Hz{moves}"
            yield (
                "Symbol rate",
                f"{summary['symbol_rate']:.1f} Bd, roll-off {summary['rolloff']:.2f}",
            )
    yield "Windows", tally(summary["statuses"])
    for note in summary["notes"]:
        yield "Note", note
