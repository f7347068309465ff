"""Least squares on a window: for a filter's taps, and for a few features."""

import math
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._equaliser import Stream, Symbols, filtered, lags_to
from .._fft import fast_length, power, samples_of, spectrum_of
from .._units import DB

_RIDGE = 1e-5
_CLEAR_TAP = 12.0
"""A tap with this many times its noise is an echo: noise has one in 3000 channels."""
_MOST_ECHOES = 5


class Echoes:
    """Least squares for the filter from a source to a target, by FFT."""

    def __init__(self, source: Symbols, span: int) -> None:
        from scipy.linalg import cho_factor, toeplitz

        self.span, self._count = span, len(source)
        self._size = fast_length(len(source) + 2 * span)
        self._bins = spectrum_of(source, self._size)
        self._lags = np.arange(-span, span + 1)
        products = samples_of(power(self._bins))[: 2 * span + 1].astype(complex)
        products[0] = products[0].real * (1 + 10 * _RIDGE) + 1e-30
        self._covariance = toeplitz(products)
        self._factor = cho_factor(self._covariance, check_finite=False)
        self.taps = np.zeros(2 * span + 1, complex)
        """From the earliest to the latest."""
        self.far: dict[int, complex] = {}
        """The taps beyond the span, by their delay."""
        self.products = np.zeros(self._size, np.complex64)
        """Of the last error with the source, at each delay."""

    def _response(self, taps: NDArray) -> NDArray[np.complex64]:
        placed = np.zeros(self._size, np.complex64)
        placed[self._lags] = taps * self._size
        return spectrum_of(placed)

    def improve(self, error: Symbols) -> Symbols:
        """Moves the taps to explain the error, and returns what that adds to their output."""
        from scipy.linalg import cho_solve

        self.products = samples_of(spectrum_of(error, self._size) * self._bins.conj())
        step = cho_solve(self._factor, self.products[self._lags], check_finite=False)
        self.taps += step
        return samples_of(self._bins * self._response(step))[: self._count]

    def filtered(self, values: Symbols, least: float) -> Symbols:
        """`values` through the paths that have at least this power."""
        lags = np.array(lags_to(self.span))
        taps = self.taps[self.span + lags].astype(np.complex64)
        return filtered([Stream(values, self.span)], taps * (power(taps) > least))

    def main(self) -> complex:
        """The gain that one tap alone would have."""
        row = self._covariance[self.span]
        return complex(row @ self.taps / row[self.span])

    def power_beyond(self, reach: int) -> float:
        """That of the output which the taps within `reach` can't give, over the source's."""
        products, near = self._covariance @ self.taps, abs(self._lags) <= reach
        within = np.linalg.solve(self._covariance[np.ix_(near, near)], products[near])
        left = np.vdot(self.taps, products) - np.vdot(within, products[near])
        return float(left.real / self._covariance[0, 0].real)

    def figures(self, noise: float) -> dict[str, Any]:
        """The clearest echoes, the strongest first. Random data leaves each tap this `noise`."""
        from scipy.linalg import cho_solve

        levels = power(self.taps / self.taps[self.span])
        levels[self.span] = 0
        order = np.argsort(-levels)[:_MOST_ECHOES]
        units = np.eye(len(levels))[:, order] * self._covariance[0, 0]
        noises = noise * cho_solve(self._factor, units, check_finite=False)[order].diagonal().real
        order = order[levels[order] > _CLEAR_TAP * noises]
        paths = [(float(levels[i]), int(self._lags[i])) for i in order]
        paths += [(abs(tap / self.taps[self.span]) ** 2, lag) for lag, tap in self.far.items()]
        paths = sorted(paths, reverse=True)[:_MOST_ECHOES]
        return {
            "delays": tuple(lag for _, lag in paths),
            "levels_db": tuple(DB * math.log(level) for level, _ in paths),
        }


class Group(NamedTuple):
    energy: float
    free: float
    """The number of its parameters that the others leave free."""
    weights: NDArray[np.complex128]
    """Of each feature, while those after it are left out."""


def regressed(groups: list[list[Symbols]], error: Symbols) -> tuple[list[Group], Symbols]:
    """What each group of features explains beyond those before it, and what is left."""
    from scipy.linalg import solve_triangular

    rows = [*(row for group in groups for row in group), error]
    gram = np.zeros((len(rows), len(rows)), complex)
    for i, j in combinations_with_replacement(range(len(rows)), 2):
        gram[i, j] = product = np.vdot(rows[i], rows[j])
        gram[j, i] = product.conjugate()
    ridge = _RIDGE * gram.diagonal().real[:-1] + 1e-20
    factor = np.linalg.cholesky(gram[:-1, :-1] + np.diag(ridge))
    parts = solve_triangular(factor, gram[:-1, -1], lower=True, check_finite=False)
    weights = solve_triangular(factor.conj().T, parts, check_finite=False)
    free = np.maximum(1 - 3 * ridge / factor.diagonal().real ** 2, 0)
    alone, found, first = parts / factor.diagonal() * (free > 0.5), [], 0
    for group in groups:
        own, first = slice(first, first + len(group)), first + len(group)
        found.append(Group(float(power(parts[own]).sum()), float(free[own].sum()), alone[own]))
    for weight, row in zip(weights.astype(np.complex64), rows, strict=False):
        error = error - weight * row
    return found, error
