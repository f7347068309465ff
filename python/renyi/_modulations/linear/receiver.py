"""Chunk after chunk from samples to readings, following the carrier."""

import copy
import dataclasses
import math
from collections import deque
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import _constellations, _core
from ..._fft import power
from ..._snr.blind import SnrReader
from ..._snr.fields import Cause, Impairment, Status, Words
from ..._snr.result import READINGS, Result, SnrResult, changed, with_gain
from ..._windows import keep_freed_memory
from ..family import NO_SYMBOLS, Window
from ..result import FrontCause, WaveformResult, bits_db, refused, unread, worth_db
from ..tuning import CLOCK_ERROR, GUARD, SHORTEST, Tuning
from .antipodal import steadied
from .slots import carrier_of, joined, slots_of
from .spectrum import REACH, Spectrum
from .sync import Lock, matched_symbols, synchronise

_STEADY = 0.004
"""A drift in symbol rates per chunk that neither the matched filter nor the estimator minds."""
_JUMP_GUARD = 48
"""Symbols that are left out on each side of a jump of the clock, whose time is known no better."""
_MOST_JUMPS = 8
_UNSTEADY = {Impairment.PHASE_NOISE, Impairment.FADING, Impairment.IMPULSES}
_LEAST_EDGE = 0.12
_LEAST_MSK_EDGE = 0.35
"""MSK is pi/2-BPSK with a pulse of two symbols, whose band edges share about 0.2 and not 1/2."""
_GAIN_DB = 0.1
"""A jump or a guard is believed if taking it out raises the reading by this much."""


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


def _between_jumps(spectrum: Spectrum, lock: Lock, rolloff: float) -> list[Lock]:
    """Locks on the stretches between the jumps of the clock."""
    locks, pending, jumps = [], [lock], 0
    while pending:
        whole = pending.pop()
        if whole.jump is None or jumps == _MOST_JUMPS:
            locks.append(whole)
            continue
        guard = min(_JUMP_GUARD / spectrum.symbols, (lock.stop - lock.start) / 16)
        spans = (whole.start, whole.jump - guard), (whole.jump + guard, whole.stop)
        spans_to_lock = [s for s in spans if (s[1] - s[0]) * spectrum.symbols >= SHORTEST]
        parts = [synchronise(spectrum, whole.center, rolloff, span) for span in spans_to_lock]
        found = [part for part in parts if part is not None]
        pending += found or [dataclasses.replace(whole, jump=None)]
        jumps += bool(found)
    return sorted(locks, key=lambda part: part.start)


def _objection(
    result: SnrResult, symbols: NDArray, spectrum: Spectrum, lock: Lock, tones: bool = True
) -> FrontCause | None:
    """Why the spectrum is not that of the linear modulation that the symbols seem to be."""
    if lock.frequency_modulated:
        return FrontCause.FSK
    if result.status not in (*READINGS, Status.MISMATCH):
        return None
    duty = spectrum.filled - 2 * GUARD / spectrum.symbols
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
    if tones and tone > max(0.35 * step, 0.2 * signal) and result.constellation != "custom":
        return FrontCause.TONE
    # Any Nyquist pulse gives 1/2, and real transmitters' narrower ones about half that.
    edge = lock.edge * total / signal
    if result.status in READINGS and (edge > 1.1 or step < 0.35 * signal):
        return FrontCause.NO_CLOCK
    least = _LEAST_MSK_EDGE if _turns_by_quarters(symbols, spectrum, lock) else _LEAST_EDGE
    return FrontCause.NARROW if edge < least else None


def _turns_by_quarters(symbols: NDArray, spectrum: Spectrum, lock: Lock) -> bool:
    """Whether each symbol is about a quarter cycle ahead of the last or behind it, as in MSK.

    About the band's centre, the cosine of twice that step averages 1 in BPSK, 0 in larger
    constellations, and -1 in MSK. Filters that take MSK's skirts away leave this as it is.
    """
    steps = np.angle(symbols[1:] * symbols[:-1].conj())
    center = 2 * np.pi * lock.center * spectrum.symbols / lock.cycles
    return bool(np.cos(2 * (steps - center)).mean() < -max(0.15, 3 / math.sqrt(len(steps))))


