"""From a guess of the centre to locks on the signal, through offsets, Doppler and jumps."""

import dataclasses

from ..tuning import SHORTEST
from .offset import aligned
from .spectrum import Spectrum
from .sync import Lock, synchronise

STEADY = 0.004
"""A drift in symbol rates per chunk that neither the matched filter nor the estimator minds."""
_JUMP_GUARD = 48
"""Symbols that are left out on each side of a jump of the clock, whose time is known no better."""
_MOST_JUMPS = 8

Found = tuple[Spectrum, Lock]
"""A lock, and the spectrum that it fits."""


def acquire(spectrum: Spectrum, guess: float, rolloff: float, offset: bool) -> list[Found]:
    """The locks on a signal near `guess`: if Q may have an `offset` from I, without it first."""
    center = spectrum.center_near(guess, rolloff)
    if center is None:
        return []
    lock, found = synchronise(spectrum, center, rolloff), []
    # At an offset of half a symbol, the clock lines of I and Q cancel.
    if offset and (lock is None or (lock.staggered and not lock.frequency_modulated)):
        found.append(aligned(spectrum, lock.center if lock else center, rolloff))
    if lock is not None:
        found.append(_without_doppler(spectrum, lock, rolloff))
    return list(filter(None, found))


def _without_doppler(spectrum: Spectrum, lock: Lock, rolloff: float) -> Found:
    for _ in range(2):
        if abs(lock.drift) * (lock.stop - lock.start) * spectrum.symbols < STEADY:
            break
        steadied = spectrum.without_drift(lock.drift, lock.middle)
        better = synchronise(steadied, lock.center, rolloff)
        if better is None:
            break
        spectrum, lock = steadied, better
    return spectrum, lock


def between_jumps(spectrum: Spectrum, lock: Lock, rolloff: float) -> list[Lock]:
    """Locks on the stretches between the jumps of the clock."""
    locks, pending, jumps = [], [lock], 0
    while pending:
        whole = pending.pop()
        if whole.jump is None or jumps == _MOST_JUMPS:
            locks.append(whole)
            continue
        guard = min(_JUMP_GUARD / spectrum.symbols, (lock.stop - lock.start) / 16)
        spans = (whole.start, whole.jump - guard), (whole.jump + guard, whole.stop)
        spans_to_lock = [s for s in spans if (s[1] - s[0]) * spectrum.symbols >= SHORTEST]
        parts = [synchronise(spectrum, whole.center, rolloff, span) for span in spans_to_lock]
        found = [part for part in parts if part is not None]
        pending += found or [dataclasses.replace(whole, jump=None)]
        jumps += bool(found)
    return sorted(locks, key=lambda part: part.start)
