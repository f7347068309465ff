"""Chunk after chunk from samples to readings, following the carrier."""

import copy
import math
from collections import deque
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import _constellations, _core
from ..._equaliser import is_coloured
from ..._snr.blind import SnrReader
from ..._snr.fields import Cause, Impairment, Status, Words
from ..._snr.fit import SymbolFitter
from ..._snr.result import READINGS, Result, SnrResult, changed, with_gain
from ..._units import DB
from ..._windows import keep_freed_memory
from ..family import NO_SYMBOLS, Window, unread_windows, unreadable
from ..result import FrontCause, WaveformResult, bits_db, refused, unread, with_impairment, worth_db
from ..tuning import CLOCK_ERROR, SHORTEST, Tuning
from .antipodal import steadied
from .drift import sweep_of
from .locks import STEADY, Found, acquire, between_jumps
from .objections import has_mean, objection_to
from .pulses import Filtered, best_filtered, has_sidelobes, streams_of
from .slots import carrier_of, joined, slots_of
from .spectrum import REACH, Spectrum
from .sync import Lock, matched_symbols

_TURNING = {"bpsk": "pi/2-bpsk", "qpsk": "pi/4-qpsk"}
"""Their names when they turn by half their symmetry each symbol."""
_CENTERED = 0.04
"""The carrier is within this many symbol rates of the band's centre."""
_FILTER_ERROR_DB = 0.04
"""What the equaliser's finite taps and bands add to the error."""
_SWEEP_REACH = 1.25
"""How far from its centre a signal is looked at for a sweep, where its band is unknown."""
_UNSTEADY = {Impairment.PHASE_NOISE, Impairment.FADING, Impairment.IMPULSES}
_CLOSED = {Cause.CLOSED_EYE, Cause.OTHER_POINTS, Cause.NO_CARRIER, Cause.NEIGHBOURS_ALIKE}
_GAIN_DB = 0.1
"""A jump or a guard is believed if taking it out raises the reading by this much."""


def _may_have_isi(window: Window) -> bool:
    """Whether the estimator saw echoes, or may have missed them in an eye that they closed."""
    result = window.result
    if Impairment.ISI in result.impairments or result.cause in _CLOSED:
        return True
    unlocked = result.status in READINGS and math.isnan(result.frequency_offset)
    return unlocked and is_coloured(window.symbols)


def _better(quick: Window, equalised: Window, wide: bool) -> Window:
    """The equalised window, if it gains. It keeps the ISI that was not the quick filter's own."""
    old, new = quick.result, equalised.result
    renamed = new.status in READINGS and new.constellation != old.constellation
    if not (worth_db(new) > worth_db(old) or (renamed and not new.impairments)):
        return quick
    return (
        equalised
        if wide
        else equalised._replace(result=with_impairment(new, Impairment.ISI), matched=quick.matched)
    )


def _within(window: Window, places: list[float]) -> int:
    return sum(bool(0 <= place - window.offset < window.length) for place in places)


def _with_gap(result: Result, lost: float) -> Result:
    """The result of a window that lost this share to dropped samples or to guards."""
    rejected = float(lost + (1 - lost) * result.rejected_fraction)
    return changed(with_impairment(result, Impairment.GAPS), rejected_fraction=rejected)


