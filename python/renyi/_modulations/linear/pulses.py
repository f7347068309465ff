"""Pulses that no root raised cosine matches, and channels with echoes: the best linear filter.

The equaliser takes the matched filter's symbols, and those of the bands at whole symbol rates
beside it. The data repeats in each of those bands, so together they can match any pulse.
"""

import dataclasses
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._equaliser import (
    SYMBOLS_PER_TAP,
    Equaliser,
    Fitter,
    Stream,
    Symbols,
    filtered,
    response,
)
from ..._fft import power
from ..._units import DB
from .spectrum import Spectrum
from .sync import Lock, matched_symbols

_SPANS = (16, 4, 1, 1, 1, 1, 1, 1, 1)
"""Of the taps of each band, from the middle out. Beyond these a square pulse has 0.05 dB."""
TRAINING = 8192
"""The most symbols that the taps are fitted to."""
_SIDELOBE = 12
"""Noise passes for a sidelobe with a chance of about exp(-_SIDELOBE)."""
_LEAST_SIDELOBE = 0.005
"""Of the power. A square pulse has 0.04 in the first pair."""


def has_sidelobes(spectrum: Spectrum, lock: Lock) -> bool:
    """Whether the band beyond any root raised cosine's repeats the data, one symbol rate away."""
    if spectrum.ratio < 3:
        return False
    middle, shift = round(lock.center * spectrum.symbols), round(lock.cycles)
    near, count = round(0.1 * shift), shift // 2
    evidence = share = 0.0
    for first, away in ((middle + near, shift), (middle - near - count, -shift)):
        inner, outer = spectrum.band(first, count), spectrum.band(first + away, count)
        shared, own = (
            abs(complex(np.vdot(inner, outer))) ** 2,
            float(np.vdot(inner, inner).real) + 1e-30,
        )
        evidence += count * shared / own / (float(np.vdot(outer, outer).real) + 1e-30)
        share += shared / own / own / 2
    return evidence * spectrum.filled > _SIDELOBE and share > _LEAST_SIDELOBE


def streams_of(
    spectrum: Spectrum, locks: Sequence[Lock], symbols: Symbols, wide: bool
) -> list[Stream]:
    """The equaliser's input: `symbols` first, and no more taps than their number supports."""

    def band(of: Spectrum, away: int) -> Symbols:
        moved = (
            dataclasses.replace(
                lock, center=lock.center + away, rolloff=1 if away else lock.rolloff
            )
            for lock in locks
        )
        return np.concatenate([matched_symbols(of, lock)[1] for lock in moved])

    reach = min(math.ceil((spectrum.ratio - 1) / 2), len(_SPANS) - 1) if wide else 1
    wanted = [(spectrum, sign * k, _SPANS[k]) for k in range(1, reach + 1) for sign in (1, -1)]
    if spectrum.mirror is not None:
        wanted[2:2] = [(spectrum.mirror, k, _SPANS[abs(k) + 1]) for k in (0, 1, -1)]
    spare = len(symbols) // SYMBOLS_PER_TAP
    shrink = min(spare / (2 * _SPANS[0] + 4 * _SPANS[1] + 3), 1)
    streams = [Stream(symbols, int(_SPANS[0] * shrink))]
    for of, away, span in wanted:
        span = max(int(span * shrink), 1)
        if sum(2 * stream.span + 1 for stream in streams) + 2 * span + 1 <= max(spare, 13):
            streams.append(Stream(band(of, away), span))
    return streams


class Filtered(NamedTuple):
    symbols: Symbols
    """At the signal's own power."""
    optimism_db: float = 0.0
    enhancement_db: float = 0.0
    """How much the filter has raised the noise to undo the ISI."""
    unfiltered_db: float = -math.inf
    """Es/N0 without that rise."""

    def noise_alone_db(self, snr_db: float) -> float:
        """Es/N0 of a window that reads `snr_db`, for C/N0."""
        return min(max(snr_db, self.unfiltered_db), snr_db + self.enhancement_db)


def best_filtered(streams: Sequence[Stream], fitter: Fitter) -> Filtered | None:
    """The symbols after the best linear filter, or None if none shows."""
    count = len(streams[0].values)
    first = max(count - TRAINING, 0) // 2
    training = [Stream(values[first : first + TRAINING], span) for values, span in streams]
    found = Equaliser(training, fitter).best()
    if found is None:
        return None
    symbols = found.symbols if count <= TRAINING else filtered(streams, found.taps)
    taps, noise = response(training[0], found.fit)
    snr = 10 ** (found.snr_db / 10)
    # The matched filter misses what a wide pulse has beyond its band.
    signal = max(float(power(taps).sum()), snr * noise)
    return Filtered(
        symbols * np.float32(math.sqrt(signal / found.fit.result.signal_power)),
        found.optimism_db * (2 * min(TRAINING / count, 1) - 1),  # Elsewhere the taps' noise costs.
        DB * math.log(signal / noise / snr),
        DB * math.log(signal / noise),
    )
