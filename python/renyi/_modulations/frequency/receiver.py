"""Chunk after chunk of FSK from samples to readings."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._constellations import names_in
from ..._fft import fast_length, power, samples_of, spectrum_of
from ..._snr.fields import Impairment, Status
from ..._snr.result import changed
from ..._units import DB
from ..clock import Clock, clock_of, is_data, multiple_of
from ..family import Window, unread_windows, unreadable
from ..linear.spectrum import REACH, Spectrum
from ..result import FrontCause, WaveformResult, bits_db, fsk_reading, unread
from ..tuning import GUARD, Tuning
from .band import WIDEST, Channel, Density, Spread
from .envelope import Envelope, envelope_of
from .tones import (
    LOOKS,
    NARROW,
    Fit,
    Tones,
    clock_in,
    fitted,
    frames_of,
    frequencies_of,
    long_run_gain,
)

LEVELS_OF = {"fsk": 2, "gfsk": 2, "gmsk": 2, "msk": 2, "afsk": 2, "4fsk": 4}
_LINE = 16.0
"""The evidence for a clock. Noise passes it at one of 40 rates less than once in 100,000."""
_PLAIN_LINE = 60.0
"""A clock this plain needs no look at more symbols, or with other tones."""
_LINE_PER_SYMBOL, _LINE_PER_SNR = 0.015, 0.0015
"""A symbol of the smoothest FSK adds twice the first to that evidence, or if it is weak, twice the
second times its Es/N0. A fainter line comes from the data's frames."""
_FIRST_LOOK = 768
"""Symbols that show the clock and the tones of all but the weakest signals."""
_TONE = 0.01
"""One tone's line has at least this share of the power of the rest, noise included."""
_LOWEST_TONE = 0.4
"""In symbol rates. Audio with a lower tone is two levels themselves, and no keyed tones."""
_FADE = 48
"""Symbols over which the gain holds."""
_DECIDED = 20.0
"""The log-likelihood ratio that settles the number of levels for as long as a signal stays on."""
_DECIDABLE = 20.0
"""From this Es/N0 up, enough decisions are right to show the pulse."""
_LEAST_EXPLAINED = 0.85
"""The tones of FSK explain 0.97 of its power, or 0.9 while its carrier drifts."""
_MOST_RIPPLE, _MOST_BEAT = 0.1, 0.3
"""A filter that passes FSK leaves less ripple than this in its power, and a shallower line at the
symbol rate. Most shaped PSK has more of the first, and unshaped PSK more of the second."""
_LEVEL_RIPPLE, _LEVEL_BEAT = 0.015, 0.08
"""No PSK has less of both."""
_MIMICKED = 0.7
"""Up to this deviation, some PSK takes the same steps of phase: 1/4 in OQPSK, and 1/2 in BPSK."""
_PLIANT = 0.48
"""Tones that are blurred more than those of GMSK with a BT of 0.3 follow any smooth curve."""
_MOST_SMOOTHED = 1.6
"""The tones' RMS deviation over the spectrum's. It is 1.3 in GMSK with a BT of 0.3, and 2 where
the tones mimic BPSK."""


class _Signal(NamedTuple):
    """A channel, moved to 0 Hz."""

    samples: NDArray
    """Without the guards."""
    per_symbol: int
    rate: float
    """Nominal symbols per sample, which is about the inverse of `per_symbol`."""
    middle: float
    """The frequency that was moved to 0."""
    channel: Channel


class _Found(NamedTuple):
    clock: Clock
    tones: Tones
    deviation: float
    """Unlike that of `tones`, right for pulses that are not Gaussian too."""
    frequencies: NDArray


def _tuned_to(spectrum: Spectrum, channel: Channel) -> _Signal:
    per_symbol = LOOKS * math.ceil(2 * (channel.high - channel.low) / LOOKS)
    first, last = (round(edge * spectrum.symbols) for edge in (channel.low, channel.high))
    half, size = (last - first) // 2, fast_length(per_symbol * spectrum.symbols)
    band, bins = spectrum.band(first, 2 * half), np.zeros(size, np.complex64)
    bins[:half], bins[-half:] = band[half:], band[:half]
    rate = spectrum.symbols / size
    samples = samples_of(bins)[round(GUARD / rate) : round(spectrum.filled * size - GUARD / rate)]
    return _Signal(samples, per_symbol, rate, (first + half) / spectrum.symbols, channel)


