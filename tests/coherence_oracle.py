"""The formulas of docs/coherence.md in float64, for one window of shape (channels, n)."""

import numpy as np
from scipy.special import gammainc, gammaincc
from scipy.stats import chi2


def _dimensions(x):
    """Twice a Gaussian kernel's exponent per unit of |d|^2 / variance."""
    return 1 if np.isrealobj(x) else 2


def _kernel(distance, x):
    return np.exp(-distance * _dimensions(x) / 2)


def _normalised(x):
    """One channel about its centre at unit power, its unit, and each run's relative power."""
    starts = np.minimum(np.arange(0, len(x), 32), len(x) - 32)
    median_power = chi2.median(_dimensions(x)) / _dimensions(x)
    centre = x.mean()
    while True:
        runs = np.sort(abs(x[starts[:, None] + np.arange(32)] - centre) ** 2)[:, 16]
        power = np.sort(runs)[(len(runs) - 1) // 2]
        weights = _kernel(abs(x - centre) ** 2 / (6 * power / median_power), x)
        step = np.average(x - centre, weights=weights)
        centre += step
        if abs(step) ** 2 < 0.1 * power:
            unit = np.sqrt(power / median_power)
            return (x - centre) / unit, unit, np.repeat(runs / power, 32)[: len(x)]


def _differences(x):
    channels, n = x.shape
    pairs = np.clip(n // 2, 256, 16384) // 8 * 8 * (1 + channels // 3)
    starts = n - 7
    first = (np.arange(0, pairs, 8) * (starts / pairs)).astype(int)
    turn = np.arange(1, len(first) + 1) * 0x9E3779B9 % 2**32
    second = (first + starts // 8 + (turn * (3 * starts // 4) >> 32)) % starts
    return (x[:, first[:, None] + np.arange(8)] - x[:, second[:, None] + np.arange(8)]).reshape(
        channels, -1
    )


def _distance(x, covariance):
    regular = covariance + 1e-3 * np.diag(1 + covariance.diagonal().real)
    return (x.conj() * np.linalg.solve(regular, x)).sum(axis=0).real, regular


def _kernel_covariance(x):
    d, width, estimate = _differences(x), max(8, 2 * len(x)), np.eye(len(x))
    for _ in range(2):
        distance, regular = _distance(d, estimate)
        k = _kernel(distance / width, x)
        moment = (k * d) @ d.conj().T / k.sum()
        estimate = np.linalg.inv(np.linalg.inv(moment) - np.linalg.inv(width * regular)) / 2
    return estimate


def kernel_variance(x):
    """What the kernel's two passes read on their own, for one channel."""
    x, unit, _ = _normalised(x)
    return _kernel_covariance(x[None])[0, 0].real * unit**2


def covariance(x, level_bursts=False):
    x, units, runs = map(np.array, zip(*map(_normalised, x), strict=True))
    if level_bursts:
        x = x * np.sqrt(4 / np.maximum(np.sort(runs, axis=0)[-2], 4))
    estimate = _kernel_covariance(x)
    slack = 1 + 3 / _dimensions(x) / x.shape[1] ** 0.5
    medians = slack * np.maximum(runs[:, ::32].mean(axis=1), 1)
    excess = np.maximum(estimate.diagonal().real / medians, 1)
    shrink = (excess * np.minimum(excess, 1.6)) ** 0.5
    estimate = estimate / np.outer(shrink, shrink)
    shape = len(x) * _dimensions(x) / 2
    cut = shape + 3 * shape**0.5 + 3
    k = np.clip(5.5 - 5 * _distance(x, estimate)[0] * _dimensions(x) / 2 / cut, 0, 1)
    x = x - np.average(x, axis=1, weights=k)[:, None]
    kept_power = gammainc(shape + 1, cut) / gammainc(shape, cut)
    return (k * x) @ x.conj().T / (k.sum() - 1) / kept_power * np.outer(units, units)


def pvalue(x):
    """For two channels of white noise, of 768 to 1024 samples."""
    x, _, runs = map(np.array, zip(*map(_normalised, x), strict=True))
    x = x * np.sqrt(2 / np.maximum(runs, 2))
    scores = x * _kernel(abs(x) ** 2 / 6, x)
    a, b = scores = scores - scores.mean(axis=1, keepdims=True)
    n, powers = len(a), (abs(scores) ** 2).sum(axis=1)
    bands = (abs(np.fft.fft(scores, 1024)) ** 2).reshape(2, 32, -1).sum(axis=-1)
    memory = max(32 * bands[0] @ bands[1] / bands.sum(axis=1).prod(), 1)
    envelopes = n * np.sum(abs(a * b) ** 2) / powers.prod()
    shape = 1 / (1 + (abs((scores**2).sum(axis=1)) / powers).prod() ** 2)
    msc = abs(np.vdot(a, b)) ** 2 / powers.prod()
    independent, order = n / envelopes / memory, 1 + 1 / shape
    evidence = -(independent - 3 + shape) * np.log1p(-msc)
    concentration = memory * np.sum(abs(a * b) ** 4) / np.sum(abs(a * b) ** 2) ** 2
    first = max(concentration - order / independent, 0) / 2 * (evidence / order - 1)
    return gammaincc(shape, shape * evidence * (1 + min(first + 20 / 9 * first**2, 0.3)))


def _potential(x, kernel_variances):
    """(5.19) over all pairs; squared for real data."""
    i, j = np.triu_indices(x.shape[1], 1)
    distance = (abs(x[:, i] - x[:, j]) ** 2 / np.array(kernel_variances)[:, None]).sum(axis=0)
    return _kernel(distance, x).mean() ** (2 / _dimensions(x))


def entropy_variance(x):
    """Algorithm 1 with (5.28)."""
    width = 1044 / len(x) ** 2 if np.isrealobj(x) else 15 / len(x)
    estimate, previous = x.var(), np.inf
    while abs(estimate - previous) > 1e-6 * estimate:
        kernel = width * estimate
        estimate, previous = kernel / 2 * (1 / _potential(x[None], [kernel]) - 1), estimate
    return estimate


def entropy_msc(x):
    """(5.84) with the kernel of (5.95)."""
    w = 15 / x.shape[1] if np.isrealobj(x) else np.sqrt(45 / (7 * x.shape[1]))
    return w**2 / 4 * (1 - 1 / _potential(x, [w * entropy_variance(c) for c in x])) + w + 1
