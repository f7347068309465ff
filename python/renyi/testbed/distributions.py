"""Real samples whose entropy or dependence is known. A sweep varies their fields."""

import functools
import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator

from ._checks import require_choice, require_within
from .scenarios import Scenario, Trials

__all__ = ["Density", "MixturePair", "Relation"]

_WEIGHTS, _MEANS, _VARIANCES = np.array([[0.5, 0.2, 0.3], [-1.5, 0, 1.5], [0.3, 0.1, 0.3]])


def _mixture(rng: Generator, shape: tuple[int, int]) -> Any:
    which = rng.choice(3, shape, p=_WEIGHTS)
    return rng.normal(_MEANS[which], np.sqrt(_VARIANCES[which]))


def _normal(x: Any, variance: Any) -> Any:
    return np.exp(-(x**2) / (2 * variance)) / np.sqrt(2 * np.pi * variance)


_OVERLAPS = _normal(_MEANS[:, None] - _MEANS, _VARIANCES[:, None] + _VARIANCES)
# Each shape's sampler, and the integral of its squared density.
_DENSITIES: dict[str, tuple[Any, float]] = {
    "gaussian": (Generator.standard_normal, 1 / math.sqrt(4 * math.pi)),
    "mixture": (_mixture, _WEIGHTS @ _OVERLAPS @ _WEIGHTS),
    "student": (lambda rng, shape: rng.standard_t(3, shape), 5 / (4 * math.pi * math.sqrt(3))),
    "pareto": (lambda rng, shape: 1 + rng.pareto(3, shape), 9 / 7),
    "uniform": (Generator.random, 1.0),
}

_RELATIONS: dict[str, Any] = {
    "linear": lambda t, a, b: (t, t + b),
    "quadratic": lambda t, a, b: (t, 2 * t**2 + b),
    "sine": lambda t, a, b: (t, np.sin(2 * np.pi * t) + b),
    "circle": lambda t, a, b: (4 * np.cos(np.pi * t) + a, 4 * np.sin(np.pi * t) + b),
    "cross": lambda t, a, b: (t, 3 * t * np.sign(a) + b),
}


@dataclass(frozen=True)
class Density(Scenario):
    """Samples scaled to a Rényi-2 entropy of `entropy` nats.

    `shape` is "gaussian", "mixture" (the thesis's Figure 4.6), "student" (3 degrees of freedom),
    "pareto" (index 3) or "uniform".
    """

    quantity: ClassVar[str] = "entropy"
    shape: str = "mixture"
    entropy: float = 1.5
    n: int = 1000

    def __post_init__(self) -> None:
        self._check()
        require_choice("shape", self.shape, _DENSITIES)
        require_within("entropy", self.entropy, -100, 100)

    def draw(self, rng: Generator, trials: int) -> Trials:
        sample, potential = _DENSITIES[self.shape]
        scale = potential * math.exp(self.entropy)
        return Trials((scale * sample(rng, (trials, self.n)),), self.entropy)


@dataclass(frozen=True)
class MixturePair(Scenario):
    """The thesis's (4.146): uncorrelated pairs of unit variance with this squared-loss information.

    `separation` is its λ: 0 gives a cross of two Gaussians, and 0.9 four clusters.
    """

    quantity: ClassVar[str] = "smi"
    smi: float = 0.1
    separation: float = 0.9
    n: int = 1000

    def __post_init__(self) -> None:
        self._check()
        require_within("smi", self.smi, 0, 3)
        require_within("separation", self.separation, 0, 0.9)

    def draw(self, rng: Generator, trials: int) -> Trials:
        share, apart = _shared_power(self.smi, self.separation), self.separation
        common, *noises = rng.standard_normal((3, trials, self.n))
        pair = (
            rng.choice([-1, 1], common.shape) * (side * apart**0.5 + common * (1 - apart) ** 0.5)
            * share**0.5
            + noise * (1 - share) ** 0.5
            for side, noise in zip((-1, 1), noises, strict=True)
        )  # fmt: skip
        return Trials(tuple(pair), self.smi)


@functools.cache
def _shared_power(smi: float, separation: float) -> float:
    """The thesis's rho that gives this SMI, by integrating f(x, y)² / (f(x) f(y)) on a grid."""
    from scipy.optimize import brentq

    def excess(rho: float) -> float:
        mean, variance = math.sqrt(separation * rho), 1 - separation * rho
        covariance = (1 - separation) * rho
        # The ratio decays far more slowly along the diagonals than the densities do.
        reach = min(6 / math.sqrt(1 - covariance / variance), 24) * math.sqrt(variance) + mean
        x, step = np.linspace(-reach, reach, 601, retstep=True)
        marginal = (_normal(x - mean, variance) + _normal(x + mean, variance)) / 2
        given = covariance / variance * (x[:, None] + mean) + mean
        one = _normal(x[:, None] + mean, variance)
        one = one * _normal(x - given, variance - covariance**2 / variance)
        joint = (one + one[::-1] + one[:, ::-1] + one[::-1, ::-1]) / 4
        return float(np.sum((joint / marginal) * (joint / marginal[:, None])) * step**2) - 1 - smi

    return brentq(excess, 0, 0.999, xtol=1e-9) if smi > 1e-9 else 0.0


@dataclass(frozen=True)
class Relation(Scenario):
    """Two real variables tied by a curve, in Gaussian noise of standard deviation `noise`.

    `shape` is "linear", "quadratic", "sine", "circle" or "cross". Measures of dependence have no
    common truth, so a sweep reports their power: how often each passes the 95% point of its own
    values on independent pairs.
    """

    quantity: ClassVar[str] = "dependence"
    shape: str = "quadratic"
    noise: float = 2.0
    n: int = 200

    def __post_init__(self) -> None:
        self._check()
        require_choice("shape", self.shape, _RELATIONS)
        require_within("noise", self.noise, 1e-6)

    def draw(self, rng: Generator, trials: int) -> Trials:
        shape = trials, self.n
        noises = self.noise * rng.standard_normal((2, *shape))
        return Trials(_RELATIONS[self.shape](rng.uniform(-1, 1, shape), *noises), math.nan)
