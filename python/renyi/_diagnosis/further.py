"""The ISI that a short, steady filter can't hold: far echoes, and taps that drift."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._equaliser import Symbols, delayed
from .._fft import power
from .lines import least_line
from .regression import Echoes

_MOST_FAR = 8
_FURTHEST = 0.25
"""The share of a window by which an echo may be late."""


class Further(NamedTuple):
    error: Symbols
    """What is left."""
    power: float
    free: int
    """The number of its parameters."""


def further_paths(
    error: Symbols, echoes: Echoes, source: Symbols, used: NDArray[np.bool_]
) -> Further:
    """`error` is what the last step of `echoes` left. The far taps join them."""
    before, count = float(np.vdot(error, error).real), int(np.count_nonzero(used))
    reach = int(_FURTHEST * len(source))
    likeness = power(np.r_[echoes.products[-reach:], echoes.products[: reach + 1]])
    likeness[reach - echoes.span : reach + echoes.span + 1] = 0
    clear = np.flatnonzero(likeness > least_line(len(source)) * likeness.mean())
    for lag in (clear[np.argsort(-likeness[clear])][:_MOST_FAR] - reach).tolist():
        path = delayed(source, [lag])[0] * used
        echoes.far[lag] = tap = complex(np.vdot(path, error) / (np.vdot(path, path) + 1e-30))
        error = error - path * np.complex64(tap)
    free = len(echoes.far)

    # A symbol clock that slides shows first in the two nearest taps.
    sliding = source * (np.arange(len(source), dtype=np.float32) / np.float32(len(source)) - 0.5)
    slope = np.vdot(sliding[2:] - sliding[:-2], error[1:-1])
    by_chance = 2 * np.vdot(sliding, sliding).real * before / count
    if abs(slope) ** 2 > least_line(len(source)) * by_chance:
        drift = Echoes(sliding, echoes.span)
        error = error - drift.improve(error) * used
        free += len(drift.taps)
    return Further(error, (before - float(np.vdot(error, error).real)) / count, free)
