"""Random signals whose entropy or dependence is known, for tests and benchmarks."""

import numpy as np
from scipy import signal, stats

GAUSSIAN_ENTROPY = 0.5 * np.log(4 * np.pi)

# The mixture of the thesis's Figure 4.6.
WEIGHTS, MEANS, VARIANCES = np.array([[0.5, 0.2, 0.3], [-1.5, 0, 1.5], [0.3, 0.1, 0.3]])


def mixture(rng, shape):
    which = rng.choice(3, shape, p=WEIGHTS)
    return rng.normal(MEANS[which], np.sqrt(VARIANCES)[which])


def mixture_entropy(smoothing_variance=0.0):
    spread = np.sqrt(np.add.outer(VARIANCES, VARIANCES) + 2 * smoothing_variance)
    return -np.log(WEIGHTS @ stats.norm.pdf(MEANS[:, None], MEANS, spread) @ WEIGHTS)


def circular(rng, shape):
    """Complex Gaussian noise of unit power."""
    return (rng.standard_normal(shape) + 1j * rng.standard_normal(shape)) / np.sqrt(2)


def gaussian_pair(rng, shape, correlation):
    x = rng.standard_normal(shape)
    return x, correlation * x + np.sqrt(1 - correlation**2) * rng.standard_normal(shape)


def _filtered(b, a, noise, shape):
    return signal.lfilter(b, a, noise((shape[0], shape[1] + 100)))[:, 100:]


def shaped_qpsk(rng, shape, oversampling):
    """Rows of QPSK at 25 dB or so, whose symbols all start together."""
    symbols = 1j ** rng.integers(0, 4, (shape[0], shape[1] // oversampling + 40))
    shaped = signal.resample_poly(symbols, oversampling, 1, axis=1)[:, 20 * oversampling :]
    return shaped[:, : shape[1]] + 0.05 * circular(rng, shape)


def on_one_clock(rng, shape, samples_per_symbol, pulse):
    """Rows of QPSK on a clock of any rate. `pulse` takes the time in symbols."""
    time = np.arange(shape[1]) / samples_per_symbol + 0.3
    pulses = pulse(time - np.arange(-8, time[-1] + 8)[:, None])
    symbols = 1j ** (rng.integers(0, 4, (shape[0], len(pulses))) + 0.5)
    return symbols @ pulses + 0.05 * circular(rng, shape)


PULSES = {
    "raised cosine": lambda t: np.sinc(t) * np.cos(0.35 * np.pi * t) / (1 - (0.7 * t) ** 2 + 1e-9),
    "rectangular": lambda t: np.floor(t) == 0,
}

NOISES = {
    "white": lambda rng, shape: rng.standard_normal(shape),
    "AR(0.9)": lambda rng, shape: _filtered([1], [1, -0.9], rng.standard_normal, shape),
    "heavy-tailed": lambda rng, shape: rng.standard_cauchy(shape),
    "quantised": lambda rng, shape: np.rint(rng.standard_normal(shape)),
    "oversampled complex": lambda rng, shape: _filtered(
        signal.firwin(65, 1 / 4), [1], lambda size: circular(rng, size), shape
    ),
}


def relations(rng, trials):
    """Weakly dependent pairs of 200 samples, by name."""
    x = rng.uniform(-1, 1, (trials, 200))
    noise, other = rng.standard_normal((2, trials, 200))
    return {
        "linear": (x, 0.35 * x + noise),
        "quadratic": (x, 0.9 * x**2 + noise),
        "sine": (x, 0.5 * np.sin(2 * np.pi * x) + noise),
        "circle": (np.cos(np.pi * x) + 0.4 * other, np.sin(np.pi * x) + 0.4 * noise),
        "heteroscedastic": (x, (1 + 1.2 * abs(x)) * noise),
    }


def rival_power(measure, x, y):
    """How often a measure passes the 95% point of its values on mismatched rows."""
    null = [measure(a, b) for a, b in zip(x, np.roll(y, 1, axis=0), strict=True)]
    return np.mean([measure(a, b) for a, b in zip(x, y, strict=True)] > np.quantile(null, 0.95))
