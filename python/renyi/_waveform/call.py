"""The array call."""

import math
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
from .._constellations import code_rate_in, weighted
from .._modulations.reading import Identifier
from .._modulations.result import FrontCause, WaveformResult, scaled, unread
from .._modulations.tuning import CHUNK, GUARD, SHORTEST, Tuning
from .._snr.fields import Cause, Status
from .._snr.result import stacked
from .recording import read_recording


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
    probabilities: ArrayLike | None = None,
    window: int = CHUNK,
    workers: int = 1,
    axis: int = -1,
    nan_policy: NanPolicy = "raise",
) -> WaveformResult:
    """Es/N0, C/N0 and the carrier's frequency from oversampled IQ or real audio, before any lock.

    The result is the median over the windows of `x` in which the signal is on. A signal whose
    symbols cannot be read still has its C/N0, in-band SNR, bandwidth and power.

    Args:
        x: Samples at any scale. Time runs along `axis`, and the other axes are a batch.
        constellation: As for `snr`.
        sample_rate: In Hz.
        symbol_rate: To within 0.5%. None finds it.
        center: In Hz, to within a quarter of the symbol rate. None searches the whole band.
        rolloff: A first value for the root raised cosine's roll-off, which is then measured.
        search_width: Search this many Hz either side of `center`, and never beyond.
        code_rate: Information bits per coded bit, for `ebn0_db`. It may also follow the name.
        probabilities: How often each point is sent, if not equally.
        window: About how many symbols each window holds.
        workers: Threads that share the batch; -1 is one per core.
        nan_policy: "raise", or "propagate" to give a row with a non-finite sample the status
            "invalid".
    """
    samples = time_last(x, axis)
    strict = raises_on_nan(nan_policy)
    code_rate = code_rate_in(constellation) if code_rate is None else code_rate
    constellation = weighted(constellation, probabilities)
    real = samples.dtype.kind != "c"
    tuning = Tuning(
        sample_rate, symbol_rate, center, search_width, rolloff, code_rate, window, real
    )
    Identifier(constellation, tuning)  # Refuses a bad constellation before any work.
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
    return scaled(read_recording(samples, constellation, tuning), float(scale))