def _levelled(signal: _Signal, cut: int) -> NDArray:
    """The samples without `cut` at each end, and without their fades."""
    size = _FADE * signal.per_symbol
    samples = signal.samples[cut : len(signal.samples) - cut]
    starts = np.arange(0, max(len(samples) - size // 2, 1), size)
    counts = np.diff(starts, append=len(samples))
    powers = np.add.reduceat(power(samples), starts) / counts
    gains = np.sqrt(power(signal.samples).mean() / (powers + 1e-3 * powers.mean() + 1e-30))
    return samples * np.repeat(gains.astype("f"), counts)


class FrequencyReceiver:
    """Reads chunks of any length. It remembers the tones of a signal that stays on."""

    def __init__(self, names: Any, tuning: Tuning) -> None:
        self._names = names
        self._levels = sorted({LEVELS_OF.get(name, 0) for name in names_in(names)} - {0}) or [2, 4]
        self.tuning = tuning
        self.last_center: float | None = None
        """In Hz."""
        self._tones: Tones | None = None
        self._lead = 0.0  # The log-likelihood of two levels less that of four, so far.
        self._reached = -1

    def tuned(self, tuning: Tuning) -> "FrequencyReceiver":
        return FrequencyReceiver(self._names, tuning)

    def read(self, samples: NDArray, offset: int, band: tuple[float, float] | None) -> list[Window]:
        """As `Receiver.read`."""
        tuning = self.tuning
        edges = [offset + edge for edge in tuning.edges(len(samples))]
        if edges[0] != self._reached:
            self._tones, self._lead = None, 0.0
        self._reached = edges[-1]
        if cause := unreadable(samples, tuning):
            return unread_windows(edges, Status.INVALID, cause)
        spectrum = Spectrum(samples, tuning.ratio)
        windows = self._search(spectrum, band, edges)
        # A mean with much of the power may be a tone at 0 Hz, and no fault of the receiver's.
        if (
            not windows
            and not tuning.real
            and abs(spectrum.spike) ** 2 > _TONE * np.vdot(spectrum.bins, spectrum.bins).real
        ):
            spectrum.bins[:] += spectrum_of(
                np.full(len(samples), spectrum.spike), len(spectrum.bins)
            )
            windows = self._search(spectrum, band, edges)
        return windows or unread_windows(edges, Status.NO_SIGNAL, FrontCause.NO_SIGNAL)

    def _search(
        self, spectrum: Spectrum, band: tuple[float, float] | None, edges: list[int]
    ) -> list[Window]:
        density = Density(spectrum, self.tuning.real)
        tried: list[Spread] = []
        for spread in self._spreads(density, band):
            known = self._tones is not None
            if spread.rms < WIDEST and not any(spread.is_like(other) for other in tried):
                if windows := self._windows(spectrum, density, spread, edges):
                    return windows
                tried += [] if known else [spread]
            self._tones, self._lead = None, 0.0
        return []

    def _spreads(self, density: Density, band: tuple[float, float] | None) -> Iterator[Spread]:
        """Where the signal may be, the likeliest place first."""
        tuning = self.tuning
        center, reach = tuning.search_range
        if self._tones is not None:
            yield Spread(self._tones.center, self._tones.rms)
        if band is not None:
            low, high = (edge / tuning.baud for edge in band)
            if spread := density.within(low, high):
                yield spread
            center, reach = (low + high) / 2, (high - low) / 2
        elif self.last_center is not None and not reach:
            center = self.last_center / tuning.baud
        for spread in density.near(center, reach):
            # A band may be one tone of several.
            if abs(spread.center - center) <= reach + (spread.rms if band else 0) + REACH:
                yield spread

    def _windows(
        self, spectrum: Spectrum, density: Density, spread: Spread, edges: list[int]
    ) -> list[Window]:
        """None, unless there is FSK at the `spread`."""
        signal = _tuned_to(spectrum, density.channel(spread))
        envelope = envelope_of(signal.samples, signal.rate, signal.channel)
        if envelope is None or envelope.ripple > _MOST_RIPPLE + 2 * envelope.ripple_std:
            return []
        beat = clock_of(power(signal.samples), signal.rate)
        depth = beat.height / envelope.power if beat.evidence > _LINE else 0
        found = self._tones_of(signal, spread, envelope) if depth < _MOST_BEAT else None
        if found is None:
            return []
        tones = found.tones._replace(center=found.tones.center + signal.middle)
        if self.tuning.real and tones.center - tones.deviation < _LOWEST_TONE:
            return []
        self._tones = tones
        self.last_center = math.remainder(tones.center, spectrum.ratio) * self.tuning.baud
        limit = max(_LEVEL_RIPPLE, 2.5 * envelope.ripple_std)
        level = (
            envelope.checked and abs(envelope.ripple) < limit < _MOST_RIPPLE and depth < _LEVEL_BEAT
        )
        flags = envelope.steady, not level and tones.deviation < _MIMICKED, envelope.interference_db
        parts, windows = np.array_split(signal.samples, len(edges) - 1), []
        for (start, stop), part in zip(pairwise(edges), parts, strict=True):
            own = envelope_of(part, signal.rate, signal.channel) if len(parts) > 1 else envelope
            result = unread(Status.NO_SIGNAL, FrontCause.NO_SIGNAL)
            if own is not None:
                result = self._described(own, found, signal, spectrum.scale)
            windows.append(
                Window(start, stop - start, result, found.frequencies.astype("F"), *flags)
            )
        return windows

    def _tones_of(self, signal: _Signal, spread: Spread, envelope: Envelope) -> _Found | None:
        """The clock and the tones, from as few symbols as show them."""
        center = spread.center - signal.middle
        first = Spread(center, spread.rms)
        starts = [Tones.guessed(levels, center, spread.rms) for levels in self._levels]
        if known := self._tones:
            others = [s for s in starts if s.levels != known.levels and abs(self._lead) < _DECIDED]
            starts = [known._replace(center=center, delay=0), *others]
        narrow, snr = spread.rms < NARROW, envelope.power / envelope.noise
        spare = (len(signal.samples) - _FIRST_LOOK * signal.per_symbol) // 2
        for cut in (spare, 0) if spare > len(signal.samples) / 4 else (0,):
            samples = _levelled(signal, cut) / math.sqrt(envelope.power)
            clock = Clock(signal.rate, 0, 0)
            for start in starts:
                if clock.evidence < _PLAIN_LINE or not narrow:
                    other = clock_in(samples, signal.per_symbol, signal.rate, start, narrow)
                    clock = max(clock, other, key=lambda clock: clock.evidence)
            due = min(_LINE_PER_SNR * snr, _LINE_PER_SYMBOL) * len(samples) * signal.rate
            if clock.evidence < max(_PLAIN_LINE if cut else _LINE, due):
                continue
            frames = frames_of(samples, signal.per_symbol, clock, narrow)
            fits = sorted((fitted(frames, start, snr) for start in starts), key=lambda f: f.tones)
            if len(fits) > 1 and fits[0].likelihood < fits[1].likelihood:
                # Two levels may be far from this start, if the data favours one of them.
                biased = (Tones.guessed(2, center, spread.rms, bias) for bias in (-0.6, 0.6))
                more = (fitted(frames, start, snr) for start in biased)
                fits[0] = max(fits[0], *more, key=lambda fit: fit.likelihood)
            lead = self._lead + fits[0].likelihood - fits[-1].likelihood
            fit = fits[0 if lead >= 0 else -1]
            if (not cut or len(fits) == 1 or abs(lead) > _DECIDED) and _holds(
                fit, clock, first, snr
            ):
                self._lead = lead
                soft = frequencies_of(samples, signal.per_symbol, clock, fit.tones)[narrow:]
                gain = long_run_gain(soft, fit.symbols) if narrow and snr > _DECIDABLE else 1
                return _Found(clock, fit.tones, fit.tones.deviation * gain, soft / gain)
        return None

    def _described(
        self, envelope: Envelope, found: _Found, signal: _Signal, scale: float
    ) -> WaveformResult:
        tuning, tones, speed = self.tuning, found.tones, found.clock.rate / signal.rate
        powers = envelope.power * scale**2, envelope.noise * speed * scale**2
        result = fsk_reading(tones.levels, *powers, envelope.std_db, envelope.rejected)
        bandwidth = tuning.baud * signal.channel.occupied(envelope.noise)
        cn0_dbhz = result.snr_db + DB * math.log(tuning.baud * speed)
        return changed(
            result,
            impairments=(str(Impairment.INTERFERENCE),) * bool(envelope.interference_db)
            + result.impairments,
            cn0_dbhz=cn0_dbhz,
            cn0_std_db=result.std_db,
            band_snr_db=cn0_dbhz - DB * math.log(bandwidth),
            bandwidth=bandwidth,
            power_db=DB * math.log(powers[0]),
            ebn0_db=result.snr_db - bits_db(tones.levels, tuning.code_rate),
            carrier_hz=self.last_center,
            center=self.last_center,
            frequency_offset=0.0,
            symbol_rate=tuning.baud * speed,
            deviation=found.deviation * tuning.baud,
        )


def _holds(fit: Fit, clock: Clock, spread: Spread, snr: float) -> bool:
    """Whether the fit is that of data in FSK, at its own rate and with the spectrum's `spread`."""
    tones = fit.tones
    # BPSK takes the steps of MSK that lies a quarter of the symbol rate away.
    off = (spread.center - tones.center) / tones.deviation
    centered = min(abs(off), abs(off - tones.bias)) < 0.6
    rms = tones.rms * math.sqrt(1 - tones.bias**2)
    # Four tones explain nine tenths of eight.
    least = max(_LEAST_EXPLAINED, (0.95 - 0.4 / snr) * (tones.levels == 4))
    if not (centered and rms < _MOST_SMOOTHED * spread.rms and fit.explained > least):
        return False
    pliant = tones.levels == 4 or tones.blur > _PLIANT
    if pliant and clock.rival > max(_LINE, clock.evidence / 3):  # One of a tone's harmonics.
        return False
    return is_data(fit.symbols, pliant) and multiple_of(fit.symbols) == 1
