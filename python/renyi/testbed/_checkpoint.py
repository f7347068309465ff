"""Finished cells on disk, one line of JSON each, so that an interrupted sweep can resume."""

import json
import os
from pathlib import Path
from typing import Any

_HEADER = b'{"format": "gr-renyi sweep checkpoint"}\n'


class Checkpoint:
    """Cells by key. Without a path they are kept in memory only."""

    def __init__(self, path: str | os.PathLike | None) -> None:
        self.cells: dict[str, dict[str, Any]] = {}
        self._path = None if path is None else Path(path)
        if self._path is None:
            return
        with self._path.open("a+b") as file:
            file.seek(0)
            header = file.read(len(_HEADER))
            if not header:
                file.write(_HEADER)
                return
            if header != _HEADER:
                raise ValueError(f"{self._path} exists, and is not a sweep's checkpoint")
            *lines, unfinished = file.read().split(b"\n")
            file.truncate(file.tell() - len(unfinished))
        try:
            self.cells = dict(json.loads(line) for line in lines)
        except (ValueError, TypeError) as error:
            raise ValueError(f"the checkpoint {self._path} is damaged: {error}") from None

    def add(self, key: str, cell: dict[str, Any]) -> None:
        self.cells[key] = cell
        if self._path is not None:
            with self._path.open("a") as file:
                file.write(json.dumps([key, cell]) + "\n")
