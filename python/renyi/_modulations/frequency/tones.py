"""The tones of FSK and its clock, from the likelihood of each run of three symbols.

Each run's phase is left free, so no carrier is locked and no symbol need be decided rightly. Times
are in symbols, and frequencies in symbol rates.
"""

import math
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ..._fft import phasor, power
from ..clock import Clock, clock_of, interpolated

LOOKS = 4
"""Looks at the likelihood per symbol, in the search for the clock."""
SHARPEST, SMOOTHEST = 0.04, 0.55
"""The limits of `Tones.blur`: no filter, and a Gaussian filter with a BT of 0.24."""
_RUNS = {m: np.array(list(product(np.linspace(-1, 1, m), repeat=3))) for m in (2, 4)}
NARROW = 0.9
"""Below this RMS deviation, the tones show only in a phase that runs on from symbol to symbol.
Above it they are apart, and a transmitter need not keep that phase."""
_TRUSTED = 40.0
"""The Es/N0 beyond which a real transmitter differs from the model by more than the noise."""
_TAIL = 4
"""Symbols on each side that a root raised cosine rings for."""
_ROUNDS = 12
_SETTLED = 0.004
"""A fit has settled when a round moves its phases by less than this many radians RMS."""


class Tones(NamedTuple):
    levels: int
    center: float
    deviation: float
    """Of the outermost tones from the centre."""
    blur: float
    """The standard deviation of the Gaussian filter that smooths the steps between tones."""
    delay: float = 0
    """How much later than the clock's ticks the symbols' middles are."""
    bias: float = 0
    """The mean of two levels, -1 and 1, that are not sent equally often."""

    @classmethod
    def guessed(cls, levels: int, center: float, rms: float, bias: float = 0) -> "Tones":
        """Those whose frequency has this mean and this standard deviation."""
        deviation = rms / _RUNS[levels].std() / math.sqrt(1 - bias * bias)
        return cls(levels, center - bias * deviation, deviation, 0.15, bias=bias)

    @property
    def rms(self) -> float:
        """About `center`."""
        return float(self.deviation * _RUNS[self.levels].std())

    def phases(self, times: NDArray) -> NDArray:
        """Each run's phase in cycles, and its derivatives by centre, deviation, blur and delay.

        The times count from the tick of the middle symbol.
        """
        from scipy.special import ndtr

        before, middle, after = _RUNS[self.levels].T[:, :, None]
        times = times - self.delay
        sides = np.array([-times - 0.5, times - 0.5]) / self.blur
        steps, bells = ndtr(sides), np.exp(-sides * sides / 2) / math.sqrt(2 * math.pi)
        ramps = self.blur * (sides * steps + bells)
        early, late = before - middle, after - middle
        shape = middle * times + late * ramps[1] - early * ramps[0]
        by_blur = self.deviation * (late * bells[1] - early * bells[0])
        by_delay = -self.deviation * (middle + late * steps[1] + early * steps[0])
        phase = self.center * times + self.deviation * shape
        return np.array(np.broadcast_arrays(phase, times, shape, by_blur, by_delay))


class Fit(NamedTuple):
    tones: Tones
    likelihood: float
    """Its logarithm, up to a constant that is the same for any tones."""
    explained: float
    """The share of the signal's power that the tones account for."""
    symbols: NDArray
    """The likeliest level of each symbol, from -1 to 1."""


def _templates(cycles: NDArray) -> NDArray[np.complex64]:
    return phasor(-cycles.ravel()).reshape(cycles.shape)


def clock_in(samples: NDArray, per_symbol: int, rate: float, tones: Tones, narrow: bool) -> Clock:
    """The clock at whose ticks some run fits best. Its times are in samples."""
    size, hop = per_symbol * (3 if narrow else 1), per_symbol // LOOKS
    templates = _templates(tones.phases((np.arange(size) - (size - 1) / 2) * rate)[0])
    frames = np.ascontiguousarray(sliding_window_view(samples, size)[::hop])
    clock = clock_of(np.sqrt(power(templates @ frames.T).max(axis=0)), rate * hop)
    phase = clock.phase - clock.rate * (size - 1) / 2 / hop
    return clock._replace(rate=clock.rate / hop, phase=phase)


def _ticks(samples: NDArray, per_symbol: int, clock: Clock) -> NDArray:
    return clock.times(2 * per_symbol, len(samples) - 2 * per_symbol)