class LinearReceiver:
    """Reads chunks of any length. It remembers only where the carrier has just been."""

    def __init__(self, constellation: Any, tuning: Tuning) -> None:
        keep_freed_memory()
        if names := _constellations.names_in(constellation):
            constellation = ",".join(_constellations.VARIANTS.get(name, name) for name in names)
        self._estimate, self._fit = SnrReader(constellation), SymbolFitter(constellation)
        self._may_be_offset = "qpsk" in self._fit.names
        candidate = _constellations.weighted(constellation)
        self._points = None if isinstance(candidate, str) else len(candidate.points)
        self._has_mean = not isinstance(candidate, str) and has_mean(
            candidate.points, candidate.probabilities
        )
        self.tuning = tuning
        self.last_center: float | None = None
        """In Hz."""
        self._path: deque[tuple[float, float]] = deque(maxlen=3)  # (sample, carrier in Hz)
        self._reached = 0
        self._sweep = 0.0  # The drift that the last chunk's spectrum showed.

    def tuned(self, tuning: Tuning) -> "LinearReceiver":
        """Another receiver for the same constellation, without the cost of setting it up."""
        other = copy.copy(self)
        other.tuning, other.last_center, other._path = tuning, None, deque(maxlen=3)
        return other

    def read(self, samples: NDArray, offset: int, band: tuple[float, float] | None) -> list[Window]:
        """As `Receiver.read`."""
        tuning = self.tuning
        edges = tuning.edges(len(samples))

        def failed(status: Status, cause: Words) -> list[Window]:
            return unread_windows([offset + edge for edge in edges], status, cause)

        if cause := unreadable(samples, tuning):
            return failed(Status.INVALID, cause)
        spectrum = Spectrum(samples, tuning.ratio)
        unbroken = offset + edges[0] == self._reached
        drift = (self._doppler_rate() or self._sweep) if unbroken else 0.0
        accounts = list(filter(None, [self._account(spectrum, drift, band, edges)]))
        swept = band and (band[0] / tuning.baud, band[1] / tuning.baud)
        if accounts and not swept and not (unbroken and self._path):
            swept = accounts[0][1].center - _SWEEP_REACH, accounts[0][1].center + _SWEEP_REACH
        if swept and not drift and (drift := sweep_of(spectrum, *swept)):
            accounts += filter(None, [self._account(spectrum, drift, band, edges)])
        if not accounts:
            self._path.clear()
            self._sweep = 0.0
            return failed(Status.NO_SIGNAL, FrontCause.NO_SIGNAL)
        # A sweep that reads as well is kept, as the next chunk starts from it.
        worths = [worth_db(windows[0].result) for windows, _, _ in accounts]
        windows, whole, drift = accounts[0 if worths[0] > worths[-1] + 2 * _GAIN_DB else -1]
        self._sweep = drift if len(self._path) < 2 else 0.0
        windows = [w._replace(offset=offset + w.offset, steady=whole.steady) for w in windows]
        for window in windows:
            if window.result.status in READINGS:
                self.last_center = window.result.center
        middle = len(windows) // 2
        result = windows[middle].result
        # Bursts may come from several senders, so only an unbroken signal predicts its drift.
        if not unbroken:
            self._path.clear()
        self._reached = offset + edges[-1]
        if whole.steady and result.status in READINGS and math.isfinite(result.frequency_offset):
            self._path.append((offset + (edges[middle] + edges[middle + 1]) / 2, result.carrier_hz))
        else:
            self._path.clear()
        return windows

    def _account(
        self, spectrum: Spectrum, drift: float, band: tuple[float, float] | None, edges: list[int]
    ) -> tuple[list[Window], Lock, float] | None:
        """The windows and the lock, if a clock shows once this drift is out."""
        if drift:
            spectrum = spectrum.without_drift(drift, spectrum.filled / 2)
        accounts = []
        for found in self._search(spectrum, band):
            windows = self._across_jumps(*found, edges)
            accounts.append((windows, found[1], drift))
            if any(window.result.status in READINGS for window in windows):
                return accounts[-1]
        return accounts[0] if accounts else None

    def _across_jumps(self, spectrum: Spectrum, whole: Lock, edges: list[int]) -> list[Window]:
        windows = self._windows(spectrum, [whole], edges)
        if whole.jump is not None:
            locks = between_jumps(spectrum, whole, self.tuning.rolloff)
            jumps = [(a.stop + b.start) / 2 * len(spectrum.bins) for a, b in pairwise(locks)]
            jumps = jumps or [whole.jump * len(spectrum.bins)]
            # A preamble can move the clock's line too, and then nothing is gained.
            windows = [
                new._replace(jumps=_within(new, jumps))
                if worth_db(new.result) > worth_db(old.result) + _GAIN_DB
                else old
                for old, new in zip(windows, self._windows(spectrum, locks, edges), strict=True)
            ]
        return windows

    def _windows(self, spectrum: Spectrum, locks: list[Lock], edges: list[int]) -> list[Window]:
        longest = max(locks, key=lambda lock: lock.stop - lock.start)
        parts = [matched_symbols(spectrum, lock) for lock in locks]
        times, symbols = (
            parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
        )
        cuts = np.searchsorted(times * len(spectrum.bins), edges).tolist()
        windows = self._cut(Filtered(symbols), cuts, edges, spectrum, longest)
        if windows[0].result.cause in (FrontCause.FSK, FrontCause.TONE) or len(symbols) < SHORTEST:
            return windows
        wide = has_sidelobes(spectrum, longest)
        if not (wide or any(_may_have_isi(window) for window in windows)):
            return windows
        filtered = best_filtered(streams_of(spectrum, locks, symbols, wide), self._fit)
        if filtered is None:
            return windows
        equalised = self._cut(filtered, cuts, edges, spectrum, longest)
        return [_better(old, new, wide) for old, new in zip(windows, equalised, strict=True)]

    def _cut(
        self, filtered: Filtered, cuts: list[int], edges: list[int], spectrum: Spectrum, lock: Lock
    ) -> list[Window]:
        """The windows from each edge to the next, whose symbols start at the `cuts`."""
        tuning, symbols, windows = self.tuning, filtered.symbols, []
        for (start, stop), (first, last) in zip(pairwise(edges), pairwise(cuts), strict=True):
            result, these = unread(Status.NO_SIGNAL, FrontCause.NO_SIGNAL), NO_SYMBOLS
            if last - first >= max(_core.min_window - 4, min(SHORTEST, tuning.window) // 2):
                lost = 1 - (last - first + 1) * tuning.ratio / (stop - start)
                # Clock error can leave the shortest windows a symbol short.
                last = min(max(last, first + _core.min_window), len(symbols))
                these = symbols[min(first, last - _core.min_window) : last]
                result = self._describe(filtered._replace(symbols=these), spectrum, lock)
                if lost > 2 * CLOCK_ERROR:
                    result = _with_gap(result, lost)
            windows.append(
                Window(start, stop - start, result, these, matched=these if len(these) else None)
            )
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
        return per_sample * tuning.ratio if abs(per_sample) * tuning.hop > STEADY else 0.0

    def _guesses(self, spectrum: Spectrum, band: tuple[float, float] | None) -> Iterator[float]:
        center, reach = self.tuning.search_range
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

    def _search(self, spectrum: Spectrum, band: tuple[float, float] | None) -> list[Found]:
        center, reach = self.tuning.search_range
        tried: list[float] = []
        for guess in self._guesses(spectrum, band):
            if any(abs(guess - other) < REACH / 2 for other in tried):
                continue
            tried.append(guess)
            found = acquire(spectrum, guess, self.tuning.rolloff, self._may_be_offset)
            if not found:
                continue
            away = abs(math.remainder(found[0][1].center - center, spectrum.ratio))
            if self.tuning.search_width is None or away <= reach + 0.05:
                return found
        return []

    def _verdict(
        self, symbols: NDArray, spectrum: Spectrum, lock: Lock, equalised: bool
    ) -> tuple[SnrResult, FrontCause | None]:
        result = self._estimate(symbols)
        if (on := slots_of(symbols)) is not None:
            for frequency in filter(math.isfinite, (result.frequency_offset, carrier_of(symbols))):
                again = _with_gap(self._estimate(joined(symbols, on, frequency)), 1 - on.mean())
                if worth_db(again) > worth_db(result) + _GAIN_DB:
                    result = again
                    break
        objection = objection_to(result, symbols, spectrum, lock, not self._has_mean, equalised)
        read = not objection and self._is_bpsk(result)
        # A carrier that the estimator loses for a moment shows as one of these.
        calm = not result.rejected_fraction and not _UNSTEADY & set(result.impairments)
        if objection not in (None, FrontCause.TONE) or (read and calm):
            return result, objection
        may_be_bpsk = self._points == 2 or "bpsk" in self._fit.names
        if may_be_bpsk and (steady := steadied(symbols)) is not None:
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
                and not objection_to(again, steady, spectrum, lock, tones=False)
            ):
                return again, None
        return result, objection

    def _is_bpsk(self, result: SnrResult) -> bool:
        return result.status in READINGS and (self._points == 2 or result.constellation == "bpsk")

    def _describe(self, filtered: Filtered, spectrum: Spectrum, lock: Lock) -> WaveformResult:
        tuning = self.tuning
        symbol_rate = tuning.baud * lock.cycles / spectrum.symbols
        center = lock.center * tuning.baud
        if lock.frequency_modulated:
            center = math.remainder(center, tuning.sample_rate)
            level = unread(Status.MISMATCH, FrontCause.FSK)
            return changed(level, center=center, carrier_hz=center, symbol_rate=symbol_rate)
        result, objection = self._verdict(
            filtered.symbols, spectrum, lock, bool(filtered.optimism_db)
        )
        if filtered.optimism_db and result.status is Status.OK:
            noise_power = result.noise_power * math.exp(filtered.optimism_db / DB)
            snr_db = result.snr_db - filtered.optimism_db
            result = changed(
                result,
                snr_db=snr_db,
                noise_power=noise_power,
                std_db=math.hypot(result.std_db, _FILTER_ERROR_DB),
            )
        # The symbols show the carrier modulo the ambiguity, and the spectrum says which one it is.
        offset: float = result.frequency_offset - center / symbol_rate
        if math.isfinite(offset):
            offset = math.remainder(offset, result.frequency_ambiguity)
        center = math.remainder(center, tuning.sample_rate)
        name = str(result.constellation)
        turned = math.remainder(offset - result.frequency_ambiguity / 2, result.frequency_ambiguity)
        if spectrum.mirror is not None:
            name = "oqpsk"
            if result.status in READINGS and result.constellation != "qpsk":
                objection = objection or FrontCause.NO_CLOCK
            # MSK is OQPSK with a pulse that is wider than any root raised cosine.
            if lock.rolloff > 0.99 and (
                filtered.optimism_db or Impairment.ISI in result.impairments
            ):
                objection = FrontCause.FSK
        elif name in _TURNING and abs(turned) < _CENTERED:
            name, offset = _TURNING[name], turned
        carrier = center + (offset * symbol_rate if abs(offset) < _CENTERED else 0)

        cn0_dbhz = filtered.noise_alone_db(result.snr_db) + 10 * math.log10(symbol_rate)
        bandwidth = symbol_rate * (1 + lock.rolloff / 2)  # Holds 99% of a root raised cosine.
        values: dict[str, Any] = vars(result) | {
            "constellation": name,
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
