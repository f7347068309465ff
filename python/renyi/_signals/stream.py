"""The one chunk loop: a stream is cut into chunks, and each chunk into pieces of signals."""

import math
import operator
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .gate import bursts_like, grid_for, has_risen
from .spectrogram import Band, Box

CHUNK = 2**20
"""New samples per chunk, by default."""
LARGEST_CHUNK = 2**24
FALSE_ALARMS = 0.01
"""The default for the most signals that noise gives, on average, in 2^20 samples."""
_LONGEST_PAUSE = 40
"""In reciprocal bandwidths: a signal that has been off for longer has ended."""


class Piece(NamedTuple):
    """What is new of one signal in one chunk."""

    number: int
    """Shared by the pieces of one signal."""
    band: Band
    """Its box holds the new time only, counted from the start of the stream."""
    ongoing: bool
    """Whether the signal is still on as the chunk ends."""
    since: float
    """Where the time starts that the band was measured in, which may be old."""


class Chunk:
    """New samples, after some of those before them."""

    def __init__(self, loop: "Chunks", samples: NDArray, offset: int, new: int, last: bool) -> None:
        self.samples = samples
        self.offset = offset
        """Where `samples` starts in the stream."""
        self.new = new
        """Where the new samples start in the stream."""
        self.end = offset + len(samples)
        self.last = last
        self.settled = self.end
        """Once `pieces` is known: no signal that waits for the next chunk starts before this."""
        self.patience = math.inf
        """See `Chunks.hurry`."""
        self._loop = loop

    @cached_property
    def pieces(self) -> list[Piece]:
        """In order of their start. They are found only when asked for."""
        return self._loop.pieces_of(self)

    def part(self, start: int, stop: int) -> "Chunk":
        """That time of the stream as a whole capture, whose search the stream does not see."""
        loop = Chunks(self._loop.hop, false_alarms=self._loop.false_alarms)
        loop.widest = self._loop.widest
        samples = self.samples[start - self.offset : stop - self.offset]
        return Chunk(loop, samples, start, start, last=True)

    def has_risen(self, width: float, since: int) -> bool:
        """Whether a band about this wide may be stronger at some time than it was before `since`.

        It costs a tenth of `pieces`, and so spares a search of idle time.
        """
        with np.errstate(all="ignore"):
            grid = grid_for(self.samples, width)
            return has_risen(grid.cells, (since - self.offset) // grid.hop - 1)


class Chunks:
    """Cuts a stream into chunks of `hop` new samples after `context` old ones.

    A signal that starts late in a chunk waits for the next, where it lies in the context. So a
    burst that is shorter than most of the context is never cut.
    """

    def __init__(
        self, hop: int = CHUNK, context: int | None = None, false_alarms: float = FALSE_ALARMS
    ) -> None:
        if not 0 < false_alarms <= 1:
            raise ValueError(f"false_alarms must be above 0 and at most 1, not {false_alarms}")
        if not 0 < operator.index(hop) <= LARGEST_CHUNK:
            raise ValueError(f"a chunk holds at most {LARGEST_CHUNK} samples, not {hop}")
        self.hop = hop
        self.context = hop // 4 if context is None else context
        self.false_alarms = false_alarms
        self.widest = 1.0
        """No wider band is of interest."""
        self.expected: Band | None = None
        """A chunk that holds only bursts like this one is not searched."""
        self._count = 0
        self.restart()

    def restart(self, position: int = 0, lead: int = 0) -> None:
        """Forget all samples. The next is at `position`, and the first chunk has `lead` more."""
        self.position = position
        """Where the next sample is in the stream."""
        self._done = position  # Where the last chunk ended.
        self._due = position + self.hop + lead
        self._held: list[NDArray] = []
        self._recent: list[Piece] = []
        self._surveyed = position
        self._waiting = False  # Whether a signal waits for the next chunk.

    @property
    def wanted(self) -> int:
        """How many more samples complete a chunk."""
        return self._due - self.position

    def push(self, samples: NDArray) -> Iterator[Chunk]:
        """Takes complex64 or float32 samples, and yields the chunks that they complete."""
        while len(samples):
            taken, samples = samples[: self.wanted].copy(), samples[self.wanted :]
            self._held.append(taken)
            self.position += len(taken)
            if not self.wanted:
                yield self._cut(last=False)

    def finish(self) -> Iterator[Chunk]:
        """Yields the last chunk, which has as many old samples as make up for new ones."""
        if self._held:
            yield self._cut(last=True)
            self.restart(self.position)

    @property
    def pending(self) -> int:
        """How many samples no chunk has had yet."""
        return self.position - self._done

    def recent(self, count: int) -> NDArray:
        """The latest samples, up to so many. Some must be `pending`."""
        sizes = np.cumsum([len(part) for part in reversed(self._held)])
        return np.concatenate(self._held[-1 - int(np.searchsorted(sizes, count)) :])[-count:]

    def hurry(self, patience: float) -> Chunk:
        """A chunk of what is `pending`, for a reader who waits.

        Only a signal that starts in its last `patience` samples waits for the next.
        """
        chunk = self._cut(last=False, hop=0)
        chunk.patience = patience
        return chunk

    def _cut(self, last: bool, hop: int | None = None) -> Chunk:
        size = max(self.hop if hop is None else hop, self.pending) + self.context
        spare = max(sum(map(len, self._held)) - size, 0)
        samples = np.concatenate([self._held[0][spare:], *self._held[1:]])[-size:]
        chunk = Chunk(self, samples, self.position - len(samples), self._done, last)
        self._held, self._done, self._due = [samples], self.position, self.position + self.hop
        return chunk

    def pieces_of(self, chunk: Chunk) -> list[Piece]:
        from .bands import bands_in  # SciPy is slow to load.

        if chunk.new == chunk.end and not self._waiting:
            return []
        known = self._recent if self._surveyed == chunk.new else []
        # What the last chunk settled is not reported again, nor what was passed over.
        settled = chunk.new - (0.75 * self.context if self._surveyed == chunk.new else 0)
        pieces: list[Piece] = []
        bands = self.expected and bursts_like(chunk.samples, self.expected)
        false_alarms = self.false_alarms * self.hop / 2**20
        for band in bands or bands_in(chunk.samples, false_alarms, self.widest):
            box = band.box
            ongoing = box.stop >= len(chunk.samples) and not chunk.last
            box = box.later(chunk.offset)
            if not chunk.last and self._may_go_on(box, chunk):
                chunk.settled = min(chunk.settled, int(box.start))
                continue
            before = _earlier(box, known) if box.start < chunk.new else None
            if before is not None and before.ongoing:
                known.remove(before)
                number, start = before.number, min(chunk.new, box.stop)
            elif before is None and box.stop > settled:
                number, start = self._next_number(), max(box.start, settled - 0.2 * self.context)
            elif before is not None and box.stop > chunk.new + box.length / 4:
                number, start = self._next_number(), before.band.box.stop
            else:
                continue
            new = band._replace(box=box._replace(start=start))
            pieces.append(Piece(number, new, ongoing, box.start))
        self._recent = [p for p in pieces if p.band.box.stop > chunk.end - self.hop - self.context]
        self._surveyed, self._waiting = chunk.end, chunk.settled < chunk.end
        return sorted(pieces, key=lambda piece: piece.band.box)

    def _may_go_on(self, box: Box, chunk: Chunk) -> bool:
        """Whether a signal starts late and may not have ended, so the next chunk sees it better."""
        late = box.start > max(chunk.end - min(0.75 * self.context, chunk.patience), chunk.new)
        return late and box.stop > chunk.end - _LONGEST_PAUSE / box.width

    def _next_number(self) -> int:
        self._count += 1
        return self._count


def _earlier(box: Box, known: list[Piece]) -> Piece | None:
    """The piece of the last chunk that is most like this box, if one overlaps it."""

    def likeness(piece: Piece) -> float:
        other = piece.band.box
        if box.shared_time(other) <= 0 or box.shared_band(other) < -min(box.width, other.width):
            return -np.inf
        # The boxes of a narrow line need only be close.
        near = box.shared_band(other) > (0 if box.width * box.length > 100 else -np.inf)
        return box.shared_band(other) / max(box.width, other.width) if near else -np.inf

    best = max(known, key=likeness, default=None)
    return best if best is not None and likeness(best) > -np.inf else None
