"""Whether a constant envelope is keyed with data at the symbol rate, and on how many tones.

Frequencies are in symbol rates.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._fft import phasor, power, spectrum_of
from ..clock import Clock, is_data, multiple_of
from .band import Signal, Spread
from .envelope import Envelope
from .tones import NARROW, Fit, Tones, clock_in, fitted, frames_of, frequencies_of, long_run_gain

LINE = 16.0
"""The evidence for a clock. Noise passes it at one of 40 rates less than once in 100,000."""
DECIDED = 20.0
"""The log-likelihood ratio that settles the number of levels for as long as a signal stays on."""
_PLAIN_LINE = 60.0
"""A clock this plain needs no look at more symbols, or with other tones."""
_LINE_PER_SYMBOL, _LINE_PER_SNR = 0.015, 0.0015
"""A symbol of the smoothest FSK adds twice the first to that evidence, or if it is weak, twice the
second times its Es/N0. A fainter line comes from the data's frames."""
_FIRST_LOOK = 768
"""Symbols that show the clock and the tones of all but the weakest signals."""
_FADE = 48
"""Symbols over which the gain holds."""
_BIAS = 0.6
"""A start for data that sends one tone four times as often as the other."""
_DECIDABLE = 20.0
"""From this Es/N0 up, enough decisions are right to show the pulse."""
_LEAST_EXPLAINED = 0.85
"""The tones of FSK explain 0.97 of its power, or 0.9 while its carrier drifts."""
_RIPPLED, _EXPLAINED_IF_RIPPLED = 0.04, 0.91
"""One sideband of Manchester BPSK has twice this ripple, and tones explain 0.88 of it."""
_FOUR_OF_EIGHT, _SCATTER = 0.95, 0.4
"""Four tones explain less than the first of the power of eight. Noise lowers their share of their
own power by up to the second over the Es/N0."""
_OFF_CENTER = 0.6
"""In deviations. BPSK takes the steps of MSK that lies one whole deviation from its spectrum."""
_MOST_SMOOTHED = 1.6
"""The tones' RMS deviation over the spectrum's. It is 1.3 in GMSK with a BT of 0.3, and 2 where
the tones mimic BPSK."""
_ON_AXIS, _AXIAL, _BLOCKS = 0.55, 0.3, 16
"""The square of BPSK has a line of over this amplitude, within this many RMS widths of the centre,
in so many blocks. The lines of FSK lie at its tones."""
_RIVAL = 0.7
"""The frames of DMR give lines with up to half the evidence of its clock."""
_PLIANT = 0.48
"""Tones that are blurred more than those of GMSK with a BT of 0.3 follow any smooth curve."""


class Keying(NamedTuple):
    tones: Tones
    speed: float
    """The symbol rate over the nominal one."""
    deviation: float
    """Unlike that of `tones`, right for pulses that are not Gaussian too."""
    frequencies: NDArray
    """Those of some of the symbols, in deviations from the centre."""
    lead: float
    """The log-likelihood of two levels less that of four, for as long as the signal has been on."""


def keying_of(
    signal: Signal, spread: Spread, envelope: Envelope, allowed: list[int], last: Keying | None
) -> Keying | None:
    """That of the `allowed` levels, from as few symbols as show it. `last` came just before."""
    spread = spread._replace(center=spread.center - signal.middle)
    starts = [Tones.guessed(levels, *spread) for levels in (2, 4)]
    # A name counts as evidence, but does not overrule more of it.
    earlier = last.lead if last else DECIDED * ((2 in allowed) - (4 in allowed))
    if last is not None:
        others = [s for s in starts if s.levels != last.tones.levels and abs(last.lead) < DECIDED]
        starts = [last.tones._replace(center=spread.center, delay=0), *others]
    narrow, snr = spread.rms < NARROW, envelope.power / envelope.noise
    spare = (len(signal.samples) - _FIRST_LOOK * signal.per_symbol) // 2
    for cut in (spare, 0) if spare > len(signal.samples) / 4 else (0,):
        samples = _levelled(signal, cut) / math.sqrt(envelope.power)
        if _is_antipodal(samples, signal, spread):
            return None
        clock = Clock(signal.rate, 0, 0)
        for start in starts:
            if clock.evidence < _PLAIN_LINE or not narrow:
                other = clock_in(samples, signal.per_symbol, signal.rate, start, narrow)
                clock = max(clock, other, key=lambda clock: clock.evidence)
        due = min(_LINE_PER_SNR * snr, _LINE_PER_SYMBOL) * len(samples) * signal.rate
        if clock.evidence < max(_PLAIN_LINE if cut else LINE, due):
            continue
        fits = _fits(frames_of(samples, signal.per_symbol, clock, narrow), starts, spread, snr)
        lead = earlier + fits[0].likelihood - fits[-1].likelihood
        fit = fits[0 if lead >= 0 else -1]
        decided = not cut or len(fits) == 1 or abs(lead) > DECIDED
        if (
            decided
            and fit.tones.levels in allowed
            and _explains(fit, spread, envelope)
            and _is_keyed(fit, clock)
        ):
            soft = frequencies_of(samples, signal.per_symbol, clock, fit.tones)[narrow:]
            gain = long_run_gain(soft, fit.symbols) if narrow and snr > _DECIDABLE else 1
            tones = fit.tones._replace(center=fit.tones.center + signal.middle)
            frequencies = (soft / gain).astype(np.complex64)
            return Keying(
                tones, clock.rate / signal.rate, tones.deviation * gain, frequencies, lead
            )
    return None


