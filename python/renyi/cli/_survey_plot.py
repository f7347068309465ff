"""The survey's figure: the spectrogram, with a labelled box per signal."""

import heapq
import math
from pathlib import Path

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from .._signals.overview import Overview
from .._survey import Signal
from ._annotations import label
from ._plots import title

_MOST_BOXES = 2000
"""Only the strongest are drawn beyond this, as no page can show more."""
_MOST_LABELS = 40
_RANGE_DB = 50


class SurveyPlot:
    def __init__(self, path: str, name: str, rate: float, overview: Overview) -> None:
        self._path, self._name, self._rate, self._overview = path, name, rate, overview
        self._strongest: list[tuple[float, float, float, float, float, str]] = []
        self._count = 0

    def add(self, signal: Signal) -> None:
        self._count += 1
        times = signal.start / self._rate, signal.stop / self._rate
        band = signal.center - signal.bandwidth / 2, signal.center + signal.bandwidth / 2
        rank = signal.power_db if math.isnan(signal.cn0_dbhz) else signal.cn0_dbhz
        heapq.heappush(self._strongest, (rank, *times, *band, label(signal)))
        if len(self._strongest) > _MOST_BOXES:
            heapq.heappop(self._strongest)

    def finish(self) -> None:
        overview, rate = self._overview, self._rate
        figure = Figure(figsize=(12, 7), layout="constrained")
        axes = figure.subplots()
        levels = 10 * np.log10(overview.density.T / rate + 1e-30)
        # The picture ends where the passband does, and its colours start at the noise.
        spectrum = np.quantile(levels, 0.7, axis=1)
        top = levels.max()
        inside = np.flatnonzero(spectrum >= np.quantile(spectrum, 0.95) - _RANGE_DB * 0.7)
        bottom = np.quantile(levels[inside], 0.1)
        frequencies = np.linspace(overview.lowest, 0.5, len(levels) + 1) * rate
        extent = (0, overview.length / rate, frequencies[0], frequencies[-1])
        image = axes.imshow(
            levels,
            aspect="auto",
            origin="lower",
            extent=extent,
            vmin=bottom,
            vmax=min(max(top, bottom + 10), bottom + _RANGE_DB),
        )
        figure.colorbar(image, label="Density (dB per Hz)", pad=0.01)
        boxes = sorted(self._strongest, reverse=True)
        corners = [[(a, lo), (b, lo), (b, hi), (a, hi)] for _, a, b, lo, hi, _ in boxes]
        axes.add_collection(PolyCollection(corners, facecolors="none", edgecolors="C3", lw=1.2))
        if overview.lowest == 0:
            highest = max([frequencies[inside[-1] + 1], *(box[4] for box in boxes)])
            axes.set_ylim(0, min(1.1 * highest, rate / 2))
        axes.set(xlabel="Time (s)", ylabel="Frequency (Hz)")
        count = f"{self._count} signal{'s' * (self._count != 1)}"
        title(figure, f"{Path(self._name).name}: {count}")
        figure.draw_without_rendering()
        placed: list[Bbox] = []
        for _, start, _, _, high, text in boxes[: 4 * _MOST_LABELS]:
            backing = {"facecolor": "white", "alpha": 0.8, "pad": 1, "lw": 0}
            note = axes.text(start, high, text, size=8, va="bottom", bbox=backing, in_layout=False)
            if note.get_window_extent().x1 > axes.get_window_extent().x1:
                note.set_horizontalalignment("right")
            room = note.get_window_extent()
            if len(placed) == _MOST_LABELS or room.count_overlaps(placed):
                note.remove()
            else:
                placed.append(room)
        figure.savefig(self._path, dpi=120)
