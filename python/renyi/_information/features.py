"""Feature maps: centred functions of a sample, whose cross-covariance measures dependence.

Every map first rounds a sample to one of some hundreds of cells, so its features are rows
of a small table and the cost per sample does not grow with their number.
"""

import functools
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .ranks import rank_bins
from .samples import frame, pilot, unit_range

# Grid cells per standard deviation of the smoothing.
_CELLS_PER_WIDTH = 4
_MOST_CELLS = 4096
_RINGS, _SECTORS = 16, 64


@dataclass(frozen=True)
class Features:
    """Sample i has the features `table[cells[i]]`, of zero mean over the samples."""

    cells: NDArray
    table: NDArray

    @property
    def power(self) -> float:
        """The features' total variance."""
        return float(np.einsum("ij,ij->i", self.table, self.table).take(self.cells).mean())

    def self_similarity(self, lag: int) -> float:
        """The mean inner product of the features of samples `lag` apart."""
        at = pilot(len(self.cells) - lag)
        at = at[:: len(at) // 512 + 1]
        return float(np.vdot(*(self.table[self.cells[at + k]] for k in (0, lag)))) / len(at)


def cross_covariance(x: Features, y: Features) -> NDArray:
    """The mean outer product of the two sides' features."""
    n = len(x.cells)
    rows, columns = len(x.table), len(y.table)
    if rows * columns > 40 * n:
        return x.table[x.cells].T @ y.table[y.cells] / n
    pairs = np.bincount(x.cells * columns + y.cells, minlength=rows * columns)
    return x.table.T @ (pairs.reshape(rows, columns).astype(float) @ y.table) / n


def smoothing_variance(smoothing: float, n: int) -> float:
    """The rule p n^(-2/5), which balances the smoothing's bias against the variance."""
    return smoothing * n**-0.4


def smoothed(x: NDArray, variance: float, clipped: bool = False) -> tuple[Features, Features]:
    """Real samples at unit variance, seen through Gaussian noise of `variance` and of twice that.

    The samples are ranked first, or with `clipped`, their extremes are pulled in.
    """
    cells, step = (_clipped_cells if clipped else _ranked_cells)(x, variance)
    counts = np.bincount(cells).tobytes()
    return (
        Features(cells, _smoothing_table(counts, step, variance)),
        Features(cells, _smoothing_table(counts, step, 2 * variance)),
    )


def leading(x: NDArray, variance: float, count: int) -> Features:
    """The `count` smoothest functions of real samples' ranks: whitened axes of `smoothed`."""
    cells, step = _ranked_cells(x, variance)
    table = _principal_table(np.bincount(cells).tobytes(), step, variance)
    return Features(cells, table[:, :count])


def polar(x: NDArray, radial: int, harmonics: int) -> Features:
    """Cosines of the magnitude's rank times harmonics of the phase, whitened.

    The whitening is symmetric, so each feature stays close to the one that it started as.
    """
    x = unit_range(x)[0]
    centre, direction, _ = frame(x)
    x = (x - centre) * np.conj(direction) + 0.0  # Negative zeros have phases of their own.
    sector = np.rint(np.angle(x) * (_SECTORS / (2 * np.pi))).astype(np.intp) % _SECTORS
    cells = rank_bins(abs(x), _RINGS) * _SECTORS + sector
    table = _polar_table(radial, harmonics)
    share = np.bincount(cells, minlength=len(table)) / len(x)
    table = table - share @ table
    powers, axes = np.linalg.eigh((table.T * share) @ table)
    # One sample alone gives a direction a power of about features / n. Whitening that direction
    # would turn one shared outlier into a perfect correlation.
    keep = powers > min(0.3, 3 * len(powers) / len(x))
    axes = axes[:, keep]
    return Features(cells, table @ (axes / np.sqrt(powers[keep]) @ axes.T))


def damped(side: Features, order: int, variance: float) -> Features:
    """`polar(x, order, order)` as seen through Gaussian noise on the rank and the phase."""
    radial = np.repeat(np.arange(order + 1), 2 * order + 1)[1:]
    squares = (radial**2 + polar_harmonics(order, order) ** 2) * np.pi**2 / 12
    return Features(side.cells, side.table * np.exp(-variance * squares / 2))


def polar_harmonics(radial: int, harmonics: int) -> NDArray:
    """The harmonic of the phase that each feature of `polar` holds."""
    m = np.arange(1, harmonics + 1)
    return np.tile(np.concatenate([[0], m, m]), radial + 1)[1:]


def _cell_count(span: float, variance: float) -> int:
    count = math.ceil(span * _CELLS_PER_WIDTH / math.sqrt(variance))
    if count > _MOST_CELLS:
        raise ValueError(
            f"the samples span {count} grid cells at this smoothing and the limit is "
            f"{_MOST_CELLS}: raise smoothing, or use method='rank' on heavy tails"
        )
    return count


def _ranked_cells(x: NDArray, variance: float) -> tuple[NDArray, float]:
    span = math.sqrt(12)  # of a uniform variable with unit variance
    count = _cell_count(span, variance)
    return rank_bins(x, count), span / count


def _clipped_cells(x: NDArray, variance: float) -> tuple[NDArray, float]:
    x = unit_range(x)[0]
    extreme = min(20, len(x) // 20)
    low, high = np.partition(x, [extreme, len(x) - 1 - extreme])[[extreme, -1 - extreme]]
    if low == high:
        return np.zeros(len(x), np.intp), math.sqrt(variance)
    x = (np.clip(x, low, high) - low) / (high - low)
    span = 1 / x.std()
    count = _cell_count(span, variance)
    return np.rint(x * count).astype(np.intp), span / count


@functools.lru_cache(maxsize=8)  # Ranks without ties fill the cells alike in every window.
def _smoothing_table(counts: bytes, step: float, variance: float) -> NDArray:
    """(A - m) / sqrt(m), where A is the chance of moving from a cell to a node and m its mean.

    The squared norm of two such maps' cross-covariance is the chi-square divergence of the
    smoothed joint density from the product of its marginals.
    """
    share = np.frombuffer(counts, np.intp).astype(float)
    share /= share.sum()
    if np.count_nonzero(share) == 1:
        return np.zeros((len(share), 1))
    width = math.sqrt(variance)
    centres = step * np.arange(len(share))
    nodes = width * (np.arange(math.ceil(centres[-1] / width) + 9) - 4.0)
    nodes -= (nodes[0] + nodes[-1] - centres[-1]) / 2
    # Rounding to a cell has already added step² / 12 of variance.
    exponent = (centres[:, None] - nodes) ** 2 / (2 * (variance - step**2 / 12))
    moves = np.exp(-np.minimum(exponent, 100))
    moves /= moves.sum(axis=1, keepdims=True)
    mean = share @ moves
    keep = mean > 1e-14
    return np.ascontiguousarray((moves - mean)[:, keep] / np.sqrt(mean[keep]))


@functools.lru_cache(maxsize=8)
def _principal_table(counts: bytes, step: float, variance: float) -> NDArray:
    table = _smoothing_table(counts, step, variance)
    share = np.frombuffer(counts, np.intp)
    powers, axes = np.linalg.eigh((table.T * (share / share.sum())) @ table)
    keep = np.flatnonzero(powers > 1e-4)[::-1]
    return table @ axes[:, keep] / np.sqrt(powers[keep])


@functools.cache
def _polar_table(radial: int, harmonics: int) -> NDArray:
    """The features of each ring and sector, orthonormal for circular samples."""
    k, m = np.arange(radial + 1), np.arange(1, harmonics + 1)
    rings = np.cos(np.outer(np.pi * (np.arange(_RINGS) + 0.5) / _RINGS, k))
    angles = np.outer(2 * np.pi * np.arange(_SECTORS) / _SECTORS, m)
    sectors = np.column_stack([np.ones(_SECTORS), np.cos(angles), np.sin(angles)])
    table = np.kron(rings, sectors)[:, 1:]
    return table / table.std(axis=0)
