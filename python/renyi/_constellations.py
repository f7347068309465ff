"""The ways in which a constellation can be given."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import unmasked

__all__ = ["constellation"]
VARIANTS = {"oqpsk": "qpsk", "pi/4-qpsk": "qpsk", "pi/2-bpsk": "bpsk"}
"""The linear modulations that have another's points."""
_SPELLINGS = {
    "pi4qpsk": "pi/4-qpsk",
    "pi2bpsk": "pi/2-bpsk",
    "oqpsk": "oqpsk",
    "2fsk": "fsk",
    "4fsk": "4fsk",
    "fsk4": "4fsk",
    "4gfsk": "4fsk",
    "c4fm": "4fsk",
}


@dataclass(frozen=True, eq=False)
class Weighted:
    """Points and how often each is sent, if not equally. It goes wherever a constellation does."""

    points: list[complex]
    probabilities: list[float]
    name: str


def constellation(name: str) -> NDArray[np.complex128]:
    """The points of a standard constellation, at unit mean power.

    >>> constellation("BPSK")
    array([ 1.+0.j, -1.+0.j])
    """
    if not isinstance(name, str):
        raise TypeError(f"name must be a text such as '16qam', not {type(name).__name__}")
    return np.array(_core.named_constellation(name)[0])


def _joined(given: Any) -> Any:
    """A list of names as one text, and anything else as it is."""
    if isinstance(given, np.ndarray) and given.dtype.kind == "U":
        given = given.tolist()
    if isinstance(given, list | tuple) and given and all(isinstance(g, str) for g in given):
        return ",".join(given)
    return given


def _listed(given: Any) -> list[str]:
    text = _joined(given)
    return text.lower().split(",") if isinstance(text, str) else []


def names_in(given: Any) -> list[str]:
    """The names that were given, as they are usually spelled. Points have none."""
    names = []
    for text in _listed(given):
        # Only the points of APSK depend on the code rate.
        name = (text if "apsk" in text else _core.split_code_rate(text)[0]).strip()
        key = re.sub(r"[-_/\s]|d(?=.psk)", "", name).replace("\N{GREEK SMALL LETTER PI}", "pi")
        names.append(_SPELLINGS.get(key, name))
    return names


def code_rate_in(given: Any) -> float | None:
    """The code rate that follows a lone name."""
    listed = _listed(given)
    _, numerator, denominator = _core.split_code_rate(listed[0] if len(listed) == 1 else "")
    return numerator / denominator if denominator else None


def weighted(given: Any, probabilities: ArrayLike | None = None) -> str | Weighted:
    """Any way to give a constellation, as a text of names or as points."""
    given = _joined(given)
    if isinstance(given, str | Weighted) and probabilities is None:
        return given
    if isinstance(given, str):
        if "," in given or given.strip().lower() == "auto":
            raise ValueError("probabilities need one constellation, not a choice among several")
        points, name = _core.named_constellation(given)
    else:
        points, name = _points(given), "custom"
    if probabilities is not None and np.size(probabilities) == 0:
        raise ValueError("probabilities is empty: give one per point, or None")
    shares = [] if probabilities is None else np.ravel(probabilities).astype(float).tolist()
    return Weighted(points, shares, name)


def are_real(given: Any) -> bool:
    """Whether every candidate's points are real."""
    candidates = _core.SnrEstimator(given, None, False, 0, True).points
    return not any(np.imag(points).any() for points in candidates)


def _points(given: Any) -> list[complex]:
    if isinstance(given, tuple) and len(given) == 2 and np.ndim(given[0]) == 1:
        given = given[0]  # digital.qam_16() and its kin return (points, symbol map)
    if hasattr(given, "points"):
        if given.dimensionality() != 1:
            raise ValueError(
                f"the constellation has dimensionality {given.dimensionality()}, "
                "and only one sample per symbol is supported"
            )
        given = given.points()
    points = unmasked(given, "constellation")
    if points.dtype.kind not in "iufc" or points.ndim != 1:
        raise TypeError(
            "constellation must be a name, a list of names, 'auto', a flat array of points or a "
            f"gnuradio.digital constellation, not {given!r:.60}"
        )
    if len(points) > _core.max_points:
        raise ValueError(
            f"a constellation can have at most {_core.max_points} points, not {len(points)}"
        )
    return points.astype(complex).tolist()
