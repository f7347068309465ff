"""Boxes in time and frequency, and the spectrograms that they are found in.

Throughout this package, times are in samples and frequencies are in cycles per sample.
"""

import enum
import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._fft import fast_length, samples_of, spectrum_of

CELLS_PER_SAMPLE = 2.11
"""Cells of a spectrogram per independent sample of noise: 2 from the frames' overlap, times the
mean square of the summed squared Hann windows, 19/18."""


class Box(NamedTuple):
    start: float
    stop: float
    low: float
    high: float

    @property
    def length(self) -> float:
        return self.stop - self.start

    @property
    def width(self) -> float:
        return self.high - self.low

    @property
    def center(self) -> float:
        return (self.low + self.high) / 2

    def shared_time(self, other: "Box") -> float:
        """Negative for the gap between the two."""
        return min(self.stop, other.stop) - max(self.start, other.start)

    def shared_band(self, other: "Box") -> float:
        """Negative for the gap between the two."""
        return min(self.high, other.high) - max(self.low, other.low)

    def later(self, samples: float) -> "Box":
        return self._replace(start=self.start + samples, stop=self.stop + samples)

    def hull(self, other: "Box") -> "Box":
        start, low = min(self.start, other.start), min(self.low, other.low)
        return Box(start, max(self.stop, other.stop), low, max(self.high, other.high))


class Seen(enum.Enum):
    """Where the noise under a signal was seen."""

    BETWEEN = enum.auto()
    """In the signal's own band, before or after it."""
    IN_NULLS = enum.auto()
    """Between its side lobes, which no channel filter would have left."""
    BESIDE = enum.auto()
    BEYOND_CLIFFS = enum.auto()
    """Beside it, but past edges so steep that they may be a channel filter's."""


class Band(NamedTuple):
    """A measured signal."""

    box: Box
    """The signal's time and its occupied bandwidth."""
    power: float
    noise: float
    """Power per cycle per sample."""
    power_variance: float
    """Relative to the power's square."""
    variance: float
    """Likewise, of power over noise."""
    seen: Seen = Seen.BETWEEN

    @property
    def snr(self) -> float:
        """Within the occupied bandwidth."""
        return self.power / (self.noise * self.box.width)


def hann(size: int) -> NDArray[np.float32]:
    return np.sin(np.pi * np.arange(size, dtype=np.float32) / size) ** 2


def tiled(cells: NDArray, rows: int, columns: int) -> NDArray:
    """The means of tiles. What does not fill a tile is left out."""
    height, width = len(cells) // rows, cells.shape[1] // columns
    strips = cells[: height * rows].reshape(height, rows, cells.shape[1]).sum(axis=1)
    weights = np.full(columns, 1 / (rows * columns), cells.dtype)
    return strips[:, : width * columns].reshape(height, width, columns) @ weights


def baseband(samples: NDArray, low: float, high: float, width: float = 0) -> tuple[NDArray, float]:
    """The samples' band from `low` to `high`, moved to start at 0 Hz, and its rate.

    The rate is at least `width`.
    """
    size = fast_length(len(samples))
    first, last = math.floor(low * size), math.ceil(high * size)
    band = spectrum_of(samples, size).take(np.arange(first, last), mode="wrap")
    count = fast_length(max(width * size, last - first))
    return samples_of(band, count)[: len(samples) * count // size], count / size


@functools.cache
def _window(size: int, real: bool) -> NDArray[np.float32]:
    window = hann(size) * np.float32(math.sqrt((1 + real) / (0.375 * size)))
    if not real:
        window[1::2] *= -1  # Puts 0 Hz in the middle.
    return window


class Spectrogram:
    """Power density in Hann frames that overlap by half, with frequency ascending in each row.

    Real samples give their positive frequencies, at twice the density.
    """

    def __init__(self, samples: NDArray, size: int) -> None:
        real = samples.dtype.kind != "c"
        self.size, self.hop, self.length = size, size // 2, len(samples)
        self.lowest = 0.0 if real else -0.5
        """The frequency of the first bin."""
        self.cells = np.empty((len(samples) // self.hop - 1, size // (1 + real)), np.float32)
        contiguous = np.ascontiguousarray(samples, np.complex64)
        _core.periodograms(contiguous, _window(size, real), self.cells)

    @property
    def frequencies(self) -> NDArray:
        return self.lowest + np.arange(self.cells.shape[1]) / self.size

    def frames(self, start: float, stop: float) -> slice:
        """The frames whose middles lie in that time, or else the nearest."""
        return _between(start / self.hop - 1, stop / self.hop - 1, len(self.cells))

    def bins(self, low: float, high: float) -> slice:
        """The bins whose middles lie in that band, or else the nearest."""
        first, last = ((f - self.lowest) * self.size for f in (low, high))
        return _between(first, last, self.cells.shape[1])

    def time(self, frame: float) -> float:
        """Where one frame gives way to this one. The outermost reach the ends of the samples."""
        if not 0 < frame < len(self.cells):
            return 0 if frame <= 0 else self.length
        return (frame + 0.5) * self.hop

    def frequency(self, column: float) -> float:
        """Where one bin gives way to this one."""
        return self.lowest + max(column - 0.5, 0) / self.size


def _between(first: float, last: float, count: int) -> slice:
    start, stop = math.ceil(first), math.ceil(last)
    if stop <= start:
        start = round((first + last) / 2)
    start = min(max(start, 0), count - 1)
    return slice(start, min(max(stop, start + 1), count))
