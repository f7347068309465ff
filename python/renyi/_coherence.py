"""Variance, covariance and coherence that ignore impulses and DC."""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import (
    NanPolicy,
    in_parallel,
    raises_on_nan,
    require_finite,
    shaped,
    single_precision,
    time_last,
)

__all__ = [
    "CoherenceResult",
    "coherence",
    "coherence_spectrum",
    "covariance",
    "covariance_determinant",
    "variance",
]

Method = Literal["weighted", "entropy", "sample"]


@dataclass(frozen=True)
class CoherenceResult:
    """What `coherence` found. Each field has the batch's shape, then any axes of its own."""

    msc: Any
    """Magnitude-squared coherence, from 0 to 1: the mean over channel pairs."""
    generalized_coherence: Any
    """1 - det(covariance) over the product of the groups' determinants."""
    covariance: NDArray
    """Entry [a, b] is E[x_a conj(x_b)] about the mean, in input units."""
    phase: NDArray
    """Per channel, in radians: positive where it leads channel 0."""
    delay: NDArray
    """Per channel, in samples: positive where it lags channel 0."""
    rejected_fraction: Any
    """The share of sample instants left out as impulses or turned down as bursts."""
    pvalue: Any
    """The chance that independent channels look at least this coherent."""
    detected: Any
    """Whether `pvalue <= pfa` and `msc >= min_msc`."""
    status: Any
    """ "ok", or "invalid" for a row with a non-finite sample, whose figures are NaN."""


