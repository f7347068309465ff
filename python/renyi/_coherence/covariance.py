"""Variance and covariance without impulses."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._arrays import NanPolicy, shaped
from .channels import Channels, Method


def variance(
    x: ArrayLike,
    *,
    method: Method = "weighted",
    axis: int = -1,
    nan_policy: NanPolicy = "raise",
    workers: int = 1,
) -> Any:
    """The power of real or complex samples about their mean, without their impulses.

    Time runs along `axis`, and the other axes are a batch. `method` is "weighted", "entropy" (from
    the information potential alone) or "sample" (as `numpy.var`).

    >>> import numpy as np, renyi
    >>> x = 2 * np.exp(0.3j * np.arange(1024))
    >>> x[::20] = 100
    >>> round(renyi.variance(x), 1)
    4.0
    """
    channels = Channels({"x": x}, axis, nan_policy, stacked=False)
    return shaped(channels.covariance(method, workers)[:, 0, 0].real, channels.batch)


def covariance(
    x: ArrayLike,
    *,
    method: Method = "weighted",
    axis: int = -1,
    nan_policy: NanPolicy = "raise",
    workers: int = 1,
) -> NDArray:
    """The covariance matrix of `x`, of shape (..., channels, samples), without its impulses.

    Entry [a, b] is E[x_a conj(x_b)] about the mean, as in `numpy.cov`. A vector is one channel.
    There may be up to 16 channels, or two for `method="entropy"`.
    """
    channels = Channels({"x": x}, axis, nan_policy, stacked=np.ndim(x) > 1)
    return shaped(channels.covariance(method, workers), channels.batch)


def covariance_determinant(
    x: ArrayLike,
    *,
    method: Method = "weighted",
    axis: int = -1,
    nan_policy: NanPolicy = "raise",
    workers: int = 1,
) -> Any:
    """The determinant of `covariance(x)`, which takes the same arguments."""
    matrices = covariance(x, method=method, axis=axis, nan_policy=nan_policy, workers=workers)
    with np.errstate(invalid="ignore"):  # only in a row with a non-finite sample
        determinants = np.maximum(np.linalg.det(matrices).real, 0)
    return shaped(np.ravel(determinants), matrices.shape[:-2])
