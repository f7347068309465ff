"""A chunk's spectrum, and where a signal lies in it."""

import copy
import math
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..._fft import fast_length, phasor, power, samples_of, spectrum_of

REACH = 0.25
"""How far from a guess the centre is sought, in symbol rates."""
CELLS = 64
"""Cells of the averaged spectrum per symbol rate."""


def root_raised_cosine(frequency: NDArray, rolloff: float) -> NDArray[np.float32]:
    """The amplitude response, at frequencies in symbol rates."""
    inside = (0.5 + rolloff / 2 - np.abs(frequency.astype(np.float32))) * (np.pi / 2 / rolloff)
    return np.sin(np.minimum(np.maximum(inside, 0), np.pi / 2), dtype=np.float32)


def peak_offset(left: float, middle: float, right: float) -> float:
    """Where the parabola through three points peaks, in steps from the middle one."""
    curve = 2 * middle - left - right
    return float((right - left) / (2 * curve)) if curve > 0 else 0.0


def contrast(levels: NDArray, width: float) -> tuple[NDArray, NDArray]:
    """For a band `width` cells wide about each cell: its weaker half, and its higher flank.

    The first exceeds the second only where the band has both its edges.
    """
    half, near, far = (max(1, round(width * share)) for share in (0.45, 0.58, 0.8))
    far = max(far, near + 1)
    total = np.cumsum(levels.take(np.arange(-far - 1, len(levels) + far), mode="wrap"))

    def mean(first: int, last: int) -> NDArray:
        sums = total[far + 1 + last :][: len(levels)] - total[far + first :][: len(levels)]
        return sums / (last - first + 1)

    inside = np.minimum(mean(-half, 0), mean(0, half))
    return inside, np.maximum(mean(-far, -near), mean(near, far))


def cell_levels(bins: NDArray[np.complex64], cells: int) -> NDArray[np.float64]:
    """The mean power in each of `cells` equal parts of a spectrum."""
    edges = np.arange(cells + 1) * len(bins) // cells
    squares = np.square(bins.view(np.float32))
    return np.add.reduceat(squares, 2 * edges[:-1]) / (edges[1:] - edges[:-1])


def without_tones(levels: NDArray) -> NDArray:
    """A running median of five cells."""
    return np.sort([np.roll(levels, shift) for shift in range(-2, 3)], axis=0)[2]


