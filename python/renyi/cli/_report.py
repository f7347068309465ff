"""From the windows' results to CSV rows and a summary."""

import argparse
import csv
import json
import math
import sys
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._recordings import Recording

Z95 = 1.96
"""Standard errors in half of a 95% interval."""


def channel_blocks(recording: Recording, channel: int | None, size: int) -> Iterator[NDArray]:
    """One channel's samples, `size` at a time, with a progress bar."""
    for block in with_progress(recording.blocks(size), recording.length):
        yield np.ascontiguousarray(block[:, channel or 0])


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
    return " ".join(value) if isinstance(value, tuple) else value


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

    def __enter__(self) -> "Log":
        return self

    def __exit__(self, kind: type | None, *_: object) -> bool:
        if self._table is not None:
            self._table.close()
        if kind is KeyboardInterrupt and self.windows:
            warnings.warn("interrupted: the summary covers what was read", stacklevel=1)
            return True
        return False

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
            print(f"{label:<15}{text}")


def finite(value: Any) -> Any:
    """The value for JSON, which has null in place of NaN."""
    if isinstance(value, dict):
        return {key: finite(item) for key, item in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value
