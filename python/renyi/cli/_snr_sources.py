"""The two ways from a recording to SNR readings: symbols as they are, or through the front end."""

import argparse
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._constellations import are_real
from .._modulations.level import band_levels
from .._modulations.result import WaveformResult, bits_db
from .._modulations.tuning import Tuning
from .._recordings import BLOCK, Recording
from .._snr import SnrResult, snr
from .._snr.fields import Status
from .._snr.result import READINGS, stacked
from .._snr.soft import Q_NOISE_DB, unclipped
from .._waveform.follower import Follower
from .._waveform.oversampling import ALIKE, BEYOND_ECHOES, OversamplingWatch
from .._waveform.recording import missed_signal
from .._windows import Windows, windows_of
from ._report import channel_blocks

_FLAGS = "give --symbol-rate (a rate, or auto)"


class Batch(NamedTuple):
    """Some windows."""

    offsets: Sequence[int]
    result: SnrResult
    ebn0_db: NDArray
    symbols: Sequence[NDArray] | NDArray


def _samples(
    args: argparse.Namespace, recording: Recording, multiple: int = 1
) -> Iterator[NDArray]:
    size = BLOCK // recording.channels
    return channel_blocks(recording, args.channel, size // multiple * multiple or size)


class SymbolSource:
    """One sample per symbol."""

    def __init__(
        self, args: argparse.Namespace, recording: Recording, sample_rate: float | None
    ) -> None:
        if recording.real:
            raise ValueError(f"{recording.name} holds real samples, so it is oversampled: {_FLAGS}")
        for flag in ("center", "search_width", "rolloff"):
            if getattr(args, flag) is not None:
                raise ValueError(f"--{flag.replace('_', '-')} is for oversampled input: {_FLAGS}")
        Tuning(1, code_rate=args.code_rate)  # Refuses a bad code rate before any work.
        self._args, self._recording = args, recording
        self._soft = recording.format == "soft"
        # SatDump keeps I alone for BPSK, and I and Q in turn for all else.
        self._i_alone = self._soft and are_real(args.constellation)
        self._flags = _FLAGS + ("" if sample_rate else " and --sample-rate")
        self._cutter = Windows(args.window, 0, np.complex64)
        self._watch = OversamplingWatch(args.constellation)

    def batches(self) -> Iterator[Batch]:
        args = self._args
        samples = _samples(args, self._recording, args.window)
        blocks = ([b.view(np.float32).astype(b.dtype) if self._i_alone else b] for b in samples)
        for offsets, windows in windows_of(blocks, self._cutter):
            if found := self._watch.look(windows.ravel()):
                raise ValueError(f"{self._recording.name} looks oversampled{self._how(found)}")
            symbols = unclipped(windows[:, 0]) if self._soft else windows[:, 0]
            result = snr(symbols, args.constellation, workers=args.workers, nan_policy="propagate")
            bits = [bits_db(name, args.code_rate) for name in result.constellation.tolist()]
            yield Batch(offsets, result, result.snr_db - result.eye * Q_NOISE_DB - bits, symbols)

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

    def __init__(
        self, args: argparse.Namespace, recording: Recording, sample_rate: float | None
    ) -> None:
        if sample_rate is None:
            raise ValueError(f"{recording.name} does not state its sample rate: give --sample-rate")
        self._args, self._recording = args, recording
        tuning = Tuning(
            sample_rate,
            None if args.symbol_rate == "auto" else args.symbol_rate,
            args.center,
            args.search_width,
            Tuning.rolloff if args.rolloff is None else args.rolloff,
            args.code_rate,
            args.window,
            recording.real,
        )
        self._follower = Follower(args.constellation, tuning, lists_others=True)
        self._start: NDArray | None = None

    def batches(self) -> Iterator[Batch]:
        follower, idle = self._follower, True
        for windows in follower.read_all(
            map(self._remember, _samples(self._args, self._recording))
        ):
            results = [window.result for window in windows]
            idle = idle and all(result.status is not Status.MISMATCH for result in results)
            if idle and follower.tuning.symbol_rate is None:
                name, cause = self._recording.name, results[-1].cause
                raise ValueError(f"found no symbol rate in {name}: {cause}")
            result = stacked(WaveformResult, results)
            offsets, symbols = [w.offset for w in windows], [w.symbols for w in windows]
            yield Batch(offsets, result, result.ebn0_db, symbols)

    def others(self) -> list[dict[str, float]]:
        """The other signals in the band, the strongest first."""
        rate = self._follower.tuning.sample_rate
        return [
            {"center": float(band.box.center * rate), **band_levels(band, rate)}
            for band in self._follower.others
        ]

    def _remember(self, block: NDArray) -> NDArray:
        if self._start is None:
            self._start = block
        return block

    def advice(self, share_read: float) -> list[str]:
        """Where nothing was read, what a blind search finds at the start of the recording."""
        if share_read or self._start is None or self._args.symbol_rate == "auto":
            return []
        missed = missed_signal(self._start, self._args.constellation, self._follower.tuning)
        if missed is None:
            return []
        rate, center = missed.found.symbol_rate, missed.found.center
        flags = [f"--symbol-rate {rate:.5g}"] * missed.wrong_rate
        flags += [f"--center {center:.0f}"] * missed.wrong_center
        return [f"a signal of {rate:.0f} Bd lies at {center:.0f} Hz: try {' '.join(flags)}"]
