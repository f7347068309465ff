"""Reports as lines of a file."""

import csv
import json
import math
import os
import shutil
import sys
import tempfile
import threading
from datetime import datetime, timezone
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from renyi._snr.fields import KINDS, Status

from ._python_block import PythonBlock
from ._reports import REPORT, fields_of

__all__ = ["report_logger"]

_STARTS = {"csv": b"logged,", "jsonl": b'{"logged":'}
"""How a log of each format begins."""
_CONSOLE = "-"
_FORMULA_STARTS = tuple("=+-@\t\r")


class report_logger(PythonBlock):
    """Appends a line to a file for each message on `report`, as CSV or as JSON Lines.

    `format` is "csv", "jsonl", or "auto" for CSV if the name ends in .csv. A `path` of "-" is
    standard output. Each line starts with `logged`, the computer's time in UTC. A file that holds
    anything but a log of that format is refused.
    """

    def __init__(self, path: str | os.PathLike[str], format: str = "auto") -> None:
        if format not in ("auto", *_STARTS):
            raise ValueError(f"format must be 'auto', 'csv' or 'jsonl', not {format!r}")
        self._format = format
        self._lock = threading.Lock()
        self._count, self._failing = 0, False
        self.set_path(path)
        super().__init__("report_logger", None, None)
        self.message_port_register_in(REPORT)
        self.set_msg_handler(REPORT, self._handle)

    def count(self) -> int:
        """The number of reports that have been written."""
        return self._count

    def set_path(self, path: str | os.PathLike[str]) -> None:
        """Go on in another file."""
        file = None if path == _CONSOLE else Path(path).expanduser().absolute()
        by_name = "csv" if file and file.suffix.lower() == ".csv" else "jsonl"
        format = by_name if self._format == "auto" else self._format
        if file:
            _prepare(file, format)
        with self._lock:
            self._file, self._is_csv = file, format == "csv"
            self._names: list[str] = []

    def _handle(self, message: Any) -> None:
        if not (fields := fields_of(message)):
            self.logger.warn("ignoring a message that has no fields")
            return
        row = {"logged": datetime.now(timezone.utc).isoformat(timespec="milliseconds")}
        row |= {name: _plain(value) for name, value in fields.items() if name not in row}
        try:
            with self._lock:
                self._write(row)
        except (OSError, ValueError, csv.Error) as error:
            if not self._failing:
                self.logger.error(f"reports are lost until the file can be written: {error}")
            self._failing = True
        else:
            self._count, self._failing = self._count + 1, False

    def _write(self, row: dict[str, Any]) -> None:
        if self._is_csv:
            row = _flat(_without_noise_readings(row))
            row = {_cell(name): _cell(value) for name, value in row.items()}
        if self._file is None:
            if self._is_csv and row.keys() - self._names:
                self._names = list(dict.fromkeys([*self._names, *row]))
                csv.writer(sys.stdout).writerow(self._names)
            self._write_line(sys.stdout, row)
            return
        # The file is opened for each line, so it is whole after a crash, and may be moved away.
        if self._is_csv:
            self._names = _with_columns(self._file, list(row))
        with self._file.open("a", encoding="utf-8", newline="") as file:
            self._write_line(file, row)

    def _write_line(self, file: TextIO, row: dict[str, Any]) -> None:
        if self._is_csv:
            csv.writer(file).writerow([row.get(name) for name in self._names])
        else:
            file.write(json.dumps(row) + "\n")
        file.flush()


def _without_noise_readings(row: dict[str, Any]) -> dict[str, Any]:
    """The row, with None for the SNR's numbers wherever it has no signal."""
    idle = np.array(row.get("status"), object) == Status.NO_SIGNAL.value
    numbers = (name for name, kind in KINDS.items() if kind in ("level", "power") and name in row)
    return row | {name: np.where(idle, np.array(None), row[name]).tolist() for name in numbers}


def _prepare(path: Path, format: str) -> None:
    """Refuses a file that can't be a log, and ends a line that a crash cut short."""
    if path.exists() and not path.is_file():
        raise ValueError(f"the log must be a file, or - for standard output, and not {path}")
    with path.open("a+b") as file:
        file.seek(0)
        if head := file.read(len(_STARTS[format])):
            if head != _STARTS[format]:
                raise ValueError(f"{path} is not a {format} log of reports: choose another name")
            file.seek(-1, os.SEEK_END)
            file.write(b"" if file.read() == b"\n" else b"\n")


def _with_columns(path: Path, needed: list[str]) -> list[str]:
    """The columns of a CSV file, which is rewritten with more if it lacks any of these."""
    with path.open("a+", encoding="utf-8", newline="") as old:
        old.seek(0)
        rows = csv.reader(old)
        names = next(rows, [])
        if set(needed) <= set(names):
            return names
        wider = list(dict.fromkeys([*names, *needed]))
        if not names:
            csv.writer(old).writerow(wider)
            return wider
        with tempfile.TemporaryDirectory(dir=path.resolve().parent) as folder:
            with open(f"{folder}/log", "w", encoding="utf-8", newline="") as new:
                csv.writer(new).writerow(wider)
                csv.writer(new).writerows(row + [""] * (len(wider) - len(row)) for row in rows)
            shutil.copymode(path, new.name)
            os.replace(new.name, path.resolve())
    return wider


def _plain(value: Any) -> Any:
    """As JSON can hold it: a complex number as a pair, and None for what is not finite."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, complex):
        return _plain([value.real, value.imag])
    if isinstance(value, dict):
        return {str(name): _plain(item) for name, item in value.items()}
    if isinstance(value, np.ndarray):
        value = value.tolist()
    return list(map(_plain, value)) if isinstance(value, list | tuple) else value


def _flat(fields: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in fields.items():
        is_group = isinstance(value, dict)
        flat |= _flat(value, f"{prefix}{name}.") if is_group else {prefix + name: value}
    return flat


def _cell(value: Any) -> Any:
    """Names are joined by spaces, other lists are JSON, and text is never a spreadsheet formula."""
    if isinstance(value, list):
        names = all(isinstance(item, str) and item.isidentifier() for item in value)
        return " ".join(value) if names else json.dumps(value)
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value
