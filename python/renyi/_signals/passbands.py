"""A receiver's passbands: humps of the spectrum that hold noise."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._fft import power, samples_of, spectrum_of
from .baseline import STOPBAND_DB, Baseline
from .spectrogram import Spectrogram, hann

STOPBAND = 0.01
"""Where the floor is below this share of its passband's, the receiver's filters have ended."""
MUTED = 1e-6
"""What has this share of the density of a receiver's noise is digital silence, and no floor."""


class Passband(NamedTuple):
    low: float
    high: float
    density: float
    steady: bool
    """False for one that is on for part of the time, which may as well be a burst of OFDM."""


def is_gaussian(samples: NDArray, spectrogram: Spectrogram, frames: NDArray, mask: NDArray) -> bool:
    """Whether the envelope of the bins in `mask` varies as much as that of noise, in `frames`."""
    size = spectrogram.size
    bins = np.flatnonzero(mask) + round(spectrogram.lowest * size)
    if not len(bins) or not len(frames):
        return False
    # A window that is flat in the middle keeps strong neighbours out and the envelope as it is.
    taper = np.minimum(hann(size) * 4, 1) ** 2
    spectra = spectrum_of(samples[frames[:, None] * spectrogram.hop + np.arange(size)] * taper)
    kept = np.zeros_like(spectra)
    # With every bin at one level, a tone or a hump among them does not decide.
    kept[:, bins] = spectra[:, bins] / np.sqrt(power(spectra[:, bins]).mean(axis=0) + 1e-30)
    powers = power(samples_of(kept)[:, size // 5 : -size // 5]).astype(float)
    powers /= powers.mean(axis=1, keepdims=True) + 1e-300
    independent = 0.6 * len(bins)
    # E|x|^4 of unit-power noise is 2, less 2/n in n samples. That of QAM is below 1.7.
    deficit = 2 - 2 / (independent + 1) - np.square(powers).mean()
    return bool(deficit < max(0.1, 4 * 2 / math.sqrt(independent * len(frames))))


def passbands_of(
    frequencies: NDArray, floor: Baseline, gain: float, steady: bool
) -> list[Passband]:
    """Each ends just down its slopes."""
    passbands = []
    for band in floor.passbands:
        level = floor.level[band]
        inside = np.flatnonzero(level > STOPBAND * level.max())
        first, last = band.start + inside[0] - 2, band.start + inside[-1] + 2
        # The outermost cells reach as far as the sampled band does.
        cell = frequencies[1] - frequencies[0]
        low = frequencies[first] if first > 0 else frequencies[0] - cell / 4
        high = frequencies[last] if last < len(frequencies) - 1 else 0.5
        passbands.append(Passband(low, high, gain * float(np.median(level[inside])), steady))
    return passbands


def stopband_of(floor: Baseline) -> NDArray:
    """The least density of a signal in each cell. Outside a passband, that is its floor."""
    tops = [floor.level[band].max() for band in floor.passbands]
    limit = np.full(len(floor.level), min(tops, default=floor.level.max() * STOPBAND))
    for band, top in zip(floor.passbands, tops, strict=True):
        limit[band] = top * STOPBAND
    return limit


def while_on(tiles: NDArray, floor: NDArray) -> NDArray | None:
    """The spectrum without the times when a band is off altogether, if some band is far louder."""
    ordered, depth = np.sort(tiles, axis=0), 10 ** (STOPBAND_DB / 10)
    loud = ordered[max(len(tiles) - 2, 0)]
    if not (loud > depth * floor).any():
        return None
    off = (ordered < loud / depth).sum(axis=0)
    return ordered[off + (len(tiles) - off + 7) // 10, np.arange(len(floor))].astype(float)


def has_cliffs(band: Passband, frequencies: NDArray, tiles: NDArray) -> bool:
    """A strong burst of OFDM or on-off keying looks like noise too, but it has skirts."""
    inside = np.median(tiles[:, (band.low <= frequencies) & (frequencies <= band.high)], axis=1)
    # The median over its time leaves out the clicks of switching.
    loud = np.median(tiles[inside >= min(0.3 * band.density, inside.max())], axis=0)
    beyond = np.array([band.low, band.high]) + np.array([-0.1, 0.1]) * (band.high - band.low)
    return bool((np.interp(beyond, frequencies, loud) < STOPBAND**1.5 * band.density).all())


def apart(passbands: list[Passband]) -> list[Passband]:
    """Those whose middles lie in no steadier or wider one, and that are not another's leakage."""
    loudest = max((band.density for band in passbands), default=0)
    passbands = [band for band in passbands if band.density > MUTED * loudest]
    kept: list[Passband] = []
    for band in sorted(passbands, key=lambda band: (not band.steady, band.low - band.high)):
        if not any(other.low < (band.low + band.high) / 2 < other.high for other in kept):
            kept.append(band)
    return kept
