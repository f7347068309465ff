"""Kernel and distance measures of dependence, each as `f(x, y) -> float`.

Samples are real or complex vectors. Kernels are Gaussian, exp(-d² / (2 w²)), and w is `width` times
the median distance between samples. Below, K and L are the two centred Gram matrices.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.distance import cdist, pdist

_RESIDUAL = 1e-9
_BLOCK = 1 << 20


def hsic(x: ArrayLike, y: ArrayLike, width: float = 1.0) -> float:
    """The Hilbert-Schmidt independence criterion, tr(K L) / n²."""
    return float(np.sum(_covariance(x, y, width) ** 2))


def coco(x: ArrayLike, y: ArrayLike, width: float = 1.0) -> float:
    """Constrained covariance, the spectral norm of K^½ L^½ / n."""
    return float(np.linalg.norm(_covariance(x, y, width), 2))


def kcca(x: ArrayLike, y: ArrayLike, width: float = 1.0, ridge: float = 1e-3) -> float:
    """Kernel canonical correlation, the root of the top eigenvalue of Γ(K) Γ(L).

    Γ(K) = K (K + n ridge)⁻¹.
    """
    return float(np.linalg.norm(_correlation(x, y, width, ridge), 2))


def nocco(x: ArrayLike, y: ArrayLike, width: float = 1.0, ridge: float = 1e-3) -> float:
    """The normalised cross-covariance operator's squared norm, tr(Γ(K) Γ(L)). It estimates SMI."""
    return float(np.sum(_correlation(x, y, width, ridge) ** 2))


def kernel_pca(x: ArrayLike, y: ArrayLike, width: float = 1.0) -> float:
    """The variance of the pairs' first kernel principal component.

    Kernel PCA describes one variable. Here that variable is the pair (x, y), so the value is not 0
    under independence: compare it with its value for shuffled pairs.
    """
    pairs = np.hstack([_in_widths(x, width), _in_widths(y, width)])
    return float(np.linalg.norm(_factor(pairs), 2) ** 2)


def distance_correlation(x: ArrayLike, y: ArrayLike) -> float:
    """Székely's distance correlation, from 0 to 1. It takes time n² and memory n."""
    sums = np.zeros(3)
    for a, b in zip(_centred_distances(x), _centred_distances(y), strict=True):
        sums += np.vdot(a, b), np.vdot(a, a), np.vdot(b, b)
    spread = np.sqrt(sums[1] * sums[2])
    return float(np.sqrt(max(sums[0], 0) / spread)) if spread else 0.0


def _points(x: ArrayLike) -> NDArray:
    x = np.asarray(x)
    return np.column_stack([x.real, x.imag] if np.iscomplexobj(x) else [x]).astype(float)


def _in_widths(x: ArrayLike, width: float) -> NDArray:
    points = _points(x)
    distances = pdist(points[:: len(points) // 1000 + 1])
    distances = distances[distances > 0]
    return points / (width * np.median(distances)) if len(distances) else points


def _factor(points: NDArray) -> NDArray:
    """G with G G' = K / n, by a pivoted Cholesky factorisation that stops at a tiny residual."""
    n = len(points)
    residual, rows, rank = np.ones(n), np.empty((32, n)), 0
    while residual[pivot := np.argmax(residual)] > _RESIDUAL:
        if rank == len(rows):
            rows = np.vstack([rows, np.empty_like(rows)])
        kernel = np.exp(-0.5 * np.sum((points - points[pivot]) ** 2, axis=1))
        rows[rank] = (kernel - rows[:rank, pivot] @ rows[:rank]) / np.sqrt(residual[pivot])
        residual -= rows[rank] ** 2
        rank += 1
    return (rows[:rank].T - rows[:rank].mean(axis=1)) / np.sqrt(n)


def _covariance(x: ArrayLike, y: ArrayLike, width: float) -> NDArray:
    return _factor(_in_widths(x, width)).T @ _factor(_in_widths(y, width))


def _correlation(x: ArrayLike, y: ArrayLike, width: float, ridge: float) -> NDArray:
    roots = []
    for samples in (x, y):
        axes, values, _ = np.linalg.svd(_factor(_in_widths(samples, width)), full_matrices=False)
        roots.append(axes * values / np.sqrt(values**2 + ridge))
    return roots[0].T @ roots[1]


def _centred_distances(x: ArrayLike) -> Iterator[NDArray]:
    """The doubly centred distance matrix, some rows at a time."""
    points = _points(x)
    step = _BLOCK // len(points) + 1
    blocks = [slice(i, i + step) for i in range(0, len(points), step)]
    means = np.concatenate([cdist(points[rows], points).mean(axis=1) for rows in blocks])
    for rows in blocks:
        yield cdist(points[rows], points) - means[rows, None] - (means - means.mean())
