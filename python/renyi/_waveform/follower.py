"""One signal, followed through a stream: its bursts as windows, and the time between as idle."""

import math
import statistics
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._modulations.choice import is_found
from .._modulations.family import NO_SYMBOLS, Receiver, Window
from .._modulations.level import Level, is_distorted
from .._modulations.reading import (
    Identifier,
    read_box,
    read_span,
    refusal,
    timed,
    without_clock,
)
from .._modulations.result import FrontCause, unread
from .._modulations.tuning import SHORTEST, Tuning
from .._signals.spectrogram import Band, Box, Seen
from .._signals.stream import CHUNK, Chunk, Chunks
from .._snr.fields import Cause, Status
from .._snr.result import READINGS

REACH = 0.25
"""How far from the given centre a signal is picked up, in symbol rates."""
_RECORDING_HOP = 2**19
"""Samples per chunk where nobody waits for the readings. Longer chunks show the floor better."""
_RESURVEY = 32
"""Idle time, and a carrier whose power holds, are searched once in so many chunks..."""
_POWER_CHANGE_DB = 0.5
"""...and a carrier at once when it moves by this much, as an AGC may have moved the floor too."""
_GLANCE = 2**16
"""So many samples show whether a recording starts with one signal."""
_TAIL = 400
"""Below so many symbols, the end of a burst that has been read may not show its clock."""
_BRIEF_EYE = 1000
"""So few symbols of an eye, at a rate that was not given, may be chance."""
_RETAKEN = 0.4
"""The share of a chunk's context in which a discriminator's burst may wait for the next chunk."""
MOST_OTHERS = 16
_UNSEEN_SHARE = 1 / 16
"""A signal that shows no band is sought for long enough to show its clock if it is this narrow."""
_ALL = 0.75
"""One tone of FSK has less than this share of a chunk's energy."""
_UNTRIED = (FrontCause.TOO_SHORT, FrontCause.BARE)


