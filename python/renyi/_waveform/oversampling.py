"""Whether samples that were given as symbols are a waveform instead."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._modulations.result import FrontCause, WaveformResult
from .._modulations.tuning import CHUNK, Tuning
from .._snr import snr
from .._snr.result import READINGS
from .recording import read_recording

ALIKE = 0.25
"""A correlation between neighbours that is enough to explain why symbols were refused."""
BEYOND_ECHOES = 0.7
"""A correlation between neighbours that no echo in a channel explains."""
_STRIDE = 2**17
"""Samples from one look to the next, which keeps the looks' cost far below the estimator's."""
_DEVIATIONS = 5
"""White samples pass this many standard deviations of the correlation once in 7e10 looks."""
_CLEAN_DB = 8
"""Oversampled input this clean has neighbours so alike that the estimator refuses it."""


class OversamplingWatch:
    """Looks for a symbol clock at the first place where neighbouring samples are alike."""

    def __init__(self, constellation: Any, real: bool = False) -> None:
        self._constellation, self._real = constellation, real
        self.likeness = 0.0
        """The correlation between neighbours at that place; 0 until there is one."""

    def look(self, samples: NDArray) -> WaveformResult | None:
        """The waveform in `samples`, at a sample rate of 1: a reading, or a refusal of FSK."""
        for first in () if self.likeness else range(0, len(samples), _STRIDE):
            x = samples[first : first + CHUNK].astype(complex)
            with np.errstate(all="ignore"):
                x -= x.mean()
                likeness = abs(np.vdot(x[:-1], x[1:])) / np.vdot(x, x).real
            if likeness > _DEVIATIONS / math.sqrt(len(x)):
                self.likeness = likeness
                return self._waveform(samples[first : first + 2 * _STRIDE])
        return None

    def _waveform(self, samples: NDArray) -> WaveformResult | None:
        as_symbols = snr(samples[:CHUNK], self._constellation, nan_policy="propagate")
        if as_symbols.status in READINGS and as_symbols.snr_db > _CLEAN_DB:
            return None
        samples = samples.real if self._real else samples
        found = read_recording(samples, self._constellation, Tuning(1, real=self._real))
        # Frames in a stream of symbols can pass for a clock, but then read worse than the symbols.
        if found.status in READINGS and (not as_symbols.ok or found.snr_db > as_symbols.snr_db):
            return found
        level = found.cause in (FrontCause.FSK, FrontCause.UNKEYED)
        if level and not (as_symbols.ok and self.likeness < ALIKE):
            return found
        return None
