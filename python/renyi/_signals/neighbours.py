"""Signals that touch: bursts without a pause between them, and carriers without a gap."""

import math
from collections.abc import Callable
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import ndimage

from .._fft import power, spectrum_of
from .._units import DB
from .detect import WEAKEST, Found
from .floor import Floor
from .spectrogram import CELLS_PER_SAMPLE, Box, Spectrogram, baseband
from .structure import DEPENDENT, kurtosis, moves_with

_LEAST_STEP_DB = 2.0
"""Bursts that differ by less have about the C/N0 of their mean."""
_LARGEST_OWN_STEP_DB = 4.0
"""Where its spectrum changes, as after a preamble, a burst's own power may step by this much."""
_BLOCKS, _STEP_OVER_SCATTER = 8, 5
"""A step is so many times the scatter of so many blocks on each side. Noise gives that at one
place in 1e7."""
_SUDDEN = 0.7
"""This share of a step lies between two neighbouring blocks. Of a fade, a quarter does."""
_SHORTEST_BLOCK = 14
"""In reciprocal bandwidths."""
_VALLEY_DB = 1.5
"""How far the spectrum dips between two carriers, below the weaker one."""
_SPAN = 8000
"""So many independent samples show whether two bands are independent."""
_OWN_KURTOSIS = 1.8
"""One whole carrier of PSK, QAM or FSK has less, and noise has 2."""

Grids = Callable[[int, int, int], Spectrogram]


def apart(samples: NDArray, grids: Grids, floor: Floor, signal: Found) -> list[Found]:
    """The signals in one box. `grids` takes a start, a stop and a size."""
    box = signal.box
    if box.length * box.width < 2 * _BLOCKS * _SHORTEST_BLOCK:
        return [signal]
    valleys = _valleys(samples, grids, floor, box)
    bands = [box._replace(low=a, high=b) for a, b in pairwise([box.low, *valleys, box.high])]
    return [
        Found(band._replace(start=start, stop=stop), signal.level)
        for band in bands
        for start, stop in pairwise([band.start, *_steps(grids, floor, band), band.stop])
    ]


