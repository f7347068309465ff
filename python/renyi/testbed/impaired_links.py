"""Links with impairments, whose truth is what a receiver that knew the data would measure."""

import dataclasses
import functools
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from . import impairments
from ._alphabet import Alphabet
from ._checks import require_choice
from .channels import Chain, Channel
from .scenarios import Link, Scenario, Trials

__all__ = ["IMPAIRMENTS", "ImpairedLink", "RandomLinks", "working_snr_db"]

IMPAIRMENTS = (
    "echo",
    "all_pass",
    "tx_iq",
    "rx_iq",
    "compression",
    "tone",
    "interferer",
    "jitter",
    "fade",
    "impulse",
)
"""What `RandomLinks` draws from. Each name with `_db` is a parameter of `ImpairedLink`."""

# With one to four neighbours to a point, 1.5 to 6% of symbols are then wrong, which a code mends.
_NEIGHBOUR_ERROR_RATE = 0.015
_MARGINS_DB = (0, 15)
_LEVELS_DBC = (-28, -9)
_ECHO_DELAYS = (1, 8)
_FADE_CYCLES = (0.5, 3)
_IMPULSE_RATES = (0.001, 0.01)


def working_snr_db(constellation: Any) -> float:
    """The Es/N0 at which noise carries 1.5% of symbols over halfway to their nearest neighbour.

    >>> [round(working_snr_db(name)) for name in ("bpsk", "qpsk", "8psk", "16qam", "256qam")]
    [4, 7, 12, 14, 26]
    """
    return _working_snr_db(Alphabet.of(constellation))


@functools.lru_cache
def _working_snr_db(alphabet: Alphabet) -> float:
    from scipy.optimize import brentq
    from scipy.special import erfc

    distances = abs(alphabet.points[:, None] - alphabet.points)
    halfway = np.min(distances, axis=1, where=distances > 0, initial=np.inf) / 2

    def surplus(snr_db: float) -> float:
        return alphabet.shares @ erfc(halfway * 10 ** (snr_db / 20)) / 2 - _NEIGHBOUR_ERROR_RATE

    return brentq(surplus, -30, 400)


def known_data_snr_db(x: NDArray, wanted: NDArray) -> NDArray:
    """Each row's SNR, once a constant gain on `wanted` and a DC offset are fitted."""
    x, centred = (rows - rows.mean(axis=-1, keepdims=True) for rows in (x, wanted))
    gain = np.sum(x * centred.conj(), axis=-1) / np.sum(abs(centred) ** 2, axis=-1)
    error = np.sum(abs(x - gain[..., None] * centred) ** 2, axis=-1) / (x.shape[-1] - 2)
    return 10 * np.log10(abs(gain) ** 2 * np.mean(abs(wanted) ** 2, axis=-1) / error)


def _chain(*stages: tuple) -> Channel:
    """Each stage is a class, its level and its further arguments. A level of None leaves it out."""
    return Chain(tuple(make(level, *rest) for make, level, *rest in stages if level is not None))


