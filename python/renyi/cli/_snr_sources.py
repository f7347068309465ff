"""The two ways from a recording to SNR readings: symbols as they are, or through the front end."""

import argparse
import dataclasses
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._recordings import BLOCK, Recording
from .._snr import snr
from .._waveform.blind import SEGMENT, find_signal, is_found
from .._waveform.receiver import CAUSES, FSK, Receiver
from .._waveform.result import MEASURED, WaveformResult, bits_db
from .._waveform.tuning import CLOCK_ERROR, Tuning
from .._windows import Windows
from ._report import windows_of, with_progress

Batch = tuple[Sequence[int], dict[str, NDArray], Sequence[NDArray] | NDArray]
"""The windows' offsets, results and symbols."""

_FLAGS = "give --symbol-rate (a rate, or auto)"


def _samples(
    args: argparse.Namespace, recording: Recording, multiple: int = 1
) -> Iterator[NDArray]:
    size = BLOCK // recording.channels
    size = size // multiple * multiple or size
    for block in with_progress(recording.blocks(size), recording.length):
        yield np.ascontiguousarray(block[:, args.channel or 0])


def _measured(statuses: Counter) -> int:
    return sum(statuses[status] for status in MEASURED)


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
        self._args, self._recording = args, recording
        self._flags = _FLAGS + ("" if sample_rate else " and --sample-rate")
        self._tuning = Tuning(1, code_rate=args.code_rate)
        self._cutter = Windows(args.window, 0, np.complex64)
        self._likeness = 0.0

    def batches(self) -> Iterator[Batch]:
        args = self._args
        blocks = ([block] for block in _samples(args, self._recording, args.window))
        for offsets, windows in windows_of(blocks, self._cutter):
            self._refuse_oversampled(windows.ravel())
            result = snr(
                windows[:, 0], args.constellation, workers=args.workers, nan_policy="propagate"
            )
            columns = dict(vars(result))
            names = columns["constellation"].tolist()
            columns["ebn0_db"] = columns["snr_db"] - [bits_db(n, args.code_rate) for n in names]
            causes = CAUSES
            if windows.shape[-1] < _core.min_window:
                causes = {"invalid": f"too short: a window needs {_core.min_window} symbols"}
            columns["cause"] = np.array(
                [causes.get(status, "") for status in columns["status"].tolist()], object
            )
            yield offsets, columns, windows[:, 0]

    def _refuse_oversampled(self, samples: NDArray) -> None:
        """Look for a symbol clock at the first place where neighbouring samples are alike."""
        if self._likeness:
            return
        for first in range(0, len(samples), 2**17):
            with np.errstate(all="ignore"):
                x = samples[first : first + 4096].astype(complex)
                x -= x.mean()
                likeness = abs(np.vdot(x[:-1], x[1:])) / np.vdot(x, x).real
            if likeness > 5 / math.sqrt(len(x)):
                break
        else:
            return
        self._likeness = likeness
        samples, name = samples[first : first + 2**18], self._args.constellation
        as_symbols = snr(samples[:4096], name, nan_policy="propagate")
        # Oversampled input this clean has neighbours so alike that the estimator refuses it.
        if as_symbols.status in MEASURED and as_symbols.snr_db > 8:
            return
        found = find_signal(samples, name, self._tuning)
        # Frames in a stream of symbols can pass for a clock, but then read worse than the symbols.
        if found.status in MEASURED and (not as_symbols.ok or found.snr_db > as_symbols.snr_db):
            raise ValueError(
                f"{self._recording.name} looks oversampled, at about {1 / found.symbol_rate:.4g} "
                f"samples per symbol: {self._flags}"
            )
        if found.cause == FSK and not (as_symbols.ok and likeness < 0.25):
            raise ValueError(f"{self._recording.name} looks oversampled ({self._flags}), and {FSK}")

    def advice(self, statuses: Counter) -> list[str]:
        if self._likeness < 0.25 or 2 * _measured(statuses) >= statuses.total():
            return []
        text = f"{self._recording.name} looks oversampled, as its neighbouring samples are alike"
        if self._likeness > 0.7:  # More than any echo in a channel explains.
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
        self._receiver = Receiver(args.constellation, tuning)
        self._start: NDArray | None = None

    def batches(self) -> Iterator[Batch]:
        receiver = self._receiver
        blocks, skipped = _samples(self._args, self._recording), 0
        if receiver.tuning.symbol_rate is None:
            blocks, skipped = self._find(blocks)
        tuning = receiver.tuning
        cutter = Windows(tuning.chunk, tuning.hop, np.float32 if tuning.real else np.complex64)
        for offsets, chunks in windows_of(map(self._remember, blocks), cutter):
            readings = [
                reading
                for offset, chunk in zip(offsets, chunks[:, 0], strict=True)
                for reading in receiver.read(chunk, skipped + offset)
            ]
            starts, results, symbols = zip(*readings, strict=True)
            columns = {
                field.name: np.array([getattr(result, field.name) for result in results])
                for field in dataclasses.fields(WaveformResult)
            }
            yield starts, columns, symbols

    def _remember(self, block: NDArray) -> list[NDArray]:
        if self._start is None:
            self._start = block
        return [block]

    def _find(self, blocks: Iterator[NDArray]) -> tuple[Iterator[NDArray], int]:
        """Read on until a signal shows. Returns the blocks to analyse, and where they start."""
        receiver, recording = self._receiver, self._recording
        skipped, cause = 0, ""
        while segment := list(islice(blocks, SEGMENT // BLOCK * recording.channels)):
            samples = np.concatenate(segment)
            found = find_signal(samples, self._args.constellation, receiver.tuning)
            if is_found(found):
                receiver.follow(found)
                if skipped and recording.length is not None:
                    return _samples(self._args, recording), 0
                return chain(segment, blocks), skipped
            skipped += len(samples)
            if not cause or found.status == "mismatch":
                cause = found.cause
        raise ValueError(f"found no symbol rate in {recording.name}: {cause}")

    def advice(self, statuses: Counter) -> list[str]:
        """Where nothing was read, what a blind search finds at the start of the recording."""
        tuning = self._receiver.tuning
        if _measured(statuses) or self._start is None or self._args.symbol_rate == "auto":
            return []
        anywhere = dataclasses.replace(tuning, center=None, search_width=None)
        found = find_signal(self._start, self._args.constellation, anywhere)
        if not is_found(found):
            return []
        if abs(found.symbol_rate / tuning.baud - 1) > CLOCK_ERROR:
            flag = f"--symbol-rate {found.symbol_rate:.5g}"
        elif tuning.center is not None and abs(found.center - tuning.center) > 0.2 * tuning.baud:
            flag = f"--center {found.center:.0f}"
        else:
            return []
        return [f"a signal of {found.symbol_rate:.0f} Bd lies at {found.center:.0f} Hz: try {flag}"]
