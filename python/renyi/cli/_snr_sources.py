"""The two ways from a recording to SNR readings: symbols as they are, or through the front end."""

import argparse
import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._constellations import are_real
from .._modulations.family import Window
from .._modulations.level import band_levels
from .._modulations.result import WaveformResult, bits_db, pooled
from .._modulations.tuning import CHUNK, Tuning
from .._passes import centers
from .._recordings import AUDIO_FORMATS, BLOCK, Capture, Recording
from .._snr import SnrResult, snr
from .._snr.pool import Pool
from .._snr.result import READINGS, stacked
from .._snr.soft import Q_NOISE_DB, unclipped
from .._waveform.follower import MOST_OTHERS, Follower
from .._waveform.live import follow
from .._waveform.oversampling import ALIKE, BEYOND_ECHOES, OversamplingWatch
from .._waveform.recording import missed_signal
from .._windows import Windows, windows_of
from ._files import require_rate
from ._meter import Meter
from ._report import Samples

_FLAGS = "give --symbol-rate (a rate, or auto)"


class Batch(NamedTuple):
    """Some windows."""

    offsets: Sequence[int]
    result: SnrResult
    ebn0_db: NDArray
    symbols: Sequence[NDArray] | NDArray
    band: int
    """Which of the bands that the recording was tuned to."""


def _pooled(batch: SnrResult) -> SnrResult:
    pool = Pool()
    pool.add(batch)
    return pool.pooled().result


