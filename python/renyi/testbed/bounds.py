"""Cramér-Rao bounds on the error of an SNR estimate, with signal and noise power both unknown."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._units import DB
from ._alphabet import Alphabet, rice_density

__all__ = ["eye_bound", "fsk_bound", "snr_bound", "symbols_needed"]

_RANGE_DB = (-30, 100)
# In units of the noise's RMS, its density is under 1e-15 of its peak beyond this.
_REACH = 6.0


def snr_bound(
    constellation: Any,
    snr_db: ArrayLike,
    n: ArrayLike,
    *,
    kind: str = "coherent",
    probabilities: ArrayLike | None = None,
) -> Any:
    """The least standard deviation, in dB, of an unbiased SNR estimate from `n` symbols.

    `kind` says what the estimator has: "coherent" is I and Q with the carrier known, "envelope" is
    the magnitudes alone, and "data_aided" is I and Q with the symbols known. `snr_db` (from -30 to
    100) and `n` broadcast.

    >>> round(snr_bound("16qam", 10, 500), 2)
    0.38
    """
    if kind not in _INFORMATION:
        raise ValueError(f"kind must be one of {', '.join(_INFORMATION)}, not {kind!r}")
    alphabet = Alphabet.of(constellation, probabilities)
    levels, counts = np.asarray(snr_db, float), np.asarray(n, float)
    if not np.all((levels >= _RANGE_DB[0]) & (levels <= _RANGE_DB[1])):
        raise ValueError(f"snr_db must be from {_RANGE_DB[0]} to {_RANGE_DB[1]}, not {levels}")
    if not np.all(counts >= 1):
        raise ValueError(f"n must be at least 1, not {counts}")
    information = [_INFORMATION[kind](alphabet, 10 ** (level / 10)) for level in levels.flat]
    bound = DB / np.sqrt(counts * np.reshape(information, levels.shape))
    return bound if bound.ndim else float(bound)


def fsk_bound(
    snr_db: ArrayLike, n: ArrayLike, samples_per_symbol: float, *, kind: str = "data_aided"
) -> Any:
    """`snr_bound` for the Es/N0 of `n` symbols of any constant envelope in white noise.

    "data_aided" knows the whole phase, and "envelope" knows none of it.

    >>> round(fsk_bound(10, 4096, 8), 3)
    0.039
    """
    if kind not in ("data_aided", "envelope"):
        raise ValueError(f"kind must be data_aided or envelope, not {kind!r}")
    per_sample_db = np.asarray(snr_db, float) - DB * math.log(samples_per_symbol)
    return snr_bound("qpsk", per_sample_db, np.multiply(n, samples_per_symbol), kind=kind)


def eye_bound(snr_db: ArrayLike, n: ArrayLike, levels: int = 2) -> Any:
    """`snr_bound` for the eye of `n` real symbols, of which two make one of QPSK or 16QAM."""
    if levels not in (2, 4):
        raise ValueError(f"levels must be 2 or 4, not {levels}")
    return snr_bound("qpsk" if levels == 2 else "16qam", snr_db, np.divide(n, 2))


def symbols_needed(
    constellation: Any,
    snr_db: ArrayLike,
    std_db: ArrayLike,
    *,
    kind: str = "coherent",
    probabilities: ArrayLike | None = None,
) -> Any:
    """The fewest symbols for which `snr_bound` is at most `std_db`.

    >>> symbols_needed("qpsk", 20, 0.1)
    1924
    """
    target = np.asarray(std_db, float)
    if not np.all(target > 0):
        raise ValueError(f"std_db must be positive, not {target}")
    one = snr_bound(constellation, snr_db, 1, kind=kind, probabilities=probabilities)
    # The allowance keeps rounding from adding a symbol to an exact answer.
    count = np.maximum(np.ceil((one / target) ** 2 * (1 - 1e-12)), 1)
    if np.any(count >= 2.0**63):
        raise ValueError(f"an error of {target} dB needs more than 2^63 symbols")
    return count.astype(np.int64) if count.ndim else int(count)


def _unexplained(weights: NDArray, signal: NDArray, scale: NDArray) -> float:
    """The information on ln SNR: the part of its score that the common scale's score leaves."""
    slope = np.sum(weights * signal * scale) / np.sum(weights * scale**2)
    return float(np.sum(weights * (signal - slope * scale) ** 2))


@functools.lru_cache(maxsize=4096)
def _coherent(alphabet: Alphabet, snr: float) -> float:
    """By the trapezoid rule on a grid of noise values around each point, at unit noise power."""
    points, shares = alphabet.points * math.sqrt(snr), alphabet.shares
    steps = np.linspace(-_REACH, _REACH, 49)
    cell = np.outer(np.exp(-(steps**2)), np.exp(-(steps**2)))
    signal, scale = np.empty((2, len(points), *cell.shape))
    for index, point in enumerate(points):
        near = abs(points - point) < 3 * _REACH
        i, q = points[near].real, points[near].imag
        di, dq = (point.real + steps)[:, None] - i, (point.imag + steps)[:, None] - q
        # A Gaussian is a product over I and Q, so sums over points are matrix products.
        ki, kq = shares[near] * np.exp(-(di**2)), np.exp(-(dq**2))
        density = ki @ kq.T
        signal[index] = ((ki * di * i) @ kq.T + ki @ (kq * dq * q).T) / density
        scale[index] = signal[index] + ((ki * di**2) @ kq.T + ki @ (kq * dq**2).T) / density - 1
    return _unexplained(shares[:, None, None] * cell / cell.sum(), signal, scale)


@functools.lru_cache(maxsize=4096)
def _envelope(alphabet: Alphabet, snr: float) -> float:
    """By Gauss-Legendre quadrature across each ring, at unit noise power."""
    from scipy.special import i0e, i1e

    radii, shares = alphabet.rings()
    radii = radii * math.sqrt(snr)
    nodes, node_weights = np.polynomial.legendre.leggauss(96)
    weights, signal, scale = np.empty((3, len(radii), len(nodes)))
    for index, radius in enumerate(radii):
        low, high = max(radius - _REACH, 0), radius + _REACH
        r = low + (high - low) * (nodes[:, None] + 1) / 2
        parts = shares * rice_density(r, radii, 1)
        weights[index] = parts[:, index] * node_weights * (high - low) / 2
        parts /= parts.sum(axis=1, keepdims=True)
        along = r * radii * i1e(2 * r * radii) / i0e(2 * r * radii)
        signal[index] = np.sum(parts * (along - radii**2), axis=1)
        scale[index] = np.sum(parts * (r**2 - along), axis=1) - 1
    return _unexplained(weights, signal, scale)


def _data_aided(alphabet: Alphabet, snr: float) -> float:
    return snr / (snr + 2)


_INFORMATION: dict[str, Any] = {
    "coherent": _coherent,
    "envelope": _envelope,
    "data_aided": _data_aided,
}
