"""What lies behind a reading: the aligned symbols, the tracks, the terms and the checks."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._arrays import require_finite, single_precision
from .blind import symbols_of
from .fields import Impairment
from .result import SnrResult, with_gain
from .table import Codebook, new_table


class Check(NamedTuple):
    """What one of the checks behind the verdict found."""

    pvalue: float
    """The chance of its statistic if the model held; 1 if it was not run."""
    effect_db: float
    """By how much the departure could move the reading."""
    acted: bool
    """Whether it was significant and large enough to matter."""


@dataclass(frozen=True, eq=False)
class SymbolFit:
    """One window as the estimator saw it: `x` is `gain * symbols + dc`. Nothing can be changed."""

    result: SnrResult
    """What `snr` gives."""
    symbols: NDArray[np.complex64]
    """About the points at unit power; NaN if set aside. A carrier that does not show stays in."""
    residuals: NDArray[np.complex64]
    """Each symbol less the mean of the points that it may stand for; NaN without a carrier."""
    gain: NDArray[np.complexfloating]
    """The slow gain and the carrier at each sample, in the input's units."""
    dc: NDArray[np.complexfloating]
    """The receiver's DC and the transmitter's carrier leak at each sample."""
    terms: Mapping[str, float]
    """The level of each impairment that was fitted, in dB over the signal."""
    thermal_snr_db: float
    """The SNR with those terms taken out."""
    checks: Mapping[str, Check]
    """Each check by its name."""


def fit_symbols(
    x: ArrayLike,
    constellation: Any,
    *,
    carrier_locked: bool = False,
    probabilities: ArrayLike | None = None,
) -> SymbolFit:
    """The fit of one window of symbols, with the result that `snr` reads off it.

    >>> rng = np.random.default_rng(1)
    >>> sent = rng.choice([1, 1j, -1, -1j], 4096)
    >>> x = (sent + 0.1 * np.roll(sent, 2)) * np.exp(0.3j * np.arange(4096))
    >>> fit = fit_symbols(x + rng.normal(0, np.sqrt(0.01 / 2), (4096, 2)) @ [1, 1j], "qpsk")
    >>> round(fit.result.snr_db), round(fit.terms["isi"]), round(fit.thermal_snr_db)
    (17, -20, 20)
    """
    samples = symbols_of(x, -1)
    if samples.ndim != 1:
        raise ValueError(f"x must be one window of symbols, not an array of shape {samples.shape}")
    require_finite(samples)
    estimator = _core.SnrEstimator(constellation, probabilities, bool(carrier_locked), 0, True)
    (window,), (scale,) = single_precision(samples[None])
    table, tracks = new_table(1), np.empty((4, len(window)), np.complex64)
    powers, thermal_snr_db, checks = estimator.fit(window, table, tracks)
    levels = tracks[2:] if scale == 1 else tracks[2:].astype(complex) * scale
    tracks.flags.writeable = levels.flags.writeable = False
    terms = zip(Impairment, powers, strict=True)
    return SymbolFit(
        with_gain(Codebook(estimator.names).result(table, ()), float(scale) * float(scale)),
        tracks[0],
        tracks[1],
        levels[0],
        levels[1],
        MappingProxyType({str(name): 10 * math.log10(power) for name, power in terms if power > 0}),
        thermal_snr_db,
        MappingProxyType({name: Check(*found) for name, found in checks.items()}),
    )
