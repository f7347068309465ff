"""The information potential: a Gaussian kernel averaged over pairs of samples."""

import operator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import NanPolicy, raises_on_nan, require_finite, time_last, unmasked

__all__ = ["information_potential"]

_MAX_PAIRS = 10**12


def information_potential(
    x: ArrayLike,
    kernel_variance: ArrayLike,
    *,
    max_lag: int | None = None,
    axis: int = -1,
    nan_policy: NanPolicy = "raise",
) -> Any:
    """The mean over pairs i < j of exp(-|x_i - x_j|^2 / v) / (pi v), the complex Gaussian kernel.

    Minus its log estimates the Renyi-2 entropy of `x` plus noise of variance v / 2. Real samples
    count as complex ones with no imaginary part.

    Args:
        x: Samples along `axis`; the other axes are a batch.
        kernel_variance: One v; or a list of them, which adds a last axis to the result; or a
            positive definite matrix V for vector samples `x` of shape (..., channels, n). The
            kernel of a difference d is then exp(-d^H V^-1 d) / det(pi V).
        max_lag: Use only the pairs with j - i up to this, at a cost linear in the length.

    >>> round(information_potential([0, 1j], 1.0) * np.pi * np.e, 5)
    1.0
    """
    samples = time_last(x, axis)
    if raises_on_nan(nan_policy):
        require_finite(x)
    count = samples.shape[-1]
    if count < 2:
        raise ValueError(f"x needs at least 2 samples, not {count}")
    lags = count - 1 if max_lag is None else min(operator.index(max_lag), count - 1)
    if lags < 1:
        raise ValueError(f"max_lag must be at least 1, not {max_lag}")
    if lags * (count - lags / 2) > _MAX_PAIRS:
        raise ValueError(f"more than {_MAX_PAIRS:.0e} pairs per row: set a smaller max_lag")

    variance = unmasked(kernel_variance, "kernel_variance")
    if variance.ndim < 2:
        samples, matrices = samples[..., None, :], variance.reshape(-1, 1, 1)
    elif variance.shape == samples.shape[-2:-1] * 2:
        matrices = variance[None]
    else:
        raise ValueError(
            f"a kernel_variance of shape {variance.shape} needs to be square, and x to have "
            f"shape (..., {len(variance)}, n), not {samples.shape}"
        )
    roots = [_root(matrix) for matrix in matrices]
    values = np.empty((*samples.shape[:-2], len(roots)))
    for index in np.ndindex(samples.shape[:-2]):
        values[index] = [_potential(samples[index], root, lags) for root in roots]
    if variance.ndim == 1:
        return values
    return values[..., 0] if values.ndim > 1 else values.item()


def _root(matrix: NDArray) -> NDArray:
    hermitian = np.isfinite(matrix).all() and np.allclose(matrix, matrix.conj().T, atol=0)
    if not hermitian or np.linalg.eigvalsh(matrix)[0] <= 0:
        raise ValueError("kernel_variance must be positive, or a positive definite matrix")
    return np.linalg.cholesky(matrix)


def _potential(channels: NDArray, root: NDArray, lags: int) -> float:
    if not np.isfinite(channels).all():
        return np.nan
    white = np.linalg.inv(root) @ channels.astype(complex)
    planes = np.concatenate([white.real, white.imag])
    # Centring first saves float32's digits for the differences.
    planes -= np.median(planes[:, :: planes.shape[1] // 1000 + 1], axis=1, keepdims=True)
    mean = _core.mean_pair_kernel(planes.clip(-1e15, 1e15).astype(np.float32), lags)
    return float(mean / np.prod(np.pi * abs(root.diagonal()) ** 2))
