"""Every burst and carrier in a capture, with its level and its C/N0."""

import dataclasses
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arrays import NanPolicy, raises_on_nan, require_finite, single_precision, time_last
from ._modulations.family import NO_SYMBOLS, Receiver, Window
from ._modulations.level import Level, band_levels
from ._modulations.reading import (
    Identifier,
    read_box,
    refusal,
    timed,
    without_clock,
)
from ._modulations.result import LEVELS, FrontCause, WaveformResult, pooled, scaled
from ._modulations.tuning import GUARD, Tuning
from ._signals.spectrogram import Band, Box
from ._signals.stream import CHUNK, FALSE_ALARMS, Chunk, Chunks, Piece
from ._snr.result import READINGS, changed
from ._units import DB

__all__ = ["Signal", "survey"]

_MOST_RESULTS = 1024
"""More windows of one signal than this are pooled in pairs, so that an endless carrier fits."""


@dataclass(frozen=True)
class Signal:
    """One burst or carrier. Frequencies are in Hz, as offsets within the sampled band."""

    start: int
    """The first sample."""
    stop: int
    """The sample after the last."""
    center: float
    """The middle of the occupied band."""
    bandwidth: float
    """The band that holds 99% of the power."""
    power_db: float
    """In dB of the input's units, without the noise."""
    power_std_db: float
    """The standard error of `power_db`."""
    cn0_dbhz: float
    """The power over the noise in 1 Hz; NaN in a discriminator's audio."""
    cn0_std_db: float
    """The standard error of `cn0_dbhz` and of `band_snr_db`."""
    band_snr_db: float
    """The power over the noise within `bandwidth`."""
    reading: WaveformResult | None
    """Its modulation, symbol rate and Es/N0, or why it has none. None if it was not read."""
    ongoing: bool = False
    """True in a stream's reports of a signal that is still on."""

    def row(self) -> dict[str, Any]:
        """Plain values for a table or a message, with NaN or "" for what is not known."""
        row = {name: value for name, value in vars(self).items() if name != "reading"}
        reading = self.reading
        read = reading is not None and reading.status in READINGS
        row["modulation"] = reading.constellation if reading and read else ""
        for name in ("symbol_rate", "deviation", "snr_db", "std_db"):
            row[name] = getattr(reading, name) if read else math.nan
        row["eye"] = bool(reading and reading.eye)
        for name in ("status", "cause"):
            row[name] = str(getattr(reading, name, ""))
        return row | {"impairments": reading.impairments if reading else ()}


def survey(
    x: ArrayLike,
    sample_rate: float,
    *,
    read: bool = True,
    constellation: Any = "auto",
    false_alarms: float = FALSE_ALARMS,
    nan_policy: NanPolicy = "raise",
) -> list[Signal]:
    """The bursts and carriers in IQ samples or real audio, in order of their start.

    Args:
        x: One channel of samples, at any scale. A `numpy.memmap` is read a chunk at a time.
        sample_rate: In Hz.
        read: Whether to find each signal's modulation, symbol rate and Es/N0 too.
        constellation: As for `snr`: what the signals may be, where they are read.
        false_alarms: The most signals that noise alone gives, on average, in 2^20 samples.
        nan_policy: "raise", or "propagate" to take samples that are not finite as silence.
    """
    samples = time_last(x)
    if samples.ndim != 1:
        raise ValueError(f"x must be one channel of samples, not an array of shape {samples.shape}")
    strict = raises_on_nan(nan_policy)
    tuning = Tuning(sample_rate, real=samples.dtype.kind != "c")
    surveyor = Surveyor(tuning, constellation if read else None, false_alarms=false_alarms)
    pieces = [samples[first : first + CHUNK] for first in range(0, len(samples), CHUNK)]
    peak = np.zeros(1, samples.dtype)
    for piece in pieces:
        finite = np.isfinite(piece)
        if strict and not finite.all():
            require_finite(x)
        peak = np.maximum(abs(peak), abs(piece[finite]).max(initial=0))
    scale = float(single_precision(peak[None])[1][0])
    dtype = np.float32 if tuning.real else np.complex64
    blocks = ((piece if scale == 1 else piece / scale).astype(dtype) for piece in pieces)
    signals = (s for signals in surveyor.read_all(blocks) for s in signals if not s.ongoing)
    return sorted((_scaled(s, scale) for s in signals), key=lambda s: (s.start, s.center))


def _scaled(signal: Signal, scale: float) -> Signal:
    """As users get it: in their units, and with plain words in place of enums."""
    reading = signal.reading and scaled(signal.reading, scale)
    reading = reading and changed(reading, status=str(reading.status), cause=str(reading.cause))
    power_db = signal.power_db + 20 * math.log10(scale)
    return dataclasses.replace(signal, power_db=power_db, reading=reading)


class _Track:
    """The pieces of one signal so far."""

    def __init__(self, band: Band) -> None:
        self.band = band._replace(box=band.box._replace(stop=band.box.start))
        """It has no length until the first piece extends it."""
        self.by_symbols = False
        """Whether symbols have corrected the band's noise."""
        self.receiver: Receiver | None = None
        self.results: list[WaveformResult] = []

    def extend(self, new: Band, since: float) -> None:
        """`new` was measured from `since` on, and there it replaces what was known."""
        old = self.band
        if not old.box.length:
            self.band = new
            return
        a = max(min(since, old.box.stop) - old.box.start, 0) / (new.box.stop - old.box.start)
        b = 1 - a
        low, high = a * old.box.low + b * new.box.low, a * old.box.high + b * new.box.high
        self.band = Band(
            Box(old.box.start, new.box.stop, low, high),
            a * old.power + b * new.power,
            a * old.noise + b * new.noise,
            a * a * old.power_variance + b * b * new.power_variance,
            a * a * old.variance + b * b * new.variance,
            new.seen,
        )


