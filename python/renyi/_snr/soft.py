"""A demodulator's 8-bit soft symbols."""

import math

import numpy as np
from numpy.typing import NDArray

Q_NOISE_DB = 10 * math.log10(2)
"""What the real part of a locked signal reads above its Es/N0."""
_RAIL = 126.5 / 128
_INNER = 84.5 / 128
"""Beyond the outermost level of a signal that is weak enough to reach the rails."""


def unclipped(windows: NDArray[np.complex64]) -> NDArray[np.complex64]:
    """The windows, with the noise's tail put back where the format's limit of 127 cut it off.

    That limit is the file's and not the link's. The shares of the values beyond two levels fix a
    Gaussian tail, and the values on the rails are spread over its quantiles.
    """
    from scipy.special import ndtri

    restored = windows.copy()
    for parts in restored.view(np.float32):
        sizes = abs(parts)
        clipped = np.flatnonzero(sizes > _RAIL)
        share, outer = len(clipped) / len(parts), np.mean(sizes > _INNER)
        if 0 < 2 * share < outer < 0.5:  # Otherwise the levels themselves are clipped.
            deviation = (_RAIL - _INNER) / (ndtri(outer) - ndtri(share))
            ranks = np.random.default_rng(0).permutation(len(clipped)) + 0.5
            beyond = deviation * (ndtri(share) - ndtri(ranks / len(parts)))
            parts[clipped] = np.sign(parts[clipped]) * (_RAIL + beyond)
    return restored
