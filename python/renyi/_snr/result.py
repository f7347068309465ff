"""What every SNR call returns."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from .fields import KINDS, SnrFields, Status
from .values import Bools, Floats

READINGS = (Status.OK, Status.ABOVE_RANGE)
"""The statuses that come with a reading."""


class Interval(NamedTuple):
    """The ends of a confidence interval, in dB."""

    low: Floats
    high: Floats


@dataclass(frozen=True)
class SnrResult(SnrFields):
    """One window's reading as plain values, or a batch's as arrays of the batch's shape."""

    @property
    def ok(self) -> Bools:
        """Whether the status is "ok"."""
        return self.status == Status.OK

    def confidence_interval(self, confidence_level: float = 0.95) -> Interval:
        """The two-sided interval for `snr_db`."""
        if not 0 < confidence_level < 1:
            raise ValueError(f"confidence_level must lie between 0 and 1, not {confidence_level}")
        half = NormalDist().inv_cdf((1 + confidence_level) / 2) * self.std_db
        return Interval(self.snr_db - half, self.snr_db + half)


Result = TypeVar("Result", bound=SnrResult)


def changed(result: Result, **values: Any) -> Result:
    """A copy of `result` with other values in some fields."""
    if not values.keys() <= vars(result).keys():
        raise TypeError(f"no such fields: {values.keys() - vars(result).keys()}")
    other = object.__new__(type(result))  # Far faster than dataclasses.replace.
    vars(other).update(vars(result), **values)
    return other


def with_gain(result: Result, gain: float | NDArray) -> Result:
    """The result of samples whose power is `gain` times as high."""
    powers = (name for name, kind in KINDS.items() if kind == "power")
    return changed(result, **{name: getattr(result, name) * gain for name in powers})


def column_of(name: str, values: Sequence[Any]) -> NDArray:
    """The values of one field as an array, with plain words in place of enums."""
    kind = KINDS.get(name)
    if kind == "impairments":
        return np.fromiter(values, object, len(values))
    if kind in ("status", "cause", "candidate"):
        # Sentences of a fixed width would take 500 bytes a window.
        return np.array([str(value) for value in values], object if kind == "cause" else str)
    return np.array(values)


def stacked(kind: type[Result], results: Sequence[Result]) -> Result:
    """Single windows' results as one batch."""
    names = (field.name for field in dataclasses.fields(kind))
    columns: dict[str, Any] = {n: column_of(n, [getattr(r, n) for r in results]) for n in names}
    return kind(**columns)


def readings_only(columns: Mapping[str, NDArray], *derived: str) -> dict[str, NDArray]:
    """The columns, with NaN for the levels, powers and `derived` where there is no reading."""
    read = np.isin(columns["status"], READINGS)
    return {
        name: np.where(read, column, np.nan)
        if name in derived or KINDS.get(name) in ("level", "power")
        else column
        for name, column in columns.items()
    }
