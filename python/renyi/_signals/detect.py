"""Where the signals are: boxes in time and frequency that stand above the floor.

Spectrograms of several resolutions are divided by the floor. A tile that noise alone would hardly
reach is a seed. The strongest seed grows into a box, whose cells and skirts are then taken out, so
that the next seed has to stand above those too.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, special

from .floor import Floor
from .gate import LONGEST_PAUSE
from .spectrogram import CELLS_PER_SAMPLE, Box, Spectrogram, tiled

FLOOR_MARGIN = 1.15
"""How far the floor may be underestimated without raising the false-alarm rate: 0.6 dB."""
WEAKEST = 1.4
"""The least density, over the floor's, that counts as a signal: an in-band SNR of -4 dB."""
DEEPEST_DIP = 12.0
"""A band ends where it falls this far below its mean density, 11 dB, if not at the floor."""
DEEPEST_FADE = 30.0
"""A burst ends where it falls this far below its mean power, 15 dB, if not at the floor."""
WIDEST_NOTCH = 0.035
"""As a share of the bandwidth. The unused middle subcarriers of OFDM are narrower."""
_EVIDENCE = 12.0
"""The log-likelihood ratio at which a dip is taken for the end of a signal."""
_TILES = (8, 16, 32, 64)
"""Frames and bins along the side of a seed."""
_TINY = np.float32(1e-6)


class Found(NamedTuple):
    box: Box
    level: float
    """The mean density over that of the floor."""


class _View:
    """A spectrogram, divided in place by all that is known to lie under it.

    Cells that a signal has taken are 0.
    """

    def __init__(self, spectrogram: Spectrogram, floor: Floor) -> None:
        self.grid = spectrogram
        by_frame, by_bin = floor.ceiling(spectrogram)
        self.cells = spectrogram.cells
        self.cells *= 1 / by_bin
        self.cells *= 1 / by_frame[:, None]
        self.cells += _TINY

    def within(self, box: Box) -> NDArray:
        return self.cells[self.grid.frames(box.start, box.stop), self.grid.bins(box.low, box.high)]

    def take_out(self, found: Found) -> None:
        """Divides the skirts out of the signal's frames, and clears its box."""
        (box, level), grid = found, self.grid
        frames = grid.frames(box.start - grid.hop, box.stop + grid.hop)
        rows = self.cells[frames]
        if level > 4:
            count = min(len(rows), 256)
            sides = (
                self.cells[max(frames.start - count, 0) : frames.start],
                self.cells[frames.stop :][:count],
            )
            around = [side.mean(axis=0) for side in sides if len(side) >= 8]
            rows /= 1 + _skirts(rows.mean(axis=0), around, len(rows), grid, found)
        rows[:, grid.bins(box.low - 1 / grid.size, box.high + 1 / grid.size)] = 0


def _skirts(
    profile: NDArray, around: list[NDArray], frames: int, grid: Spectrogram, found: Found
) -> NDArray[np.float32]:
    """The most that a signal's skirts add to each bin of its frames.

    `profile` is their mean spectrum, and `around` holds those of the times before and after. Skirts
    come and go with the signal, fall away from it, are alike on both sides, and are no higher than
    those of a square pulse. A neighbour rarely meets all four.
    """
    box, level = found
    width = max(box.width, 3 / grid.size)
    if around:
        lasting = np.maximum(np.max(around, axis=0) - 2, 0)
        profile = np.where(profile > 0, np.maximum(profile - 1.5 * lasting, 1), 0)
    profile = ndimage.maximum_filter1d(profile, round(width * grid.size / 3) + 2)
    profile[profile == 0] = np.inf
    # The spectrum of complex samples is a circle, so the signal is turned to its middle.
    middle = grid.bins(box.center, box.center).start
    turn = len(profile) // 2 - middle if grid.lowest else 0
    profile, middle = np.roll(profile, turn), middle + turn
    profile[middle:] = np.minimum.accumulate(profile[middle:])
    profile[:middle] = np.minimum.accumulate(profile[:middle][::-1])[::-1]
    mirror = round(2 * (box.center - grid.lowest) * grid.size) + 2 * turn - np.arange(len(profile))
    # What scatter alone adds to the highest of several bins is no skirt.
    skirt = np.minimum(profile, profile.take(mirror, mode="clip")) - 1 - 1 / math.sqrt(frames)
    # A high skirt comes in clicks, at each change of symbol, which stand well above its mean.
    skirt *= np.clip(1.5 + skirt, 1.5, min(1.5 + level / 500, 4))
    away = np.maximum(abs(np.sin(np.pi * (grid.frequencies - box.center))) / np.pi, width / 2)
    return np.clip(np.roll(skirt, -turn), 0, level * box.width * width / (3 * away) ** 2).astype(
        np.float32
    )


