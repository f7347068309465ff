"""Keeps an upstream translating filter on a carrier."""

import math
from collections import deque
from typing import Any

import numpy as np
import pmt
from numpy.typing import NDArray

from renyi._modulations.result import WaveformResult
from renyi._snr.result import changed

from ._blocks import _filters_before

FREQ = pmt.intern("freq")
_MOST_ASKED = 4096
"""Centres that have been asked for and may yet show in the stream."""


class Steering:
    """A filter that a block's `freq` output feeds, and that feeds the block.

    The filter tags the sample at which each new centre takes effect. Undoing those steps gives the
    block a stream with no jumps, in which a carrier lies at the same place whatever was asked
    before. So there is no feedback, and no delay can make the loop swing.
    """

    def __init__(self, alias: str, center: float) -> None:
        self._alias = pmt.intern(alias)
        self._center = center
        self._origin = center
        """The frequency at the filter's input that `undone` puts at 0 Hz."""
        self._cycles = 0.0
        self._asked: deque[float] = deque(maxlen=_MOST_ASKED)

    @classmethod
    def of(cls, block: Any) -> "Steering | None":
        """That of a running block, if it steers a filter."""
        ports = block.message_subscribers(FREQ)
        fed = {str(pmt.car(pmt.nth(i, ports))) for i in range(pmt.length(ports))}
        return next((cls(*found) for found in _filters_before(block) if found[0] in fed), None)

    def ask(self, center: float) -> None:
        self._asked.append(center)

    def take(self, block: Any, position: int, count: int, reach: float) -> tuple[int, bool]:
        """Takes the filter's tags at `position`, and returns the samples up to its next.

        It also tells whether to start afresh: someone else has retuned the filter, or it has gone
        further than `reach` from the origin.
        """
        afresh = False
        for tag in block.get_tags_in_range(0, position, position + count, FREQ):
            if not pmt.eq(tag.srcid, self._alias):
                continue
            if tag.offset > position:
                count = min(count, tag.offset - position)
            elif (center := pmt.to_double(tag.value)) != self._center:
                self._center = center
                afresh |= center not in self._asked or abs(center - self._origin) > reach
        return count, afresh

    def move_origin(self) -> bool:
        """To the filter's centre. Returns whether that has ever been steered."""
        self._origin = self._center
        return bool(self._asked)

    def at_input(self, result: WaveformResult) -> WaveformResult:
        """A result of `undone` samples, with its frequencies as they are before the filter."""
        moved = {name: getattr(result, name) + self._origin for name in ("carrier_hz", "center")}
        return changed(result, **moved)

    def undone(self, samples: NDArray, sample_rate: float) -> NDArray:
        """The next samples, as the filter would have given them with its centre at the origin."""
        step = (self._center - self._origin) / sample_rate
        cycles = self._cycles + step * np.arange(len(samples))
        self._cycles = math.remainder(self._cycles + step * len(samples), 1)
        turn = (2 * np.pi * (cycles - np.rint(cycles))).astype(np.float32)
        with np.errstate(all="ignore"):
            return samples * (np.cos(turn) + 1j * np.sin(turn))
