"""SNR in dB from the even moments of the envelope, each as `f(x, constellation)` on a batch.

Below, Mk is the mean of |x|^k. No carrier offset can change these estimates.
"""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._alphabet import Alphabet
from .._checks import Unsupported
from ._windows import HIGH_DB, LOW_DB, decibels, powers, readings, unit_power_rows

_GRID_DB = np.linspace(LOW_DB, HIGH_DB, 1201)
_PASSES = 3
# Weights designed outside this range rely on a linearity that finite windows don't have.
_DESIGNS_DB = (0, 25)


def m2m4(x: ArrayLike, constellation: Any) -> Any:
    """From M4 / M2² = 2 - (2 - k) z², with k the constellation's kurtosis and z = S / (S + N)."""
    kurtosis = _moments(Alphabet.of(constellation), 1.0, 0.0, 2)[2]
    if abs(kurtosis - 2) < 1e-6:
        raise Unsupported("M2M4 can't read a constellation with the kurtosis of Gaussian noise")
    ratio = np.mean(abs(unit_power_rows(x)) ** 4, axis=1)
    signal = np.sqrt(np.maximum((2 - ratio) / (2 - kurtosis), 0))
    return readings(decibels(signal, 1 - signal), x)


def m6(x: ArrayLike, constellation: Any, design_db: float | None = None) -> Any:
    """From a weighted sum of M4 / M2² and M6 / M2³, after López-Valcarce and Mosquera.

    The weights give the least variance at `design_db`. By default they follow each window's own
    reading, so that no one choice of them holds the method back.
    """
    return _weighted_ratios(x, constellation, 3, design_db)


def m8(x: ArrayLike, constellation: Any, design_db: float | None = None) -> Any:
    """As `m6`, with M8 / M2⁴ too, after Álvarez-Díaz, López-Valcarce and Mosquera."""
    return _weighted_ratios(x, constellation, 4, design_db)


def _moments(alphabet: Alphabet, signal: Any, noise: Any, order: int) -> NDArray:
    """E |x|^(2k) for k from 0 to `order`."""
    radii, shares = alphabet.rings()
    clean = [shares @ radii ** (2 * m) * signal**m for m in range(order + 1)]
    return np.array(
        [
            sum(
                math.comb(k, m) ** 2 * math.factorial(k - m) * clean[m] * noise ** (k - m)
                for m in range(k + 1)
            )
            for k in range(order + 1)
        ]
    )


@functools.lru_cache(maxsize=1024)
def _design(alphabet: Alphabet, order: int, design_db: float) -> tuple[NDArray, NDArray, NDArray]:
    """The best weights of the ratios, and their sum against SNR over the stretch where it rises."""
    k = np.arange(1, order + 1)
    moments = _moments(alphabet, *powers(design_db), 2 * order)
    # To first order, Mk / M2^k moves by dMk - k Mk dM2.
    gradient = np.column_stack([-k[1:] * moments[k[1:]], np.eye(order - 1)])
    covariance = gradient @ (moments[k[:, None] + k] - np.outer(moments[k], moments[k]))
    covariance = covariance @ gradient.T
    curves = _moments(alphabet, *powers(_GRID_DB), order)[2:]
    here = min(int(np.searchsorted(_GRID_DB, design_db)), len(_GRID_DB) - 2)
    weights = np.linalg.lstsq(covariance, curves[:, here + 1] - curves[:, here], rcond=1e-12)[0]
    curve = weights @ curves
    falls = np.flatnonzero(np.diff(curve) <= 0)
    first, last = falls[falls < here].max(initial=-1), falls[falls > here].min(initial=len(curve))
    rising = slice(first + 1, last + 1)
    return weights, curve[rising], _GRID_DB[rising]


def _weighted_ratios(x: ArrayLike, constellation: Any, order: int, design_db: float | None) -> Any:
    alphabet, power = Alphabet.of(constellation), abs(unit_power_rows(x)) ** 2
    ratios = np.column_stack([np.mean(power**k, axis=1) for k in range(2, order + 1)])

    def read(designs: NDArray) -> NDArray:
        snr_db = np.empty(len(ratios))
        for design in np.unique(designs):
            weights, curve, grid = _design(alphabet, order, float(design))
            these = designs == design
            snr_db[these] = np.interp(np.sum(ratios[these] * weights, axis=1), curve, grid)
        return snr_db

    if design_db is not None:
        return readings(read(np.full(len(ratios), design_db)), x)
    try:
        snr_db = np.ravel(m2m4(x, constellation))
    except Unsupported:
        snr_db = np.full(len(ratios), np.mean(_DESIGNS_DB))
    for _ in range(_PASSES):
        snr_db = read(np.clip(snr_db.round(), *_DESIGNS_DB))
    return readings(snr_db, x)