def _levelled(signal: Signal, cut: int) -> NDArray:
    """The samples without `cut` at each end, and without their fades."""
    size = _FADE * signal.per_symbol
    samples = signal.samples[cut : len(signal.samples) - cut]
    starts = np.arange(0, max(len(samples) - size // 2, 1), size)
    counts = np.diff(starts, append=len(samples))
    powers = np.add.reduceat(power(samples), starts) / counts
    mean = np.vdot(signal.samples, signal.samples).real / len(signal.samples)
    return samples * np.repeat(np.sqrt(mean / (powers + 1e-3 * mean)).astype("f"), counts)


def _is_antipodal(samples: NDArray, signal: Signal, spread: Spread) -> bool:
    """Whether samples of unit power keep to both ends of one axis, as BPSK does and tones cannot.

    Their square then has one line, at twice the centre. A carrier has a line of its own too.
    """
    size = min(_FADE * signal.per_symbol, len(samples))
    blocks = samples[: len(samples) // size * size].reshape(-1, size)[:_BLOCKS]
    blocks = blocks * phasor(-spread.center * signal.rate * np.arange(size))
    reach = math.ceil(_AXIAL * spread.rms * signal.rate * 2 * size)
    lines = (
        spectrum_of(blocks**n, 2 * size)[:, np.arange(-n * reach, n * reach + 1)] for n in (1, 2)
    )
    carrier, square = (4 * power(near).max(axis=1).mean() for near in lines)
    return bool(square > _ON_AXIS**2 > carrier)


def _fits(frames: NDArray, starts: list[Tones], spread: Spread, snr: float) -> list[Fit]:
    """The fit from each start, with two levels before four."""
    fits = sorted((fitted(frames, start, snr) for start in starts), key=lambda fit: fit.tones)
    if fits[0].likelihood < fits[-1].likelihood:
        more = (fitted(frames, Tones.guessed(2, *spread, bias), snr) for bias in (-_BIAS, _BIAS))
        fits[0] = max(fits[0], *more, key=lambda fit: fit.likelihood)
    return fits


def _explains(fit: Fit, spread: Spread, envelope: Envelope) -> bool:
    """Whether the tones account for the signal's power and for its spectrum."""
    tones, snr = fit.tones, envelope.power / envelope.noise
    off = (spread.center - tones.center) / tones.deviation
    rippled = envelope.ripple - 2 * envelope.ripple_std > _RIPPLED
    least = _EXPLAINED_IF_RIPPLED if rippled else _LEAST_EXPLAINED
    least = max(least, _FOUR_OF_EIGHT - _SCATTER / snr if tones.levels == 4 else 0)
    return (
        min(abs(off), abs(off - tones.bias)) < _OFF_CENTER
        and 0 < tones.rms * math.sqrt(1 - tones.bias**2) < _MOST_SMOOTHED * spread.rms
        and fit.explained > least
    )


def _is_keyed(fit: Fit, clock: Clock) -> bool:
    """Whether the symbols are data at their own rate, and no voice, sweep or tone."""
    pliant = fit.tones.levels == 4 or fit.tones.blur > _PLIANT
    if pliant and clock.rival > max(
        LINE, _RIVAL * clock.evidence
    ):  # It is one of several harmonics.
        return False
    return is_data(fit.symbols, pliant) and multiple_of(fit.symbols) == 1
