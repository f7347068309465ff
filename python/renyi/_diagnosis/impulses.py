"""How often impulses strike, and how hard.

One that throws a symbol next to another point goes unseen, so those that are seen stand for more.
"""

import math

import numpy as np
from numpy.typing import NDArray

from .._equaliser import Symbols
from .._fft import phasor, power
from .alphabet import Alphabet
from .remainder import IMPULSE
from .share import Share

_STRAY_RATE = 5e-5
"""The rate of errors as large as impulses that a fitted model is allowed."""
_POWERS = 40
_TRIALS = 256
_MOST_SEEN = 128
"""So many impulses show their law well enough."""


def impulses_in(samples: Symbols, alphabet: Alphabet | None, count: int, noise: float) -> Share:
    """From the corrected samples, among `count`, that the fit set aside or that lie far out.

    Without an alphabet, the samples are the errors themselves.
    """
    from scipy.special import gammainc

    points = np.zeros(1, np.complex64) if alphabet is None else alphabet.points
    distances = power(samples[:, None] - points)
    distances = distances[distances.min(axis=1) > IMPULSE * noise].astype(float)
    if not (seen := len(distances)):  # A few could have hidden below the threshold.
        return Share(0, (1.5 * IMPULSE * noise / count) ** 2, 0, {"count": 0})
    by_count = math.log(max(float(gammainc(seen, _STRAY_RATE * count)), 1e-300))
    by_size = math.log(count) - float(distances.min(axis=1).max()) / noise / 2

    # The likelihood of each mean power of Gaussian impulses, given that they were seen.
    powers = np.geomspace(IMPULSE * noise / 2, 4 * distances.max(), _POWERS)
    visible, hidden = (
        (np.ones(_POWERS), 0) if alphabet is None else _visible(alphabet, powers, noise)
    )
    some = distances[:: -(-seen // _MOST_SEEN)]
    nearest = some.min(axis=1)
    kernels = np.exp((nearest[:, None] - some) / powers[:, None, None])
    logs = (np.log(kernels.sum(axis=2)) - nearest / powers[:, None]).mean(axis=1) - np.log(
        powers * visible
    )
    weights = np.exp(len(some) * (logs - logs.max()))
    weights /= weights.sum()
    # The power of those seen, as each law would have it, and that of those unseen.
    own = ((kernels * some).sum(axis=2) / kernels.sum(axis=2)).mean(axis=1)
    if len(some) < seen:
        own += distances.min(axis=1).mean() - nearest.mean()
    levels = np.log(seen * (own + (1 / visible - 1) * hidden) / count)
    level, struck = math.exp(weights @ levels), seen * math.exp(-weights @ np.log(visible))
    spread = weights @ (levels - math.log(level)) ** 2 + 2 / seen
    return Share(
        level, float(spread) * level**2, min(by_count, by_size, 0), {"count": round(struck)}
    )


def _visible(alphabet: Alphabet, powers: NDArray, noise: float) -> tuple[NDArray, NDArray]:
    """At each mean power: the share that end far from all points, and the power of the others."""
    trials = np.arange(_TRIALS)
    units = np.sqrt(-np.log((trials + 0.5) / _TRIALS)) * phasor(trials * math.sqrt(2))
    sent = np.random.default_rng(0).choice(alphabet.points, _TRIALS)
    ends = (sent + np.sqrt(powers)[:, None] * units).astype(np.complex64).ravel()
    far = power(ends - alphabet.points[alphabet.nearest(ends)]) > IMPULSE * noise
    far = far.reshape(len(powers), -1)
    hidden = powers * (~far @ power(units)) / np.maximum((~far).sum(axis=1), 1)
    return np.maximum(far.mean(axis=1), 0.05), hidden
