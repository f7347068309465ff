"""What `gr-renyi coherence` writes and prints."""

import argparse
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._coherence import CoherenceResult
from .._coherence.pool import CoherencePool
from ._report import Z95, Log, median, tally

FIGURES = ("msc", "generalized_coherence", "rejected_fraction")
_PER_CHANNEL = ("phase", "delay", "fractional_delay", "delay_std", "phase_std", "channel_detected")
IN_HZ = ("frequency_offset", "frequency_std")


def columns_of(
    result: CoherenceResult, others: list[int], starts: NDArray, rates: dict[str, float | None]
) -> dict[str, NDArray]:
    """The CSV's columns. `rates` names the frequencies to add, with the rate that scales each."""
    columns = {name: getattr(result, name) for name in (*FIGURES, "pvalue", "detected", "status")}
    figures = {name: getattr(result, name) for name in _PER_CHANNEL}
    figures |= {name: getattr(result, name) * (rate or 1) for name, rate in rates.items()}
    for name in "delay", "fractional_delay":
        figures[name] = figures[name] + starts - starts[result.reference, None]
    columns |= {f"{name}_{c}": values[:, c] for name, values in figures.items() for c in others}
    return columns | {"reference": result.reference}


def summary_of(
    log: Log, pool: CoherencePool, starts: NDArray, rate: float, pfa: float
) -> dict[str, Any]:
    # Chance passes its mean by four standard deviations once in hundreds of runs, or less.
    chance = log.windows * pfa + 4 * math.sqrt(log.windows * pfa)
    figures = pool.figures(chance)
    starts = starts - starts[figures["reference"]]
    delays = np.add(figures["fractional_delay"], starts)
    figures |= {"fractional_delay": delays.tolist(), "delay": (np.rint(delays) + 0.0).tolist()}
    figures |= {name: np.multiply(figures[name], rate).tolist() for name in (*IN_HZ, "bands")}
    detected = int(log["detected"].sum())
    if detected <= chance:
        figures |= dict.fromkeys({*_PER_CHANNEL, *IN_HZ} - {"channel_detected"})
    return {
        **{name: median(log[name]) for name in FIGURES},
        "detected": detected,
        **figures,
        "start": starts.tolist(),
        "windows": log.windows,
        "statuses": {status: log.counts["status"][status] for status in _core.coherence_statuses},
    }


def _with_error(value: float, error: float) -> str:
    """With the half-width of a 95% interval, to two digits of that."""
    digits = min(max(1 - math.floor(math.log10(Z95 * error)), 0), 9) if error > 0 else 1
    return f"{value:+.{digits}f} ± {Z95 * error:.{digits}f}"


def _channel_text(summary: dict[str, Any], c: int, unit: str) -> str:
    shared = f"shares the signal in {summary['channel_detected'][c]} windows"
    if c == summary["reference"]:
        return f"the reference; {shared}"
    delay, delay_std, phase, phase_std, offset, offset_std = (
        summary[name][c] for name in ("fractional_delay", "delay_std", "phase", "phase_std", *IN_HZ)
    )
    if math.isnan(delay):
        return (
            f"not measured; {shared}"
            if summary["channel_detected"][c]
            else "does not share the signal"
        )
    parts = [
        f"delay {_with_error(delay, delay_std)} samples"
        if math.isfinite(delay_std)
        else "delay not measured",
        "phase not steady"
        if math.isnan(phase)
        else f"phase {_with_error(math.degrees(phase), math.degrees(phase_std))} degrees",
    ]
    if math.isfinite(offset):
        parts.append(f"frequency {_with_error(offset, offset_std)} {unit}")
    return f"{', '.join(parts)}; {shared}"


def lines_of(
    summary: dict[str, Any], args: argparse.Namespace, reach: int
) -> Iterator[tuple[str, str]]:
    yield "Files", ", ".join(summary["files"])
    yield "Channels", f"{summary['channels']}, {'real' if summary['real'] else 'complex'}"
    statuses = summary["statuses"]
    valid = summary["windows"] - statuses["invalid"]
    chance = valid * summary["pfa"]
    if valid:
        yield "MSC", f"{summary['msc']:.4f}, the median of the windows"
        if summary["channels"] > 2:
            yield "Generalized", f"{summary['generalized_coherence']:.4f}"
        yield (
            "Detected",
            f"in {summary['detected']} of {valid} windows; chance alone gives {chance:.2g}",
        )
    else:
        yield "MSC", "no reading"
    if summary["phase"]:
        unit = "Hz" if summary["sample_rate"] else "cycles per sample"
        for c in range(summary["channels"]):
            yield f"Channel {c}", _channel_text(summary, c, unit)
        if summary["bands"]:
            digits = max(4 - math.floor(math.log10(summary["sample_rate"] or 1)), 0)
            bands = ", ".join(
                f"{low:.{digits}f} to {high:.{digits}f}" for low, high in summary["bands"]
            )
            yield "Bands", f"{bands} {unit}"
    yield "Windows", tally(statuses)
    for note in _notes(summary, args):
        yield "Note", note
    if valid and not summary["phase"]:
        yield "Try", ", ".join(_things_to_try(summary, args, reach))


def _notes(summary: dict[str, Any], args: argparse.Namespace) -> Iterator[str]:
    if summary["reference"] != args.reference:
        yield f"channel {args.reference} lacks the signal, so another is the reference"
    if any(summary["start"]):
        yield f"the channels were lined up by {', '.join(map(str, summary['start']))} samples first"
    for c, count in enumerate(summary["disagreeing"]):
        if count > 0.02 * summary["detected"]:
            yield f"channel {c} has another delay in {count} windows, which are left out: see --csv"
    if summary["statuses"]["too_short"]:
        yield "a window that is too_short holds too few independent samples: raise --window"
    if summary["statuses"]["silent"]:
        yield "a silent window has fewer than two channels whose samples vary"
    if summary["statuses"]["invalid"]:
        yield "an invalid window holds a sample that is NaN or infinite"


def _things_to_try(summary: dict[str, Any], args: argparse.Namespace, reach: int) -> Iterator[str]:
    yield "a longer --window for a weak signal"
    if not any(summary["start"]):
        yield f"--max-start and longer recordings if they may start over {reach} samples apart"
    if not summary["real"] and not args.max_frequency_offset:
        yield "--max-frequency-offset if the receivers do not share an oscillator"
