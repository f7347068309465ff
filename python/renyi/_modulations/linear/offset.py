"""OQPSK, at any offset between I and Q, made into QPSK by moving Q.

I and Q are each BPSK, whose square has lines at twice the carrier, plus and minus the symbol rate.
An offset keeps the two pairs from cancelling, so they show the carrier. With it I and Q come apart,
and each shows its own clock. Times are shares of the FFT's length, and phases are in cycles.
"""

import dataclasses
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._fft import fast_length, phasor, power, samples_of, spectrum_of
from ..._snr.fit import fit_known
from .spectrum import Spectrum, root_raised_cosine
from .sync import EDGE, Lock, matched_symbols, synchronise

_SUM = 8
"""Samples of an edge's square per value that the carrier is fitted to."""
_PARTS = 4
_PEAK = 2.5
"""By which the parts' peaks must exceed those of noise on average: four standard deviations."""
_MOST_SWEEP = 96
"""In bins over a chunk: a carrier that moves by a hundredth of the symbol rate."""
_FALSE_ALARM = 1e-4
_REACH = 8
"""Symbols each way over which Q's pulses are felt at the times of I."""
_LEVEL = 0.35
"""By how much the power at I's times depends on Q's data, in units of I's own: under 0.2 in MSK and
GMSK, and over 0.5 in OQPSK."""


class _Carrier(NamedTuple):
    cycles: float
    """Over the FFT's length."""
    times: NDArray
    phases: NDArray
    """What it has besides at those times."""

    def at(self, times: NDArray) -> NDArray:
        return self.cycles * times + np.interp(times, self.times, self.phases)


class _Branches(NamedTuple):
    i: NDArray[np.complex64]
    q: NDArray[np.complex64]
    lock: Lock
    """On I."""
    offset: float
    """By which Q follows I, from 0 to 1 symbol."""


def aligned(spectrum: Spectrum, center: float, rolloff: float) -> tuple[Spectrum, Lock] | None:
    """The spectrum with Q's offset taken out and the lock on it, or None if no offset shows."""
    carrier = _carrier_by_lines(spectrum, center, rolloff)
    if carrier is None:
        return None
    conjugate = samples_of(spectrum.bins).conj()
    center = carrier.cycles / spectrum.symbols
    branches = _apart(spectrum, conjugate, carrier, rolloff)
    if branches is None:
        return None
    carrier, level = _carrier_by_decisions(spectrum, branches, carrier)
    branches = _apart(spectrum, conjugate, carrier, branches.lock.rolloff)
    if branches is None:
        return None
    size = len(spectrum.bins)
    away = (np.arange(size) - carrier.cycles + size / 2) % size - size / 2
    q = branches.q * phasor(away * (branches.offset / branches.lock.cycles))
    whole = spectrum.with_bins(branches.i + q)
    whole.mirror = spectrum.with_bins(branches.i - q)
    lock = synchronise(whole, center, branches.lock.rolloff)
    return None if lock is None else (whole, dataclasses.replace(lock, frequency_modulated=level))


