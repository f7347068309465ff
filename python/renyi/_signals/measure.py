"""The level of one signal, and of the noise under it, whatever its modulation."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._fft import power
from .baseline import FURTHEST_SKIRT
from .detect import FLOOR_MARGIN
from .flanks import SKIRTS_AT, Flanks, flanks_of
from .floor import Floor
from .neighbours import finest
from .parts import SHORTEST_BURST
from .spectrogram import CELLS_PER_SAMPLE, Band, Box, Seen, Spectrogram, baseband

OUTSIDE = 0.005
"""The share of the power on each side of the occupied bandwidth, as the ITU defines it."""
_NOT_YET = 0.6
"""An in-band SNR that noise alone seldom seems to have, over 24 independent samples."""
_RAMP = 16
"""In reciprocal bandwidths: so near a burst, its power may still be ramping."""
_PAUSE = 1000
"""So many independent samples on each side of a burst show its noise to 0.1 dB."""
_CARRIER = 0.8
"""A signal that is on for this share of the time, and has no pauses, hides the floor under it."""
_GAIN_STEP = 4
"""A floor in plain view that is this much higher than just before or after has changed its gain."""
_LEAST_DROOP = 0.2
"""The slopes of a passband beside a wide burst show its gain no better than this: 1 dB."""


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
    start, stop = _timed(samples, box, floor, room)
    box = box._replace(start=start, stop=stop)
    size = finest(box)
    if stop - start < max(size, SHORTEST_BURST):
        return None
    grid = spectrogram_of(start, stop, size)
    pauses = _in_pauses(samples, floor, box, room)
    gain, gain_variance = _gain(floor, box, pauses)
    clear = np.ones(len(grid.cells), bool)
    middles = start + (np.arange(len(clear)) + 1) * grid.hop
    for first, last in room.crossed:
        clear &= (middles < first - size) | (middles > last + size)
    rows = grid.cells[clear] if 0.1 < clear.mean() < 1 else grid.cells
    seen, hidden = Seen.BETWEEN, 0.0
    if pauses is None and box.length > _CARRIER * len(samples):
        flanks = flanks_of(grid, rows, box)
        floor, room, seen = _under_carrier(flanks, floor, gain, box, room)
        hidden = _skirts_in_floor(flanks, gain * floor.within(box.low, box.high), box)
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
    power_variance, variance = (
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
        power_variance,
        variance + hidden**2,
        seen,
    )


def _under_carrier(
    flanks: Flanks, floor: Floor, gain: float, box: Box, room: Room
) -> tuple[Floor, Room, Seen]:
    """The floor and the room as the carrier's flanks correct them."""
    drawn = gain * floor.within(box.low, box.high)
    if flanks.shelves and flanks.shelves[0] > 2 * drawn:
        density, low, high = flanks.shelves
        floor = replace(floor, density=np.full_like(floor.density, density / gain))
        return floor, room._replace(low=max(low, room.low), high=min(high, room.high)), Seen.BESIDE
    if flanks.nulls * FLOOR_MARGIN < drawn:
        floor = replace(floor, density=np.minimum(floor.density, flanks.nulls / gain))
    if flanks.nulls < 2 * drawn:
        return floor, room, Seen.IN_NULLS
    return floor, room, Seen.BEYOND_CLIFFS if flanks.cliffs else Seen.BESIDE


