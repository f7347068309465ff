"""Chunk after chunk of FSK from samples to readings."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._constellations import names_in
from ..._fft import power, spectrum_of
from ..._snr.fields import Impairment, Status
from ..._snr.result import changed
from ..._units import DB
from ..clock import clock_of
from ..family import Window, unread_windows, unreadable
from ..linear.spectrum import REACH, Spectrum
from ..result import FrontCause, WaveformResult, bits_db, fsk_reading, unread, with_impairment
from ..tuning import Tuning
from .band import WIDEST, Density, Signal, Spread, tuned_to
from .envelope import Envelope, envelope_of
from .keying import DECIDED, LINE, Keying, keying_of
from .ripple import ERROR_DB, noise_share

LEVELS_OF = {"fsk": 2, "gfsk": 2, "gmsk": 2, "msk": 2, "afsk": 2, "4fsk": 4}
_MOST_RIPPLE, _MOST_BEAT = 0.1, 0.3
"""A filter that passes FSK leaves less ripple than this in its power, and a shallower line at the
symbol rate. Most shaped PSK has more of the first, and unshaped PSK more of the second."""
_LEAST_RIPPLE = -0.5
"""Below this, what passed for wide noise is the envelope of one signal among several."""
_LEVEL_RIPPLE, _LEVEL_BEAT = 0.015, 0.08
"""No PSK has less of both."""
_MIMICKED = 0.7
"""Up to this deviation, some PSK takes the same steps of phase: 1/4 in OQPSK, and 1/2 in BPSK."""
_LOWEST_TONE = 0.4
"""In symbol rates. Audio with a lower tone is two levels themselves, and no keyed tones."""
_TONE = 0.01
"""One tone's line has at least this share of the power of the rest, noise included."""
_KEPT = 8
"""The keying of a signal that stays on is fitted once in so many chunks..."""
_MOVED = 0.05
"""...and at once if its spectrum moves or spreads by this share of its RMS width."""


class _Last(NamedTuple):
    """What the last chunk showed."""

    keying: Keying
    doubtful: bool
    seen: Spread | None
    """The spectrum when the keying was fitted."""
    age: int = 0


