"""Simulated antennas, for the coherence tests and benchmark. Shapes are (trials, channels, n)."""

import numpy as np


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
