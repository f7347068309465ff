"""Keeping a symbol clock out of the independence test.

Two independent modulated streams whose symbols start together look more alike unshifted than at
most shifts. The clock shows twice: as a periodic mean of the features, and as a periodic variance.
"""

import numpy as np
from numpy.typing import NDArray

# Slower cycles than this many per window are the signal's own fading or bursts.
_SLOWEST = 8
_NEIGHBOURS = 31


def _floor(power: NDArray) -> NDArray:
    """A spectrum's running median."""
    from scipy import ndimage

    # As a column, because SciPy 1.15.0 to 1.15.2 write past the end of a 1-D array in this mode.
    return ndimage.median_filter(power[:, None], (_NEIGHBOURS, 1), mode="mirror")[:, 0]


def _lines(power: NDArray, height: float) -> NDArray:
    """The bins that stand `height` times above their neighbours."""
    lines = power > height * _floor(power)
    lines[:_SLOWEST] = False
    return lines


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


def in_step(statistics: NDArray) -> NDArray:
    """The statistics at those shifts that keep two clocks in step; all of them if none shows."""
    # Ranks keep the peak that dependence puts at zero shift from hiding the lines.
    ordered = np.sort(statistics)
    spectrum = np.fft.rfft(np.searchsorted(ordered, statistics))
    power = abs(spectrum) ** 2
    # No clock explains a value far beyond the shifts in step, and more shifts fit a better tail.
    low, high = ordered[0], ordered[len(ordered) * 99 // 100]
    if statistics[0] - high > 20 * (high - low) or not _lines(power, 20).any():
        return statistics
    cycle = np.fft.irfft(spectrum * _lines(power, 10), len(statistics))
    keep = cycle >= min(cycle[0] - 0.15 * abs(cycle[0]), np.sort(cycle)[-32:][0])
    return statistics[keep]
