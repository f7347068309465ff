"""The SMI of a strong dependence, from ever finer grids.

Smooth features can hold an SMI of only about their own number. A grid can hold any, and rises to
the true value as its cells shrink, until they have too few samples.
"""

import numpy as np
from numpy.typing import NDArray

from .samples import frame, unit_range

_MOST_SAMPLES = 1 << 17
# Cells across the radius that holds three quarters of the samples.
_FINENESS = [2 ** (k / 2) for k in range(4, 17)]
# Samples further out than this many radii share the outermost cells.
_REACH = 8
# A grid is too fine once more than this share of the samples have no partner in their cell.
_LONELY = 0.1
# The SMI is resolved if cells of half the size change it by less than this share.
_SETTLED = 0.05
# The halves take turns in so many stretches, which outlast any memory of the streams.
_STRETCHES = 16


def _placed(x: NDArray) -> NDArray:
    x = unit_range(x)[0]
    centre, direction, radius = frame(x)
    return np.asarray((x - centre) * np.conj(direction) / (radius or 1), complex)


def _cells(x: NDArray, fineness: float) -> NDArray:
    parts = np.rint(np.clip(x.view(float), -_REACH, _REACH) * fineness)
    return np.unique(parts[::2] * 4 * _REACH * fineness + parts[1::2], return_inverse=True)[1]


def _on_grid(x: NDArray, y: NDArray, first: NDArray) -> tuple[float, float] | None:
    """1 + SMI, and the most that samples without a partner could add; None if they are many.

    The first is the mean of 1 / P(x's cell), over pairs in one cell of y that are in one cell of
    x too. The two of a pair come from different halves, so that neighbours in time add nothing.
    """
    x, y = sorted((x, y), key=np.max)
    _, example, joint = np.unique(x * len(y) + y, return_index=True, return_inverse=True)
    pairs, matches = (np.bincount(z, first) * np.bincount(z, ~first) for z in (y, joint))
    shares = np.bincount(y) * (pairs > 0) / len(y)
    if shares.sum() < 1 - _LONELY:
        return None
    rows, columns = x[example], y[example]
    rarity = len(x) / np.bincount(x)
    terms = matches * rarity[rows] * shares[columns] / np.maximum(pairs[columns], 1)
    return float(terms.sum() / shares.sum()), float(rarity[x[pairs[y] == 0]].sum() / len(x))


def grid_smi(x: NDArray, y: NDArray) -> tuple[float, bool]:
    """The SMI on the finest grid that it needs, and whether there were samples enough for that."""
    x, y = (_placed(z[:: len(z) // _MOST_SAMPLES + 1]) for z in (x, y))
    first = np.arange(len(x)) * _STRETCHES // len(x) % 2 == 0
    values: list[float] = []
    unseen: list[float] = []
    for fineness in _FINENESS:
        found = _on_grid(_cells(x, fineness), _cells(y, fineness), first)
        if found is None:
            break
        values.append(found[0])
        unseen.append(found[1])
        if len(values) > 2 and max(np.ptp(values[-3:]), unseen[-3]) < _SETTLED * values[-1]:
            return max(values[-3:]) - 1, True
    return max(values, default=1) - 1, False
