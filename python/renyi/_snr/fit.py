"""What lies behind a reading: the aligned symbols, the tracks, the terms and the checks."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._arrays import in_parallel, require_finite, single_precision
from .blind import symbols_of
from .fields import Impairment
from .result import SnrResult, with_gain
from .table import Codebook, new_table

_KNOWN = Codebook(["known"])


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
    if np.isrealobj(samples):
        estimator.check_real()
    (window,), (scale,) = single_precision(samples[None])
    codebook = Codebook(estimator.names)
    fit = _fitted(
        partial(estimator.fit, window.astype(np.complex64)),
        len(window),
        lambda row: codebook.result(row[None], ()),
    )
    if scale == 1:
        return fit
    gain, dc = (track.astype(complex) * scale for track in (fit.gain, fit.dc))
    gain.flags.writeable = dc.flags.writeable = False
    return replace(fit, result=with_gain(fit.result, float(scale) * float(scale)), gain=gain, dc=dc)


class SymbolFitter:
    """`fit_symbols` for complex64 windows, without its set-up and checks on each call.

    Its results' statuses and causes are enums.
    """

    def __init__(self, constellation: Any, probabilities: ArrayLike | None = None) -> None:
        self._estimator = _core.SnrEstimator(constellation, probabilities, False, 0, True)
        self.names = self._estimator.names
        self._codebook = Codebook(self.names)

    def __call__(self, samples: NDArray[np.complex64]) -> SymbolFit:
        return _fitted(partial(self._estimator.fit, samples), len(samples), self._codebook.window)


def fit_known(samples: NDArray[np.complex64], sent: NDArray[np.complex64]) -> SymbolFit:
    """As `SymbolFitter`, with each symbol known. The gain is that of `sent` at unit power."""
    return _fitted(partial(_core.fit_known, samples, sent), len(samples), _KNOWN.window)


def _fitted(
    fill: Callable[[NDArray, NDArray], tuple], count: int, read: Callable[[Any], SnrResult]
) -> SymbolFit:
    table, tracks = new_table(1), np.empty((4, count), np.complex64)
    found: list[tuple] = []
    in_parallel(lambda _: found.append(fill(table, tracks)), 1, 1, count)
    powers, thermal_snr_db, checks = found[0]
    tracks.flags.writeable = False
    terms = zip(Impairment, powers, strict=True)
    return SymbolFit(
        read(table[0]),
        tracks[0],
        tracks[1],
        tracks[2],
        tracks[3],
        MappingProxyType({str(name): 10 * math.log10(power) for name, power in terms if power > 0}),
        thermal_snr_db,
        MappingProxyType({name: Check(*found) for name, found in checks.items()}),
    )
