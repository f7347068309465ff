"""`gr-renyi snr`: Es/N0 of a file of symbols, of oversampled IQ or of audio."""

import argparse
import os
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._constellations import code_rate_in
from .._modulations.result import DERIVED, LEVELS, median_error, of_the_signal
from .._recordings import open_recording
from .._snr.fields import Cause, Impairment, Status
from .._snr.pool import Pool, Pooled
from .._snr.result import READINGS, readings_only
from . import _options
from ._points import add_constellation_flags
from ._report import Z95, Log, median, show, snr_label, tally
from ._snr_sources import Batch, SymbolSource, WaveformSource

_WAVEFORM = ("ebn0_db", "carrier_hz", "symbol_rate", "rolloff", "deviation")
_OTHERS_SHOWN = 3
_SET_ASIDE = (Impairment.IMPULSES, Impairment.GAPS, Impairment.CLIPPING)
_IMPAIRMENTS: dict[str, str] = {
    Impairment.ISI: "intersymbol interference",
    Impairment.IQ_IMBALANCE: "IQ imbalance",
    Impairment.PHASE_NOISE: "phase noise",
}
"""The impairments whose names are not plain words."""


def _symbol_rate(text: str) -> float | str:
    return "auto" if text.strip().lower() == "auto" else _options.rate(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE", help="SigMF, WAV, raw IQ or .soft; - is standard input"
    )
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
    _options.add_channel_flag(_options.add_input_flags(parser))
    _options.add_output_flags(parser, "SNR against time, and the constellation")


def run(args: argparse.Namespace) -> int:
    recording = open_recording(args.file, args.format, channels=args.channels)
    _options.check_outputs(args, [recording])
    _options.check_channel(args, recording)
    if args.code_rate is None:
        args.code_rate = code_rate_in(args.constellation)
    sample_rate = args.sample_rate or recording.sample_rate
    oversampled = args.symbol_rate is not None
    source = (WaveformSource if oversampled else SymbolSource)(args, recording, sample_rate)
    figures = _WAVEFORM if oversampled else ("ebn0_db",) if args.code_rate else ()
    kept = ("snr_db", "named", *figures, *(["std_db", "idle"] if args.plot else []))
    kept += (*LEVELS, "center", "duration", "refused") if oversampled else ()
    pool, example = Pool(), None
    names: dict[str, int] = {}
    with Log(args.csv, sample_rate, kept, ("status", "cause")) as log:
        for batch in source.batches():
            columns = vars(batch.result) | {"ebn0_db": batch.ebn0_db}
            named = [names.setdefault(n, len(names)) for n in columns["constellation"].tolist()]
            # A window too weak for a reading of its own may yet count, so its numbers are kept.
            numbers = {name: columns[name] for name in kept if name in columns}
            pool.add(batch.result)
            log.add(
                batch.offsets,
                readings_only(columns, *DERIVED),
                **numbers,
                named=np.array(named, np.uint8),
                idle=batch.result.status == Status.NO_SIGNAL,
                refused=batch.result.status == Status.MISMATCH,
            )
            if args.plot:
                example = _better_example(example, batch)
    pooled = pool.pooled()
    pooled = pooled._replace(counted=pooled.counted[: log.windows])  # Ctrl-C can part the two.
    summary = {"file": recording.name} | _reading(pooled, log, list(names), figures)
    if isinstance(source, WaveformSource):
        summary |= _levels(pooled.counted, log) | {"other_signals": source.others()}
    summary |= {
        "sample_rate": sample_rate,
        "window": args.window,
        "windows": log.windows,
        "statuses": {str(status): log.counts["status"][status] for status in Status},
        "notes": _causes(log) + source.advice(float(pooled.counted.mean())),
    }
    show(args, summary, _lines(summary))
    if args.plot:
        from ._plots import plot_snr

        plot_snr(args.plot, summary, log, pooled.counted, example and example[1:])
    return 0


class _Example(NamedTuple):
    """The window whose symbols the plot shows."""

    rank: float
    offset: int
    symbols: NDArray
    constellation: str


