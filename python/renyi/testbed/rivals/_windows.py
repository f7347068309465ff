"""What the SNR rivals share: their input's scale and their output's range."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ... import _core
from ..._arrays import require_finite, shaped, time_last

LOW_DB, HIGH_DB = _core.min_snr_db, _core.max_snr_db


def unit_power_rows(x: ArrayLike) -> NDArray:
    """The windows of `x` as rows, each scaled to unit power."""
    samples = time_last(x)
    require_finite(samples)
    if samples.shape[-1] < 2 or not samples.any(axis=-1).all():
        raise ValueError("each window needs at least 2 samples, and not all of them 0")
    rows = samples.reshape(-1, samples.shape[-1]).astype(complex)
    return rows / np.sqrt(np.mean(abs(rows) ** 2, axis=1, keepdims=True))


def readings(snr_db: ArrayLike, x: ArrayLike) -> Any:
    """One value per window of `x`, stopped at the same ends as `renyi.snr`."""
    return shaped(np.clip(snr_db, LOW_DB, HIGH_DB), np.shape(x)[:-1])


def decibels(signal_power: Any, noise_power: Any) -> Any:
    """The ratio in dB, where either power may have been estimated as 0 or less."""
    return 10 * np.log10(np.maximum(signal_power, 1e-30) / np.maximum(noise_power, 1e-30))


def powers(snr_db: Any) -> tuple[Any, Any]:
    """The signal and noise powers that add up to 1."""
    noise = 1 / (1 + 10 ** (snr_db / 10))
    return 1 - noise, noise
