"""Doppler so fast that a signal moves by a good share of its width within one chunk."""

import numpy as np

from ..._fft import power, samples_of, spectrum_of
from ..tuning import GUARD
from .spectrum import Spectrum, peak_offset

_SPANS = 8
_CELLS = 32
"""Per symbol rate."""
_LEAST_SWEEP = 0.1
"""In symbol rates per chunk. The clock's own search follows a slower drift."""
_SHARPER = 1.01
"""A drift is tried if it gathers the spectrum's power by this factor."""


def sweep_of(spectrum: Spectrum, low: float, high: float) -> float:
    """The drift, in symbol rates per symbol, that makes the band sharpest; 0 if none shows."""
    low, high = low - 0.25, min(high + 0.25, low + spectrum.ratio - 0.25)
    cells = round((high - low) * _CELLS)
    repeats = int((spectrum.filled * spectrum.symbols - 2 * GUARD) / _SPANS / _CELLS)
    if repeats < 1 or high - low < 1.5 + _LEAST_SWEEP:
        return 0.0
    count = round(cells / _CELLS * spectrum.symbols)
    size = -(-count // 256) * 256
    x = samples_of(spectrum.band(round(low * spectrum.symbols), count), size)
    first, cells = round(GUARD / spectrum.symbols * size), int(_CELLS * size / spectrum.symbols)
    frames = x[first : first + _SPANS * repeats * cells].reshape(_SPANS, repeats, cells)
    levels = power(spectrum_of(frames)).mean(axis=1)
    # Clipped at the signal's own level, no tone pulls the match.
    levels = np.minimum(levels, np.sort(levels, axis=1)[:, -_CELLS // 2, None])
    levels = np.fft.rfft(levels - levels.mean(axis=1, keepdims=True))
    sweeps = np.arange(-cells, cells + 1)  # Cells from the first span's start to the last's end.
    times = (np.arange(_SPANS) + 0.5) / _SPANS - 0.5
    near = np.arange(min(levels.shape[1], 4 * cells // _CELLS))
    turns = np.exp(2j * np.pi / cells * sweeps[:, None, None] * np.outer(times, near))
    sharpness = power((turns * levels[:, near]).sum(axis=1)).sum(axis=1)
    best = int(sharpness[1:-1].argmax()) + 1
    sweep = (sweeps[best] + peak_offset(*sharpness[best - 1 : best + 2])) / _CELLS
    if abs(sweep) < _LEAST_SWEEP or sharpness[best] < _SHARPER * sharpness[cells]:
        return 0.0
    return float(sweep / (_SPANS * repeats * _CELLS))
