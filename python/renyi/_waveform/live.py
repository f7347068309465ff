"""A recording that may be a live pipe, whose readings cannot wait for whole chunks."""

import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from numpy.typing import NDArray

from .._modulations.family import Window
from .._modulations.result import FrontCause, WaveformResult, pooled, unread
from .._modulations.tuning import CLOCK_ERROR, SHORTEST
from .._recordings import Pace
from .._snr.fields import Status
from .._snr.result import READINGS
from .follower import Follower

PACE_S = 0.3
"""A live stream is read this often, which leaves time to do it twice a second."""
_LONGEST_LOOK = 2**18
_SURE_SYMBOLS = 2000
"""Fewer symbols may be a preamble, whose pattern fits a wrong rate too..."""
_SURE_STEPS = 8
"""...but a slow signal is not kept waiting for more steps than this."""
_GLANCES = 4
"""One step in so many looks back over all of them, for a signal too slow or weak to show in one."""
_FEWEST, _MOST = 2 * SHORTEST, 2048
"""A live window's least symbols double within these while the signal is hard to read..."""
_EASY_STD_DB = 0.25
"""...and halve after a reading that is this good."""
_LOST = 4
"""After so many steps without a reading, a rate that was found is sought anew."""


class Step(NamedTuple):
    windows: list[Window]
    now: WaveformResult | None
    """What a live stream shows at present."""


def follow(
    follower: Follower, constellation: Any, blocks: Iterable[NDArray], symbols: int | None
) -> Iterator[Step]:
    """As `Follower.read_all`, for the blocks of a prompt reader.

    A live stream's windows are as short as the pace makes them, or else have so many `symbols`.
    """
    pace, has_windows = Pace(follower.tuning.sample_rate, PACE_S), False
    scout = _Scout(follower, constellation) if follower.tuning.symbol_rate is None else None
    seen, misses, least = 0, 0, _FEWEST
    for block in blocks:
        steps = [Step(windows, None) for windows in follower.push(block)]
        if pace.is_due(block) and follower.chunks.pending:
            now, position, misses = None, follower.chunks.position, misses + 1
            if scout and (follower.tuning.symbol_rate is None or misses > _LOST):
                now = scout.look(position - seen)
            windows, seen = follower.catch_up(symbols or least), position
            least = least if windows is None else _next_least(least, windows, misses == 1)
            steps.append(Step(windows or [], _shown(windows, now)))
        windows = [window for step in steps for window in step.windows]
        has_windows = has_windows or bool(windows)
        misses *= not any(window.result.status in READINGS for window in windows)
        yield from steps
    yield from (Step(windows, None) for windows in follower.finish(has_windows))


def _next_least(least: int, windows: list[Window], was_read: bool) -> int:
    errors = [window.result.std_db for window in windows if window.result.status in READINGS]
    if errors:
        return max(least // 2, _FEWEST) if min(errors) < _EASY_STD_DB else least
    refused = any(window.result.status is Status.MISMATCH for window in windows)
    return min(2 * least, _MOST) if refused or was_read else least


class _Scout:
    """Seeks the symbol rate in copies of the follower's samples, and tells it once it is sure."""

    def __init__(self, follower: Follower, constellation: Any) -> None:
        self._follower, self._settings = follower, (constellation, follower.tuning)
        self._steps = self._length = 0  # Since a signal was first seen.
        self._looks, self._rate = 0, math.nan

    def look(self, fresh: int) -> WaveformResult:
        """What so many new samples show, or the whole of their signal if it reads better."""
        self._looks += 1
        far = not self._steps and self._looks % _GLANCES == 0
        latest, _ = self._read(fresh * (_GLANCES if far else 1))
        ended = latest.status is Status.NO_SIGNAL
        if ended and not self._steps:
            return latest
        steps, length = self._steps + 1, self._length + fresh * (_GLANCES if far else 1)
        self._steps, self._length = (0, 0) if ended else (steps, length)
        promising = ended or latest.status in READINGS or math.isfinite(self._rate)
        if not promising and steps.bit_count() > 1:
            return latest  # A signal that shows no clock is tried ever less often.
        whole, reader = self._read(length + 2 * fresh)
        if whole.status not in READINGS:
            self._rate = math.nan
            return latest
        agreed = any(_same(whole.symbol_rate, rate) for rate in (latest.symbol_rate, self._rate))
        enough = (
            ended or steps >= _SURE_STEPS or whole.duration * whole.symbol_rate >= _SURE_SYMBOLS
        )
        self._rate = whole.symbol_rate
        if agreed and enough:
            self._steps = self._length = 0
            if not _same(reader.tuning.baud, self._follower.tuning.baud):
                self._follower.learn_rate(reader)
        return whole if agreed else unread(Status.MISMATCH, FrontCause.NO_RATE)

    def _read(self, count: int) -> tuple[WaveformResult, Follower]:
        reader = Follower(*self._settings)
        batches = reader.read_all([self._follower.chunks.recent(min(count, _LONGEST_LOOK))])
        return pooled([window.result for windows in batches for window in windows]), reader


def _same(rate: float, other: float) -> bool:
    return abs(rate / other - 1) < CLOCK_ERROR


def _shown(windows: list[Window] | None, scouted: WaveformResult | None) -> WaveformResult | None:
    """The follower's reading, or else the scout's result, or else why there is none."""
    if windows is None:
        return scouted
    own = pooled([window.result for window in windows]) if windows else None
    if own is not None and own.status in READINGS:
        return own
    return scouted or own or unread(Status.NO_SIGNAL, FrontCause.NO_SIGNAL)
