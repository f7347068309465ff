"""Keeping a symbol clock out of the independence test.

Two independent modulated streams whose symbols start together look more alike unshifted than at
most shifts. The clock shows twice: as a periodic mean of the features, and as a periodic variance.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .._arrays import mirrored_median
from .._fft import fast_length, spectrum_of
from .features import Features

# Slower cycles than this many per window are the signal's own fading or bursts.
_SLOWEST = 8
_NEIGHBOURS = 31
# Noise makes a clock in about one pair of streams out of e^this, and a tone far more rarely.
_RARITY, _TONE = 6, 25
# A line must stand this many times above its floor in each stream.
_IN_EACH = 3
_MOST_LINES = 8


@dataclass(frozen=True)
class Clock:
    frequencies: NDArray
    weights: NDArray

    def agreement(self, shifts: NDArray) -> NDArray:
        """1 where a shift by so many samples keeps the clock in step, and less elsewhere."""
        return np.cos(2 * np.pi * np.outer(shifts, self.frequencies)) @ self.weights


def _floor(power: NDArray) -> NDArray:
    """A spectrum's running median."""
    return mirrored_median(power, _NEIGHBOURS)


def _lines(power: NDArray, height: float) -> NDArray:
    """The bins that stand `height` times above their neighbours."""
    lines = power > height * _floor(power)
    lines[:_SLOWEST] = False
    return lines


def _heights(series: NDArray, size: int) -> NDArray:
    """Each row's periodogram up to half the sample rate, over its floor."""
    powers = abs(spectrum_of(series - series.mean(axis=1, keepdims=True), size)) ** 2
    # The size is a multiple of 32, and a block spans about 16 independent bins.
    blocks = powers[:, : size // 2 + 32].reshape(len(series), -1, 32)
    floors = np.partition(blocks, 16, axis=2)[..., 16:17] / np.log(2)
    return (blocks / np.maximum(floors, 1e-30)).reshape(len(series), -1)[:, : size // 2 + 2]


def shared_clock(x: Features, y: Features, linear: tuple[NDArray, NDArray]) -> Clock | None:
    """The lines that both streams have in their envelopes, or in how fast they change."""
    n = len(x.cells)
    size, heights, tones = 4 * fast_length(n / 2), [], []
    for side, is_linear in zip((x, y), linear, strict=True):
        if is_linear.all() or not is_linear.any():
            return None
        table = side.table.astype(np.float32)
        first = table[:, is_linear].T.take(side.cells, axis=1)
        envelope = np.square(first).sum(axis=0)
        # The first two follow the phase alone, which is what changes in a constant envelope.
        change = np.square(first[:2] - np.roll(first[:2], 1, axis=1)).sum(axis=0)
        rows = _heights(np.array([first[0], envelope, change]), size)
        tones.append(rows[0].max() > _TONE + 2 * np.log(n))
        heights.append(rows[1:].max(axis=0))
    both = (heights[0] + heights[1]) * (np.minimum(*heights) > _IN_EACH)
    both[: _SLOWEST * size // n] = 0
    peaks = 1 + np.flatnonzero((both[1:-1] > both[:-2]) & (both[1:-1] >= both[2:]))
    peaks = peaks[both[peaks] > 1.5 * (np.log(n) + _RARITY)]
    if all(tones) or not len(peaks):
        return None
    peaks = peaks[np.argsort(both[peaks])[-_MOST_LINES:]]
    below, top, above = (np.sqrt(heights[0][peaks + k] + heights[1][peaks + k]) for k in (-1, 0, 1))
    between = np.clip((above - below) / np.maximum(2 * (2 * top - below - above), 1e-9), -0.5, 0.5)
    return Clock((peaks + between) / size, both[peaks] / both[peaks].sum())


def clock_notch(powers: NDArray, linear: NDArray) -> NDArray:
    """A gain per bin that removes the periodic mean from features with these power spectra.

    A clock leaves no line in the `linear` features. A tone does, and is a signal: it stays.
    """
    power = powers[:, ~linear].sum(axis=1)
    # A sum over fewer features strays further from its median by chance.
    lines = _lines(power, max(1 + 20 / max(np.count_nonzero(~linear), 1), 2.5))
    if not lines.any() or _lines(powers[:, linear].sum(axis=1), 25)[lines].any():
        return np.ones(len(power), np.float32)
    return (~lines).astype(np.float32)


def in_step(statistics: NDArray, cycle: NDArray | None = None) -> NDArray:
    """The statistics at those shifts that keep two clocks in step; all of them if none shows.

    `cycle` is each shift's agreement with the clock. Without it the statistics must show one.
    """
    # Ranks keep the peak that dependence puts at zero shift from hiding the lines.
    ordered = np.sort(statistics)
    spectrum = np.fft.rfft(np.searchsorted(ordered, statistics))
    power = abs(spectrum) ** 2
    # No clock explains a value far beyond the shifts in step, and more shifts fit a better tail.
    low, high = ordered[0], ordered[len(ordered) * 99 // 100]
    if statistics[0] - high > 20 * (high - low):
        return statistics
    if cycle is None:
        if not _lines(power, 20).any():
            return statistics
        cycle = np.fft.irfft(spectrum * _lines(power, 10), len(statistics))
    keep = cycle >= min(cycle[0] - 0.15 * abs(cycle[0]), np.sort(cycle)[-32:][0])
    return statistics[keep]
