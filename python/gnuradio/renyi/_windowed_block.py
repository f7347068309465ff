"""The base of the Python blocks that measure a stream window by window."""

import threading
from collections import deque
from collections.abc import Iterable
from typing import Any

import numpy as np
import pmt
from numpy.typing import DTypeLike, NDArray

from gnuradio import gr  # type: ignore[attr-defined]
from renyi._signals.stream import Chunks
from renyi._windows import Windows

from ._blocks import _items_to_end, _RadioTags
from ._python_block import PythonBlock
from ._reports import REPORT, report


class StreamBlock(PythonBlock):
    """Ends its input streams, and has a `report` port and, with `floats`, an optional float output.

    A subclass implements `_take` and `_break`. Its setters hold `_lock`, and so act between
    windows. A radio's tags break the stream and stamp the reports, as in the C++ blocks.
    """

    def __init__(self, name: str, dtype: DTypeLike, inputs: int, floats: bool = True) -> None:
        outputs = gr.py_io_signature(0, 1, [np.float32]) if floats else None
        super().__init__(name, [dtype] * inputs, outputs)
        self._lock = threading.Lock()
        self._pending: deque[float] = deque()  # Values that the output had no room for yet.
        self._status = "invalid"
        self._radio = _RadioTags()
        self.message_port_register_out(REPORT)
        self.set_tag_propagation_policy(gr.TPP_DONT)

    def status(self) -> str:
        """The last window's status, or "invalid" before the first."""
        return self._status

    def _take(self, position: int, streams: list[NDArray]) -> tuple[int, Iterable[float]]:
        """Takes samples that start at `position`, with `_lock` held.

        It reads at most one window, so that a stop or a setter never waits for a backlog. Returns
        how many samples it took, and any number of values for the float output.
        """
        raise NotImplementedError

    def _break(self, position: int) -> Iterable[float]:
        """Ends what came before `position`, with `_lock` held. Returns values, as `_take` does."""
        raise NotImplementedError

    def _item_rate(self) -> float | None:
        """The input's samples per second, if the block has been told them."""
        return None

    def _usable(self, available: int) -> int:
        return available

    def _report(self, result: Any, offset: int, **more: Any) -> None:
        """Keeps the status, and sends a result (a dataclass, or None) and `more` on `report`."""
        self._status = more["status"] if result is None else str(result.status)
        if not pmt.is_null(self.message_subscribers(REPORT)):
            message = report(result, offset, **more)
            self.message_port_pub(REPORT, self._radio.stamped(message, offset))

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [0 if self._pending else 1] * ninputs

    def general_work(self, input_items: list[NDArray], output_items: list[NDArray]) -> int:
        if not self._pending:
            position, count = self.nitems_read(0), self._usable(min(map(len, input_items)))
            with self._lock:
                if rate := self._item_rate():
                    self._radio.set_item_rate(rate)
                count = self._radio.take(
                    self.gateway,
                    position,
                    count,
                    lambda: self._pending.extend(self._break(position)),
                )
                taken, values = self._take(position, [items[:count] for items in input_items])
                self._pending.extend(values)
            self.consume_each(taken)
        if not output_items:
            self._pending.clear()
            return 0
        count = min(len(self._pending), len(output_items[0]))
        output_items[0][:count] = [self._pending.popleft() for _ in range(count)]
        return count


class WindowedBlock(StreamBlock):
    """Cuts its streams into windows of one length. A subclass implements `_measure`."""

    def __init__(self, name: str, dtype: DTypeLike, inputs: int, window: int, hop: int) -> None:
        windows = Windows(window, hop, dtype, inputs)
        super().__init__(name, dtype, inputs)
        self._windows = windows

    def _measure(self, offset: int, *streams: NDArray) -> Iterable[float]:
        """Reads and reports the window that starts at sample `offset`, with `_lock` held.

        Returns any number of values for the float output.
        """
        raise NotImplementedError

    def _reshape(self, window: int, hop: int) -> None:
        """Drops the partial window if the shape is new. The caller holds `_lock`."""
        windower = self._windows.windower
        if (window, hop or window) != (windower.window, windower.hop):
            windower.reshape(window, hop, windower.position)

    def _break(self, position: int) -> Iterable[float]:
        self._windows.windower.restart(position)
        return ()

    def _take(self, position: int, streams: list[NDArray]) -> tuple[int, Iterable[float]]:
        if self._windows.windower.position != position:  # A restarted flowgraph counts from 0.
            self._windows.windower.restart(position)
        taken, offsets, windows = self._windows.cut(*streams, most=1)
        return taken, self._measure(offsets[0], *windows[0]) if offsets else ()


class ChunkedBlock(StreamBlock):
    """Feeds one stream to the loop that finds signals, and tells it of the end."""

    def __init__(self, name: str, floats: bool, real: bool = False) -> None:
        super().__init__(name, np.float32 if real else np.complex64, 1, floats)

    def _chunks(self) -> Chunks:
        raise NotImplementedError

    def _restart(self, position: int) -> None:
        raise NotImplementedError

    def _push(self, samples: NDArray) -> list[float]:
        raise NotImplementedError

    def _finish(self) -> list[float]:
        raise NotImplementedError

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        # One sample is left waiting, so that the block is called again when its input has ended.
        return [0 if self._pending else 1 if _items_to_end(self.gateway) >= 0 else 2]

    def _usable(self, available: int) -> int:
        return max(available - (_items_to_end(self.gateway) != available), 0)

    def _break(self, position: int) -> Iterable[float]:
        values = self._finish()
        self._restart(position)
        return values

    def _take(self, position: int, streams: list[NDArray]) -> tuple[int, Iterable[float]]:
        if self._chunks().position != position:  # A restarted flowgraph counts from 0.
            self._restart(position)
        samples = streams[0][: self._chunks().wanted]
        values = self._push(samples)
        if len(samples) == _items_to_end(self.gateway):
            values += self._finish()
        return len(samples), values
