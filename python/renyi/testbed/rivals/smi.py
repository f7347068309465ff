"""Estimators of squared-loss mutual information, each as `f(x, y) -> float` on real vectors."""

import itertools

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

_WIDTHS = 2.0 ** np.arange(-3, 2, 0.5)
_RIDGES = 10.0 ** np.arange(-4, 0.5)
_BLOCK = 1 << 20


def least_squares(x: ArrayLike, y: ArrayLike, centres: int = 100, folds: int = 5) -> float:
    """LSMI: a ridge fit of f(x, y) / (f(x) f(y)) by Gaussian bumps on some of the samples.

    Cross-validation picks the bumps' width and the ridge. With the bumps' mean h over the pairs,
    their Gram matrix H under independence, and weights a, the estimate is 2 a'h - a'H a - 1.
    """
    order = np.random.default_rng(0).permutation(np.size(x))
    sides = [stats.zscore(np.asarray(z, float))[order] for z in (x, y)]
    best_score, best = -np.inf, 0.0
    for width in _WIDTHS:
        a, b = (_bumps(z, z[:centres], width) for z in sides)
        index = np.arange(a.shape[1])
        parts = [_sums(a[fold::folds], b[fold::folds]) for fold in range(folds)]
        whole = tuple(sum(values) for values in zip(*parts, strict=True))
        scores = np.zeros(len(_RIDGES))
        for fold, part in enumerate(parts):
            rest = tuple(w - p for w, p in zip(whole, part, strict=True))
            # A bump on a held-out sample would reward narrow widths.
            scores += _fit(rest, part, index[index % folds != fold])
        if scores.max() > best_score:
            best_score, best = scores.max(), _fit(whole, whole, index)[np.argmax(scores)]
    return float(best) - 1


def adaptive_partitioning(x: ArrayLike, y: ArrayLike, level: float = 0.05) -> float:
    """The SMI of a histogram whose cells are quartered for as long as they hold structure.

    This is Darbellay and Vajda's partition of the plane of ranks. A cell is split where a
    chi-square test at `level`, on its quarters or its sixteenths, finds it uneven.
    """
    n = np.size(x)
    limits = {side: stats.chi2.isf(level, side**2 - 1) for side in (2, 4)}

    def uneven(points: NDArray, side: int) -> bool:
        counts = np.bincount((points * side).astype(int) @ [side, 1], minlength=side**2)
        return len(points) >= side**2 and side**2 * counts.var() / counts.mean() > limits[side]

    def total(points: NDArray, depth: int) -> float:
        """Σ p² / area over a cell whose points are given in units of its side."""
        if depth == 0 or (2**depth < n / 2 and (uneven(points, 2) or uneven(points, 4))):
            quarter = (points * 2).astype(int)
            return sum(
                total(2 * points[(quarter == corner).all(axis=1)] - corner, depth + 1)
                for corner in itertools.product((0, 1), repeat=2)
            )
        return (len(points) / n) ** 2 * 4**depth

    return total((stats.rankdata(np.column_stack([x, y]), axis=0) - 0.5) / n, 0) - 1


def kernel_density(x: ArrayLike, y: ArrayLike, bandwidth: float | None = None) -> float:
    """The mean over the samples of f(x, y) / (f(x) f(y)), less 1, from Parzen densities.

    The joint density leaves out the sample itself. The bandwidth is in standard deviations, and
    defaults to the normal reference rule in two dimensions, n^(-1/6). It takes time n².
    """
    sides = [stats.zscore(np.asarray(z, float)) for z in (x, y)]
    n = len(sides[0])
    bandwidth = n ** (-1 / 6) if bandwidth is None else bandwidth
    total, step = 0.0, _BLOCK // n + 1
    for first in range(0, n, step):
        a, b = (_bumps(z[first : first + step], z, bandwidth) for z in sides)
        total += np.sum((np.einsum("ij,ij->i", a, b) - 1) / (a.sum(axis=1) * b.sum(axis=1)))
    return float(total * n / (n - 1) - 1)


def _bumps(x: NDArray, centres: NDArray, width: float) -> NDArray:
    # The cap keeps products of bumps out of the slow denormal range.
    return np.exp(-np.minimum((x[:, None] - centres) ** 2 / (2 * width**2), 100))


def _sums(a: NDArray, b: NDArray) -> tuple:
    """All that a least-squares fit needs from some samples, in a form that adds up."""
    return len(a), np.sum(a * b, axis=0), a.T @ a, b.T @ b


def _fit(train: tuple, test: tuple, bumps: NDArray) -> NDArray:
    """2 a'h - a'H a on `test` for each ridge, with the weights of `bumps` fitted on `train`."""
    (mean, gram), (test_mean, test_gram) = (
        (joint[bumps] / n, (x_gram * y_gram)[np.ix_(bumps, bumps)] / n**2)
        for n, joint, x_gram, y_gram in (train, test)
    )
    values, axes = np.linalg.eigh(gram)
    weights = axes @ ((axes.T @ mean)[:, None] / (values[:, None] + _RIDGES))
    return 2 * test_mean @ weights - np.sum(weights * (test_gram @ weights), axis=0)
