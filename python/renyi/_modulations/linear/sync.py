"""Feed-forward synchronisation of one chunk: symbol clock, pulse shape and symbols.

A linearly modulated signal carries the same data at f and at f minus the symbol rate, so its two
band edges are copies of each other. Their product shows the clock, and their ratio the pulse.
Times are shares of the FFT's length, and frequencies are in nominal symbol rates.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._fft import fast_length, phasor, power, samples_of, spectrum_of
from ..tuning import CLOCK_ERROR, GUARD
from .spectrum import CELLS, Spectrum, peak_offset, root_raised_cosine

_LINE = 11
"""Noise passes for a clock at one given rate with a chance of exp(-_LINE)."""
_EDGE_LINE = 4
"""Noise passes for a line in one edge's square with a chance of exp(-_EDGE_LINE)."""
_LEAST_JUMP = 0.03
"""In symbols. The timing error that a smaller jump leaves is 40 dB down."""
EDGE = 0.625
"""The width of the band that is taken about each edge."""
_BLOCK = 40
"""Samples of an edge band per block of the test for a steady power: 64 symbols."""


@dataclass(frozen=True)
class Lock:
    """Symbol k is at the time t where `cycles * t + phase = k`, for t from `start` to `stop`."""

    start: float
    stop: float
    cycles: float
    phase: float
    center: float
    rolloff: float
    drift: float = 0.0
    """The centre's change per symbol, or 0 where none shows."""
    edge: float = math.nan
    """The density that the band edges share, over the mid-band density: 1/2 without noise."""
    frequency_modulated: bool = False
    """Whether the skirts beyond the edges cancel the clock's line, as a constant envelope does."""
    staggered: bool = False
    """Whether the squares of the edges show that Q is offset from I."""
    steady: bool = True
    """Whether the power holds throughout, as it does not where a burst starts or ends."""
    jump: float | None = None
    """A time at which the clock jumps, as it does where samples were dropped."""

    @property
    def middle(self) -> float:
        return (self.start + self.stop) / 2


