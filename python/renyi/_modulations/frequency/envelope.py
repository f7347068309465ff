"""Es/N0 of a constant envelope, with no demodulation.

The power of a constant envelope C in noise of density N varies only by the noise. In a band B, its
mean is C + N B, and its spectrum at f is 2 C N g(f) + N^2 (B - f), where g is the share of the
signal that lies further than f from an edge. The low frequencies of that spectrum show the noise
under the signal itself, and a filter's own ripple hardly reaches them. Frequencies are in symbol
rates.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._fft import power, spectrum_of
from ..._units import DB
from .band import Channel

_BLOCK = 32
"""About so many symbols make one spectrum. What is slower than that is a fade, and no noise."""
_LOW = 0.5
"""The frequencies that always count."""
_CLEAN = 3.0
"""Below this in-band SNR the filter's ripple is lost in the noise, and higher ones count too."""
_IMPULSE = 3.0
"""A block with this many times the usual noise holds an impulse or an edge. Noise does not."""
_GAP = 4.0
"""A block with this many times less than the usual power holds a gap."""
_LOWERED = 1.5
"""A floor that is this many times below the noise under a signal may lie on a filter's slope..."""
_STOPBAND = 300.0
"""...unless it is flat. It is then beyond the filter only if it is this many times below."""
_SURELY_NOISE = 10.0
"""A flat floor that is no more than this many times below is the noise itself."""


class Envelope(NamedTuple):
    power: float
    """The signal's."""
    noise: float
    """Per symbol rate, and without the interference that a floor tells from it."""
    std_db: float
    """The standard error of their ratio."""
    interference_db: float
    """How much more than that noise the envelope shows."""
    above_floor: bool
    """Whether the floor is lower still, as it is beyond a filter or where the power ripples."""
    ripple: float
    """The variance of the signal's own power over its squared mean. Shaped OQPSK has about 0.17."""
    ripple_std: float
    checked: bool
    """Whether a floor shows the ripple. Otherwise much of it passes for noise."""
    rejected: float
    """The share of gaps and impulses."""
    steady: bool


class _Powers(NamedTuple):
    """The mean and the spectrum of the samples' power, over the usual blocks."""

    mean: float
    spectrum: NDArray
    frequency: NDArray
    blocks: int
    rejected: float
    steady: bool


def _powers_of(samples: NDArray, rate: float, width: float) -> _Powers | None:
    if width < 2 * _LOW:
        return None
    size = 2 ** round(math.log2(_BLOCK / rate))
    size = min(size, len(samples))
    block = size * rate
    powers = power(samples[: len(samples) // size * size]).reshape(-1, size)
    means = powers.mean(axis=1, dtype=float)
    lines = power(spectrum_of(powers)[:, 1 : math.ceil(width * block)]).astype(float) * block
    frequency = np.arange(1, lines.shape[1] + 1) / block
    noises = lines[:, frequency <= _LOW].mean(axis=1) / (means + 1e-300)
    usual = (means > np.median(means) / _GAP) & (noises <= _IMPULSE * np.median(noises))
    if not usual.any():
        return None
    pairs = (means + np.roll(means, 1))[1:] if len(means) > 1 else means
    mean, spectrum = means[usual].mean(), lines[usual].mean(axis=0)
    steady = bool(pairs.max() <= 3 * pairs.min())
    return _Powers(mean, spectrum, frequency, int(usual.sum()), 1 - usual.mean(), steady)


def envelope_of(
    samples: NDArray, rate: float, channel: Channel, share: float = 1
) -> Envelope | None:
    """That of a channel's twice oversampled samples, at `rate` symbols each.

    Only this `share` of their power's variance is noise. None if they vary as noise does.
    """
    powers = _powers_of(samples, rate, channel.high - channel.low)
    if powers is None:
        return None
    mean, spectrum, frequency, blocks, rejected, steady = powers
    low, spectrum = frequency <= _LOW, spectrum * share
    noise = spectrum[low].mean() / (2 * mean)
    for _ in range(2):  # The band's shape depends a little on the noise.
        band, shares = _shape(channel, noise, frequency)
        used = low | (frequency <= band / 2) & (mean < (1 + _CLEAN) * noise * band)
        overlaps = np.maximum(band - frequency, 0)
        level, inside, overlap = (values[used].mean() for values in (spectrum, shares, overlaps))
        # level = 2 inside (mean - noise band) noise + overlap noise^2
        root = math.sqrt(max((inside * mean) ** 2 - (2 * inside * band - overlap) * level, 0))
        noise = level / (inside * mean + root)
    signal = mean - noise * band
    if not (root and noise and signal > 0):
        return None
    error = level / (2 * root * noise) * mean / signal / math.sqrt(blocks * used.sum())

    def spectrum_at(noise: float) -> NDArray:
        return 2 * shares * (mean - noise * band) * noise + overlaps * noise**2

    # Noise is no more than the low frequencies show, nor than a floor that no filter has lowered.
    least = noise * spectrum[low].mean() / spectrum_at(noise)[low].mean()
    flat = max(channel.density[0], channel.density[-1]) < _LOWERED * channel.floor
    checked = channel.floor > least / (_STOPBAND if flat else _LOWERED)
    least = min(least, channel.floor) if checked else least
    scale = 2 * frequency[0] / (mean - least * band) ** 2
    ripple = scale * (spectrum - spectrum_at(least)).sum()
    ripple_std = scale * spectrum_at(least).sum() / math.sqrt(blocks * low.sum())

    excess = noise / channel.floor if channel.floor else math.inf
    lower = excess > math.exp(2 * error)
    if not (flat and lower and excess < _SURELY_NOISE):
        excess = 1
    levels = signal, noise / excess, DB * error, DB * math.log(excess), lower and excess == 1
    return Envelope(*levels, ripple, ripple_std, checked, rejected, steady)


def _shape(channel: Channel, noise: float, frequency: NDArray) -> tuple[float, NDArray]:
    """The noise's bandwidth, which a receiver's filter may have narrowed, and g."""
    density, width = channel.density, channel.high - channel.low
    passed = np.where(density < 0.7 * noise, density / (noise + 1e-300), 1)
    signal = np.maximum(density - noise, 0) + 1e-300
    edged = passed if noise > _SURELY_NOISE * channel.floor else np.ones(len(passed))
    beats = np.pad(np.correlate(signal / signal.sum(), edged, "full"), 1)
    lags = np.linspace(-width, width, len(beats))
    return float(width * passed.mean()), np.interp(frequency, lags, beats + beats[::-1]) / 2
