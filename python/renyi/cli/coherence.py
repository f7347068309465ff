"""`gr-renyi coherence`: whether the channels of a recording share a signal."""

import argparse
import warnings
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._coherence import coherence
from .._coherence.pool import CoherencePool
from .._coherence.starts import find_starts, lined_up, with_head
from .._recordings import BLOCK, Recording, expand, open_recording
from .._windows import Windows, windows_of
from . import _options
from ._coherence_report import FIGURES, IN_HZ, columns_of, lines_of, summary_of
from ._report import Log, show, with_progress

_MAX_START = 1 << 19


def _band(text: str) -> tuple[float, float]:
    low, _, high = text.partition(":")
    band = _options.frequency(low), _options.frequency(high or low)
    if band[0] > band[1]:
        raise argparse.ArgumentTypeError(f"{text!r} must have its lower frequency first")
    return band


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="one file per channel, or one multi-channel file; - is standard input",
    )
    test = parser.add_argument_group("test")
    test.add_argument(
        "--window",
        type=_options.count,
        default=1024,
        metavar="N",
        help="samples per decision (default: 1024)",
    )
    test.add_argument(
        "--pfa",
        type=_options.fraction,
        default=1e-3,
        metavar="P",
        help="the chance of a false alarm in each window (default: 0.001)",
    )
    test.add_argument(
        "--min-msc",
        type=_options.fraction,
        default=0.0,
        metavar="MSC",
        help="a lower coherence is never a detection (default: 0)",
    )
    test.add_argument(
        "--max-delay",
        type=_options.count,
        default=0,
        metavar="N",
        help="samples to search either way for each channel's delay (default: 0)",
    )
    test.add_argument(
        "--max-start",
        type=_options.count,
        metavar="N",
        help="samples by which the recordings may start apart; they are lined up first "
        f"(default: {_MAX_START}, or 0 for a pipe)",
    )
    test.add_argument(
        "--max-frequency-offset",
        type=_options.frequency,
        default=0.0,
        metavar="HZ",
        help="how far to search either way for each channel's frequency offset (default: 0)",
    )
    test.add_argument(
        "--reference",
        type=_options.count,
        default=0,
        metavar="K",
        help="the channel that delays, phases and frequencies are measured from (default: 0)",
    )
    test.add_argument(
        "--exclude",
        type=_band,
        action="append",
        default=[],
        metavar="HZ[:HZ]",
        help="a spur or a band to leave out, from the centre frequency; may be repeated",
    )
    test.add_argument(
        "--method",
        type=str.lower,
        choices=("weighted", "entropy", "sample"),
        default="weighted",
        help="default: weighted, which ignores impulses",
    )
    _options.add_input_flags(parser).add_argument(
        "--iq",
        action="store_true",
        help="a lone WAV file holds pairs of I and Q, rather than real channels",
    )
    _options.add_output_flags(parser, "coherence and phase against time")