class Follower:
    """Takes samples in blocks of any length, and gives windows in order of time.

    A `live` follower reads each window as soon as it is complete. One that `lists_others`
    searches whole chunks beside a clean carrier too, which takes longer than reading it.
    """

    def __init__(
        self, constellation: Any, tuning: Tuning, live: bool = False, lists_others: bool = False
    ) -> None:
        self._identify = Identifier(constellation, tuning)
        self.receiver: Receiver = self._identify.receiver
        self._live, self._lists_others = live, lists_others
        self.chunks = Chunks()
        self.others: list[Band] = []
        """The strongest signals that were seen and not followed, one per band."""
        self.restart()

    @property
    def tuning(self) -> Tuning:
        return self.receiver.tuning

    def restart(self, position: int = 0) -> None:
        """Drops the samples that are held. The next is at `position`."""
        self._size_chunks()
        known = self.tuning.symbol_rate is not None
        self.chunks.restart(position, 2 * self.tuning.guard if known else 0)
        self._cursor = position + (self.tuning.guard if known else 0)  # Windows cover all before.
        self._steady = known
        self._level: Level | None = None
        self._age = 0  # Chunks since a carrier's floor was measured.
        self._quiet = 0  # Idle chunks in a row.
        self._followed: Box | None = None
        self._may_be_audio = self.tuning.real  # Until a signal is read that FM does not carry.
        self.chunks.expected = None

    def retune(self, tuning: Tuning) -> None:
        """Drops the samples that are held only if the windows' length changes."""
        old, receiver = self.tuning, self.receiver
        away = abs((receiver.last_center or 0) - (tuning.center or 0))
        if tuning.center != old.center and away > REACH * tuning.baud:
            receiver.last_center = self._level = self._followed = self.chunks.expected = None
        receiver.tuning = tuning
        if (tuning.chunk, tuning.hop) != (old.chunk, old.hop):
            self.restart(self.chunks.position)

    def set_constellation(self, constellation: Any) -> None:
        self._identify, center = Identifier(constellation, self.tuning), self.receiver.last_center
        self.receiver, self._level = self._identify.receiver, None
        self.receiver.last_center = center

    def push(self, samples: NDArray) -> Iterator[list[Window]]:
        """The windows of each chunk that these complex64 or float32 samples complete."""
        return filter(None, map(self._read, self.chunks.push(samples)))

    def catch_up(self, symbols: int) -> list[Window] | None:
        """Reads what is held now, or gives None if that is not known to be so many symbols."""
        if not self.chunks.pending >= symbols * self.tuning.ratio:
            return None
        return self._read(self.chunks.hurry(2 * SHORTEST * self.tuning.ratio))

    def learn_rate(self, other: "Follower") -> None:
        """Takes the symbol rate that another has found, and keeps the samples that are held."""
        if tuning := self.tuning.at_rate(other.tuning.baud):
            self._adopt(self.receiver.tuned(tuning))
            self._may_be_audio = tuning.real

    def read_all(self, blocks: Iterable[NDArray]) -> Iterator[list[Window]]:
        """The windows of a whole recording, some at a time. There is at least one."""
        count = 0
        for block in blocks:
            for windows in self.push(block):
                count += 1
                yield windows
        yield from self.finish(count > 0)

    def finish(self, has_windows: bool) -> Iterator[list[Window]]:
        """Ends a recording. Unless it `has_windows` already, this gives at least one."""
        length = self.chunks.position
        windows = [window for chunk in self.chunks.finish() for window in self._read(chunk)]
        if windows or has_windows:
            yield from filter(None, [windows])
        else:
            result = unread(Status.INVALID, FrontCause.TOO_SHORT)
            yield [timed(Window(0, length, result, NO_SYMBOLS), self.tuning.sample_rate)]

    def last_bursts(self) -> list[Window]:
        """Ends a live stream. What is left of a carrier or of idle time makes no whole window."""
        if self._steady:
            return []
        windows = [window for chunk in self.chunks.finish() for window in self._read(chunk)]
        return [window for window in windows if len(window.symbols)]

    def _size_chunks(self) -> None:
        tuning, chunks = self.tuning, self.chunks
        if tuning.symbol_rate is None:
            chunks.hop, chunks.context = CHUNK, CHUNK // 4
            return
        chunks.hop = tuning.hop * (1 if self._live else math.ceil(_RECORDING_HOP / tuning.hop))
        # A burst that is shorter than a window is never cut.
        chunks.context = max(min(tuning.hop * 4 // 3, CHUNK), chunks.hop // 4, 2 * tuning.guard)
        chunks.widest = 16 / tuning.ratio

    def _read(self, chunk: Chunk) -> list[Window]:
        windows = self._read_audio(chunk) if self._may_be_audio else None
        if windows is None:
            windows = self._read_bands(chunk)
            results = (w.result for w in windows if w.result.status in READINGS)
            self._may_be_audio &= all(math.isfinite(result.deviation) for result in results)
        return [timed(window, self.tuning.sample_rate) for window in windows]

    def _read_audio(self, chunk: Chunk) -> list[Window] | None:
        """The windows of a discriminator's audio, unless nothing has shown it to be that."""
        tuning, eyes = self.tuning, self._identify.eyes
        if tuning.center and not eyes.heard and not eyes.only_tones:
            return None  # It has no band to point at.
        start = max(self._cursor, chunk.offset, chunk.new - int(_RETAKEN * self.chunks.context))
        windows = eyes.read(chunk.samples[start - chunk.offset :], start, tuning)
        if windows and tuning.symbol_rate is None and self._is_outweighed(chunk, windows):
            eyes.heard = False
        if not eyes.heard and not tuning.ratio < tuning.least_ratio:
            return None
        if windows and tuning.symbol_rate is None:
            found = tuning.at_rate(max(windows, key=lambda w: w.length).result.symbol_rate)
            self._adopt(self.receiver.tuned(found or tuning))
        if not chunk.last and self.tuning.symbol_rate is not None:
            # A burst that has just begun, or that is too short to show yet, waits for the rest.
            late = chunk.end - _RETAKEN * self.chunks.context
            chunk.settled = max(int(chunk.end - 2 * SHORTEST * self.tuning.ratio), start)
            if windows and windows[-1].offset + windows[-1].length > chunk.settled:
                chunk.settled = windows.pop().offset if windows[-1].offset > late else chunk.end
        return self._with_idle(chunk, windows)

    def _is_outweighed(self, chunk: Chunk, eyes: list[Window]) -> bool:
        """Whether brief eyes lie within a far longer signal of PSK or QAM, which can mimic them."""
        length, start = sum(eye.length for eye in eyes), eyes[0].offset
        if sum(len(eye.symbols) for eye in eyes) > _BRIEF_EYE:
            return False
        boxes = (piece.band.box for piece in chunk.pieces)
        around = [b for b in boxes if b.start <= start < b.stop and b.length > 4 * length]
        if not around:
            return False
        box = max(around, key=lambda box: box.width)
        receiver = self._identify(chunk, box).receiver
        results = (w.result for w in (read_box(receiver, chunk, box) if receiver else ()))
        return any(r.status in READINGS and math.isfinite(r.rolloff) for r in results)

    def _read_bands(self, chunk: Chunk) -> list[Window]:
        glances = not self._lists_others and self._followed is None
        if glances and self.tuning.symbol_rate is None:
            self._glance(chunk)
            glances = False
        windows = self._read_carrier(chunk) if self._steady else []
        if not self._steady:
            quiet = 0 < self._quiet < _RESURVEY
            quiet = quiet and not chunk.has_risen(1 / self.tuning.ratio, chunk.new)
            if glances and not quiet:
                self._glance(chunk)
            found = self._read_unseen(chunk, []) if quiet else self._read_pieces(chunk)
            idle = not found and chunk.settled == chunk.end and self.tuning.symbol_rate is not None
            self._quiet = self._quiet % _RESURVEY + 1 if idle and not windows else 0
            windows += self._with_idle(chunk, found)
        return windows

    def _glance(self, chunk: Chunk) -> None:
        """Spares the search of a long chunk that holds one carrier, or bursts in one band."""
        if chunk.new != chunk.offset or len(chunk.samples) < 4 * _GLANCE:
            return
        start = chunk.part(chunk.offset, chunk.offset + _GLANCE)
        bands = [piece.band for piece in start.pieces]
        if not bands or not self._in_range(box := bands[0].box):
            return
        if box.length < len(start.samples):
            if all(band.box.shared_band(box) > 0.8 * box.width for band in bands):
                self.chunks.expected = max(bands, key=lambda band: band.box.length)
        elif (
            len(bands) == 1
            and self.tuning.symbol_rate is None
            and not chunk.has_risen(box.width, start.end)
            and (receiver := self._identify(start, box).receiver)
        ):
            self._adopt(receiver)
            self._steady, self._followed = True, box

    def _read_carrier(self, chunk: Chunk) -> list[Window]:
        """Goes on with a signal that stays on, which needs no search."""
        windows: list[Window] = []
        for locked in read_span(self.receiver, chunk, self._cursor, chunk.end):
            if not (locked[0].steady and any(_may_be_read(window) for window in locked)):
                self._steady = False
                break
            windows += locked
        if not windows:
            self._steady = False
            return []
        last = windows[-1]
        self._cursor = last.offset + last.length
        if not (self._lists_others or is_distorted(windows)):
            # A clean carrier has its symbols' C/N0, so the floor has nothing to add.
            self._level, self._age, self._followed = None, 0, _box_of(self.receiver)
            return windows
        level = self._level
        power_db = statistics.median(window.result.power_db for window in windows)
        moved = level and level.distorted and abs(power_db - level.power_db) > _POWER_CHANGE_DB
        if self._age % _RESURVEY == 0 or moved:
            self._level, self._age = self._carrier_level(chunk, windows), 0
        self._age += 1
        return [self._level.onto(window) for window in windows] if self._level else windows

    def _carrier_level(self, chunk: Chunk, windows: list[Window]) -> Level | None:
        """That of the band in which the windows end, if a search of the chunk shows it."""
        level, last = None, windows[-1]
        windows = [window for window in windows if window.offset + window.length > chunk.offset]
        center = last.result.center / self.tuning.sample_rate
        for band in (piece.band for piece in chunk.pieces):
            if band.box.low < center < band.box.high and band.box.start < self._cursor:
                if band.box.stop > last.offset:
                    level = Level(band, windows, chunk, self.tuning.sample_rate)
                    self._followed = band.box
            else:
                self._note(band)
        return level

    def _read_pieces(self, chunk: Chunk) -> list[Window]:
        """The windows of the signals that fit the tuning, one signal at a time."""
        read: list[tuple[Band, list[Window]]] = []
        unclocked: list[tuple[Band, list[Window]]] = []
        for band in sorted((piece.band for piece in chunk.pieces), key=self._rank, reverse=True):
            if band.box.stop <= self._cursor or not self._in_range(band.box) or _meets(band, read):
                self._note(band)
            elif windows := self._read_band(chunk, band):
                found = any(_may_be_read(w) or is_found(w.result) for w in windows)
                (read if found else unclocked).append((band, windows))
                self._followed = band.box if found else self._followed
        # Bursts that are each too short to show a clock may share one, as time slots do.
        tried = [band for band, (w, *_) in unclocked if w.result.cause not in _UNTRIED]
        if not read and (unseen := self._read_unseen(chunk, tried)):
            return unseen
        for band, windows in unclocked:
            if (
                chunk.offset < band.box.start == chunk.new
                and band.box.stop < chunk.new + _TAIL / band.box.width
            ):
                continue
            # Once the signal is known, one of another band is no failure to read it.
            if self._is_followed(band.box, default=True) and not _meets(band, read):
                read.append((band, without_clock(windows, chunk, band)))
            else:
                self._note(band)
        levelled: list[Window] = []
        for band, windows in read:
            level = Level(band, windows, chunk, self.tuning.sample_rate)
            levelled += map(level.onto, without_clock(windows, chunk, band))
            # Bursts that are clean have their symbols' C/N0, so only their times are sought.
            clean = not (self._lists_others or is_distorted(windows))
            self.chunks.expected = band if clean and band.seen is Seen.BETWEEN else None
        return sorted(levelled, key=lambda window: window.offset)

    def _read_band(self, chunk: Chunk, band: Band) -> list[Window]:
        if self.tuning.symbol_rate is None:
            receiver, cause = self._identify(chunk, band.box)
            if receiver is None:
                return [refusal(band.box, cause)]
            self._adopt(receiver)
        windows = read_box(self.receiver, chunk, band.box, self._cursor)
        if not windows and band.box.start > self._cursor and band.box.stop < chunk.end:
            return [refusal(band.box, FrontCause.TOO_SHORT)]
        return windows

    def _read_unseen(self, chunk: Chunk, unclocked: list[Band]) -> list[Window]:
        """A signal that is too weak or too wide to stand above a floor may yet show its clock."""
        tuning = self.tuning
        if tuning.symbol_rate is None:
            if any(_is_all(band, chunk) for band in unclocked):
                return []
            whole = Box(chunk.new, chunk.settled, 0 if tuning.real else -0.5, 0.5)
            receiver = self._identify(chunk, whole, _UNSEEN_SHARE).receiver
            if receiver is None or not self._in_range(_box_of(receiver)):
                return []
            self._adopt(receiver)
        elif any(band.box.width * tuning.ratio > 0.5 for band in unclocked):
            return []
        start = max(self._cursor, chunk.new - self.tuning.guard)
        spans = read_span(self.receiver, chunk, start, chunk.settled)
        return [w for windows in spans for w in windows if _may_be_read(w) or is_found(w.result)]

    def _adopt(self, receiver: Receiver) -> None:
        self.receiver = receiver
        self._size_chunks()

    def _with_idle(self, chunk: Chunk, windows: list[Window]) -> list[Window]:
        """The windows, and idle ones for the time between them."""
        known = self.tuning.symbol_rate is not None
        end = min(chunk.settled, chunk.end - (self.tuning.guard if known else 0))
        filled = []
        for window in windows:
            filled += [*self._idle(chunk, window.offset, closed=True), window]
            self._cursor = max(self._cursor, window.offset + window.length)
        if known or chunk.last:
            filled += self._idle(chunk, end, closed=chunk.last)
        self._steady = (
            bool(windows)
            and windows[-1].steady
            and self._cursor >= end == chunk.end - self.tuning.guard
        )
        self._age = 0
        return filled

    def _idle(self, chunk: Chunk, until: int, closed: bool) -> list[Window]:
        """Windows up to `until`. Unless the idle time is `closed` there, only whole ones."""
        tuning, length = self.tuning, until - self._cursor
        if tuning.symbol_rate is None:
            count, cause = int(length > 2 * SHORTEST), FrontCause.NO_BAND
        elif closed:
            count = max(round(length / tuning.step), int(length >= SHORTEST * tuning.ratio))
            cause = FrontCause.NO_SIGNAL
        else:
            count, cause = max(length // tuning.step, 0), FrontCause.NO_SIGNAL
            length = count * tuning.step
        windows, idle = [], unread(Status.NO_SIGNAL, cause)
        for i in range(count):
            start, stop = (self._cursor + length * j // count for j in (i, i + 1))
            held = chunk.samples[max(start - chunk.offset, 0) : max(stop - chunk.offset, 0)]
            finite = np.isfinite(held.view(np.float32)).all()
            result = idle if finite else unread(Status.INVALID, Cause.NOT_FINITE)
            windows.append(Window(start, stop - start, result, NO_SYMBOLS))
        self._cursor += length if count else 0
        return windows

    def _in_range(self, box: Box) -> bool:
        tuning = self.tuning
        if tuning.center is None and tuning.search_width is None:
            return True
        low, high = (edge * tuning.sample_rate for edge in (box.low, box.high))
        center = tuning.center or 0
        if tuning.search_width is not None:
            away = abs((low + high) / 2 - center)
            return low <= center <= high or away <= tuning.search_width + 0.1 * (high - low)
        reach = REACH * (tuning.symbol_rate or high - low)
        centers = (
            center,
            center if self.receiver.last_center is None else self.receiver.last_center,
        )
        return any(low <= c <= high or abs((low + high) / 2 - c) <= reach for c in centers)

    def _is_followed(self, box: Box, default: bool = False) -> bool:
        if self._followed is None:
            return default
        return box.shared_band(self._followed) > max(box.width, self._followed.width) / 3

    def _rank(self, band: Band) -> tuple[bool, float]:
        return self._is_followed(band.box), band.power

    def _note(self, band: Band) -> None:
        if self._is_followed(band.box):
            return
        kept: list[Band] = []
        for other in sorted([*self.others, band], key=lambda other: -other.power):
            if all(other.box.shared_band(k.box) < other.box.width / 2 for k in kept):
                kept.append(other)
        self.others = kept[:MOST_OTHERS]


def _may_be_read(window: Window) -> bool:
    """Whether it has symbols that were not refused, even if they are too weak for a reading."""
    return len(window.symbols) > 0 and window.result.status in (*READINGS, Status.NO_SIGNAL)


def _is_all(band: Band, chunk: Chunk) -> bool:
    """Whether a search of the whole chunk would see only this signal again."""
    energy = float(np.square(chunk.samples.view(np.float32), dtype=float).sum())
    wide = band.box.width > _UNSEEN_SHARE / 2
    return wide and band.power * band.box.length > _ALL * energy


def _meets(band: Band, read: list[tuple[Band, list[Window]]]) -> bool:
    box = band.box
    return any(box.shared_time(b.box) > 0.1 * min(box.length, b.box.length) for b, _ in read)


def _box_of(receiver: Receiver) -> Box:
    center = (receiver.last_center or 0) / receiver.tuning.sample_rate
    half = 0.5 / receiver.tuning.ratio
    return Box(0, 0, center - half, center + half)
