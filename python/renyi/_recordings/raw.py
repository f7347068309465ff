"""Bytes as samples: raw files and pipes, and the data within SigMF and WAV files."""

import functools
import math
import re
import select
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .recording import Recording, described

DATATYPES = {
    "cf32": "cf32_le",
    "cf64": "cf64_le",
    "cs16": "ci16_le",
    "cu16": "cu16_le",
    "cs8": "ci8",
    "cu8": "cu8",
    "rf32": "rf32_le",
    "rs16": "ri16_le",
    "soft": "ci8",
}
"""SigMF's name for each raw format."""
_PATIENCE_S = 0.05
"""How long a prompt reader gathers what a pipe brings."""
_PLAINLY, _FEWEST = 6, 200
"""See `_wraps`. A tone at full scale gives a ratio under 6."""

Fill = Callable[[memoryview], int | None]
"""Puts some bytes in a buffer and returns their number: 0 at the end, and None for none yet."""


class Layout(NamedTuple):
    """How samples lie in bytes."""

    datatype: str
    """As SigMF spells it."""
    channels: int

    @property
    def real(self) -> bool:
        return self.datatype[0] == "r"

    @property
    def width(self) -> int:
        """The bytes of one number."""
        return int(re.sub(r"\D", "", self.datatype)) // 8

    @property
    def frame(self) -> int:
        """The bytes of one sample of every channel."""
        return self.width * self.channels * (1 if self.real else 2)

    def samples(self, data: NDArray[np.uint8]) -> NDArray:
        """Of shape (samples, channels), at a full scale of 1."""
        kind, width = self.datatype[1], self.width
        if width == 3:  # WAV's 24 bits become the top of 32.
            data, width = np.pad(data.reshape(-1, 3), ((0, 0), (1, 0))).ravel(), 4
        order = ">" if self.datatype.endswith("_be") else "<"
        with np.errstate(over="ignore", invalid="ignore"):
            values = data.view(f"{order}{kind}{width}").astype(np.float32, copy=False)
        if kind != "f":
            full = 2.0 ** (8 * width - 1)
            if kind == "u":
                values -= full - 0.5
            values *= 1 / full
        return (values if self.real else values.view(np.complex64)).reshape(-1, self.channels)


def decode(name: str, fill: Fill, layout: Layout, count: int) -> Iterator[NDArray]:
    """Blocks of `count` samples. Where `fill` has none yet, a shorter block and an empty one."""
    data, held = np.empty(count * layout.frame, np.uint8), 0
    while True:
        got = fill(data[held:].data)
        held += got or 0
        if got and held < len(data):
            continue
        whole = held - held % layout.frame
        if whole:
            block, rest = layout.samples(data[:whole]), data[whole:held]
            data, held = np.empty_like(data), len(rest)
            data[:held] = rest
            yield block
        if got is None:
            yield layout.samples(data[:0])
        elif not got:
            break
    if held:
        warnings.warn(
            f"{name} is truncated, or is not {layout.datatype}: its last sample has {held} of "
            f"{layout.frame} bytes",
            stacklevel=1,
        )


def from_spans(
    file: IO[bytes], spans: Sequence[tuple[int, int]], seen: Callable[[Any], object] | None = None
) -> Fill:
    """Reads each (offset, size) of a file in turn, and shows the bytes to `seen`."""
    ahead, left = iter(spans), 0

    def fill(buffer: memoryview) -> int:
        nonlocal left
        while not left:
            if (span := next(ahead, None)) is None:
                return 0
            file.seek(span[0])
            left = span[1]
        got = file.readinto(buffer[:left])  # type: ignore[attr-defined]
        left -= got
        if seen is not None:
            seen(buffer[:got])
        return got

    return fill


def from_pipe(file: IO[bytes], prompt: bool, most: float = math.inf) -> Fill:
    """Reads an unbuffered file. If `prompt`, it pauses at short intervals while bytes trickle."""
    due = None

    def fill(buffer: memoryview) -> int | None:
        nonlocal due, most
        if prompt and most:
            due = due or time.monotonic() + _PATIENCE_S
            if not select.select([file], [], [], max(due - time.monotonic(), 0))[0]:
                due = None
                return None
        got = file.readinto(buffer[: int(min(most, len(buffer)))])  # type: ignore[attr-defined]
        most -= got or 0
        return got

    return fill


def opened(path: Path | None) -> IO[bytes]:
    """A file, or standard input, without a buffer."""
    return open(path or sys.stdin.fileno(), "rb", buffering=0, closefd=path is not None)


def _wraps(block: NDArray) -> bool:
    """Whether 8-bit samples have the middle of their bell at full scale, and not at zero."""
    codes = abs(block.view(np.float32)) * 128
    inner, _, near, outer, last = np.histogram(codes, [0, 8, 111, 119, 127, 129])[0].tolist()
    # A signal's own tail falls towards full scale, and clipping piles up in the last code.
    smooth = outer > near / 2 and last * near <= outer**2
    return smooth and outer > max(_PLAINLY * inner, _FEWEST)


def with_sign_checked(
    name: str, blocks: Iterator[NDArray], layout: Layout, sigmf: bool = False
) -> Iterator[NDArray]:
    """Refuses 8-bit samples whose top bit is plainly the wrong way round."""
    wanted = 2**16 if layout.width == 1 else 0
    for block in blocks:
        if wanted > 0 and _wraps(block[: 2**16]):
            said, other = ("unsigned", "cs8") if "u" in layout.datatype else ("signed", "cu8")
            datatype = layout.datatype[0] + DATATYPES[other][1:]
            remedy = f"set its core:datatype to {datatype}" if sigmf else f"give --format {other}"
            raise ValueError(
                f"{name} is not {said} 8-bit, as its samples gather at full scale and shun zero: "
                f"{remedy}"
            )
        wanted -= len(block)
        yield block


def open_raw(name: str, path: Path | None, size: int | None, kind: str, channels: int) -> Recording:
    layout = Layout(DATATYPES[kind], channels)

    def read(count: int, prompt: bool) -> Iterator[NDArray]:
        with opened(path) as file:
            blocks = decode(name, from_pipe(file, prompt and size is None), layout, count)
            # Soft symbols do gather near full scale.
            yield from blocks if kind == "soft" else with_sign_checked(name, blocks, layout)

    length = None if size is None else size // layout.frame
    describe = functools.partial(described, *layout)
    paths = (path,) if path else ()
    return Recording(name, paths, None, channels, layout.real, length, read, describe)
