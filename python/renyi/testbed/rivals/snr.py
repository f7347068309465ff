"""SNR in dB by fitting a distribution, each as `f(x, constellation)` on a batch of windows."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._alphabet import Alphabet, rice_density
from ._windows import HIGH_DB, LOW_DB, decibels, powers, readings, unit_power_rows

_STORED_DB = np.arange(LOW_DB, HIGH_DB + 0.25, 0.5)
_LEVELS = (np.arange(256) + 0.5) / 256
_STARTS_DB = (0, 6, 12, 18, 24, 30)
_BLOCK = 1 << 18


def kolmogorov_smirnov(x: ArrayLike, constellation: Any) -> Any:
    """The SNR whose envelope distribution has the least greatest gap from the samples' own.

    The gap is taken at 256 quantiles, first in steps of 0.5 dB and then of 0.02 dB. No carrier
    offset can change it.
    """
    stored = _quantiles(Alphabet.of(constellation))

    def nearest(ordered: NDArray, quantiles: NDArray) -> int:
        gap = abs(np.searchsorted(ordered, quantiles) / len(ordered) - _LEVELS).max(axis=1)
        tied = np.flatnonzero(gap <= gap.min() + 1e-12)
        return tied[len(tied) // 2]

    snr_db = []
    for ordered in np.sort(abs(unit_power_rows(x))):
        place = np.clip(nearest(ordered, stored) + np.linspace(-1, 1, 51), 0, len(stored) - 1)
        below = np.minimum(place.astype(int), len(stored) - 2)
        fine = stored[below] + (place - below)[:, None] * (stored[below + 1] - stored[below])
        snr_db.append(LOW_DB + 0.5 * place[nearest(ordered, fine)])
    return readings(snr_db, x)


@functools.lru_cache(maxsize=16)
def _quantiles(alphabet: Alphabet) -> NDArray:
    radii, shares = alphabet.rings()
    table = []
    for signal, noise in zip(*powers(_STORED_DB), strict=True):
        rings, reach = radii * signal**0.5, 5 * noise**0.5
        edges = np.linspace(max(rings[0] - reach, 0), rings[-1] + reach, 4001)
        mass = rice_density((edges[1:, None] + edges[:-1, None]) / 2, rings, noise) @ shares
        table.append(np.interp(_LEVELS, np.append(0, mass.cumsum() / mass.sum()), edges))
    return np.array(table)


def mer(x: ArrayLike, constellation: Any) -> Any:
    """The modulation error ratio: the error is the distance to the nearest point.

    It needs the carrier. A complex gain is fitted to the decisions, so that an error of level or a
    small one of phase does not count as noise. Wrong decisions make it read high at low SNR.
    """
    from scipy.spatial import KDTree

    points = Alphabet.of(constellation).points
    tree, rows = KDTree(points.view(float).reshape(-1, 2)), unit_power_rows(x)
    gain = np.ones((len(rows), 1))
    for _ in range(20):
        before = gain
        decided = points[tree.query((rows / gain).view(float).reshape(*rows.shape, 2))[1]]
        gain = (np.sum(rows * decided.conj(), axis=1) / np.sum(abs(decided) ** 2, axis=1))[:, None]
        if np.array_equal(gain, before):
            break
    error = np.mean(abs(rows - gain * decided) ** 2, axis=1)
    return readings(decibels(abs(gain[:, 0]) ** 2, error), x)


def em(x: ArrayLike, constellation: Any, tolerance_db: float = 1e-3) -> Any:
    """Maximum likelihood in a complex gain and the noise power, by expectation-maximisation.

    It needs the carrier, and starts from zero phase and the likeliest of six SNRs. Plain EM crawls
    at low SNR, so pairs of steps are extrapolated (SQUAREM) wherever the likelihood still rises.
    """
    alphabet = Alphabet.of(constellation)
    points = alphabet.points
    return readings([_em(row, points, tolerance_db) for row in unit_power_rows(x)], x)


def _em(x: NDArray, points: NDArray, tolerance_db: float) -> float:
    planes, energy = np.array([x.real, x.imag, np.ones(len(x))]), abs(points) ** 2
    blocks = np.array_split(planes, len(x) * len(points) // _BLOCK + 1, axis=1)

    def step(state: NDArray) -> tuple[NDArray, float]:
        """The next (Re gain, Im gain, ln noise), and the mean log-likelihood of this one."""
        sent, noise = points * complex(*state[:2]), np.exp(state[2])
        terms = np.column_stack([2 * sent.real, 2 * sent.imag, -(abs(sent) ** 2)]) / noise
        sums, likelihood = np.zeros((len(points), 3)), 0.0
        for block in blocks:
            exponent = terms @ block
            top = exponent.max(axis=0)
            exponent -= top
            weight = np.exp(np.maximum(exponent, -50, out=exponent), out=exponent)
            total = weight.sum(axis=0)
            sums += weight @ (block / total).T / len(x)
            likelihood += np.sum(top + np.log(total)) / len(x)
        power = sums[:, 2] @ energy
        gain = (sums[:, 0] + 1j * sums[:, 1]) @ points.conj() / power
        left = max(1 - abs(gain) ** 2 * power, 1e-12)
        return np.array([gain.real, gain.imag, np.log(left)]), likelihood - 1 / noise - state[2]

    def snr_db(state: NDArray) -> float:
        return decibels(state[0] ** 2 + state[1] ** 2, np.exp(state[2]))

    starts = [np.array([s**0.5, 0, np.log(n)]) for s, n in map(powers, _STARTS_DB)]
    state = max(map(step, starts), key=lambda stepped: stepped[1])[0]
    for _ in range(100):
        once = step(state)[0]
        best, floor = step(once)
        first, bend = once - state, best - 2 * once + state
        stride = min(math.hypot(*first) / (math.hypot(*bend) + 1e-100), 1000)
        while stride > 1.5:
            leap = state + 2 * stride * first + stride**2 * bend
            landed, likelihood = step(np.clip(leap, (-10, -10, -30), (10, 10, 1)))
            if likelihood >= floor:
                best = landed
                break
            stride /= 3
        moved, state = abs(snr_db(best) - snr_db(state)), best
        if moved < tolerance_db or snr_db(state) < LOW_DB:
            break
    return snr_db(state)
