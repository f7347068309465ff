"""The SNR estimator of de Cabrera's thesis (UPC, 2023), section 5.4, with its Algorithm 2.

The mean over pairs of exp(-|x_i - x_j|² / v) has the expectation

    U(v) = v / (2 N + v) E exp(-S |s - s'|² / (2 N + v)),

with s and s' two random points. Two kernel variances v give two equations for S and N.
"""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._alphabet import Alphabet
from .._checks import Unsupported, require_count
from ._windows import decibels, powers, readings, unit_power_rows
from .moments import m6

# Kernel variances over the noise power, between Algorithm 2's limits.
_WIDTHS = np.logspace(-4, 4, 65)
_MAX_POINTS = 256
_MAX_PAIRS = 10**9


def two_kernel(
    x: ArrayLike,
    constellation: Any,
    lags: int | None = None,
    kernel_variances: tuple[float, float] | None = None,
) -> Any:
    """SNR in dB by a Levenberg-Marquardt fit of ln U at two kernel variances, started from M6.

    `lags` keeps only the pairs that are at most that far apart. `kernel_variances`, for a window
    of unit power, replace the ones that Algorithm 2 picks for M6's reading.
    """
    alphabet, rows = Alphabet.of(constellation), unit_power_rows(x)
    n = rows.shape[1]
    lags = _usable_lags(n, lags)
    first = np.ravel(m6(rows, constellation))
    if kernel_variances is None:
        widths = [_best_widths(alphabet, round(2 * guess) / 2, n, lags) for guess in first]
        variances = np.array(widths) * powers(first)[1][:, None]
    else:
        variances = np.tile(kernel_variances, (len(rows), 1))
    measured, gaps = _mean_kernels(rows, variances, lags), alphabet.gaps()
    return readings([_fit(gaps, *row) for row in zip(variances, measured, first, strict=True)], x)


def relative_variance(
    constellation: Any,
    snr_db: float,
    n: int,
    kernel_variances: tuple[float, float],
    lags: int | None = None,
) -> float:
    """The variance of the linear estimate over its square, to first order: the thesis's (5.154)."""
    alphabet, variances = Alphabet.of(constellation), np.array(kernel_variances, float)
    return float(_variances(alphabet, snr_db, variances, n, _usable_lags(n, lags))[0, 1])


def _usable_lags(n: int, lags: int | None) -> int:
    if lags is not None:
        require_count("lags", lags, 1)
    lags = n - 1 if lags is None else min(lags, n - 1)
    if lags * (n - lags / 2) > _MAX_PAIRS:
        raise Unsupported(f"more than {_MAX_PAIRS:.0e} pairs per window: set fewer lags")
    return lags


def _mean_kernels(rows: NDArray, variances: NDArray, lags: int) -> NDArray:
    # At low SNR the answer lies in the seventh digit of two wide kernels, which is beyond the
    # single precision of `information_potential`.
    sums, n = np.zeros(variances.shape), rows.shape[1]
    step = 2**14 // n + 1
    for first in range(0, len(rows), step):
        these = slice(first, first + step)
        i, q, rates = rows[these].real.copy(), rows[these].imag.copy(), -1 / variances[these]
        for lag in range(1, lags + 1):
            gap = (i[:, lag:] - i[:, :-lag]) ** 2 + (q[:, lag:] - q[:, :-lag]) ** 2
            sums[these] += np.exp(np.maximum(gap[:, None] * rates[..., None], -100)).sum(axis=-1)
    return sums / (lags * (2 * n - lags - 1) / 2)


def _expected(gaps: tuple[NDArray, NDArray], signal: float, noise: float, v: NDArray) -> NDArray:
    """U(v), and its derivatives in ln S and ln N."""
    spread = 2 * noise + v
    exponent = signal * gaps[0] / spread[..., None]
    terms = np.exp(-exponent) * gaps[1] * (v / spread)[..., None]
    mean, slope = terms.sum(axis=-1), np.sum(terms * exponent, axis=-1)
    return np.array([mean, -slope, 2 * noise / spread * (slope - mean)])


