"""Simulated antennas, for the coherence tests and benchmark. Shapes are (trials, channels, n)."""

import numpy as np
from scipy import fft


def gaussian(rng, shape):
    parts = rng.standard_normal((*shape, 2), np.float32)
    return parts.view(np.complex64)[..., 0] * np.float32(0.5**0.5)


def one_channel(shape):
    return shape[0], 1, shape[2]


def oversampled(rng, shape, factor=4):
    """Unit noise in 1 / factor of the band, cut from a longer stretch to be aperiodic."""
    n = shape[-1]
    band = abs(np.fft.fftfreq(2 * n)) < 0.5 / factor
    spectrum = np.zeros((*shape[:-1], 2 * n), np.complex64)
    spectrum[..., band] = gaussian(rng, (*shape[:-1], band.sum()))
    return np.fft.ifft(spectrum)[..., :n] * (2 * n / band.sum() ** 0.5)


def narrow(rng, shape, width, centre=0.0, delays=0.0):
    """Unit noise in a band, late by `delays`, which broadcast against (..., 1). It is aperiodic."""
    n = shape[-1]
    size = n * max(2, min(int(8 / (width * n)), 16))
    frequencies = np.fft.fftfreq(size)
    band = abs(frequencies - centre) < width / 2
    turns = np.exp(-2j * np.pi * frequencies[band] * delays)
    values = gaussian(rng, (*shape[:-1], band.sum())) * turns
    spectrum = np.zeros((*values.shape[:-1], size), np.complex64)
    spectrum[..., band] = values
    return fft.ifft(spectrum, overwrite_x=True)[..., :n] * np.float32(size / band.sum() ** 0.5)


def gain_steps(rng, shape, count, span_db=12):
    """A gain that all channels share, and that jumps `count` times."""
    jumps = rng.integers(0, shape[2], (shape[0], count, 1))
    piece = (np.arange(shape[2]) >= jumps).sum(axis=1)
    gains = 10 ** (rng.uniform(0, span_db, (shape[0], count + 1)) / 20)
    return np.take_along_axis(gains, piece, axis=1)[:, None].astype(np.float32)


