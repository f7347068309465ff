"""Slow float64 forms of the pair sums and the Cramér-Rao bound, straight from the formulas."""

from functools import cache

import numpy as np

import renyi


def potential(x, kernel, max_lag=None):
    """`x` is (channels, n), and `kernel` the matrix V."""
    x, kernel = np.asarray(x, complex), np.atleast_2d(kernel)
    i, j = np.triu_indices(x.shape[1], 1)
    d = (x[:, i] - x[:, j])[:, j - i <= (max_lag or x.shape[1])]
    exponent = np.einsum("ap,ab,bp->p", d.conj(), np.linalg.inv(kernel), d).real
    return np.exp(-exponent).mean() / np.linalg.det(np.pi * kernel).real


@cache
def _bound_per_symbol(name, snr_db):
    points, noise = renyi.constellation(name), 10 ** (-snr_db / 10)
    nodes, weights = np.polynomial.hermite.hermgauss(24)
    errors = np.sqrt(noise) * (nodes[:, None] + 1j * nodes).ravel()
    weights = np.outer(weights, weights).ravel() / np.pi / len(points)
    information = np.zeros((2, 2))
    for point in points:
        d = (point + errors)[:, None] - points
        distance = abs(d) ** 2 / noise
        posterior = np.exp(distance.min(1, keepdims=True) - distance)
        posterior /= posterior.sum(1, keepdims=True)
        by_signal = (posterior * (d * points.conj()).real).sum(1) / noise
        scores = np.array([by_signal, (posterior * distance).sum(1) - 1])
        information += scores * weights @ scores.T
    return 10 / np.log(10) * np.sqrt([1, -1] @ np.linalg.inv(information) @ [1, -1])


def bound_db(name, snr_db, n):
    """The coherent blind bound, as a standard deviation."""
    return _bound_per_symbol(name, snr_db) / np.sqrt(n)
