"""SNR from known symbols."""

import math
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._arrays import NanPolicy, raises_on_nan, require_finite, shaped, time_last
from .blind import symbols_of
from .fields import Cause
from .result import SnrResult, column_of

_FEWEST = 8
_DB_PER_LOG = 10 / math.log(10)


def data_aided_snr(
    x: ArrayLike,
    reference: ArrayLike,
    *,
    carrier_locked: bool = False,
    axis: int = -1,
    nan_policy: NanPolicy = "raise",
) -> SnrResult:
    """Es/N0 of a preamble or of evenly spaced pilots, at any gain, phase and carrier offset.

    Unless `carrier_locked`, drift and slow phase noise are followed.

    `reference` holds the symbols sent, aligned with `x` and at any scale; one row serves a whole
    batch. It takes 8 symbols or more. A wrong or misaligned reference gives "no_signal".

    >>> rng = np.random.default_rng(1)
    >>> sent = rng.choice([1, -1], 512)
    >>> x = sent * np.exp(2j * np.pi * 0.3 * np.arange(512))
    >>> result = data_aided_snr(x + rng.normal(0, 0.1, (512, 2)) @ [1, 1j], sent)
    >>> round(result.snr_db), round(result.frequency_offset, 3)
    (17, 0.3)
    """
    samples = symbols_of(x, axis)
    sent = time_last(reference, axis if np.ndim(reference) > 1 else -1, "reference")
    count = samples.shape[-1]
    if sent.shape[-1] != count:
        raise ValueError(f"x has {count} symbols, but reference has {sent.shape[-1]}")
    require_finite(reference, "reference")
    if count and not sent.any(axis=-1).all():
        raise ValueError("reference is all zero")
    if raises_on_nan(nan_policy):
        require_finite(x)
    samples, sent = np.broadcast_arrays(samples, sent)
    batch = samples.shape[:-1]
    samples, sent = (a.reshape(math.prod(batch), count) for a in (samples, sent))

    valid = np.flatnonzero(np.isfinite(samples).all(axis=-1) & (count >= _FEWEST))
    table = np.full((len(samples), 4), np.nan)
    edges = np.linspace(0, count, count // 2**15 + 2, dtype=int)  # pieces that fit the cache
    step = max(1, 2**15 // max(count, 1))
    for i in range(0, len(valid), step):
        rows = valid[i : i + step]
        pieces = [
            _fit(samples[rows, a:b].astype(complex), sent[rows, a:b], carrier_locked)
            for a, b in pairwise(edges)
        ]
        table[rows] = pieces[0] if len(pieces) == 1 else _pooled(np.array(pieces))
    return _result(table, count, carrier_locked, batch)


def _fit(x: NDArray, sent: NDArray, locked: bool) -> NDArray:
    """Columns of SNR, total power, frequency and the number of samples that were no impulses."""
    scale = abs(x).max(axis=-1, keepdims=True)
    x = x / np.where(scale > 0, scale, 1)
    sent = sent / (abs(sent).max(axis=-1, keepdims=True) + 1e-300)
    kept = np.ones(x.shape, bool)
    frequency = np.zeros((len(x), 1)) if locked else _peak(_limited(x) * sent.conj())
    time = np.arange(x.shape[-1]) - (x.shape[-1] - 1) / 2
    dc = np.zeros_like(frequency, complex)
    for attempt in range(10):
        count = kept.sum(axis=-1, keepdims=True)
        if not locked:
            frequency = frequency + _newton(kept * (x - dc) * sent.conj(), frequency, time)
        carrier = sent * _phasor(frequency, time)
        gain, dc = _regress(kept * x, kept * carrier, count)
        error = abs(x - gain * carrier - dc) ** 2
        # Gaussian noise passes 25 times its median power three times in 1e8 samples.
        before, kept = kept, error <= (25 + 400 / x.shape[-1]) * np.median(error, -1, keepdims=True)
        if attempt > 1 and (kept == before).all():
            break
    count = kept.sum(axis=-1)
    fitted = (1 if locked else 1.5) + (dc[:, 0] != 0)
    noise = (kept * error).sum(axis=-1) / (count - fitted)
    gain = abs(gain[:, 0])
    if not locked:
        gain, noise = _follow_phase(kept * (x - dc), kept * carrier, count, gain, noise)
    signal = gain**2 * (abs(sent) ** 2).mean(axis=-1) - fitted * noise / count
    signal = signal.clip(0)
    # The log of a mean of n exponentials is 1 / 2n too low.
    snr = signal / (noise * np.exp(0.5 / (count - fitted)) + 1e-300)
    with np.errstate(over="ignore"):
        power = (signal + noise) * scale[:, 0] ** 2
    return np.stack([snr, power, (frequency[:, 0] + 0.5) % 1 - 0.5, count], axis=-1)


def _pooled(pieces: NDArray) -> NDArray:
    """One table from those of a long window's pieces."""
    snr, power, frequency, count = np.moveaxis(pieces, -1, 0)
    noise = np.average(power / (1 + snr), 0, count)
    total = np.average(power, 0, count)
    columns = total / (noise + 1e-300 * total + 1e-300) - 1, total, frequency[len(pieces) // 2]
    return np.stack([columns[0].clip(0), *columns[1:], count.sum(0)], axis=-1)


def _phasor(frequency: NDArray, time: NDArray) -> NDArray:
    """exp(2 pi j frequency time), as the outer product of a coarse and a fine one."""
    step = math.isqrt(len(time)) + 1
    coarse, fine = (np.exp(2j * np.pi * frequency * t) for t in (time[::step], np.arange(step)))
    return (coarse[:, :, None] * fine[:, None]).reshape(len(frequency), -1)[:, : len(time)]


def _follow_phase(
    x: NDArray, carrier: NDArray, count: NDArray, gain: NDArray, noise: NDArray
) -> tuple[NDArray, NDArray]:
    """The gain and noise with each symbol's phase from its neighbours, where that is better."""
    from scipy.ndimage import uniform_filter1d

    z, energy = x * carrier.conj(), (abs(carrier) ** 2).sum(axis=-1) + 1e-300
    for width in (257, 65, 17):
        if 4 * width > x.shape[-1]:
            continue
        around = width * uniform_filter1d(z, width, mode="constant") - z
        turn = around / (abs(around) + 1e-300)
        new_gain = (z * turn.conj()).real.sum(axis=-1) / energy
        error = (abs(x - new_gain[:, None] * turn * carrier) ** 2).sum(axis=-1)
        # The neighbours' own noise adds 1 / 2 (width - 1) to the error.
        new_noise = error / (count - 1) / (1 + 0.5 / (width - 1))
        better = new_noise < noise * (1 - 5 / np.sqrt(width * count))
        gain, noise = np.where(better, new_gain, gain), np.where(better, new_noise, noise)
    return gain, noise


def _limited(x: NDArray) -> NDArray:
    """`x` with its impulses cut down, for the search."""
    size = abs(x)
    limit = 4 * np.quantile(size, 0.8, axis=-1, keepdims=True) + 1e-300
    return x * (limit / np.maximum(size, limit))


def _peak(z: NDArray) -> NDArray:
    from scipy import fft

    bins = fft.next_fast_len(3 * z.shape[-1])
    z = z / (abs(z).max(axis=-1, keepdims=True) + 1e-300)
    return abs(fft.fft(z.astype(np.complex64), bins)).argmax(axis=-1, keepdims=True) / bins


def _newton(z: NDArray, frequency: NDArray, time: NDArray) -> NDArray:
    """Two steps towards the periodogram's peak, which stay within its main lobe."""
    change = np.zeros_like(frequency)
    for _ in range(2):
        turned = z * _phasor(-frequency - change, time)
        s0, s1, s2 = (np.sum(turned * time**k, axis=-1, keepdims=True) for k in range(3))
        curvature = (s2 * s0.conj()).real - abs(s1) ** 2
        step = (s1 * s0.conj()).imag / np.where(curvature > 0, 2 * np.pi * curvature, np.inf)
        change += step.clip(-0.2 / len(time), 0.2 / len(time))
    return change


def _regress(x: NDArray, carrier: NDArray, count: NDArray) -> tuple[NDArray, NDArray]:
    """The least-squares gain, with a DC offset where that is significant."""

    def total(values: NDArray) -> NDArray:
        return values.sum(axis=-1, keepdims=True)

    energy, mean = total(abs(carrier) ** 2) + 1e-300, total(carrier)
    gain = total(x * carrier.conj()) / energy
    error = x - gain * carrier
    room = count - abs(mean) ** 2 / energy  # what of a constant the carrier can't explain
    dc = total(error) / np.where(room > 0.05 * count, room, np.inf)
    explained = abs(dc) ** 2 * room
    dc *= explained > (total(abs(error) ** 2) - explained) * np.expm1(9 / (count - 2))
    return gain - dc * mean.conj() / energy, dc


def _result(table: NDArray, length: int, locked: bool, batch: tuple[int, ...]) -> SnrResult:
    snr, power, frequency, count = table.T
    lowest, highest = 10 ** (np.array([_core.min_snr_db, _core.max_snr_db]) / 10)
    # In noise, the share of the energy that one frequency explains is Beta(1, n - 1). A search
    # tries the equal of about 3n frequencies.
    log_p = -(count - 1) * np.log1p(snr + 1 / count) + (0 if locked else np.log(3 * count))
    found = log_p < math.log(0.01)
    status = np.select(
        [np.isnan(snr), ~found, snr >= highest], ["invalid", "no_signal", "above_range"], "ok"
    )
    snr = snr.clip(lowest, highest)
    invalid = Cause.TOO_SHORT if length < _FEWEST else Cause.NOT_FINITE
    causes = {"invalid": invalid, "no_signal": Cause.NOISE}
    turned = abs(frequency) * length
    columns = (
        np.round(_DB_PER_LOG * np.log(snr), 12),
        _DB_PER_LOG * np.sqrt(1 / (count - 2) + 2 / (snr * count)),
        power * snr / (1 + snr),
        power / (1 + snr),
        status,
        np.full(len(snr), "known"),
        np.where(found | locked, frequency, np.nan),
        np.ones(len(snr)),
        np.zeros(len(snr), int),
        np.isfinite(snr),
        found & (turned < 0.05),
        column_of("cause", [causes.get(name, Cause.NONE) for name in status]),
        column_of("impairments", [("impulses",) if kept < length else () for kept in count]),
        1 - count / max(length, 1),
        np.exp(np.minimum(log_p, 0)),
    )
    return SnrResult(*(shaped(column, batch) for column in columns))
