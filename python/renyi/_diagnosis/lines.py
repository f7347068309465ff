"""Lines in a spectrum: tones, and the ripple that hum or a spur leaves on the gain."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._equaliser import Symbols
from .._fft import fast_length, phasor, power, spectrum_of
from .._modulations.linear.spectrum import peak_offset
from .._units import DB
from .share import FALSE_ALARM, Share

_MOST_LINES = 8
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


class Lines(NamedTuple):
    share: Share
    waves: Symbols
    """Their sum."""
    periodogram: NDArray[np.float32]
    """Of what they leave."""


def lines_in(error: Symbols, used: NDArray[np.bool_]) -> Lines:
    """Of an error that is 0 where it is not `used`."""
    count, waves = int(np.count_nonzero(used)), np.zeros_like(error)
    found: list[tuple[float, float]] = []
    while True:
        frequency, lines = line_in(error)
        if frequency is None or len(found) == _MOST_LINES:
            break
        time = np.arange(len(error)) - (len(error) - 1) / 2
        wave = phasor(frequency * time)
        slope = wave * (time / len(time)).astype(np.float32)  # Takes up the frequency's error.
        wave *= np.complex64(np.vdot(wave, error) / count)
        wave += slope * np.complex64(np.vdot(slope, error) / np.vdot(slope, slope * used))
        error, waves = error - wave * used, waves + wave
        found.append((float(power(wave)[used].mean()), frequency))
    found.sort(reverse=True)
    least, total = least_line(len(lines)), sum(level for level, _ in found)
    each = max(float(lines.sum()), 1e-30) * len(lines) / count**2
    figures = {
        "frequencies": tuple(float(frequency) for _, frequency in found),
        "levels_db": tuple(DB * math.log(level) for level, _ in found),
    }
    if not found:  # One that falls between two bins could hide below this.
        return Lines(Share(0, (least * each) ** 2, 0, figures), waves, lines)
    own = total - 2 * len(found) * each
    return Lines(Share(own, 2 * total * each, -total / each + least / 2, figures), waves, lines)
