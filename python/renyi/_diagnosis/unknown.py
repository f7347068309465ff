"""Why the fit set some symbols aside."""

import math

import numpy as np
from numpy.typing import NDArray

from .._equaliser import Symbols
from .._fft import power
from .alphabet import Alphabet
from .sent import Sent
from .share import typical

LONGEST_IMPULSE = 16
"""A longer run that the fit sets aside is a gap, a header, a slip or a burst of noise."""
_BURST = 1.5
"""In a burst of noise the sizes stray by this share of the usual error: three times their due."""


def unknown_in(
    x: Symbols, sent: Sent, alphabet: Alphabet | None
) -> tuple[NDArray, NDArray, NDArray]:
    """Those in gaps, those in bursts of noise, and all that an impulse or a burst may have hit."""
    lost = ~sent.known
    idle, bursts = np.zeros((2, len(x)), bool)
    if np.count_nonzero(lost) < LONGEST_IMPULSE:
        return idle, bursts, lost
    usual = typical(power(x - sent.gain * sent.symbols), sent.known) / math.log(2)
    edges = np.flatnonzero(np.diff(lost, prepend=False, append=False)).reshape(-1, 2)
    for start, stop in edges[edges[:, 1] - edges[:, 0] >= LONGEST_IMPULSE].tolist():
        run = slice(start, stop)
        sizes, level = abs(x[run]), abs(sent.gain[run]).mean()
        idle[run] = np.mean(sizes**2) < level**2 / 2
        lost[run] = bursts[run] = not idle[start] and is_burst(
            sizes / level, alphabet, usual / level**2
        )
    return idle, bursts, lost


def is_burst(sizes: NDArray, alphabet: Alphabet | None, error: float) -> bool:
    """A slip keeps the points' sizes, and a header has one size. A burst of noise does neither."""
    rings = np.unique(np.r_[abs(alphabet.points) if alphabet else [], np.median(sizes)].round(4))
    return bool(np.square(sizes[:, None] - rings).min(axis=1).mean() > _BURST * error)
