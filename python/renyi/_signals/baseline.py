"""What lies under a steady spectrum: the carriers are taken off, and the passbands are left.

A carrier and a receiver's passband are both humps. A carrier has an edge on each side that lands
on the floor. A passband holds noise, and it is either most of the band or ends in cliffs.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from .._units import DB

RIPPLE_DB = 3.0
"""A steady hump lower than this is ripple of the receiver's filters."""
EDGE_DB = 0.8
"""A carrier's edge falls by at least this within an eighth of its width. A tilt does not."""
CLIFF_DB = 20.0
"""A passband's edge falls by this within a quarter of its width, as no signal's skirt does..."""
STOPBAND_DB = 35.0
"""...and by this in all."""
WIDEST_NOISE = 0.6
"""A hump of noise over more than this share of the band is the passband, however it ends."""
FURTHEST_SKIRT = 16
"""In widths of a hump: the floor is read no further from it."""
_NARROWEST = 4
"""Cells. A narrower hump is a tone, however steep its sides are."""
_NOTCHED = 0.8
"""Noise at one level over this share of the band is the passband, even if a notch divides it."""
_STEEPEST_DB = 12.0
"""The most that a floor tilts across the band."""
_SHARES = (1 / 64, 1 / 24, 1 / 10, 1 / 5, 0.35, 0.5, 0.7, 0.9)
"""The widths at which humps are sought, as shares of the band."""


class Baseline(NamedTuple):
    level: NDArray
    """The floor in each cell."""
    support: NDArray
    """How many cells' worth of evidence each has: 1 in the open, and less under a carrier."""
    passbands: list[slice]


class _Flank(NamedTuple):
    foot: int
    """The cells from the hump's top to where its edge lands."""
    level_db: float
    cells: int
    """How many showed that level; 0 where the edge runs off the band."""
    steepest_db: float
    """The largest fall within an eighth of the hump's width."""
    beyond_db: float
    """The median of all that lies on this side."""