def detect(samples: NDArray, sizes: list[int], floor: Floor, false_alarms: float) -> list[Found]:
    """The boxes, strongest first. Noise gives `false_alarms` of them, or fewer, on average."""
    views = [_View(Spectrogram(samples, size), floor) for size in sizes]
    found: list[Found] = []
    seeds = _seeds(views, false_alarms)
    start, stop, low, high = seeds[:, :4].T
    time, frequency, open_seeds = (start + stop) / 2, (low + high) / 2, np.ones(len(seeds), bool)
    for i in range(len(seeds)):
        if not open_seeds[i]:
            continue
        *edges, threshold, index = seeds[i].tolist()
        view, seed = views[int(index)], Box(*edges)
        # A seed may hold several short signals, and grows into one at a time.
        for _ in range(_TILES[0]):
            cells = view.within(seed)
            if cells.sum() + np.count_nonzero(cells == 0) < threshold * cells.size:
                break
            grown = _grow(views, view, seed)
            if grown is None:
                break
            found.append(grown)
            for each in views:
                each.take_out(grown)
            box = grown.box
            if box.length * box.width > _TILES[-1] ** 2:  # Quicker than a look at each seed in it.
                during = (box.start <= time) & (time <= box.stop)
                open_seeds &= ~(during & (box.low <= frequency) & (frequency <= box.high))
    return found


