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
from .._recordings import BLOCK, Recording, open_recording
from .._windows import Windows, windows_of
from . import _options
from ._report import Log, median, show, tally, with_progress

_FIGURES = ("msc", "generalized_coherence", "rejected_fraction")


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
    iq = args.iq or len(args.files) > 1
    recordings = [
        open_recording(name, args.format, channels=args.channels, iq=iq) for name in args.files
    ]
    _options.check_outputs(args, recordings)
    channels, real, sample_rate = _shared_layout(recordings, args.sample_rate)
    cutter = Windows(args.window, 0, np.float32 if real else np.complex64, channels)
    shortest = min((r.length for r in recordings if r.length is not None), default=None)
    blocks = (block.T for block in with_progress(_side_by_side(recordings, channels), shortest))
    others = [f"{kind}_{i}" for kind in ("phase", "delay") for i in range(1, channels)]
    with Log(args.csv, sample_rate, (*_FIGURES, "detected", *others), ("status",)) as log:
        for offsets, windows in windows_of(blocks, cutter):
            if windows.shape[-1] < _core.min_window:
                raise ValueError(
                    f"the recording is too short: it has {windows.shape[-1]} samples per channel, "
                    f"and a window needs {_core.min_window}"
                )
            result = coherence(
                windows,
                pfa=args.pfa,
                method=args.method,
                max_delay=args.max_delay,
                min_msc=args.min_msc,
                nan_policy="propagate",
            )
            names = (*_FIGURES, "pvalue", "detected", "status")
            columns = {name: getattr(result, name) for name in names}
            columns.update(zip(others, [*result.phase.T[1:], *result.delay.T[1:]], strict=True))
            log.add(offsets, columns)
    summary = {
        "files": [recording.name for recording in recordings],
        **_summary(log, channels),
        "channels": channels,
        "real": real,
        "pfa": args.pfa,
        "sample_rate": sample_rate,
        "window": args.window,
    }
    show(args, summary, _lines(summary, args.max_delay > 0))
    if args.plot:
        from ._plots import plot_coherence

        plot_coherence(args.plot, summary, log)
    return 0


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


def _summary(log: Log, channels: int) -> dict[str, Any]:
    detected = log["detected"]
    summary: dict[str, Any] = {name: median(log[name]) for name in _FIGURES}
    summary |= {"detected": int(detected.sum()), "phase": None, "delay": None}
    if detected.any():
        turns = [np.exp(1j * log[f"phase_{i}"][detected]).sum() for i in range(1, channels)]
        summary["phase"] = [0.0, *np.angle(turns).tolist()]
        summary["delay"] = [0.0, *(median(log[f"delay_{i}"][detected]) for i in range(1, channels))]
    statuses = {status: log.counts["status"][status] for status in ("ok", "invalid")}
    return summary | {"windows": log.windows, "statuses": statuses}


def _lines(summary: dict[str, Any], with_delay: bool) -> Iterator[tuple[str, str]]:
    yield "Files", ", ".join(summary["files"])
    yield "Channels", f"{summary['channels']}, {'real' if summary['real'] else 'complex'}"
    valid = summary["statuses"]["ok"]
    if valid:
        yield "MSC", f"{summary['msc']:.4f}, the median of the windows"
        if summary["channels"] > 2:
            yield "Generalized", f"{summary['generalized_coherence']:.4f}"
        chance = f"chance alone gives {valid * summary['pfa']:.2g}"
        yield "Detected", f"in {summary['detected']} of {valid} windows; {chance}"
    else:
        yield "MSC", "no reading"
    if summary["detected"]:
        degrees = ", ".join(f"{phase:.1f}" for phase in np.degrees(summary["phase"]))
        yield "Phase", f"{degrees} degrees ahead of channel 0"
        if with_delay:
            yield "Delay", ", ".join(f"{d:g}" for d in summary["delay"]) + " samples behind it"
    yield "Windows", tally(summary["statuses"])
    if summary["statuses"]["invalid"]:
        yield "Note", "an invalid window holds a sample that is NaN or infinite"
