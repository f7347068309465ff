"""The core's windowing, for streams that arrive as NumPy arrays."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _core

_BATCH_BYTES = 1 << 22


class Windows:
    """Cuts parallel streams into the same windows as the C++ blocks do."""

    def __init__(self, window: int, hop: int, dtype: DTypeLike, channels: int = 1) -> None:
        self._dtype = np.dtype(dtype)
        self._channels = channels
        self.windower = _core.Windower(window, hop, self._dtype.itemsize, channels)

    def cut(
        self, *streams: NDArray, first: int = 0, most: int | None = None
    ) -> tuple[int, list[int], NDArray]:
        """Take samples from index `first` on, until they end or one batch of windows is full.

        Returns the index of the first sample not taken, each window's offset in the stream, and
        the windows, of shape (windows, channels, window). `most` caps their number.
        """
        if len(streams) != self._channels:
            raise ValueError(f"expected {self._channels} channels, got {len(streams)}")
        window = self.windower.window
        room = min(
            (len(streams[0]) - first) // self.windower.hop + 1,
            _BATCH_BYTES // (window * self._channels * self._dtype.itemsize) + 1,
        )
        room = room if most is None else min(room, most)
        out = np.empty((room, self._channels, window), self._dtype)
        rows = [np.ascontiguousarray(s, self._dtype).view(np.uint8) for s in streams]
        taken, offsets = self.windower.cut(rows, first, out.view(np.uint8))
        return taken, offsets, out[: len(offsets)]

    def push(self, *streams: NDArray) -> Iterator[tuple[list[int], NDArray]]:
        """Take all the samples, and yield (offsets, windows) in batches of a few megabytes."""
        streams = tuple(np.ascontiguousarray(s, self._dtype) for s in streams)
        first, end = 0, min(map(len, streams))
        while first < end:
            first, offsets, windows = self.cut(*streams, first=first)
            if offsets:
                yield offsets, windows


def keep_freed_memory() -> None:
    """Spares a stream the page faults of fresh arrays for each chunk, a fifth of its cost.

    glibc gives freed memory back to the system, until it has once freed a larger block (see
    M_MMAP_THRESHOLD in mallopt(3)). This one is never touched, so it costs nothing.
    """
    np.empty(30_000_000, np.uint8)


def windows_of(blocks: Iterable[Any], cutter: Windows) -> Iterator[tuple[list[int], NDArray]]:
    """Blocks of one row per channel, as batches of windows. A stream shorter than one is one."""
    start: list[Any] | None = []
    windower = cutter.windower
    keep_freed_memory()
    for channels in blocks:
        first, count, window = windower.position, len(channels[0]), windower.window
        batches: Iterable[tuple[list[int], NDArray]] = cutter.push(*channels)
        if len(channels) == 1 and windower.hop == window and first % window == count % window == 0:
            # The block is a batch already, and copying it would cost a tenth of the analysis.
            batches = [
                (list(range(first, first + count, window)), channels[0].reshape(-1, 1, window))
            ]
            windower.restart(first + count)
        for batch in batches:
            start = None
            yield batch
        if start is not None:
            start.append(channels)
    if start:
        yield [0], np.concatenate(start, axis=1)[None]
