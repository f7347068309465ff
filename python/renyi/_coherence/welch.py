"""Welch's spectral matrices."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from .._fft import spectrum_of

# Samples per channel that are transformed at a time, so that they stay in the cache.
_STRETCH = 16384


def stretches(segments: NDArray) -> list[slice]:
    """Slices of the segments, which run along axis 1."""
    count = max(_STRETCH // segments.shape[-1], 1)
    return [slice(first, first + count) for first in range(0, segments.shape[1], count)]


@dataclass(frozen=True)
class Welch:
    window: NDArray
    hop: int

    @classmethod
    def hann(cls, length: int) -> "Welch":
        return cls(np.hanning(length + 1)[:-1], length - length // 2)

    def __call__(self, x: NDArray) -> NDArray:
        """A matrix per frequency for `x` of shape (channels, n). Their mean is the covariance."""
        channels, length = len(x), len(self.window)
        taper = self.window.astype(x.dtype)
        segments = sliding_window_view(x, length, axis=-1)[:, :: self.hop]
        sums = np.zeros((channels, channels, length), complex)
        for stretch in stretches(segments):
            part = segments[:, stretch] - segments[:, stretch].mean(axis=-1, keepdims=True)
            part *= taper
            spectra = spectrum_of(part)
            for b, conjugate in enumerate(spectra.conj()):
                sums[: b + 1, b] += (spectra[: b + 1] * conjugate).sum(axis=1)
        below = np.tril_indices(channels, -1)
        sums[below] = sums[below[::-1]].conj()
        return sums.transpose(2, 0, 1) * length**2 / (segments.shape[1] * np.sum(self.window**2))
