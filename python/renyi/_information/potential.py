"""The default entropy: -ln of a Gaussian kernel's mean over all pairs of distinct samples.

Leaving out each sample's pair with itself makes the mean unbiased for the smoothed density, so the
kernel can be narrow: just wide enough to hold some neighbours. Such a width follows the finest
structure of the density (the clouds of a constellation, say) and not its overall spread.
"""

import functools
import math

import numpy as np
from numpy.typing import NDArray

from .samples import frame, pilot, unit_range

# Grid cells per kernel width, by number of dimensions.
_CELLS = {1: 6.0, 2: 2.4}
# A kernel of 0.6 quantiser steps passes 0.3% of the lattice's first harmonic.
_WIDTH_PER_STEP = 0.6
# Doubles resolve a grid of this many cells. Samples beyond it count as having no neighbour.
_FARTHEST_CELL = 2.0**50
_MOST_PASSES = 12


def kernel_entropy(x: NDArray) -> float:
    """Rényi-2 entropy in nats of real samples, or of the I and Q of complex ones."""
    x, scale = unit_range(x)
    centre, direction, radius = frame(x)
    if radius == 0:
        return -math.inf
    n = len(x)
    x = x - centre
    parts = x.view(float)
    np.clip(parts, -1e60 * radius, 1e60 * radius, out=parts)
    x *= np.conj(direction) / radius
    axes = [x.real, x.imag] if x.dtype.kind == "c" else [x]
    dimensions = len(axes)
    if dimensions == 2 and (abs(x.imag) <= 1e-6 * (1 + abs(x.real))).all():
        return -math.inf  # Samples on a line cover no area.

    # A finite kernel adds about 2 / (n neighbours) to the variance, beside 0.6 / n or more.
    neighbours = math.sqrt(n) / 2 if dimensions == 1 else max(math.sqrt(n) / 8, 3)
    narrowest = _WIDTH_PER_STEP * _quantiser_step(x[pilot(n)])
    potential = 0.33 if dimensions == 1 else 0.22  # A Gaussian's, in units of the radius.
    for _ in range(_MOST_PASSES):
        assumed = potential
        width = (neighbours / (n * assumed)) ** (1 / dimensions) / math.sqrt(2 * math.pi)
        potential = _pair_mean(axes, max(width, narrowest))
        if potential < assumed / 3:
            potential = max(potential, assumed / 10)
        elif potential < 1.7 * assumed or width <= narrowest:
            break
    return dimensions * (math.log(radius) + math.log(scale)) - math.log(potential)


def _quantiser_step(x: NDArray) -> float:
    """The gap from repeated values to their nearest neighbours, or 0 where values don't repeat."""
    ordered = np.sort(x)
    if np.count_nonzero(ordered[1:] == ordered[:-1]) < 2:
        return 0.0
    values, counts = np.unique(ordered, return_counts=True)
    if len(values) == 1:
        return 1.0
    if x.dtype.kind == "c":
        from scipy.spatial import KDTree

        points = np.column_stack([values.real, values.imag])
        gaps = KDTree(points).query(points[counts > 1], k=2)[0][:, 1]
    else:
        between = np.diff(values, prepend=-np.inf, append=np.inf)
        gaps = np.minimum(between[1:], between[:-1])[counts > 1]
    order = np.argsort(gaps)
    tied_pairs = np.cumsum((counts * (counts - 1))[counts > 1][order])
    return float(gaps[order[np.searchsorted(tied_pairs, 0.75 * tied_pairs[-1])]])


@functools.cache
def _taps(dimensions: int) -> tuple[NDArray, NDArray]:
    """The kernel on the grid, and the kernel of twice its variance."""
    reach = math.ceil(6 * _CELLS[dimensions])
    squares = (np.arange(-reach, reach + 1) / _CELLS[dimensions]) ** 2
    narrow, wide = np.exp(-squares / 2), np.exp(-squares / 4)
    return narrow / narrow.sum(), wide / wide.sum()


def _pair_mean(axes: list[NDArray], width: float) -> float:
    """2 V(width²) - V(2 width²), which cancels the first-order effect of smoothing on V."""
    n, dimensions = len(axes[0]), len(axes)
    step = width / _CELLS[dimensions]
    kernels = _taps(dimensions)
    reach = len(kernels[0]) // 2
    cells = [_cells(axis, step, reach) for axis in axes]
    sums = _line_sums(cells[0], kernels) if dimensions == 1 else _plane_sums(cells, kernels)
    narrow, wide = (
        total - n * taps[reach] ** dimensions for total, taps in zip(sums, kernels, strict=True)
    )
    return float(2 * narrow - wide) / (n * (n - 1) * step**dimensions)


def _cells(x: NDArray, step: float, reach: int) -> NDArray:
    """Each sample's grid cell from 0 up. A long grid has its gaps closed to just over `reach`."""
    cells = x * (1 / step)
    np.rint(cells, out=cells)
    low, high = cells.min(), cells.max()
    if high - low < max(len(x), 8192):
        cells -= low
        return cells.astype(np.intp)
    # Only the samples outside the central stretch need sorting.
    half = len(x) // 2
    outer = np.flatnonzero(abs(cells) > half)
    far = cells[outer]
    lost = abs(far) > _FARTHEST_CELL
    far[lost] = _FARTHEST_CELL + (reach + 1) * np.arange(1, np.count_nonzero(lost) + 1)
    cells[outer] = 0
    inner = cells.astype(np.intp)
    inner += half
    occupied = np.flatnonzero(np.bincount(inner))
    values, which = np.unique(np.concatenate([far + half, occupied]), return_inverse=True)
    places = np.minimum(np.diff(values, prepend=values[0]), reach + 1).cumsum().astype(np.intp)
    table = np.zeros(2 * half + 1, np.intp)
    table[occupied] = places[which[len(far) :]]
    result = table[inner]
    result[outer] = places[which[: len(far)]]
    return result


def _line_sums(cells: NDArray, kernels: tuple[NDArray, ...]) -> list[float]:
    """Each kernel's sum over all ordered pairs of samples on a line."""
    counts = np.bincount(cells).astype(float)
    lagged = np.correlate(np.concatenate([counts, np.zeros(len(kernels[0]) // 2)]), counts)
    both_ways = np.concatenate([lagged[:0:-1], lagged])
    return [taps @ both_ways for taps in kernels]


def _plane_sums(cells: list[NDArray], kernels: tuple[NDArray, ...]) -> list[float]:
    """The same in the plane. With counts H, a separable kernel K sums to <K H, H K>."""
    from scipy import ndimage, sparse

    rows, columns = cells
    shape = (int(rows.max()) + 1, int(columns.max()) + 1)
    if shape[0] * shape[1] <= 40 * min(len(rows), 50_000) + 4 * len(rows):
        counts = np.bincount(rows * shape[1] + columns, minlength=shape[0] * shape[1])
        counts = counts.reshape(shape).astype(float)
        return [
            np.vdot(*(ndimage.correlate1d(counts, taps, axis, mode="constant") for axis in (0, 1)))
            for taps in kernels
        ]
    reach = len(kernels[0]) // 2
    size = max(*shape, reach + 1)
    table = sparse.csr_matrix((np.ones(len(rows)), (rows, columns)), (size, size))
    bands = (
        sparse.diags(list(taps), range(-reach, reach + 1), (size, size), "csr") for taps in kernels
    )
    return [(band @ table).multiply(table @ band).sum() for band in bands]
