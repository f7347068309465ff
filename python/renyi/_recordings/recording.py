"""A recording: its samples, and where and when they were taken."""

import bisect
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray

BLOCK = 2**19
"""Samples per block, over all channels."""
MAX_CHANNELS = 1024
_JITTER_S = 0.05
"""Time stamps from a host's clock are about this rough, so a smaller jump is no gap."""


class Capture(NamedTuple):
    """What holds from one sample on."""

    start: int = 0
    frequency: float | None = None
    """The radio frequency of the samples' 0 Hz."""
    time: datetime | None = None
    """That of the first sample, in UTC."""
    lost: int = 0
    """How many samples the recorder has dropped so far."""

    def time_at(self, sample: float, rate: float | None) -> datetime | None:
        if self.time is None or sample == self.start:
            return self.time
        return _later(self.time, (sample - self.start) / rate) if rate else None


def _later(time: datetime, seconds: float) -> datetime | None:
    try:
        return time + timedelta(seconds=seconds)
    except OverflowError:
        return None


@dataclass(frozen=True)
class Recording:
    """Samples at a full scale of 1, read a block at a time."""

    name: str
    paths: tuple[Path, ...]
    """Every file that belongs to it. The last holds the samples."""
    sample_rate: float | None
    channels: int
    real: bool
    length: int | None
    """Samples per channel; None for a pipe, which can be read only once."""
    read: Callable[[int, bool], Iterator[NDArray]]
    """See `blocks`."""
    sigmf: Callable[[], dict[str, Any]]
    """Gives its SigMF metadata: a SigMF recording's own, or else what describes the file."""
    captures: tuple[Capture, ...] = (Capture(),)
    """In order, from sample 0."""
    format: str = ""
    assumed: tuple[str, ...] = ()
    """What was taken from its name or its look, in words."""
    channel: int = 0
    """The one that a command reads."""

    def with_settings(
        self, sample_rate: float | None, frequency: float | None, time: datetime | None
    ) -> "Recording":
        """The same with what a user gives. Later captures keep their distance from the first."""
        first, rate = self.captures[0], sample_rate or self.sample_rate

        def moved(capture: Capture) -> Capture:
            if frequency:
                retune = (capture.frequency or 0) - first.frequency if first.frequency else 0
                capture = capture._replace(frequency=frequency + retune)
            if time and first.time and capture.time:
                return capture._replace(
                    time=_later(time, (capture.time - first.time).total_seconds())
                )
            if time:
                since = capture.start + capture.lost - first.lost
                return capture._replace(time=Capture(time=time).time_at(since, rate))
            return capture

        return replace(self, sample_rate=rate, captures=tuple(map(moved, self.captures)))

    def blocks(self, size: int, prompt: bool = False) -> Iterator[NDArray]:
        """Gives float32 or complex64 blocks of shape (size, channels), then the rest.

        If `prompt`, a pipe that has no more for now gives what has come, and then an empty block.
        """
        empty = True
        for block in self.read(size, prompt):
            empty = empty and not len(block)
            yield block
        if empty:
            raise ValueError(f"{self.name} is empty: it holds no samples")

    def capture_at(self, sample: float) -> Capture:
        return self.captures[bisect.bisect_right(self.captures, sample, 1, key=_start) - 1]

    def utc(self, sample: float) -> str | None:
        time = self.capture_at(sample).time_at(sample, self.sample_rate)
        return iso(time) if time else None

    def breaks(self) -> list[Capture]:
        """The first capture, and each that follows a retune or a gap."""
        found = [self.captures[0]]
        for before, after in itertools.pairwise(self.captures):
            due = before.time_at(after.start, self.sample_rate)
            jumps = due and after.time and abs((after.time - due).total_seconds()) > _JITTER_S
            if jumps or (after.frequency, after.lost) != (before.frequency, before.lost):
                found.append(after)
        return found

    def stretches(self, blocks: Iterator[NDArray]) -> Iterator[tuple[Capture, Iterator[NDArray]]]:
        """Its blocks, parted at each of the `breaks`, as no window may span one."""
        breaks = self.breaks()

        def parted() -> Iterator[tuple[Capture, NDArray]]:
            position, i = 0, 0
            for block in blocks:
                while i + 1 < len(breaks) and breaks[i + 1].start < position + len(block):
                    if count := breaks[i + 1].start - position:
                        yield breaks[i], block[:count]
                    block, position, i = block[count:], position + count, i + 1
                yield breaks[i], block
                position += len(block)

        for capture, pairs in itertools.groupby(parted(), key=lambda pair: pair[0]):
            yield capture, (block for _, block in pairs)


def _start(capture: Capture) -> int:
    return capture.start


def described(datatype: str, channels: int, header: int = 0, trailer: int = 0) -> dict[str, Any]:
    """SigMF metadata for a file of another format."""
    fields = {"core:datatype": datatype, "core:num_channels": channels, "core:version": "1.2.0"}
    fields |= {"core:trailing_bytes": trailer} if trailer else {}
    capture = {"core:sample_start": 0} | ({"core:header_bytes": header} if header else {})
    return {"global": fields, "captures": [capture], "annotations": []}


def iso(time: datetime) -> str:
    """A time in UTC, as SigMF writes it."""
    return time.replace(tzinfo=None).isoformat(timespec="milliseconds") + "Z"
