"""From the windows' results to CSV rows and a summary."""

import argparse
import contextlib
import csv
import json
import math
import signal
import sys
import threading
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._recordings import Capture, Recording
from .._text import inert

Z95 = 1.96
"""Standard errors in half of a 95% interval."""
INTERRUPTED = "interrupted: the results cover what was read"


class Samples:
    """The chosen channel, `size` samples at a time, in stretches without a retune or a gap.

    An interrupt ends the input, so that what is held can still be read. A pipe cannot be read
    again, so there the first interrupt lets the work in hand finish too.
    """

    def __init__(self, recording: Recording, size: int, progress: bool = True) -> None:
        self._recording, self._size, self._progress = recording, size, progress
        self.interrupted = False

    def __iter__(self) -> Iterator[tuple[Capture, Iterator[NDArray]]]:
        return self._recording.stretches(self._blocks())

    def _blocks(self) -> Iterator[NDArray]:
        recording, count = self._recording, 0
        blocks = recording.blocks(self._size, prompt=True)
        try:
            with _deferred_interrupts(recording.length is None) as interrupts:
                for block in with_progress(blocks, recording.length) if self._progress else blocks:
                    count += len(block)
                    yield np.ascontiguousarray(block[:, recording.channel])
                    if interrupts:
                        break
            if interrupts:
                raise KeyboardInterrupt
        except KeyboardInterrupt:
            if not count:
                raise
            self.interrupted = True
            warnings.warn(INTERRUPTED, stacklevel=1)


@contextlib.contextmanager
def _deferred_interrupts(wanted: bool) -> Iterator[list[int]]:
    """Gives a list that notes the first Ctrl-C. The second acts as usual."""
    noted: list[int] = []
    usual = signal.default_int_handler
    in_main = threading.current_thread() is threading.main_thread()
    if not (wanted and in_main and signal.getsignal(signal.SIGINT) is usual):
        yield noted
        return

    def note(number: int, _: object) -> None:
        noted.append(number)
        signal.signal(number, usual)

    signal.signal(signal.SIGINT, note)
    try:
        yield noted
    finally:
        signal.signal(signal.SIGINT, usual)


def with_progress(blocks: Iterable[NDArray], length: int | None) -> Iterator[NDArray]:
    """The same blocks, with a bar on a terminal once they have taken a second."""
    if not sys.stderr.isatty():
        yield from blocks
        return
    from tqdm import tqdm

    with tqdm(total=length, unit="S", unit_scale=True, delay=1, leave=False) as bar:
        for block in blocks:
            yield block
            bar.update(len(block))


class Table(AbstractContextManager):
    """A CSV file, or standard output for "-". It is opened by the first rows."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._file: Any = None

    def write(self, columns: dict[str, list]) -> None:
        if self._file is None:
            self._file = sys.stdout
            if self._path != "-":
                self._file = open(self._path, "w", newline="", encoding="utf-8")  # noqa: SIM115
            csv.writer(self._file, lineterminator="\n").writerow(columns)
        cells = (map(_cell, column) for column in columns.values())
        csv.writer(self._file, lineterminator="\n").writerows(zip(*cells, strict=True))
        self._file.flush()

    def close(self) -> None:
        if self._file is not None and self._path != "-":
            self._file.close()

    def __exit__(self, *_: object) -> None:
        self.close()


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.10g}"
    if isinstance(value, str):
        return inert(printable(value))
    return " ".join(value) if isinstance(value, tuple) else value


def printable(text: str) -> str:
    """A file's name may hold control characters, or bytes that are no text."""
    return text if text.isprintable() else "".join(c if c.isprintable() else "?" for c in text)


class Log:
    """Takes the windows' results as columns. It writes them all, and holds few, to spare memory.

    `kept` columns stay as numbers, and `counted` ones as a count of each value. An interrupt
    inside the `with` block ends the input, so that an endless stream has a summary too.
    """

    def __init__(
        self,
        path: str | None,
        sample_rate: float | None,
        kept: Sequence[str],
        counted: Sequence[str],
    ) -> None:
        self._table = None if path is None else Table(path)
        self._sample_rate = sample_rate
        self._kept: dict[str, list[NDArray]] = {name: [] for name in ("offset", *kept)}
        self.counts: dict[str, Counter] = {name: Counter() for name in counted}
        self.windows = 0
        self.interrupted = False

    def __enter__(self) -> "Log":
        return self

    def __exit__(self, kind: type | None, *_: object) -> bool:
        if self._table is not None:
            self._table.close()
        self.interrupted = kind is KeyboardInterrupt and bool(self.windows)
        if self.interrupted:
            warnings.warn(INTERRUPTED, stacklevel=1)
        return self.interrupted

    def add(
        self, offsets: Sequence[int], columns: dict[str, NDArray], **unwritten: NDArray
    ) -> None:
        """One batch of windows. `unwritten` columns are kept in place of any of the same name."""
        place = {"offset": np.asarray(offsets)}
        if self._table is not None:
            time = {"time_s": place["offset"] / self._sample_rate} if self._sample_rate else {}
            self._table.write({k: v.tolist() for k, v in (place | time | columns).items()})
        columns = place | columns | unwritten
        for name, parts in self._kept.items():
            parts.append(columns[name].copy())  # A view would keep its whole table.
        for name, counter in self.counts.items():
            counter.update(columns[name].tolist())
        self.windows += len(offsets)

    def __getitem__(self, name: str) -> NDArray:
        parts = self._kept[name]
        parts[:] = [np.concatenate(parts)]
        return parts[0][: self.windows]


def provenance(recording: Recording) -> dict[str, Any]:
    """What every summary says about its recording."""
    return {
        "file": recording.name,
        "sample_rate": recording.sample_rate,
        "tuned_hz": recording.captures[0].frequency,
        "start_utc": recording.utc(0),
        "assumed": recording.assumed,
    }


def provenance_lines(summary: dict[str, Any]) -> Iterator[tuple[str, str]]:
    yield "File", summary["file"]
    for text in summary["assumed"]:
        yield "Taken as", text
    if summary["start_utc"]:
        yield "Start", summary["start_utc"]


def megahertz(frequency: float) -> str:
    return f"{frequency / 1e6:.6f} MHz"


def snr_label(row: dict[str, Any]) -> str:
    """What the `snr_db` of a summary or of a survey's row is."""
    return "Eye SNR" if row.get("eye") else "Es/N0"


def median(values: NDArray) -> float | None:
    """The median of the finite values, if there are any."""
    values = values[np.isfinite(values)]
    return float(np.median(values)) if len(values) else None


def tally(counts: dict[str, int]) -> str:
    """As "12 (10 ok, 2 mismatch)"."""
    parts = ", ".join(f"{count} {name}" for name, count in counts.items() if count)
    return f"{sum(counts.values())} ({parts})"


def show(
    args: argparse.Namespace, summary: dict[str, Any], lines: Iterable[tuple[str, str]]
) -> None:
    """Print the summary in the form that the flags ask for."""
    if args.json:
        print(json.dumps(finite(summary), indent=2, allow_nan=False))
    elif args.csv != "-":
        for label, text in lines:
            print(f"{label:<15}{printable(text)}")


def finite(value: Any) -> Any:
    """The value for JSON, which has null in place of NaN."""
    if isinstance(value, dict):
        return {key: finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
