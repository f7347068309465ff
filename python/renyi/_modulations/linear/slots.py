"""The guards between time slots, which may be too short for the estimator to see."""

import numpy as np
from numpy.typing import NDArray

from ..._fft import fast_length, phasor, power, spectrum_of
from ..tuning import SHORTEST

_SPAN = 6
"""The shortest guard, in symbols."""
_DEPTH = 0.2
"""A guard has less than this share of the mean power."""
_RINGING = 3
"""Symbols on each side that a switch disturbs."""


def slots_of(symbols: NDArray[np.complex64]) -> NDArray[np.bool_] | None:
    """Whether each symbol is in a slot, or None if the guards are too few to matter."""
    total = power(symbols).astype(float).cumsum()
    off = total[_SPAN:] - total[:-_SPAN] < _DEPTH * _SPAN * total[-1] / len(total)
    # The inner points of a dense constellation make such runs too, but seldom.
    if not 0.005 < np.count_nonzero(off) / len(off) < 0.5:
        return None
    near = np.convolve(np.r_[False, off], np.ones(_SPAN + 2 * _RINGING))[_RINGING:-_RINGING]
    return near == 0 if np.count_nonzero(near == 0) >= SHORTEST else None


def joined(symbols: NDArray, on: NDArray, frequency: float) -> NDArray[np.complex64]:
    """The slots back to back, on a carrier of `frequency` cycles per symbol that never paused."""
    return symbols[on] * phasor(-frequency * np.cumsum(~on)[on])


def carrier_of(symbols: NDArray) -> float:
    """In cycles per symbol and modulo 1/4, where the fourth power of the symbols has a line."""
    unit = symbols / np.sqrt(power(symbols).mean())
    lines = power(spectrum_of(np.square(np.square(unit)), fast_length(4 * len(symbols))))
    return int(lines.argmax()) / len(lines) / 4
