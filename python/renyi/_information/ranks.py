"""Coarse ranks, without sorting every sample."""

import numpy as np
from numpy.typing import NDArray

from .samples import pilot, unit_range

# Below this many samples per bin, one sort is quicker.
_SORT_BELOW = 40
# Buckets whose counts stay in the cache.
_MOST_BUCKETS = 1 << 16


def rank_bins(x: NDArray, bins: int) -> NDArray:
    """Each sample's rank, cut into `bins` equal parts. Ties share their middle rank."""
    n = len(x)
    if n < max(_SORT_BELOW * bins, 4096):
        return _doubled_ranks(x) * bins // (2 * n)
    # Count the samples in many ordered buckets. Most buckets lie within one bin, so only the
    # samples of the others need sorting.
    buckets = _buckets(x, min(n // 4, _MOST_BUCKETS))
    counts = np.bincount(buckets)
    ends = np.cumsum(counts)
    lowest = (2 * (ends - counts) + 1) * bins // (2 * n)
    split = lowest < (2 * ends - 1) * bins // (2 * n)
    cells = lowest.take(buckets)
    unsure = np.flatnonzero(split.take(buckets))
    if len(unsure):
        sure_below = np.cumsum(np.where(split, 0, counts))
        ranks = _doubled_ranks(x[unsure]) + 2 * sure_below[buckets[unsure]]
        cells[unsure] = ranks * bins // (2 * n)
    return cells


def _buckets(x: NDArray, count: int) -> NDArray:
    """A rising map onto 0..count that spreads light and heavy tails alike."""
    x = unit_range(x)[0]
    some = np.sort(x[pilot(len(x))])
    low, middle, high = some[np.arange(1, 4) * len(some) // 4]
    x = x - middle
    size = abs(x)
    size += (high - low) or (some[-1] - some[0]) or 1.0
    x /= size
    x += 1
    x *= count / 2
    return x.astype(np.intp)


def _doubled_ranks(x: NDArray) -> NDArray:
    """Twice the number of smaller samples plus the number of equal ones."""
    order = np.argsort(x)
    ordered = x[order]
    changes = ordered[1:] != ordered[:-1]
    ranks = np.empty(len(x), np.intp)
    if changes.all():
        ranks[order] = np.arange(1, 2 * len(x), 2)
    else:
        edges = np.concatenate([[0], np.flatnonzero(changes) + 1, [len(x)]])
        ranks[order] = np.repeat(edges[:-1] + edges[1:], np.diff(edges))
    return ranks