def _goes_on(burst: list[Window], time: int) -> bool:
    """Whether no more of an eye is missing before `time` than the end of a chunk hides."""
    last = burst[-1]
    symbols = last.result.duration * last.result.symbol_rate
    return (time - last.offset - last.length) * symbols < 2 * GUARD * last.length


def _burst_of(windows: list[Window], ongoing: bool) -> Signal:
    reading, last = pooled([window.result for window in windows]), windows[-1]
    levels = {name: getattr(reading, name) for name in ("center", *LEVELS)}
    start, stop = windows[0].offset, last.offset + last.length
    return Signal(start, stop, power_std_db=math.nan, reading=reading, ongoing=ongoing, **levels)


class Surveyor:
    """Takes samples in blocks of any length, and gives the signals of each chunk.

    A signal that is still on as a chunk ends is given as it is so far, with `ongoing` set. Every
    signal is given exactly once without. A `constellation` of None reads none of them.
    """

    def __init__(
        self,
        tuning: Tuning,
        constellation: Any,
        hop: int = CHUNK,
        false_alarms: float = FALSE_ALARMS,
    ) -> None:
        self.chunks = Chunks(hop, false_alarms=false_alarms)
        self._sample_rate = tuning.sample_rate
        self._identify = None if constellation is None else Identifier(constellation, tuning)
        self._tracks: dict[int, _Track] = {}
        self._tuning = tuning
        self._burst: list[Window] = []

    def push(self, samples: NDArray) -> Iterator[list[Signal]]:
        """The signals of each chunk that these complex64 or float32 samples complete."""
        return map(self._signals, self.chunks.push(samples))

    def finish(self) -> list[Signal]:
        """The signals in what is left, which all end here."""
        return [signal for chunk in self.chunks.finish() for signal in self._signals(chunk)]

    def catch_up(self) -> list[Signal]:
        """The signals in the samples that are held, for a reader who waits."""
        return self._signals(self.chunks.hurry(math.inf)) if self.chunks.pending else []

    def abandon(self) -> list[Signal]:
        """Ends the signals that were still on, at once and without the samples that are held."""
        bursts = [_burst_of(self._burst, ongoing=False)] if self._burst else []
        tracks = (track for track in self._tracks.values() if track.band.box.length)
        return [self._signal(track, ongoing=False) for track in tracks] + bursts

    def read_all(self, blocks: Iterable[NDArray]) -> Iterator[list[Signal]]:
        for block in blocks:
            yield from self.push(block)
        yield self.finish()

    def _signals(self, chunk: Chunk) -> list[Signal]:
        if self._identify is not None and self._tuning.real:
            eyes, new = self._identify.eyes, chunk.samples[chunk.new - chunk.offset :]
            windows = eyes.read(new, chunk.new, self._tuning)
            if eyes.heard:
                ended, self._tracks = self._tracks.values(), {}
                return [self._signal(t, False) for t in ended] + self._bursts(chunk, windows)
        earlier, ongoing, signals = dict(self._tracks), {}, []
        for piece in chunk.pieces:
            track = earlier.pop(piece.number, None) or _Track(piece.band)
            band = self._read(track, chunk, piece)
            # Symbols speak for the new time only, and the floor alone does not overrule them.
            track.by_symbols |= band is not piece.band
            track.extend(band, band.box.start if track.by_symbols else piece.since)
            signals.append(self._signal(track, piece.ongoing))
            if piece.ongoing:
                ongoing[piece.number] = track
        signals += [self._signal(track, ongoing=False) for track in earlier.values()]
        self._tracks = ongoing  # Last, so that an interrupt leaves the earlier ones to `abandon`.
        return sorted(signals, key=lambda signal: (signal.start, signal.center))

    def _bursts(self, chunk: Chunk, windows: list[Window]) -> list[Signal]:
        """Those of a discriminator's audio, which has no floor and so no C/N0."""
        signals = []
        for window in (timed(window, self._sample_rate) for window in windows):
            if self._burst and not _goes_on(self._burst, window.offset):
                signals.append(_burst_of(self._burst, ongoing=False))
                self._burst = []
            self._burst.append(window._replace(symbols=NO_SYMBOLS))
        if self._burst:
            signals.append(
                _burst_of(self._burst, not chunk.last and _goes_on(self._burst, chunk.end))
            )
            self._burst = self._burst if signals[-1].ongoing else []
        return signals

    def _read(self, track: _Track, chunk: Chunk, piece: Piece) -> Band:
        """Reads the piece's symbols into the track, and returns its band as they show it."""
        if self._identify is None:
            return piece.band
        box, cause, windows = piece.band.box, FrontCause.TOO_SHORT, []
        if track.receiver is None:
            track.receiver, cause = self._identify(chunk, box)
        if track.receiver is not None:
            windows = without_clock(read_box(track.receiver, chunk, box), chunk, piece.band)
        if not windows and (track.receiver is None or not track.results):
            windows = [refusal(box, cause)]
        level = Level(piece.band, windows, chunk, self._sample_rate)
        track.results += [timed(level.onto(w), self._sample_rate).result for w in windows]
        if len(track.results) > _MOST_RESULTS:
            track.results = [
                pooled(track.results[i : i + 2]) for i in range(0, len(track.results), 2)
            ]
        return level.band

    def _signal(self, track: _Track, ongoing: bool) -> Signal:
        band, box = track.band, track.band.box
        return Signal(
            round(box.start),
            round(box.stop),
            float(box.center * self._sample_rate),
            power_std_db=DB * math.sqrt(band.power_variance),
            reading=pooled(track.results) if track.results else None,
            ongoing=ongoing,
            **band_levels(band, self._sample_rate),
        )
