"""The level of the quiet part of a spectrogram, which leaves the signals out."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import special

from .spectrogram import CELLS_PER_SAMPLE, tiled

_QUIETEST = 0.02
"""The least share of the time, or of the band, that must be quiet for its floor to be seen."""


def quiet_level(tiles: NDArray, samples: float, fewest: int = 1) -> tuple[NDArray, NDArray]:
    """The mean of the lowest group of values in each column, and how many are in it.

    In noise, each tile is the mean power of so many independent `samples`, and so has a gamma law.
    """
    cut = special.gammaincinv(samples, 0.98) / samples
    kept_mean = special.gammainc(samples + 1, samples * cut) / 0.98
    rank = min(max(int(_QUIETEST * len(tiles)), fewest - 1), len(tiles) - 1)
    level = np.partition(tiles, rank, axis=0)[rank].astype(float)
    level /= special.gammaincinv(samples, (rank + 1) / (len(tiles) + 1)) / samples
    for _ in range(4):
        quiet = tiles <= level * cut
        count = quiet.sum(axis=0)
        level = (tiles * quiet).sum(axis=0, dtype=float) / count / kept_mean
    return level, count


def between_bursts(cells: NDArray) -> tuple[NDArray, NDArray]:
    """Each pair of bins' mean in the brief times when a wider band is quiet, and their frames."""
    rows, pairs = 4, 8
    strips = tiled(cells, rows, 2)
    # Logarithms keep a strong bin from speaking for the whole band.
    wide = np.exp(tiled(np.log(strips), 1, pairs))
    samples = 0.85 * rows * 2 * pairs / CELLS_PER_SAMPLE
    level, _ = quiet_level(wide, samples, fewest=3)
    quiet = np.repeat(wide <= level * (1 + 3 / math.sqrt(samples)), pairs, axis=1)
    count = quiet.sum(axis=0)
    return (strips * quiet).sum(axis=0) / count, count * rows
