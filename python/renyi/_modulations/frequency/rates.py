"""The symbol rates that a band may have, if its modulation is FSK."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ..._signals.spectrogram import Box, baseband
from ..clock import fundamentals_first, rates_in
from ..family import Guess
from .band import WIDEST

_MOST = 3
_HIGHEST = 2.2
"""In occupied bandwidths. GFSK with an index of 0.3 shows half its rate above the noise."""


def guesses(samples: NDArray, box: Box) -> Iterator[list[Guess]]:
    """The lines in the band's frequency against time, one at a time."""
    half = min(0.5 * box.width + 0.2 * box.width, 0.5)
    unit = samples / np.float32(max(abs(samples.view(np.float32)).max(), 1e-30))
    band, rate = baseband(unit, box.center - half, box.center + half, 4 * box.width)
    # The turn from one sample to the next, about that of the band's middle. It has no clicks.
    track = (band[1:] * band[:-1].conj() * np.complex64(np.exp(-2j * np.pi * half / rate))).imag
    lowest, highest = box.width / (2 * WIDEST) / rate, _HIGHEST * box.width / rate
    for found in fundamentals_first(rates_in(track, lowest, highest, len(track)), _MOST):
        yield [Guess(found * rate, box.center)]
