"""One reading from many windows, by the rule in the core's pool.h."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .fields import KINDS
from .result import SnrResult
from .table import Codebook, new_table

POOLED = (
    *(name for name, kind in KINDS.items() if kind not in ("number", "count", "flag")),
    "rejected_fraction",
    "pvalue",
    "eye",
)
"""The fields that pool. The others, such as the frequency, belong to single windows."""


class Pooled(NamedTuple):
    result: SnrResult
    """Only the fields in `POOLED` are known."""
    counted: NDArray[np.bool_]
    """Whether each window went into the reading."""
    typical: int
    """The middle one of the windows that the result stands for."""


class Pool:
    """Takes batch after batch of windows, and keeps 40 bytes of each."""

    def __init__(self) -> None:
        self._pool = _core.SnrPool()
        self._codebook = Codebook([""])

    def add(self, batch: SnrResult) -> None:
        self._pool.add(self._codebook.table(batch))

    def pooled(self) -> Pooled:
        table = new_table(1)
        counted, typical = self._pool.pooled(table)
        return Pooled(self._codebook.window(table[0]), np.frombuffer(counted, bool), typical)
