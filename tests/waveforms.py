"""Oversampled test signals, made in the time domain, apart from the front end's own filters."""

import numpy as np
from scipy import ndimage, signal

import renyi
from signals import noise

FINE = 16


def pulse(rolloff, span=24):
    """A root raised cosine of unit energy per symbol, at FINE samples per symbol."""
    t = np.arange(-span * FINE, span * FINE + 1) / FINE + 1e-7  # off the removable poles
    top = np.sin(np.pi * t * (1 - rolloff)) + 4 * rolloff * t * np.cos(np.pi * t * (1 + rolloff))
    return top / (np.pi * t * (1 - (4 * rolloff * t) ** 2))


def shaped(rng, constellation, count, ratio, rolloff=0.35, ppm=0.0):
    """`count` symbols' worth of a clean unit-power signal, at a random phase and timing."""
    points = renyi.constellation(constellation) if isinstance(constellation, str) else constellation
    sent = rng.choice(points, int(count * (1 + abs(ppm) * 1e-6)) + 64)
    fine = signal.upfirdn(pulse(rolloff), sent, FINE)
    t = (48 + rng.uniform() + np.arange(int(count * ratio)) / ratio * (1 + ppm * 1e-6)) * FINE
    return ndimage.map_coordinates(fine, [t], order=3) * np.exp(2j * np.pi * rng.uniform())


def received(rng, clean, snr_db, ratio, offset=0.0):
    """`clean` at `offset` symbol rates (a number, or one per sample), at an Es/N0 of `snr_db`."""
    phase = 2 * np.pi * np.cumsum(np.broadcast_to(offset / ratio, clean.shape))
    floor = noise(rng, len(clean), ratio * 10 ** (-snr_db / 10))
    return (clean * np.exp(1j * phase) + floor).astype(np.complex64)


def waveform(rng, constellation, snr_db, count, ratio, *, rolloff=0.35, ppm=0.0, offset=0.0):
    return received(
        rng, shaped(rng, constellation, count, ratio, rolloff, ppm), snr_db, ratio, offset
    )


def fsk(rng, count, ratio, index, bt=None, levels=2):
    """Clean continuous-phase FSK at a whole `ratio`, with a Gaussian filter if `bt` is given."""
    tones = np.repeat(2.0 * rng.integers(levels, size=count) - (levels - 1), ratio)
    if bt:
        tones = ndimage.gaussian_filter1d(tones, ratio * np.sqrt(np.log(2)) / (2 * np.pi * bt))
    return np.exp(1j * np.pi * index * np.cumsum(tones) / ratio)


def voice(rng, count):
    """Vowels of a wandering pitch at 48 kHz, at unit power."""
    pitch = 120 * (
        1 + 0.05 * np.sin(np.arange(count) / 2500) + np.cumsum(rng.normal(0, 3e-4, count))
    )
    pulses = np.diff(np.cumsum(pitch) // 48_000, prepend=0) + rng.normal(0, 0.005, count)
    vowels = []
    for vowel in np.array_split(pulses, max(count // 8000, 1)):
        for formant in (rng.uniform(300, 800), rng.uniform(900, 2200), 2700):
            poles = [1, -1.984 * np.cos(2 * np.pi * formant / 48_000), 0.984]
            vowel = signal.lfilter([1], poles, vowel)
        vowels.append(vowel / vowel.std())
    return np.concatenate(vowels)