def _without_offset(x: NDArray) -> NDArray:
    """`x` less a typical sample of each row, so that a large DC costs single precision nothing."""
    if x.dtype.itemsize <= {"c": 8, "f": 4}.get(x.dtype.kind, 2):
        return x
    probes = x[..., :: x.shape[-1] // 9]
    middle = slice(probes.shape[-1] // 2, probes.shape[-1] // 2 + 1)
    with np.errstate(invalid="ignore"):  # only in a row with a non-finite sample
        offset = np.sort(probes.real)[..., middle].astype(np.result_type(x, np.float64))
        if x.dtype.kind == "c":
            offset.imag = np.sort(probes.imag)[..., middle]
        return x - offset


def _single(rows: NDArray) -> tuple[NDArray, NDArray]:
    """As `single_precision`, but with no copy where only the rows are strided."""
    native = rows.dtype in (np.complex64, np.float32) and rows.flags.aligned
    if native and rows.strides[-1] == rows.itemsize:
        return rows, np.ones(rows.shape[:-1])
    return single_precision(_without_offset(rows))


class _Channels:
    """The caller's arrays as the core takes them: per channel, one row of floats per window."""

    def __init__(
        self, inputs: dict[str, ArrayLike], axis: int, nan_policy: str, stacked: bool
    ) -> None:
        """Each input is one channel, unless `stacked`: then its last axis but time is channels."""
        self._inputs, self._raises = inputs, raises_on_nan(nan_policy)
        arrays = [time_last(values, axis, name) for name, values in inputs.items()]
        lengths = [array.shape[-1] for array in arrays]
        if len(set(lengths)) > 1:
            raise ValueError(f"x and y must be equally long, not {lengths[0]} and {lengths[1]}")
        self.count = arrays[0].shape[-2] if stacked else len(arrays)
        if not 1 <= self.count <= _core.max_channels:
            raise ValueError(
                f"x must be (..., channels, samples) with 1 to {_core.max_channels} channels, not "
                f"{self.count}; pass axis=0 for (samples, channels)"
            )
        if not _core.min_window <= lengths[0] <= _core.max_window:
            raise ValueError(
                f"x must have from {_core.min_window} to {_core.max_window} samples along its "
                f"time axis, not {lengths[0]}"
            )
        if arrays[0].shape != arrays[-1].shape:
            arrays = list(np.broadcast_arrays(*arrays))
        self.batch = arrays[0].shape[: -2 if stacked else -1]
        self.rows = math.prod(self.batch)
        self.real = all(array.dtype.kind != "c" for array in arrays)
        self._floats: list[NDArray] = []
        scales = []
        for array in arrays:
            rows = array.reshape(self.rows, self.count // len(arrays), lengths[0])
            rows, scale = _single(rows)
            if not self.real:
                rows = rows.astype(np.complex64, copy=False).view(np.float32)
            self._floats.extend(rows.swapaxes(0, 1))
            scales.append(scale)
        self._scale = np.concatenate(scales, axis=1)

    def floats(self, rows: slice) -> list[NDArray]:
        return [channel[rows] for channel in self._floats]

    def new_matrices(self) -> NDArray:
        return np.empty((self.rows, self.count, self.count), complex)

    def finish(self, matrices: NDArray) -> NDArray:
        """The core's covariances in the caller's units and type, after the policy on NaN."""
        if self._raises and np.isnan(matrices[:, 0, 0]).any():
            for name, values in self._inputs.items():
                require_finite(values, name)
        matrices = matrices.real if self.real else matrices
        return matrices * self._scale[:, :, None] * self._scale[:, None, :]

    def covariance(self, method: str, workers: int) -> NDArray:
        out = self.new_matrices()
        in_parallel(
            lambda rows: _core.covariance(self.floats(rows), self.real, method, out[rows]),
            self.rows,
            workers,
        )
        return self.finish(out)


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
    channels = _Channels({"x": x}, axis, nan_policy, stacked=False)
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
    channels = _Channels({"x": x}, axis, nan_policy, stacked=np.ndim(x) > 1)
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


def _channel_lists(groups: Sequence[Sequence[int]] | None) -> list[list[int]]:
    try:
        return [] if groups is None else [[operator.index(c) for c in group] for group in groups]
    except TypeError:
        raise TypeError(
            f"groups must be lists of channel numbers, such as [[0, 1], [2, 3]], not {groups!r}"
        ) from None


def coherence(
    x: ArrayLike,
    y: ArrayLike | None = None,
    *,
    pfa: float = 1e-3,
    method: Method = "weighted",
    max_delay: int = 0,
    groups: Sequence[Sequence[int]] | None = None,
    min_msc: float = 0.0,
    axis: int = -1,
    nan_policy: NanPolicy = "raise",
    workers: int = 1,
) -> CoherenceResult:
    """Whether channels share a signal, and how much of it, whatever their gains, DC and impulses.

    Give two channels as `x` and `y`, or 2 to 16 as `x` alone, of shape (..., channels, samples).

    pfa: the chance that a window of independent channels is called detected.
    method: "weighted", "entropy" (two channels, no delay search) or "sample". The p-values of the
        last two hold only in white Gaussian noise.
    max_delay: how many samples to search either way for each channel's delay. The p-value allows
        for the search, and the other figures are those of the aligned channels.
    groups: lists of channel numbers, such as [[0, 1], [2, 3]]. Only coherence between the groups
        counts towards the generalized coherence and the p-value.
    min_msc: the least MSC that is called detected.

    >>> import numpy as np, renyi
    >>> shared, a, b = np.random.default_rng(0).normal(size=(3, 4096))
    >>> result = renyi.coherence(shared + a, 100 * np.roll(shared + b, 3), max_delay=8)
    >>> result.detected, result.delay.tolist()
    (True, [0, 3])
    """
    if y is None and np.ndim(x) < 2:
        raise ValueError("coherence needs two channels: x and y, or x of shape (channels, samples)")
    inputs = {"x": x} if y is None else {"x": x, "y": y}
    channels = _Channels(inputs, axis, nan_policy, stacked=y is None)
    settings = (
        channels.real,
        method,
        pfa,
        min_msc,
        operator.index(max_delay),
        _channel_lists(groups),
    )
    matrices = channels.new_matrices()
    figures = np.empty((channels.rows, 5 + 2 * channels.count))
    in_parallel(
        lambda rows: _core.coherence(
            channels.floats(rows), *settings, matrices[rows], figures[rows]
        ),
        channels.rows,
        workers,
    )
    batch = channels.batch
    return CoherenceResult(
        msc=shaped(figures[:, 0], batch),
        generalized_coherence=shaped(figures[:, 1], batch),
        covariance=shaped(channels.finish(matrices), batch),
        phase=shaped(figures[:, 5 : 5 + channels.count], batch),
        delay=shaped(figures[:, 5 + channels.count :].astype(np.int64), batch),
        rejected_fraction=shaped(figures[:, 2], batch),
        pvalue=shaped(figures[:, 3], batch),
        detected=shaped(figures[:, 4] > 0, batch),
        status=shaped(np.where(np.isnan(figures[:, 0]), "invalid", "ok"), batch),
    )


def coherence_spectrum(
    x: ArrayLike,
    y: ArrayLike,
    fs: float = 1.0,
    nperseg: int = 256,
    *,
    axis: int = -1,
    nan_policy: NanPolicy = "raise",
) -> tuple[NDArray, NDArray]:
    """Frequencies and the MSC at each, without impulses, laid out as `scipy.signal.coherence`.

    Impulses are replaced by what the other samples predict, and Welch's method does the rest, with
    Hann windows of `nperseg` samples that overlap by half. Real inputs give a one-sided spectrum.
    """
    from ._cross_spectrum import robust_msc

    if not 0 < fs < math.inf:
        raise ValueError(f"fs must be a positive sample rate, not {fs}")
    channels = _Channels({"x": x, "y": y}, axis, nan_policy, stacked=False)
    pairs = np.stack(channels.floats(slice(None)), axis=1)
    pairs = pairs if channels.real else pairs.view(np.complex64)
    most = 2 * pairs.shape[-1] // 3  # one segment alone reads 1 at every frequency
    if not 4 <= operator.index(nperseg) <= most:
        raise ValueError(
            f"nperseg must be from 4 to {most} for {pairs.shape[-1]} samples, not {nperseg}"
        )
    if raises_on_nan(nan_policy):
        require_finite(x, "x")
        require_finite(y, "y")
    powers = variance(pairs, nan_policy="propagate")
    frequencies = (np.fft.rfftfreq if channels.real else np.fft.fftfreq)(nperseg, 1 / fs)
    msc = np.full((channels.rows, len(frequencies)), np.nan)
    for row in np.flatnonzero(np.isfinite(powers).all(axis=1)):
        msc[row] = robust_msc(pairs[row], powers[row], nperseg)[: len(frequencies)]
    return frequencies, np.moveaxis(shaped(msc, channels.batch), -1, axis)
