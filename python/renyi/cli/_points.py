"""The flags that give a constellation: by name, or as a table of points in a text file."""

import argparse
import csv
import re
from pathlib import Path
from typing import Any

from .._constellations import Weighted

_MAX_BYTES = 2**20
_COLUMNS = {
    "i": "i|re|real|x|in-?phase",
    "q": "q|im|imag|imaginary|y|quadrature",
    "p": "p|prob.*|count|weight|share",
}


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
    lines = [line.strip(" ") for line in text.lower().replace("\N{MINUS SIGN}", "-").splitlines()]
    last = next((line for line in reversed(lines) if re.search(r"\d", line)), "")
    # Where semicolons or tabs part the cells, a comma is a decimal mark.
    delimiter = next((mark for mark in ";\t|," if mark in last.strip()), " ")
    places: dict[str, int] = {}
    rows: list[dict[str, complex]] = []
    for number, row in enumerate(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 1):
        cells = [cell.strip() for cell in row]
        if not rows and (lines[number - 1][:2] == "# " or all(_number(c) is None for c in cells)):
            places = _places([cell.lstrip("# ") for cell in cells if cell != "#"]) or places
        elif any(cells):
            rows.append(_row(number, cells, places))
            if rows[-1].keys() != rows[0].keys():
                raise ValueError(f"line {number} has other columns than the first row of numbers")
    if not rows:
        raise ValueError("it holds no points")
    points = [row["i"] + 1j * row.get("q", 0) for row in rows]
    return Weighted(points, [row["p"].real for row in rows if "p" in row], "custom")


def _places(titles: list[str]) -> dict[str, int]:
    """Where a header puts the columns, if it names that of I."""
    places = {
        key: place
        for place, title in enumerate(titles)
        for key, names in _COLUMNS.items()
        if re.fullmatch(names, title)
    }
    return places if "i" in places else {}


def _row(number: int, cells: list[str], places: dict[str, int]) -> dict[str, complex]:
    if not places:
        cells = [cell for cell in cells if cell]
        order = "ip" if cells[0].rstrip(")")[-1:] in ("i", "j") else "iqp"
        if len(cells) > len(order):
            raise ValueError("its columns are unclear: head them I, Q and probability")
        places = dict(zip(order, range(len(cells)), strict=False))
    values = {}
    for key, place in places.items():
        cell = cells[place] if place < len(cells) else ""
        if (value := _number(cell)) is None:
            raise ValueError(f"line {number}: {cell!r} is not a number")
        values[key] = value
    return values


def _number(cell: str) -> complex | None:
    """Also in the forms 1+2j, 1 + 2i and 25%. Brackets may mean a minus, so are refused."""
    text = re.sub(r"(?<=[\d.])i\b", "j", re.sub(r"\s*([-+%])\s*", r"\1", cell)).replace(",", ".")
    if not re.search(r"\d", text) or ("(" in text and "j" not in text):
        return None
    try:
        return complex(text.rstrip("%"))
    except ValueError:
        return None
