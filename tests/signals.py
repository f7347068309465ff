"""Test signals, made straight from their definitions."""

import numpy as np

import renyi

SIX = ("qpsk", "8psk", "16qam", "16apsk", "32apsk", "64qam")


def noise(rng, shape, power=1.0):
    shape = np.atleast_1d(shape)
    return rng.standard_normal((*shape, 2)).view(complex)[..., 0] * np.sqrt(power / 2)


def symbols(rng, constellation, snr_db, shape, *, offset=0.0, walk=0.0, drift=0.0, p=None):
    """Unit-power symbols at a random phase in noise. `offset=None` draws one for each row."""
    shape = tuple(np.atleast_1d(shape))
    points = renyi.constellation(constellation) if isinstance(constellation, str) else constellation
    points = points / np.sqrt(np.average(np.abs(points) ** 2, weights=p))
    rows, t = (*shape[:-1], 1), np.arange(shape[-1])
    offset = rng.uniform(-0.5, 0.5, rows) if offset is None else offset
    phase = 2 * np.pi * (rng.uniform(size=rows) + offset * t + drift * t**2 / 2)
    if walk:
        phase = phase + walk * rng.standard_normal(shape).cumsum(-1)
    sent = rng.choice(points, shape, p=p) * np.exp(1j * phase)
    return (sent + noise(rng, shape, 10 ** (-snr_db / 10))).astype(np.complex64)


def with_impulses(rng, x, count=4, level_db=30):
    x = x.copy()
    for row in x.reshape(-1, x.shape[-1]):
        row[rng.choice(len(row), count, replace=False)] += noise(rng, count, 10 ** (level_db / 10))
    return x
