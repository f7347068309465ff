"""Every burst and carrier of a live stream."""

import math
from collections.abc import Iterable
from itertools import chain
from typing import Any

from numpy.typing import NDArray

from renyi._modulations.tuning import Tuning
from renyi._signals.stream import CHUNK, FALSE_ALARMS, Chunks
from renyi._survey import Signal, Surveyor

from ._windowed_block import ChunkedBlock

__all__ = ["signal_survey_c"]

_SHORTEST_CHUNK = 4096
_SHORTEST_DEFAULT = 2**16


class signal_survey_c(ChunkedBlock):
    """Reports each burst and carrier in a stream, with its level and its C/N0.

    The stream is searched `chunk` samples at a time; 0 is about a second's worth. A signal that is
    still on as a chunk ends is reported with `ongoing` true, and once more when it has ended.
    Reports hold the fields of `Signal`, with `modulation`, `symbol_rate`, `snr_db`, `std_db`,
    `status`, `cause` and `impairments` in place of its reading. `offset` is its `start`.
    """

    def __init__(
        self,
        sample_rate: float,
        *,
        read: bool = True,
        constellation: Any = "auto",
        false_alarms: float = FALSE_ALARMS,
        chunk: int = 0,
    ) -> None:
        if chunk and chunk < _SHORTEST_CHUNK:
            raise ValueError(f"chunk must be 0 or at least {_SHORTEST_CHUNK} samples, not {chunk}")
        self._settings = (constellation if read else None, false_alarms, chunk)
        surveyor = self._new_surveyor(sample_rate)
        super().__init__("signal_survey_c", floats=False)
        self._surveyor, self._sample_rate = surveyor, sample_rate
        self._count = 0
        self._cn0_dbhz = math.nan

    def count(self) -> int:
        """The number of signals that have ended."""
        return self._count

    def cn0(self) -> float:
        """The C/N0 of the last signal that was reported, in dB-Hz, or NaN before the first."""
        return self._cn0_dbhz

    def set_sample_rate(self, sample_rate: float) -> None:
        """A new rate drops the samples that are held."""
        with self._lock:
            if sample_rate != self._sample_rate:
                self._surveyor, self._sample_rate = self._new_surveyor(sample_rate), sample_rate

    def _new_surveyor(self, sample_rate: float) -> Surveyor:
        tuning, (constellation, false_alarms, chunk) = Tuning(sample_rate), self._settings
        second = min(max(2 ** round(math.log2(sample_rate)), _SHORTEST_DEFAULT), CHUNK)
        return Surveyor(tuning, constellation, chunk or second, false_alarms)

    def _item_rate(self) -> float:
        return self._sample_rate

    def _chunks(self) -> Chunks:
        return self._surveyor.chunks

    def _restart(self, position: int) -> None:
        self._surveyor = self._new_surveyor(self._sample_rate)
        self._surveyor.chunks.restart(position)

    def _push(self, samples: NDArray) -> list[float]:
        return self._send(chain.from_iterable(self._surveyor.push(samples)))

    def _finish(self) -> list[float]:
        return self._send(self._surveyor.finish())

    def _send(self, signals: Iterable[Signal]) -> list[float]:
        for signal in signals:
            self._count += not signal.ongoing
            self._cn0_dbhz = signal.cn0_dbhz
            self._report(None, signal.start, **signal.row())
        return []