def _skirts_in_floor(flanks: Flanks, density: float, box: Box) -> float:
    """The share of the floor that may be skirts, if they fall as slowly as a square pulse's."""
    far = min(FURTHEST_SKIRT * box.width, 1 / np.pi)  # Aliases meet at half the sample rate.
    share = max(flanks.skirts / density - 1, 0) * (SKIRTS_AT * box.width / far) ** 2
    return min(share, 1) if not flanks.shelves else 0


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
        cells = grid.cells[:, bins] / floor.within(*map(grid.frequency, (bins.start, bins.stop)))
        # What is far from the floor's own gain is silence, or a signal too faint to be found.
        if 0.25 < cells.mean() / floor.gain_during(start, stop).min() < 4:
            gains.append(cells.mean())
            variances.append(CELLS_PER_SAMPLE / cells.size)
    return (
        (float(np.exp(np.log(gains).mean())), sum(variances) / len(gains) ** 2) if gains else None
    )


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
    sides = [_quartile(floor.gain_during(a, b)) for a, b in spans if b - a >= floor.block]
    gain = float(min(during.mean(), np.mean(sides or [math.inf])))
    hidden = floor.is_hidden_by(box)
    if not hidden and during.mean() > _GAIN_STEP * gain:
        return float(during.mean()), floor.gain_variance / len(during)
    usual = (during == floor.usual_gain).all()
    if pauses is not None:
        idle, variance = pauses
        error = math.sqrt(variance + floor.gain_variance / len(during))
        lowered = during.mean() < idle * (1 - max(3 * error, hidden * _LEAST_DROOP))
        # A gain that holds is known better than one pause shows it.
        holds = usual and math.isclose(gain, during[0]) and not hidden
        if not lowered and (not holds or idle < during.mean() * (1 - 3 * math.sqrt(variance))):
            return pauses
        gain = float(during.mean())
    return gain, 0.0 if usual else floor.gain_variance / len(during)


def _quartile(values: NDArray) -> float:
    return sorted(values.tolist())[(len(values) - 1) // 4]


def _timed(samples: NDArray, box: Box, floor: Floor, room: Room) -> tuple[int, int]:
    """The start and the stop, from the envelope of the band about each."""
    noise = float(floor.at(np.array(box.center))) * _gain(floor, box)[0] * box.width
    noise /= 1 if samples.dtype.kind == "c" else 2  # The band holds half of a real signal's power.
    reach, pad = min(24 / box.width, box.length / 2), 16 / box.width

    def edge(time: float, inwards: int, sure: bool) -> int | None:
        """None if the signal is not on yet, unless that is `sure`."""
        if not 0 < time < len(samples):
            return min(max(int(time), 0), len(samples))
        depth = min(3 * reach, box.length / 2)  # The level is read further in.
        ends = time - inwards * reach, time + inwards * depth
        first = max(int(min(ends) - pad), 0)
        piece = samples[first : int(max(ends) + pad)]
        ramp = np.arange(len(piece), dtype=np.float32) / pad
        taper = np.sin(np.pi / 2 * np.minimum(np.minimum(ramp, ramp[::-1]), 1)) ** 2
        band, rate = baseband(piece * taper, box.low, box.high, 2 * box.width)
        powers = power(band)

        def place(offset: float) -> int:
            return max(round((time + offset - first) * rate), 0)

        def snr_over(length: float) -> float:
            inside = powers[slice(*sorted((place(0), place(inwards * length))))]
            return float(inside.sum()) / max(len(inside), 1) / noise - 1

        if snr_over(reach) < _NOT_YET and not sure:
            return None
        # The likeliest change of a Gaussian's power, or for a strong signal half its amplitude.
        snr, before, after = max(snr_over(depth), 1), place(-reach), place(reach)
        threshold = noise * max((1 + snr) * math.log1p(snr) / snr, snr / 4)
        steps = np.minimum(powers[before:after], 4 * threshold) - threshold
        turn = int((inwards * np.cumsum(np.concatenate([[0], steps]))).argmin())
        return min(max(round(first + (before + turn - 0.5) / rate), 0), len(samples))

    def first_edge(time: float, inwards: int) -> int:
        """Lines that were joined into one band know their times only roughly."""
        if time in room.idle:  # Another burst takes over.
            return round(time)
        moves = min(int(box.length / reach / 3), 100)
        edges = (edge(time + i * inwards * reach, inwards, i == moves) for i in range(moves + 1))
        return next(found for found in edges if found is not None)

    return first_edge(box.start, 1), first_edge(box.stop, -1)
