"""A recording that may be a live pipe, whose readings cannot wait for whole chunks."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from numpy.typing import NDArray

from .._modulations.family import Window
from .._modulations.result import FrontCause, WaveformResult, pooled, unread
from .._modulations.tuning import SHORTEST
from .._recordings import Pace
from .._snr.fields import Status
from .._snr.result import READINGS
from .follower import Follower

PACE_S = 0.3
"""A live stream is read this often, which leaves time to do it twice a second."""
_LONGEST_LOOK = 2**18
_LOOK_BACK = 4
"""Every so often, the search for a rate takes the samples of twice as many looks: a slow or weak
signal needs them. The squares of this number go as far again."""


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
    pace, looks, has_windows = Pace(follower.tuning.sample_rate, PACE_S), 0, False
    seen = 0
    for block in blocks:
        steps = [Step(windows, None) for windows in follower.push(block)]
        if pace.is_due(block) and follower.chunks.pending:
            now, fresh = None, follower.chunks.position - seen
            looks, seen = looks + 1, follower.chunks.position
            if follower.tuning.symbol_rate is None:
                now = _look(follower, constellation, fresh, looks)
            windows = follower.catch_up(symbols or 2 * SHORTEST)
            if windows:
                now = pooled([window.result for window in windows])
            elif windows is not None and now is None:
                now = unread(Status.NO_SIGNAL, FrontCause.NO_SIGNAL)
            steps.append(Step(windows or [], now))
        has_windows = has_windows or any(step.windows for step in steps)
        yield from steps
    yield from (Step(windows, None) for windows in follower.finish(has_windows))


def _look(follower: Follower, constellation: Any, fresh: int, looks: int) -> WaveformResult:
    """Seeks the symbol rate in the latest samples, which the follower still holds afterwards."""
    back = next((2 * n for n in (_LOOK_BACK**2, _LOOK_BACK) if looks % n == 0), 1)
    scout = Follower(constellation, follower.tuning)
    samples = follower.chunks.recent(min(back * fresh, _LONGEST_LOOK))
    found = pooled([window.result for windows in scout.read_all([samples]) for window in windows])
    if found.status in READINGS:
        follower.learn_rate(scout)
    return found
