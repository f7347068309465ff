"""What the spectrum says against a reading of the symbols."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._fft import power
from ..._snr.fields import Status
from ..._snr.result import READINGS, SnrResult
from ..result import FrontCause
from ..tuning import GUARD
from .spectrum import Spectrum
from .sync import Lock

_LEAST_EDGE = 0.12
_LEAST_MSK_EDGE = 0.35
"""MSK is pi/2-BPSK with a pulse of two symbols, whose band edges share about 0.2 and not 1/2."""


def objection_to(
    result: SnrResult,
    symbols: NDArray,
    spectrum: Spectrum,
    lock: Lock,
    tones: bool = True,
    equalised: bool = False,
) -> FrontCause | None:
    """Why the spectrum is not that of the linear modulation that the symbols seem to be."""
    if result.status not in (*READINGS, Status.MISMATCH):
        return None
    duty = spectrum.filled - 2 * GUARD / spectrum.symbols
    step, tone = spectrum.shape(lock.center)
    signal: float
    total: float
    if result.status in READINGS:
        signal, total = (
            result.signal_power * duty,
            (result.signal_power + result.noise_power) * duty,
        )
    else:  # A mismatch has no powers, so the band's height stands for the signal.
        total = float(power(symbols).mean()) * duty
        signal = min(step, total) if step > 0 else total
    if tones and tone > max(0.35 * step, 0.2 * signal):
        return FrontCause.TONE
    # Any Nyquist pulse gives 1/2, and real transmitters' narrower ones about half that.
    edge = lock.edge * total / signal
    if result.status in READINGS and (edge > 1.1 or step < 0.35 * signal):
        return FrontCause.NO_CLOCK
    as_msk = edge < _LEAST_MSK_EDGE and _turns_by_quarters(symbols, spectrum, lock)
    opened = equalised and result.status in READINGS  # An echo can put a null on an edge.
    return FrontCause.NARROW if as_msk or (edge < _LEAST_EDGE and not opened) else None


def _turns_by_quarters(symbols: NDArray, spectrum: Spectrum, lock: Lock) -> bool:
    """Whether each symbol is about a quarter cycle ahead of the last or behind it, as in MSK.

    About the band's centre, the cosine of twice that step averages 1 in BPSK, 0 in larger
    constellations, and -1 in MSK. Filters that take MSK's skirts away leave this as it is.
    """
    steps = np.angle(symbols[1:] * symbols[:-1].conj())
    center = 2 * np.pi * lock.center * spectrum.symbols / lock.cycles
    return bool(np.cos(2 * (steps - center)).mean() < -max(0.15, 3 / math.sqrt(len(steps))))


def has_mean(points: Any, probabilities: Any) -> bool:
    """Whether the points have a carrier of their own, and so a tone."""
    mean, size = (np.average(v, weights=probabilities or None) for v in (points, np.abs(points)))
    return bool(abs(mean) > 0.1 * size)