def _samples(recording: Recording, meter: Meter, multiple: int = 1) -> Samples:
    size = BLOCK // recording.channels
    metered = recording.length is None and meter.on_terminal
    return Samples(recording, size // multiple * multiple or size, progress=not metered)


class SymbolSource:
    """One sample per symbol, complex or real."""

    def __init__(self, args: argparse.Namespace, recording: Recording, meter: Meter) -> None:
        if recording.real and recording.format in AUDIO_FORMATS:
            raise ValueError(f"{recording.name} holds audio, so it is oversampled: {_FLAGS}")
        for flag in ("center", "search_width", "rolloff"):
            if getattr(args, flag) is not None:
                raise ValueError(f"--{flag.replace('_', '-')} is for oversampled input: {_FLAGS}")
        Tuning(1, code_rate=args.code_rate)  # Refuses a bad code rate before any work.
        self._args, self._recording, self._meter = args, recording, meter
        self.window = CHUNK if args.window is None else args.window
        self._soft = recording.format == "soft"
        # SatDump keeps I alone for BPSK, and I and Q in turn for all else.
        self._i_alone = self._soft and are_real(args.constellation)
        self._flags = _FLAGS + ("" if recording.sample_rate else " and --sample-rate")
        Windows(self.window, 0, np.complex64)  # Refuses a bad window.
        self.samples = _samples(recording, meter, self.window)
        self.stretches = centers(recording, None)
        self._watch = OversamplingWatch(args.constellation, recording.real)

    def batches(self) -> Iterator[Batch]:
        return (self._batch(*cut) for cut in self.cuts())

    def cuts(self) -> Iterator[tuple[list[int], NDArray, int]]:
        """Some windows' offsets, their symbols, and their band."""
        for capture, blocks in self.samples:
            if capture not in self.stretches:
                continue
            if self._i_alone:
                blocks = (block.view(np.float32).astype(block.dtype) for block in blocks)
            rows = ([block] for block in blocks if len(block))
            for offsets, windows in windows_of(rows, Windows(self.window, 0, np.complex64)):
                if found := self._watch.look(windows.ravel()):
                    raise ValueError(f"{self._recording.name} looks oversampled{self._how(found)}")
                symbols = unclipped(windows[:, 0]) if self._soft else windows[:, 0]
                yield (
                    [capture.start + offset for offset in offsets],
                    symbols,
                    self.stretches[capture][0],
                )

    def _batch(self, offsets: list[int], symbols: NDArray, band: int) -> Batch:
        args = self._args
        result = snr(symbols, args.constellation, workers=args.workers, nan_policy="propagate")
        if self._recording.length is None and self._meter.on_terminal:
            self._meter.show(_pooled(result))
        bits = [bits_db(name, args.code_rate) for name in result.constellation.tolist()]
        return Batch(offsets, result, result.snr_db - result.eye * Q_NOISE_DB - bits, symbols, band)

    def _how(self, found: WaveformResult) -> str:
        if found.status in READINGS:
            return f", at about {1 / found.symbol_rate:.4g} samples per symbol: {self._flags}"
        return f" ({self._flags}), and {found.cause}"

    def advice(self, share_read: float) -> list[str]:
        """What to try, given the share of the windows that went into the reading."""
        if self._i_alone:
            return [f"Es/N0 is {Q_NOISE_DB:.2f} dB under the eye's SNR, as the file holds no Q"]
        if self._soft and self._args.constellation == "auto":
            return ["a .soft file of BPSK looks like QPSK: if it is one, give --constellation bpsk"]
        if self._watch.likeness < ALIKE or share_read >= 0.5:
            return []
        text = f"{self._recording.name} looks oversampled, as its neighbouring samples are alike"
        if self._watch.likeness > BEYOND_ECHOES:
            raise ValueError(f"{text}: {self._flags}")
        return [f"{text}: {self._flags}, or equalise it"]


class WaveformSource:
    """Oversampled IQ or audio."""

    def __init__(self, args: argparse.Namespace, recording: Recording, meter: Meter) -> None:
        self._args, self._recording, self._meter = args, recording, meter
        self.window = CHUNK if args.window is None else args.window
        rate = require_rate(recording)
        self.stretches = centers(recording, args.center)
        self._tuning = Tuning(
            rate,
            None if args.symbol_rate == "auto" else args.symbol_rate,
            next(iter(self.stretches.values()))[1],
            args.search_width,
            Tuning.rolloff if args.rolloff is None else args.rolloff,
            args.code_rate,
            self.window,
            recording.real,
        )
        self.samples = _samples(recording, meter)
        self._start: list[NDArray] = []
        self._others: list[dict[str, Any]] = []

    def batches(self) -> Iterator[Batch]:
        return (self._batch(*cut) for cut in self.cuts())

    def cuts(self) -> Iterator[tuple[list[Window], int, int, bool]]:
        """Some windows, their stretch's start, their band, and whether the meter showed them."""
        args, meter = self._args, self._meter
        found: dict[int, Tuning] = {}
        for capture, blocks in self.samples:
            if capture not in self.stretches:
                continue
            band, center = self.stretches[capture]
            tuning = dataclasses.replace(found.get(band, self._tuning), center=center)
            follower = Follower(args.constellation, tuning, lists_others=True)
            blocks = blocks if found else map(self._remember, blocks)
            for windows, now in follow(follower, args.constellation, blocks, args.window):
                if now is not None:
                    meter.show(now)
                if windows:
                    yield windows, capture.start, band, now is not None
            found[band] = follower.tuning
            self._note_others(follower, capture)

    def _batch(self, windows: list[Window], start: int, band: int, shown: bool) -> Batch:
        results = [window.result for window in windows]
        if self._recording.length is None and self._meter.on_terminal and not shown:
            self._meter.show(pooled(results))
        result = stacked(WaveformResult, results)
        offsets, symbols = [start + w.offset for w in windows], [w.symbols for w in windows]
        return Batch(offsets, result, result.ebn0_db, symbols, band)

    def _note_others(self, follower: Follower, capture: Capture) -> None:
        rate = self._tuning.sample_rate
        for band in follower.others:
            center = float(band.box.center * rate)
            radio = center + capture.frequency if capture.frequency else None
            self._others.append(
                {"center": center, "frequency_hz": radio, **band_levels(band, rate)}
            )

    def others(self) -> list[dict[str, Any]]:
        """The other signals, the strongest first, and each once however often it was seen."""
        kept: list[dict[str, Any]] = []
        place = lambda other: other["frequency_hz"] or other["center"]  # noqa: E731
        for other in sorted(self._others, key=lambda other: -other["power_db"]):
            if all(abs(place(other) - place(k)) > other["bandwidth"] / 4 for k in kept):
                kept.append(other)
            if len(kept) == MOST_OTHERS:
                break
        return kept

    def _remember(self, block: NDArray) -> NDArray:
        if sum(map(len, self._start)) < BLOCK and len(block):
            self._start.append(block)
        return block

    def advice(self, share_read: float) -> list[str]:
        """Where nothing was read, what a blind search finds at the start of the recording."""
        if share_read or not self._start or self._args.symbol_rate == "auto":
            return []
        missed = missed_signal(np.concatenate(self._start), self._args.constellation, self._tuning)
        if missed is None:
            return []
        rate, center = missed.found.symbol_rate, missed.found.center
        flags = [f"--symbol-rate {rate:.5g}"] * missed.wrong_rate
        flags += [f"--center {center:+.0f}"] * missed.wrong_center
        return [f"a signal of {rate:.0f} Bd lies at {center:.0f} Hz: try {' '.join(flags)}"]
