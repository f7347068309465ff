"""A meter for any report, in a QT GUI flowgraph."""

import operator
import threading
from collections import deque
from typing import Any

from ._python_block import PythonBlock
from ._readings import Reading, reading_of, split_field
from ._reports import REPORT, snr_fields_of

__all__ = ["qtgui_meter"]

_LONGEST_HISTORY = 100_000


class qtgui_meter(PythonBlock):
    """Shows the value of each `report`, with its 95% interval, status, cause and history.

    `field` names the number, as in "cn0_dbhz" or "phase[1]"; by default it is the report's main
    one. The plot holds `history` reports. Its `y_range` is (bottom, top), or None to follow them.
    Add `widget()` to a layout.
    """

    def __init__(
        self,
        label: str = "",
        *,
        field: str = "",
        history: int = 200,
        y_range: tuple[float, float] | None = None,
    ) -> None:
        if not 0 <= operator.index(history) <= _LONGEST_HISTORY:
            raise ValueError(f"history must be from 0 to {_LONGEST_HISTORY} reports, not {history}")
        self._lock = threading.Lock()
        # Messages are read when they are shown, so a flood costs no more than a plot's worth.
        self._unread: deque[Any] = deque(maxlen=max(history, 1))
        self._readings: deque[Reading] = deque(maxlen=max(history, 1))
        self._history, self._field = history, ""
        self._widget: Any = None
        self.set_label(label)
        self.set_field(field)
        self.set_y_range(y_range)
        super().__init__("qtgui_meter", None, None)
        self.message_port_register_in(REPORT)
        self.set_msg_handler(REPORT, self._handle)

    def widget(self) -> Any:
        """The QWidget. The program must have made its QApplication."""
        from ._meter_widget import MeterWidget  # Only a program with a display needs Qt.

        if self._widget is None:
            self._widget = MeterWidget(self, self._history)
        return self._widget

    def text(self) -> str:
        """The last reading as the meter shows it, such as "20.2 ± 0.1 dB, ok"."""
        readings = self.readings()
        return (
            ", ".join(filter(None, [readings[-1].figure(), readings[-1].status]))
            if readings
            else ""
        )

    def readings(self) -> list[Reading]:
        """The history, oldest first."""
        with self._lock:
            for _ in range(len(self._unread)):
                if fields := snr_fields_of(self._unread.popleft()):
                    self._readings.append(reading_of(fields, self._field))
            return list(self._readings)

    def label(self) -> str:
        return self._label

    def y_range(self) -> tuple[float, float] | None:
        return self._y_range

    def set_label(self, label: str) -> None:
        self._label = str(label)

    def set_field(self, field: str) -> None:
        """Another field starts a new history."""
        split_field(field)
        with self._lock:
            if field != self._field:
                self._field = field
                self._readings.clear()

    def set_y_range(self, y_range: tuple[float, float] | None) -> None:
        if y_range is not None and not (len(y_range) == 2 and y_range[0] < y_range[1]):
            raise ValueError(f"y_range must be None, or a bottom and a higher top, not {y_range}")
        self._y_range = y_range

    def _handle(self, message: Any) -> None:
        self._unread.append(message)
