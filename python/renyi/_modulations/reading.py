"""A signal's pieces through the families: which one reads it, at what rate, and how well."""

import dataclasses
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from .._signals.spectrogram import Band, Box, baseband
from .._signals.stream import Chunk
from .._signals.structure import kurtosis
from .._snr.fields import Status
from .._snr.result import changed
from .choice import Choice, Merit, is_found, merit_of, offers
from .discriminator import EyeReceiver
from .family import NO_SYMBOLS, Guess, Receiver, Window
from .frequency import FREQUENCY
from .linear import LINEAR
from .on_off import ON_OFF
from .result import FrontCause, refused, unread
from .tuning import BRIEFEST, CHUNK, CLOCK_ERROR, SHORTEST, Tuning

FAMILIES = (FREQUENCY, ON_OFF, LINEAR)
"""In the order in which they are asked."""
INSET = 8
"""Symbols at each end of a burst that are not read, as its power may still be ramping."""
_RANK_DB = 2.0
"""A less likely rate must read this much better, since data that repeats fits several."""
_MOST_REFUSALS = 5
"""A search ends after so many rates whose symbols fit nothing. Tones and FM have dozens."""
_LONG = 2**13
"""A signal of so many samples that holds too few symbols is narrow, and not brief."""


def read_span(
    receiver: Receiver, chunk: Chunk, start: float, stop: float, box: Box | None = None
) -> Iterator[list[Window]]:
    """The windows from `start` to `stop` in the stream, in groups that are locked together."""
    tuning, guard = receiver.tuning, receiver.tuning.guard
    first = max(round(start) - chunk.offset, guard)
    length = min(round(stop), chunk.end - guard) - chunk.offset - first
    if length < BRIEFEST * tuning.ratio:
        return
    band = box and (box.low * tuning.sample_rate, box.high * tuning.sample_rate)
    count = max(1, round(length / tuning.hop))
    for a, b in pairwise(first + length * i // count for i in range(count + 1)):
        windows = receiver.read(
            chunk.samples[a - guard : b + guard], chunk.offset + a - guard, band
        )
        if length >= SHORTEST * tuning.ratio or merit_of(windows).read:
            yield windows


def read_box(receiver: Receiver, chunk: Chunk, box: Box, after: float = 0) -> list[Window]:
    """The windows of a signal, from `after` on. It has none if it is too short."""
    return [window for windows in _spans_of(receiver, chunk, box, after) for window in windows]


def _spans_of(
    receiver: Receiver, chunk: Chunk, box: Box, after: float = 0
) -> Iterator[list[Window]]:
    tuning = receiver.tuning
    inset = INSET * tuning.ratio
    # A signal that was on already goes on from where the last chunk's guard began.
    start = chunk.new - tuning.guard if box.start == chunk.new else box.start + inset
    return read_span(receiver, chunk, max(start, after), box.stop - inset, box)


class Identified(NamedTuple):
    receiver: Receiver | None
    """One that is tuned to the signal, if a symbol rate holds."""
    cause: FrontCause
    """Otherwise, why none does."""


class Identifier:
    """Finds the family and the symbol rate of signals."""

    def __init__(self, constellation: Any, tuning: Tuning) -> None:
        allowed = offers(FAMILIES, constellation)
        self._families = [(family, family.receiver(own, tuning)) for family, own in allowed]
        tries_fsk = any(family is FREQUENCY for family, _ in allowed)
        self._level = FrontCause.UNKEYED if tries_fsk else FrontCause.FSK
        self.receiver: Receiver = Choice([r for _, r in self._families], tuning, self._level)
        """One that reads any of those families."""
        self.eyes = EyeReceiver(constellation)
        """For real samples, which may be a discriminator's audio and then have no bands."""
        self._tuning = tuning

    def __call__(self, chunk: Chunk, box: Box, share: float = 1) -> Identified:
        """The signal may fill as little as this `share` of the box's band."""
        best: tuple[Merit, Receiver | None] = (Merit(), None)
        cause, refusals, too_high = _cause_of(box), 0, list[float]()
        for part in _samples_of(box, share):
            for group in self._groups(chunk, part):
                settled = False
                for rank, receiver in enumerate(group):
                    baud = receiver.tuning.baud
                    if any(abs(baud / other - 1) < CLOCK_ERROR for other in too_high):
                        continue
                    windows = _tried(receiver, chunk, part)
                    if any(window.result.cause is FrontCause.NARROW for window in windows):
                        too_high.append(baud)
                    if any(window.result.cause is FrontCause.FSK for window in windows):
                        cause = self._level
                    merit = merit_of(windows)
                    settled = settled or merit.sure
                    merit = merit._replace(worth_db=merit.worth_db - _RANK_DB * rank)
                    if merit > best[0]:
                        best = merit, _following(self.receiver, receiver.tuning, windows)
                    refusals += not merit.read and any(map(_is_refused, windows))
                    if refusals == _MOST_REFUSALS:
                        return Identified(best[1], cause)
                if settled:
                    return Identified(best[1], cause)
            if best[0].read:
                break
        return Identified(best[1], cause)

    def _groups(self, chunk: Chunk, box: Box) -> Iterator[Iterator[Receiver]]:
        """A receiver for each of the families' guesses, in their groups."""
        samples = chunk.samples[int(box.start) - chunk.offset : int(box.stop) - chunk.offset]
        if len(samples) * box.width >= SHORTEST and np.isfinite(samples).all():
            for family, model in self._families:
                for group in family.guesses(samples, box):
                    yield filter(None, [self._tuned(model, guess) for guess in group])

    def _tuned(self, model: Receiver, guess: Guess) -> Receiver | None:
        tuning = self._tuning
        found = tuning.at_rate(guess.symbol_rate * tuning.sample_rate)
        if found is None or found.ratio < found.least_ratio:
            return None
        receiver = model.tuned(found)
        receiver.last_center = guess.center * tuning.sample_rate
        return receiver


def _cause_of(box: Box) -> FrontCause:
    """Why a signal may show no symbol clock."""
    if box.length * box.width >= SHORTEST:
        return FrontCause.NO_RATE
    return FrontCause.BARE if box.length > _LONG else FrontCause.TOO_SHORT


def _is_refused(window: Window) -> bool:
    """Whether symbols were fitted in vain, which takes far longer than to find no clock."""
    result = window.result
    return result.status is Status.MISMATCH and result.cause is not FrontCause.FSK


def _tried(receiver: Receiver, chunk: Chunk, box: Box) -> list[Window]:
    """The windows of a guess, as far as the first that is refused."""
    windows: list[Window] = []
    for locked in _spans_of(receiver, chunk, box):
        windows += locked
        if all(map(_is_refused, locked)):
            break
    return windows


def _following(receiver: Receiver, tuning: Tuning, windows: list[Window]) -> Receiver:
    """The receiver, at the rate and the centre that the windows show."""
    found = next(window.result for window in windows if is_found(window.result))
    rate = min(found.symbol_rate, tuning.sample_rate / tuning.least_ratio)
    following = receiver.tuned(dataclasses.replace(tuning, symbol_rate=rate))
    following.last_center = found.center
    return following


def _samples_of(box: Box, share: float = 1) -> list[Box]:
    """Stretches of a signal that are long enough to show a weak clock, and few."""
    length = min(1.5 * CHUNK / (share * box.width), box.length)
    spare = box.length - length
    starts = [box.start + spare * share for share in (0.5, 0, 1)][: 3 if spare > length / 2 else 1]
    return [box._replace(start=start, stop=start + length) for start in starts]


def refusal(box: Box, cause: FrontCause) -> Window:
    """One window for a signal without a symbol clock."""
    result = unread(Status.MISMATCH, cause)
    return Window(round(box.start), round(box.length), result, NO_SYMBOLS)


def without_clock(windows: list[Window], chunk: Chunk, band: Band) -> list[Window]:
    """A signal's windows, with a refusal where they found nothing though the signal is there."""
    if all(window.result.cause is not FrontCause.NO_SIGNAL for window in windows):
        return windows
    cause = FrontCause.LEVEL_ENVELOPE if is_level(chunk, band) else FrontCause.NO_CLOCK
    return [
        w._replace(result=refused(w.result, cause)) if w.result.cause is FrontCause.NO_SIGNAL else w
        for w in windows
    ]


def is_level(chunk: Chunk, band: Band) -> bool:
    """Whether the envelope varies no more than noise makes a constant one vary."""
    box = _samples_of(band.box)[0]
    samples = chunk.samples[int(box.start) - chunk.offset : int(box.stop) - chunk.offset]
    if not np.isfinite(samples).all():
        return False
    # The filter is wider than the band, lest it turn frequency into amplitude.
    half = min(0.65 * box.width, 0.5)
    unit = samples / np.float32(max(abs(samples.view(np.float32)).max(), 1e-30))
    narrow, _ = baseband(unit, box.center - half, box.center + half)
    share = 1 / (1 + 2 * half / (band.snr * box.width))  # The signal's share of the power.
    # The signal's own E|x|^4 is 1 if its envelope is constant, and 1.13 or more for shaped PSK.
    return bool(2 - (2 - kurtosis(narrow)) / share**2 < 1.1)


def timed(window: Window, sample_rate: float) -> Window:
    """The window, with its duration in its result."""
    return window._replace(result=changed(window.result, duration=window.length / sample_rate))
