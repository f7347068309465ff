"""A picture of a whole recording, of a fixed size however long it is."""

import math

import numpy as np
from numpy.typing import NDArray

from .spectrogram import Spectrogram, tiled

_COLUMNS = 1024
"""The picture has from this many to twice as many, unless the recording is short."""


class Overview:
    """Takes block after block, and averages frames in pairs whenever there are too many."""

    def __init__(self, length: int | None) -> None:
        self._size = min(max(2 ** round(math.log2(2 * math.sqrt(length or 2**20))), 32), 2048)
        self._left: NDArray | None = None  # Samples that no column holds yet.
        self._frames = 1  # Per column.
        self._sum, self._summed = np.zeros(1), 0
        self._columns: list[NDArray] = []
        self.lowest = -0.5
        """The frequency of the first bin, in cycles per sample."""

    @property
    def length(self) -> int:
        """The samples that `density` covers."""
        return (len(self._columns) * self._frames + 1) * self._size // 2

    @property
    def density(self) -> NDArray:
        """Power per cycle per sample, of shape (times, frequencies)."""
        return np.array(self._columns or [np.zeros(1)])

    def add(self, block: NDArray) -> None:
        samples = block if self._left is None else np.concatenate([self._left, block])
        self._left = samples
        if len(samples) < self._size:
            return
        with np.errstate(all="ignore"):
            spectrogram = Spectrogram(samples, self._size)
        cells = np.nan_to_num(spectrogram.cells, copy=False, posinf=0)
        self._left, self.lowest = samples[len(cells) * spectrogram.hop :], spectrogram.lowest
        while len(cells):
            taken, cells = np.split(cells, [self._frames - self._summed])
            self._sum = self._sum + taken.sum(axis=0, dtype=float)
            self._summed += len(taken)
            if self._summed == self._frames:
                self._columns.append((self._sum / self._frames).astype(np.float32))
                self._sum, self._summed = np.zeros(1), 0
            if len(self._columns) == 2 * _COLUMNS:
                self._columns, self._frames = list(tiled(self.density, 2, 1)), 2 * self._frames
