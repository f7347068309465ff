"""From the windows' results to CSV rows and a summary."""

import argparse
import csv
import json
import math
import sys
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np
from numpy.typing import NDArray

Z95 = 1.96
"""Standard errors in half of a 95% interval."""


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
        self._path, self._sample_rate = path, sample_rate
        self._files = ExitStack()
        self._file: Any = None
        self._kept: dict[str, list[NDArray]] = {name: [] for name in ("offset", *kept)}
        self.counts: dict[str, Counter] = {name: Counter() for name in counted}
        self.windows = 0

    def __enter__(self) -> "Log":
        return self

    def __exit__(self, kind: type | None, *_: object) -> bool:
        self._files.close()
        if kind is KeyboardInterrupt and self.windows:
            warnings.warn("interrupted: the summary covers what was read", stacklevel=1)
            return True
        return False

    def add(
        self, offsets: Sequence[int], columns: dict[str, NDArray], **unwritten: NDArray
    ) -> None:
        """One batch of windows. `unwritten` columns are kept in place of any of the same name."""
        place = {"offset": np.asarray(offsets)}
        if self._path is not None:
            time = {"time_s": place["offset"] / self._sample_rate} if self._sample_rate else {}
            self._write(place | time | columns)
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

    def _write(self, columns: dict[str, NDArray]) -> None:
        if self._file is None:
            self._file = sys.stdout
            if self._path != "-":
                file = open(str(self._path), "w", newline="", encoding="utf-8")  # noqa: SIM115
                self._file = self._files.enter_context(file)
            csv.writer(self._file, lineterminator="\n").writerow(columns)
        cells = (
            ["" if math.isnan(value) else f"{value:.10g}" for value in column.tolist()]
            if column.dtype.kind == "f"
            else [" ".join(v) if isinstance(v, tuple) else v for v in column.tolist()]
            for column in columns.values()
        )
        csv.writer(self._file, lineterminator="\n").writerows(zip(*cells, strict=True))
        self._file.flush()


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
        print(json.dumps({k: _finite(v) for k, v in summary.items()}, indent=2, allow_nan=False))
    elif args.csv != "-":
        for label, text in lines:
            print(f"{label:<15}{text}")


def _finite(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value
