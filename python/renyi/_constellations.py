"""The ways in which a constellation can be given."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core

__all__ = ["constellation"]
VARIANTS = {"oqpsk": "qpsk", "pi/4-qpsk": "qpsk", "pi/2-bpsk": "bpsk"}
"""The linear modulations that have another's points."""

Listed = tuple[list[complex], list[float], str]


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


def names_in(given: Any) -> list[str]:
    """The names that were given, in lower case. Points have none."""
    text = _joined(given)
    return [name.strip().lower() for name in text.split(",")] if isinstance(text, str) else []


def describe(given: Any, probabilities: ArrayLike | None = None) -> list[str | Listed]:
    """Each candidate as a text of names, or as its points, probabilities and name."""
    given = _joined(given)
    if isinstance(given, str):
        if probabilities is None:
            return [given]
        if "," in given or given.strip().lower() == "auto":
            raise ValueError("probabilities need one constellation, not a choice among several")
        points, name = _core.named_constellation(given)
    else:
        points, name = _points(given), "custom"
    if probabilities is not None and np.size(probabilities) == 0:
        raise ValueError("probabilities is empty: give one per point, or None")
    shares = [] if probabilities is None else np.ravel(probabilities).astype(float).tolist()
    return [(points, shares, name)]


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
    points = np.asarray(given)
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
