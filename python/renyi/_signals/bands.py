"""From the samples of one chunk to its signals: floor, boxes, and the level of each."""

import functools
import math

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from .._fft import fast_length, power, samples_of, spectrum_of
from .detect import detect
from .floor import noise_floor
from .gate import LONGEST_PAUSE
from .measure import Room, measure
from .neighbours import apart
from .parts import across_steps, whole_signals
from .passbands import MUTED, STOPBAND, Passband
from .spectrogram import Band, Box, Spectrogram, baseband
from .structure import kurtosis

SIZES = (32, 128, 512, 2048, 8192, 32768)
"""Samples per frame, in the spectrograms that are searched."""
FEWEST_SAMPLES = 512
"""Fewer cannot show both a floor and a signal."""
_ABSURD = 1e15
"""No receiver gives such samples. Among far smaller ones they are damage, and count as silence."""
_SILENT = 1e-12
"""A sample this far below the peak is no part of the receiver's noise."""
_DIGITAL = 1e-8
"""No burst ends in cliffs of 80 dB over a receiver's noise, so what is that far down is silence."""
_IMPULSE = 32
"""Samples per block in the search for impulses."""
_NARROW = 0.45
"""A passband of less than this share of the sampled band is searched at a lower rate."""
_CLICK = 12
"""A length times a bandwidth below this is the ringing of a filter."""
_PEAKED = 2.2
"""The middle third of a bell holds 3.2 times the power of an outer one, and that of OFDM 1."""
_DC_BINS = 6
"""A steady line within so many of the finest bins about 0 Hz is the receiver's own."""


def bands_in(samples: NDArray, false_alarms: float, widest: float = 1) -> list[Band]:
    """The signals in contiguous complex64 or float32 samples, in order of their start.

    Samples that are not finite count as silence. A bound on the `widest` band saves work.
    """
    if len(samples) < FEWEST_SAMPLES:
        return []
    samples, scale = _conditioned(samples)
    bands = _search(samples, false_alarms, widest)
    spike = _DC_BINS / _sizes(len(samples), 1)[-1]
    return [
        band._replace(power=band.power * scale**2, noise=band.noise * scale**2)
        for band in sorted(bands, key=lambda band: band.box)
        if band.box.length < len(samples) / 2
        or not (max(-band.box.low, band.box.high) <= spike or _is_own_noise(samples, band))
    ]


def _is_own_noise(samples: NDArray, band: Band) -> bool:
    """Whether a steady band is Gaussian noise that peaks at 0 Hz: a wide DC spike, or a dome.

    OFDM is Gaussian too, but flat, and the signals that peak have a steadier envelope.
    """
    box = band.box
    if abs(box.center) > box.width / 8 or box.length < 0.9 * len(samples):
        return False
    narrow, _ = baseband(samples, box.low, box.high)
    if abs(kurtosis(narrow) - 2) > max(0.1, 8 / math.sqrt(len(narrow))):
        return False
    # On-off keying has the kurtosis of noise, but not its mean magnitude.
    shape = float(abs(narrow).mean()) ** 2 / (float(power(narrow).mean()) + 1e-300)
    if abs(shape - math.pi / 4) > max(0.02, 1.5 / math.sqrt(len(narrow))):
        return False
    thirds = np.array_split(power(spectrum_of(narrow)), 3)
    low, middle, high = (third.sum(dtype=float) - band.noise * box.width / 3 for third in thirds)
    return bool(middle > _PEAKED * max(low, high))


def _sizes(length: int, widest: float) -> list[int]:
    sizes = [size for size in SIZES if 16 * size <= length]
    return [size for size in sizes if size * widest > 4] or sizes[-1:]


def _search(
    samples: NDArray, false_alarms: float, widest: float, expected: float = 0
) -> list[Band]:
    """`expected` is the floor's density where the samples are one passband of a wider capture."""
    floor = noise_floor(samples, expected) if len(samples) >= FEWEST_SAMPLES else None
    if floor is None:
        return []
    # Silence at the ends is cut off, so that padding changes nothing.
    first, last = floor.sounding(samples)
    if last - first < len(samples) - 2 * floor.block:
        bands = _search(samples[first:last], false_alarms, widest, expected)
        return [band._replace(box=band.box.later(first)) for band in bands]
    # A narrow passband is a capture of its own, with its own gain and a finer floor.
    widths = 2 * FEWEST_SAMPLES / len(samples), _NARROW * (0.5 - floor.frequencies[0])
    spectrum = functools.cache(lambda: spectrum_of(samples, fast_length(len(samples))))
    bands, searched = [], []
    for passband in () if expected else floor.passbands:
        # So is one of any width that is switched off at times, as its silence is no floor.
        depth = floor.depth_under(passband)
        if widths[0] < passband.high - passband.low < (math.inf if depth < MUTED else widths[1]):
            inner = _zoomed(spectrum(), samples, passband, false_alarms, widest)
            bands += inner
            # One that comes and goes over real noise, and holds nothing, is itself a burst.
            searched += [passband] * bool(inner or passband.steady or depth < _DIGITAL)
    faintest = max((passband.density for passband in searched), default=0)

    def is_new(box: Box) -> bool:
        return not any(passband.low < box.center < passband.high for passband in searched)

    parts = across_steps(detect(samples, _sizes(len(samples), widest), floor, false_alarms), floor)
    signals = whole_signals(samples, [part for part in parts if is_new(part.box)])
    floor = floor.without(samples, [signal.box for signal in signals])

    @functools.lru_cache(4)  # Carriers share theirs.
    def spectrogram_of(start: int, stop: int, size: int) -> Spectrogram:
        return Spectrogram(samples[start:stop], size)

    signals = [one for signal in signals for one in apart(samples, spectrogram_of, floor, signal)]
    table = np.array([(*box, level) for box, level in signals]).reshape(-1, 5)
    for box, level in signals:
        band = measure(samples, spectrogram_of, floor, box, _room(box, level, table))
        if band is None or band.box.length * band.box.width < _CLICK or not is_new(band.box):
            continue
        # What is in a stopband has leaked there, unless it stands far above the passband's floor.
        stopped = floor.at(np.array(band.box.center)) < STOPBAND * floor.usual
        least = stopped * floor.usual / STOPBAND * floor.gain_during(*band.box[:2]).mean()
        if band.power > max(faintest, least) * band.box.width:
            bands.append(band)
    return bands


