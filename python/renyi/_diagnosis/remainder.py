"""The terms that the symbols do not predict: tones, phase noise and other interference."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._equaliser import Symbols
from .._fft import phasor, power
from .._units import DB
from .lines import least_line, line_in
from .share import SURE, Share, normal_log_p, typical

_MOST_TONES = 8
_WIDE_SPREAD = 0.08
"""In squared radians. Wider phase noise bends the error, and so changes its kurtosis too."""
_FEWEST = 256
"""With fewer symbols, the kurtosis has no normal law."""
_BANDS = 32
_NARROW = 2.0
"""A band with this many times the median band's error holds interference. Filters give less."""
IMPULSE = 13.0
"""An error of this many times the noise is an impulse. Noise has one in 400,000 symbols."""


def tones_in(error: Symbols, used: NDArray[np.bool_]) -> tuple[Share, Symbols, NDArray]:
    """The lines, the error without them, and its periodogram."""
    count, time = int(used.sum()), np.arange(len(error)) - (len(error) - 1) / 2
    tones: list[tuple[float, float]] = []
    while True:
        frequency, lines = line_in(error)
        if frequency is None or len(tones) == _MOST_TONES:
            break
        wave = phasor(frequency * time) * used
        slope = wave * (time / len(time)).astype(np.float32)  # Takes up the frequency's error.
        tone = wave * np.complex64(np.vdot(wave, error) / count)
        tone += slope * np.complex64(np.vdot(slope, error) / np.vdot(slope, slope))
        error = error - tone
        tones.append((float(np.vdot(tone, tone).real) / count, frequency))
    tones.sort(reverse=True)
    least = least_line(len(lines))
    each, total = (
        max(float(lines.sum()), 1e-30) * len(lines) / count**2,
        sum(level for level, _ in tones),
    )
    figures = {
        "frequencies": tuple(float(frequency) for _, frequency in tones),
        "levels_db": tuple(DB * math.log(level) for level, _ in tones),
    }
    if not tones:  # One that falls between two bins could hide below this.
        return Share(0, (least * each) ** 2, 0, figures), error, lines
    return (
        Share(total - 2 * len(tones) * each, 2 * total * each, -total / each + least / 2, figures),
        error,
        lines,
    )


class Remainder(NamedTuple):
    power: float
    """Without the impulses."""
    phase_noise: Share
    interference: Share
    ringed: bool
    """Whether the interference has a steady size, as another carrier has."""
    struck: NDArray[np.bool_]
    """Which symbols have an impulse."""


def remainder_of(
    error: Symbols, signal: Symbols, used: NDArray[np.bool_], lines: NDArray
) -> Remainder:
    """Phase noise lies across the signal and grows with it. Another carrier lowers the kurtosis."""
    sizes = power(signal) + np.float32(1e-12)
    turned = error * signal.conj()
    along, across = np.square(turned.real) / sizes, np.square(turned.imag) / sizes
    powers = along + across
    kept = used & (powers < 4 * IMPULSE * typical(powers, used) + 1e-12)
    for _ in range(2):
        weights = kept.astype(np.float32) / np.float32(max(np.count_nonzero(kept), 1))
        total, size = float(weights @ powers) + 1e-12, float(weights @ sizes)
        spread = float(weights @ across - weights @ along) / size
        radial = total - max(spread, 0) * size + 1e-12
        distances = along / np.float32(radial) + across / (
            np.float32(radial) + np.float32(2 * max(spread, 0)) * sizes
        )
        kept = used & (distances < IMPULSE)
    count = max(np.count_nonzero(kept), 1)
    weights = kept.astype(np.float32) / np.float32(count)
    total, fourth = float(weights @ powers) + 1e-12, float(weights @ np.square(powers))
    spread = float(weights @ across - weights @ along)
    variance = float(weights @ np.square(across - along)) / count + 1e-30
    # A phase error also shortens the symbol, by half its square.
    phase_noise = Share(
        spread / (1 - min(spread, 0.5)), variance, normal_log_p(spread / math.sqrt(variance)), {}
    )

    # Its fourth cumulant is minus its power squared, once that of the phase noise is out.
    own = spread**2 * (3 * float(weights @ np.square(sizes)) / size**2 - 2) * phase_noise.shows
    cumulant, null = 2 * total**2 + own - fourth, 2 * total**2 / math.sqrt(count)
    level = min(math.sqrt(max(cumulant, 0)), total)
    scatter = float(
        weights @ np.square(powers * (powers - np.float32(4 * total)))
        - (fourth - 4 * total**2) ** 2
    )
    null = max(null, math.sqrt(max(scatter, 0) / count) * phase_noise.shows)
    variance = max(scatter, 0) / count / (4 * max(level**2, null / 2))
    ring = Share(level, variance, normal_log_p(cumulant / null), {"frequencies": ()})
    if spread > _WIDE_SPREAD or count < _FEWEST:
        ring = ring._replace(log_p=0)
    band = _narrowband(lines, total, count) if count >= _FEWEST else ring
    ringed = not (band.shows and band.power > ring.power * ring.shows)
    return Remainder(
        total,
        phase_noise,
        ring._replace(figures=band.figures) if ringed else band,
        ringed,
        used & ~kept,
    )


def _narrowband(lines: NDArray, total: float, count: int) -> Share:
    bands = lines[: len(lines) // _BANDS * _BANDS].reshape(_BANDS, -1).mean(axis=1)
    floor, each = typical(bands) + 1e-36, count / _BANDS
    high = bands > floor * _NARROW * (1 + 4 / math.sqrt(each))
    if not high.any():
        return Share(0, 0, 0, {"frequencies": ()})
    high |= (np.roll(high, 1) | np.roll(high, -1)) & (bands > floor)
    floor, unit = (
        float(bands[~high].mean()) if not high.all() else floor,
        total / float(bands.sum()),
    )
    figures = {"frequencies": (math.remainder((int(bands.argmax()) + 0.5) / _BANDS, 1),)}
    variance = float(np.square(bands[high] * unit).sum()) / each
    return Share(float((bands[high] - floor).sum()) * unit, variance, SURE, figures)
