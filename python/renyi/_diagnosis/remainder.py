"""The terms that the symbols do not predict: phase noise and other interference."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._equaliser import Symbols
from .._fft import power
from .share import SURE, Share, normal_log_p, typical

_WIDE_SPREAD = 0.08
"""In squared radians. Wider phase noise bends the error, and so changes its kurtosis too."""
_FEWEST = 256
"""With fewer symbols, the kurtosis has no normal law."""
_BANDS = 32
_NARROW = 2.0
"""A band with this many times the median band's error holds interference. Filters give less."""
IMPULSE = 13.0
"""An error of this many times the noise is an impulse. Noise has one in 400,000 symbols."""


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
    total = float(weights @ powers) + 1e-12
    spread = float(weights @ across - weights @ along)
    variance = float(weights @ np.square(across - along)) / count + 1e-30
    # A phase error also shortens the symbol, by half its square.
    phase_noise = Share(
        spread / (1 - min(spread, 0.5)), variance, normal_log_p(spread / math.sqrt(variance)), {}
    )

    if phase_noise.shows:  # Sizes alone are free of it.
        lengths = np.sqrt(sizes)
        radial_errors = abs(signal + error) - lengths
        radial_errors -= lengths * np.float32(weights @ (radial_errors * lengths) / size)
        along = np.square(radial_errors)
    ring = _ring(along, across, weights, phase_noise.shows)
    if spread > _WIDE_SPREAD or count < _FEWEST:
        ring = ring._replace(log_p=0)
    band = _narrowband(lines, total, count) if count >= _FEWEST else ring
    ringed = not (band.shows and band.power > ring.power * ring.shows)
    other = ring._replace(figures=band.figures) if ringed else band
    return Remainder(total, phase_noise, other, ringed, used & ~kept)


def _ring(along: NDArray, across: NDArray, weights: NDArray, jittered: bool) -> Share:
    """Another carrier, from the squared errors along the signal and across it.

    Its power squared is -8/3 of each one's fourth cumulant, and -8 of their joint one. They are
    weighted by their variances in Gaussian noise. Phase noise has a cumulant of its own across.
    """
    count = max(np.count_nonzero(weights), 1)
    a, b = (float(weights @ part) + 1e-12 for part in (along, across))
    u, v = along * np.float32(1 / a), across * np.float32(1 / b)
    ratio = np.float32(a / b)
    scores, information = (u * (u - 6) + 3) + 2 * ratio * (u - 1) * (v - 1), 3 + 2 * ratio**2
    if not jittered:
        scores, information = scores + ratio**2 * (v * (v - 6) + 3), information + 3 * ratio**4
    unit, mean = 8 * a**2 / float(information), float(weights @ scores)
    scatter = max(float(weights @ np.square(scores)) - mean**2, 0) * unit**2 / count
    squared, null = -mean * unit, unit * math.sqrt(8 * information / count)
    level = min(math.sqrt(max(squared, 0)), 2 * min(a, b) if jittered else a + b)
    variance = scatter / (4 * max(level**2, null / 2))
    return Share(level, variance, normal_log_p(squared / null), {"frequencies": ()})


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