def _zoomed(
    spectrum: NDArray, samples: NDArray, passband: Passband, false_alarms: float, widest: float
) -> list[Band]:
    """The signals of one passband, from samples at its own rate."""
    (first, last), density = _edges(spectrum, passband), passband.density
    low, high, count = first / len(spectrum), last / len(spectrum), fast_length(last - first)
    rate = count / len(spectrum)
    narrow = samples_of(spectrum.take(np.arange(first, last), mode="wrap"), count)
    narrow = narrow[: int(len(samples) * rate)]
    narrow[1::2] *= -1  # The band started at 0 Hz, and now starts at half the rate below.
    narrow *= math.sqrt(1 if samples.dtype.kind == "c" else 2)
    bands = []
    for band in _search(narrow, false_alarms * (high - low), widest / rate, density * rate):
        start, stop, *edges = band.box
        stop = len(samples) if stop == len(narrow) else round(stop / rate)
        box = Box(round(start / rate), stop, *(low + (edge + 0.5) * rate for edge in edges))
        bands.append(band._replace(box=box, noise=band.noise / rate))
    return bands


def _edges(spectrum: NDArray, passband: Passband) -> tuple[int, int]:
    """The bins that hold 99.8% of a passband's noise, whatever cells it was first seen in."""
    first, last = round(passband.low * len(spectrum)), round(passband.high * len(spectrum))
    powers = power(spectrum.take(np.arange(first, last), mode="wrap"))
    low, high = 0, len(powers)
    for _ in range(2):
        total = np.cumsum(np.minimum(powers, np.median(powers[low : high + 1])), dtype=float)
        low, high = np.searchsorted(total, np.array([0.001, 0.999]) * total[-1]).tolist()
    return first + low, first + high + 1


def _conditioned(samples: NDArray) -> tuple[NDArray, float]:
    """Finite samples of unit peak without the receiver's DC offset, and the scale taken out."""
    parts = samples.view(np.float32)
    scale = max(float(parts.max()), -float(parts.min()))
    if not math.isfinite(scale):
        return _conditioned(np.where(np.isfinite(samples), samples, 0))
    if scale > _ABSURD:
        sizes = abs(parts).reshape(len(samples), -1).max(axis=1)
        if (limit := 1e4 * float(np.quantile(sizes[sizes > 0], 0.25))) < scale / 1e5:
            return _conditioned(np.where(sizes < limit, samples, 0))
    scale = scale if scale > 1e-30 else 1.0  # Denormal numbers are silence.
    x = (parts / np.float32(scale)).view(samples.dtype)
    unit = x.view(np.float32)
    unit[abs(unit) < _SILENT] = 0
    if x.dtype.kind == "c" and not x.imag.any():
        x = x.real.copy()  # Audio in a complex file.
    _blank_impulses(x)
    # The median leaves out the carriers of bursts that are tuned to 0 Hz.
    means = x[: len(x) // 16 * 16].reshape(16, -1).mean(axis=1)
    offset = np.median(means.view(np.float32).reshape(16, -1), axis=0).view(x.dtype)
    np.subtract(x, offset, out=x, where=x != 0)
    return x, scale


def _blank_impulses(x: NDArray) -> None:
    """Clears the peaks of short blocks that are far stronger than those on both sides."""
    blocks = x[: len(x) // _IMPULSE * _IMPULSE].reshape(-1, _IMPULSE)
    parts = blocks.view(np.float32)
    levels = np.einsum("ij,ij->i", parts, parts) / _IMPULSE
    around = ndimage.maximum_filter(levels, footprint=[1, 1, 0, 0, 0, 1, 1], mode="mirror")
    hit = np.flatnonzero(levels > 4 * around)
    powers = power(blocks[hit]) / (around[hit, None] + 1e-30)
    # The noise of a narrow passband has blocks like that too, but their peaks are broad.
    brief = (powers.max(axis=1, initial=0) > 30) & ((powers > 6).sum(axis=1) <= _IMPULSE // 4)
    blocks[hit[brief]] *= powers[brief] < 6


def _room(box: Box, level: float, table: NDArray) -> Room:
    """`table` holds the box and the level of every signal."""
    start, stop, low, high, levels = table.T
    shared = np.minimum(stop, box.stop) - np.maximum(start, box.start)
    together = shared > 0.02 * box.length
    below = high[together & (high < box.center) & (low < box.low)].max(initial=-2)
    above = low[together & (low > box.center) & (high > box.high)].min(initial=2)
    in_band = (low < box.high) & (high > box.low)
    crossing = (
        (shared > -LONGEST_PAUSE / box.width)
        & (shared != 0)
        & (levels * (high - low) > level * box.width)
        & in_band
    )
    idle = (
        stop[in_band & (start < box.start)].max(initial=-math.inf),
        start[in_band & (stop > box.stop)].min(initial=math.inf),
    )
    low, high = min(box.low, (box.low + below) / 2), max(box.high, (box.high + above) / 2)
    return Room(low, high, table[crossing, :2].tolist(), idle)
