"""The meter's face. It asks its block for news on Qt's own thread."""

import time
import weakref
from typing import Any

import numpy as np
from PyQt5 import QtCore, QtWidgets

# isort: split
import pyqtgraph as pg  # It takes the Qt that is already imported.

from ._readings import Reading, Tone

_REFRESH_MS = 150
_STALE_SECONDS = 5
_LEAST_SPAN_DB = 4
"""A plot that fitted itself closer would make a steady reading look wild."""
_COLORS = {Tone.GOOD: "#2e7d32", Tone.IDLE: "#6b6b6b", Tone.REFUSED: "#c62828"}
_TRACE, _INTERVAL = "#1f77b4", (31, 119, 180, 110)


def _label(scale: float = 1, bold: bool = False) -> QtWidgets.QLabel:
    label = QtWidgets.QLabel()
    label.setTextFormat(QtCore.Qt.TextFormat.PlainText)
    font = label.font()
    font.setPointSizeF(scale * label.fontInfo().pointSizeF())
    font.setBold(bold)
    label.setFont(font)
    return label


class MeterWidget(QtWidgets.QWidget):
    def __init__(self, meter: Any, history: int) -> None:
        super().__init__()
        self._meter, self._history = weakref.ref(meter), history
        self._last: Reading | None = None
        self._last_time = time.monotonic()
        self.title, self.figure = _label(bold=True), _label(2.4, bold=True)
        self.status, self.detail = _label(1.1, bold=True), _label()
        self.figure.setText("waiting")
        # Words come and go, and only a long cause may move the layout.
        self.detail.setWordWrap(True)
        self.detail.setAlignment(QtCore.Qt.AlignmentFlag.AlignTop)
        self.detail.setMinimumHeight(2 * self.detail.fontMetrics().lineSpacing() + 2)
        self.status.setFixedHeight(self.status.fontMetrics().height() + 8)
        for label in (self.title, self.figure):
            label.setSizePolicy(QtWidgets.QSizePolicy.Ignored, QtWidgets.QSizePolicy.Fixed)
        self.setMinimumWidth(self.figure.fontMetrics().horizontalAdvance(" 00.0 ± 0.0 dB-Hz"))

        self.plot = pg.PlotWidget(background=self.palette().base().color(), enableMenu=False)
        self._add_plot_items()
        layout = QtWidgets.QGridLayout(self)
        layout.addWidget(self.title, 0, 0)
        layout.addWidget(self.figure, 1, 0, 1, 2)
        layout.addWidget(self.status, 0, 1)
        layout.addWidget(self.detail, 2, 0, 1, 2)
        layout.addWidget(self.plot, 3, 0, 1, 2)
        layout.setColumnStretch(0, 1)
        layout.setRowStretch(3, 1)
        if not history:
            self.plot.hide()

        self._timer = QtCore.QTimer(self)
        self._timer.timeout.connect(self.refresh)
        self._timer.start(_REFRESH_MS)

    def _add_plot_items(self) -> None:
        plot = self.plot
        plot.setMinimumHeight(140)
        plot.setSizePolicy(QtWidgets.QSizePolicy.Ignored, QtWidgets.QSizePolicy.Ignored)
        plot.setMouseEnabled(False, False)
        plot.hideButtons()
        plot.showGrid(y=True, alpha=0.15)
        for side in ("left", "bottom"):
            plot.getAxis(side).setTextPen(self.palette().text().color())
            plot.getAxis(side).enableAutoSIPrefix(False)
        self.bars = pg.PlotCurveItem(pen=pg.mkPen(_INTERVAL), connect="pairs")
        self.trace = pg.PlotCurveItem(pen=_TRACE, connect="finite", antialias=True)
        self.dots = pg.ScatterPlotItem(size=4, pen=None, brush=_TRACE)
        self.refusals = pg.ScatterPlotItem(
            size=7, symbol="x", pen=None, brush=_COLORS[Tone.REFUSED]
        )
        for item in (self.bars, self.trace, self.dots, self.refusals):
            plot.addItem(item)

    def refresh(self) -> None:
        if (meter := self._meter()) is None:
            return
        readings = meter.readings()
        if not readings:
            self.title.setText(meter.label())
            return
        last, now = readings[-1], time.monotonic()
        if last is not self._last:
            self._last, self._last_time = last, now
            self.figure.setText(last.figure())
            self.detail.setText(last.detail)
            self.status.setText(last.status.replace("_", " "))
            style = f"color: white; background: {_COLORS[last.tone]}; padding: 0 8px"
            self.status.setStyleSheet(style if last.status else "")
            if self._history:
                self._draw(readings, meter.y_range())
        age = now - self._last_time
        title = ": ".join(filter(None, [meter.label(), last.quantity.name]))
        self.title.setText(title + (f" ({age:.0f} s ago)" if age > _STALE_SECONDS else ""))
        self.figure.setEnabled(age <= _STALE_SECONDS)

    def _draw(self, readings: list[Reading], y_range: tuple[float, float] | None) -> None:
        """The history, or the last report's elements if it has several."""
        last = readings[-1]
        if last.elements is not None:
            y, margins = last.elements
            x, refused = np.arange(len(y)), np.isnan(y)
            first, axis = 0, "Subcarrier" if last.quantity.of_symbols else "Channel"
        else:
            y, margins = np.array([(r.value, r.margin) for r in readings]).T
            x = np.arange(1 - len(y), 1)
            refused = np.array([r.tone is Tone.REFUSED for r in readings])
            first, axis = -self._history, "Reports"
        read, barred = np.isfinite(y), np.isfinite(y + margins)
        ends = np.column_stack([y - margins, y + margins])[barred].ravel()
        bottom, top = y_range or _fitted(y[read], ends, last.quantity.unit)
        self.bars.setData(np.repeat(x[barred], 2), ends, connect="pairs")
        self.trace.setData(x, y, connect="finite", antialias=True)
        lone = read & ~np.r_[False, read[:-1]] & ~np.r_[read[1:], False]
        self.dots.setData(x[lone], y[lone])
        self.refusals.setData(x[refused], np.full(refused.sum(), bottom))
        self.plot.setRange(xRange=(first, x[-1]), yRange=(bottom, top))
        self.plot.setLabels(bottom=axis, left=last.quantity.unit)


def _fitted(values: np.ndarray, ends: np.ndarray, unit: str) -> tuple[float, float]:
    if not len(values):
        return 0, 1
    low, high = (
        min(values.min(), ends.min(initial=np.inf)),
        max(values.max(), ends.max(initial=-np.inf)),
    )
    if not unit.startswith("dB"):
        return (low, high) if high > low else (low - 0.5, high + 0.5)
    spare = max(_LEAST_SPAN_DB - (high - low), 0) / 2
    return np.floor(low - spare), np.ceil(high + spare)
