"""Chunk after chunk from samples to readings, following the carrier."""

import dataclasses
import math
from collections import deque
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _constellations, _core
from .._snr.blind import SnrReader
from .._snr.fields import Cause, Status, Words
from .._snr.result import READINGS, SnrResult, with_gain
from .._windows import keep_freed_memory
from .result import FrontCause, WaveformResult, bits_db, refused, unread
from .spectrum import REACH, Spectrum, power
from .sync import Lock, matched_symbols, synchronise
from .tuning import SHORTEST, Tuning

_NO_SYMBOLS = np.empty(0, np.complex64)
_STEADY = 0.004
"""A drift in symbol rates per chunk that neither the matched filter nor the estimator minds."""


class Window(NamedTuple):
    """What the receiver made of one window. The status and the cause are enums."""

    offset: int
    """The window's first sample."""
    result: WaveformResult
    symbols: NDArray[np.complex64]
    """At any scale, with the carrier left in."""


def acquire(spectrum: Spectrum, guess: float, rolloff: float) -> tuple[Spectrum, Lock] | None:
    """The lock on a signal near `guess`, with the spectrum that it fits once Doppler is out."""
    center = spectrum.center_near(guess, rolloff)
    lock = None if center is None else synchronise(spectrum, center, rolloff)
    if lock is None:
        return None
    for _ in range(2):
        if abs(lock.drift) * (lock.stop - lock.start) * spectrum.symbols < _STEADY:
            break
        steadied = spectrum.without_drift(lock.drift, lock.middle)
        better = synchronise(steadied, lock.center, rolloff)
        if better is None:
            break
        spectrum, lock = steadied, better
    return spectrum, lock


def _objection(
    result: SnrResult, symbols: NDArray, spectrum: Spectrum, lock: Lock
) -> FrontCause | None:
    """Why the spectrum is not that of the linear modulation that the symbols seem to be."""
    if lock.frequency_modulated:
        return FrontCause.FSK
    if result.status not in (*READINGS, Status.MISMATCH):
        return None
    duty = lock.stop - lock.start
    step, tone = spectrum.shape(lock.center)
    signal: float
    total: float
    if result.status in READINGS:
        signal, total = (
            result.signal_power * duty,
            (result.signal_power + result.noise_power) * duty,
        )
    else:  # A mismatch has no powers, so the band's height stands for the signal.
        total = float(power(symbols).mean()) * duty
        signal = min(step, total) if step > 0 else total
    if tone > max(0.35 * step, 0.2 * signal) and result.constellation != "custom":
        return FrontCause.TONE
    # Any Nyquist pulse gives 1/2, and real transmitters' narrower ones about half that.
    edge = lock.edge * total / signal
    if result.status in READINGS and (edge > 1.1 or step < 0.35 * signal):
        return FrontCause.NO_CLOCK
    return FrontCause.NARROW if edge < 0.12 else None


