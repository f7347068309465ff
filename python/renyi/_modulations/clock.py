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
_FEWEST_CHANGES, _FEW_CHANGES = 0.04, 0.35
"""Random data changes at half of its symbols, and at a quarter of twice as many."""
_LONGEST_PERIOD = 64
_REPEATS = 0.93
"""A correlation with itself that a preamble or a tone has, and data has not."""
_SMOOTH = 0.35
"""Neighbours on a smooth curve are more alike than this, even if it turns quickly."""


class Clock(NamedTuple):
    """Symbol k is at the sample t where `rate * t + phase = k`."""

    rate: float
    phase: float
    evidence: float
    """The line's power over that beside it. Noise passes x with a chance of exp(-x) per rate."""
    height: float = 0
    """The line's amplitude, in the series's units."""
    rival: float = 0
    """The evidence for the strongest other line that is up to half the rate away."""

    def times(self, start: float, stop: float) -> NDArray[np.float64]:
        first, last = (math.ceil(self.rate * t + self.phase) for t in (start, stop))
        return (np.arange(first, last) - self.phase) / self.rate


def clock_of(series: NDArray, rate: float) -> Clock:
    """The strongest line near `rate` in a series that peaks once a symbol."""
    block = max(round(1 / rate), 1)
    turned = (series - series.mean()) * phasor(-rate * np.arange(len(series)))
    terms = turned[: len(turned) // block * block].reshape(-1, block).sum(axis=1)
    size = fast_length(2 * len(terms))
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
    others = heights[2 * allowed + 8 : -2 * allowed - 8]
    others = others[: len(others) // _BESIDE * _BESIDE].reshape(-1, _BESIDE)
    usual = np.sort(others[:, ::2], axis=1)[:, _BESIDE // 4] / math.log(2)
    rival = float((others.max(axis=1) / (usual + 1e-36)).max(initial=0))
    evidence = float(near[best] / (beside + 1e-36))
    return Clock(rate + error / block, phase, evidence, 2 * abs(line) / len(series), rival)


def rates_in(
    track: NDArray, lowest: float, highest: float, symbols: int, coherence: float = 0
) -> list[tuple[float, float]]:
    """The evidence for each rate whose clock shows in some stretch of so many `symbols`.

    Pulses carry the same data at f and at the rate less f. So the square of the track's band about
    half the rate has a line at the rate. Only a line with the share `coherence` of that band's
    power counts.
    """
    count = fast_length(len(track))
    bins = spectrum_of(track - track.mean(), count)
    wanted = lowest, highest
    highest *= math.sqrt(_STEP) if highest < 1.1 * lowest else 1  # One rate is the band's middle.
    found: list[tuple[float, float]] = []
    while highest > max(lowest, SHORTEST / count):
        first, last = round(0.2 * highest * count), round(min(0.72 * highest, 0.5) * count)
        size = fast_length(1.5 * (last - first))
        taper = np.sqrt(np.sin(np.arange(0.5, last - first, dtype="f") * (np.pi / (last - first))))
        band = samples_of(bins[first:last] * taper, size)[: len(track) * size // count]
        # Limited, so that neither clicks nor the loud noise between bursts outweigh a signal.
        squares = np.square(band) / (abs(band) + np.float32(1e-30))
        stretch = min(fast_length(symbols * size / count / highest), len(squares))
        frames = sliding_window_view(squares, stretch)[:: max(stretch // 2, 1)]
        wide = fast_length(2 * stretch)
        rates = (2 * first + np.arange(wide) * (size / wide)) / count
        served = slice(*np.searchsorted(rates, [0.97 * highest / _STEP, 1.03 * highest]))
        lines = power(spectrum_of(frames, wide)[:, served])
        shares = lines / (np.square(abs(frames).sum(axis=1, keepdims=True) / wide) + 1e-36)
        found += _lines(shares, rates[served], coherence**2, wanted)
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


def _lines(
    shares: NDArray, rates: NDArray, least: float, wanted: tuple[float, float]
) -> list[tuple[float, float]]:
    """The highest peaks of spectra in rows, averaged over the rows in which they stand out."""
    active = shares[shares.max(axis=1, initial=0) > least]
    if not len(active) or len(rates) < 8:
        return []
    parts = np.array_split(active, max(len(rates) // _BESIDE, 1), axis=1)
    beside = (np.median(part[:, ::2], axis=1, keepdims=True) / math.log(2) for part in parts)
    excess = [part - np.maximum(_LINE * b, least) for part, b in zip(parts, beside, strict=True)]
    score = np.sqrt(np.maximum(np.hstack(excess), 0)).sum(axis=0) / len(shares)
    inside = score[1:-1] * ((rates >= wanted[0]) & (rates <= wanted[1]))[1:-1]
    peaks = np.flatnonzero((inside > score[:-2]) & (inside >= score[2:])) + 1
    step = rates[1] - rates[0]
    return [
        (float(score[i]), float(rates[i] + step * peak_offset(*score[i - 1 : i + 2])))
        for i in peaks[np.argsort(-score[peaks])][:4]
    ]


def interpolated(x: NDArray, times: NDArray) -> NDArray:
    """The cubic through the four samples about each time. `x` should be twice oversampled."""
    first = times.astype(np.intp)
    t = (times - first).astype(np.float32)
    before, here, after, last = (x.take(first + i, mode="clip") for i in range(-1, 3))
    bends = (2 - t) * (before - 2 * here + after) + (1 + t) * (here - 2 * after + last)
    return here + t * (after - here + (t - 1) / 6 * bends)


def multiple_of(*bursts: NDArray) -> int:
    """How many decisions make one symbol, as in each burst they change only at every so many."""
    changes = [np.flatnonzero(np.diff(decisions)) for decisions in bursts]
    count, multiples = sum(map(len, changes)), np.arange(1, _LONGEST_RUN + 1)
    # At a multiple of the rate, a change may also show one decision early or late.
    turns = (np.divide.outer(at[:1024], multiples) for at in changes)
    sums = sum(abs(phasor(t.ravel()).reshape(t.shape).sum(axis=0)) for t in turns)
    shares = sums / max(np.max(sums), 1)
    # Smooth steps blur the changes. Manchester code favours every other place too, but has many.
    few = count < _FEW_CHANGES * sum(map(len, bursts))
    least = np.where(few & (multiples <= 3), 0.45, 0.8)
    return int(multiples[shares >= least][-1]) if count >= 16 else 1


def is_data(decisions: NDArray, pliant: bool = False) -> bool:
    """Whether decisions carry data, and are no tone, sweep or preamble throughout.

    A `pliant` model can follow any smooth curve, such as a voice. Its decisions must then be no
    more alike with their neighbours than a preamble makes them with those far away.
    """
    if np.count_nonzero(np.diff(decisions)) < _FEWEST_CHANGES * len(decisions):
        return False
    values = decisions - decisions.mean()
    longest = min(_LONGEST_PERIOD, len(values) // 3)
    sums = samples_of(power(spectrum_of(values, fast_length(len(values) + longest)))).real
    means = sums[: longest + 1] / (len(values) - np.arange(longest + 1))
    likeness = abs(means[1:] / means[0])
    if not pliant:
        return bool(likeness.max() < _REPEATS)
    likeness[0] = max(means[1] / means[0], 0)  # Neighbours in Manchester code are unlike.
    far = likeness[longest // 2 :].max()
    return bool(far < _REPEATS**4 and likeness.max() < max(1.2 * far, _SMOOTH))
