"""The noise floor of a chunk: a shape in frequency, times a gain in time."""

import functools
import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from .._arrays import mirrored_median
from .._fft import power
from .baseline import Baseline, baseline
from .passbands import (
    STOPBAND,
    Passband,
    apart,
    has_cliffs,
    is_gaussian,
    passbands_of,
    stopband_of,
    while_on,
)
from .quiet import between_bursts, quiet_level
from .spectrogram import CELLS_PER_SAMPLE, Box, Spectrogram, tiled
from .structure import is_ofdm

_DYNAMIC_RANGE = 1e-11
"""Single-precision transforms show nothing further below the strongest cell."""
_DROPOUT = 1e-5
"""A frame with this share of the power of the quieter ones is silence, and not the floor."""
_OUTLIER = 8
"""A pair of bins of noise passes this many times its mean once in 40,000."""
_PAIR = 1.29
"""The independent samples in two neighbouring bins of one frame."""
_GAIN_FRAMES, _GAIN_BINS = 4, 12
"""The tiles that the gain is read from."""


@dataclass(frozen=True)
class Floor:
    frequencies: NDArray
    density: NDArray
    """Noise power per cycle per sample, at a gain of 1."""
    samples: NDArray
    """The independent samples behind each density."""
    stopband: NDArray
    """The density below which a frequency is outside the passband. Nothing lower is a signal."""
    passbands: list[Passband]
    """Those that end well within the sampled band."""
    gain: NDArray
    """What the receiver's AGC does to the floor, in consecutive blocks."""
    block: int
    """Samples per block."""
    gain_variance: float
    """Relative, of one block."""
    live: NDArray
    """The frames that are not silent, of which each block has `_GAIN_FRAMES`."""

    def at(self, frequencies: NDArray) -> NDArray:
        return np.interp(frequencies, self.frequencies, self.density)

    def within(self, low: float, high: float) -> float:
        """The mean density in a band."""
        return float(self.at(np.linspace(low, high, 64)).mean())

    def gain_during(self, start: float, stop: float) -> NDArray:
        first = min(max(int(start // self.block), 0), len(self.gain) - 1)
        return self.gain[first : max(math.ceil(stop / self.block), first + 1)]

    def step_at(self, time: float) -> float:
        """The gain soon after a time, over that shortly before it."""
        before, after = (self.gain_during(t, t)[0] for t in time + self.block * np.array([-2, 2]))
        return float(after / before)

    def is_hidden_by(self, box: Box) -> bool:
        """Whether a signal and its skirts leave little of the passband to show the gain."""
        return 3 * box.width > (self.density > 10 * self.stopband).sum() * self.spacing

    @functools.cached_property
    def usual(self) -> float:
        """The median density of the passband."""
        return float(
            np.median(self.density[self.density >= min(self.stopband.min(), self.density.max())])
        )

    @functools.cached_property
    def usual_gain(self) -> float:
        return float(np.median(self.gain))

    @property
    def spacing(self) -> float:
        return self.frequencies[1] - self.frequencies[0]

    def depth_under(self, passband: Passband) -> float:
        """The floor there over the passband's own, which is far below 1 if that is off at times."""
        under = self.at(np.linspace(passband.low, passband.high, 9)) * self.gain.min()
        return float(np.median(under) / passband.density)

    def sounding(self, samples: NDArray) -> tuple[int, int]:
        """The start and the stop of what lies between the silences at the ends of the samples."""
        hop = self.block // _GAIN_FRAMES

        def onset(x: NDArray, live: int) -> int:
            first = max(live - self.block, 0)
            powers = power(x[first : live + 2 * hop].copy())
            return first + int((powers > STOPBAND**1.5 * powers[-2 * hop :].mean()).argmax())

        after = len(samples) - (int(self.live[-1]) + 2) * hop
        return onset(samples, int(self.live[0]) * hop), len(samples) - onset(samples[::-1], after)

    def without(self, samples: NDArray, boxes: list[Box]) -> "Floor":
        """The floor once the bursts are known: the mean of all the times that they leave free."""
        if all(box.length == len(samples) for box in boxes):
            return self
        grid = Spectrogram(samples, 2 * self.block // _GAIN_FRAMES)
        gain = self.gain.take(np.arange(len(grid.cells)) // _GAIN_FRAMES, mode="clip")
        cells = tiled(grid.cells, 1, 2)
        cells /= np.outer(gain, self.density).astype(np.float32)
        free = (cells < _OUTLIER) & np.isin(np.arange(len(cells)), self.live)[:, None]
        for box in boxes:
            time, band = grid.hop + 8 / box.width, box.width + 4 / grid.size
            bins = grid.bins(box.low - band, box.high + band)
            free[
                grid.frames(box.start - time, box.stop + time), bins.start // 2 : bins.stop // 2
            ] = 0
        count, sums = free.sum(axis=0), (cells * free).sum(axis=0, dtype=float)
        # Under a spur or a carrier that is no signal of its own, the floor stays as it was drawn.
        means = self.density * np.where(count >= 8, sums / np.maximum(count, 1), 1)
        # A running median leaves out spurs, and keeps the passband's edges as steep as they are.
        shape = ndimage.median_filter(means, 7, mode="nearest")
        better = (count >= 8) & (means < shape * (1.1 + 3 / np.sqrt(np.maximum(count, 1))))
        weights = count * 1.0 * better
        ratio, near = (ndimage.uniform_filter1d(a, 7) for a in (means / shape * weights, weights))
        density = np.where(
            better, shape * ratio / np.maximum(near, 1e-9), np.minimum(shape, self.density)
        )
        evidence = count * 2 / CELLS_PER_SAMPLE
        return replace(self, density=density, samples=np.where(better, evidence, self.samples))

    def ceiling(self, spectrogram: Spectrogram) -> tuple[NDArray, NDArray]:
        """The most that noise averages in a spectrogram: a factor per frame, and one per bin.

        It errs upwards at a step of the gain, on a steep slope, and outside the passband.
        """
        density = np.maximum(_above_steps(self.density), self.stopband)
        # Down the passband's edges, the skirts of signals inside it would stand out.
        nearby = ndimage.maximum_filter1d(self.density, len(density) // 6 + 1)
        density = np.where(density < nearby / 4, np.maximum(density, nearby), density)
        spread = (
            0.58 / spectrogram.size / self.spacing
        )  # The RMS width of a Hann window's response.
        if spread > 0.3:
            mode = "wrap" if spectrogram.lowest else "reflect"
            density = ndimage.gaussian_filter1d(density, spread, mode=mode)
        gain = ndimage.uniform_filter1d(_above_steps(self.gain), spectrogram.size // self.block | 1)
        blocks = (np.arange(len(spectrogram.cells)) + 1) * spectrogram.hop // self.block
        by_bin = np.interp(spectrogram.frequencies, self.frequencies, density)
        return gain.take(blocks, mode="clip").astype(np.float32), by_bin.astype(np.float32)


def _above_steps(levels: NDArray) -> NDArray:
    highest = ndimage.maximum_filter1d(levels, 3)
    return np.where(highest > 1.25 * levels, highest, levels)


def noise_floor(samples: NDArray, expected: float = 0) -> Floor | None:
    """The floor of finite samples of about unit scale, or None if they are all but silent.

    Bursts are left out by taking each frequency's quiet times, and carriers by their shape.
    Times far below an `expected` density are silence.
    """
    # As many bins as frames, since a signal is as likely to be short as narrow.
    spectrogram = Spectrogram(samples, 2 ** round(math.log2(2 * math.sqrt(len(samples)))))
    totals = spectrogram.cells.sum(axis=1)
    least = _DROPOUT * np.quantile(totals, 0.15), STOPBAND * expected * spectrogram.cells.shape[1]
    live = totals > max(_DYNAMIC_RANGE * totals.max(), *least)
    live = np.flatnonzero(ndimage.minimum_filter1d(live, 5))  # Frames at its ends are part silent.
    if len(live) < _GAIN_FRAMES:
        return None
    cells = spectrogram.cells[live]
    cells += np.float32(_DYNAMIC_RANGE) * cells.max()
    frequencies = spectrogram.frequencies[::2] + 0.5 / spectrogram.size

    rows = min(max(len(cells) // 24, 12), len(cells))

    def under(level: NDArray, scatter: float, tiles: NDArray, rows: int) -> Baseline:
        def is_noise(mask: NDArray) -> bool:
            if not mask.any():
                return False
            loudness = np.median(tiles[:, mask] / level[mask], axis=1)
            # Tiles next to those in which the band is off are partly off.
            on = np.flatnonzero(ndimage.minimum_filter1d(loudness, 3) > 0.02)
            quietest = on[np.argsort(loudness[on])[: max(len(on) // 12 + 1, 64 // rows)]]
            # Where a signal is nearly always on, even some of those hold it.
            quietest = quietest[loudness[quietest] <= 2 * loudness[quietest[:1]]]
            frames = (quietest[:, None] * rows + np.arange(0, rows, 2)).ravel()[:64]
            if not is_gaussian(samples, spectrogram, live[frames], np.repeat(mask, 2)):
                return False
            low, high = frequencies[mask][[0, -1]] + np.array([-1, 1]) / spectrogram.size
            return not is_ofdm(samples, low, high)

        return baseline(level, scatter, is_noise)

    def shape(cells: NDArray) -> tuple[Baseline, NDArray]:
        tiles = tiled(cells, rows, 2)
        level, count = quiet_level(tiles, rows * _PAIR)
        brief, frames = between_bursts(cells)
        lower = brief * (1 + 2 / np.sqrt(frames)) < level
        level, evidence = np.where(lower, brief, level), np.where(lower, frames, count * rows)
        return under(level, 1 / math.sqrt(_PAIR * np.median(evidence)), tiles, rows), evidence

    first, _ = shape(cells)
    gain, _ = _gain(cells, first)
    blocks = np.minimum(np.arange(len(cells)) // _GAIN_FRAMES, len(gain) - 1)
    floor, evidence = shape(cells / gain[blocks, None].astype(np.float32))
    gain, variance = _gain(cells, floor)
    passbands = passbands_of(frequencies, floor, float(gain.min()), steady=True)
    tiles = tiled(cells, min(rows, 12), 2)
    if (switched := while_on(tiles, first.level)) is not None:
        on = under(switched, 1 / math.sqrt(_PAIR * 12), tiles, min(rows, 12))
        found = passbands_of(frequencies, on, 1, steady=False)
        passbands += [band for band in found if has_cliffs(band, frequencies, tiles)]
    # Silence takes the gain of the next frame that has one.
    frames = np.searchsorted(live, np.arange(_GAIN_FRAMES // 2, len(totals), _GAIN_FRAMES))
    return Floor(
        frequencies,
        floor.level,
        evidence * floor.support * 2 / CELLS_PER_SAMPLE,
        stopband_of(floor),
        apart(passbands),
        gain.take(frames // _GAIN_FRAMES, mode="clip"),
        _GAIN_FRAMES * spectrogram.hop,
        variance,
        live,
    )


def _gain(cells: NDArray, floor: Baseline) -> tuple[NDArray, float]:
    """The level of the quiet part of the passband in each block, and its relative variance."""
    inside = floor.level > 10 * stopband_of(floor)
    open_cells = inside & (floor.support == 1)
    bins = np.flatnonzero(np.repeat(open_cells if open_cells.sum() >= 16 else inside, 2))
    strips = tiled(cells, _GAIN_FRAMES, 1)[:, bins] / floor.level[bins // 2].astype(np.float32)
    width = min(_GAIN_BINS, len(bins))
    per_tile = _GAIN_FRAMES * width / (CELLS_PER_SAMPLE - 1 / width)
    gain, count = quiet_level(tiled(strips, 1, width).T, per_tile)
    variance = 1 / (per_tile * np.median(count))
    # Where a signal or its skirts hide most of the floor, what is left is only a bound.
    seen = count >= np.quantile(count, 0.9) * 0.6
    between = np.exp(np.interp(np.arange(len(gain)), np.flatnonzero(seen), np.log(gain[seen])))
    gain = np.where(seen, gain, np.minimum(mirrored_median(gain, 3), between))
    # Most receivers hold their gain, so a block keeps the usual one unless it is plainly off.
    usual = np.median(gain)
    smooth = mirrored_median(gain, 9)
    smooth[abs(np.log(smooth / usual)) < 1.5 * math.sqrt(variance)] = usual
    return np.where(abs(np.log(gain / smooth)) < 4 * math.sqrt(variance), smooth, gain), variance
