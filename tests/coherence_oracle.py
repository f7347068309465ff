"""The thesis's entropy estimators in float64, for one window of shape (channels, n)."""

import numpy as np


def _dimensions(x):
    """Twice a Gaussian kernel's exponent per unit of |d|^2 / variance."""
    return 1 if np.isrealobj(x) else 2


def _kernel(distance, x):
    return np.exp(-distance * _dimensions(x) / 2)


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
