"""Where the tones of FSK lie in a spectrum. Frequencies are in symbol rates."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._fft import fast_length, power, samples_of
from ..linear.spectrum import Spectrum, cell_levels, phasor
from ..tuning import GUARD
from .tones import LOOKS

WIDEST = 12.0
"""The largest deviation that is sought."""
_CELLS = 8
"""Cells per symbol rate."""
_TONE = 0.02
"""A band with this share of the highest density over the floor may be another of its tones."""
_DC = 18.0
"""Noise, at two samples for each independent one, passes for a DC once in 8000 chunks."""
_NEIGHBOUR = 1.5
"""Skirts only fall, so a density that rises again by this factor is another signal's."""


class Spread(NamedTuple):
    """The first look at a signal."""

    center: float
    rms: float
    """The RMS distance of its power from `center`, which is about its RMS deviation."""

    def is_like(self, other: "Spread") -> bool:
        return abs(self.center - other.center) + abs(self.rms - other.rms) < 0.1


class Channel(NamedTuple):
    """A band that holds all of a signal and as little else as may be."""

    low: float
    high: float
    density: NDArray
    """Power per symbol rate, in equal cells from `low` to `high`."""
    floor: float
    """The density just outside, or where there is no room, just inside."""

    def occupied(self, noise: float) -> float:
        """The width that holds 99% of the power that stands out of the noise."""
        excess = self.density - noise
        below = np.cumsum(np.r_[0, np.where(excess > 0.1 * noise, excess, 0) + 1e-300])
        edges = np.linspace(self.low, self.high, len(below))
        low, high = np.interp([0.005, 0.995], below / below[-1], edges)
        return float(high - low)


