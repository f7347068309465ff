"""What a band's own samples show without a floor: its envelope, and a cyclic prefix."""

import math

import numpy as np
from numpy.typing import NDArray

from .._fft import fast_length, power, samples_of, spectrum_of
from .spectrogram import Box, baseband

DEPENDENT = 5
"""Standard errors of `moves_with`, which independent signals pass once in two million."""
_SPAN = 2**14
"""So many independent samples show a cyclic prefix of 1/16."""
_OVERSAMPLING = 4
"""The prefix's lag is then within 1/8 of a reciprocal bandwidth of a whole number of samples."""
_FEWEST_SUBCARRIERS = 10
_LINE = 35
"""A bin of noise passes this many times the median once in 3e10."""


def middle_of(samples: NDArray, low: float, high: float) -> NDArray:
    """A band of the middle of the samples, with some samples per reciprocal bandwidth."""
    count = round(_SPAN / (high - low))
    piece = samples[max(len(samples) - count, 0) // 2 :][:count]
    narrow, _ = baseband(piece, low, high, _OVERSAMPLING * (high - low))
    return narrow / np.float32(max(abs(narrow).max(initial=0), 1e-30))


def kurtosis(narrow: NDArray) -> float:
    """E|x|^4 at unit power: 2 for noise, and 1 for a constant envelope."""
    powers = power(narrow).astype(float)
    return float(np.mean(powers**2) / (powers.mean() ** 2 + 1e-300))


def moves_with(samples: NDArray, one: Box, other: Box, span: float) -> float:
    """How the envelopes of two bands correlate in the time that they share, in standard errors.

    `span` is the most independent samples that are used.
    """
    narrow, wide = sorted((one.width, other.width))
    start, stop = max(one.start, other.start), min(one.stop, other.stop)
    length = int(min(stop - start, span / narrow))
    # Slower changes are fades that both may share, and faster ones hold the lines of their clocks.
    between = slice(math.ceil(0.02 * narrow * length), round(0.4 * narrow * length))
    if (count := between.stop - between.start) < 16:
        return 0
    piece = samples[int(start + stop - length) // 2 :][:length]
    powers = (power(baseband(piece, box.low, box.high, 2 * wide)[0]) for box in (one, other))
    # Clipping keeps an impulse, which both bands hear, from deciding.
    clipped = (np.minimum(p, np.quantile(p, 0.9)) for p in powers)
    a, b = (spectrum_of(p)[between].astype(complex) for p in clipped)
    # Every frequency has one vote, so that no line decides.
    return float(abs(np.cos(np.angle(a * b.conj())).mean()) * math.sqrt(2 * count))


def prefix_share(narrow: NDArray) -> float:
    """The share of the power of `middle_of` that repeats in OFDM's cyclic prefix, if it has one."""
    shortest = _FEWEST_SUBCARRIERS * _OVERSAMPLING
    if len(narrow) < 32 * shortest:
        return 0
    powers = power(spectrum_of(narrow, fast_length(len(narrow))))
    # Clipping keeps a tone from hiding the rest.
    echoes = power(samples_of(np.minimum(powers, 2 * np.quantile(powers, 0.95))))
    lag = shortest + int(echoes[shortest : len(narrow) // 8].argmax())
    # The ripple of a filter is an echo too, but one that does not come and go.
    products = narrow[lag:] * narrow[:-lag].conj()
    size = fast_length(8 * len(products))
    lines = power(spectrum_of(products - products.mean(), size))
    first = int(size / (1.3 * lag))
    line = first + int(lines[first : int(size / (1.02 * lag)) + 1].argmax())
    if lines[line] <= _LINE * np.median(lines[: size // shortest]):
        return 0
    # The line's phase says when the prefix is, and its middle half is clear of both its ends.
    turns = np.exp(2j * np.pi * line / size * np.arange(len(products)))
    phase = np.angle(turns * np.vdot(turns, products) / (products.sum() + 1e-30))
    inside = abs(phase) <= np.pi / 2 * (1 - lag * line / size)
    total = (power(narrow[lag:]) + power(narrow[:-lag]))[inside].sum() / 2
    return float(abs(products[inside].sum()) / (total + 1e-30))


def is_ofdm(samples: NDArray, low: float, high: float) -> bool:
    """Whether a band is mostly OFDM, at both its ends, and so no passband that holds a signal."""
    third = (high - low) / 3
    ends = (low, low + third), (high - third, high)
    return all(prefix_share(middle_of(samples, *end)) > 0.5 for end in ends)


def signal_share(samples: NDArray, box: Box) -> float:
    """The least share of a band's power that is signal, if its envelope or its prefix shows one."""
    # A wider filter turns less frequency into amplitude, but may take in a neighbour.
    halves = (min(half * box.width, 0.5) for half in (0.55, 0.75))
    bands = [middle_of(samples, box.center - half, box.center + half) for half in halves]
    return max(math.sqrt(max(2 - min(map(kurtosis, bands)), 0)), prefix_share(bands[0]))
