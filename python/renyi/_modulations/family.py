"""What a family of modulations provides. `reading.FAMILIES` lists those that there are."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from .._signals.spectrogram import Box
from .._snr.fields import Cause, Status, Words
from .result import FrontCause, WaveformResult, unread
from .tuning import SHORTEST, Tuning

NO_SYMBOLS = np.empty(0, np.complex64)


class Window(NamedTuple):
    """What a receiver made of some samples. The status and the cause are enums."""

    offset: int
    """The first sample."""
    length: int
    result: WaveformResult
    symbols: NDArray[np.complex64]
    """At any scale, with the carrier left in. Empty where no symbol clock showed."""
    steady: bool = False
    """Whether the signal was on throughout."""
    doubtful: bool = False
    """Whether another family may read the same samples better, and so should be asked too."""
    unexplained_db: float = 0
    """How much lower the reading would be if all that its model leaves over counted as noise."""
    above_floor: bool = False
    """Whether its noise is more than the floor beside it, so that some may be distortion."""
    matched: NDArray[np.complex64] | None = None
    """A linear modulation's symbols with the channel's ISI left in."""
    jumps: int = 0
    """Of the symbol clock."""


def unread_windows(edges: list[int], status: Status, cause: Words) -> list[Window]:
    """Windows without symbols, from each edge to the next."""
    result = unread(status, cause)
    return [Window(start, stop - start, result, NO_SYMBOLS) for start, stop in pairwise(edges)]


def unreadable(samples: NDArray, tuning: Tuning, shortest: int = SHORTEST) -> Words | None:
    """Why these samples and their guards cannot be read, where that takes `shortest` symbols."""
    if len(samples) - 2 * tuning.guard < shortest * tuning.ratio:
        return FrontCause.TOO_SHORT
    return None if np.isfinite(samples.view(np.float32)).all() else Cause.NOT_FINITE


class Guess(NamedTuple):
    """In cycles per sample."""

    symbol_rate: float
    center: float


class Receiver(Protocol):
    """Reads one signal of a known symbol rate, and remembers where it has just been."""

    tuning: Tuning
    last_center: float | None
    """In Hz."""

    def tuned(self, tuning: Tuning) -> "Receiver":
        """A receiver for another signal."""

    def read(self, samples: NDArray, offset: int, band: tuple[float, float] | None) -> list[Window]:
        """The windows of contiguous complex64 or float32 samples that start at `offset`.

        `tuning.guard` samples at each end are not read. The signal lies within `band`, in Hz, or
        for None where `tuning` says.
        """


class Family(NamedTuple):
    guesses: Callable[[NDArray, Box], Iterator[list[Guess]]]
    """Proposes rates for the signal in a box of some samples, in groups, the likeliest first. The
    fit of the symbols decides among them."""
    receiver: Callable[[Any, Tuning], Receiver]
    """Takes "auto", or those of the user's names that are the family's, with commas."""
    names: tuple[str, ...] = ()
    """The modulations that it reads. The family without names takes all others, and points."""