def _carrier_by_lines(spectrum: Spectrum, center: float, rolloff: float) -> _Carrier | None:
    """Modulo a quarter cycle, which only changes the roles of I and Q."""
    size = fast_length(EDGE * spectrum.symbols / 2) * 2
    middles = [round((center + side) * spectrum.symbols) for side in (0.5, -0.5)]
    angle = (np.arange(size) - size // 2) * (np.pi / max(rolloff, 0.3) / spectrum.symbols)
    weights = np.sqrt(np.cos(np.clip(angle, -1.5707, 1.5707)), dtype=np.float32)
    edges = samples_of(np.array([spectrum.band(m - size // 2, size) for m in middles]) * weights)
    count = int(spectrum.filled * size) // _SUM
    squares = np.square(edges[:, : count * _SUM])
    turns = _turns_of(squares.reshape(2, -1, 2).sum(axis=2))
    if turns is None:
        return None
    times = (np.arange(count) * _SUM + (_SUM - 1) / 2) / size
    # Random signs keep the estimator from taking a bare carrier for DC or for echoes.
    signs = np.random.default_rng(0).choice([-1, 1], count).astype(np.complex64)
    phases = np.zeros(count)
    for edge, turn in zip(squares, np.repeat(turns, 2, axis=1), strict=True):
        fit = fit_known((edge * phasor(-turn)).reshape(-1, _SUM).sum(axis=1) * signs, signs)
        if not fit.result.pvalue < _FALSE_ALARM:
            return None
        phases += (
            np.unwrap(np.angle(fit.gain)) / (2 * np.pi) + turn.reshape(-1, _SUM).mean(axis=1)
        ) / 4
    return _levelled(sum(middles) / 2, times, phases)


def _turns_of(squares: NDArray) -> NDArray | None:
    """The phase of the line in each row, as a frequency and a drift that they share."""
    count = squares.shape[1]
    length = count // _PARTS
    parts = power(
        spectrum_of(squares[:, : _PARTS * length].reshape(-1, length), fast_length(2 * length))
    )
    peaks = parts.max(axis=1)
    if not np.mean(peaks / (parts.mean(axis=1) + 1e-36)) > math.log(2 * length) + _PEAK:
        return None
    time, size = np.arange(count) / count, fast_length(2 * count)
    for sweeps in (np.zeros(1), np.arange(-_MOST_SWEEP, _MOST_SWEEP + 1, 2)):
        bends = sweeps[:, None] / 2 * (time - 0.5) ** 2
        lines = power(spectrum_of(squares * phasor(-bends.ravel()).reshape(-1, 1, count), size))
        heights = lines.max(axis=2).mean(axis=1)
        if heights.max() > 0.7 * peaks.mean():
            break
    best = heights.argmax()
    bins = (lines[best].argmax(axis=1) + size // 2) % size - size // 2
    return bends[best] + np.outer(bins * count / size, time)


def _levelled(cycles: float, times: NDArray, phases: NDArray) -> _Carrier:
    slope = float((phases[-1] - phases[0]) / (times[-1] - times[0]))
    return _Carrier(cycles + slope, times, phases - slope * times)


def _apart(
    spectrum: Spectrum, conjugate: NDArray, carrier: _Carrier, rolloff: float
) -> _Branches | None:
    """The spectra of I and of Q, each still on the carrier."""
    mirror = spectrum_of(
        conjugate * phasor(2 * carrier.at(np.arange(len(conjugate)) / len(conjugate)))
    )
    i, q = (spectrum.bins + mirror) / 2, (spectrum.bins - mirror) / 2
    center = carrier.cycles / spectrum.symbols
    first, second = (synchronise(spectrum.with_bins(bins), center, rolloff) for bins in (i, q))
    if first is None or second is None:
        return None
    offset = (first.cycles - second.cycles) * first.middle + first.phase - second.phase
    return _Branches(i, q, first, offset % 1)


def _carrier_by_decisions(
    spectrum: Spectrum, branches: _Branches, carrier: _Carrier
) -> tuple[_Carrier, bool]:
    """A better carrier, and whether the envelope is as level as that of MSK."""
    lock = branches.lock
    later = dataclasses.replace(lock, phase=lock.phase - branches.offset)
    (times, at_i), (q_times, at_q) = (matched_symbols(spectrum, each) for each in (lock, later))
    i = np.sign((at_i * phasor(-carrier.at(times))).real)
    q = np.sign((at_q * phasor(-carrier.at(q_times))).imag)
    q = np.resize(q, len(i))
    # At the times of I, Q is between its symbols, on a raised cosine.
    delay = (q_times[0] - times[0]) * lock.cycles
    t = np.arange(-_REACH, _REACH + 1) - delay + 1e-6
    pulse = np.sinc(t) * np.cos(np.pi * lock.rolloff * t) / (1 - (2 * lock.rolloff * t) ** 2)
    sent = (i + 1j * np.convolve(q, pulse, "same")).astype(np.complex64)
    fit = fit_known(at_i * phasor(-carrier.at(times)), sent)
    phases = np.unwrap(np.angle(np.nan_to_num(fit.gain))) / (2 * np.pi)
    better = _levelled(carrier.cycles, times, carrier.at(times) - carrier.cycles * times + phases)
    if abs(branches.offset - 0.5) > 0.1:
        return better, False
    powers = power(matched_symbols(spectrum, lock, _flat, reach=1.4)[1])
    holds = q == np.roll(q, 1 if delay > 0 else -1)
    if holds.all() or not holds.any():
        return better, True
    return better, bool(
        powers[holds].mean() - powers[~holds].mean() < _LEVEL * abs(fit.gain[len(i) // 2]) ** 2 / 2
    )


def _flat(frequency: NDArray) -> NDArray[np.float32]:
    return root_raised_cosine(frequency / 2.4, 1 / 6)