def _with_gap(result: Result, lost: float) -> Result:
    """The result of a window that lost this share to dropped samples or to guards."""
    names = tuple(str(i) for i in Impairment if i is Impairment.GAPS or i in result.impairments)
    rejected = float(lost + (1 - lost) * result.rejected_fraction)
    return changed(result, impairments=names, rejected_fraction=rejected)


class LinearReceiver:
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
        self._reached = 0

    def tuned(self, tuning: Tuning) -> "LinearReceiver":
        """Another receiver for the same constellation, without the cost of setting it up."""
        other = copy.copy(self)
        other.tuning, other.last_center, other._path = tuning, None, deque(maxlen=3)
        return other

    def read(self, samples: NDArray, offset: int, band: tuple[float, float] | None) -> list[Window]:
        """As `Receiver.read`."""
        tuning = self.tuning
        length = len(samples) - 2 * tuning.guard
        count = max(1, round(length / tuning.step))
        edges = [tuning.guard + length * i // count for i in range(count + 1)]

        def failed(status: Status, cause: Words) -> list[Window]:
            result = unread(status, cause)
            return [Window(offset + a, b - a, result, NO_SYMBOLS) for a, b in pairwise(edges)]

        if length < SHORTEST * tuning.ratio:
            return failed(Status.INVALID, FrontCause.TOO_SHORT)
        if not np.isfinite(samples.view(np.float32)).all():
            return failed(Status.INVALID, Cause.NOT_FINITE)
        spectrum = Spectrum(samples, tuning.ratio)
        if offset + edges[0] == self._reached and (drift := self._doppler_rate()):
            spectrum = spectrum.without_drift(drift, spectrum.filled / 2)
        found = self._search(spectrum, band)
        if found is None:
            self._path.clear()
            return failed(Status.NO_SIGNAL, FrontCause.NO_SIGNAL)
        spectrum, whole = found
        windows = self._windows(spectrum, [whole], edges)
        if whole.jump is not None:
            apart = self._windows(spectrum, _between_jumps(spectrum, whole, tuning.rolloff), edges)
            # A preamble can move the clock's line too, and then nothing is gained.
            windows = [
                new if worth_db(new.result) > worth_db(old.result) + _GAIN_DB else old
                for old, new in zip(windows, apart, strict=True)
            ]
        windows = [w._replace(offset=offset + w.offset, steady=whole.steady) for w in windows]
        for window in windows:
            if window.result.status in READINGS:
                self.last_center = window.result.center
        middle = len(windows) // 2
        result = windows[middle].result
        # Bursts may come from several senders, so only an unbroken signal predicts its drift.
        if offset + edges[0] != self._reached:
            self._path.clear()
        self._reached = offset + edges[-1]
        if whole.steady and result.status in READINGS and math.isfinite(result.frequency_offset):
            self._path.append((offset + (edges[middle] + edges[middle + 1]) / 2, result.carrier_hz))
        else:
            self._path.clear()
        return windows

    def _windows(self, spectrum: Spectrum, locks: list[Lock], edges: list[int]) -> list[Window]:
        tuning, longest = self.tuning, max(locks, key=lambda lock: lock.stop - lock.start)
        parts = [matched_symbols(spectrum, lock) for lock in locks]
        times, symbols = (
            parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
        )
        cuts = np.searchsorted(times * len(spectrum.bins), edges).tolist()
        windows = []
        for (start, stop), (first, last) in zip(pairwise(edges), pairwise(cuts), strict=True):
            result, these = unread(Status.NO_SIGNAL, FrontCause.NO_SIGNAL), NO_SYMBOLS
            if last - first >= max(_core.min_window - 4, min(SHORTEST, tuning.window) // 2):
                lost = 1 - (last - first + 1) * tuning.ratio / (stop - start)
                # Clock error can leave the shortest windows a symbol short.
                last = min(max(last, first + _core.min_window), len(symbols))
                these = symbols[min(first, last - _core.min_window) : last]
                result = self._describe(these, spectrum, longest)
                if lost > 2 * CLOCK_ERROR:
                    result = _with_gap(result, lost)
            windows.append(Window(start, stop - start, result, these))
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

    def _guesses(self, spectrum: Spectrum, band: tuple[float, float] | None) -> Iterator[float]:
        center, reach = self._range()
        if band is not None:
            low, high = (edge / self.tuning.baud for edge in band)
            known = (
                c / self.tuning.baud
                for c in (self.last_center, self.tuning.center)
                if c is not None
            )
            yield (low + high) / 2
            yield from (c for c in known if low < c < high)
            yield from spectrum.bands_within((low + high) / 2, (high - low) / 2)
            return
        if self.last_center is not None:
            yield self.last_center / self.tuning.baud
        if self.tuning.center is not None:
            yield center
        if reach:
            yield from spectrum.bands_within(center, reach)

    def _search(
        self, spectrum: Spectrum, band: tuple[float, float] | None
    ) -> tuple[Spectrum, Lock] | None:
        center, reach = self._range()
        tried: list[float] = []
        for guess in self._guesses(spectrum, band):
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

    def _verdict(
        self, symbols: NDArray, spectrum: Spectrum, lock: Lock
    ) -> tuple[SnrResult, FrontCause | None]:
        result = self._estimate(symbols)
        if (on := slots_of(symbols)) is not None:
            for frequency in filter(math.isfinite, (result.frequency_offset, carrier_of(symbols))):
                again = _with_gap(self._estimate(joined(symbols, on, frequency)), 1 - on.mean())
                if worth_db(again) > worth_db(result) + _GAIN_DB:
                    result = again
                    break
        objection = _objection(result, symbols, spectrum, lock)
        read = not objection and self._is_bpsk(result)
        # A carrier that the estimator loses for a moment shows as one of these.
        calm = not result.rejected_fraction and not _UNSTEADY & set(result.impairments)
        if objection not in (None, FrontCause.TONE) or (read and calm):
            return result, objection
        if self._points in (None, 2) and (steady := steadied(symbols)) is not None:
            again = self._estimate(steady)
            if read and not worth_db(again) > worth_db(result) + 2 * _GAIN_DB:
                return result, objection
            # MSK's squares turn too, but half a cycle a symbol faster than its centre does.
            center = lock.center * spectrum.symbols / lock.cycles
            centered = abs(math.remainder(again.frequency_offset - center, 0.5)) < REACH / 4
            # Unscrambled data has tones of its own.
            if (
                centered
                and self._is_bpsk(again)
                and not _objection(again, steady, spectrum, lock, tones=False)
            ):
                return again, None
        return result, objection

    def _is_bpsk(self, result: SnrResult) -> bool:
        return result.status in READINGS and (self._points == 2 or result.constellation == "bpsk")

    def _describe(self, symbols: NDArray, spectrum: Spectrum, lock: Lock) -> WaveformResult:
        tuning = self.tuning
        result, objection = self._verdict(symbols, spectrum, lock)
        symbol_rate = tuning.baud * lock.cycles / spectrum.symbols
        center = lock.center * tuning.baud
        # The symbols show the carrier modulo the ambiguity, and the spectrum says which one it is.
        offset: float = result.frequency_offset - center / symbol_rate
        if math.isfinite(offset):
            offset = math.remainder(offset, result.frequency_ambiguity)
        center = math.remainder(center, tuning.sample_rate)
        # Further off, it is the turn of a modulation such as pi/4-QPSK.
        carrier = center + (offset * symbol_rate if abs(offset) < 0.04 else 0)

        cn0_dbhz = result.snr_db + 10 * math.log10(symbol_rate)
        bandwidth = symbol_rate * (1 + lock.rolloff / 2)  # Holds 99% of a root raised cosine.
        values: dict[str, Any] = vars(result) | {
            "frequency_offset": offset,
            "cn0_dbhz": cn0_dbhz,
            "cn0_std_db": result.std_db,
            "band_snr_db": cn0_dbhz - 10 * math.log10(bandwidth),
            "bandwidth": bandwidth,
            "power_db": 10 * math.log10(result.signal_power * spectrum.scale**2 or math.nan),
            "duration": math.nan,
            "ebn0_db": result.snr_db
            - bits_db(self._points or result.constellation, tuning.code_rate),
            "carrier_hz": carrier,
            "center": center,
            "symbol_rate": symbol_rate,
            "rolloff": lock.rolloff,
        }
        described = WaveformResult(**values)
        if objection or result.status is Status.MISMATCH:
            return refused(described, objection or Cause(result.cause))
        return with_gain(described, spectrum.scale**2)
