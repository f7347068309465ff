"""Channels that are set by their level in dBc: the error's power over the wanted signal's.

The levels hold for a white signal of unit power. A phase or frequency may be a number, a pair
(low, high) or "any", to draw it for each row. Filters treat each row as one period of a signal.
"""

import cmath
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ._alphabet import Alphabet
from ._checks import require_count, require_within
from .channels import CarrierOffset, Channel, Drawn, Fading, span

__all__ = [
    "AllPass",
    "Compression",
    "Echo",
    "IQImbalance",
    "Interferer",
    "PhaseJitter",
    "SlowFade",
    "Tone",
]

# Past 100 dB either way, one of the two signals is lost in single precision's rounding.
_MAX_DBC = 100
# A relative spread of power below this is the rounding of a constant envelope.
_CONSTANT_ENVELOPE = 1e-5
# The amplifier's drive is sought among these multiples of what its cubic term alone would need.
_DRIVES = 2.0 ** np.arange(-2, 2.1, 0.5)


@dataclass(frozen=True)
class _Impairment(Channel):
    level_db: float

    def __post_init__(self) -> None:
        require_within(f"the level of {type(self).__name__}", self.level_db, -_MAX_DBC, _MAX_DBC)
        span("phase", getattr(self, "phase", 0.0))
        span("frequency", getattr(self, "frequency", 0.0))

    @property
    def _power(self) -> float:
        return 10 ** (self.level_db / 10)


def _phasors(phase: Drawn, x: NDArray, rng: Generator) -> NDArray:
    return np.exp(1j * rng.uniform(*span("phase", phase), (*x.shape[:-1], 1)))


@dataclass(frozen=True)
class Echo(_Impairment):
    """A copy of the signal, `delay` whole samples late and turned by `phase` radians."""

    delay: int = 1
    phase: Drawn = "any"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count("the echo's delay", self.delay, 1)

    def apply(self, x: NDArray, rng: Generator) -> NDArray:
        if self.delay >= x.shape[-1]:
            raise ValueError(f"an echo {self.delay} samples late needs more samples than that")
        gain = math.sqrt(self._power) * _phasors(self.phase, x, rng)
        return x + gain * np.roll(x, self.delay, axis=-1)


@dataclass(frozen=True)
class AllPass(_Impairment):
    """Intersymbol interference that leaves the spectrum flat, from one pole at angle `phase`."""

    phase: Drawn = "any"

    def apply(self, x: NDArray, rng: Generator) -> NDArray:
        # (1 - conj(p) z) / (1 - p / z) has unit energy, and a main tap of 1 - |p|².
        pole = math.sqrt(1 - (1 + self._power) ** -0.5) * _phasors(self.phase, x, rng)
        below = 1 - pole * np.exp(-2j * np.pi * np.fft.fftfreq(x.shape[-1], 1.0))
        return np.fft.ifft(np.fft.fft(x) * below.conj() / below)


@dataclass(frozen=True)
class IQImbalance(_Impairment):
    """The signal's mirror image. A `phase` of 0 is an error of gain, and π/2 one of quadrature.

    Before a `CarrierOffset` it is the transmitter's, and after the noise it is the receiver's.
    """

    phase: Drawn = "any"

    def apply(self, x: NDArray, rng: Generator) -> NDArray:
        return x + math.sqrt(self._power) * _phasors(self.phase, x, rng) * x.conj()


@dataclass(frozen=True)
class Compression(_Impairment):
    """An amplifier of gain exp(-b |x|²), driven until each row's distortion is at `level_db`.

    `am_pm` is the angle of b: 0 is AM/AM alone, and ±π/2 is AM/PM alone. The output falls past
    saturation, as a travelling-wave tube's does. Its wanted part keeps the input's power and phase.
    A constant envelope can't be distorted, and passes unchanged.
    """

    am_pm: float = math.pi / 4

    def __post_init__(self) -> None:
        super().__post_init__()
        require_within("am_pm", self.am_pm, -math.pi / 2, math.pi / 2)

    def apply(self, x: NDArray, rng: Generator) -> NDArray:
        return x * np.apply_along_axis(self._gain, -1, abs(x).astype(float) ** 2)

    def _gain(self, power: NDArray) -> NDArray:
        from scipy.optimize import brentq

        if not np.isfinite(power).all():
            raise ValueError("compression needs finite samples")
        if not power.any():
            return np.ones(len(power), complex)
        shares = power / power.sum()
        excess = power / (shares @ power) - 1
        spread = math.sqrt(shares @ excess**2)
        if spread < _CONSTANT_ENVELOPE:
            return np.ones(len(power), complex)
        exponent = -cmath.rect(math.sqrt(self._power) / spread, self.am_pm) * excess
        exponent -= exponent.real.max()

        def gain(drive: float) -> NDArray:
            raw = np.exp(drive * exponent)
            return raw / (shares @ raw)

        def surplus(drive: float) -> float:
            return shares @ abs(gain(drive) - 1) ** 2 / self._power - 1

        enough = next((drive for drive in _DRIVES if surplus(drive) > 0), None)
        if enough is None:
            raise ValueError(f"compression can't distort this signal by {self.level_db:g} dBc")
        return gain(brentq(surplus, 0, enough))


@dataclass(frozen=True)
class Tone(_Impairment):
    """An unmodulated carrier at `frequency` cycles per sample."""

    frequency: Drawn = "any"

    def apply(self, x: NDArray, rng: Generator) -> NDArray:
        steady = np.full(x.shape, math.sqrt(self._power))
        return x + CarrierOffset(self.frequency, "any").apply(steady, rng)


@dataclass(frozen=True)
class Interferer(_Impairment):
    """Another carrier at `frequency` cycles per sample, with one symbol of its own per sample."""

    frequency: Drawn = "any"
    constellation: Any = "qpsk"

    def __post_init__(self) -> None:
        super().__post_init__()
        Alphabet.of(self.constellation)

    def apply(self, x: NDArray, rng: Generator) -> NDArray:
        sent = math.sqrt(self._power) * rng.choice(Alphabet.of(self.constellation).points, x.shape)
        return x + CarrierOffset(self.frequency, "any").apply(sent, rng)


@dataclass(frozen=True)
class PhaseJitter(_Impairment):
    """Phase noise too fast for any loop: Gaussian, and independent from sample to sample."""

    def apply(self, x: NDArray, rng: Generator) -> NDArray:
        # A variance v leaves exp(-v) of the power coherent, so the level is exp(v) - 1.
        return x * np.exp(1j * rng.normal(0, math.sqrt(math.log1p(self._power)), x.shape))


@dataclass(frozen=True)
class SlowFade(_Impairment):
    """Rice fading whose scattered paths are at `level_db`, and turn by up to `cycles` per row."""

    cycles: float = 2.0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_within("the fade's cycles", self.cycles, 0)

    def apply(self, x: NDArray, rng: Generator) -> NDArray:
        require_within("the fade's cycles", self.cycles, 0, x.shape[-1] / 2)
        return Fading(self.cycles / x.shape[-1], 1 / self._power).apply(x, rng)
