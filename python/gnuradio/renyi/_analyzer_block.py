"""The diagnosis of a live stream of symbols, window by window."""

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import NDArray

from renyi import Diagnosis
from renyi._diagnosis.analyzer import Analyzer, require_window
from renyi._diagnosis.thresholds import threshold_db
from renyi._snr.fields import Cause, Status

from ._windowed_block import WindowedBlock

__all__ = ["link_analyzer_c"]


class link_analyzer_c(WindowedBlock):
    """What limits a link, from one sample per symbol, before or after the carrier loop.

    Reports hold `offset` and the fields of `Diagnosis.row`. The optional float output gives each
    window's MER in dB, or NaN without a reading.
    """

    def __init__(
        self,
        constellation: Any = "auto",
        window: int = 16384,
        *,
        hop: int = 0,
        threshold: float | str | None = None,
    ) -> None:
        analyzer, needed_db = Analyzer(constellation), threshold_db(threshold)
        super().__init__("link_analyzer_c", np.complex64, 1, require_window(window), hop)
        self._analyzer, self._needed_db, self._hop = analyzer, needed_db, hop
        self._latest = Diagnosis(str(Status.INVALID), str(Cause.TOO_SHORT))

    def diagnosis(self) -> Diagnosis:
        """The last window's, whether or not it had a reading."""
        return self._latest

    def limiting(self) -> str:
        return self._latest.limiting

    def summary(self) -> str:
        return self._latest.summary

    def mer(self) -> float:
        return self._latest.mer_db

    def level(self, term: str) -> float:
        """In dB over the signal; NaN unless the term was detected."""
        return self._latest.row()[f"{term}_db"]

    def set_constellation(self, constellation: Any) -> None:
        analyzer = Analyzer(constellation)
        with self._lock:
            self._analyzer = analyzer

    def set_threshold(self, threshold: float | str | None) -> None:
        self._needed_db = threshold_db(threshold)

    def set_window(self, window: int) -> None:
        """A change drops the partial window."""
        with self._lock:
            self._reshape(require_window(window), self._hop)

    def set_hop(self, hop: int) -> None:
        """A change drops the partial window."""
        with self._lock:
            self._reshape(self._windows.windower.window, hop)
            self._hop = hop

    def _measure(self, offset: int, *streams: NDArray) -> list[float]:
        self._analyzer.restart()
        symbols = self._analyzer.add(streams[0])
        self._latest = found = dataclasses.replace(
            self._analyzer.diagnosis(self._needed_db), symbols=symbols
        )
        self._report(None, offset, **found.row())
        return [found.mer_db]
