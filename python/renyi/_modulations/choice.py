"""The choice among the families of modulations: by the user's names, and then by the evidence."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from numpy.typing import NDArray

from .._constellations import names_in
from .._snr.fields import Cause, Status
from .._snr.result import READINGS
from .._units import DB
from .afsk import are_standard
from .family import Family, Receiver, Window
from .result import FrontCause, WaveformResult, refused, worth_db
from .tuning import Tuning

_DOUBT_DB = 0.4
"""A doubtful reading must be this much better than a sure one, which chance seldom makes it."""
_AS_MSK = {"oqpsk": 0.5, "pi/2-bpsk": 0.25}
"""Weak MSK passes for these. Its deviation is then this many of their symbol rates."""


def is_found(result: WaveformResult) -> bool:
    """Whether the symbol rate and centre hold, even if the constellation does not."""
    if result.status is Status.MISMATCH:
        return isinstance(result.cause, Cause)  # The front end has no objection of its own.
    return result.status in READINGS


class Merit(NamedTuple):
    """Orders the accounts that receivers give of the same samples."""

    read: bool = False
    found: bool = False
    worth_db: float = -math.inf
    """The C/N0 that the symbols show, which does not depend on what is counted as a symbol."""
    sure: bool = False
    """Whether no other family need be asked."""


def _worth_db(window: Window) -> float:
    cn0_dbhz = worth_db(window.result) + DB * math.log(window.result.symbol_rate)
    return cn0_dbhz - window.unexplained_db - _DOUBT_DB * window.doubtful


def merit_of(windows: list[Window]) -> Merit:
    read = [window for window in windows if window.result.status in READINGS]
    return Merit(
        bool(read),
        any(is_found(window.result) for window in windows),
        max(map(_worth_db, read), default=-math.inf),
        any(not window.doubtful for window in read),
    )


def offers(families: Sequence[Family], constellation: Any) -> list[tuple[Family, Any]]:
    """The families that the user allows, each with its own part of `constellation`."""
    names = names_in(constellation)
    if "auto" in names:
        return [(family, constellation if not family.names else "auto") for family in families]
    owned = {name for family in families for name in family.names}
    if owned.isdisjoint(names):
        return [(family, constellation) for family in families if not family.names]
    parts = (
        (family, [n for n in names if (n in family.names if family.names else n not in owned)])
        for family in families
    )
    return [(family, ",".join(own)) for family, own in parts if own]


class Choice:
    """A receiver that asks those of several families in turn, until one is sure.

    It stays with that one for as long as it reads an unbroken signal.
    """

    def __init__(self, receivers: Sequence[Receiver], tuning: Tuning, level: FrontCause) -> None:
        self._receivers = receivers
        self._level = level  # The cause for a constant envelope that none of them reads.
        self.tuning = tuning
        self.last_center: float | None = None
        """In Hz."""
        self._chosen: Receiver | None = None
        self._reached = -1

    def tuned(self, tuning: Tuning) -> "Choice":
        return Choice([receiver.tuned(tuning) for receiver in self._receivers], tuning, self._level)

    def read(self, samples: NDArray, offset: int, band: tuple[float, float] | None) -> list[Window]:
        """As `Receiver.read`. Where no family reads the signal, the best says why."""
        kept = self._chosen if offset + self.tuning.guard == self._reached else None
        accounts = []
        for receiver in sorted(self._receivers, key=lambda receiver: receiver is not kept):
            receiver.tuning, receiver.last_center = self.tuning, self.last_center
            windows = receiver.read(samples, offset, band)
            merit = merit_of(windows)
            accounts.append((merit, any(len(w.symbols) for w in windows), receiver, windows))
            if merit.sure or (merit.read and receiver is kept):
                break
        merit, _, receiver, windows = max(accounts, key=lambda account: account[:2])
        self._chosen, self.last_center = receiver if merit.read else None, receiver.last_center
        self._reached = offset + len(samples) - self.tuning.guard
        return [window._replace(result=self._checked(window.result)) for window in windows]

    def _checked(self, result: WaveformResult) -> WaveformResult:
        """A family's result, as it stands beside the others."""
        if result.cause is FrontCause.FSK:
            return refused(result, self._level)
        shift = _AS_MSK.get(result.constellation, math.nan) * result.symbol_rate
        deviation = result.deviation if math.isnan(shift) else shift
        tones = result.center - deviation, result.center + deviation
        may_be_fm = self.tuning.real and not self.tuning.center
        return refused(result, FrontCause.AFSK) if may_be_fm and are_standard(*tones) else result