def zero_fill(rng, shape):
    """Ones, but for a stretch of lost samples that all channels share."""
    length = rng.integers(16, shape[2] // 2, (shape[0], 1, 1))
    into = np.arange(shape[2]) - rng.integers(0, shape[2] - length)
    return (into < 0) | (into >= length)


def gain_ripple(rng, shape, period=300):
    """A gain that all channels share, and that swings by 30%."""
    cycles = np.arange(shape[2]) / period + rng.random((shape[0], 1, 1))
    return (1 + 0.3 * np.sin(2 * np.pi * cycles)).astype(np.float32)


def short_zero_fill(rng, shape):
    """Ones, but for 3% of the samples, which all channels lose four at a time."""
    return (rng.random((shape[0], 1, shape[2] // 4)) > 0.03).repeat(4, axis=-1)


def narrow_bursts(rng, shape, length=128):
    """Independent ones in 1/16 of the band, at the same moment in all channels."""
    into = np.arange(shape[2]) - rng.integers(0, shape[2] - length, (shape[0], 1, 1))
    return 10 * oversampled(rng, shape, 16) * ((into >= 0) & (into < length))


def impulses(rng, shape, share=0.05, level_db=30):
    hit = rng.random(shape, np.float32) < share
    out = np.zeros(shape, np.complex64)
    out[hit] = gaussian(rng, (hit.sum(),)) * 10 ** (level_db / 20)
    return out


def quantised(x, step):
    return np.round(x.real / step) + 1j * np.round(x.imag / step)


def correlated(rng, shape, msc, signal=None):
    """Unit-power channels of which each pair has this MSC."""
    signal = gaussian(rng, one_channel(shape)) if signal is None else signal
    return msc**0.25 * signal + (1 - msc**0.5) ** 0.5 * gaussian(rng, shape)


def with_burst(rng, shape, length, level_db=20):
    start = rng.integers(0, shape[2] - length + 1, (shape[0], 1, 1))
    on = (np.arange(shape[2]) >= start) & (np.arange(shape[2]) < start + length)
    return gaussian(rng, shape) + on * gaussian(rng, one_channel(shape)) * 10 ** (level_db / 20)


def received(x):
    """Through receivers with gains 40 dB apart, their own phases and DC offsets."""
    channel = np.arange(x.shape[-2])[:, None]
    if np.isrealobj(x):
        return ((x + 3) * 100.0 ** (channel % 2)).astype(np.float32)
    gains = 100.0 ** (channel % 2) * np.exp(1j * channel)
    return (x.astype(np.complex64) + np.complex64(3 - 2j)) * gains.astype(np.complex64)


def _signs(x):
    return np.sign(x.real) + 1j * np.sign(x.imag)


NOISES = {
    "Gaussian": gaussian,
    "Oversampled 4 times": oversampled,
    "Independent impulses": lambda r, s: gaussian(r, s) + impulses(r, s),
    "The same impulses": lambda r, s: gaussian(r, s) + impulses(r, one_channel(s)),
    "Shared fading": lambda r, s: gaussian(r, s) * abs(oversampled(r, one_channel(s), 128)),
    "Student's t, shared scale": lambda r, s: gaussian(r, s) / r.gamma(1, 1, one_channel(s)) ** 0.5,
    "Cauchy": lambda r, s: gaussian(r, s) / r.standard_normal(s),
    "One bit": lambda r, s: _signs(gaussian(r, s)),
    "Three levels, mostly zero": lambda r, s: quantised(gaussian(r, s), 2.5),
    "Each sample held 4 times": lambda r, s: gaussian(r, s)[..., ::4].repeat(4, axis=-1),
    "Real, with impulses": lambda r, s: (gaussian(r, s) + impulses(r, s)).real,
}


# What cheap receivers add. These come with their own DC, which the gain acts on.
DONGLES = {
    "A DC spike 2 bins wide": lambda r, s: gaussian(r, s) + 0.5 * narrow(r, s, 0.002),
    "Humps of 2 bins at one frequency": lambda r, s: gaussian(r, s) + narrow(r, s, 0.002, 0.11),
    "Humps of 10 bins at +20 dB": lambda r, s: gaussian(r, s) + 10 * narrow(r, s, 0.01, 0.11),
    "Oversampled 33 times": lambda r, s: oversampled(r, s, 33),
    "DC under a gain step": lambda r, s: (gaussian(r, s) + 1) * gain_steps(r, s, 1),
    "Strong DC under 4 gain steps": lambda r, s: (gaussian(r, s) + 10j) * gain_steps(r, s, 4),
    "DC under zero fill": lambda r, s: (gaussian(r, s) + 2) * zero_fill(r, s),
    "DC under short zero fill": lambda r, s: (gaussian(r, s) + 2) * short_zero_fill(r, s),
    "DC under a gain ripple": lambda r, s: (gaussian(r, s) + 2 + 2j) * gain_ripple(r, s),
    "Narrow bursts at one moment": lambda r, s: gaussian(r, s) + narrow_bursts(r, s),
    "Oversampled, the same impulses": lambda r, s: oversampled(r, s) + impulses(r, one_channel(s)),
    "256 samples, oversampled 8 times": lambda r, s: oversampled(r, (*s[:2], 256), 8),
    "64 samples, oversampled 2 times": lambda r, s: oversampled(r, (*s[:2], 64), 2),
    "64 samples, oversampled 8 times": lambda r, s: oversampled(r, (*s[:2], 64), 8),
}


SCENES = {name: lambda r, s, noise=noise: received(noise(r, s)) for name, noise in NOISES.items()}
SCENES |= DONGLES


def all_pairs(x):
    """Every pair of channels as a trial of its own."""
    return x[:, np.transpose(np.triu_indices(x.shape[1], 1))].reshape(-1, 2, x.shape[2])


def skewed(rng, shape, delay, phase=0.0, frequency=0.0, width=0.6, centre=0.0, level_db=0.0):
    """Two channels of unit noise and one source, which is late, ahead and higher in the second."""
    trials, _, n = shape
    delays = np.multiply.outer(np.broadcast_to(delay, trials), [[0], [1]])
    source = narrow(rng, one_channel(shape), width, centre, delays) * 10 ** (level_db / 20)
    turns = np.multiply.outer(frequency, np.arange(n) - (n - 1) / 2)
    source[:, 1] *= np.exp(1j * (np.asarray(phase)[..., None] + 2 * np.pi * turns))
    return source + gaussian(rng, shape)


def bounds(n, width=0.6, level_db=0.0):
    """The Cramér-Rao bounds on the delay, phase and frequency of `skewed` about 0 Hz."""
    snr = 10 ** (level_db / 10) / width
    phase = np.sqrt((1 + 2 * snr) / (2 * snr**2 * width * n))
    return phase * 12**0.5 / (2 * np.pi * width), phase, phase * 12**0.5 / (2 * np.pi * n)