class FrequencyReceiver:
    """Reads chunks of any length. It remembers the keying of a signal that stays on."""

    def __init__(self, names: Any, tuning: Tuning) -> None:
        self._names = names
        self._levels = sorted({LEVELS_OF.get(name, 0) for name in names_in(names)} - {0}) or [2, 4]
        self.tuning = tuning
        self.last_center: float | None = None
        """In Hz."""
        self._last: _Last | None = None
        self._reached = -1

    def tuned(self, tuning: Tuning) -> "FrequencyReceiver":
        return FrequencyReceiver(self._names, tuning)

    def read(self, samples: NDArray, offset: int, band: tuple[float, float] | None) -> list[Window]:
        """As `Receiver.read`."""
        tuning = self.tuning
        edges = [offset + edge for edge in tuning.edges(len(samples))]
        last = self._last if edges[0] == self._reached else None
        self._last, self._reached = None, edges[-1]
        if cause := unreadable(samples, tuning):
            return unread_windows(edges, Status.INVALID, cause)
        spectrum = Spectrum(samples, tuning.ratio)
        windows = self._search(spectrum, band, edges, last)
        # A mean with much of the power may be a tone at 0 Hz, and no fault of the receiver's.
        bins, spike = spectrum.bins, 0 if tuning.real else spectrum.spike
        if not windows and abs(spike) ** 2 > _TONE * np.vdot(bins, bins).real:
            bins += spectrum_of(np.full(len(samples), spike), len(bins))
            windows = self._search(spectrum, band, edges, last)
        return windows or unread_windows(edges, Status.NO_SIGNAL, FrontCause.NO_SIGNAL)

    def _search(
        self,
        spectrum: Spectrum,
        band: tuple[float, float] | None,
        edges: list[int],
        last: _Last | None,
    ) -> list[Window]:
        density = Density(spectrum, self.tuning.real)
        if last is not None:
            known = Spread(last.keying.tones.center, last.keying.tones.rms)
            if windows := self._windows(spectrum, density, known, edges, last):
                return windows
        tried: list[Spread] = []
        for spread in self._spreads(density, band):
            if 0 < spread.rms < WIDEST and not any(spread.is_like(other) for other in tried):
                tried.append(spread)
                if windows := self._windows(spectrum, density, spread, edges, None):
                    return windows
        return []

    def _spreads(self, density: Density, band: tuple[float, float] | None) -> Iterator[Spread]:
        """Where the signal may be, the likeliest place first."""
        tuning = self.tuning
        center, reach = tuning.search_range
        if band is not None:
            low, high = (edge / tuning.baud for edge in band)
            if spread := density.within(low, high):
                yield spread
            center, reach = (low + high) / 2, (high - low) / 2
        elif self.last_center is not None and not reach:
            center = self.last_center / tuning.baud
        for spread in density.near(center, reach):
            # A band may be one tone of several.
            if abs(spread.center - center) <= reach + (2 * spread.rms if band else 0) + REACH:
                yield spread

    def _windows(
        self,
        spectrum: Spectrum,
        density: Density,
        spread: Spread,
        edges: list[int],
        last: _Last | None,
    ) -> list[Window]:
        """None, unless there is FSK at the `spread`."""
        signal = tuned_to(spectrum, density.channel(spread))
        envelope = envelope_of(signal.samples, signal.rate, signal.channel)
        if envelope is None or envelope.ripple + 2 * envelope.ripple_std < _LEAST_RIPPLE:
            return []
        if envelope.ripple - 2 * envelope.ripple_std > _MOST_RIPPLE:
            return []
        seen = density.within(spread.center - 2 * spread.rms, spread.center + 2 * spread.rms)
        if last and envelope.steady and self._holds(last, seen):
            self._last = last = last._replace(age=last.age + 1)
        else:
            self._last = last = self._fitted(signal, spread, envelope, seen, last)
        if last is None:
            return []
        self.last_center = (
            math.remainder(last.keying.tones.center, spectrum.ratio) * self.tuning.baud
        )
        flags = last.keying.frequencies, envelope.steady, last.doubtful
        parts, windows = np.array_split(signal.samples, len(edges) - 1), []
        snr = envelope.power / envelope.noise / (signal.channel.high - signal.channel.low)
        share = noise_share(signal.samples, signal.per_symbol, snr) if envelope.above_floor else 1
        whole = (
            envelope_of(signal.samples, signal.rate, signal.channel, share) if share < 1 else None
        )
        whole = whole or envelope
        unexplained_db = envelope.interference_db + DB * math.log(envelope.noise / whole.noise)
        for (start, stop), part in zip(pairwise(edges), parts, strict=True):
            own = envelope_of(part, signal.rate, signal.channel, share) if len(parts) > 1 else whole
            result = unread(Status.NO_SIGNAL, FrontCause.NO_SIGNAL)
            if own is not None:
                if share < 1 and not own.interference_db:  # No floor has confirmed it.
                    own = own._replace(std_db=math.hypot(own.std_db, ERROR_DB))
                result = self._described(own, last.keying, signal, spectrum.scale)
                result = with_impairment(result, Impairment.ISI) if share < 1 else result
            windows.append(
                Window(start, stop - start, result, *flags, unexplained_db, whole.above_floor)
            )
        return windows

    def _holds(self, last: _Last, seen: Spread | None) -> bool:
        """Whether the last keying needs no new fit."""
        decided = abs(last.keying.lead) > DECIDED
        if not (decided and seen and last.seen and last.age + 1 < _KEPT):
            return False
        return math.dist(seen, last.seen) < _MOVED * seen.rms

    def _fitted(
        self,
        signal: Signal,
        spread: Spread,
        envelope: Envelope,
        seen: Spread | None,
        last: _Last | None,
    ) -> _Last | None:
        beat = clock_of(power(signal.samples), signal.rate)
        depth = beat.height / envelope.power if beat.evidence > LINE else 0
        if depth > _MOST_BEAT:
            return None
        keying = keying_of(signal, spread, envelope, self._levels, last.keying if last else None)
        if keying is None:
            return None
        if self.tuning.real and keying.tones.center - keying.deviation < _LOWEST_TONE:
            return None
        limit = max(_LEVEL_RIPPLE, 2.5 * envelope.ripple_std)
        level = envelope.checked and abs(envelope.ripple) < limit < _MOST_RIPPLE
        doubtful = keying.tones.deviation < _MIMICKED and not (level and depth < _LEVEL_BEAT)
        return _Last(keying, doubtful, seen)

    def _described(
        self, envelope: Envelope, keying: Keying, signal: Signal, scale: float
    ) -> WaveformResult:
        tuning, levels = self.tuning, keying.tones.levels
        powers = envelope.power * scale**2, envelope.noise * keying.speed * scale**2
        result = fsk_reading(levels, *powers, envelope.std_db, envelope.rejected)
        bandwidth = tuning.baud * signal.channel.occupied(envelope.noise)
        cn0_dbhz = result.snr_db + DB * math.log(tuning.baud * keying.speed)
        interference = (str(Impairment.INTERFERENCE),) * bool(
            envelope.interference_db > 5 * envelope.std_db
        )
        return changed(
            result,
            impairments=(*interference, *result.impairments),
            cn0_dbhz=cn0_dbhz,
            cn0_std_db=result.std_db,
            band_snr_db=cn0_dbhz - DB * math.log(bandwidth),
            bandwidth=bandwidth,
            power_db=DB * math.log(powers[0]),
            ebn0_db=result.snr_db - bits_db(levels, tuning.code_rate),
            carrier_hz=self.last_center,
            center=self.last_center,
            frequency_offset=0.0,
            symbol_rate=tuning.baud * keying.speed,
            deviation=keying.deviation * tuning.baud,
        )
