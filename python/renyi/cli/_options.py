"""The flags that the commands on recordings share."""

import argparse
import math
import os
import re
import sys
from collections.abc import Sequence
from datetime import datetime, timezone
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

from .._passes import Offset
from .._recordings import EXTENSIONS, Recording, format_of
from ._outputs import CSV, PLOTS, Output, by_suffix, check

_QUANTITY = re.compile(
    r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,3})?)\s*([kmg]?)(?:hz|bd|baud|sps|s/s|sym/s)?",
    re.IGNORECASE,
)
_EXPONENTS = {"": 0, "k": 3, "m": 6, "g": 9}


def frequency(text: str) -> float:
    """A number such as 2400000, 2.4e6, 2.4M or 2.4 MHz."""
    match = _QUANTITY.fullmatch(text.strip().replace("\N{MINUS SIGN}", "-"))
    value = float(Decimal(match[1]).scaleb(_EXPONENTS[match[2].lower()])) if match else math.nan
    if not math.isfinite(value):
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a frequency: write it as 2400000, 2.4e6 or 2.4M, without commas"
        )
    return value


def center(text: str) -> float:
    """A frequency, which is an offset for certain if it has a sign."""
    return Offset(frequency(text)) if text.strip()[:1] in "+-\N{MINUS SIGN}" else frequency(text)


def decibels(text: str) -> float:
    """A number such as 9.6 or 9.6 dB."""
    try:
        value = float(text.lower().strip().removesuffix("db").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of dB such as 9.6")
    return value


def moment(text: str) -> datetime:
    """A time in ISO 8601, which is UTC unless it names a zone."""
    try:
        time = datetime.fromisoformat(re.sub(r"(?i)(Z| ?UTC)$", "+00:00", text.strip()))
        return time.replace(tzinfo=time.tzinfo or timezone.utc).astimezone(timezone.utc)
    except (ValueError, OverflowError):
        raise argparse.ArgumentTypeError(f"{text!r} is not as 2026-01-31T12:00:00Z") from None


def rate(text: str) -> float:
    value = frequency(text)
    if value <= 0:
        raise argparse.ArgumentTypeError(f"must be above 0, not {text!r}")
    return value


def fraction(text: str) -> float:
    """A number such as 0.75 or 3/4."""
    try:
        return float(Fraction(text) if "/" in text else text)
    except (ValueError, ZeroDivisionError):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number such as 0.75 or 3/4") from None


def count(text: str) -> int:
    """A whole number such as 4096 or 1e6."""
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not (value.is_integer() and 0 <= value < 2**62):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 up")
    return int(value)


def add_input_flags(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("input")
    group.add_argument(
        "--sample-rate",
        type=rate,
        metavar="RATE",
        help="as 2400000, 2.4e6 or 2.4M (default: what the file or its name says)",
    )
    group.add_argument(
        "--format",
        type=str.lower,
        choices=EXTENSIONS,
        help="default: by the extension, and cf32 on standard input",
    )
    group.add_argument(
        "--channels",
        type=count,
        default=1,
        metavar="N",
        help="how many channels a raw file interleaves (default: 1)",
    )
    return group


def add_output_flags(
    parser: argparse.ArgumentParser, plotted: str, row: str = "window"
) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("output")
    group.add_argument(
        "--json", action="store_true", help="print the summary as JSON; a line per file for many"
    )
    group.add_argument(
        "--csv", metavar="FILE", help=f"write a row per {row}; - prints them instead of the summary"
    )
    group.add_argument("--plot", metavar="FILE", help=f"draw {plotted} ({', '.join(PLOTS)})")
    return group


def check_outputs(
    args: argparse.Namespace,
    recordings: Sequence[Recording],
    *more: Output,
    files: Sequence[str] = (),
) -> None:
    """Refuse, before any work, an output that would destroy a file or cannot be written."""
    if args.json and args.csv == "-":
        raise ValueError("--json and --csv - cannot share standard output: give --csv a file")
    paths = [*(path for r in recordings for path in r.paths), *map(Path, files)]
    inputs = [path.stat() for path in paths if os.path.exists(path)]
    if not all(r.paths for r in recordings):
        inputs.append(os.fstat(sys.stdin.fileno()))
    outputs = {"--csv": None if args.csv == "-" else args.csv, "--plot": args.plot}
    for flag, name in outputs.items():
        if name is None:
            continue
        path = Path(name)
        if path.exists() and any(os.path.samestat(path.stat(), status) for status in inputs):
            raise ValueError(f"{flag} {name} would overwrite the input: choose another name")
        # As in `coherence --csv a.cf32 b.cf32 c.cf32`, where the output's name was forgotten.
        if format_of(name):
            raise ValueError(f"{flag} {name} could overwrite a recording: choose another name")
    written = [] if args.csv in (None, "-") else [Output("--csv", Path(args.csv), CSV)]
    written += more
    check(written if args.plot is None else [*written, by_suffix("--plot", Path(args.plot), PLOTS)])
