"""A constellation as the bounds and rivals need it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._constellations import VARIANTS, Weighted, weighted
from .._constellations import constellation as named


@dataclass(frozen=True)
class Alphabet:
    """Points at unit mean power with their probabilities. It is hashable, to key cached tables."""

    listed: tuple[tuple[complex, float], ...]

    @classmethod
    def of(cls, constellation: Any, probabilities: ArrayLike | None = None) -> "Alphabet":
        """From any form of one constellation that `renyi.snr` takes."""
        given = weighted(constellation, probabilities)
        if isinstance(given, str):
            if "," in given or given.strip().lower() == "auto":
                raise ValueError(f"the testbed needs one constellation, not the choice {given!r}")
            given = Weighted(named(VARIANTS.get(given.lower(), given)).tolist(), [], given)
        points = np.array(given.points, complex)
        shares = np.array(given.probabilities or np.ones(len(points)))
        if shares.shape != points.shape:
            raise ValueError(f"there are {len(points)} points but {len(shares)} probabilities")
        if not (np.isfinite(shares).all() and (shares >= 0).all()):
            raise ValueError("probabilities must be finite and not negative")
        points, shares = points[shares > 0], shares[shares > 0]
        if not np.isfinite(points).all() or len(set(points)) < 2:
            raise ValueError("a constellation needs at least two distinct, finite points")
        points, shares = points / abs(points).max(), shares / shares.sum()
        points /= np.sqrt(shares @ abs(points) ** 2)
        return cls(tuple(zip(points.tolist(), shares.tolist(), strict=True)))

    @property
    def points(self) -> NDArray:
        return np.array([point for point, _ in self.listed])

    @property
    def shares(self) -> NDArray:
        return np.array([share for _, share in self.listed])

    def rings(self) -> tuple[NDArray, NDArray]:
        """The distinct radii, and the probability of each."""
        return _merged(abs(self.points), self.shares)

    def gaps(self) -> tuple[NDArray, NDArray]:
        """The distinct squared distances between two random points, and the probability of each."""
        points, shares = self.points, self.shares
        return _merged(abs(points[:, None] - points) ** 2, np.outer(shares, shares))


def _merged(values: NDArray, shares: NDArray) -> tuple[NDArray, NDArray]:
    _, first, which = np.unique(values.ravel().round(9), return_index=True, return_inverse=True)
    return values.ravel()[first], np.bincount(which, shares.ravel())


def rice_density(r: NDArray, radius: NDArray, noise_power: float) -> NDArray:
    """The density of the magnitude of a point at `radius` plus complex Gaussian noise."""
    from scipy.special import i0e

    bump = np.exp(-((r - radius) ** 2) / noise_power)
    return 2 * r / noise_power * bump * i0e(2 * r * radius / noise_power)