def frames_of(samples: NDArray, per_symbol: int, clock: Clock, narrow: bool) -> NDArray:
    """The time about each tick, as (ticks, symbols, samples): two symbols' if `narrow`, or one."""
    count = per_symbol // 2
    starts = _ticks(samples, per_symbol, clock)
    times = (np.arange(count) + 0.5) / count - (0 if narrow else 0.5)
    parts = interpolated(samples, starts[:, None] + times / clock.rate)
    return np.stack([parts[:-1], parts[1:]], axis=1) if narrow else parts[:, None]


def fitted(frames: NDArray, tones: Tones, snr: float, rounds: int = _ROUNDS) -> Fit:
    """Expectation and maximisation from `tones` on, for frames of a signal of unit power."""
    span, frames = frames.shape[1], frames.reshape(len(frames), -1)
    size = frames.shape[1]
    times = ((np.arange(size) + 0.5) / size - 0.5) * span
    gain = 2 * span / (1 / snr + 1 / _TRUSTED)  # Twice the frame's energy over the noise.
    for _ in range(rounds):
        phase, *slopes = tones.phases(times)
        templates = _templates(phase)
        sums = templates @ frames.T * np.float32(1 / size)
        sizes = np.sqrt(power(sums)) + np.float32(1e-9)
        best = sizes.max(axis=0)
        # Each run's likelihood is I0(x), which is about exp(x) / sqrt(1 + 2 pi x).
        weights = np.exp(np.maximum(gain * (sizes - best), -60)) / np.sqrt(1 + 6.28 * gain * sizes)
        weights *= (1 + tones.bias * _RUNS[tones.levels]).prod(axis=1, keepdims=True).astype("f")
        totals = weights.sum(axis=0)
        weights *= 1 / totals
        coherence = gain / (0.5 + np.sqrt(np.square(gain * sizes) + 2.25))  # I1 / I0, over size
        means = ((weights * coherence * sums.conj()) @ frames) * templates
        # One step of Gauss and Newton on the phase that the runs have left, less each run's mean.
        slope = 2 * np.pi * np.array(slopes)
        slope -= slope.mean(axis=2, keepdims=True)
        counts = weights.sum(axis=1)
        normal = np.einsum("ikt,jkt,k->ij", slope, slope, counts)
        normal += 1e-3 * np.diag(np.diag(normal)) + 1e-6 * np.eye(4)
        step = np.linalg.solve(normal, np.einsum("ikt,kt->i", slope, means.imag))
        blur = min(max(tones.blur + step[2], SHARPEST), SMOOTHEST)
        step[2] = blur - tones.blur
        bias = counts @ _RUNS[2][:, 1] / len(frames) if tones.levels == 2 else 0
        center, deviation, blur, delay = (tones[1:5] + step).tolist()
        tones = Tones(tones.levels, center, deviation, blur, delay, min(max(bias, -0.9), 0.9))
        if step @ normal @ step < _SETTLED**2 * frames.size:
            break
    likelihood = float((gain * best + np.log(totals / len(templates))).sum(dtype=float)) / span
    explained = float(means.real.sum() / frames.size) ** 2
    symbols = _RUNS[tones.levels][sizes.argmax(axis=0), 1]
    return Fit(tones, likelihood, explained, symbols)


def frequencies_of(samples: NDArray, per_symbol: int, clock: Clock, tones: Tones) -> NDArray:
    """Each symbol's mean frequency, in deviations from the centre."""
    steps = max(per_symbol // 4, 1)
    times = _ticks(samples, per_symbol, clock)[:, None]
    edges = interpolated(samples, times + (np.arange(steps + 1) / steps - 0.5) / clock.rate)
    turns = np.angle(edges[:, 1:] * edges[:, :-1].conj()).sum(axis=1) / (2 * np.pi)
    return (turns - tones.center) / tones.deviation


def long_run_gain(frequencies: NDArray, symbols: NDArray) -> float:
    """What a long run of one symbol makes of the frequency, whatever the pulse."""
    runs = sliding_window_view(symbols, 2 * _TAIL + 1)
    terms = np.column_stack([runs, np.ones(len(runs))])
    moments = terms.T @ frequencies[_TAIL:][: len(runs)]
    gain = np.linalg.lstsq(terms.T @ terms, moments, rcond=1e-4)[0][:-1].sum()
    # Data without long runs, such as Manchester code, does not show it.
    return float(gain) if abs(gain - 1) < 0.25 else 1.0
