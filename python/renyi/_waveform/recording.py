"""One result for a whole recording, and the signal that the user's settings missed."""

import dataclasses
from collections.abc import Iterator
from typing import Any, NamedTuple

from numpy.typing import NDArray

from .._arrays import raise_if_abandoned
from .._modulations.result import WaveformResult, pooled
from .._modulations.tuning import CLOCK_ERROR, Tuning
from .._signals.stream import CHUNK
from .._snr.result import READINGS
from .follower import Follower

_PULL_IN = 0.2
"""A centre this many symbol rates off may be why a signal was missed."""


def _blocks(samples: NDArray) -> Iterator[NDArray]:
    for start in range(0, len(samples), CHUNK):
        raise_if_abandoned()
        yield samples[start : start + CHUNK]


def read_recording(samples: NDArray, constellation: Any, tuning: Tuning) -> WaveformResult:
    """One result for complex64 or float32 samples. Its status and its cause are enums."""
    batches = Follower(constellation, tuning).read_all(_blocks(samples))
    return pooled([window.result for windows in batches for window in windows])


class Missed(NamedTuple):
    found: WaveformResult
    wrong_rate: bool
    wrong_center: bool


def missed_signal(samples: NDArray, constellation: Any, tuning: Tuning) -> Missed | None:
    """A signal that `tuning` would miss, and that passes every check at its own rate."""
    anywhere = dataclasses.replace(tuning, symbol_rate=None, center=None, search_width=None)
    found = read_recording(samples, constellation, anywhere)
    if found.status not in READINGS:
        return None
    reach = tuning.search_width or _PULL_IN * found.symbol_rate
    searched = tuning.center is None and tuning.search_width is None
    wrong_center = not searched and abs(found.center - (tuning.center or 0)) > reach
    wrong_rate = abs(found.symbol_rate / tuning.baud - 1) > CLOCK_ERROR
    return Missed(found, wrong_rate, wrong_center) if wrong_rate or wrong_center else None
