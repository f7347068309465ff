"""Signals whose SNR, variance or coherence is known. A sweep varies their fields."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from . import channels
from ._alphabet import Alphabet
from ._checks import require_count, require_switch, require_within
from .bounds import snr_bound
from .channels import Chain, Channel, Drawn

__all__ = ["Antennas", "Link", "Noise", "Scenario", "Trials"]

MIN_SAMPLES = 16
_NOTHING = Chain()


class Trials(NamedTuple):
    """Some independent windows, and what a perfect estimator would read from them."""

    samples: tuple[NDArray, ...]
    """An estimator's first arguments, each with one row per trial."""
    truth: Any
    """One number, or one per trial."""
    known: tuple = ()
    """Its further arguments, such as the constellation."""


class Scenario:
    """A source of trials. A subclass is a frozen dataclass with a field `n` and a `draw` method."""

    quantity: ClassVar[str] = "value"
    """What is estimated, which selects the built-in estimators."""
    n: int

    def draw(self, rng: Generator, trials: int) -> Trials:
        """`trials` windows of `n` samples."""
        raise NotImplementedError(f"{type(self).__name__} must define draw(rng, trials)")

    def bounds(self) -> dict[str, float]:
        """Least standard deviations, by column name. Errors are compared with "bound"."""
        return {}

    def _check(self) -> None:
        require_count("n", self.n, MIN_SAMPLES)
        if not isinstance(channel := getattr(self, "channel", _NOTHING), Channel):
            raise ValueError(f"channel must be a testbed.Channel, not {channel!r}")


def _used(*stages: tuple[Any, Channel]) -> Channel:
    return Chain(tuple(stage for used, stage in stages if used))


@dataclass(frozen=True)
class Link(Scenario):
    """`n` equally likely symbols at an Es/N0 of `snr_db`, one sample each.

    They pass through `Fading(doppler, k_factor)` if `doppler` is set, `CarrierOffset(offset,
    phase)`, `Drift(drift)`, `PhaseNoise(phase_noise)` and `channel`, and then gain noise and
    `Impulses(impulse_rate, impulse_db)`. Turn `noise` off where `channel` brings the noise itself.

    The truth is `snr_db`, plus the mean gain that `doppler`'s fading has in that window. The bounds
    are those of the link without impairments.
    """

    quantity: ClassVar[str] = "snr"
    constellation: Any = "qpsk"
    snr_db: float = 10.0
    n: int = 500
    offset: Drawn = 0.0
    phase: Drawn = 0.0
    drift: float = 0.0
    phase_noise: float = 0.0
    doppler: float | None = None
    k_factor: float = 0.0
    impulse_rate: float = 0.0
    impulse_db: float = 30.0
    channel: Channel = _NOTHING
    noise: bool = True

    def __post_init__(self) -> None:
        self._check()
        require_within("snr_db", self.snr_db, -30, 100)
        require_switch("noise", self.noise)
        if self.k_factor and self.doppler is None:
            raise ValueError("k_factor needs fading: set doppler too (0 for one gain per window)")
        points = Alphabet.of(self.constellation).points
        if not isinstance(self.constellation, str):  # GNU Radio's objects can't go to a worker
            object.__setattr__(self, "constellation", tuple(points.tolist()))
        self._stages()

    def _stages(self) -> tuple[Channel, Channel]:
        fading, carrier, noise, impulses = self._parts()
        return fading, carrier | noise | impulses

    def _parts(self) -> tuple[Channel, Channel, Channel, Channel]:
        """The fading, the carrier, `channel` with the noise, and the impulses."""
        fading = _NOTHING if self.doppler is None else channels.Fading(self.doppler, self.k_factor)
        carrier = _used(
            (self.offset or self.phase, channels.CarrierOffset(self.offset, self.phase)),
            (self.drift, channels.Drift(self.drift)),
            (self.phase_noise, channels.PhaseNoise(self.phase_noise)),
        )
        noise = self.channel | _used((self.noise, channels.AWGN(self.snr_db)))
        impulses = _used((self.impulse_rate, channels.Impulses(self.impulse_rate, self.impulse_db)))
        return fading, carrier, noise, impulses

    def draw(self, rng: Generator, trials: int) -> Trials:
        fading, rest = self._stages()
        sent = rng.choice(Alphabet.of(self.constellation).points, (trials, self.n))
        gain = fading.apply(np.ones(sent.shape), rng)
        truth = self.snr_db + 10 * np.log10(np.mean(abs(gain) ** 2, axis=1))
        return Trials((rest.apply(sent * gain, rng),), truth, (self.constellation,))

    def bounds(self) -> dict[str, float]:
        link = self.constellation, self.snr_db, self.n
        return {"bound": snr_bound(*link), "envelope_bound": snr_bound(*link, kind="envelope")}


@dataclass(frozen=True)
class Noise(Scenario):
    """Complex Gaussian noise of unit variance, through `channel`, `Outliers` and `Impulses`."""

    quantity: ClassVar[str] = "variance"
    n: int = 500
    outlier_rate: float = 0.0
    outlier_db: float = 20.0
    impulse_rate: float = 0.0
    impulse_db: float = 30.0
    channel: Channel = _NOTHING

    def __post_init__(self) -> None:
        self._check()
        self._stages()

    def _stages(self) -> Channel:
        outliers = channels.Outliers(self.outlier_rate, self.outlier_db)
        return self.channel | outliers | channels.Impulses(self.impulse_rate, self.impulse_db)

    def draw(self, rng: Generator, trials: int) -> Trials:
        return Trials((self._stages().apply(channels.gaussian(rng, (trials, self.n)), rng),), 1.0)

    def bounds(self) -> dict[str, float]:
        return {"bound": self.n**-0.5}


@dataclass(frozen=True)
class Antennas(Scenario):
    """Two channels of unit-power Gaussian noise whose magnitude-squared coherence is `msc`.

    A share `replacement_rate` of the pairs has the opposite correlation, as in the thesis's (5.97).
    Then come `channel`, on arrays of shape (trials, 2, n), and `Impulses`.
    """

    quantity: ClassVar[str] = "msc"
    msc: float = 0.5
    n: int = 500
    replacement_rate: float = 0.0
    impulse_rate: float = 0.0
    impulse_db: float = 30.0
    shared_impulses: bool = False
    channel: Channel = _NOTHING

    def __post_init__(self) -> None:
        self._check()
        require_within("msc", self.msc, 0, 1)
        require_switch("shared_impulses", self.shared_impulses)
        self._stages()

    def _stages(self) -> Channel:
        replacement = channels.Replacement(self.replacement_rate, -math.sqrt(self.msc))
        impulses = channels.Impulses(self.impulse_rate, self.impulse_db, self.shared_impulses)
        return replacement | self.channel | impulses

    def draw(self, rng: Generator, trials: int) -> Trials:
        clean = channels.gaussian_pair(rng, (trials, 2, self.n), math.sqrt(self.msc))
        return Trials(tuple(self._stages().apply(clean, rng).swapaxes(0, 1)), self.msc)

    def bounds(self) -> dict[str, float]:
        return {"bound": math.sqrt(2 * self.msc / self.n) * (1 - self.msc)}
