"""The windows of a recording, as the summary of `gr-renyi snr`."""

import argparse
import contextlib
import math
from collections import Counter, defaultdict
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._modulations.result import DERIVED, LEVELS, FrontCause, median_error, of_the_signal, unread
from .._modulations.tuning import CHUNK
from .._passes import above
from .._recordings import Recording
from .._snr.fields import Cause, Status
from .._snr.pool import Pool
from .._snr.result import READINGS, SnrResult, readings_only
from ._meter import Meter
from ._report import Log, median, provenance
from ._snr_sources import Batch, SymbolSource, WaveformSource

_WAVEFORM = ("ebn0_db", "carrier_hz", "frequency_hz", "symbol_rate", "rolloff", "deviation")


class Example(NamedTuple):
    """The window whose symbols the plot shows."""

    rank: float
    offset: int
    symbols: NDArray
    constellation: str


class Measurement:
    """Reads a recording. Each band that it was tuned to has a reading of its own."""

    def __init__(self, args: argparse.Namespace, recording: Recording) -> None:
        self._args, self._recording = args, recording
        self._oversampled = args.symbol_rate is not None
        self._figures = _WAVEFORM if self._oversampled else ("ebn0_db",) if args.code_rate else ()
        kept = ("snr_db", "named", "band", "read", *self._figures)
        kept += ("std_db", "idle") if args.plot else ()
        kept += (*LEVELS, "center", "duration", "refused") if self._oversampled else ()
        self.log = Log(args.csv, recording.sample_rate, kept, ("status", "cause"))
        self._kept, self._names = kept, dict[str, int]()
        self._pools: dict[int, Pool] = defaultdict(Pool)
        self.example: Example | None = None
        self.counted = np.zeros(0, bool)
        """Whether each window went into the reading of its band."""

    def summary(self) -> dict[str, Any]:
        args, recording, log = self._args, self._recording, self.log
        meter = Meter()
        source = (WaveformSource if self._oversampled else SymbolSource)(args, recording, meter)
        with contextlib.suppress(KeyboardInterrupt), log, meter:
            for batch in source.batches():
                self._add(batch)
        if not log.windows:
            return provenance(recording) | _interrupted()
        self.counted = np.zeros(log.windows, bool)
        bands = [self._band(band) for band in np.unique(log["band"]).tolist()]
        summary, *others = sorted(bands, key=lambda band: -band["counted"])
        cut_short = log.interrupted or source.samples.interrupted
        summary = provenance(recording) | summary
        summary["other_tunings"] = others
        if isinstance(source, WaveformSource):
            summary["other_signals"] = source.others()
        return summary | {
            "window": source.window,
            "windows": log.windows,
            "statuses": {str(status): log.counts["status"][status] for status in Status},
            "notes": _causes(log) + ([] if cut_short else source.advice(self.counted.mean())),
            "interrupted": cut_short,
        }

    def _add(self, batch: Batch) -> None:
        result, recording, names = batch.result, self._recording, self._names
        columns = vars(result) | {"ebn0_db": batch.ebn0_db}
        count, tuned = len(batch.offsets), recording.capture_at(batch.offsets[0]).frequency
        radio = {}
        if self._oversampled:
            carrier = np.where(np.isnan(c := columns["carrier_hz"]), columns["center"], c)
            radio["frequency_hz"] = np.where(result.eye, np.nan, carrier + (tuned or np.nan))
        named = [names.setdefault(n, len(names)) for n in columns["constellation"].tolist()]
        # A window too weak for a reading of its own may yet count, so its numbers are kept.
        numbers = {name: columns[name] for name in self._kept if name in columns} | radio
        written = readings_only(columns, *DERIVED)
        if any(capture.frequency for capture in recording.captures):
            written |= radio
        if self._args.csv is not None and any(capture.time for capture in recording.captures):
            written["utc"] = np.array([recording.utc(offset) for offset in batch.offsets])
        self._pools[batch.band].add(result)
        self.log.add(
            batch.offsets,
            written,
            **numbers,
            named=np.array(named, np.uint8),
            band=np.full(count, batch.band, np.uint32),
            read=np.isin(result.status, READINGS),
            idle=result.status == Status.NO_SIGNAL,
            refused=result.status == Status.MISMATCH,
        )
        if self._args.plot:
            self.example = _better_example(self.example, batch)

    def _band(self, band: int) -> dict[str, Any]:
        """The pooled result, and the figures of the windows that went into it."""
        log, (result, own, _) = self.log, self._pools[band].pooled()
        inside = log["band"] == band
        counted = np.zeros(log.windows, bool)
        counted[inside] = own[: inside.sum()]  # Ctrl-C can part the pool and the log.
        self.counted |= counted
        counts = np.bincount(log["named"][counted]).tolist()
        names = Counter(dict(zip(self._names, counts, strict=False))).most_common()
        summary: dict[str, Any] = _reading(result) | {
            "snr_range_db": _span(log["snr_db"][counted]),
            "counted": int(counted.sum()),
            "constellations": {name: count for name, count in names if name and count},
            "tuned_hz": self._recording.capture_at(log["offset"][inside][0]).frequency,
        }
        summary |= {name: median(log[name][counted]) for name in self._figures}
        if self._oversampled:
            summary["carrier_range_hz"] = _span(log["carrier_hz"][counted])
            summary |= _levels(counted, inside & log["refused"], log)
        return summary | self._pass(counted & log["read"], summary["snr_db"])

    def _pass(self, read: NDArray, snr_db: float | None) -> dict[str, Any]:
        """When the signal was best, and how it lies against the threshold."""
        log, recording, threshold = self.log, self._recording, self._args.threshold
        rate, offsets, levels = recording.sample_rate or math.nan, log["offset"], log["snr_db"]
        found: dict[str, Any] = {"best_time_s": None, "best_utc": None}
        if read.any():
            best = int(offsets[read][levels[read].argmax()])
            found = {"best_time_s": best / rate, "best_utc": recording.utc(best)}
        if threshold is None:
            return found
        step = min(self._args.window or CHUNK, recording.length or math.inf)
        lengths = log["duration"] if self._oversampled else np.full(log.windows, step / rate)
        found |= above(threshold, levels[read], offsets[read] / rate, lengths[read])
        span = found["above_range_s"]
        return found | {
            "margin_db": None if snr_db is None else snr_db - threshold,
            "above_range_utc": span
            and recording.utc(0)
            and [recording.utc(t * rate) for t in span],
        }


