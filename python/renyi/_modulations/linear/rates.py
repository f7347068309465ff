"""The symbol rates that a band may have, if its modulation is linear."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ..._fft import fast_length, power, samples_of, spectrum_of
from ..._signals.spectrogram import Box
from ..family import Guess
from ..tuning import GUARD, SHORTEST
from .spectrum import Spectrum, cell_levels, contrast, peak_offset, without_tones

_OCCUPIED = 1.17
"""The occupied bandwidth of a root raised cosine with a roll-off of 0.35, in symbol rates."""
_LINE = 18
"""A line is this many times the median beside it: noise passes once in 2^18 bins."""


def guesses(samples: NDArray, box: Box) -> Iterator[list[Guess]]:
    """The lines of the whole band or its main lobe, and then those of the humps within it."""
    spectrum = Spectrum(samples, 1)
    # The sidelobes of square pulses make a band that is up to 20 symbol rates wide.
    whole, lobe = (box.center, box.width / _OCCUPIED), main_lobe(spectrum, box)
    bands = [whole] if lobe is None else [lobe, whole] if lobe[1] < whole[1] / 2 else [whole, lobe]
    yield _lines(spectrum, *bands[0])
    for band in [*_humps(spectrum, box), *bands[1:]]:
        yield _lines(spectrum, *band)
    for rate, center in (guess for band in bands for guess in _offset_lines(spectrum, *band)):
        # BPSK whose band an echo has made lopsided is also OQPSK at half the rate.
        yield [Guess(2 * rate, center + side * rate / 2) for side in (1, -1)]
        yield [Guess(rate, center)]


def main_lobe(spectrum: Spectrum, box: Box) -> tuple[float, float] | None:
    """The centre and the width of the band's peak, at half its height above the floor."""
    cells = min(round(256 / box.width), len(spectrum.bins) // 16)
    if cells < 8:
        return None
    levels = without_tones(cell_levels(spectrum.bins, cells))
    first = math.floor(box.low * cells)
    levels = levels.take(np.arange(first, math.ceil(box.high * cells)), mode="wrap")
    if len(levels) < 4:
        return None
    # The cells above half of the mean of those above it: a few rounds settle that level.
    floor, level = levels.min(), levels.max()
    for _ in range(4):
        high = np.flatnonzero(levels >= (level + floor) / 2)
        level = levels[high].mean()
    return (first + float(np.median(high)) + 0.5) / cells, len(high) / cells


def _offset_lines(spectrum: Spectrum, center: float, width: float) -> list[Guess]:
    """The rate of OQPSK, whose square has a line from each edge of the band."""
    count = len(spectrum.bins)
    if width * count < SHORTEST:
        return []
    span = round(min(0.75 * width, 0.3) * count)
    size, found = fast_length(2 * span), []
    for side in (0.5, -0.5):
        first = round((center + side * width) * count) - span // 2
        lines = power(
            spectrum_of(np.square(samples_of(spectrum.band(first, span), size)), 2 * size)
        )
        near = lines[span // 2 : 7 * span // 2]
        best = int(near[1:-1].argmax()) + 1
        if not near[best] > _LINE * np.median(near[max(best - 256, 0) : best + 256]):
            return []
        peak = span // 2 + best + peak_offset(*np.sqrt(near[best - 1 : best + 2]))
        found.append((first + peak / 4) / count)
    return [Guess(found[0] - found[1], sum(found) / 2)] if found[0] > found[1] else []


def _humps(spectrum: Spectrum, box: Box, most: int = 2) -> list[tuple[float, float]]:
    """The centres and widths of the strongest bands in a box, which distortion may have widened."""
    count, found = len(spectrum.bins), []
    width = min(box.width, 0.75)
    cells, levels = 0, np.empty(0)
    while width * count > SHORTEST + 2 * GUARD and width > box.width / 8:
        if width * cells < 24:
            cells = min(round(64 / width), count)
            levels = without_tones(cell_levels(spectrum.bins, cells))
            frequency = ((np.arange(cells) + 0.5) / cells + 0.5) % 1 - 0.5
        inside, flank = contrast(levels, width * cells)
        noise = flank / math.sqrt(width * count)
        excess = np.where(inside > flank + 8 * noise, (inside - flank) * width**0.5, 0)
        excess[(frequency < box.low) | (frequency > box.high)] = 0
        if excess.max() > 0:
            found.append((excess.max(), float(frequency[excess.argmax()]), width))
        width /= 1.2
    bands: list[tuple[float, float]] = []
    for _, center, width in sorted(found, reverse=True):
        if not any(abs(center - c) < w / 4 and 0.7 < width / w < 1.5 for c, w in bands):
            bands.append((center, width))
    return bands[:most]


def _lines(spectrum: Spectrum, center: float, width: float, most: int = 3) -> list[Guess]:
    """The highest lines of the band's squared envelope near its width. Repeated data adds some."""
    count = len(spectrum.bins)
    if width * count < SHORTEST:
        return []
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
    inside = heights[1:-1]
    peaks = np.flatnonzero((inside > _LINE) & (inside >= heights[:-2]) & (inside > heights[2:])) + 1
    rates: list[float] = []
    for best in peaks[np.argsort(-lines[peaks])][: 8 * most]:
        peak = best + peak_offset(*np.sqrt(lines[best - 1 : best + 2]))
        rate = ((first + peak) / 2 + half + inner) / count
        if all(abs(rate / other - 1) > 0.02 for other in rates):  # Not a side lobe.
            rates.append(rate)
    return [Guess(rate, center) for rate in rates[:most]]
