"""The carrier's path through a window: its slips, and its wander beyond what a loop follows."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._arrays import mirrored_median
from .._fft import phasor, power
from .share import typical

LOOP_SYMBOLS = 1000
"""A wander with a longer period is mostly drift, which a receiver's carrier loop follows..."""
_PLATEAU = 4
"""...so it counts only up to this many times the density of the octave above."""
_DOPPLER = 9
"""A parabola in the phase with this many times that density is a Doppler rate."""
_STRIDE = 16
"""Symbols between looks at the phase."""
_STEP_LOOKS = 6
"""A slip is over within so many looks..."""
_LEAST_STEP = 0.3
"""...and moves the phase by at least so many radians..."""
_DEVIATIONS = 7
"""...and by so many standard deviations of its other moves."""
_TURN_SYMBOLS = 9
"""Symbols of PSK per look at a carrier that the fit has lost. QAM needs more..."""
_LEAST_STEADY = 0.1
"""...and points whose power of their symmetry is less steady than this show nothing."""


class Path(NamedTuple):
    carrier: NDArray[np.complex64]
    """At unit size, and unbroken where the fit's own jumps by a symmetry of the points."""
    wander: NDArray[np.float32] | None
    """In radians at each symbol."""
    slips: int


def path_of(
    gain: NDArray[np.complex64], symmetry: int, idle: NDArray[np.bool_], least: float
) -> Path:
    """A step while the signal is `idle` is no slip, and a variance under `least` no wander."""
    from scipy.fft import dct, idct
    from scipy.ndimage import binary_dilation, label

    turns = np.angle(gain[1:] * gain[:-1].conj()) * np.float32(1 / (2 * np.pi))
    usual = np.float32(typical(turns))
    turns -= np.rint((turns - usual) * np.float32(symmetry)) / np.float32(symmetry)
    cycles = np.cumsum(np.r_[np.angle(gain[0]) / (2 * np.pi), turns], dtype=float)
    carrier, moves = phasor(cycles), 2 * np.pi * np.diff(cycles[::_STRIDE])
    strays = np.cumsum(moves - moves.mean()) if len(moves) >= 2 * _STEP_LOOKS else np.zeros(1)
    if strays.var() < least and np.ptp(strays) < _LEAST_STEP:
        return Path(carrier, None, 0)

    paused = binary_dilation(np.add.reduceat(idle, np.arange(len(moves)) * _STRIDE) > 0)
    looks = np.flatnonzero(~paused)
    if len(looks) < 2 * _STEP_LOOKS:
        return Path(carrier, None, 0)
    moves = np.interp(np.arange(len(moves)), looks, moves[looks])
    steady = mirrored_median(moves, 4 * _STEP_LOOKS + 1)
    steps = abs(np.convolve(moves - steady, np.ones(_STEP_LOOKS), "same"))
    stepping = steps > _DEVIATIONS * 1.4826 * float(np.median(steps))
    stepping = binary_dilation(stepping | paused, iterations=_STEP_LOOKS // 2)
    runs = label(stepping)[0]
    slips = len(np.setdiff1d(runs[stepping & (steps > _LEAST_STEP)], runs[paused]))

    phase = np.r_[0, np.cumsum(np.where(stepping, steady, moves))]
    time = np.linspace(-1, 1, len(phase))
    slow = math.ceil(2 * len(gain) / LOOP_SYMBOLS)
    waves, bent = (dct(phase - np.polyval(np.polyfit(time, phase, n), time)) for n in (1, 2))
    most, taken = _PLATEAU * np.mean(np.square(bent[slow : 2 * slow])), 1
    if np.square(waves - bent).sum() > _DOPPLER * most:
        waves, taken = bent, 2
    waves[:slow] *= min(math.sqrt(most / (np.mean(np.square(waves[:slow])) + 1e-30)), 1)
    # The fitted line or parabola took that many of the slow waves.
    waves[:slow] *= math.sqrt(max(slow - 1, 1) / max(slow - 1 - taken, 1))
    # The phase between the looks is left as it is, but for that in the steps.
    places, looks = np.arange(len(gain)) / _STRIDE, np.arange(len(phase))
    wander = np.interp(places, looks, idct(waves))
    between = 2 * np.pi * (cycles - np.interp(places, looks, cycles[::_STRIDE]))
    wander[: _STRIDE * len(moves)] += between[: _STRIDE * len(moves)] * np.repeat(
        ~stepping, _STRIDE
    )
    return Path(carrier, wander.astype(np.float32), slips)


def hidden_slips(
    aligned: NDArray[np.complex64], runs: list[slice], points: NDArray, symmetry: int
) -> list[slice]:
    """The runs in which the points turn on to their next symmetric place."""
    tones = points**symmetry
    steadiness = abs(tones.mean()) ** 2 / power(tones).mean()
    if steadiness < _LEAST_STEADY:
        return []
    length, slips = round(_TURN_SYMBOLS / steadiness), []
    for run in runs:
        part = aligned[max(run.start - length, 0) : run.stop + length].astype(complex)
        part /= np.maximum(abs(part) / abs(points).max(), 1)  # No impulse outweighs its neighbours.
        phase = np.unwrap(np.angle(np.convolve(part**symmetry, np.ones(length), "valid")))
        slips += [run] * bool(abs(phase[-1] - phase[0]) > 1.5 * np.pi)
    return slips
