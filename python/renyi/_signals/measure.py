"""The level of one signal, and of the noise under it, whatever its modulation."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._fft import power
from .detect import FLOOR_MARGIN
from .floor import Floor
from .parts import SHORTEST_BURST
from .spectrogram import CELLS_PER_SAMPLE, Band, Box, Spectrogram, baseband, hann

OUTSIDE = 0.005
"""The share of the power on each side of the occupied bandwidth, as the ITU defines it."""
_NOT_YET = 0.6
"""An in-band SNR that noise alone seldom seems to have, over 24 independent samples."""
_RAMP = 16
"""In reciprocal bandwidths: so near a burst, its power may still be ramping."""
_PAUSE = 1000
"""So many independent samples on each side of a burst show its noise to 0.1 dB."""


class Room(NamedTuple):
    """What other signals leave to one."""

    low: float
    high: float
    """Halfway to the neighbours that are on at the same time."""
    crossed: list[tuple[float, float]]
    """The times when a stronger signal lies over it."""
    idle: tuple[float, float]
    """When the last signal in its band stopped, and when the next starts."""


def measure(
    samples: NDArray,
    spectrogram_of: Callable[[int, int, int], Spectrogram],
    floor: Floor,
    box: Box,
    room: Room,
) -> Band | None:
    """The signal in `box`, whose skirts may reach as far as `room`. None if it holds no power.

    `spectrogram_of` takes a start, a stop and a size, and may remember its answers.
    """
    start, stop = _timed(samples, box, floor)
    size = 4 ** int(math.log(max(min((stop - start) / 8, 256 / box.width) / 2, 16), 4)) * 2
    if stop - start < max(size, SHORTEST_BURST):
        return None
    box = box._replace(start=start, stop=stop)
    grid = spectrogram_of(start, stop, size)
    gain, gain_variance = _gain(floor, box, _in_pauses(samples, floor, box, room))
    clear = np.ones(len(grid.cells), bool)
    middles = start + (np.arange(len(clear)) + 1) * grid.hop
    for first, last in room.crossed:
        clear &= (middles < first - size) | (middles > last + size)
    rows = grid.cells[clear] if 0.1 < clear.mean() < 1 else grid.cells
    core = grid.bins(box.low, box.high)
    snr = rows[:, core].mean() / (gain * floor.at(grid.frequencies[core]).mean()) - 1
    # A stronger signal shows more of its skirts, and beyond them there is only noise to add.
    reach = box.width * min(max(math.sqrt(max(snr, 0)) / 10, 0.3), 2) + 2 / grid.size
    while reach < 4 * box.width and _has_skirts(grid, rows, floor, gain, box, room, reach):
        reach *= 2
    bins = grid.bins(max(box.low - reach, room.low), min(box.high + reach, room.high))
    frequencies = grid.frequencies[bins]
    noise = gain * floor.at(frequencies)
    excess = rows[:, bins].mean(axis=0, dtype=float) - noise
    total = excess.sum()
    if total <= 0:
        return None

    per_bin = len(rows) / CELLS_PER_SAMPLE
    signal = np.maximum(excess, 0)
    # The frames weight the samples unevenly, which adds 1/18 of the signal's own variance.
    scatter = (noise**2 + 2 * noise * signal + signal**2 / 18).sum() / per_bin
    under = (floor.frequencies > box.low - reach) & (floor.frequencies < box.high + reach)
    nearest = floor.samples[abs(floor.frequencies - box.center).argmin()]
    floor_variance = 1 / max(floor.samples[under].sum(), 3 * nearest) + gain_variance
    variances = (
        scatter / total**2 + floor_variance * (i + noise.sum() / total) ** 2 for i in (0, 1)
    )

    # A tail that holds less than the noise's own scatter there cannot be seen.
    unseen = noise.mean() * math.sqrt(
        reach * grid.size / per_bin + reach**2 * grid.size**2 * floor_variance
    )
    tail = min(max(OUTSIDE * total, 2 * unseen), 0.1 * total)
    low = grid.frequency(bins.start + _reaches(excess, tail))
    high = grid.frequency(bins.stop - _reaches(excess[::-1], tail))
    density = float(noise @ signal / signal.sum())
    return Band(
        Box(start, stop, low, max(high, low + 1 / grid.size)),
        total / grid.size,
        density,
        *variances,
    )


def _has_skirts(
    grid: Spectrogram, rows: NDArray, floor: Floor, gain: float, box: Box, room: Room, reach: float
) -> bool:
    """Whether each side that has room stands above the floor from `reach` to twice as far."""
    sides = (
        (max(box.low - 2 * reach, room.low, grid.lowest), box.low - reach),
        (box.high + reach, min(box.high + 2 * reach, room.high, 0.5)),
    )
    shown = []
    for bins in (grid.bins(low, high) for low, high in sides if high - low > reach / 2):
        cells = rows[:, bins]
        ratio = cells.mean() / (gain * floor.at(grid.frequencies[bins]).mean())
        shown.append(ratio > FLOOR_MARGIN + 2 * math.sqrt(CELLS_PER_SAMPLE / cells.size))
    return bool(shown) and all(shown)


def _reaches(excess: NDArray, amount: float) -> float:
    """The number of bins that hold `amount`."""
    total = np.cumsum(excess)
    i = int((total >= amount).argmax())
    return i + 1 - (total[i] - amount) / excess[i]


def _in_pauses(samples: NDArray, floor: Floor, box: Box, room: Room) -> tuple[float, float] | None:
    """The gain in a burst's own band just before and after it, and its relative variance.

    The floor's blocks are too coarse for a short pause, and where they fall depends on the rate.
    """
    guard, reach = _RAMP / box.width, _PAUSE / box.width
    first, last = max(room.idle[0] + guard, 0), min(room.idle[1] - guard, len(samples))
    before, after = box.start - guard, box.stop + guard
    size = 2 ** math.ceil(math.log2(8 / box.width))
    gains, variances = [], []
    for start, stop in (max(before - reach, first), before), (after, min(after + reach, last)):
        if stop - start < reach / 10:
            continue
        grid = Spectrogram(samples[int(start) : int(stop)], size)
        bins = grid.bins(box.low, box.high)
        cells = grid.cells[:, bins] / floor.at(grid.frequencies[bins])
        # What is far from the floor's own gain is silence, or a signal too faint to be found.
        if 0.5 < cells.mean() / floor.gain_during(start, stop).min() < 2:
            gains.append(cells.mean())
            variances.append(CELLS_PER_SAMPLE / cells.size)
    return (float(np.mean(gains)), sum(variances) / len(gains) ** 2) if gains else None


def _gain(floor: Floor, box: Box, pauses: tuple[float, float] | None = None) -> tuple[float, float]:
    """The floor's gain during a signal, and its relative variance.

    An AGC lowers the floor beside a burst, and the burst's own skirts can raise it. So the floor
    beside it counts, unless the floor before and after it is lower.
    """
    during = floor.gain_during(box.start, box.stop)
    during = during[1:-1] if len(during) > 3 else during  # Those at its ends hold idle time too.
    reach, end = 4 * floor.block, len(floor.gain) * floor.block
    spans = (max(box.start - reach, 0), box.start), (box.stop, min(box.stop + reach, end))
    # Some of those blocks hold this burst's ends, or the next burst.
    sides = [np.quantile(floor.gain_during(a, b), 0.25) for a, b in spans if b - a >= floor.block]
    gain = float(min(during.mean(), np.mean(sides or [math.inf])))
    usual = (during == np.median(floor.gain)).all()
    if pauses is not None:
        idle, variance = pauses
        # A gain that holds is known better than one pause shows it.
        holds = usual and math.isclose(gain, during[0])
        if idle < during.mean() * (1 - 3 * holds * math.sqrt(variance)):
            return pauses
        gain = float(during.mean())
    return gain, 0.0 if usual else floor.gain_variance / len(during)


def _timed(samples: NDArray, box: Box, floor: Floor) -> tuple[int, int]:
    """The start and the stop, from the envelope of the band about each."""
    noise = float(floor.at(np.array(box.center))) * _gain(floor, box)[0] * box.width
    noise /= 1 if samples.dtype.kind == "c" else 2  # The band holds half of a real signal's power.
    reach, pad = min(24 / box.width, box.length / 2), 16 / box.width

    def edge(time: float, inwards: int, sure: bool) -> int | None:
        """None if the signal is not on yet, unless that is `sure`."""
        if not 0 < time < len(samples):
            return min(max(int(time), 0), len(samples))
        first = max(int(time - reach - pad), 0)
        piece = samples[first : int(time + reach + pad)]
        taper = np.minimum(4 * hann(len(piece)), 1)
        band, rate = baseband(piece * taper, box.low, box.high, 2 * box.width)
        places = (max(round((time + i * reach - first) * rate), 0) for i in (-1, 0, 1))
        before, middle, after = places
        inside = band[middle:after] if inwards > 0 else band[before:middle]
        snr = float(power(inside).sum()) / max(len(inside), 1) / noise - 1
        if snr < _NOT_YET and not sure:
            return None
        # The likeliest change of a Gaussian's power, or for a strong signal half its amplitude.
        snr = max(snr, 1)
        threshold = noise * max((1 + snr) * math.log1p(snr) / snr, snr / 4)
        steps = np.minimum(power(band[before:after]), 4 * threshold) - threshold
        turn = int((inwards * np.cumsum(np.concatenate([[0], steps]))).argmin())
        return min(max(round(first + (before + turn - 0.5) / rate), 0), len(samples))

    def first_edge(time: float, inwards: int) -> int:
        """Lines that were joined into one band know their times only roughly."""
        moves = min(int(box.length / reach / 3), 100)
        edges = (edge(time + i * inwards * reach, inwards, i == moves) for i in range(moves + 1))
        return next(found for found in edges if found is not None)

    return first_edge(box.start, 1), first_edge(box.stop, -1)
