"""Preparing one row of samples: precision, range, centre and subsample."""

import functools

import numpy as np
from numpy.typing import NDArray

# Samples that suffice to find a centre, a spread or a quantiser's step.
PILOT_SIZE = 2048


def unit_range(x: NDArray) -> tuple[NDArray, float]:
    """`x / scale` in double precision, safe to subtract and square, and that scale."""
    x = np.ascontiguousarray(x, complex if x.dtype.kind == "c" else float)
    parts = x.view(float)
    exponent = int(np.frexp(max(parts.max(), -parts.min()))[1])
    if abs(exponent) < 200:
        return x, 1.0
    # Large samples come down only as far as needed, so that small ones beside them stay exact.
    shift = exponent - 200 if exponent > 0 else exponent
    return np.ldexp(parts, -shift).view(x.dtype), 2.0**shift


@functools.lru_cache(maxsize=8)
def pilot(n: int) -> NDArray:
    """Up to PILOT_SIZE of the indices below `n`, irregular so that no period lines up with them."""
    if n <= PILOT_SIZE:
        return np.arange(n)
    return np.sort(np.random.default_rng(0).choice(n, PILOT_SIZE, replace=False))


def order_statistic(x: NDArray, share: float) -> float:
    """The value that `share` of the samples lie below."""
    k = int(share * len(x))
    return float(np.partition(x, k)[k])


def frame(x: NDArray) -> tuple[complex, complex, float]:
    """A centre, a unit direction and a radius that follow the samples' offset, phase and gain.

    The centre is a mean without far outliers. The radius holds three quarters of the samples, or
    all of them where that many coincide. It is 0 for constant samples.
    """
    some = x[pilot(len(x))]
    if (some == some[0]).all():
        some = x
        if (x == x[0]).all():
            return x[0], 1.0, 0.0
    centre = x.dtype.type(0)
    for _ in range(2):  # The second pass sees outliers that a large offset hid from the first.
        moved = some - centre
        distance = abs(moved)
        centre = centre + moved[distance <= 4.1 * order_statistic(distance, 0.75)].mean()
    moved = some - centre
    distance = abs(moved)
    radius = order_statistic(distance, 0.75)
    if 4 * np.count_nonzero(some == some[np.argmin(distance)]) > 3 * len(some):
        radius = float(distance.max())
    first = np.argmax(distance > 0.93 * radius)
    return centre, moved[first] / distance[first], radius
