"""A sweep's table, and its text forms."""

import csv
import json
import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._text import inert
from ._cell import METRICS, columns_of, metrics_of
from ._checks import require_choice

__all__ = ["Results"]

TABLE_SUFFIXES = (".csv", ".json")


def is_statistic(column: str) -> bool:
    """Whether a sweep fills in a column of this name."""
    counts = "trials", "failed", "truth", "bound", "envelope_bound"
    return column in counts or column.removesuffix("_low").removesuffix("_high") in METRICS


def completed(row: dict[str, Any], quantity: str) -> dict[str, Any]:
    """A stored row, with NaN for each statistic that the release which wrote it lacked."""
    columns = (column for metric in metrics_of(quantity) for column in columns_of(metric))
    return row | {column: math.nan for column in columns if column not in row}


@dataclass(frozen=True)
class Results:
    """One dict per cell and estimator. `pandas.DataFrame(results.rows)` takes them as they are."""

    rows: list[dict[str, Any]]
    parameters: tuple[str, ...]
    """The grid's names, which are the first columns."""
    quantity: str

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, column: str) -> NDArray:
        """One column."""
        self._require(column)
        return np.array([row[column] for row in self.rows])

    def where(self, **values: Any) -> "Results":
        """The rows that have these values."""
        self._require(*values)
        rows = [row for row in self if all(row[name] == value for name, value in values.items())]
        return Results(rows, self.parameters, self.quantity)

    def distinct(self, column: str) -> list:
        """A column's values, once each and in order of appearance."""
        self._require(column)
        return list(dict.fromkeys(row[column] for row in self))

    @property
    def metric(self) -> str:
        """The column by which estimators are compared unless another is named."""
        return "power" if self.quantity == "dependence" else "rmse"

    def markdown(self, metric: str | None = None) -> str:
        """A table of one metric, with a row per cell and a column per estimator."""
        metric = metric or self.metric
        self._require(metric)
        bound = ["bound"] if metric == "rmse" and self.rows and "bound" in self.rows[0] else []
        lines: dict[tuple, dict[str, str]] = {}
        for row in self:
            line = lines.setdefault(tuple(row[name] for name in self.parameters), {})
            failed = f" ({row['failed']} failed)" if row["failed"] else ""
            line |= {name: f"{row[name]:.3g}" for name in bound}
            line[row["estimator"]] = "" if math.isnan(row[metric]) else f"{row[metric]:.3g}"
            line[row["estimator"]] += failed
        columns = [*bound, *self.distinct("estimator")]
        body = [[*cell, *(line.get(name, "") for name in columns)] for cell, line in lines.items()]
        return markdown_table([*self.parameters, *columns], body)

    def save(self, path: str | os.PathLike) -> None:
        """Write CSV or JSON, by the suffix. A statistic that does not apply is empty or null."""
        path = Path(path)
        require_choice("the suffix of the results", path.suffix.lower(), TABLE_SUFFIXES)
        rows = [{name: _finite(value) for name, value in row.items()} for row in self]
        with path.open("w", newline="", encoding="utf-8") as file:
            if path.suffix.lower() == ".json":
                whole = {"quantity": self.quantity, "parameters": self.parameters, "rows": rows}
                json.dump(whole, file, indent=1)
            else:
                lines = [*map(list, rows[:1]), *(list(row.values()) for row in rows)]
                csv.writer(file).writerows(map(inert, line) for line in lines)

    @classmethod
    def load(cls, path: str | os.PathLike) -> "Results":
        """Read the JSON that `save` wrote."""
        try:
            whole = json.loads(Path(path).read_text(encoding="utf-8"))
            rows = [
                {k: math.nan if v is None and is_statistic(k) else v for k, v in row.items()}
                for row in whole["rows"]
            ]
            rows = [completed(row, whole["quantity"]) for row in rows]
            return cls(rows, tuple(whole["parameters"]), whole["quantity"])
        except (ValueError, TypeError, KeyError):
            raise ValueError(f"{path} does not hold a sweep's results as JSON") from None

    def _require(self, *columns: str) -> None:
        for column in columns:
            if self.rows:
                require_choice("the column", column, self.rows[0])


def markdown_table(header: Sequence[Any], rows: Sequence[Sequence[Any]]) -> str:
    """A Markdown table that lines up in a terminal too."""

    def text(value: Any) -> str:
        shown = f"{value:g}" if isinstance(value, float) else str(value)
        return " ".join(shown.split()).replace("|", r"\|")

    lines = [[text(value) for value in line] for line in (header, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def _finite(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value