class Density:
    """A spectrum's power per symbol rate, in coarse cells."""

    def __init__(self, spectrum: Spectrum, real: bool) -> None:
        self._cells = min(round(_CELLS * spectrum.ratio), len(spectrum.bins))
        self._step = spectrum.ratio / self._cells
        self._levels = cell_levels(spectrum.bins, self._cells) * spectrum.symbols / spectrum.filled
        self._scatter = 1 / math.sqrt(spectrum.symbols * spectrum.filled)
        self._real = real

    def _between(self, low: float, high: float) -> NDArray:
        """The cells of a band, no more than once round the spectrum."""
        first, last = round(low / self._step), round(high / self._step)
        if self._real:
            return np.arange(max(first, 0), min(last, self._cells // 2))
        spare = max(last - first - self._cells, 0)
        return np.arange(first + spare // 2, last - (spare + 1) // 2)

    def _at(self, cells: NDArray) -> NDArray:
        return self._levels.take(cells, mode="wrap")

    def _smooth(self, cells: NDArray, width: int = _CELLS) -> NDArray:
        around = self._at(np.arange(cells[0] - width // 2, cells[-1] + (width + 1) // 2))
        return np.convolve(around, np.full(width, 1 / width), "valid")

    def within(self, low: float, high: float) -> Spread | None:
        """That of the power in a band, over the floor beside it."""
        cells = self._between(low - 0.25, high + 0.25)
        around = np.sort(self._at(self._between(low - 1, high + 1)))
        if len(cells) < 2:
            return None
        # A lower share than lies outside the band, since skirts fill some of that.
        excess = self._at(cells) - around[min(_CELLS // 2, len(around) // 8)]
        excess = np.maximum(excess, 0)
        if not excess.sum() > 0:
            return None
        frequency = (cells + 0.5) * self._step
        # Halfway between the means of the two halves, as data need not use its tones equally.
        upper = np.clip(
            (frequency - np.average(frequency, weights=excess)) / self._step + 0.5, 0, 1
        )
        halves = [np.average(frequency, weights=excess * share) for share in (upper, 1 - upper)]
        center = sum(halves) / 2
        return Spread(center, math.sqrt(np.average((frequency - center) ** 2, weights=excess)))

    def near(self, center: float, reach: float) -> Iterator[Spread]:
        """The strongest hump within `reach` with all that may be its tones, and then alone."""
        cells = self._between(center - reach - 2 * WIDEST, center + reach + 2 * WIDEST)
        levels, frequency = self._smooth(cells, _CELLS // 2), (cells + 0.5) * self._step
        floor = np.sort(levels)[len(levels) // 4]
        for alone, span in enumerate((reach + WIDEST, reach + 0.5)):
            peak = int(np.where(abs(frequency - center) <= span, levels, -1).argmax())
            if levels[peak] < floor * (1 + 8 * self._scatter):
                return
            high = levels > floor + max(_TONE * (levels[peak] - floor), 6 * self._scatter * floor)
            runs = np.cumsum(~high)
            high &= runs == runs[peak] if alone else abs(frequency - frequency[peak]) < 2 * WIDEST
            if high.any() and (spread := self.within(frequency[high][0], frequency[high][-1])):
                yield spread

    def channel(self, spread: Spread) -> Channel:
        """Wide enough to keep the envelope constant, unless a neighbour or an edge is near."""
        center, deviation = spread.center, 1.4 * spread.rms  # That of four levels, and a little.
        half = 0.75 + 1.25 * deviation
        cells = self._between(center - half, center + half)
        levels, away = self._smooth(cells), (cells + 0.5) * self._step - center
        kept = np.ones(len(cells), bool)
        for side in (np.flatnonzero(away > deviation), np.flatnonzero(away < -deviation)[::-1]):
            lowest = np.minimum.accumulate(levels[side])
            risen = np.flatnonzero(levels[side] > lowest * (_NEIGHBOUR + 4 * self._scatter))
            if len(risen):
                kept[side[max(levels[side][: risen[0]].argmin(), 2) :]] = False
        cells = cells[kept]
        low, high = cells[0] * self._step, (cells[-1] + 1) * self._step
        beside = self._between(low - 0.75, high + 0.75)
        beside = beside[(beside < cells[0]) | (beside > cells[-1])]
        floor = self._at(beside if len(beside) > 2 else cells[[0, 1, -2, -1]]).mean()
        return Channel(low, high, self._at(cells), float(floor))


class Signal(NamedTuple):
    """A channel, moved to 0 Hz."""

    samples: NDArray
    """At least twice oversampled, and without the guards."""
    per_symbol: int
    rate: float
    """Nominal symbols per sample, which is about the inverse of `per_symbol`."""
    middle: float
    """The frequency that was moved to 0."""
    channel: Channel


def tuned_to(spectrum: Spectrum, channel: Channel) -> Signal:
    per_symbol = LOOKS * math.ceil(2 * (channel.high - channel.low) / LOOKS)
    first, last = (round(edge * spectrum.symbols) for edge in (channel.low, channel.high))
    half, size = (last - first) // 2, fast_length(per_symbol * spectrum.symbols)
    band, bins = spectrum.band(first, 2 * half), np.zeros(size, np.complex64)
    bins[:half], bins[-half:] = band[half:], band[:half]
    rate = spectrum.symbols / size
    samples = samples_of(bins)[round(GUARD / rate) : round(spectrum.filled * size - GUARD / rate)]
    if channel.low < 0 < channel.high:
        samples = _without_dc(samples, -(first + half) / size, per_symbol // LOOKS * 2)
    return Signal(samples, per_symbol, rate, (first + half) / spectrum.symbols, channel)


def _without_dc(samples: NDArray, frequency: float, stride: int) -> NDArray:
    """A receiver's DC, here at `frequency`, shifts the circle of a constant envelope.

    The samples' mean shows it less well, since the signal has a mean of its own.
    """
    some = samples[::stride] * phasor(-frequency * np.arange(0, len(samples), stride))
    powers = power(some)
    mean, excess = powers.mean() + 1e-30, powers - powers.mean()
    dc = complex(excess @ some) / len(some) / mean
    is_tone = max(abs(some.mean()), abs(dc)) ** 2 > _TONE * mean
    if is_tone or abs(dc) ** 2 * mean * len(some) < _DC * powers.var():
        return samples
    return samples - np.complex64(dc) * phasor(frequency * np.arange(len(samples)))
