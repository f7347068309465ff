"""From samples to on-off symbols, by their envelope alone."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._equaliser import Equaliser, Stream, filtered
from ..._fft import fast_length, phasor, power, samples_of
from ..._signals.spectrogram import Box
from ..._snr.fields import Impairment, Status
from ..._snr.result import changed
from ..._units import DB
from ..clock import clock_of, rates_in
from ..family import Guess, Window, unread_windows, unreadable
from ..linear.pulses import TRAINING, streams_of
from ..linear.rates import main_lobe
from ..linear.spectrum import REACH, Spectrum, root_raised_cosine
from ..linear.sync import Lock, matched_symbols
from ..result import FrontCause, WaveformResult, at_snr, bits_db
from ..tuning import BRIEFEST, GUARD, SHORTEST, Tuning
from .keying import keyed_power
from .levels import OPEN_SNR, Levels, fit_of, levels_of, off_level

_PER_SYMBOL = 4
"""Samples of the envelope."""
_LINE = 7.0
"""Noise passes for a clock with a chance of exp(-_LINE) per rate. The levels must then fit too."""
_WIDEST = 8.0
"""How far a square pulse's filter reaches, in symbol rates. Beyond lie 0.05 dB."""
_ROLLOFF = 0.4
_EQUALISED_SNR = 8.0
"""Below 9 dB, ISI is lost in the noise."""
_MOST_FORESEEN = 0.15
"""The equaliser foresees the symbols' mean, and that share of the SNR is then taken off."""
_GAIN_DB = 0.1
"""An equaliser that gains less is not used."""
_SIDELOBES = 6.0
"""How far a sidelobe that passes for a signal may be from the main lobe, in symbol rates."""
_LEAST_SWING = 0.45
"""The power's variance over its squared mean: 0.7 or more here, and under 0.4 in clean QAM."""
_STEADY = 0.98
"""A signal that is idle for no more than the rest of the time stays on."""
_MOST_RATES = 3
_LEAST_UNNAMED = 4.0
"""Below 6 dB, audio whose level varies passes for on-off keying, which must then be named."""
_DISTORTED_DB = 0.5
"""Pulses that read this far below their power over the noise between them are distorted."""


def guesses(samples: NDArray, box: Box) -> Iterator[list[Guess]]:
    """The lines in the envelope of the band's main lobe, one at a time."""
    spectrum = Spectrum(samples, 1)
    center, width = main_lobe(spectrum, box) or (box.center, box.width)
    if not _swings(_band(spectrum, center, min(2 * width, 0.5), min(8 * width, 1))):
        return
    # Long runs make the lobe narrower than the rate.
    for reach in sorted({min(4 * width, 0.5), min(max(box.width / 2, 4 * width), 0.5)}):
        envelope = abs(_band(spectrum, center, reach, min(4 * reach, 1)))
        step = len(envelope) / len(samples)
        # Zeros let a burst that is too short for any other clock show its own.
        track = np.pad(envelope - envelope.mean(), (0, min(len(envelope), 2**13)))
        found = rates_in(track, reach / 16 / step, 0.5, len(track))[:_MOST_RATES]
        # Sharp edges give the rate's multiples the clearest lines.
        rates = sorted(rate * step for _, rate in found)
        for rate in rates + [rate / 2 for rate in rates[:1]]:
            yield [Guess(rate, center)]


def _swings(band: NDArray) -> bool:
    powers = power(band)
    return bool(powers.var() > _LEAST_SWING * powers.mean() ** 2)


