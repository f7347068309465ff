"""The array call."""

import math
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._arrays import (
    NanPolicy,
    in_parallel,
    raises_on_nan,
    require_finite,
    shaped,
    single_precision,
    time_last,
)
from .._snr.fields import Cause, Status
from .._snr.result import stacked, with_gain
from .blind import find_signal, is_found
from .receiver import Receiver
from .result import FrontCause, WaveformResult, pooled, unread
from .tuning import CHUNK, GUARD, SHORTEST, Tuning


def waveform_snr(
    x: ArrayLike,
    constellation: Any,
    sample_rate: float,
    *,
    symbol_rate: float | None = None,
    center: float | None = None,
    rolloff: float = 0.35,
    search_width: float | None = None,
    code_rate: float | None = None,
    window: int = CHUNK,
    workers: int = 1,
    axis: int = -1,
    nan_policy: NanPolicy = "raise",
) -> WaveformResult:
    """Es/N0, C/N0 and the carrier's frequency from oversampled IQ or real audio, before any lock.

    The result is the median over the windows of `x` in which the signal is on.

    Args:
        x: Samples at any scale. Time runs along `axis`, and the other axes are a batch.
        constellation: As for `snr`.
        sample_rate: In Hz.
        symbol_rate: To within 0.5%. None finds it.
        center: In Hz, to within a quarter of the symbol rate. None searches the whole band.
        rolloff: A first value for the root raised cosine's roll-off, which is then measured.
        search_width: Search this many Hz either side of `center`, and never beyond.
        code_rate: Information bits per coded bit, for `ebn0_db`.
        window: About how many symbols each window holds.
        workers: Threads that share the batch; -1 is one per core.
        nan_policy: "raise", or "propagate" to give a row with a non-finite sample the status
            "invalid".
    """
    samples = time_last(x, axis)
    strict = raises_on_nan(nan_policy)
    real = samples.dtype.kind != "c"
    tuning = Tuning(
        sample_rate, symbol_rate, center, search_width, rolloff, code_rate, window, real
    )
    Receiver(constellation, tuning)  # Refuses a bad constellation before any work.
    batch = samples.shape[:-1]
    rows = samples.reshape(math.prod(batch), samples.shape[-1])
    results = [unread(Status.INVALID, Cause.NOT_FINITE)] * len(rows)

    def work(part: slice) -> None:
        for i in range(len(rows))[part]:
            if np.isfinite(rows[i]).all():
                results[i] = _read_row(rows[i], constellation, tuning)
            elif strict:
                require_finite(x)

    in_parallel(work, len(rows), workers)
    columns = vars(stacked(WaveformResult, results)).values()
    return WaveformResult(*(shaped(column, batch) for column in columns))


def _read_row(row: NDArray, constellation: Any, tuning: Tuning) -> WaveformResult:
    if len(row) < SHORTEST + 2 * GUARD:
        return unread(Status.INVALID, FrontCause.TOO_SHORT)
    (samples,), (scale,) = single_precision(row[None])
    receiver = Receiver(constellation, tuning)
    if tuning.symbol_rate is None:
        found = find_signal(samples, constellation, tuning)
        if not is_found(found):
            return found
        receiver.follow(found)
        tuning = receiver.tuning
    # Chunks of equal length leave no sample unread.
    length = len(samples) - 2 * tuning.guard
    count = max(1, round(length / tuning.hop))
    edges = [length * i // count for i in range(count + 1)]
    result = pooled(
        [
            window.result
            for first, last in pairwise(edges)
            for window in receiver.read(samples[first : last + 2 * tuning.guard], first)
        ]
    )
    return with_gain(result, float(scale) * float(scale))
