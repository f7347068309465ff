"""Checks and layout that every array call shares."""

import os
import threading
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

NanPolicy = Literal["raise", "propagate"]
_BRIEF = 2**19
"""The core takes well under a second over so many samples, and cannot be interrupted in them."""
_PIECE = 2**20
"""A thread that has been abandoned ends after about so many samples, or one row."""
_own = threading.local()


def _hides_values(x: object) -> bool:
    if isinstance(x, list | tuple):  # of rows, whose masks NumPy would drop as well
        return bool(x) and np.ndim(x[0]) > 0 and any(map(_hides_values, x))
    return hasattr(x, "mask") and np.ma.is_masked(x)


def unmasked(x: ArrayLike, name: str = "x") -> NDArray:
    """`x` as an array. It is refused if a mask hides any of its values."""
    if _hides_values(x):
        raise TypeError(
            f"{name} has masked values, which would be read as samples: pass a stretch without "
            f"them, or {name}.compressed() if their order does not matter"
        )
    return np.asarray(x)


def time_last(x: ArrayLike, axis: int = -1, name: str = "x") -> NDArray:
    """`x` as a numeric array whose last axis is time."""
    array = unmasked(x, name)
    if array.dtype.kind not in "biufc":
        raise TypeError(f"{name} must hold numbers, not {array.dtype}")
    if array.ndim == 0:
        raise ValueError(f"{name} must be an array of samples, not one number")
    return array if axis == -1 else np.moveaxis(array, axis, -1)


def raises_on_nan(nan_policy: str) -> bool:
    """Whether a non-finite sample is an error, or spoils only its own row."""
    if nan_policy not in ("raise", "propagate"):
        raise ValueError(f"nan_policy must be 'raise' or 'propagate', not {nan_policy!r}")
    return nan_policy == "raise"


def require_finite(x: ArrayLike, name: str = "x") -> None:
    """Raise ValueError with the index of the first sample that is NaN or infinite."""
    array = np.asarray(x)
    finite = np.isfinite(array)
    if not finite.all():
        index = np.unravel_index(np.argmin(finite), array.shape)
        where = ", ".join(str(i) for i in index)
        raise ValueError(f"{name} has a non-finite sample at index {where}: {array[index]}")


def single_precision(rows: NDArray) -> tuple[NDArray, NDArray]:
    """Contiguous complex64 or float32 `rows / scale`, and each row's scale.

    The scale is a power of two, and 1 unless a wider type holds values that float32 cannot.
    """
    dtype = np.dtype(np.complex64 if rows.dtype.kind == "c" else np.float32)
    scale = np.ones(rows.shape[:-1])
    if rows.dtype.kind in "fc" and rows.dtype.itemsize > dtype.itemsize and rows.size:
        rows = np.ascontiguousarray(rows)
        parts = rows.view(rows.real.dtype)
        exponent = np.frexp(np.maximum(parts.max(axis=-1), -parts.min(axis=-1)))[1]
        if np.any(abs(exponent) > 60):
            scale = np.ldexp(scale, np.where(abs(exponent) > 60, exponent - 1, 0))
            rows = (parts / scale[..., None]).view(rows.dtype)
    with np.errstate(over="ignore"):  # only beside a non-finite sample
        return np.ascontiguousarray(rows, dtype), scale


def shaped(values: NDArray, batch: tuple[int, ...]) -> Any:
    """One value per row in the batch's shape, or a plain Python value where there is no batch."""
    values = values.reshape(batch + values.shape[1:])
    return values.item() if values.ndim == 0 else values


def in_parallel(work: Callable[[slice], None], rows: int, workers: int, length: int = 0) -> None:
    """Call `work` on slices that cover `rows` rows, on `workers` threads (-1: one per core).

    `length` is the samples of a row that go to the core in one call. Python handles a signal only
    between calls, so long ones get a thread of their own, which an interrupt abandons.
    """
    if workers == -1:
        workers = os.cpu_count() or 1
    if workers < 1:
        raise ValueError(f"workers must be at least 1, or -1 for every core, not {workers}")
    if (workers == 1 or rows < 2) and rows * length <= _BRIEF:
        work(slice(0, rows))
        return
    # Several pieces per thread even out rows of unequal cost.
    step = rows if workers == 1 else -(-rows // (workers * min(8, rows // 64 + 1)))
    step = max(min(step, _PIECE // max(length, 1)), 1)
    starts, stop = iter(range(0, rows, step)), threading.Event()
    errors: list[BaseException] = []
    ended = threading.Semaphore(0)

    def run() -> None:
        _own.stop = stop
        try:
            for start in starts:
                raise_if_abandoned()
                work(slice(start, start + step))
        except BaseException as error:
            errors.append(error)
            stop.set()
        finally:
            ended.release()

    # No daemons: one that came back from the core as Python exits would abort the process.
    threads = [threading.Thread(target=run) for _ in range(min(workers, rows))]
    try:
        for thread in threads:
            thread.start()
        for _ in threads:
            ended.acquire()  # Python forgets a thread whose join() was interrupted.
    finally:
        stop.set()
    if errors:
        raise errors[0]


def raise_if_abandoned() -> None:
    """Ends a thread of `in_parallel` for which nobody waits any more."""
    if hasattr(_own, "stop") and _own.stop.is_set():
        raise KeyboardInterrupt


def mirrored_median(values: NDArray, size: int) -> NDArray:
    """The running median of a 1-D array that is mirrored at its ends."""
    from scipy import ndimage

    # As a column, because SciPy 1.15.0 to 1.15.2 write past the end of a 1-D array in this mode.
    return ndimage.median_filter(values[:, None], (size, 1), mode="mirror")[:, 0]
