"""The ripple that an echo, a filter or unequal tones put on the power of FSK.

It follows from the phase's last and next few steps, and the power's noise does not.
"""

import numpy as np
from numpy.typing import NDArray

from ..._fft import power

_LAGS = (0.25, 0.5, 1, 1.5, 2)
"""In symbols, each way."""
_HARMONICS = 2
_GLANCE = 512
"""Symbols that show whether there is any ripple."""
_LITTLE = 0.85
"""Chance leaves less than this share in one glance of a thousand."""
_LEAK, _WEAKEST = 0.8, 3.0
"""The phase foretells a share of the noise too: the first over the in-band SNR, if that is above
the second."""
ERROR_DB = 0.4
"""What is left of a ripple, or taken of the noise, RMS."""
_BLOCK = 32
"""Symbols that share a gain."""
_IMPULSE = 3.0
"""A block with this many times the usual variance is left out."""


def noise_share(samples: NDArray, per_symbol: int, snr: float) -> float:
    """The share of the variance of the symbols' power that is no ripple.

    `snr` is that within the samples' band, with all of that variance taken for noise.
    """
    for some in (samples[: _GLANCE * per_symbol], samples):
        share = _unexplained(some, per_symbol) if snr > _WEAKEST else 1
        share *= 1 + _LEAK * share / snr
        if share > _LITTLE:
            return 1
    return share


def _unexplained(samples: NDArray, per_symbol: int) -> float:
    lags = [round(side * lag * per_symbol) for lag in _LAGS for side in (1, -1)]
    reach, size = max(lags), _BLOCK * per_symbol
    count = (len(samples) - 2 * reach) // size * size
    if count < 6 * size:
        return 1.0

    def by_symbol(x: NDArray) -> NDArray:
        return (x.reshape(-1, per_symbol) @ np.ones(per_symbol, x.dtype)).reshape(-1, _BLOCK)

    unit = samples / (abs(samples) + np.float32(1e-30))
    here = unit[reach:][:count].conj()
    steps = [unit[reach + lag :][:count] * here for lag in lags]
    turns = [by_symbol(step**n) for step in steps for n in range(1, _HARMONICS + 1)]
    terms = np.stack(turns, axis=-1).view(np.float32)
    powers = by_symbol(power(samples[reach:][:count])).astype(float)
    powers = powers / (powers.mean(axis=1, keepdims=True) + 1e-300) - 1
    usual = powers.var(axis=1) <= _IMPULSE * np.median(powers.var(axis=1))
    terms = (terms - terms.mean(axis=1, keepdims=True))[usual].reshape(-1, terms.shape[-1])
    terms, powers = terms.astype(float), powers[usual].ravel()
    error = powers - terms @ np.linalg.lstsq(terms.T @ terms, powers @ terms, rcond=1e-9)[0]
    freedom = 1 - terms.shape[1] / len(terms)
    return min(float(error @ error / (powers @ powers * freedom + 1e-300)), 1.0) or 1.0
