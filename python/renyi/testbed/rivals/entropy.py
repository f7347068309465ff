"""Estimators of Rényi-2 entropy in nats, each as `f(x) -> float` on a vector of real samples.

Each estimates V, the mean of the density at the samples, and returns -ln V.
"""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy import signal, stats
from scipy.spatial import KDTree

_CELLS_PER_WIDTH = 64
_REACH = 8


def nearest_neighbour(x: ArrayLike, k: int = 3) -> float:
    """The density is (k - 1) / (2 (n - 1) d), with d the distance to the k-th nearest sample."""
    points = np.asarray(x, float)[:, None]
    distance = KDTree(points).query(points, [k + 1])[0]
    return -math.log(np.mean((k - 1) / (2 * (len(points) - 1) * distance)))


def spacing(x: ArrayLike, m: int | None = None) -> float:
    """The density comes from the span of m (default √n) sorted samples on either side.

    A span of c gaps gives (c - 1) / (n span), which is unbiased for a flat density. Spans that an
    end of the data cuts short count only the gaps that they hold.
    """
    ordered = np.sort(np.asarray(x, float))
    n = len(ordered)
    m = math.isqrt(n) if m is None else m
    low, high = np.maximum(np.arange(n) - m, 0), np.minimum(np.arange(n) + m, n - 1)
    return -math.log(np.mean((high - low - 1) / (n * (ordered[high] - ordered[low]))))


def kernel_density(x: ArrayLike, bandwidth: float | None = None) -> float:
    """The integral of a squared Parzen density, without each sample's pair with itself.

    The default bandwidth is Silverman's, 0.9 min(std, IQR / 1.349) n^(-1/5).
    """
    ordered = np.sort(np.asarray(x, float))
    n = len(ordered)
    if bandwidth is None:
        bandwidth = 0.9 * min(ordered.std(), stats.iqr(ordered, scale="normal")) * n**-0.2
    width = math.sqrt(2) * bandwidth  # of two kernels convolved
    # Pairs beyond the kernel's reach add nothing, so long gaps can be closed before binning.
    gaps = np.minimum(np.diff(ordered, prepend=ordered[0]) / width, _REACH)
    counts = np.bincount(np.rint(np.cumsum(gaps) * _CELLS_PER_WIDTH).astype(int))
    kernel = signal.windows.gaussian(2 * _REACH * _CELLS_PER_WIDTH + 1, _CELLS_PER_WIDTH)
    pairs = counts @ signal.fftconvolve(counts, kernel, "same") - n
    return -math.log(pairs / (n * (n - 1) * math.sqrt(2 * math.pi) * width))
