"""The tracks in which audio may hold its symbols: itself, or the frequency of its tones.

Frequencies are in cycles per sample of the audio.
"""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..._fft import fast_length, power, samples_of, spectrum_of
from ..clock import rates_in

_STRETCH = 288
"""Symbols in which a line is sought. Most bursts are longer."""
_COHERENT = 0.2
"""A line with less than this share of the power about half its rate opens no eye."""
_HIGHEST = 0.55
_TONES = (0.15, 2.4)
"""In symbol rates. AFSK's tones lie from half the symbol rate to twice it."""


class Track:
    """Real values against time, at `step` samples of the audio each."""

    def __init__(self, values: NDArray, step: float = 1, powers: NDArray | None = None) -> None:
        self.values, self.step = values, step
        self.powers = powers
        """For the frequency of tones, their power."""

    @cached_property
    def bins(self) -> NDArray:
        return spectrum_of(self.values - self.values.mean(), fast_length(len(self.values)))

    def rates(self, lowest: float, highest: float) -> list[tuple[float, float]]:
        """The evidence for each rate that shows in that range, the likeliest first."""
        band = lowest * self.step, min(highest * self.step, _HIGHEST)
        found = rates_in(self.values, *band, _STRETCH, _COHERENT)
        return [(evidence, rate / self.step) for evidence, rate in found]

    def tones(self, rate: float) -> "Track":
        """The frequency of this track's tones, if they are keyed at about `rate`."""
        count = len(self.bins)
        first, last = (round(min(edge * rate, 0.5) * count) for edge in _TONES)
        size = fast_length(6 * rate * count)
        band = samples_of(self.bins[first:last], size)[: len(self.values) * size // count]
        turns = np.angle(band[1:] * band[:-1].conj()) * np.float32(size / count / (2 * np.pi))
        return Track(turns + np.float32(first / count), count / size, power(band))