def _reading(result: SnrResult) -> dict[str, Any]:
    read = result.status in READINGS
    return {
        "snr_db": result.snr_db if read else None,
        "std_db": result.std_db if read else None,
        "eye": bool(result.eye),
        "reliable": read,
        "status": str(result.status),
        "cause": str(result.cause),
        "impairments": result.impairments,
        "rejected_fraction": result.rejected_fraction,
        "pvalue": result.pvalue,
        "constellation": result.constellation if read else None,
        "ebn0_db": None,
    }


def _interrupted() -> dict[str, Any]:
    """The summary of no windows."""
    return _reading(unread(Status.INVALID, FrontCause.TOO_SHORT)) | {
        "cause": "interrupted before a window was read",
        "counted": 0,
        "windows": 0,
        "statuses": dict.fromkeys(map(str, Status), 0),
        "notes": [],
        "interrupted": True,
    }


def _better_example(best: Example | None, batch: Batch) -> Example | None:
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
    return Example(rank[i], batch.offsets[i], np.array(batch.symbols[i][:4096]), name)


def _span(values: NDArray) -> list[float] | None:
    values = values[np.isfinite(values)]
    return [float(values.min()), float(values.max())] if len(values) else None


def _levels(counted: NDArray, refused: NDArray, log: Log) -> dict[str, Any]:
    """The figures that a signal has even if its symbols were refused."""
    own = of_the_signal(counted, refused, log["cn0_dbhz"])
    levels: dict[str, Any] = {name: median(log[name][own]) for name in (*LEVELS, "center")}
    if own.any():
        levels["cn0_std_db"] = median_error(log["cn0_dbhz"][own], log["cn0_std_db"][own])
    radio = log["frequency_hz"][own | counted]
    return levels | {"frequency_hz": median(radio), "frequency_range_hz": _span(radio)}


def _causes(log: Log) -> list[str]:
    """Why windows gave no reading, the commonest cause first."""
    causes = [
        (cause, count) for cause, count in log.counts["cause"].most_common() if cause != Cause.NONE
    ]
    return [f"{count} of {log.windows} windows: {cause}" for cause, count in causes[:3]]
