"""The estimators of the thesis's section 4.3, on the sampled characteristic function.

A sample x maps to exp(j a k x) for k = -K..K. A Gaussian taper over k stands for adding noise to
the samples, which is what regularises the estimate.
"""

import math
import operator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .features import smoothing_variance
from .samples import unit_range

MAX_ENTROPY_DIMENSION = 2**20 + 1
MAX_SMI_DIMENSION = 4097
_CHUNK = 4096
# Interpolating from six nodes 0.3 rad apart gives exp(j w x) to 4e-6.
_NODES, _NODE_RADIANS = 6, 0.3


@dataclass(frozen=True)
class KernelGrid:
    """The smoothing kernel and the grid of frequencies: the thesis's p, σ², N, k and q."""

    smoothing: float
    smoothing_variance: float | None = None
    dimension: int | None = None
    support: float = 2.5
    span: float = 6.0

    def __post_init__(self) -> None:
        for name in ("support", "span"):
            if not 0 < getattr(self, name) < math.inf:
                raise ValueError(f"{name} must be positive, not {getattr(self, name)}")
        amount = self.smoothing if self.smoothing_variance is None else self.smoothing_variance
        if not 0 <= amount < math.inf or (amount == 0 and self.dimension is None):
            raise ValueError(f"smoothing must be positive, or 0 with a dimension, not {amount}")
        if self.dimension is not None and (
            operator.index(self.dimension) < 3 or self.dimension % 2 == 0
        ):
            raise ValueError(f"dimension must be odd and at least 3, not {self.dimension}")

    def taper(self, n: int, deviation: float, limit: int) -> NDArray:
        """exp(-σ² a² k² / 2) for k below the dimension, with a = 1 / (span deviation)."""
        if self.smoothing_variance is None:
            width = math.sqrt(smoothing_variance(self.smoothing, n))
        else:
            width = math.sqrt(self.smoothing_variance) / deviation
        dimension = self.dimension or 2 * math.ceil(self.support * self.span / width) + 1
        if dimension > limit:
            raise ValueError(
                f"the dimension would be {dimension} and the limit is {limit}: "
                "raise the smoothing, or use the default method"
            )
        return np.exp(-0.5 * (width / self.span * np.arange(dimension)) ** 2)


def _standardised(x: NDArray) -> tuple[NDArray, float]:
    """`x` at zero mean and unit variance, and its standard deviation."""
    x, scale = unit_range(x)
    if (x == x[0]).all():
        return 0 * x, 0.0
    deviation = x.std(ddof=1)
    return (x - x.mean()) / deviation, float(deviation * scale)


def _characteristic(phases: NDArray, count: int) -> NDArray:
    """mean(exp(j k phases)) for k below `count`, as a product of coarse and fine powers."""
    side = math.isqrt(count - 1) + 1
    total = np.zeros((side, side), complex)
    for first in range(0, len(phases), _CHUNK):
        part = phases[first : first + _CHUNK]
        coarse, fine = (np.vander(np.exp(1j * k * part), side, True) for k in (side, 1))
        total += coarse.T @ fine
    return total.ravel()[:count] / len(phases)


def entropy(x: NDArray, grid: KernelGrid) -> float:
    """-ln of a / (2 pi) times the squared Frobenius norm of the features' Toeplitz correlation."""
    x, deviation = _standardised(x)
    if deviation == 0:
        return -math.inf
    taper = grid.taper(len(x), deviation, MAX_ENTROPY_DIMENSION)
    column = _characteristic(x / grid.span, len(taper)) * taper
    norm = 2 * (1 - np.arange(len(taper)) / len(taper)) @ abs(column) ** 2 - 1
    return math.log(2 * math.pi * grid.span / norm) + math.log(deviation)


class _Side:
    """One variable's features, as `nodes @ weights`: exponentials on a grid, interpolated."""

    def __init__(self, phases: NDArray, taper: NDArray, szego: bool) -> None:
        from scipy import linalg, sparse

        n, dimension = len(phases), len(taper)
        k = np.arange(dimension) - dimension // 2
        step = _NODE_RADIANS / k[-1]
        position = ((phases + np.pi) % (2 * np.pi) - np.pi) / step
        first = np.floor(position) - (_NODES // 2 - 1)
        offsets = np.arange(_NODES)
        gaps = position - first - offsets[:, None]
        lagrange = [
            math.prod(gaps[j] / (i - j) for j in range(_NODES) if j != i) for i in range(_NODES)
        ]
        used, rows = np.unique((first[:, None] + offsets).ravel(), return_inverse=True)
        self.weights = sparse.csr_matrix(
            (np.transpose(lagrange).ravel(), rows, _NODES * np.arange(n + 1)), (n, len(used))
        )
        nodes = np.exp(1j * step * np.outer(k, used))
        nodes -= (nodes @ np.ravel(self.weights.mean(axis=0)))[:, None]
        nodes *= taper[abs(k), None]

        column = _characteristic(phases, dimension) * taper
        if szego:  # A large Toeplitz matrix is nearly diagonal in the Fourier basis.
            powers = 2 * np.fft.fft(column * (1 - np.arange(dimension) / dimension)).real - 1
            nodes = np.fft.fft(nodes, axis=0, norm="ortho")
        else:
            powers, axes = np.linalg.eigh(linalg.toeplitz(column))
        # The matrix is singular wherever the period holds no samples.
        keep = powers > 1e-10 * powers.max()
        nodes = nodes[keep] if szego else axes[:, keep].conj().T @ nodes
        self.nodes = nodes / np.sqrt(powers[keep, None])


def coherence_matrices(
    x: NDArray, y: NDArray, grid: KernelGrid, shifts: tuple[int, ...] = (0,), szego: bool = False
) -> list[NDArray]:
    """Rx^(-1/2) Cxy Ry^(-1/2), up to unitary factors, for each circular shift of `y`."""
    (x, x_deviation), (y, y_deviation) = _standardised(x), _standardised(y)
    if x_deviation == 0 or y_deviation == 0:
        return [np.zeros((1, 1)) for _ in shifts]
    deviation = max(x_deviation, y_deviation)
    if grid.smoothing_variance is not None:  # One noise in input units serves both.
        x, y = x * (x_deviation / deviation), y * (y_deviation / deviation)
    n = len(x)
    taper = grid.taper(n, deviation, MAX_SMI_DIMENSION)
    left, right = (_Side(z / grid.span, taper, szego) for z in (x, y))
    joints = (left.weights.T @ right.weights[np.roll(np.arange(n), shift)] for shift in shifts)
    return [left.nodes @ (joint @ right.nodes.conj().T) / n for joint in joints]
