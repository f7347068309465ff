"""The symbol clock of a real track, such as a frequency against time, and its values in between.

Rates are in cycles per sample of the track.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from .._fft import fast_length, phasor, power, samples_of, spectrum_of
from .linear.spectrum import peak_offset
from .tuning import CLOCK_ERROR, SHORTEST

_STEP = math.sqrt(2)
"""The ratio of the highest to the lowest rate that one band of the track serves."""
_LINE = 9.0
"""A line counts for as much as it exceeds this many times the noise beside it."""
_BESIDE = 128
"""Bins whose median is the noise beside a line."""
_LONGEST_RUN = 16
"""The highest multiple of the true rate that is recognised as such."""
_FEWEST_CHANGES = 0.04
_LONGEST_PERIOD = 64
_REPEATS = 0.93
"""A correlation with itself that a preamble or a tone has, and data has not."""


class Clock(NamedTuple):
    """Symbol k is at the sample t where `rate * t + phase = k`."""

    rate: float
    phase: float
    evidence: float
    """The line's power over that beside it. Noise passes x with a chance of exp(-x) per rate."""
    height: float = 0
    """The line's amplitude, in the series's units."""

    def times(self, start: float, stop: float) -> NDArray[np.float64]:
        first, last = (math.ceil(self.rate * t + self.phase) for t in (start, stop))
        return (np.arange(first, last) - self.phase) / self.rate


def clock_of(series: NDArray, rate: float) -> Clock:
    """The strongest line near `rate` in a series that peaks once a symbol."""
    block = max(round(4 / rate), 1)
    turned = (series - series.mean()) * phasor(-rate * np.arange(len(series)))
    terms = turned[: len(turned) // block * block].reshape(-1, block).sum(axis=1)
    size = fast_length(4 * len(terms))
    # Twice the allowed range is searched, lest a line just outside it show by a side lobe.
    allowed = math.ceil(CLOCK_ERROR * rate * block * size) + 1
    heights = power(spectrum_of(terms, size))
    near = heights.take(np.arange(-2 * allowed, 2 * allowed + 1), mode="wrap")
    best = int(near.argmax())
    if abs(best - 2 * allowed) > allowed:
        return Clock(rate, 0, 0)
    error = (best - 2 * allowed + peak_offset(*np.sqrt(near[best - 1 : best + 2]))) / size
    line = complex(terms @ phasor(-error * (np.arange(len(terms)) + 0.5 - 0.5 / block)))
    reach = min(max(2 * allowed, 2 * _BESIDE), size // 2)
    beside = np.median(heights.take(np.arange(-reach, reach), mode="wrap")) / math.log(2)
    phase = math.atan2(line.imag, line.real) / (2 * math.pi)
    evidence = float(near[best] / (beside + 1e-36))
    return Clock(rate + error / block, phase, evidence, 2 * abs(line) / len(series))


def rates_in(
    track: NDArray, lowest: float, highest: float, symbols: int
) -> list[tuple[float, float]]:
    """The evidence for each rate whose clock may show in some stretch of so many `symbols`.

    Pulses carry the same data at f and at the rate less f. So the square of the track's band about
    half the rate has a line at the rate.
    """
    count = fast_length(len(track))
    bins = spectrum_of(track - track.mean(), count)
    found: list[tuple[float, float]] = []
    while highest > max(lowest, SHORTEST / count):
        first, last = round(0.2 * highest * count), round(min(0.72 * highest, 0.5) * count)
        size = fast_length(1.5 * (last - first))
        taper = np.sqrt(np.sin(np.arange(0.5, last - first, dtype="f") * (np.pi / (last - first))))
        band = samples_of(bins[first:last] * taper, size)[: len(track) * size // count]
        # Limited, so that neither clicks nor the loud noise between bursts outweigh a signal.
        squares = np.square(band) / (abs(band) + np.float32(1e-30))
        length = min(fast_length(symbols * size / count / highest), len(squares))
        frames = sliding_window_view(squares, length)[:: max(length // 2, 1)]
        wide = fast_length(2 * length)
        lines = power(spectrum_of(frames, wide))
        rates = (2 * first + np.arange(wide) * (size / wide)) / count
        served = np.flatnonzero((rates > 0.98 * highest / _STEP) & (rates < 1.02 * highest))
        found += _lines(lines[:, served], rates[served])
        highest /= _STEP
    kept: list[tuple[float, float]] = []
    for evidence, rate in sorted(found, reverse=True):
        if all(abs(rate / other - 1) > 2 * CLOCK_ERROR for _, other in kept):
            kept.append((evidence, rate))
    return kept


def fundamentals_first(found: list[tuple[float, float]], most: int) -> list[float]:
    """The `most` likeliest rates, each after those of which it may be a harmonic."""
    rates: list[float] = []
    for _, rate in found[:most]:
        multiples = ((rate / other, other) for _, other in found)
        whole = [r for m, r in multiples if m < 8.5 and abs(m / max(round(m), 1) - 1) < CLOCK_ERROR]
        rates += [other for other in sorted(whole) if other not in rates]
    return rates


def _lines(lines: NDArray, rates: NDArray, most: int = 3) -> list[tuple[float, float]]:
    """The highest peaks of spectra in rows, summed over the rows in which they stand out."""
    parts = np.array_split(lines, max(len(rates) // (2 * _BESIDE), 1), axis=1)
    beside = (np.median(part[:, ::2], axis=1, keepdims=True) / math.log(2) for part in parts)
    heights = np.hstack([part / (noise + 1e-36) for part, noise in zip(parts, beside, strict=True)])
    score = np.sqrt(np.maximum(heights - _LINE, 0)).sum(axis=0)
    inside = score[1:-1]
    peaks = np.flatnonzero((inside > score[:-2]) & (inside >= score[2:])) + 1
    step = rates[1] - rates[0]
    return [
        (float(score[i]), float(rates[i] + step * peak_offset(*score[i - 1 : i + 2])))
        for i in peaks[np.argsort(-score[peaks])][:most]
    ]


def interpolated(x: NDArray, times: NDArray) -> NDArray:
    """The cubic through the four samples about each time. `x` should be twice oversampled."""
    first = times.astype(np.intp)
    t = (times - first).astype(np.float32)
    before, here, after, last = (x.take(first + i, mode="clip") for i in range(-1, 3))
    bends = (2 - t) * (before - 2 * here + after) + (1 + t) * (here - 2 * after + last)
    return here + t * (after - here + (t - 1) / 6 * bends)


def multiple_of(decisions: NDArray) -> int:
    """How many of these decisions make one symbol, as they change only at every so many."""
    changes = np.flatnonzero(np.diff(decisions))
    for multiple in range(_LONGEST_RUN, 1, -1) if len(changes) >= 16 else ():
        # At a multiple of the rate, a change may also show one decision early or late.
        if abs(phasor(changes / multiple).mean()) > 0.8:
            return multiple
    return 1


def is_data(decisions: NDArray) -> bool:
    """Whether decisions carry data, and are no tone, sweep or preamble throughout."""
    if np.count_nonzero(np.diff(decisions)) < _FEWEST_CHANGES * len(decisions):
        return False
    values = decisions - decisions.mean()
    longest = min(_LONGEST_PERIOD, len(values) // 3)
    sums = samples_of(power(spectrum_of(values, fast_length(len(values) + longest)))).real
    means = sums[: longest + 1] / (len(values) - np.arange(longest + 1))
    return bool(abs(means[1:]).max() < _REPEATS * means[0])