class Spectrum:
    """The FFT of finite samples, divided by their number and by `scale`.

    Frequencies are in symbol rates, of `ratio` samples per symbol. Real samples keep their power
    and their positive frequencies.
    """

    def __init__(self, samples: NDArray, ratio: float) -> None:
        count, real = len(samples), samples.dtype.kind != "c"
        parts = samples.view(np.float32)
        self.scale = max(float(parts.max()), -float(parts.min()), 1e-30)
        size = fast_length(count)
        x = np.zeros(size, samples.dtype)
        used = x[:count]
        np.divide(parts, self.scale, out=used.view(np.float32))
        mean = used.sum() / np.float32(count)
        used -= mean
        # Tapered ends keep a strong neighbour from leaking into the band.
        ends = max(1, min(int(12 * ratio), count // 4))
        taper = np.sin(np.arange(0.5, ends, dtype=np.float32) * (np.pi / 2 / ends)) ** 2
        used[:ends] *= taper
        used[-ends:] *= taper[::-1]
        self.bins = spectrum_of(x)
        if real:
            self.bins[size // 2 :] = 0
            self.bins *= math.sqrt(2)
        elif abs(mean) ** 2 < 10 * power(self.bins[1:33]).sum() / 32:
            self.bins[0] += mean  # No spike: the mean is part of the signal.
            mean = 0
        self.spike = complex(mean)
        """The mean that was taken out."""
        self.mirror: Spectrum | None = None
        """Once Q's offset from I is out, the spectrum with Q negated."""
        self.ratio = ratio
        self.symbols = size / ratio
        """The FFT's length in symbols, and so its bins per symbol rate."""
        self.filled = count / size
        """The share of that length which holds samples."""
        self._levels = cell_levels(self.bins, min(round(CELLS * ratio), size))

    def without_drift(self, drift: float, time: float) -> "Spectrum":
        """A copy less `drift` symbol rates per symbol, unmoved at `time`, a share of the length."""
        x = samples_of(self.bins)
        for first in range(0, len(x), 2**16):  # In pieces, as the phase needs double precision.
            piece = x[first : first + 2**16]
            t = (first - time * len(x) + np.arange(len(piece))) / self.ratio
            piece *= phasor(-drift / 2 * t**2)
        return self.with_bins(spectrum_of(x))

    def with_bins(self, bins: NDArray[np.complex64]) -> "Spectrum":
        """Another spectrum of the same length and scale."""
        other = copy.copy(self)
        other.bins, other._levels = bins, cell_levels(bins, len(self._levels))
        vars(other).pop("_smooth", None)
        return other

    def band(self, first: int, count: int) -> NDArray[np.complex64]:
        """`count` bins from `first` on, round the ends of the spectrum."""
        first %= len(self.bins)
        if first + count <= len(self.bins):
            return self.bins[first : first + count]
        rest = self.bins[first:]
        return np.concatenate([rest, self.band(0, count - len(rest))])

    @cached_property
    def _smooth(self) -> NDArray:
        return without_tones(self._levels)

    @property
    def _cell(self) -> float:
        return self.ratio / len(self._levels)

    def _cells_within(self, center: float, reach: float) -> NDArray:
        reach = min(reach, self.ratio / 2)
        return np.arange(round((center - reach) / self._cell), round((center + reach) / self._cell))

    def center_near(self, guess: float, rolloff: float) -> float | None:
        """The best match to a raised cosine within `REACH` of `guess`, unless at that limit."""
        cell = self._cell
        middle, slide = math.floor(guess / cell), round(REACH / cell) + 2
        half = math.ceil((1 + rolloff) / 2 / cell)
        span = half + slide
        levels = self._levels.take(np.arange(middle - span, middle + span + 1), mode="wrap")
        # Clipped at the signal's own level, neither a tone nor a neighbour pulls the match.
        core = np.sort(levels[span - slide : span + slide + 1])
        template = root_raised_cosine(np.arange(-half, half + 1) * cell, rolloff) ** 2
        match = np.correlate(np.minimum(levels, core[slide]), template)
        best = int(match.argmax())
        if not 0 < best < 2 * slide:
            return None
        return (middle - slide + best + 0.5 + peak_offset(*match[best - 1 : best + 2])) * cell

    def strongest_within(self, center: float, reach: float) -> float:
        """The middle of the band, one symbol rate wide, that holds the most power."""
        half = round(0.5 / self._cell)
        cells = self._cells_within(center, reach)
        levels = self._levels.take(np.arange(cells[0] - half, cells[-1] + half + 1), mode="wrap")
        return (
            float(cells[np.correlate(levels, np.hanning(2 * half + 1)).argmax()] + 0.5) * self._cell
        )

    def shape(self, center: float) -> tuple[float, float]:
        """Two powers: the band's over the lower of its flanks, and that of its strongest tone."""
        per_rate = 1 / self._cell
        inner, near, far = (round(share * per_rate) for share in (0.4, 0.52, 0.68))
        middle = math.floor(center * per_rate)
        levels = self._levels.take(np.arange(middle - far, middle + far + 1), mode="wrap")
        flank = min(levels[: far - near].sum(), levels[near - far :].sum()) / (far - near)
        band = np.sort(levels[far - inner : far + inner + 1])
        step = band.sum() / len(band) - flank
        tone = (band[-1] + band[-2] - 2 * band[inner]) / per_rate
        return float(step * self.symbols), float(tone * self.symbols)

    def bands_within(self, center: float, reach: float, most: int = 3) -> list[float]:
        """The centres of the strongest bands that are about one symbol rate wide."""
        cells = self._cells_within(center, reach + 0.1)
        inside, flank = (a.take(cells, mode="wrap") for a in contrast(self._smooth, 1 / self._cell))
        excess = inside - flank * (1 + 3 / math.sqrt(self.symbols))
        found: list[float] = []
        while len(found) < most and excess.max() > 0:
            best = cells[excess.argmax()]
            found.append(float(best + 0.5) * self._cell)
            excess[abs(cells - best) * self._cell < 0.5] = 0
        return found