def _fit(gaps: tuple[NDArray, NDArray], v: NDArray, measured: NDArray, first_db: float) -> float:
    from scipy.optimize import leastsq

    def model(logs: NDArray) -> NDArray:
        signal, noise = np.exp(np.clip(logs, -30, 5))
        return _expected(gaps, signal, noise, v)

    def slopes(logs: NDArray) -> NDArray:
        values = model(logs)
        return (values[1:] / values[0]).T

    def residuals(logs: NDArray) -> NDArray:
        return np.log(model(logs)[0] / measured)

    # Where there is no root, the full output is the best point so far, with no warning. Its
    # covariance, which is not used, may overflow.
    with np.errstate(over="ignore", invalid="ignore"):
        start = np.log(powers(first_db))
        logs = leastsq(residuals, start, Dfun=slopes, full_output=True, factor=0.5)[0]
    return decibels(*np.exp(np.clip(logs, -30, 5)))


def _variances(alphabet: Alphabet, snr_db: float, v: NDArray, n: int, lags: int) -> NDArray:
    """The variance of ln SNR for each two of the kernel variances `v`; inf where it is unknown."""
    if len(alphabet.listed) > _MAX_POINTS:
        raise Unsupported(f"Algorithm 2 takes at most {_MAX_POINTS} points")
    signal, noise = powers(snr_db)
    gaps, points, shares = alphabet.gaps(), alphabet.points * math.sqrt(signal), alphabet.shares
    mean, by_signal, by_noise = _expected(gaps, signal, noise, v)

    # Pairs that share a sample: the covariance of the kernel's mean given that sample.
    nodes, weights = np.polynomial.hermite.hermgauss(16)
    offsets = (points[:, None] - points)[:, None] + (1 + 1j) * math.sqrt(noise) * nodes[:, None]
    given = (
        np.array(
            [
                (shares * np.exp(-(offsets.real**2) / spread))
                @ np.exp(-(offsets.imag**2) / spread).swapaxes(1, 2)
                for spread in noise + v
            ]
        ).reshape(len(v), -1)
        * (v / (noise + v))[:, None]
    )
    mass = np.multiply.outer(shares, np.outer(weights, weights) / np.pi).ravel()
    given -= (given @ mass)[:, None]
    shared = (given * mass) @ given.T
    # A pair with itself: a product of two kernels is a narrower kernel.
    square = _expected(gaps, signal, noise, 1 / (1 / v + 1 / v[:, None]))[0]

    # The thesis's (5.160) counts too few pairs that share a sample, unless all pairs are used.
    partners = np.minimum(np.arange(n), lags) + np.minimum(np.arange(n)[::-1], lags)
    pairs = partners.sum() / 2
    covariance = shared * np.sum(partners * (partners - 1.0)) / pairs**2
    covariance += (square - np.outer(mean, mean)) / pairs

    by_scale = by_signal + by_noise
    own = np.outer(covariance.diagonal(), by_scale**2)
    top = own + own.T - 2 * covariance * np.outer(by_scale, by_scale)
    determinant = np.outer(by_signal, by_noise) - np.outer(by_noise, by_signal)
    rounding = np.outer(square.diagonal() / pairs, by_scale**2) * 1e-12
    known = (top > rounding + rounding.T + 1e-12 * (own + own.T)) & (abs(determinant) > 1e-100)
    return np.divide(top, determinant**2, out=np.full(top.shape, np.inf), where=known)


@functools.lru_cache(maxsize=4096)
def _best_widths(alphabet: Alphabet, snr_db: float, n: int, lags: int) -> tuple[float, float]:
    """Algorithm 2: coordinate descent of the variance in w1 < w2, in steps of 1/8 decade."""
    table = _variances(alphabet, snr_db, _WIDTHS * powers(snr_db)[1], n, lags)
    table[np.tril_indices(len(table))] = np.inf

    def descend(line: NDArray, start: int) -> int:
        known = np.flatnonzero(np.isfinite(line))
        here = int(np.argmin(abs(known - start)))
        while True:
            near = range(max(here - 1, 0), min(here + 2, len(known)))
            lowest = min(near, key=lambda place: line[known[place]])
            if line[known[lowest]] >= line[known[here]]:
                return int(known[here])
            here = lowest

    # The variance has a pole in w1, so the first descent starts from each side of it.
    wide = len(table) - 1
    narrow = min((descend(table[:, wide], end) for end in (0, wide)), key=lambda i: table[i, wide])
    while True:
        before = narrow, wide
        wide = descend(table[narrow], wide)
        narrow = descend(table[:, wide], narrow)
        if (narrow, wide) == before:
            return _WIDTHS[narrow], _WIDTHS[wide]
