"""What the fine spectrum of a carrier's flanks says about the noise under it.

The floor is drawn from coarse cells. They miss the nulls between side lobes, where it shows though
the lobes hide it elsewhere, and the shelves of noise just inside a channel filter.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from .._units import DB
from .baseline import RIPPLE_DB, STOPBAND_DB
from .spectrogram import CELLS_PER_SAMPLE, Box, Spectrogram

SKIRTS_AT = 2
_REACH = 8
"""In bandwidths: how far nulls are sought."""
_SCATTER_DB = 0.3
"""Bins are averaged until they scatter this little."""
_EDGE = 1 / 10
"""In bandwidths: the least width of a shelf, and the most of a cliff."""
_FLAT_DB, _CLIFF_DB = 1.2, 8.0


class Flanks(NamedTuple):
    """Densities are those of the spectrogram."""

    nulls: float = math.inf
    """The noise is at most this, as dips on both sides show. Infinite if there are none."""
    shelves: tuple[float, float, float] | None = None
    """The density of noise that ends in a cliff on both sides, and those two frequencies."""
    cliffs: bool = False
    skirts: float = 0
    """The least density on either side, about `SKIRTS_AT` bandwidths from the centre."""


def flanks_of(grid: Spectrogram, rows: NDArray, box: Box) -> Flanks:
    """From some `rows` of the spectrogram of a carrier's time."""
    bins = grid.bins(box.low - _REACH * box.width, box.high + _REACH * box.width)
    smoothing = math.ceil((DB / _SCATTER_DB) ** 2 * CELLS_PER_SAMPLE / len(rows) / 2) | 1
    edge = round(_EDGE * box.width * grid.size)
    if edge < max(smoothing, 3):
        return Flanks()
    spectrum = np.convolve(rows[:, bins].mean(axis=0), np.full(smoothing, 1 / smoothing), "valid")
    middle = grid.bins(box.center, box.center).start - bins.start - smoothing // 2
    levels = DB * np.log(spectrum + 1e-30)
    sides = levels[middle::-1], levels[middle:]
    if min(map(len, sides)) < 3 * edge:
        return Flanks()
    nulls = math.exp((max(map(_null_db, sides)) + 2 * _SCATTER_DB) / DB)
    left, right = (_shelf(side, edge) for side in sides)
    shelves = None
    if left and right and abs(left[0] - right[0]) < RIPPLE_DB:
        density = math.exp((left[0] + right[0]) / 2 / DB)
        shelves = density, box.center - left[1] / grid.size, box.center + right[1] / grid.size
    cliffs = all(_falls(side, edge).max() > _CLIFF_DB for side in sides)
    first, last = (round((SKIRTS_AT + way / 2) * edge / _EDGE) for way in (-1, 1))
    skirts = np.concatenate([side[first:last] for side in sides])
    return Flanks(nulls, shelves, cliffs, math.exp(skirts.min() / DB) if len(skirts) else 0)


def _beyond(side: NDArray) -> NDArray:
    """The highest level from each bin outwards."""
    return np.maximum.accumulate(side[::-1])[::-1]


def _null_db(side: NDArray) -> float:
    """The deepest dip between side lobes. Lobes that are all faint are a filter's stopband."""
    beyond = _beyond(side)
    dips = beyond > side + RIPPLE_DB
    lobed = (beyond[dips] > side.max() - STOPBAND_DB).any()
    return float(side[dips].min()) if lobed else math.inf


def _falls(side: NDArray, edge: int) -> NDArray:
    """How far the spectrum falls for good within `edge` bins of each one."""
    near = side[: round(3 / _EDGE * edge)]
    return near[:-edge] - _beyond(near)[edge:]


def _shelf(side: NDArray, edge: int) -> tuple[float, int] | None:
    """The level of a flat stretch between the carrier and a cliff, and where it ends."""
    smooth = ndimage.uniform_filter1d(side, edge // 3 | 1)
    cliffs = np.flatnonzero(_falls(side, edge) > _CLIFF_DB)
    for end in cliffs[cliffs >= 2 * edge].tolist():
        shelf, inside = smooth[end - edge : end], smooth[:end]
        level = float(shelf.mean())
        lowest = inside.min() > level - _FLAT_DB and inside.max() > level + RIPPLE_DB
        if np.ptp(shelf) < _FLAT_DB and lowest:
            return level, end
    return None
