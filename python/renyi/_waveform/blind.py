"""The search for a signal whose symbol rate is not known."""

import dataclasses
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._snr.fields import Cause, Status
from .._snr.result import READINGS
from .fft import fast_length, samples_of, spectrum_of
from .receiver import Receiver
from .result import FrontCause, WaveformResult, unread
from .spectrum import Spectrum, cell_levels, contrast, peak_offset, power, without_tones
from .tuning import CHUNK, GUARD, SHORTEST, Tuning

SEGMENT = 2**22
"""The most samples that are searched at once."""


def find_signal(samples: NDArray, constellation: Any, tuning: Tuning) -> WaveformResult:
    """A reading of the strongest signal that fits `tuning`, or why there is none.

    `is_found` tells which.
    """
    failure = unread(Status.NO_SIGNAL, FrontCause.NO_BAND)
    for piece in _pieces(samples):
        spectrum = Spectrum(piece, 1)
        for center, width, clear in _bands(spectrum, tuning):
            rate, causes = _rate(spectrum, center, width), set()
            if rate is not None and rate * tuning.least_ratio < 1:
                for result in _readings(piece, constellation, tuning, center, rate):
                    if is_found(result):
                        return result
                    causes.add(result.cause)
            if FrontCause.FSK in causes:
                failure = unread(Status.MISMATCH, FrontCause.FSK)
            elif clear and failure.cause is not FrontCause.FSK:
                failure = unread(Status.MISMATCH, FrontCause.NO_RATE)
    return failure


def is_found(result: WaveformResult) -> bool:
    """Whether the symbol rate and centre hold, even if the constellation does not."""
    if result.status is Status.MISMATCH:
        return isinstance(result.cause, Cause)  # The front end has no objection of its own.
    return result.status in READINGS


def _pieces(samples: NDArray) -> Iterator[NDArray]:
    """Pieces of middling length, then short ones for bursts, then long ones for slow signals."""
    for first in range(0, len(samples), SEGMENT):
        segment = samples[first : first + SEGMENT]
        counts = [math.ceil(len(segment) / length) for length in (2**17, 2**14, 2**20, SEGMENT)]
        for count in dict.fromkeys(counts):
            pieces = np.array_split(segment, count)
            if count > 32:  # A burst that the longer pieces missed is among the strongest.
                with np.errstate(all="ignore"):
                    pieces = sorted(pieces, key=lambda p: -np.nan_to_num(power(p).sum()))[:8]
            for piece in pieces:
                if len(piece) > SHORTEST + 2 * GUARD and np.isfinite(piece.view(np.float32)).all():
                    yield piece


def _bands(spectrum: Spectrum, tuning: Tuning, most: int = 4) -> list[tuple[float, float, bool]]:
    """The strongest bands: centre and width in cycles per sample, and whether beyond doubt."""
    count, found = len(spectrum.bins), []
    width = 1 / tuning.least_ratio
    cells, levels = 0, np.empty(0)
    while width * count > SHORTEST + 2 * GUARD:
        if width * cells < 24:
            cells = min(round(64 / width), count)
            levels = without_tones(cell_levels(spectrum.bins, cells))
            frequency = ((np.arange(cells) + 0.5) / cells + 0.5) % 1 - 0.5
        inside, flank = contrast(levels, width * cells)
        noise = flank / math.sqrt(width * count)
        excess = np.where(inside > flank + 8 * noise, (inside - flank) * width**0.5, 0)
        if tuning.center is not None or tuning.search_width is not None:
            away = abs((frequency - (tuning.center or 0) / tuning.sample_rate + 0.5) % 1 - 0.5)
            excess[away > 0.35 * width + (tuning.search_width or 0) / tuning.sample_rate] = 0
        for _ in range(most):
            best = excess.argmax()
            if excess[best] <= 0:
                break
            clear = inside[best] > 1.3 * flank[best] + 20 * noise[best]
            found.append((excess[best], float(frequency[best]), width, bool(clear)))
            excess[abs((frequency - frequency[best] + 0.5) % 1 - 0.5) < width] = 0
        width /= 1.2
    bands: list[tuple[float, float, bool]] = []
    for _, center, width, clear in sorted(found, reverse=True):
        if not any(abs(center - c) < w / 4 and 0.7 < width / w < 1.5 for c, w, _ in bands):
            bands.append((center, width, clear))
    return bands[:most]


def _rate(spectrum: Spectrum, center: float, width: float) -> float | None:
    """The line of the band's squared envelope near its width, in cycles per sample."""
    count = len(spectrum.bins)
    half, middle = round(min(width, 0.5) * count), round(center * count)
    # The squared envelope's spectrum is the autocorrelation of the signal's. Only the edges share
    # data, so the middle, which would add noise, is left out.
    inner = round(0.2 * width * count)
    span = half - inner
    size = fast_length(2 * span)
    upper = samples_of(spectrum.band(middle + inner, span), size)
    lower = samples_of(spectrum.band(middle - half, span), size)
    # Zero padding halves the bins, lest the line fall between two.
    lines = power(spectrum_of(upper * lower.conj(), 2 * size))
    first, last = (2 * (round(share * width * count) - half - inner) for share in (0.65, 1.45))
    lines = lines.take(np.arange(first, first + (last - first) // 128 * 128), mode="wrap")
    floor = np.median(lines.reshape(-1, 128), axis=1) + 1e-4 * lines.mean() + 1e-36
    heights = (lines.reshape(-1, 128) / floor[:, None]).ravel()
    best = int(heights.argmax())
    if heights[best] < 18 or not 0 < best < len(lines) - 1:
        return None
    peak = best + peak_offset(*np.sqrt(lines[best - 1 : best + 2]))
    return ((first + peak) / 2 + half + inner) / count


def _readings(
    piece: NDArray, constellation: Any, tuning: Tuning, center: float, rate: float
) -> Iterator[WaveformResult]:
    """What the front end itself makes of a candidate, chunk by chunk."""
    chunks = np.array_split(piece, max(1, round(len(piece) * rate / CHUNK)))
    candidate = dataclasses.replace(
        tuning,
        symbol_rate=rate * tuning.sample_rate,
        center=(abs(center) if tuning.real else center) * tuning.sample_rate,
        search_width=None,
        window=max(round(len(chunks[0]) * rate), SHORTEST),
    )
    receiver = Receiver(constellation, candidate)
    for chunk in chunks:
        yield receiver.read(chunk)[0].result