def run(args: argparse.Namespace) -> int:
    if args.files.count("-") > 1:
        raise ValueError("standard input can be only one of the files")
    entries = [entry for name in args.files for entry in expand([name], args.format)]
    iq = args.iq or len(entries) > 1
    recordings = [open_recording(*entry, channels=args.channels, iq=iq) for entry in entries]
    _options.check_outputs(args, recordings)
    channels, real, sample_rate = _shared_layout(recordings, args.sample_rate)
    settings = _settings(args, channels, real, sample_rate)
    cutter = Windows(args.window, 0, np.float32 if real else np.complex64, channels)
    lengths = [r.length for r in recordings if r.length is not None]
    side_by_side = with_progress(_side_by_side(recordings, channels), min(lengths, default=None))
    blocks: Iterator[NDArray] = (block.T for block in side_by_side)
    reach = args.max_start
    if reach is None:
        reach = _MAX_START if len(lengths) == len(recordings) else 0
    starts = np.zeros(channels, int)
    if reach:
        head, blocks = with_head(blocks, max(2 * reach, args.window))
        reach = min(reach, head.shape[1] // 2)
        if head.shape[1] >= 2 * _core.min_window:
            offset = args.max_frequency_offset > 0
            starts = find_starts(head, reach, args.reference, settings["exclude"], offset)
        starts[abs(starts) <= args.max_delay] = 0  # The windows find these themselves.

    others = [c for c in range(channels) if c != args.reference]
    kept = (
        *FIGURES,
        "detected",
        *(f"{name}_{c}" for name in ("phase", "channel_detected") for c in others),
    )
    pool = CoherencePool(channels, args.reference)
    with Log(args.csv, sample_rate, kept, ("status",)) as log:
        for offsets, windows in windows_of(lined_up(blocks, starts), cutter):
            if windows.shape[-1] < _core.min_window:
                raise ValueError(
                    f"the recording is too short: it has {windows.shape[-1]} samples per channel, "
                    f"and a window needs {_core.min_window}"
                )
            result = coherence(windows, **settings, nan_policy="propagate")
            pool.add(result)
            in_hz = IN_HZ if args.max_frequency_offset else ()
            log.add(offsets, columns_of(result, others, starts, dict.fromkeys(in_hz, sample_rate)))
    summary = {
        "files": [recording.name for recording in recordings],
        **summary_of(log, pool, starts, sample_rate or 1, args.pfa),
        "channels": channels,
        "real": real,
        "pfa": args.pfa,
        "sample_rate": sample_rate,
        "window": args.window,
    }
    show(args, summary, lines_of(summary, args, reach))
    if args.plot:
        from ._plots import plot_coherence

        plot_coherence(args.plot, summary, log, [c for c in others if c != summary["reference"]])
    return 0


def _settings(
    args: argparse.Namespace, channels: int, real: bool, sample_rate: float | None
) -> dict[str, Any]:
    """The arguments of `coherence`. Without a sample rate, frequencies are in cycles per sample."""
    rate = sample_rate or 1
    for flag, values in (
        ("--max-frequency-offset", [args.max_frequency_offset]),
        ("--exclude", args.exclude),
    ):
        if np.any(np.abs(values) > rate / 2):
            raise ValueError(
                f"{flag} must be within half the sample rate, {rate / 2:.10g} Hz"
                if sample_rate
                else f"{flag} is in Hz, so it needs --sample-rate"
            )
    if (args.max_start or 0) > _core.max_window // 2:
        raise ValueError(f"--max-start must be at most {_core.max_window // 2}")
    settings = {
        name: getattr(args, name) for name in ("pfa", "method", "max_delay", "min_msc", "reference")
    }
    settings["max_frequency_offset"] = args.max_frequency_offset / rate
    settings["exclude"] = np.divide(args.exclude, rate)
    # An empty batch checks them before any reading.
    coherence(
        np.empty((0, channels, args.window), np.float32 if real else np.complex64), **settings
    )
    return settings


def _shared_layout(
    recordings: Sequence[Recording], sample_rate: float | None
) -> tuple[int, bool, float | None]:
    """The number of channels, whether they are real, and their sample rate."""
    channels = sum(recording.channels for recording in recordings)
    if not 2 <= channels <= _core.max_channels:
        raise ValueError(
            f"coherence needs from 2 to {_core.max_channels} channels, not {channels}: give one "
            "file per channel, or one multi-channel file (with --channels if it is raw)"
        )
    if len({recording.real for recording in recordings}) > 1:
        raise ValueError("the files mix real and complex samples")
    stated = {r.sample_rate: r.name for r in recordings if r.sample_rate is not None}
    if len(stated) > 1 and sample_rate is None:
        rates = ", ".join(f"{rate:.10g} in {name}" for rate, name in stated.items())
        raise ValueError(f"the sample rates differ: {rates}")
    return channels, recordings[0].real, sample_rate or next(iter(stated), None)


def _side_by_side(recordings: Sequence[Recording], channels: int) -> Iterator[NDArray]:
    """Blocks of shape (samples, channels), until the shortest recording ends."""
    streams = [recording.blocks(BLOCK // channels) for recording in recordings]
    for blocks in zip_longest(*streams, fillvalue=np.empty(0)):
        lengths = [len(block) for block in blocks]
        if min(lengths):
            yield np.concatenate([block[: min(lengths)].T for block in blocks]).T
        if min(lengths) < max(lengths):
            name = recordings[lengths.index(min(lengths))].name
            warnings.warn(f"{name} ends before the others, so reading stops there", stacklevel=1)
            return
