"""Whether channels share a signal, and their delays, phases and frequencies."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._arrays import NanPolicy, in_parallel, shaped
from .channels import Channels, Method, named_inputs

Exclude = Sequence[Sequence[float]] | NDArray

# The columns that the core fills, in order. The bands follow the first set.
_FIGURES = (*_core.coherence_figures, "status", "detected", "reference", "bands")
_PER_CHANNEL = (*_core.coherence_channel_figures, "delay", "channel_detected")
_STATUSES = np.array(_core.coherence_statuses)


@dataclass(frozen=True)
class CoherenceResult:
    """What `coherence` found. Each field has the batch's shape, then any axes of its own.

    A channel is the reference, late by `fractional_delay`, times
    exp(j (phase + 2 pi frequency_offset t)), where t counts samples from the window's middle.
    A standard error is infinite where nothing was measured.
    """

    msc: Any
    """Magnitude-squared coherence once aligned, from 0 to 1: the mean over working pairs."""
    generalized_coherence: Any
    """1 - det(covariance) over the product of the groups' determinants."""
    covariance: NDArray
    """Entry [a, b] is E[x_a conj(x_b)] of the aligned channels about the mean, in input units."""
    phase: NDArray
    """Per channel, in radians: positive where it leads the reference."""
    delay: NDArray
    """Per channel, in whole samples: positive where it lags the reference."""
    rejected_fraction: Any
    """The share of sample instants left out as impulses or turned down as bursts."""
    pvalue: Any
    """The chance that independent channels look at least this coherent."""
    detected: Any
    """Whether `pvalue <= pfa` and `msc >= min_msc`."""
    status: Any
    """ "ok"; "too_short" if there are too few independent samples to rule a signal out;
    "silent" if so many channels are constant that no pair is left to test; or
    "invalid" for a row with a non-finite sample, whose figures are NaN."""
    fractional_delay: NDArray
    """Per channel, the whole delay in samples with its fraction; 0 unless the data support one."""
    delay_std: NDArray
    """The standard error of `fractional_delay`."""
    phase_std: NDArray
    """The standard error of `phase`."""
    frequency_offset: NDArray
    """Per channel, in cycles per sample: positive where it is above the reference."""
    frequency_std: NDArray
    """The standard error of `frequency_offset`."""
    channel_detected: NDArray
    """Per channel, whether it shares the signal."""
    reference: Any
    """The reference channel: the one asked for or, if that is dead, the first that works."""
    bands: NDArray
    """Rows of (low, high) in cycles per sample, where the shared signal lies. In a batch, rows of
    NaN fill up the windows with fewer bands."""


def _channel_lists(groups: Sequence[Sequence[int]] | None) -> list[list[int]]:
    try:
        return [] if groups is None else [[operator.index(c) for c in group] for group in groups]
    except TypeError:
        raise TypeError(
            f"groups must be lists of channel numbers, such as [[0, 1], [2, 3]], not {groups!r}"
        ) from None


def excluded_bands(exclude: Exclude | None) -> list[tuple[float, float]]:
    try:
        return [] if exclude is None else [(float(low), float(high)) for low, high in exclude]
    except (TypeError, ValueError):
        raise TypeError(
            "exclude must be a list of (low, high) pairs, such as [(-0.11, -0.09), (0.25, 0.25)], "
            f"not {exclude!r}"
        ) from None


def coherence(
    x: ArrayLike,
    y: ArrayLike | None = None,
    *,
    pfa: float = 1e-3,
    method: Method = "weighted",
    max_delay: int = 0,
    groups: Sequence[Sequence[int]] | None = None,
    min_msc: float = 0.0,
    max_frequency_offset: float = 0.0,
    reference: int = 0,
    exclude: Exclude | None = None,
    axis: int = -1,
    nan_policy: NanPolicy = "raise",
    workers: int = 1,
) -> CoherenceResult:
    """Whether channels share a signal, and how much of it, whatever their gains, DC and impulses.

    Give two channels as `x` and `y`, or 2 to 16 as `x` alone, of shape (..., channels, samples).

    pfa: the chance that a window of independent channels is called detected.
    method: "weighted", "entropy" (two channels, no delay search) or "sample". The p-values of the
        last two hold only in white Gaussian noise.
    max_delay: how many samples to search either way for each channel's delay. The p-value allows
        for the search. A skew of up to one sample is measured even at 0.
    groups: lists of channel numbers, such as [[0, 1], [2, 3]]. Only coherence between the groups
        counts towards the generalized coherence and the p-value.
    min_msc: the least MSC that is called detected.
    max_frequency_offset: how far to search either way for each channel's frequency offset, in
        cycles per sample (Hz over the sample rate).
    reference: the channel that delays, phases and frequencies are measured from.
    exclude: bands to leave out, such as known spurs, as (low, high) pairs in cycles per sample.

    >>> import numpy as np, renyi
    >>> shared, a, b = np.random.default_rng(0).normal(size=(3, 4096))
    >>> result = renyi.coherence(shared + a, 100 * np.roll(shared + b, 3), max_delay=8)
    >>> result.detected, result.delay.tolist()
    (True, [0, 3])
    """
    channels = Channels(named_inputs(x, y), axis, nan_policy, stacked=y is None)
    settings = (
        channels.real,
        method,
        pfa,
        min_msc,
        operator.index(max_delay),
        _channel_lists(groups),
        max_frequency_offset,
        operator.index(reference),
        excluded_bands(exclude),
    )
    matrices = channels.new_matrices()
    figures = np.empty((channels.rows, len(_FIGURES) + 2 * _core.max_bands))
    per_channel = np.empty((channels.rows, len(_PER_CHANNEL), channels.count))
    in_parallel(
        lambda rows: _core.coherence(
            channels.floats(rows), *settings, matrices[rows], figures[rows], per_channel[rows]
        ),
        channels.rows,
        workers,
        channels.row_size,
    )
    fields = dict(zip(_FIGURES, figures.T, strict=False))
    fields.update(zip(_PER_CHANNEL, per_channel.swapaxes(0, 1), strict=True))
    bands = figures[:, len(_FIGURES) :].reshape(channels.rows, _core.max_bands, 2)
    fields["bands"] = bands[:, : int(fields["bands"].max(initial=0))]
    fields["covariance"] = channels.finish(matrices)
    fields["status"] = _STATUSES[fields["status"].astype(int)]
    for name in "detected", "channel_detected":
        fields[name] = fields[name] > 0
    for name in "delay", "reference":
        fields[name] = fields[name].astype(np.int64)
    return CoherenceResult(**{name: shaped(rows, channels.batch) for name, rows in fields.items()})
