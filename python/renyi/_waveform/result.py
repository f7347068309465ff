"""What a waveform reads, and the median of many windows."""

import dataclasses
import functools
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._constellations import constellation
from .._snr.result import SnrResult

MEASURED = ("ok", "above_range")
"""The statuses of the windows that count towards a median."""


@dataclass(frozen=True)
class WaveformResult(SnrResult):
    """An `SnrResult` with what the front end found. Unknown figures are NaN.

    `frequency_offset` is the carrier's distance from `center`.
    """

    cn0_dbhz: Any
    """C/N0: Es/N0 times the symbol rate."""
    ebn0_db: Any
    """Es/N0 per information bit, where a code rate was given."""
    carrier_hz: Any
    """The carrier's frequency; `center`, where the signal is too weak to show its carrier."""
    center: Any
    """The middle of the signal's band, in Hz."""
    symbol_rate: Any
    """The measured rate, in symbols per second."""
    rolloff: Any
    """That of the root raised cosine that matches the signal best."""
    cause: Any
    """Why there is no reading, in words; empty where the status is "ok" or "above_range"."""


def unread(status: str, cause: str) -> WaveformResult:
    """The result for samples that gave no symbols: the bottom of the range, give or take half."""
    values: dict[str, Any] = {field.name: math.nan for field in dataclasses.fields(WaveformResult)}
    values.update(status=status, cause=cause, constellation="", lags=0)
    values.update(refined=False, standing_still=False)
    if status != "invalid":
        values.update(snr_db=_core.min_snr_db, std_db=(_core.max_snr_db - _core.min_snr_db) / 2)
    return WaveformResult(**values)


@functools.lru_cache
def bits_db(points: int | str, code_rate: float | None) -> float:
    """Es/N0 less Eb/N0 for a constellation's size or name; NaN without a code rate."""
    if code_rate is None:
        return math.nan
    count = len(constellation(points)) if isinstance(points, str) else points
    return 10 * math.log10(code_rate * math.log2(count))


def median_db(snr_db: ArrayLike, std_db: ArrayLike) -> tuple[float, float]:
    """The median of windows' readings, and its standard error.

    That is sqrt(pi / 2n) times the spread, which is the windows' own standard error or, where the
    signal varies by more, the spread of their readings.
    """
    values = np.asarray(snr_db, float)
    middle, count = float(np.median(values)), len(values)
    spread = max(np.median(np.asarray(std_db)), 1.4826 * np.median(abs(values - middle)))
    return middle, float(spread * math.sqrt((math.pi / 2 if count > 2 else 1) / count))


def combined(results: Sequence[WaveformResult]) -> WaveformResult:
    """The median over the windows that have a reading, or else the most telling failure."""
    good = [r for r in results if r.status in MEASURED]
    wrong = [r for r in results if r.status == "mismatch"]
    if not good:
        failed = wrong or results
        cause = Counter(r.cause for r in failed).most_common(1)[0][0]
        failed = sorted((r for r in failed if r.cause == cause), key=lambda r: r.snr_db)
        return failed[len(failed) // 2]
    snr_db, std_db = median_db([r.snr_db for r in good], [r.std_db for r in good])
    name = Counter(r.constellation for r in good).most_common(1)[0][0]
    named = [r for r in good if r.constellation == name]
    typical = min(named, key=lambda r: abs(r.snr_db - snr_db))
    middle = named[len(named) // 2]
    change = snr_db - typical.snr_db
    result = dataclasses.replace(
        middle,
        snr_db=snr_db,
        std_db=std_db,
        signal_power=typical.signal_power,
        noise_power=typical.noise_power * 10 ** (-change / 10),
        status="above_range" if snr_db == _core.max_snr_db else "ok",
        cn0_dbhz=typical.cn0_dbhz + change,
        ebn0_db=typical.ebn0_db + change,
        symbol_rate=float(np.median([r.symbol_rate for r in good])),
        rolloff=float(np.median([r.rolloff for r in good])),
    )
    # Where the estimator refuses most windows of the signal, the few that it passed are flukes.
    refused = [r for r in wrong if math.isfinite(r.symbol_rate)]
    if len(refused) > len(good):
        return dataclasses.replace(result, status="mismatch", cause=combined(refused).cause)
    return result
