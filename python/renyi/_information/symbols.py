"""Information measures of discrete data, from counts of each symbol and each pair."""

import math

import numpy as np
from numpy.typing import NDArray

_MOST_SHIFTS = 256
# The maximal correlation decomposes a dense table of symbol pairs.
MAX_TABLE = 4096**2


def _labelled(x: NDArray) -> tuple[NDArray, NDArray]:
    """Each symbol's number from 0 up, and the count of each."""
    if x.dtype.kind in "biu" and int(x.min()) >= 0 and int(x.max()) < len(x):
        x = x.astype(np.intp)
        counts = np.bincount(x)
        return (np.cumsum(counts > 0) - 1)[x], counts[counts > 0].astype(float)
    _, labels, counts = np.unique(x, return_inverse=True, return_counts=True)
    return labels, counts.astype(float)


def collision_entropy(x: NDArray, plug_in: bool) -> float:
    """-ln of the chance that two samples are equal."""
    counts, n = _labelled(x)[1], len(x)
    if plug_in:
        return math.log(n * n / (counts @ counts))
    # Without the pairs of a sample with itself, up to the most that the symbols seen can carry.
    return math.log(1 / max(counts @ (counts - 1) / (n * (n - 1)), 1 / len(counts)))


class Contingency:
    """The table of how often each symbol of `x` meets each symbol of `y`."""

    def __init__(self, x: NDArray, y: NDArray) -> None:
        x_labels, self._x_counts = _labelled(x)
        self._y_labels, self._y_counts = _labelled(y)
        self._shape = (len(self._x_counts), len(self._y_counts))
        self._row_starts = x_labels * self._shape[1]

    def _normalised(self, shift: int = 0) -> tuple[NDArray, NDArray]:
        """The flat index and n_xy / sqrt(n_x n_y) of each pair that occurs."""
        pairs = self._row_starts + np.roll(self._y_labels, shift)
        if math.prod(self._shape) <= 8 * len(pairs):
            counts = np.bincount(pairs)
            found = np.flatnonzero(counts)
            counts = counts[found]
        else:
            found, counts = np.unique(pairs, return_counts=True)
        rows, columns = np.divmod(found, self._shape[1])
        return found, counts / np.sqrt(self._x_counts[rows] * self._y_counts[columns])

    def plug_in_smi(self, shift: int = 0) -> float:
        """Pearson's chi-square statistic over n."""
        values = self._normalised(shift)[1]
        return max(float(values @ values) - 1, 0.0) if min(self._shape) > 1 else 0.0

    def smi(self) -> float:
        """The plug-in value, rescaled to put its mean over permutations at 0 and keep its top."""
        top = min(self._shape) - 1
        floor = (self._shape[0] - 1) * (self._shape[1] - 1) / (len(self._y_labels) - 1)
        if top == 0:
            return 0.0
        if floor >= top:
            raise ValueError("no symbol repeats, so these samples are not discrete or are too few")
        return max((self.plug_in_smi() - floor) * top / (top - floor), 0.0)

    def maximal_correlation(self) -> float:
        """The largest singular value of (p_xy - p_x p_y) / sqrt(p_x p_y)."""
        if math.prod(self._shape) > MAX_TABLE:
            raise ValueError(f"alphabets of {self._shape} symbols exceed {MAX_TABLE} pairs")
        if min(self._shape) == 1:
            return 0.0
        table = -np.sqrt(np.outer(self._x_counts, self._y_counts)) / len(self._y_labels)
        found, values = self._normalised()
        table.flat[found] += values
        return min(float(np.linalg.norm(table, 2)), 1.0)

    def shifted_statistics(self) -> NDArray:
        """The plug-in SMI at evenly spaced circular shifts of `y`, the first being no shift."""
        n = len(self._y_labels)
        count = min(n, _MOST_SHIFTS)
        return np.array([self.plug_in_smi(k * n // count) for k in range(count)])
