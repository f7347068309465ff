"""The strongest line in a spectrum, if it is no noise."""

import math

import numpy as np
from numpy.typing import NDArray

from .._equaliser import Symbols
from .._fft import fast_length, phasor, power, spectrum_of
from .._modulations.linear.spectrum import peak_offset
from .share import FALSE_ALARM

_BESIDE = 64
"""Bins each side of a line whose median is the noise there."""


def least_line(size: int) -> float:
    """How many times the noise's mean a line must be, among so many bins."""
    return math.log(size / FALSE_ALARM)


def line_in(x: Symbols) -> tuple[float | None, NDArray[np.float32]]:
    """Its frequency in cycles per symbol, and the periodogram."""
    size = fast_length(len(x))
    lines = power(spectrum_of(x, size))
    best = int(lines.argmax())
    if not lines[best] > least_line(size) * lines.mean():
        return None, lines
    beside = lines.take(np.arange(best - _BESIDE, best + _BESIDE), mode="wrap")
    if lines[best] < least_line(size) * np.median(beside) / math.log(2):
        return None, lines
    place, time = float(best), np.arange(len(x)) / size
    for step in (0.5, 0.2):
        heights = [
            abs(complex(np.vdot(phasor((place + away) * time), x))) for away in (-step, 0, step)
        ]
        place += step * min(max(peak_offset(*heights), -1), 1)
    return math.remainder(place / size, 1), lines
