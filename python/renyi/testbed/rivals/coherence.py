"""Estimators of variance, as `f(x)`, and of MSC, as `f(x, y)`, on batches of complex windows."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..._potential import information_potential


def sample_variance(x: ArrayLike) -> Any:
    """The unbiased sample variance."""
    return np.var(np.asarray(x), axis=-1, ddof=1)


def sample_msc(x: ArrayLike, y: ArrayLike) -> Any:
    """The squared magnitude of the sample correlation coefficient."""
    pair = np.stack([np.asarray(x), np.asarray(y)], axis=-2)
    pair = pair - pair.mean(axis=-1, keepdims=True)
    return _msc(pair @ pair.conj().swapaxes(-1, -2))


def tyler_covariance(x: ArrayLike, iterations: int = 100) -> NDArray:
    """Tyler's scatter matrix of complex `x`, of shape (..., channels, n), about the medians.

    It is the fixed point of C ∝ mean(x x^H / (x^H C⁻¹ x)), which has no scale. The scale is set so
    that the median of x^H C⁻¹ x is that of Gaussian noise.
    """
    from scipy.special import gammaincinv

    samples = np.asarray(x, complex)
    for part in (1, 1j):
        samples = samples - part * np.median((samples / part).real, axis=-1, keepdims=True)
    channels = samples.shape[-2]
    distance = np.sum(abs(samples) ** 2, axis=-2)
    for _ in range(iterations):
        weighted = samples / np.where(distance > 0, distance, np.inf)[..., None, :]
        scatter = weighted @ samples.conj().swapaxes(-1, -2) * (channels / samples.shape[-1])
        before = distance
        whitened = np.linalg.pinv(scatter, hermitian=True) @ samples
        distance = np.sum(samples.conj() * whitened, axis=-2).real
        if np.allclose(distance, before, rtol=1e-6, atol=0):
            break
    return scatter * (np.median(distance, axis=-1) / gammaincinv(channels, 0.5))[..., None, None]


def tyler_variance(x: ArrayLike) -> Any:
    """On one channel only the scale of `tyler_covariance` is left: median |x|² / ln 2."""
    return tyler_covariance(np.asarray(x)[..., None, :])[..., 0, 0].real[()]


def tyler_msc(x: ArrayLike, y: ArrayLike, iterations: int = 100) -> Any:
    """The MSC of Tyler's scatter matrix."""
    return _msc(tyler_covariance(np.stack([np.asarray(x), np.asarray(y)], axis=-2), iterations))


def fixed_kernel_variance(x: ArrayLike, kernel_variance: float = 1.0) -> Any:
    """The thesis's (5.28), v (1 / W - 1) / 2, with W the mean of exp(-|x_i - x_j|² / v)."""
    mean = np.pi * kernel_variance * information_potential(x, kernel_variance)
    return kernel_variance * (1 / np.maximum(mean, 1e-30) - 1) / 2


def fixed_kernel_msc(x: ArrayLike, y: ArrayLike, kernel_variance: float = 1.0) -> Any:
    """The thesis's (5.84), v² (1 - 1 / W) / 4 + v + 1, for channels known to have unit power."""
    v, pair = kernel_variance, np.stack([np.asarray(x), np.asarray(y)], axis=-2)
    mean = (np.pi * v) ** 2 * information_potential(pair, v * np.eye(2))
    return v**2 * (1 - 1 / np.maximum(mean, 1e-30)) / 4 + v + 1


def _msc(matrix: NDArray) -> Any:
    return abs(matrix[..., 0, 1]) ** 2 / (matrix[..., 0, 0].real * matrix[..., 1, 1].real)
