"""Blind SNR of symbols."""

import math
import operator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._arrays import NanPolicy, raises_on_nan, require_finite, time_last
from .fields import Status
from .result import SnrResult
from .table import Codebook, Fill, filled_table, new_table


def snr(
    x: ArrayLike,
    constellation: Any,
    *,
    carrier_locked: bool = False,
    lags: int | None = None,
    refine: bool = True,
    probabilities: ArrayLike | None = None,
    workers: int = 1,
    axis: int = -1,
    nan_policy: NanPolicy = "raise",
) -> SnrResult:
    """Es/N0 and its standard error from one sample per symbol, at any carrier offset.

    Distortion and interference count as noise. Slow fades, slow phase, DC, gaps and impulses do
    not. Where the samples cannot support a number, the status is "mismatch" and `snr_db` is NaN.

    Real soft symbols give the SNR of their eye, the levels' power over the error's. That is 3 dB
    above Es/N0 for the real part of BPSK, and equal to it for the soft bits of QPSK.

    Args:
        x: Samples at any scale. Time runs along `axis`, and the other axes are a batch.
        constellation: A name such as "16qam", a list of names or "auto" to choose among, an array
            of points, or a `gnuradio.digital` constellation.
        carrier_locked: Skip the search for a carrier offset.
        lags: Diagonals of pairs in the kernel ladder; None lets the data choose. With 8 or fewer,
            the checks also look at fewer samples, which is faster.
        refine: True reads the error's power off the likelihood fit. False gives the entropy
            estimate, or "mismatch" where the error is too far from Gaussian for it.
        probabilities: How often each point is sent, if not equally.
        workers: Threads that share the batch; -1 is one per core.
        nan_policy: "raise", or "propagate" to give a row with a non-finite sample the status
            "invalid".

    >>> rng = np.random.default_rng(1)
    >>> x = rng.choice([1, 1j, -1, -1j], 4096) * np.exp(0.3j * np.arange(4096))
    >>> x += rng.normal(0, np.sqrt(0.01 / 2), (4096, 2)) @ [1, 1j]
    >>> result = snr(x, "qpsk")
    >>> result.status, round(result.snr_db)
    ('ok', 20)
    """
    samples = symbols_of(x, axis)
    strict = raises_on_nan(nan_policy)
    if lags is not None and operator.index(lags) < 0:
        raise ValueError(f"lags must be at least 1, or None, not {lags}")
    batch, count = samples.shape[:-1], samples.shape[-1]
    options = (constellation, probabilities, bool(carrier_locked), lags or 0, bool(refine))
    first = _core.SnrEstimator(*options)
    if np.isrealobj(samples):
        first.check_real()

    def make_fill() -> Fill:
        estimator = first if workers == 1 else _core.SnrEstimator(*options)
        return lambda windows, _, rows: estimator.estimate(windows, rows)

    table = filled_table(samples.reshape(math.prod(batch), count), make_fill, workers)
    result = Codebook(first.names).result(table, batch)
    if strict and np.any(result.status == Status.INVALID):
        require_finite(x)
    return result


def symbols_of(x: ArrayLike, axis: int) -> NDArray:
    """`x` with time last, once it is known to be within the size limit."""
    samples = time_last(x, axis)
    count = samples.shape[-1]
    if count > _core.max_window:
        raise ValueError(
            f"a window holds at most {_core.max_window} samples, not {count}: "
            "reshape x into a batch of shorter ones"
        )
    return samples


class SnrReader:
    """`snr` for one burst after another, without its set-up and checks on each call.

    Its results' statuses and causes are enums.
    """

    def __init__(self, constellation: Any, carrier_locked: bool = False) -> None:
        self._estimator = _core.SnrEstimator(constellation, None, carrier_locked, 0, True)
        self._codebook = Codebook(self._estimator.names)
        self._table = new_table(1)

    def __call__(self, samples: NDArray[np.complex64]) -> SnrResult:
        self._estimator.estimate(samples[None], self._table)
        return self._codebook.window(self._table[0])
