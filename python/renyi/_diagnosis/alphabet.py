"""A constellation's points, and which of them are neighbours."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._fft import power

_CELLS = 256
"""Each way, in the table of nearest points."""
_MOST_NEIGHBOURS = 8


class Alphabet:
    """Points at unit mean power."""

    def __init__(self, points: ArrayLike, shares: ArrayLike = ()) -> None:
        given = np.asarray(points, complex)
        weights = np.asarray(shares, float) if np.size(shares) else np.ones(len(given))
        self.shares = weights[weights > 0] / weights.sum()
        given = given[weights > 0]
        self.points = (given / np.sqrt(self.shares @ power(given))).astype(np.complex64)
        self.bits = float(-self.shares @ np.log2(self.shares))
        self._reach = 1.001 * float(abs(self.points).max())

    @cached_property
    def _table(self) -> NDArray[np.intp]:
        from scipy.spatial import KDTree

        axis = (np.arange(_CELLS) + 0.5) * (2 * self._reach / _CELLS) - self._reach
        cells = np.stack(np.meshgrid(axis, axis, indexing="ij"), axis=-1).reshape(-1, 2)
        return KDTree(np.c_[self.points.real, self.points.imag]).query(cells)[1]

    def nearest(self, values: NDArray[np.complex64]) -> NDArray[np.intp]:
        """The index of each value's nearest point, for finite values among the points."""
        places = (values.view(np.float32) + np.float32(self._reach)) * np.float32(
            _CELLS / 2 / self._reach
        )
        cells = places.clip(0, _CELLS - 1).astype(np.int32)
        return self._table.take(cells[::2] * _CELLS + cells[1::2])

    @cached_property
    def steps(self) -> NDArray[np.complex64]:
        """From each point to those that share a border with it, in a row padded with zeros."""
        steps = self.points - self.points[:, None]
        near = np.take_along_axis(steps, abs(steps).argsort()[:, 1 : _MOST_NEIGHBOURS + 1], axis=1)
        # Gabriel's rule: no other point lies in the circle that has the step as its diameter.
        others = abs(near[:, None, :] - near[:, :, None] / 2) + 9 * np.eye(near.shape[1])
        borders = others.min(axis=2) > 1.01 * abs(near) / 2
        first = np.argsort(~borders, kind="stable")[:, : borders.sum(axis=1).max()]
        return np.take_along_axis(near * borders, first, axis=1)

    def drawn(
        self, means: NDArray[np.complex64], rng: np.random.Generator
    ) -> NDArray[np.complex64]:
        """Points drawn at random, so that on average they are these soft decisions.

        Hard decisions would hide the largest errors. Drawn ones err as often as the true ones do.
        """
        index = self.nearest(means)
        sent = self.points.take(index)
        rest = means - sent
        unsure = np.flatnonzero(power(rest) > 1e-6 * power(self.steps).max())
        steps, rest, rows = self.steps[index[unsure]], rest[unsure], np.arange(len(unsure))
        for _ in range(2):  # One neighbour along I and one along Q, or their like.
            chances = (rest[:, None] * steps.conj()).real / (power(steps) + np.float32(1e-12))
            best = chances.argmax(axis=1)
            step, chance = steps[rows, best], np.maximum(chances[rows, best], 0)
            sent[unsure] += step * (rng.random(len(unsure), np.float32) < chance)
            rest = rest - step * chance
        sent[unsure] = self.points.take(self.nearest(sent[unsure]))
        return sent