def synchronise(
    spectrum: Spectrum, center: float, rolloff: float, span: tuple[float, float] = (0, 1)
) -> Lock | None:
    """The lock on a signal near `center` during `span`, or None where no symbol clock shows."""
    symbols = spectrum.symbols
    size, shift = fast_length(EDGE * symbols / 2) * 2, round(symbols)
    upper = round((center + 0.5) * symbols) - size // 2
    middle = upper - shift // 2
    frequency = (upper + np.arange(size)) / symbols - center
    bands = np.empty((7, size), np.complex64)
    for row, first in enumerate((middle + shift, middle - shift, upper, upper - shift, middle)):
        bands[row] = spectrum.band(first, size)
    # The matched filter weights the edges' product by half a cosine. Each edge takes the root.
    angle = np.minimum(abs(frequency - 0.5).astype(np.float32) * (np.pi / rolloff), 1.5707)
    np.multiply(bands[2:4], np.sqrt(np.cos(angle)) * (angle < 1.57), out=bands[5:])
    bands = samples_of(bands)

    powers = power(bands[4:])
    start, stop = max(GUARD / symbols, span[0]), min(spectrum.filled - GUARD / symbols, span[1])
    first, last = math.ceil(start * size), int(stop * size)
    half = (last - first) // 2
    last = first + 2 * half
    above, below, high, low, mid, matched_high, matched_low = bands[:, first:last]
    line = _line(matched_high * matched_low.conj(), symbols / size, rolloff)
    if line is None:
        return None
    rate, phase, jump = line
    cycles, clock = shift + rate * size, phasor(rate * np.arange(2 * half) + phase)

    low = low * clock
    halves = spectrum_of(np.array([high, low]).reshape(2, 2, half), size // 2)
    pulse = _pulse(halves, frequency[::2] - cycles / symbols / 2, 2 * half / size, rolloff)
    skirts = ((above * mid.conj() + mid * below.conj()) * clock.conj()).real
    # Linear pulses give the skirts 0 or more, and FSK from -0.4 to -1.9 times what the edges give.
    margin = max(0.2 * (high * low.conj()).real.sum(), 3.5 * math.sqrt(np.square(skirts).sum()))
    return Lock(
        start,
        stop,
        cycles,
        phase - rate * first,
        center + pulse.error,
        pulse.rolloff,
        pulse.step / (half / size * symbols),
        pulse.shared * size * size / 4 / float(powers[0, first:last].sum()),
        bool(skirts.sum() < -margin),
        _is_staggered(bands[4:, first:last]),
        _is_steady(powers.sum(axis=0)[first:last]),
        None if jump is None else (first + jump) / size,
    )


def _is_staggered(bands: NDArray) -> bool:
    """Whether the squares of both edges have lines, and that of the middle not, as BPSK's has."""
    size = fast_length(bands.shape[1] / 3)

    def lines_of(band: NDArray) -> NDArray:
        squares = np.square(band[: len(band) // 4 * 4])
        lines = power(
            spectrum_of(squares[::4] + squares[1::4] + squares[2::4] + squares[3::4], size)
        )
        return lines.max() / (lines.mean() + 1e-36)

    middle, high, low = bands
    least = _EDGE_LINE + math.log(size)
    return bool(
        (line := lines_of(high)) > least and lines_of(low) > least and lines_of(middle) < line
    )


def _is_steady(powers: NDArray) -> bool:
    levels = powers[: len(powers) // _BLOCK * _BLOCK].reshape(-1, _BLOCK).sum(axis=1)
    return bool(levels.max() <= 3 * levels.min())


def _line(
    product: NDArray, symbols_per_sample: float, rolloff: float
) -> tuple[float, float, int | None] | None:
    """The line near 0 Hz in the edges' product.

    Returns its cycles per sample, its cycles at sample 0, and a sample where its phase jumps.
    """
    coarse = np.add.reduceat(product, np.arange(0, len(product), 16))
    size = fast_length(8 * len(coarse) + 256)
    # Twice the allowed range is searched, lest a line just outside it show by a side lobe.
    reach = math.ceil(2 * CLOCK_ERROR * symbols_per_sample * 16 * size)
    heights = abs(spectrum_of(coarse, size).take(np.arange(-reach, reach + 1), mode="wrap"))
    best = int(heights.argmax())
    if abs(best - reach) > reach / 2 + 1:
        return None
    rate = (best - reach + peak_offset(*heights[best - 1 : best + 2])) / (16 * size)
    # Blocks shorter than the inverse of the edges' width would not be independent.
    block = max(min(len(product) // 64, 16), round(1.5 / rolloff))
    turned = product * phasor(-rate * np.arange(len(product)))
    terms = np.add.reduceat(turned, np.arange(0, len(product), block))
    total, count = complex(terms.sum()), max(len(terms), 2)
    # In noise, the mean of B terms holds over a share s of their power with chance (1 - s)^(B-1).
    if not abs(total) ** 2 > count * float(power(terms).sum()) * -math.expm1(-_LINE / (count - 1)):
        return None
    jump = _jump(terms * (total.conjugate() / abs(total)))
    return rate, math.atan2(total.imag, total.real) / (2 * math.pi), jump and jump * block


def _jump(terms: NDArray) -> int | None:
    """Where the phase of terms that should all be real and positive takes a step, if it does."""
    count = len(terms)
    if count < 16:
        return None
    # The differences of neighbours show the scatter of the phase, whatever steps it takes.
    pairs = terms[1:] + terms[:-1]
    across = (terms[1:] * terms[:-1].conj()).imag / (abs(pairs) + 1e-30)
    variance = 2 * float(np.mean(across**2))
    # A line that was fitted through a step leaves a running sum that strays. Few others do.
    if (
        abs(np.cumsum(terms.imag)).max() < math.sqrt(variance * count)
        and terms.real.sum() > 0.8 * abs(pairs).sum() / 2
    ):
        return None
    # Both sides share one rate, which the step has pulled by less than a cycle over all terms.
    time = np.arange(count) / count
    sums = np.cumsum(
        terms * phasor(-np.outer(np.arange(-48, 49) / 32, time).ravel()).reshape(-1, count), axis=1
    )
    split = abs(sums) + abs(sums[:, -1:] - sums)
    row, last = np.unravel_index(split[:, 2:-3].argmax(), split[:, 2:-3].shape)
    best, whole = split[row, last + 2], abs(sums[:, -1]).max()
    # The gain in log-likelihood of a line of amplitude best / count.
    evidence = (best - whole) * best / count / (variance + 1e-30)
    step = np.angle((sums[row, -1] - sums[row, last + 2]) * sums[row, last + 2].conj())
    return int(last) + 3 if evidence > _LINE and abs(step) > 2 * np.pi * _LEAST_JUMP else None


class _Pulse(NamedTuple):
    error: float
    """Of the centre."""
    rolloff: float
    step: float
    """The centre in the second half less that in the first, or 0 if that could be noise."""
    shared: float
    """The power per bin that the edges share."""


def _pulse(halves: NDArray, frequency: NDArray, duty: float, rolloff: float) -> _Pulse:
    """Fits a root raised cosine to spectra of shape (edges, halves of the time, frequency).

    With the clock taken out, the two edges hold data times (cos a, sin a), where a root raised
    cosine has a = pi/4 + (pi/2) (f - error) / rolloff. The main axis of the edges' covariance gives
    a at each f, free of the data's own randomness and unbiased by white noise.
    """
    cells = round(EDGE * CELLS)
    width = max(len(frequency) // cells, 4)
    starts = np.arange(0, len(frequency) - width + 1, width)
    used = halves[..., : starts[-1] + width]
    products = np.concatenate([power(used), (used[:1] * used[1:].conj()).real])
    by_half = np.add.reduceat(products, starts, axis=-1).astype(float) / width
    whole = by_half.sum(axis=1, keepdims=True)
    upper, lower, shared = np.concatenate([whole, by_half], axis=1)
    f = (frequency[starts] + frequency[starts + width - 1]) / 2
    angle = np.arctan2(2 * shared, upper - lower) / 2 - np.pi / 4
    # The angle's inverse variance in mid-slope; it falls to 0 where the edges share nothing.
    weight = 8 * width * duty * shared**2 / (upper * lower * 1.001 - shared**2 + 1e-300)
    weight[0] *= 2
    weight *= (weight[0] > 40) & (abs(angle) < 0.65)

    # A straight line through the angles, drawn towards the stated pulse where they say little.
    slope, w = np.pi / 2 / rolloff, weight[0]
    at_zero, on_slope = (0.02 * slope) ** -2, (0.25 * slope) ** -2
    a, b, c = w.sum() + at_zero, w @ f, w @ f**2 + on_slope
    p, q = w @ angle[0], w @ (f * angle[0]) + on_slope * slope
    intercept, slope = (c * p - b * q) / (a * c - b * b), (a * q - b * p) / (a * c - b * b)
    slope = min(max(slope, np.pi / 2), np.pi / 2 / min(rolloff, 0.05))
    error, rolloff = min(max(-intercept / slope, -0.1), 0.1), np.pi / 2 / slope

    w = weight[1] * weight[2] / (weight[1] + weight[2] + 1e-300)
    turn, precision = w @ (angle[1] - angle[2]), w.sum()
    # Three standard errors, and more in a short burst, whose cells leak into one another.
    certain = turn**2 > 9 * precision * max(1, 24 / (width * duty))
    step = turn / precision / slope if certain else 0.0
    near = abs(f - error) <= max(rolloff / 4, f[1] - f[0])
    return _Pulse(float(error), float(rolloff), float(step), float(shared[0] @ near / near.sum()))


def matched_symbols(
    spectrum: Spectrum,
    lock: Lock,
    pulse: Callable[[NDArray], NDArray] | None = None,
    reach: float = 0,
) -> tuple[NDArray, NDArray[np.complex64]]:
    """Each symbol's time, and the matched filter's output then, in units of `spectrum.scale`.

    The carrier is left in, so that a receiver's DC offset stays a constant, which `snr` absorbs.
    `pulse` is a response in place of the root raised cosine's, out to `reach` symbol rates.
    """
    middle = round(lock.center * spectrum.symbols)
    half = math.ceil((reach or (1 + lock.rolloff) / 2) * lock.cycles)
    size = fast_length(3 * max(reach, 1) * spectrum.symbols)
    bins = np.arange(-half, half, dtype=np.float32)
    frequency = (bins + np.float32(middle - lock.center * spectrum.symbols)) / lock.cycles
    # Cubic B-splines interpolate three samples per symbol. Their droop, sinc^4, is undone here.
    angle = (bins + np.float32(1e-3)) * np.float32(np.pi / size)
    gain = pulse(frequency) if pulse else root_raised_cosine(frequency, lock.rolloff)
    gain = gain * np.square(np.square(angle / np.sin(angle)))
    band = spectrum.band(middle - half, 2 * half) * gain
    y = np.zeros(size, np.complex64)
    y[:half], y[-half:] = band[half:], band[:half]
    y = samples_of(y)

    first, last = (math.ceil(lock.cycles * t + lock.phase) for t in (lock.start, lock.stop))
    times = np.arange(first - lock.phase, last - lock.phase - 0.5) * (1 / lock.cycles)
    position = times * size - 1
    i = position.astype(np.intp)
    m = (position - i).astype(np.float32)
    n = 1 - m
    before, after = n * n * n * (1 / 6), m * m * m * (1 / 6)
    symbols = y.take(i) * before
    symbols += y[1:].take(i) * (3 * after - m * m + 2 / 3)
    symbols += y[2:].take(i) * (3 * before - n * n + 2 / 3)
    symbols += y[3:].take(i) * after
    symbols *= phasor(middle * times)
    return times, symbols