def _band(spectrum: Spectrum, center: float, reach: float, rate: float) -> NDArray[np.complex64]:
    """`rate` samples per symbol out to `reach`, less the receiver's DC, with `center` at 0 Hz."""
    middle, size = round(center * spectrum.symbols), fast_length(rate * spectrum.symbols)
    half = min(round(reach * spectrum.symbols), size // 2, len(spectrum.bins) // 2)
    response = root_raised_cosine(np.arange(-half, half) / half, 1)
    bins = np.zeros(size, np.complex64)
    bins[:half], bins[-half:] = np.split(spectrum.band(middle - half, 2 * half) * response, 2)[::-1]
    band = samples_of(bins)[: int(spectrum.filled * size)]
    away = math.remainder(middle, len(spectrum.bins))
    if abs(away) >= half:
        return band
    turn = phasor(away / size * np.arange(len(band)))
    band = band * turn
    return _without_dc(band, spectrum.spike * response[half - round(away)]) * turn.conj()


def _without_dc(values: NDArray[np.complex64], mean: complex) -> NDArray[np.complex64]:
    """`mean` was taken out before, though it is the signal's own where the carrier is at 0 Hz."""
    spread = power(values).mean()
    if abs(np.mean(values**2)) < spread / 3:
        return values - off_level(values, 0)
    # On a carrier that stands still, BPSK is on-off keying less a DC as large as itself.
    level = off_level(values, -mean)
    return values - (level if abs(level + mean) ** 2 < spread / 8 else np.complex64(-mean))


class OnOffReceiver:
    """Reads chunks of any length, and remembers only the carrier."""

    def __init__(self, names: Any, tuning: Tuning) -> None:
        self._names = names
        self._least_snr = _LEAST_UNNAMED if names == "auto" else 0.0
        self.tuning = tuning
        self.last_center: float | None = None
        """In Hz."""

    def tuned(self, tuning: Tuning) -> "OnOffReceiver":
        return OnOffReceiver(self._names, tuning)

    def read(self, samples: NDArray, offset: int, band: tuple[float, float] | None) -> list[Window]:
        """As `Receiver.read`."""
        tuning = self.tuning
        edges = tuning.edges(len(samples))
        placed = [offset + edge for edge in edges]
        if cause := unreadable(samples, tuning, BRIEFEST):
            return unread_windows(placed, Status.INVALID, cause)
        spectrum = Spectrum(samples, tuning.ratio)
        lock = _lock_on(spectrum, self._center(spectrum, band))
        found = lock and _symbols(spectrum, lock)
        keyed = found and found[2].snr > self._least_snr and keyed_power(samples, spectrum, *found)
        if not (lock and found and keyed):
            return unread_windows(placed, Status.NO_SIGNAL, FrontCause.NO_SIGNAL)
        times, symbols, whole = found
        symbols, optimism_db = _equalised(spectrum, lock, symbols, whole)
        best = levels_of(symbols) if optimism_db else whole
        noise = whole.off_noise if whole.snr > OPEN_SNR else whole.noise
        lost_db = DB * math.log(keyed / noise / best.snr) if best.fits else 0.0
        self.last_center = math.remainder(lock.center, spectrum.ratio) * tuning.baud
        cuts = np.searchsorted(times * len(spectrum.bins), edges[1:-1])
        windows, steady = [], bool(whole.used.mean() > _STEADY)
        for (start, stop), part in zip(pairwise(placed), np.split(symbols, cuts), strict=True):
            levels = best if len(part) == len(symbols) else levels_of(part)
            result = self._described(levels, optimism_db, lost_db, spectrum, lock)
            windows.append(Window(start, stop - start, result, part, steady, whole.snr < OPEN_SNR))
        return windows

    def _center(self, spectrum: Spectrum, band: tuple[float, float] | None) -> float:
        center, reach = self.tuning.search_range
        if band is not None:
            center, reach = (
                sum(band) / 2 / self.tuning.baud,
                (band[1] - band[0]) / 2 / self.tuning.baud,
            )
        elif self.last_center is not None and not reach:
            center = self.last_center / self.tuning.baud
        center = spectrum.strongest_within(center, max(reach, REACH))
        if band is None or self.tuning.center is not None:
            return center
        # A sidelobe of square pulses is keyed too, by the changes of the data.
        return spectrum.strongest_within(center, _SIDELOBES)

    def _described(
        self, levels: Levels, optimism_db: float, lost_db: float, spectrum: Spectrum, lock: Lock
    ) -> WaveformResult:
        """`lost_db` is what distortion costs, as when the carrier chirps out of the filter."""
        tuning, result = self.tuning, levels.result(spectrum.scale**2)
        if not levels.fits:
            return result
        result = at_snr(result, result.snr_db - optimism_db, result.std_db)
        symbol_rate = tuning.baud * lock.cycles / spectrum.symbols
        cn0_dbhz = float(result.snr_db) + DB * math.log(symbol_rate)
        if lost_db > _DISTORTED_DB + 3 * result.std_db:
            result = changed(result, impairments=(str(Impairment.INTERFERENCE),))
            cn0_dbhz += lost_db
        bandwidth = 2 * symbol_rate  # The main lobe, until the band is measured.
        return changed(
            result,
            cn0_dbhz=cn0_dbhz,
            cn0_std_db=result.std_db,
            band_snr_db=cn0_dbhz - DB * math.log(bandwidth),
            bandwidth=bandwidth,
            power_db=DB * math.log(result.signal_power),
            ebn0_db=result.snr_db - bits_db(2, tuning.code_rate),
            carrier_hz=self.last_center,
            center=self.last_center,
            frequency_offset=0.0,
            symbol_rate=symbol_rate,
        )


def _lock_on(spectrum: Spectrum, center: float) -> Lock | None:
    """The clock, from the envelope, which is furthest from its middle at the symbols' times."""
    band = _band(spectrum, center, 1, _PER_SYMBOL)
    size = fast_length(_PER_SYMBOL * spectrum.symbols)
    start, stop = GUARD / spectrum.symbols, spectrum.filled - GUARD / spectrum.symbols
    first = math.ceil(start * size)
    band = band[first : int(stop * size)]
    if not _swings(band):
        return None
    envelope = abs(band)
    # The steps between symbols show the clock whatever share of them is on.
    steps = np.square(envelope[2:] - envelope[:-2])
    clock = clock_of(steps, spectrum.symbols / size)
    if not clock.evidence > _LINE:
        return None
    # The phase holds within a pulse, so its turn is the carrier's distance from the centre.
    turn = np.angle(np.vdot(band[:-2], band[2:])) / (4 * np.pi) * size
    center = (round(center * spectrum.symbols) + 2 * float(turn)) / spectrum.symbols
    phase = clock.phase + 0.5 - clock.rate * (first + 1)
    return Lock(start, stop, clock.rate * size, phase, center, _ROLLOFF)


def _symbols(
    spectrum: Spectrum, lock: Lock
) -> tuple[NDArray, NDArray[np.complex64], Levels] | None:
    """The times, symbols and levels of the likeliest of a square pulse and two smooth ones."""

    def square(frequency: NDArray) -> NDArray:
        return np.sinc(frequency) / np.sinc(frequency / np.float32(spectrum.ratio))

    def rounded(frequency: NDArray) -> NDArray:
        return square(frequency) * root_raised_cosine(frequency / 1.6, 0.6)

    found = []
    away = math.remainder(lock.center, spectrum.ratio)
    pulses = [
        (square, min(_WIDEST, 0.499 * spectrum.ratio)),
        (rounded, min(1.3, 0.499 * spectrum.ratio)),
    ]
    pulses.append((partial(root_raised_cosine, rolloff=_ROLLOFF), (1 + _ROLLOFF) / 2))
    for pulse, reach in pulses:
        times, symbols = matched_symbols(spectrum, lock, pulse, reach)
        symbols = _without_dc(symbols, spectrum.spike * pulse(np.array([away], np.float32))[0])
        found.append((times, symbols, levels_of(symbols)))
    best = max(found, key=lambda each: each[2].snr)
    return best if best[2].fits else None


def _equalised(
    spectrum: Spectrum, lock: Lock, symbols: NDArray[np.complex64], levels: Levels
) -> tuple[NDArray[np.complex64], float]:
    """The symbols after the best linear filter, at the same power, and that filter's optimism."""
    if levels.snr < _EQUALISED_SNR or len(symbols) < SHORTEST:
        return symbols, 0.0
    off = levels.on < 0.5
    streams = streams_of(spectrum, [lock], symbols, wide=False)
    streams = [Stream(values - values[off].mean(), span) for values, span in streams]
    found = Equaliser(
        [Stream(values[:TRAINING], span) for values, span in streams], fit_of, _MOST_FORESEEN
    ).best()
    if found is None or found.snr_db < DB * math.log(levels.snr) + _GAIN_DB:
        return symbols, 0.0
    scale = np.float32(math.sqrt(levels.signal / found.fit.result.signal_power))
    return filtered(streams, found.taps) * scale, found.optimism_db
