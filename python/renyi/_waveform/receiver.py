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
from .._snr.result import SnrResult
from .result import MEASURED, WaveformResult, bits_db, unread
from .spectrum import REACH, Spectrum
from .sync import Lock, matched_symbols, synchronise
from .tuning import GUARD, SHORTEST, Tuning

CAUSES = {
    "invalid": "a sample is NaN or infinite",
    "no_signal": "the symbols cannot be told from noise",
    "mismatch": "the symbols are not this constellation plus noise",
}
"""What the estimator's statuses mean."""
TOO_SHORT = f"too short: the front end needs {SHORTEST + 2 * GUARD} symbols"
NO_SIGNAL = "no signal of this symbol rate stands above the noise within the search range"
NO_CLOCK = (
    "a signal is there but shows no symbol clock at this rate: the symbol rate or the center is "
    "wrong, or the signal is FSK, OQPSK, OFDM or unmodulated"
)
FSK = "the envelope is constant, as in FSK or GMSK, which have no constellation"
TONE = "a tone holds much of the power, as in FSK, on-off keying or a strong interferer"
NARROW = "the band is too narrow for the symbol rate: the rate is too high, or the signal is GMSK"

_NO_SYMBOLS = np.empty(0, np.complex64)
_STEADY = 0.004
"""A drift in symbol rates per chunk that neither the matched filter nor the estimator minds."""


def keep_freed_memory() -> None:
    """Spares a stream the page faults of fresh arrays for each chunk, a fifth of its cost.

    glibc gives freed memory back to the system, until it has once freed a larger block (see
    M_MMAP_THRESHOLD in mallopt(3)). This one is never touched, so it costs nothing.
    """
    np.empty(30_000_000, np.uint8)


class Reading(NamedTuple):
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


def _objection(result: SnrResult, spectrum: Spectrum, lock: Lock) -> str:
    """Why the spectrum is not that of the linear modulation that the symbols seem to be, or ""."""
    if lock.frequency_modulated:
        return FSK
    if result.status not in (*MEASURED, "mismatch"):
        return ""
    signal = result.signal_power * (lock.stop - lock.start)
    step, tone = spectrum.shape(lock.center)
    if tone > max(0.35 * step, 0.2 * signal) and result.constellation != "custom":
        return TONE
    # Any Nyquist pulse gives 1/2, and real transmitters' narrower ones about half that.
    edge = lock.edge * (1 + 10 ** (-result.snr_db / 10))
    # A wrong constellation can read far too low, which alone would fail the first of these.
    if result.status in MEASURED and (edge > 1.1 or step < 0.35 * signal):
        return NO_CLOCK
    return NARROW if edge < 0.12 else ""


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

    def read(self, samples: NDArray, offset: int = 0) -> list[Reading]:
        """The windows of a contiguous complex64 or float32 chunk that starts at `offset`."""
        tuning = self.tuning
        length = len(samples) - 2 * tuning.guard
        count = max(1, round(length / tuning.step))
        edges = [tuning.guard + length * i // count for i in range(count + 1)]

        def failed(status: str, cause: str) -> list[Reading]:
            return [Reading(offset + e, unread(status, cause), _NO_SYMBOLS) for e in edges[:-1]]

        if length < SHORTEST * tuning.ratio:
            return failed("invalid", TOO_SHORT)
        if not np.isfinite(samples.view(np.float32)).all():
            return failed("invalid", CAUSES["invalid"])
        spectrum = Spectrum(samples, tuning.ratio)
        if drift := self._doppler_rate():
            spectrum = spectrum.without_drift(drift, spectrum.filled / 2)
        found = self._search(spectrum)
        if found is None:
            self._path.clear()
            center, reach = self._range()
            if self.last_center is not None and reach == 0:
                center = self.last_center / tuning.baud
            occupied = spectrum.occupied(center, reach)
            return failed("mismatch", NO_CLOCK) if occupied else failed("no_signal", NO_SIGNAL)
        spectrum, lock = found
        times, symbols = matched_symbols(spectrum, lock)
        times *= len(spectrum.bins)
        cuts = np.searchsorted(times, edges).tolist()
        readings = []
        for start, first, last in zip(edges, cuts, cuts[1:], strict=False):
            # A window that a burst barely touches has no reading of its own.
            if last - first < max(_core.min_window - 4, min(SHORTEST, tuning.window) // 2):
                readings.append(
                    Reading(offset + start, unread("no_signal", NO_SIGNAL), _NO_SYMBOLS)
                )
                continue
            # Clock error can leave the shortest windows a symbol short.
            last = min(max(last, first + _core.min_window), len(symbols))
            these = symbols[min(first, last - _core.min_window) : last]
            result = self._describe(self._estimate(these), spectrum, lock)
            readings.append(Reading(offset + start, result, these))
            if result.status in MEASURED:
                self.last_center = result.center
        middle = len(readings) // 2
        result = readings[middle].result
        # Bursts may come from several senders, so only an unbroken signal predicts its drift.
        unbroken = len(symbols) * tuning.ratio > 0.9 * length
        if unbroken and result.status in MEASURED and math.isfinite(result.frequency_offset):
            self._path.append((offset + (edges[middle] + edges[middle + 1]) / 2, result.carrier_hz))
        else:
            self._path.clear()
        return readings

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

    def _describe(self, result: SnrResult, spectrum: Spectrum, lock: Lock) -> WaveformResult:
        tuning = self.tuning
        values = vars(result).copy()
        symbol_rate = tuning.baud * lock.cycles / spectrum.symbols
        center = lock.center * tuning.baud
        # The symbols show the carrier modulo the ambiguity, and the spectrum says which one it is.
        offset = result.frequency_offset - center / symbol_rate
        if math.isfinite(offset):
            offset = math.remainder(offset, result.frequency_ambiguity)
        center = math.remainder(center, tuning.sample_rate)
        # Further off, it is the turn of a modulation such as pi/4-QPSK.
        carrier = center + (offset * symbol_rate if abs(offset) < 0.04 else 0)

        cause = _objection(result, spectrum, lock)
        if cause:
            values["status"] = "mismatch"
        values["frequency_offset"] = offset
        values["signal_power"] *= spectrum.scale**2
        values["noise_power"] *= spectrum.scale**2
        return WaveformResult(
            **values,
            cn0_dbhz=result.snr_db + 10 * math.log10(symbol_rate),
            ebn0_db=result.snr_db - bits_db(self._points or result.constellation, tuning.code_rate),
            carrier_hz=carrier,
            center=center,
            symbol_rate=symbol_rate,
            rolloff=lock.rolloff,
            cause=cause or CAUSES.get(result.status, ""),
        )
