"""SNR from known symbols."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._arrays import NanPolicy, raises_on_nan, require_finite, shaped, single_precision, time_last
from .blind import symbols_of
from .result import SnrResult, with_gain
from .table import Codebook, filled_table


def data_aided_snr(
    x: ArrayLike,
    reference: ArrayLike,
    *,
    carrier_locked: bool = False,
    axis: int = -1,
    nan_policy: NanPolicy = "raise",
) -> SnrResult:
    """Es/N0 of a preamble or of evenly spaced pilots, at any gain, phase and carrier offset.

    It is the fit of `snr` with each symbol known, so slow fades, slow phase, DC, gaps and impulses
    are set aside in the same way. `carrier_locked` skips the search for an offset.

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
    if np.isrealobj(samples):
        raise ValueError("x must be complex, not real-valued: for real soft symbols use snr")
    sent = time_last(reference, axis if np.ndim(reference) > 1 else -1, "reference")
    count = samples.shape[-1]
    if sent.shape[-1] != count:
        raise ValueError(f"x has {count} symbols, but reference has {sent.shape[-1]}")
    require_finite(reference, "reference")
    if count and not sent.any(axis=-1).all():
        raise ValueError("reference is all zero")
    if raises_on_nan(nan_policy):
        require_finite(x)
    batch = np.broadcast_shapes(samples.shape[:-1], sent.shape[:-1])
    samples, sent = (
        np.broadcast_to(a, (*batch, count)).reshape(math.prod(batch), count)
        for a in (samples, sent)
    )

    def fill(windows: NDArray, these: slice, rows: NDArray) -> None:
        known = single_precision(sent[these])[0].astype(np.complex64, copy=False)
        _core.data_aided_snr(bool(carrier_locked), windows, known, rows)

    samples, gains = _levelled(samples)
    result = Codebook(["known"]).result(filled_table(samples, lambda: fill, 1), batch)
    with np.errstate(over="ignore"):
        return with_gain(result, shaped(gains * gains, batch))


def _levelled(rows: NDArray) -> tuple[NDArray, NDArray]:
    """Each row over its largest sample, and that sample's size.

    The core's single precision then rounds a row alike at any gain and phase.
    """
    if rows.dtype == np.complex64 or not rows.size:
        return rows, np.ones(len(rows))
    largest = np.take_along_axis(rows, abs(rows).argmax(axis=-1, keepdims=True), axis=-1)
    largest = np.where(np.isfinite(largest) & (largest != 0), largest, 1)
    with np.errstate(invalid="ignore"):
        return rows / largest, abs(largest[:, 0]).astype(float)
