"""The caller's arrays, in the layout and precision that the core takes."""

import math
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._arrays import in_parallel, raises_on_nan, require_finite, single_precision, time_last

Method = Literal["weighted", "entropy", "sample"]


def named_inputs(x: ArrayLike, y: ArrayLike | None) -> dict[str, ArrayLike]:
    if y is None and np.ndim(x) < 2:
        raise ValueError("coherence needs two channels: x and y, or x of shape (channels, samples)")
    return {"x": x} if y is None else {"x": x, "y": y}


# Single precision keeps five digits of a signal under an offset of this many times its size.
_HUGE_OFFSET = 100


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
        spread = np.sort(abs(probes - offset))[..., middle]
        # A lesser one stays, since zero fill and changes of gain are told by it.
        huge = abs(offset) > _HUGE_OFFSET * spread
        return x - offset * huge if huge.any() else x


def _single(rows: NDArray) -> tuple[NDArray, NDArray]:
    """As `single_precision`, but with no copy where only the rows are strided."""
    native = rows.dtype in (np.complex64, np.float32) and rows.flags.aligned
    if native and rows.strides[-1] == rows.itemsize:
        return rows, np.ones(rows.shape[:-1])
    return single_precision(_without_offset(rows))


class Channels:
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
        self.row_size = self.count * arrays[0].shape[-1]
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

    def _apply_nan_policy(self, figures: NDArray) -> None:
        if self._raises and np.isnan(figures).any():
            for name, values in self._inputs.items():
                require_finite(values, name)

    def variances(self) -> NDArray:
        """The robust variance of each row and channel of `floats`, after the policy on NaN."""
        out = np.empty((self.count, self.rows, 1, 1), complex)
        for channel, variances in zip(self._floats, out, strict=True):
            _core.covariance([channel], self.real, "weighted", variances)
        self._apply_nan_policy(out)
        return out[..., 0, 0].real.T

    def finish(self, matrices: NDArray) -> NDArray:
        """The core's covariances in the caller's units and type, after the policy on NaN."""
        self._apply_nan_policy(matrices[:, 0, 0])
        matrices = matrices.real if self.real else matrices
        return matrices * self._scale[:, :, None] * self._scale[:, None, :]

    def covariance(self, method: str, workers: int) -> NDArray:
        out = self.new_matrices()
        in_parallel(
            lambda rows: _core.covariance(self.floats(rows), self.real, method, out[rows]),
            self.rows,
            workers,
            self.row_size,
        )
        return self.finish(out)
