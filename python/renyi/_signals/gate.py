"""More bursts like one that a search has found, at a tenth of the cost of another search."""

import math

import numpy as np
from numpy.typing import NDArray

from .spectrogram import CELLS_PER_SAMPLE, Band, Spectrogram, tiled

LONGEST_PAUSE = 32
"""In reciprocal bandwidths. On-off keying and the guards between time slots pause for less."""
_FRAMES, _RISE = 48, 1.9
"""Two bins of noise, over so many frames, pass this many times their mean once in ten million."""
_LEAST_SNR = 4
"""In band. The ends of weaker bursts need the search."""
_GUARD = 8
"""In reciprocal bandwidths: so near a burst, its power may still be ramping."""
_OUTSIDE = 0.04
"""A burst that adds more than this share of its power beside the band lies elsewhere."""


def grid_for(samples: NDArray, width: float) -> Spectrogram:
    """The quickest spectrogram that resolves a band."""
    return Spectrogram(samples, max(2 ** round(math.log2(4 / width)), 16))


def has_risen(cells: NDArray, old: int) -> bool:
    """Whether some band may be stronger at some time than in the first `old` rows."""
    if old < 4 * _FRAMES:
        return True
    tiles = tiled(cells, _FRAMES, 2)
    return not (tiles <= _RISE * tiles[: old // _FRAMES].mean(axis=0)).all()


@np.errstate(all="ignore")
def bursts_like(samples: NDArray, known: Band) -> list[Band] | None:
    """The bursts in the band of a known one, or None if the samples hold anything else."""
    width = known.box.width
    grid = grid_for(samples, width)
    bins = grid.bins(known.box.low - 1 / grid.size, known.box.high + 1 / grid.size)
    inside = np.zeros(grid.cells.shape[1], np.float32)
    inside[bins] = 1 / grid.size
    powers, beside = grid.cells @ inside, grid.cells @ (1 / grid.size - inside)
    noise = known.noise * inside.sum()
    if known.snr < _LEAST_SNR or not np.isfinite(powers).all():
        return None
    pause, guard = (math.ceil(time / width / grid.hop) for time in (LONGEST_PAUSE, _GUARD))
    threshold = math.sqrt(noise * (noise + known.power))
    on = np.convolve(powers, np.full(guard, 1 / guard), "same") > threshold
    starts, stops = np.flatnonzero(np.diff(on, prepend=False, append=False)).reshape(-1, 2).T
    if not len(starts):
        return None
    apart = starts[1:] - stops[:-1] + guard > pause
    spans = np.c_[starts[np.r_[True, apart]], stops[np.r_[apart, True]]].tolist()
    idle = np.ones(len(on), bool)
    for first, last in spans:
        idle[max(first - guard, 0) : last + guard] = False
    if has_risen(grid.cells[idle], int(idle.sum())) or not 0.8 < powers[idle].mean() / noise < 1.25:
        return None
    noise, quiet = float(powers[idle].mean()), float(beside[idle].mean())
    count = (bins.stop - bins.start) / CELLS_PER_SAMPLE  # Independent samples in a frame.
    bands = []
    for first, last in spans:
        power = float(powers[first:last].mean()) - noise
        # The averaging has widened it, and a quarter of its power marks its ends.
        high = np.flatnonzero(powers[first:last] > noise + power / 4)
        error = 5 / math.sqrt((last - first) * count)
        change = beside[first:last].mean() - quiet
        if last - first < pause or not -error * quiet < change < error * quiet + _OUTSIDE * power:
            return None
        start, stop = grid.time(first + high[0]), grid.time(first + high[-1] + 1)
        start, stop = start * (first > guard), stop if last < len(on) - guard else len(samples)
        variance = noise * (noise + 2 * power) / power**2 / ((last - first) * count)
        box, density = known.box._replace(start=start, stop=stop), noise / float(inside.sum())
        bands.append(Band(box, power, density, variance, variance + 1 / (idle.sum() * count)))
    return bands
