"""The core's windowing, for streams that arrive as NumPy arrays."""

from collections.abc import Iterator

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
