"""The base of the Python blocks that measure a stream window by window."""

import threading
from collections import deque
from collections.abc import Iterable
from typing import Any

import numpy as np
import pmt
from numpy.typing import DTypeLike, NDArray

from gnuradio import gr  # type: ignore[attr-defined]
from renyi._windows import Windows

from ._python_block import PythonBlock
from ._reports import report

_REPORT = pmt.intern("report")


class WindowedBlock(PythonBlock):
    """Ends its input streams, and has a `report` port and an optional float output.

    A subclass implements `_measure`. Its setters hold `_lock`, and so act between windows.
    """

    def __init__(self, name: str, dtype: DTypeLike, inputs: int, window: int, hop: int) -> None:
        windows = Windows(window, hop, dtype, inputs)
        super().__init__(name, [dtype] * inputs, gr.py_io_signature(0, 1, [np.float32]))
        self._lock = threading.Lock()
        self._windows = windows
        self._pending: deque[float] = deque()  # Values that the output had no room for yet.
        self._status = "invalid"
        self.message_port_register_out(_REPORT)
        self.set_tag_propagation_policy(gr.TPP_DONT)

    def status(self) -> str:
        """The last window's status, or "invalid" before the first."""
        return self._status

    def _measure(self, offset: int, *streams: NDArray) -> Iterable[float]:
        """Reads and reports the window that starts at sample `offset`, with `_lock` held.

        Returns any number of values for the float output.
        """
        raise NotImplementedError

    def _report(self, result: Any, offset: int, **more: Any) -> None:
        """Keeps the status, and sends a result (a dataclass, or None) and `more` on `report`."""
        self._status = more["status"] if result is None else str(result.status)
        if not pmt.is_null(self.message_subscribers(_REPORT)):
            self.message_port_pub(_REPORT, report(result, offset, **more))

    def _reshape(self, window: int, hop: int) -> None:
        """Drops the partial window if the shape is new. The caller holds `_lock`."""
        windower = self._windows.windower
        if (window, hop or window) != (windower.window, windower.hop):
            windower.reshape(window, hop, windower.position)

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [0 if self._pending else 1] * ninputs

    def general_work(self, input_items: list[NDArray], output_items: list[NDArray]) -> int:
        if not self._pending:
            self._take(input_items)
        if not output_items:
            self._pending.clear()
            return 0
        count = min(len(self._pending), len(output_items[0]))
        output_items[0][:count] = [self._pending.popleft() for _ in range(count)]
        return count

    def _take(self, streams: list[NDArray]) -> None:
        """Reads at most one window, so that a stop or a setter never waits for a backlog."""
        with self._lock:
            windower, position = self._windows.windower, self.nitems_read(0)
            if windower.position != position:  # A flowgraph that is started again counts from 0.
                windower.restart(position)
            taken, offsets, windows = self._windows.cut(*streams, most=1)
            self.consume_each(taken)
            if offsets:
                self._pending.extend(self._measure(offsets[0], *windows[0]))