def baseline(spectrum: NDArray, scatter: float, is_noise: Callable[[NDArray], bool]) -> Baseline:
    """The floor under a spectrum whose cells have a relative standard error of `scatter`.

    `is_noise` says whether the samples are Gaussian in the cells of a mask.
    """
    level = DB * np.log(spectrum)
    tilt = _tilt(level)
    level -= tilt
    count, scatter_db = len(level), DB * scatter
    support = np.ones(count)
    passbands: list[slice] = []
    least = max(RIPPLE_DB, 4 * scatter_db)
    for share in _SHARES:
        smooth = ndimage.median_filter(level, 3, mode="nearest")
        size = max(5, round(share * count)) | 1
        # The opening is the highest that a level bar of this size can be pushed from below.
        lowest = ndimage.minimum_filter1d(smooth, size, mode="nearest")
        lowest[: size // 2] = lowest[count - size // 2 :] = -np.inf
        rise = np.maximum(level, smooth) - ndimage.maximum_filter1d(lowest, size, mode="nearest")
        for (hump,) in ndimage.find_objects(ndimage.label(rise > least)[0]):
            top = _top(level, hump)
            left, right = (_flank(level, support, top, way, scatter_db) for way in (-1, 1))
            seen = [flank for flank in (left, right) if flank.cells]
            whole = slice(top.start - left.foot, top.stop + right.foot)
            if not seen or _meets(top, passbands):
                continue
            height = level[top].mean() - max(flank.level_db for flank in seen)
            steepest = min(flank.steepest_db for flank in seen)
            if height < least or steepest < EDGE_DB:
                continue
            if len(seen) == 1 and level[hump].argmax() + hump.start in (0, count - 1):
                continue  # Noise that rises towards the band's end, as flicker noise does.
            if _is_passband(level, support, top, whole, seen, is_noise):
                passbands.append(_island(level, top, whole))
                continue
            ends = [flank.level_db for flank in seen]
            # Beside the passband's edge, one side lands on the slope that leads out of it. That
            # needs more evidence where the higher side shows only a narrow valley.
            valley = max(seen, key=lambda flank: flank.level_db).cells <= 2
            slope_db = _STEEPEST_DB * (whole.stop - whole.start) / count
            if abs(ends[0] - ends[-1]) > (1 + valley) * RIPPLE_DB + slope_db:
                ends = [max(ends)]
            if len(ends) == 1 and _is_step(level, support, top, height, is_noise):
                continue
            chord = np.linspace(ends[0], ends[-1], whole.stop - whole.start)
            # What is higher than this hump is judged in its own turn.
            own = (level[whole] > chord - least) & (level[whole] <= level[top].max())
            level[whole][own] = chord[own]
            support[whole][own] = min(0.99, sum(flank.cells for flank in seen) / len(chord))
    _bridge_crowds(level, support)
    # What still stands far above the rest is a passband too, whatever steps it has.
    for (band,) in ndimage.find_objects(ndimage.label(level > level.max() - STOPBAND_DB)[0]):
        if _NARROWEST <= band.stop - band.start < count and not _meets(band, passbands):
            passbands.append(band)
    # A stopband has humps of its own.
    highest = max((level[band].max() for band in passbands), default=0)
    passbands = [band for band in passbands if level[band].max() > highest - STOPBAND_DB]
    # A running median leaves the passband's edges as steep as they are.
    smooth = ndimage.median_filter(level, 7, mode="nearest") + tilt
    return Baseline(np.exp(smooth / DB), support, passbands)


def _tilt(level: NDArray) -> NDArray:
    """The straight line with the spectrum's usual slope. Edges are too few to count."""
    lag = max(len(level) // 8, 1)
    fall = np.median(level[lag:] - level[:-lag]) * len(level) / lag
    return np.clip(fall, -_STEEPEST_DB, _STEEPEST_DB) * np.linspace(-0.5, 0.5, len(level))


def _meets(band: slice, others: list[slice]) -> bool:
    return any(band.start < other.stop and other.start < band.stop for other in others)


def _is_step(
    level: NDArray,
    support: NDArray,
    top: slice,
    height_db: float,
    is_noise: Callable[[NDArray], bool],
) -> bool:
    """Whether a hump with the floor on one side only is a higher part of that floor."""
    if height_db > 2 * RIPPLE_DB and top.stop - top.start < WIDEST_NOISE / 2 * len(level):
        return False
    return is_noise(_plateau(level, top, top) & (support == 1))


def _island(level: NDArray, top: slice, whole: slice) -> slice:
    """A passband, less what its flanks have taken in beyond a stopband."""
    stopped = np.flatnonzero(level < np.median(level[top]) - STOPBAND_DB)
    first = stopped[stopped < top.start].max(initial=whole.start)
    return slice(int(first), int(stopped[stopped >= top.stop].min(initial=whole.stop - 1)) + 1)


def _plateau(level: NDArray, top: slice, within: slice) -> NDArray:
    inside = np.zeros(len(level), bool)
    inside[within] = abs(level[within] - np.median(level[top])) < 6
    return inside


def _top(level: NDArray, hump: slice) -> slice:
    """The hump less its ends that lie over 3 dB below most of it."""
    high = np.flatnonzero(level[hump] >= np.median(level[hump]) - 3)
    return slice(hump.start + int(high[0]), hump.start + int(high[-1]) + 1)


def _flank(level: NDArray, support: NDArray, top: slice, way: int, scatter_db: float) -> _Flank:
    """Walks down from the top of a hump until the spectrum stops falling."""
    step = max(1, round((top.stop - top.start) / 8))
    path, open_cells = (
        a[top.stop - step :] if way > 0 else a[: top.start + step][::-1]
        for a in (level, support == 1)
    )
    off_the_band = _Flank(len(path) - step, math.nan, 0, math.nan, math.nan)
    if len(path) < 3 * step:
        return off_the_band
    means = np.convolve(path, np.full(step, 1 / step), "valid")
    falls = means[:-step] - means[step:]
    steepest = np.maximum.accumulate(falls)
    flat = falls < np.clip(steepest / 8, 2 * scatter_db / math.sqrt(step), 1 + scatter_db)
    flat[:step] = False
    if not flat.any():
        return off_the_band
    foot = int(flat.argmax())
    start = foot + step // 2
    # The skirts of a square pulse fall with the square of the distance, and reach furthest.
    widths = min(max(math.exp((means[0] - means[foot]) / DB / 2), 4), FURTHEST_SKIRT)
    end = min(start + round(widths * (top.stop - top.start)) + 6, len(path) - 2)
    further, landing, cells = _past_skirt(
        np.where(open_cells, path, np.inf)[start:end], 2 * step + 4, means[foot], scatter_db
    )
    beyond = float(np.median(path[foot:]))
    return _Flank(start + further - step, landing, cells, float(steepest[foot]), beyond)


def _past_skirt(
    path: NDArray, length: int, landing: float, scatter_db: float
) -> tuple[int, float, int]:
    """Where along `path` the floor is read, its level there, and the cells that show it.

    A skirt falls ever more slowly, a tilt evenly, and the passband's edge ever faster.
    """
    stretches: list[tuple[int, float, int]] = []
    for first in range(0, len(path), length):
        cells = path[first : first + length]
        cells = cells[cells < landing + 2 * scatter_db + 0.3]  # The rest are other signals.
        if len(cells) >= (length / 3 if stretches else 2):
            stretches.append((first, float(np.median(cells)), len(cells)))
    if not stretches or stretches[0][1] < landing - RIPPLE_DB:
        return 0, float(landing), 1
    if stretches[0][0] and stretches[0][1] > landing - EDGE_DB:
        return 0, *stretches[0][1:]  # It is no lower there, and what lies between is not the skirt.
    falls = -np.diff([level for _, level, _ in stretches])
    error = 2 * scatter_db / math.sqrt(length)
    for i, fall in enumerate(falls[:-1]):
        slowing = max(falls[i + 1 :].min(), 0) + error < fall < RIPPLE_DB
        if not slowing or falls[i + 1] > fall + 2 * error:
            return stretches[i]
    return stretches[max(len(falls) - 1, 0)]


def _bridge_crowds(level: NDArray, support: NDArray) -> None:
    """Lowers the floor between close carriers, where their skirts never let it show."""
    crowded = ndimage.binary_closing(support < 1, np.ones(len(level) // 32 | 1))
    for (run,) in ndimage.find_objects(ndimage.label(crowded)[0]):
        if run.start >= 5 and run.stop <= len(level) - 5:
            ends = np.median(level[run.start - 5 : run.start]), np.median(level[run.stop :][:5])
            chord = np.linspace(*ends, run.stop - run.start)
            rise = (level[run] - chord).max()
            # Ends that differ may lie on the passband's slopes, below the floor between them.
            tent = EDGE_DB < rise < 2 * RIPPLE_DB and abs(ends[0] - ends[1]) < RIPPLE_DB
            if tent or (rise < RIPPLE_DB and (support[run] == 1).any()):
                level[run] = np.minimum(level[run], chord)


def _is_passband(
    level: NDArray,
    support: NDArray,
    top: slice,
    whole: slice,
    flanks: list[_Flank],
    is_noise: Callable[[NDArray], bool],
) -> bool:
    """Whether a hump is shaped like a receiver's passband, and holds noise."""
    plateau, inside = np.median(level[top]), _plateau(level, top, whole)
    if inside.sum() < _NARROWEST:
        return False
    drops = np.array([plateau - flank.level_db for flank in flanks])
    depths = np.maximum(drops, [plateau - flank.beyond_db for flank in flanks])
    steepest = np.array([flank.steepest_db for flank in flanks])
    shapes = (
        inside.mean() > WIDEST_NOISE,
        (drops > 9).all() and (abs(level - plateau) < 6).mean() > _NOTCHED,
        (depths > STOPBAND_DB).all() and (steepest > CLIFF_DB).all(),
        (drops > 1.5 * STOPBAND_DB).all() and (support[inside] == 1).mean() > 0.5,
        inside.mean() > WIDEST_NOISE / 2 and (steepest < drops / 4).all(),  # A gentle dome.
    )
    return any(shapes) and is_noise(inside & (support == 1))
