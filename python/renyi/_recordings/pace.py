"""When a live stream should be read without waiting for more of it."""

import time

from numpy.typing import NDArray

_AHEAD = 4
"""A pipe that runs this many times faster than real time holds a recording, which can wait..."""
_STALL_S = 1.0
"""...unless it stalls for this long."""


class Pace:
    """Watches the blocks of a prompt reader, where an empty one means that the pipe is dry."""

    def __init__(self, sample_rate: float, seconds: float) -> None:
        self._rate, self._seconds = sample_rate, seconds
        self._count, self._since = 0, time.monotonic()
        self._arrived = self._since

    def is_due(self, block: NDArray) -> bool:
        """Whether that many seconds of samples have come, at the speed of a live stream."""
        now = time.monotonic()
        if len(block):
            self._count, self._arrived = self._count + len(block), now
            return False
        held = self._count / self._rate
        live = self._seconds <= held <= _AHEAD * (now - self._since)
        if not (live or (held and now - self._arrived > _STALL_S)):
            return False
        self._count, self._since = 0, now
        return True