@dataclass(frozen=True)
class ImpairedLink(Link):
    """A `Link` with further impairments, each at a level in dBc or None. `snr_db` sets the noise.

    The symbols meet `Compression`, `IQImbalance`, `AllPass`, `Echo` and `PhaseJitter`; then the
    gain track, which is `SlowFade` with the link's fading and carrier; then `Tone`, `Interferer`,
    `channel`, the noise, the receiver's `IQImbalance` and the impulses.

    The truth is each window's own SNR, from the sent symbols and the true gain track. It sets aside
    that track, DC and the impulses, and counts all else as noise, whatever `channel` does included.
    """

    echo_db: float | None = None
    echo_delay: int = 1
    all_pass_db: float | None = None
    tx_iq_db: float | None = None
    rx_iq_db: float | None = None
    compression_db: float | None = None
    am_pm: float = impairments.Compression.am_pm
    tone_db: float | None = None
    interferer_db: float | None = None
    jitter_db: float | None = None
    fade_db: float | None = None
    fade_cycles: float = impairments.SlowFade.cycles

    def __post_init__(self) -> None:
        super().__post_init__()
        self._path()

    @property
    def levels(self) -> dict[str, float]:
        """The mean level in dBc of each of the `IMPAIRMENTS` that this link has."""
        levels = {name: getattr(self, f"{name}_db") for name in IMPAIRMENTS}
        rate = self.impulse_rate
        levels["impulse"] = self.impulse_db + 10 * math.log10(rate) if rate else None
        return {name: level for name, level in levels.items() if level is not None}

    def _path(self) -> tuple[Channel, Channel, Channel, Channel]:
        """What comes before the gain track, the track, what comes after it, and the impulses."""
        fading, carrier, noise, impulses = self._parts()
        before = _chain(
            (impairments.Compression, self.compression_db, self.am_pm),
            (impairments.IQImbalance, self.tx_iq_db),
            (impairments.AllPass, self.all_pass_db),
            (impairments.Echo, self.echo_db, self.echo_delay),
            (impairments.PhaseJitter, self.jitter_db),
        )
        track = _chain((impairments.SlowFade, self.fade_db, self.fade_cycles)) | fading | carrier
        added = _chain(
            (impairments.Tone, self.tone_db), (impairments.Interferer, self.interferer_db)
        )
        receiver = _chain((impairments.IQImbalance, self.rx_iq_db))
        return before, track, added | noise | receiver, impulses

    def draw(self, rng: Generator, trials: int) -> Trials:
        before, track, after, impulses = self._path()
        sent = rng.choice(Alphabet.of(self.constellation).points, (trials, self.n))
        gain = track.apply(np.ones(sent.shape), rng)
        x = after.apply(gain * before.apply(sent, rng), rng)
        truth = known_data_snr_db(x, gain * sent)
        return Trials((impulses.apply(x, rng),), truth, (self.constellation,))


def widened(scenario: Any, names: Iterable[str]) -> Any:
    """`scenario`, or for a `Link` that lacks one of these parameters, an `ImpairedLink`."""
    if {field.name for field in dataclasses.fields(Link)}.issuperset(names):
        return scenario
    if type(scenario) is Link:
        return ImpairedLink(**vars(scenario))
    return ImpairedLink if scenario is Link else scenario


@dataclass(frozen=True)
class RandomLinks(Scenario):
    """A new `ImpairedLink` for each window, with one or two of the `IMPAIRMENTS`.

    Their levels are from -28 to -9 dBc, and the noise alone would leave an SNR from
    `working_snr_db` to 15 dB above it. Half the links have a carrier offset, of any size. With
    `impairment` named, each link has that one alone.

    >>> rng = np.random.default_rng(1)
    >>> link = RandomLinks("16qam", impairment="tone").link(rng)
    >>> list(link.levels), bool(link.draw(rng, 1).truth[0] < -link.tone_db)
    (['tone'], True)
    """

    quantity: ClassVar[str] = "snr"
    constellation: Any = "qpsk"
    n: int = 4096
    impairment: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "constellation", Link(self.constellation, n=self.n).constellation)
        if self.impairment is not None:
            require_choice("impairment", self.impairment, IMPAIRMENTS)

    def link(self, rng: Generator) -> ImpairedLink:
        """One random link, whose fields say what was drawn."""
        names = rng.choice(IMPAIRMENTS, rng.integers(1, 3), replace=False).tolist()
        names = [self.impairment] if self.impairment else names
        drawn: dict[str, Any] = {f"{name}_db": rng.uniform(*_LEVELS_DBC) for name in names}
        if "echo" in names:
            drawn["echo_delay"] = int(rng.integers(*_ECHO_DELAYS, endpoint=True))
        if "compression" in names:
            drawn["am_pm"] = rng.uniform(-math.pi / 2, math.pi / 2)
        if "fade" in names:
            drawn["fade_cycles"] = rng.uniform(*_FADE_CYCLES)
        if "impulse" in names:
            drawn["impulse_rate"] = math.exp(rng.uniform(*np.log(_IMPULSE_RATES)))
            drawn["impulse_db"] -= 10 * math.log10(drawn["impulse_rate"])
        snr_db = working_snr_db(self.constellation) + rng.uniform(*_MARGINS_DB)
        offset = rng.uniform(-0.5, 0.5) if rng.integers(2) else 0.0
        return ImpairedLink(self.constellation, snr_db, self.n, offset, "any", **drawn)

    def draw(self, rng: Generator, trials: int) -> Trials:
        windows = [self.link(rng).draw(rng, 1) for _ in range(trials)]
        x = np.vstack([window.samples[0] for window in windows])
        return Trials((x,), np.hstack([window.truth for window in windows]), (self.constellation,))
