"""The independence test: a statistic at circular shifts of one stream, and its p-value."""

import math

import numpy as np
from numpy.typing import NDArray

from . import features
from .clocks import clock_notch, in_step, shared_clock
from .features import Features

# Shifts that a test scores. More would cost time and add little to the fitted tail.
_MOST_SHIFTS = 1024
# A circle of whole symbols keeps this share of the samples or more. It is the longest whose
# agreement with the clock is within the second figure of the best.
_LEAST_KEPT, _AS_GOOD = 0.8, 0.02
_CHUNK = 1 << 15
_TAIL_SHARE = 0.03
# Single-precision FFTs leave equal statistics this far apart.
_ROUNDING = 1e-4


def shifted_statistics(x: NDArray, y: NDArray) -> tuple[NDArray, NDArray | None]:
    """The test statistic at evenly spaced circular shifts of `y`, the first being no shift, and
    each shift's agreement with a clock that the streams share.

    A line shows in one feature of each side and a ripple needs many, so no one set of features
    suits every relation. Each pair of sets gives an SMI, and the statistic pools them all.
    """
    from scipy.special import logsumexp

    (x_map, x_sets), (y_map, y_sets) = _feature_sets(x), _feature_sets(y)
    if not (len(x_sets) and len(y_sets)):
        return np.zeros(2), None
    linear = x_sets[0] > 0, y_sets[0] > 0
    shifts, cycle = _shift_count(len(x)), None
    if (clock := shared_clock(x_map, y_map, linear)) is not None:
        # The circle must hold whole symbols, or the part that wraps around falls out of step.
        stride = math.ceil(len(x) / _MOST_SHIFTS)
        counts = np.arange(len(x) // stride, int(_LEAST_KEPT * len(x) / stride), -1)
        agreement = clock.agreement(stride * counts)
        shifts = int(counts[np.argmax(agreement >= agreement.max() - _AS_GOOD)])
        x_map, y_map = (
            Features(side.cells[: shifts * stride], side.table) for side in (x_map, y_map)
        )
        cycle = clock.agreement(stride * np.arange(shifts))
    squares = _shifted_covariances(x_map, y_map, linear, shifts) ** 2
    smis = (squares.reshape(len(squares), -1) @ np.kron(x_sets, y_sets).T).astype(float)
    terms = np.outer(x_sets.sum(axis=1), y_sets.sum(axis=1)).ravel()
    # Scaled by its mean over the shifts, an SMI is roughly chi-square with `terms` degrees of
    # freedom. Take the log of the mean likelihood ratio for a variance of 1 + excess against 1.
    # The cap keeps the peak of a strong dependence out of that mean. White streams have a mean of
    # terms / n, and only rare events fall far below it.
    cap = 5 * np.sort(smis, axis=0)[len(smis) * 19 // 20]
    mean = np.maximum(np.minimum(smis, cap).mean(axis=0), 0.25 * terms / len(x))
    chi_square = terms * smis / mean
    excess = 6 / np.sqrt(terms)
    ratios = (chi_square * excess / (1 + excess) - terms * np.log1p(excess)) / 2
    prior = 1 / np.sqrt(terms)  # Smooth relations are the common ones.
    return logsumexp(ratios + np.log(prior / prior.sum()), axis=1), cycle


def _feature_sets(x: NDArray) -> tuple[Features, NDArray]:
    """Whitened features, and a row of ones and zeros for each set; the linear set is first."""
    n = len(x)
    if x.dtype.kind == "c":
        radial, harmonics = 1 + (n >= 128), 2 + (n >= 256)
        side = features.polar(x, radial, harmonics)
        sets = features.polar_harmonics(radial, harmonics) == np.c_[[1, 0, 2, 3]]
        sets = np.vstack([sets, sets.any(axis=0)]) & side.table.any(axis=0)
    else:
        side = features.leading(x, features.smoothing_variance(0.1, n), min(16, n // 8))
        sets = np.arange(side.table.shape[1]) < np.array([1, 2, 3, 6, 16])[:, None]
    sizes = sets.sum(axis=1)
    repeated = np.concatenate([[False], (sets[1:] == sets[:-1]).all(axis=1)])
    return side, sets[(sizes > 0) & ~repeated].astype(np.float32)


def _shift_count(n: int) -> int:
    """A length that is quick to transform, if one wraps `n` samples with under 0.5% of filler."""
    for count in (_MOST_SHIFTS, 1000, 960, 900, 864, 800, 768, 750, 720, 640):
        if -n % count < n / 200:
            return count
    return math.ceil(n / math.ceil(n / _MOST_SHIFTS))


def _shifted_covariances(
    x: Features, y: Features, linear: tuple[NDArray, NDArray], shifts: int
) -> NDArray:
    """The features' cross-covariance matrix at each shift, without their symbol clocks."""
    from scipy import fft

    # A shift by whole rows of a (shifts, stride) layout is a correlation down each column.
    n = len(x.cells)
    stride = math.ceil(n / shifts)
    grids, tables = [], []
    for side in (x, y):  # The layout is filled up with a cell whose features are zero.
        filler = np.full(shifts * stride - n, len(side.table))
        grids.append(np.concatenate([side.cells, filler]).reshape(shifts, stride))
        tables.append(np.vstack([side.table, 0 * side.table[0]]).astype(np.float32))
    spectrum = np.zeros((shifts // 2 + 1, x.table.shape[1], y.table.shape[1]), np.complex64)
    powers = [np.zeros((len(spectrum), table.shape[1])) for table in tables]
    columns = _CHUNK // shifts
    for first in range(0, stride, columns):
        x_part, y_part = (
            fft.rfft(table.take(grid[:, first : first + columns], axis=0), axis=0)
            for table, grid in zip(tables, grids, strict=True)
        )
        spectrum += x_part.conj().transpose(0, 2, 1) @ y_part
        for power, part in zip(powers, (x_part, y_part), strict=True):
            parts = part.view(np.float32)
            squares = np.einsum("ijk,ijk->ik", parts, parts)
            power += squares[:, ::2] + squares[:, 1::2]
    for gain in map(clock_notch, powers, linear):
        spectrum *= gain[:, None, None]
    return fft.irfft(spectrum, shifts, axis=0) / n


def shift_pvalue(statistics: NDArray, cycle: NDArray | None = None) -> float:
    """How often independent streams would reach `statistics[0]`, judged by the other shifts.

    A shift keeps each stream's own distribution and memory, so the rank of the unshifted value is
    a valid p-value. It cannot fall below one over the number of shifts, so within the top 3% an
    exponential tail takes over.
    """
    statistics = in_step(statistics, cycle)
    observed, count = statistics[0], len(statistics)
    reached = statistics >= observed - _ROUNDING * abs(observed)
    rank = np.count_nonzero(reached)
    tail = max(round(_TAIL_SHARE * count), 3)
    if rank > tail:
        return rank / count

    # In streams with memory the shifts next to zero share its dependence: leave that peak out.
    low = np.flatnonzero(statistics <= np.median(statistics))
    others = statistics[low[0] : low[-1] + 1]
    if len(others) <= 2 * tail:
        return rank / count
    threshold = np.partition(others, -tail - 1)[-tail - 1]
    above = others > threshold + _ROUNDING * abs(threshold)
    if not above.any() or observed <= threshold:
        return rank / count
    # Neighbouring shifts rise together, so each run above the threshold counts once. With a scale
    # estimated from that many values, an exponential excess has this Pareto law. Long runs mean
    # few independent shifts and an unsure threshold too, so they count for down to a half.
    runs = np.count_nonzero(above[1:] & ~above[:-1]) + int(above[0])
    scale = np.mean(others[above] - threshold)
    values = runs * (1 + runs / tail) / 2
    fitted = tail / count * (1 + (observed - threshold) / (values * scale)) ** -values
    rivals = np.count_nonzero(reached[low[0] : low[-1] + 1])
    return float(max(fitted, (rivals + 1) / count if rivals else 0))
