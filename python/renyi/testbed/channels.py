"""Impairments that compose with `|`. Time is the last axis, and each row is impaired on its own.

Levels in dB are relative to unit power, which is the power of every scenario's signal.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from ._checks import require_within

__all__ = [
    "AWGN",
    "CarrierOffset",
    "Chain",
    "Channel",
    "Drift",
    "Fading",
    "Impulses",
    "Outliers",
    "PhaseNoise",
    "Replacement",
]

Drawn = float | tuple[float, float] | str
_MAX_DB = 200
_PATHS = 32


def gaussian(rng: Generator, shape: tuple[int, ...], power: float = 1.0) -> NDArray:
    """Circular complex Gaussian noise."""
    return rng.standard_normal((*shape, 2)).view(complex)[..., 0] * math.sqrt(power / 2)


def gaussian_pair(rng: Generator, shape: tuple[int, ...], correlation: float) -> NDArray:
    """Two channels of unit-power noise, of shape (..., 2, n)."""
    pair = gaussian(rng, shape)
    pair[..., 1, :] *= math.sqrt(1 - correlation**2)
    pair[..., 1, :] += correlation * pair[..., 0, :]
    return pair


def span(name: str, value: Drawn, half: float = math.pi) -> tuple[float, float]:
    """The range of a number, of a pair (low, high), or of "any", which is `half` either way."""
    ends: Any = value if isinstance(value, tuple) and len(value) == 2 else (value, value)
    ends = (-half, half) if value == "any" else ends
    require_within(f"{name}, unless 'any',", ends[0])
    require_within(f"the upper end of {name}", ends[1], ends[0])
    return ends


class Channel:
    """An impairment. Subclasses fill in `apply`, and draw all their randomness from `rng`.

    >>> channel = CarrierOffset(0.01) | AWGN(snr_db=20)
    >>> np.array_equal(channel(np.ones(100), seed=1), channel(np.ones(100), seed=1))
    True
    """

    def apply(self, x: NDArray, rng: Generator) -> NDArray:
        """The impaired copy of `x`."""
        raise NotImplementedError(f"{type(self).__name__} must define apply(x, rng)")

    def __call__(self, x: ArrayLike, seed: Any = None) -> NDArray:
        """`x` impaired. `seed` is anything that `numpy.random.default_rng` takes."""
        if np.ndim(x) == 0:
            raise ValueError("x must be an array of samples, not one number")
        return self.apply(np.asarray(x), np.random.default_rng(seed))

    def __or__(self, other: "Channel") -> "Chain":
        return Chain((self, other)) if isinstance(other, Channel) else NotImplemented


@dataclass(frozen=True)
class Chain(Channel):
    """Channels one after another. With none, it changes nothing."""

    stages: tuple[Channel, ...] = ()

    def apply(self, x: NDArray, rng: Generator) -> NDArray:
        for stage in self.stages:
            x = stage.apply(x, rng)
        return x


@dataclass(frozen=True)
class AWGN(Channel):
    """White Gaussian noise, `snr_db` below unit power."""

    snr_db: float

    def __post_init__(self) -> None:
        require_within("snr_db", self.snr_db, -_MAX_DB, _MAX_DB)

    def apply(self, x: NDArray, rng: Generator) -> NDArray:
        return x + gaussian(rng, x.shape, 10 ** (-self.snr_db / 10))


@dataclass(frozen=True)
class CarrierOffset(Channel):
    """A frequency `offset` in cycles per sample, and a starting `phase` in radians.

    Either may be a pair (low, high) or "any", to draw it uniformly for each row.
    """

    offset: Drawn = 0.0
    phase: Drawn = 0.0

    def __post_init__(self) -> None:
        self._ranges()

    def _ranges(self) -> list[tuple[float, float]]:
        return [span("offset", self.offset, 0.5), span("phase", self.phase)]

    def apply(self, x: NDArray, rng: Generator) -> NDArray:
        offset, phase = (rng.uniform(*ends, (*x.shape[:-1], 1)) for ends in self._ranges())
        return x * np.exp(1j * (2 * np.pi * offset * np.arange(x.shape[-1]) + phase))


@dataclass(frozen=True)
class Drift(Channel):
    """A frequency that starts at 0 and rises by `rate` cycles per sample with each sample."""

    rate: float

    def __post_init__(self) -> None:
        require_within("the drift", self.rate)

    def apply(self, x: NDArray, rng: Generator) -> NDArray:
        return x * np.exp(1j * np.pi * self.rate * np.arange(x.shape[-1]) ** 2)


@dataclass(frozen=True)
class PhaseNoise(Channel):
    """A random walk of the phase, by `step` radians RMS per sample."""

    step: float

    def __post_init__(self) -> None:
        require_within("the phase noise", self.step, 0)

    def apply(self, x: NDArray, rng: Generator) -> NDArray:
        return x * np.exp(1j * self.step * rng.standard_normal(x.shape).cumsum(axis=-1))


@dataclass(frozen=True)
class Fading(Channel):
    """Flat fading of unit mean power, with Clarke's spectrum up to `doppler` cycles per sample.

    `k_factor` is the direct path's power over the scattered power: 0 is Rayleigh fading. With no
    Doppler, each row has one constant gain.
    """

    doppler: float = 0.0
    k_factor: float = 0.0

    def __post_init__(self) -> None:
        require_within("doppler", self.doppler, 0, 0.5)
        require_within("k_factor", self.k_factor, 0)

    def apply(self, x: NDArray, rng: Generator) -> NDArray:
        rows, time = (*x.shape[:-1], 1), np.arange(x.shape[-1])
        gain = np.full(x.shape, math.sqrt(self.k_factor), complex)
        for path in range(_PATHS):
            shift = self.doppler * np.cos(np.pi * (path + rng.random(rows)) / _PATHS)
            gain += gaussian(rng, rows, 1 / _PATHS) * np.exp(2j * np.pi * shift * time)
        return x * gain / math.sqrt(1 + self.k_factor)


@dataclass(frozen=True)
class _Contamination(Channel):
    rate: float

    def __post_init__(self) -> None:
        require_within(f"the rate of {type(self).__name__.lower()}", self.rate, 0, 1)
        require_within("level_db", getattr(self, "level_db", 0), -_MAX_DB, _MAX_DB)

    def _hits(self, shape: tuple[int, ...], rng: Generator) -> NDArray:
        return rng.random(shape) < self.rate


@dataclass(frozen=True)
class Impulses(_Contamination):
    """Gaussian impulses of power `level_db` on a share `rate` of the samples.

    With `shared`, `x` is (..., channels, n) and the same impulses reach every channel.
    """

    level_db: float = 30.0
    shared: bool = False

    def apply(self, x: NDArray, rng: Generator) -> NDArray:
        if self.shared and x.ndim < 2:
            raise ValueError("shared impulses need x of shape (..., channels, n)")
        shape = (*x.shape[:-2], 1, x.shape[-1]) if self.shared else x.shape
        return x + self._hits(shape, rng) * gaussian(rng, shape, 10 ** (self.level_db / 10))


@dataclass(frozen=True)
class Outliers(_Contamination):
    """The thesis's (5.50): a share `rate` of the samples gains one of a few fixed values.

    Those are `values`, equally likely, times the amplitude of `level_db`.
    """

    level_db: float = 20.0
    values: tuple[complex, ...] = (1, -1)

    def apply(self, x: NDArray, rng: Generator) -> NDArray:
        added = rng.choice(self.values, x.shape) * 10 ** (self.level_db / 20)
        return x + self._hits(x.shape, rng) * added


@dataclass(frozen=True)
class Replacement(_Contamination):
    """The thesis's (5.96): unit-power noise of this `correlation` replaces a share of the pairs.

    `x` is (..., 2, n). Neither channel alone shows which samples were replaced.
    """

    correlation: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_within("correlation", self.correlation, -1, 1)

    def apply(self, x: NDArray, rng: Generator) -> NDArray:
        if x.shape[-2:-1] != (2,):
            raise ValueError(f"replacement needs x of shape (..., 2, n), not {x.shape}")
        hits = self._hits((*x.shape[:-2], 1, x.shape[-1]), rng)
        return np.where(hits, gaussian_pair(rng, x.shape, self.correlation), x)
