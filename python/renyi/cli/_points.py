"""The flags that give a constellation: by name, or as a table of points in a text file."""

import argparse
import csv
import re
from pathlib import Path
from typing import Any

from .._constellations import Weighted

_MAX_BYTES = 2**20
_COLUMNS = {"i": "i|re|real|x|in-?phase", "q": "q|im|imag|imaginary|y|quadrature", "p": "p|prob.*"}


def add_constellation_flags(group: Any) -> None:
    either = group.add_mutually_exclusive_group()
    either.add_argument(
        "--constellation",
        default="auto",
        metavar="NAME",
        help="such as bpsk, 16qam, 32apsk-3/4 or gmsk; several, with commas; dvbs2x; or auto (the "
        "default)",
    )
    either.add_argument(
        "--points",
        dest="constellation",
        type=_points_flag,
        default=argparse.SUPPRESS,
        metavar="FILE",
        help="a table with a row for each point: I, Q and, if they differ, its probability",
    )


def _points_flag(name: str) -> Weighted:
    try:
        with Path(name).open(encoding="utf-8-sig") as file:
            text = file.read(_MAX_BYTES + 1)
        if len(text) > _MAX_BYTES:
            raise ValueError("it is over 1 MB, and so no table of points")
        return read_points(text)
    except UnicodeDecodeError:
        raise argparse.ArgumentTypeError(f"{name} is not UTF-8 text") from None
    except (OSError, ValueError, csv.Error) as error:
        raise argparse.ArgumentTypeError(f"{name}: {error}") from None


def read_points(text: str) -> Weighted:
    """Rows of I, Q and perhaps a probability. A header may name them in another order."""
    lines = [line.partition("#")[0].replace("\N{MINUS SIGN}", "-") for line in text.splitlines()]
    # Where semicolons or tabs part the cells, a comma is a decimal mark.
    delimiter = next((mark for mark in ";\t|," if any(mark in line.strip() for line in lines)), " ")
    header: list[str] = []
    rows: list[list[complex]] = []
    for number, row in enumerate(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 1):
        cells = [cell.strip().lower() for cell in row if cell.strip()]
        values = [_number(cell) for cell in cells]
        if not rows and all(value is None for value in values):
            header = cells or header
        elif None in values:
            raise ValueError(f"line {number}: {cells[values.index(None)]!r} is not a number")
        elif rows and cells and len(cells) != len(rows[0]):
            raise ValueError(f"line {number} has {len(cells)} numbers, not {len(rows[0])}")
        elif cells:
            rows.append([value for value in values if value is not None])
    if not rows:
        raise ValueError("it holds no points")
    return _from_columns(header, [list(column) for column in zip(*rows, strict=True)])


def _number(cell: str) -> complex | None:
    """Also in the forms 1+2j, 1 + 2i and 25%."""
    text = re.sub(r"(?<=[\d.])i\b", "j", re.sub(r"\s*([-+%])\s*", r"\1", cell)).replace(",", ".")
    try:
        return complex(text.rstrip("%")) if re.search(r"\d", text) else None
    except ValueError:
        return None


def _from_columns(header: list[str], columns: list[list[complex]]) -> Weighted:
    order = "ip" if any(value.imag for value in columns[0]) else "iqp"
    named = {
        key: column
        for title, column in zip(header, columns, strict=False)
        for key, titles in _COLUMNS.items()
        if re.fullmatch(titles, title)
    }
    if "i" not in named or len(header) != len(columns):
        if len(columns) > len(order) or (named and order == "iqp"):
            raise ValueError("its columns are unclear: head them I, Q and probability")
        named = dict(zip(order, columns, strict=False))
    quadrature = named.get("q", [0] * len(named["i"]))
    points = [i + 1j * q for i, q in zip(named["i"], quadrature, strict=True)]
    return Weighted(points, [p.real for p in named.get("p", [])], "custom")
