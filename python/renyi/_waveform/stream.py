"""The front end over a recording that comes in blocks."""

import dataclasses
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._snr.fields import Status
from .._windows import Windows, windows_of
from .blind import SEGMENT, find_signal, is_found
from .receiver import Receiver, Window
from .result import WaveformResult
from .tuning import CLOCK_ERROR, Tuning

_PULL_IN = 0.2
"""A centre this many symbol rates off may be why a signal was missed."""


class Search(NamedTuple):
    found: WaveformResult
    """The signal, or why there is none: `is_found` tells which."""
    skipped: int
    """The samples that held nothing."""
    rest: Iterator[NDArray]
    """The blocks that follow those."""


def search(blocks: Iterator[NDArray], constellation: Any, tuning: Tuning) -> Search:
    """Reads on until a signal of any symbol rate shows."""
    skipped, failure = 0, None
    while segment := _segment(blocks):
        samples = np.concatenate(segment)
        found = find_signal(samples, constellation, tuning)
        if is_found(found):
            return Search(found, skipped, chain(segment, blocks))
        skipped += len(samples)
        if failure is None or found.status is Status.MISMATCH:
            failure = found
    return Search(failure or find_signal(np.empty(0), constellation, tuning), skipped, blocks)


def _segment(blocks: Iterator[NDArray]) -> list[NDArray]:
    segment, length = [], 0
    while length < SEGMENT and (block := next(blocks, None)) is not None:
        segment.append(block)
        length += len(block)
    return segment


def read_blocks(
    blocks: Iterator[NDArray], receiver: Receiver, offset: int = 0
) -> Iterator[list[Window]]:
    """The windows of blocks that start at sample `offset`, some at a time."""
    tuning = receiver.tuning
    cutter = Windows(tuning.chunk, tuning.hop, np.float32 if tuning.real else np.complex64)
    for starts, chunks in windows_of(([block] for block in blocks), cutter):
        yield [
            window
            for start, chunk in zip(starts, chunks[:, 0], strict=True)
            for window in receiver.read(chunk, offset + start)
        ]


class Missed(NamedTuple):
    found: WaveformResult
    wrong_rate: bool
    """Whether the symbol rate was wrong. Otherwise the centre was."""


def missed_signal(samples: NDArray, constellation: Any, tuning: Tuning) -> Missed | None:
    """A signal that a blind search finds, and that `tuning` would miss."""
    anywhere = dataclasses.replace(tuning, center=None, search_width=None)
    found = find_signal(samples, constellation, anywhere)
    if not is_found(found):
        return None
    if abs(found.symbol_rate / tuning.baud - 1) > CLOCK_ERROR:
        return Missed(found, wrong_rate=True)
    if tuning.center is not None and abs(found.center - tuning.center) > _PULL_IN * tuning.baud:
        return Missed(found, wrong_rate=False)
    return None
