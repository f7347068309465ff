"""The guard on every file that a command writes: it may replace only a file of its own kind."""

import csv
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

_HEAD_BYTES = 1 << 16
"""How much of an existing file is read to tell its kind."""


class Kind(NamedTuple):
    name: str
    begins: Callable[[bytes], object]
    """Whether a file that begins with these bytes is of this kind."""


class Output(NamedTuple):
    flag: str
    path: Path
    kind: Kind


def _begins_a_table(head: bytes) -> bool:
    """Whether it is text, with a row of names and then rows of as many cells."""
    # The last line may be cut short, by an interrupted run or by the end of `head`.
    lines = head.rpartition(b"\n")[0]
    if re.search(rb"[\x00-\x08\x0e-\x1f]", lines):
        return False
    try:
        names, *rows = csv.reader(lines.decode("utf-8-sig").splitlines(keepends=True))
    except (ValueError, csv.Error):
        return False
    named = len(names) > 1 and all(re.match(r"(?![\d.]+(e[-+]?\d+)?$)[\w']", n) for n in names)
    return named and all(len(row) == len(names) for row in rows if row)


def _matching(name: str, pattern: bytes) -> Kind:
    return Kind(name, re.compile(pattern, re.DOTALL).match)


CSV = Kind("a CSV table", _begins_a_table)
SIGMF_META = _matching("SigMF metadata", rb'\s*\{\s*"(global|captures|annotations)"\s*:.*"core:')
SWEEP_JSON = _matching("a sweep's results", rb'\s*\{\s*"(quantity|parameters)"\s*:.*"rows"')
CHECKPOINT = _matching("a sweep's checkpoint", rb'\{"format": "gr-renyi sweep checkpoint"')
PLOTS = {
    ".png": _matching("a PNG image", rb"\x89PNG"),
    ".pdf": _matching("a PDF document", rb"%PDF-"),
    ".svg": _matching("an SVG image", rb"\s*(<[?!][^>]*>\s*)*<svg\b"),
}


def by_suffix(flag: str, path: Path, kinds: dict[str, Kind]) -> Output:
    """An output whose kind follows from its name, such as one of `PLOTS`."""
    if path.suffix.lower() not in kinds:
        raise ValueError(f"{flag} needs a name that ends in {', '.join(kinds)}: {path}")
    return Output(flag, path, kinds[path.suffix.lower()])


def check(outputs: Iterable[Output]) -> None:
    """Refuse, before any work, outputs that have no place or would destroy something."""
    flags: dict[object, str] = {}
    for flag, path, kind in outputs:
        if path.is_dir() or path.is_block_device() or not path.parent.is_dir():
            raise ValueError(f"{flag} needs a file in a directory that exists, not {str(path)!r}")
        # An empty file holds nothing to lose, and nor does a pipe or a terminal.
        if path.is_file():
            with path.open("rb") as file:
                head = file.read(_HEAD_BYTES)
            if head and not kind.begins(head):
                raise ValueError(
                    f"{flag} would overwrite {path}, which is not {kind.name}: choose another name"
                )
        identity = (path.stat().st_dev, path.stat().st_ino) if path.exists() else path.resolve()
        if identity in flags:
            raise ValueError(f"{flags[identity]} and {flag} name the same file")
        flags[identity] = flag