def _seeds(views: list[_View], false_alarms: float) -> NDArray:
    """The tiles above their thresholds and their neighbours: box, threshold and view of each.

    They are in order of their power per bin, so that a comb of lines is first seen as one band.
    Those that barely pass come last, as another view may show their signals better.
    """
    seeds = [np.empty((0, 8))]
    for index, view in enumerate(views):
        grid, tiles, last = view.grid, view.cells, 1
        for side in _TILES:
            tiles, last = tiled(tiles, side // last, side // last), side
            if not tiles.size:
                break
            samples = side**2 / CELLS_PER_SAMPLE
            chance = false_alarms / (len(views) * len(_TILES) * tiles.size)
            threshold = max(FLOOR_MARGIN * special.gammainccinv(samples, chance) / samples, WEAKEST)
            if tiles.max() <= threshold:
                continue
            rows, columns = np.nonzero(
                (tiles > threshold) & (tiles == ndimage.maximum_filter(tiles, 3))
            )
            levels = tiles[rows, columns]
            times = ((side * (rows + i) + 0.5) * grid.hop for i in (0, 1))
            edges = (grid.lowest + (side * (columns + i) - 0.5) / grid.size for i in (0, 1))
            ranks = (levels - 1) / grid.size, levels > 1.5 * threshold
            seeds.append(np.stack(np.broadcast_arrays(*times, *edges, threshold, index, *ranks), 1))
    table = np.concatenate(seeds)
    return table[np.lexsort(table[:, 6:].T)[::-1], :6]


def _grow(views: list[_View], view: _View, box: Box) -> Found | None:
    """Finds the band during the box's time, then the time within that band, until both hold."""
    seen: set[Box] = set()
    level = 0.0
    while box not in seen and len(seen) < 100:
        seen.add(box)
        band = _band(view, box)
        if band is None:
            return None
        # The quickest view that resolves the band, and then the finest that the time allows.
        view = next((v for v in views if v.grid.size * band.width >= 3.5), views[-1])
        timed = _time(view, band)
        if timed is None:
            return None
        box, level = timed
        fits = [v for v in views if v.grid.size <= min(box.length / 4, 96 / box.width)]
        view = fits[-1] if fits else views[0]
    return Found(box, level)


def _band(view: _View, box: Box) -> Box | None:
    grid = view.grid
    reach = box.width + 8 / grid.size
    near, own = grid.bins(box.low - reach, box.high + reach), grid.bins(box.low, box.high)
    cells = view.cells[grid.frames(box.start, box.stop), near]
    run = _run(
        cells,
        own.start - near.start,
        own.stop - near.start,
        WIDEST_NOTCH * box.width * grid.size,
        DEEPEST_DIP,
    )
    if run is None:
        return None
    return Box(box.start, box.stop, *(grid.frequency(near.start + edge) for edge in run[:2]))


def _time(view: _View, box: Box) -> Found | None:
    grid = view.grid
    pause = min(LONGEST_PAUSE / box.width, box.length / 2)
    reach = 3 * box.length + 4 * grid.size
    near, own = grid.frames(box.start - reach, box.stop + reach), grid.frames(box.start, box.stop)
    cells = view.cells[near, grid.bins(box.low, box.high)].T
    run = _run(cells, own.start - near.start, own.stop - near.start, pause / grid.hop, DEEPEST_FADE)
    if run is None:
        return None
    first, last, level = run
    start, stop = grid.time(near.start + first), grid.time(near.start + last)
    # So near the ends of the samples, a dip is no evidence that the signal has ended.
    start, stop = (
        start * (start > pause / 2),
        stop if stop < grid.length - pause / 2 else grid.length,
    )
    return Found(box._replace(start=start, stop=stop), level)


def _run(
    cells: NDArray, first: int, last: int, gap: float, depth: float
) -> tuple[int, int, float] | None:
    """The columns about the peak of those from `first` to `last` that share their level.

    This is Page's test: the log-likelihood ratio of that level against the floor is summed
    outwards, and an end is where the sum peaks before it falls for good. A `gap` of fewer columns
    is no end, and a level `depth` times lower counts as the floor.
    Returns both ends and the level between them.
    """
    sums, counts = cells.sum(axis=0, dtype=float), np.count_nonzero(cells, axis=0)
    level = sums[first:last].sum() / max(counts[first:last].sum(), 1)
    if level < (1 + WEAKEST) / 2:
        return None
    slope = (1 - 1 / level) / CELLS_PER_SAMPLE
    middle = max(math.log(level) / (1 - 1 / level), level / depth)
    ratios = slope * (sums - middle * counts)
    fall = max(_EVIDENCE, gap * slope * (middle - 1) * len(cells))
    # The start is the end of the stretch that gains most, so that no lone spike is picked.
    total = np.cumsum(np.concatenate([[0], ratios[first:last]]))
    stop = int((total - np.minimum.accumulate(total)).argmax())
    if stop == 0:
        return None
    start = int(total[:stop].argmin())
    peak = first + start + int(ratios[first + start : first + stop].argmax())

    def extent(outwards: NDArray) -> int:
        total = np.cumsum(np.concatenate([[0], outwards]))
        ended = np.maximum.accumulate(total) - total > fall
        return int(total[: ended.argmax() if ended.any() else None].argmax())

    first, last = peak - extent(ratios[:peak][::-1]), peak + 1 + extent(ratios[peak + 1 :])
    return first, last, sums[first:last].sum() / counts[first:last].sum()