def _steps(grids: Grids, floor: Floor, box: Box) -> list[float]:
    """The times at which the power steps from one level to another, and the floor does not."""
    size = 2 * 4 ** math.ceil(math.log(2 / box.width, 4))
    if box.length < 2 * _BLOCKS * size:
        return []
    start = int(box.start)
    grid = grids(start, int(box.stop), size)
    band = grid.cells[:, grid.bins(box.low, box.high)]
    powers = band @ np.ones(band.shape[1], np.float32) + np.float32(1e-30)
    frames = math.ceil(_SHORTEST_BLOCK / box.width / grid.hop)
    steps: list[int] = []
    while (count := len(powers) // frames) >= 2 * _BLOCKS + 2:
        blocks = powers[: count * frames].reshape(count, frames).mean(axis=1, dtype=float)
        for block in _step_blocks(blocks):
            first, last = (block - _BLOCKS) * frames, (block + 2 + _BLOCKS) * frames
            if not any(first <= step < last for step in steps):
                before, after = powers[first : block * frames], powers[(block + 2) * frames : last]
                before, after = before.mean(), after.mean()
                excess = powers[first : last - 1] - math.sqrt(before * after)
                step = first + 1 + int((np.cumsum(excess) * np.sign(before - after)).argmax())
                time = start + grid.time(step)
                size_db = DB * min(
                    abs(math.log(after / before / g)) for g in (1, floor.step_at(time))
                )
                alike = _are_alike(band[first:step], band[step:last])
                noise = floor.within(box.low, box.high) * floor.gain_during(time, time)[0]
                on = min(before, after) > WEAKEST**2 * noise * band.shape[1]
                sides = powers[max(step - frames, 0) : step], powers[step : step + frames]
                sudden = math.log(sides[1].mean() / sides[0].mean()) / math.log(after / before)
                if (
                    on
                    and sudden > _SUDDEN
                    and size_db > (_LEAST_STEP_DB if alike else _LARGEST_OWN_STEP_DB)
                ):
                    steps.append(step)
        frames *= 2
    return [start + grid.time(step) for step in sorted(steps)]


def _are_alike(one: NDArray, other: NDArray) -> bool:
    """Whether two sets of rows have under a tenth of their power at different frequencies."""
    a, b = (rows.sum(axis=0) / (rows.sum() + 1e-30) for rows in (one, other))
    return bool(abs(a - b).sum() / 2 < 0.1)


def _step_blocks(blocks: NDArray) -> list[int]:
    """The first of each pair of blocks that has a step between the blocks on its two sides."""
    levels, weights = DB * np.log(blocks), np.full(_BLOCKS, 1 / _BLOCKS)
    means = np.convolve(levels, weights, "valid")
    apart = _BLOCKS + 2
    steps = abs(means[apart:] - means[:-apart])
    places = np.flatnonzero(steps > _LEAST_STEP_DB)
    if not len(places):
        return []
    sides = sliding_window_view(levels, _BLOCKS)
    scatter = np.sqrt((sides[places].var(1, ddof=1) + sides[places + apart].var(1, ddof=1)) / 2)
    return (
        places[steps[places] > _STEP_OVER_SCATTER * scatter + _LEAST_STEP_DB / 4] + _BLOCKS
    ).tolist()


def _valleys(samples: NDArray, grids: Grids, floor: Floor, box: Box) -> list[float]:
    """The dips of the spectrum that have a whole carrier on each side, and independent sides."""
    grid = grids(int(box.start), int(box.stop), finest(box))
    bins = grid.bins(box.low, box.high)
    smoothing = max((bins.stop - bins.start) // 48, 1) | 1
    spectrum = ndimage.uniform_filter1d(grid.cells[:, bins].mean(axis=0), smoothing)
    levels = DB * np.log(spectrum + 1e-30)
    least = _VALLEY_DB + 4 * DB * math.sqrt(CELLS_PER_SAMPLE / len(grid.cells) / smoothing)
    dips = grid.frequencies[bins][_dips(levels, least)].tolist()
    edges = [box.low, *dips, box.high]
    return [
        dip
        for low, dip, high in zip(edges, dips, edges[2:], strict=False)
        if _are_carriers(samples, floor, box._replace(low=low, high=high), dip)
        and moves_with(samples, box._replace(high=dip), box._replace(low=dip), _SPAN) < DEPENDENT
    ]


def finest(box: Box) -> int:
    """The size of a spectrogram that shows a signal's spectrum well."""
    return 4 ** int(math.log(max(min(box.length / 8, 256 / box.width) / 2, 16), 4)) * 2


def _dips(levels: NDArray, least: float) -> list[int]:
    """The lowest cell of each valley that is so deep on both sides."""
    left, right = np.maximum.accumulate(levels), np.maximum.accumulate(levels[::-1])[::-1]
    depths = np.minimum(left, right) - levels
    if depths.max(initial=0) < least:
        return []
    deepest = int(depths.argmax())
    after = _dips(levels[deepest:], least)
    return [*_dips(levels[: deepest + 1], least), deepest, *(deepest + dip for dip in after)]


def _are_carriers(samples: NDArray, floor: Floor, box: Box, dip: float) -> bool:
    """Whether each side of a dip has a steady envelope. The sides of a notch are noise-like."""
    narrow = min(dip - box.low, box.high - dip)
    length = int(min(box.length, _SPAN / narrow))
    if narrow < box.width / 12 or length * narrow < 200:
        return False
    piece = samples[int(box.start + (box.length - length) / 2) :][:length]
    gain = floor.gain_during(box.start, box.stop).mean()
    for side in box._replace(high=dip), box._replace(low=dip):
        own, _ = baseband(piece, side.low, side.high, 2 * side.width)
        noise = gain * floor.within(side.low, side.high) * side.width
        share = 1 - noise / (1 if samples.dtype.kind == "c" else 2) / (power(own).mean() + 1e-30)
        least = max((2 - _OWN_KURTOSIS) * share**2, 4 * 2 / math.sqrt(length * side.width))
        if 2 - kurtosis(own) < least or _is_comb(own):
            return False
    return True


def _is_comb(side: NDArray) -> bool:
    """Whether a few lines hold most of the power, as they do in a preamble."""
    lines = np.sort(power(spectrum_of(side)))
    return bool(lines[-len(lines) // 200 :].sum() > 0.3 * lines.sum())