def _better_example(best: _Example | None, batch: Batch) -> _Example | None:
    """The best of the batches' middling windows, or else any symbols."""
    read = np.isin(batch.result.status, READINGS)
    rank = np.where(read, batch.result.snr_db, -np.inf)
    choice = np.flatnonzero(read if read.any() else [len(s) for s in batch.symbols])
    if not len(choice):
        return best
    i = choice[np.argsort(rank[choice])[len(choice) // 2]]
    if best is not None and rank[i] <= best.rank:
        return best
    name = str(batch.result.constellation[i])
    return _Example(rank[i], batch.offsets[i], np.array(batch.symbols[i][:4096]), name)


def _span(values: NDArray) -> list[float] | None:
    values = values[np.isfinite(values)]
    return [float(values.min()), float(values.max())] if len(values) else None


def _reading(
    pooled: Pooled, log: Log, names: list[str], figures: tuple[str, ...]
) -> dict[str, Any]:
    """The pooled result, and the figures of the windows that went into it."""
    result, counted, _ = pooled
    read = result.status in READINGS
    counts = Counter(dict(zip(names, np.bincount(log["named"][counted]).tolist(), strict=False)))
    summary: dict[str, Any] = {
        "snr_db": result.snr_db if read else None,
        "std_db": result.std_db if read else None,
        "snr_range_db": _span(log["snr_db"][counted]),
        "eye": bool(result.eye),
        "reliable": read,
        "status": str(result.status),
        "cause": str(result.cause),
        "impairments": result.impairments,
        "rejected_fraction": result.rejected_fraction,
        "pvalue": result.pvalue,
        "counted": int(counted.sum()),
        "constellation": result.constellation if read else None,
        "constellations": {name: count for name, count in counts.most_common() if name and count},
        "ebn0_db": None,
    }
    summary |= {name: median(log[name][counted]) for name in figures}
    if "carrier_hz" in figures:
        summary["carrier_range_hz"] = _span(log["carrier_hz"][counted])
    return summary


def _levels(counted: NDArray, log: Log) -> dict[str, Any]:
    """The figures that a signal has even if its symbols were refused."""
    own = of_the_signal(counted, log["refused"], log["cn0_dbhz"])
    levels = {name: median(log[name][own]) for name in (*LEVELS, "center")}
    if own.any():
        levels["cn0_std_db"] = median_error(log["cn0_dbhz"][own], log["cn0_std_db"][own])
    return levels


def _level_lines(summary: dict[str, Any]) -> Iterator[tuple[str, str]]:
    if summary.get("cn0_dbhz") is not None:
        half = Z95 * summary["cn0_std_db"]
        yield "C/N0", f"{summary['cn0_dbhz']:.2f} dB-Hz +/- {half:.2f} (95%)"
        band = "{band_snr_db:.2f} dB in {bandwidth:.6g} Hz about {center:.0f} Hz".format(**summary)
        yield "In-band SNR", band


def _other_lines(others: list[dict[str, float]]) -> Iterator[tuple[str, str]]:
    for other in others[:_OTHERS_SHOWN]:
        text = "{bandwidth:.5g} Hz wide at {center:.0f} Hz, C/N0 {cn0_dbhz:.1f} dB-Hz"
        yield "Other signal", text.format(**other)
    if len(others) > _OTHERS_SHOWN:
        yield "Other signal", "and more, which gr-renyi survey lists"


def _causes(log: Log) -> list[str]:
    """Why windows gave no reading, the commonest cause first."""
    causes = [
        (cause, count) for cause, count in log.counts["cause"].most_common() if cause != Cause.NONE
    ]
    return [f"{count} of {log.windows} windows: {cause}" for cause, count in causes[:3]]


def _impairment_lines(names: tuple[str, ...], rejected: float) -> Iterator[tuple[str, str]]:
    if names:
        yield "Impairments", ", ".join(_IMPAIRMENTS.get(name, name) for name in names)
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


def _lines(summary: dict[str, Any]) -> Iterator[tuple[str, str]]:
    yield "File", summary["file"]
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
    yield from _impairment_lines(summary["impairments"], summary["rejected_fraction"])
    windows = tally(summary["statuses"])
    if summary["counted"] not in (0, sum(summary["statuses"][status] for status in READINGS)):
        windows += f", of which {summary['counted']} count"
    yield "Windows", windows
    yield from _other_lines(summary.get("other_signals", []))
    for note in summary["notes"]:
        yield "Note", note
