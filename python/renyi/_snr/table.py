"""Results to and from the core, as a table of numbers: a row per window, a column per field."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._arrays import in_parallel, shaped, single_precision
from .fields import KINDS, Cause, Impairment, Status
from .result import SnrResult, column_of

Fill = Callable[[NDArray, slice, NDArray], None]
"""Takes complex64 windows, their place in the batch, and the rows of the table to fill."""

_POWERS = [i for i, kind in enumerate(KINDS.values()) if kind == "power"]
_STATUSES = list(Status)


def new_table(rows: int) -> NDArray[np.float64]:
    return np.empty((rows, len(KINDS)))


def filled_table(windows: NDArray, make_fill: Callable[[], Fill], workers: int) -> NDArray:
    """The results of `windows` of any type and scale. Each thread makes its own `Fill`."""
    table = new_table(len(windows))
    single = windows.dtype == np.complex64
    # Converting a few rows at a time keeps them in the cache.
    step = max(1, (2**22 if single else 2**17) // max(windows.shape[-1], 1))

    def work(part: slice) -> None:
        fill = make_fill()
        for i in range(part.start, min(part.stop, len(windows)), step):
            these = slice(i, min(i + step, part.stop))
            converted, scale = single_precision(windows[these])
            fill(converted.astype(np.complex64, copy=False), these, table[these])
            if not single:
                with np.errstate(over="ignore"):
                    table[these, _POWERS] *= (scale * scale)[:, None]

    in_parallel(work, len(windows), workers, windows.shape[-1])
    return table


@cache
def _impairments(bits: float) -> tuple[str, ...]:
    return tuple(str(name) for i, name in enumerate(Impairment) if int(bits) >> i & 1)


@cache
def _bits(impairments: tuple[str, ...]) -> int:
    return sum(1 << i for i, name in enumerate(Impairment) if name in impairments)


def _place(known: list[Any], value: Any) -> int:
    if value not in known:
        known.append(value)
    return known.index(value)


class Codebook:
    """What a table's numbers stand for. It learns the names and causes that it writes."""

    def __init__(self, constellations: Iterable[str] = ()) -> None:
        self._listed: dict[str, list[Any]] = {
            "status": _STATUSES,
            "cause": list(Cause),
            "candidate": list(constellations),
        }
        readers: dict[str, Callable[[float], Any]] = {
            kind: self._reader(known) for kind, known in self._listed.items()
        }
        readers |= {"count": int, "flag": bool, "impairments": _impairments}
        self._readers = [
            (i, name, readers[kind])
            for i, (name, kind) in enumerate(KINDS.items())
            if kind in readers
        ]

    @staticmethod
    def _reader(known: Sequence[Any]) -> Callable[[float], Any]:
        return lambda code: known[int(code)]

    def window(self, row: NDArray) -> SnrResult:
        """One row, for the library's own use: its status and cause are enums."""
        values = row.tolist()
        for i, _, read in self._readers:
            values[i] = read(values[i])
        return SnrResult(*values)

    def result(self, table: NDArray, batch: tuple[int, ...]) -> SnrResult:
        """A table as users get it: plain values, or arrays of the batch's shape."""
        if not batch:
            values = table[0].tolist()
            for i, _, read in self._readers:
                value = read(values[i])
                values[i] = str(value) if isinstance(value, str) else value
            return SnrResult(*values)
        columns = list(table.T.copy())
        for i, name, read in self._readers:
            if isinstance(read, type):
                columns[i] = columns[i].astype(read)
            else:
                codes, places = np.unique(columns[i], return_inverse=True)
                columns[i] = column_of(name, [read(code) for code in codes.tolist()])[places]
        return SnrResult(*(shaped(column, batch) for column in columns))

    def table(self, batch: SnrResult) -> NDArray[np.float64]:
        """The table of a batch with one axis."""
        table = new_table(len(batch.status))
        for i, (name, kind) in enumerate(KINDS.items()):
            values = getattr(batch, name)
            if kind in self._listed:
                values = values.tolist()
                codes = {v: _place(self._listed[kind], v) for v in dict.fromkeys(values)}
                values = [codes[value] for value in values]
            table[:, i] = list(map(_bits, values)) if kind == "impairments" else values
        return table
