"""FFTs by FFTW, which is several times as fast as SciPy in single precision."""

import math

import numpy as np
from numpy.typing import NDArray

from . import _core


def fast_length(count: float) -> int:
    """An FFT length of at least `count`. Those with several factors of 2 run fastest."""
    from scipy.fft import next_fast_len

    return 16 * next_fast_len(math.ceil(count / 16), real=True)


def power(x: NDArray) -> NDArray:
    return np.square(x.real) + np.square(x.imag)


def phasor(cycles: NDArray) -> NDArray[np.complex64]:
    """exp(2 pi j cycles), several times as fast as `numpy.exp`."""
    angle = (2 * np.pi * (cycles - np.rint(cycles))).astype(np.float32)
    out = np.empty(len(angle), np.complex64)
    out.real, out.imag = np.cos(angle), np.sin(angle)
    return out


def spectrum_of(x: NDArray, size: int | None = None) -> NDArray[np.complex64]:
    """The FFT along the last axis, padded to `size` and divided by it."""
    bins = _transform(x, size, inverse=False)
    bins.view(np.float32)[...] *= 1 / bins.shape[-1]
    return bins


def samples_of(bins: NDArray, size: int | None = None) -> NDArray[np.complex64]:
    """The inverse of `spectrum_of`."""
    return _transform(bins, size, inverse=True)


def _transform(x: NDArray, size: int | None, inverse: bool) -> NDArray[np.complex64]:
    size = size or x.shape[-1]
    if size == x.shape[-1]:
        padded = np.ascontiguousarray(x, np.complex64)
    else:
        padded = np.zeros((*x.shape[:-1], size), np.complex64)
        padded[..., : x.shape[-1]] = x
    out = np.empty_like(padded)
    _core.transform(padded.reshape(-1, size), out.reshape(-1, size), inverse)
    return out
