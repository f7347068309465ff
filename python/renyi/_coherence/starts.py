"""Lining up recordings that start far apart."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._fft import power
from .detector import Exclude, coherence

# A wrong start would spoil the whole recording.
_PFA = 1e-6
# Short searches come first, since they cost little and suit most recordings.
_FIRST_LENGTH, _GROWTH = 1 << 14, 8
# A delay that is known no better than this, in samples, may be that of a spur.
_SHARP = 8


def _holds(pair: NDArray, lag: int, exclude: Exclude) -> bool:
    """The search runs around a circle, where a lag beyond its reach looks like one within."""
    (overlap,) = lined_up([pair], np.array([0, lag]))
    return coherence(overlap, pfa=_PFA, exclude=exclude, nan_policy="propagate").detected


def _lag(pair: NDArray, reach: int, exclude: Exclude, offset: bool) -> int | None:
    """How far the second channel lags the first, if they share a signal that tells it."""
    length = _FIRST_LENGTH
    while True:
        x = pair[:, :length]
        most = min(reach, x.shape[1] // 2, x.shape[1] - _core.min_window)
        # A frequency offset leaves the envelopes alike.
        for samples, bands in [(x, exclude), *([(power(x), ())] if offset else [])]:
            result = coherence(
                samples, pfa=_PFA, max_delay=most, exclude=bands, nan_policy="propagate"
            )
            lag = int(result.delay[1])
            if result.detected and result.delay_std[1] < _SHARP and _holds(samples, lag, bands):
                return lag
        if length >= pair.shape[1]:
            return None
        length *= _GROWTH


def find_starts(
    head: NDArray, reach: int, reference: int, exclude: Exclude, offset: bool
) -> NDArray:
    """How far each channel of `head` lags the reference, within `reach`; 0 where that is unknown.

    If no channel matches the reference, it may be dead, and the next one is tried in its place.
    `offset` says that the channels may differ in frequency.
    """
    head = np.where(np.isfinite(head), head, 0)
    others = [c for c in range(len(head)) if c != reference]
    starts = np.zeros(len(head), int)
    for anchor, rest in (reference, others), (others[0], others[1:]):
        lags = [_lag(head[[anchor, c]], reach, exclude, offset) for c in rest]
        if any(lag is not None for lag in lags):
            starts[rest] = [lag or 0 for lag in lags]
            break
    return starts


def with_head(blocks: Iterable[NDArray], samples: int) -> tuple[NDArray, Iterator[NDArray]]:
    """The first `samples` of blocks of shape (channels, n), and all the blocks still."""
    rest, first, count = iter(blocks), [], 0
    for block in rest:
        first.append(block)
        count += block.shape[1]
        if count >= samples:
            break
    return np.concatenate(first, axis=1)[:, :samples], chain(first, rest)


def lined_up(blocks: Iterable[NDArray], starts: NDArray) -> Iterator[NDArray]:
    """The blocks, with each channel moved forward by its start."""
    skips = starts - starts.min()
    if not skips.any():
        yield from blocks
        return
    held = None
    for block in blocks:
        held = block if held is None else np.concatenate([held, block], axis=1)
        count = held.shape[1] - skips.max()
        if count > 0:
            yield np.array(
                [row[skip : skip + count] for row, skip in zip(held, skips, strict=True)]
            )
            held = held[:, count:]