class Receiver:
    """Reads chunks of any length. It remembers only where the carrier has just been."""

    def __init__(self, constellation: Any, tuning: Tuning) -> None:
        keep_freed_memory()
        self._estimate = SnrReader(constellation)
        candidate = _constellations.describe(constellation)[0]
        self._points = None if isinstance(candidate, str) else len(candidate[0])
        self.tuning = tuning
        self.last_center: float | None = None
        """In Hz."""
        self._path: deque[tuple[float, float]] = deque(maxlen=3)  # (sample, carrier in Hz)

    def follow(self, found: WaveformResult) -> None:
        """Go on with the signal that a blind search found."""
        self.tuning = dataclasses.replace(self.tuning, symbol_rate=found.symbol_rate)
        self.last_center = found.center

    def read(self, samples: NDArray, offset: int = 0) -> list[Window]:
        """The windows of a contiguous complex64 or float32 chunk that starts at `offset`."""
        tuning = self.tuning
        length = len(samples) - 2 * tuning.guard
        count = max(1, round(length / tuning.step))
        edges = [tuning.guard + length * i // count for i in range(count + 1)]

        def failed(status: Status, cause: Words) -> list[Window]:
            return [Window(offset + e, unread(status, cause), _NO_SYMBOLS) for e in edges[:-1]]

        if length < SHORTEST * tuning.ratio:
            return failed(Status.INVALID, FrontCause.TOO_SHORT)
        if not np.isfinite(samples.view(np.float32)).all():
            return failed(Status.INVALID, Cause.NOT_FINITE)
        spectrum = Spectrum(samples, tuning.ratio)
        if drift := self._doppler_rate():
            spectrum = spectrum.without_drift(drift, spectrum.filled / 2)
        found = self._search(spectrum)
        if found is None:
            self._path.clear()
            center, reach = self._range()
            if self.last_center is not None and reach == 0:
                center = self.last_center / tuning.baud
            if spectrum.occupied(center, reach):
                return failed(Status.MISMATCH, FrontCause.NO_CLOCK)
            return failed(Status.NO_SIGNAL, FrontCause.NO_SIGNAL)
        spectrum, lock = found
        times, symbols = matched_symbols(spectrum, lock)
        times *= len(spectrum.bins)
        cuts = np.searchsorted(times, edges).tolist()
        windows = []
        for start, first, last in zip(edges, cuts, cuts[1:], strict=False):
            # A window that a burst barely touches has no reading of its own.
            if last - first < max(_core.min_window - 4, min(SHORTEST, tuning.window) // 2):
                windows.append(
                    Window(
                        offset + start, unread(Status.NO_SIGNAL, FrontCause.NO_SIGNAL), _NO_SYMBOLS
                    )
                )
                continue
            # Clock error can leave the shortest windows a symbol short.
            last = min(max(last, first + _core.min_window), len(symbols))
            these = symbols[min(first, last - _core.min_window) : last]
            result = self._describe(these, spectrum, lock)
            windows.append(Window(offset + start, result, these))
            if result.status in READINGS:
                self.last_center = result.center
        middle = len(windows) // 2
        result = windows[middle].result
        # Bursts may come from several senders, so only an unbroken signal predicts its drift.
        unbroken = len(symbols) * tuning.ratio > 0.9 * length
        if unbroken and result.status in READINGS and math.isfinite(result.frequency_offset):
            self._path.append((offset + (edges[middle] + edges[middle + 1]) / 2, result.carrier_hz))
        else:
            self._path.clear()
        return windows

    def _doppler_rate(self) -> float:
        """The drift in symbol rates per symbol, if the last three chunks agree on a fast one.

        A weak signal shows its drift far better from chunk to chunk than within one.
        """
        tuning = self.tuning
        slopes = [(f1 - f0) / (t1 - t0) for (t0, f0), (t1, f1) in pairwise(self._path) if t1 > t0]
        if len(slopes) < 2 or abs(slopes[1] - slopes[0]) > abs(slopes[1]) / 2:
            return 0.0
        per_sample = slopes[1] / tuning.baud
        return per_sample * tuning.ratio if abs(per_sample) * tuning.hop > _STEADY else 0.0

    def _range(self) -> tuple[float, float]:
        """The middle and the reach of the search, in symbol rates. 0 reaches only `REACH`."""
        t = self.tuning
        if t.center is None and t.search_width is None:
            return (t.ratio / 4, t.ratio / 4) if t.real else (0, t.ratio / 2)
        return (t.center or 0) / t.baud, (t.search_width or 0) / t.baud

    def _guesses(self, spectrum: Spectrum) -> Iterator[float]:
        center, reach = self._range()
        if self.last_center is not None:
            yield self.last_center / self.tuning.baud
        if self.tuning.center is not None:
            yield center
        if reach:
            yield from spectrum.bands_within(center, reach)

    def _search(self, spectrum: Spectrum) -> tuple[Spectrum, Lock] | None:
        center, reach = self._range()
        tried: list[float] = []
        for guess in self._guesses(spectrum):
            if any(abs(guess - other) < REACH / 2 for other in tried):
                continue
            tried.append(guess)
            found = acquire(spectrum, guess, self.tuning.rolloff)
            if found is None:
                continue
            away = abs(math.remainder(found[1].center - center, spectrum.ratio))
            if self.tuning.search_width is None or away <= reach + 0.05:
                return found
        return None

    def _describe(self, symbols: NDArray, spectrum: Spectrum, lock: Lock) -> WaveformResult:
        tuning, result = self.tuning, self._estimate(symbols)
        symbol_rate = tuning.baud * lock.cycles / spectrum.symbols
        center = lock.center * tuning.baud
        # The symbols show the carrier modulo the ambiguity, and the spectrum says which one it is.
        offset: float = result.frequency_offset - center / symbol_rate
        if math.isfinite(offset):
            offset = math.remainder(offset, result.frequency_ambiguity)
        center = math.remainder(center, tuning.sample_rate)
        # Further off, it is the turn of a modulation such as pi/4-QPSK.
        carrier = center + (offset * symbol_rate if abs(offset) < 0.04 else 0)

        values: dict[str, Any] = vars(result) | {
            "frequency_offset": offset,
            "cn0_dbhz": result.snr_db + 10 * math.log10(symbol_rate),
            "ebn0_db": result.snr_db
            - bits_db(self._points or result.constellation, tuning.code_rate),
            "carrier_hz": carrier,
            "center": center,
            "symbol_rate": symbol_rate,
            "rolloff": lock.rolloff,
        }
        described = WaveformResult(**values)
        objection = _objection(result, symbols, spectrum, lock)
        if objection or result.status is Status.MISMATCH:
            return refused(described, objection or Cause(result.cause))
        return with_gain(described, spectrum.scale**2)
