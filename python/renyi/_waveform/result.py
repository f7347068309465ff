"""What a waveform reads, why it may not, and one reading from many windows."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _core
from .._constellations import constellation
from .._snr.fields import KINDS, Status, Words
from .._snr.pool import POOLED, Pool
from .._snr.result import SnrResult, changed, stacked
from .._snr.values import Floats
from .tuning import GUARD, SHORTEST


class FrontCause(Words):
    """The front end's own reasons for no reading, beside the estimator's `Cause`."""

    TOO_SHORT = f"too short: the front end needs {SHORTEST + 2 * GUARD} symbols"
    NO_BAND = "no signal stands above the noise within the search range"
    NO_SIGNAL = "no signal of this symbol rate stands above the noise within the search range"
    NO_RATE = (
        "a signal is there but shows no symbol clock: it is FSK, OQPSK, OFDM or unmodulated, or "
        "too weak for its symbol rate to be found"
    )
    NO_CLOCK = (
        "a signal is there but shows no symbol clock at this rate: the symbol rate or the center "
        "is wrong, or the signal is FSK, OQPSK, OFDM or unmodulated"
    )
    FSK = "the envelope is constant, as in FSK or GMSK, which have no constellation"
    TONE = "a tone holds much of the power, as in FSK, on-off keying or a strong interferer"
    NARROW = (
        "the band is too narrow for the symbol rate: the rate is too high, or the signal is GMSK"
    )


@dataclass(frozen=True)
class WaveformResult(SnrResult):
    """An `SnrResult` with what the front end found. Unknown figures are NaN.

    `frequency_offset` is the carrier's distance from `center`.
    """

    cn0_dbhz: Floats
    """C/N0: Es/N0 times the symbol rate."""
    ebn0_db: Floats
    """Es/N0 per information bit, where a code rate was given."""
    carrier_hz: Floats
    """The carrier's frequency; `center`, where the signal is too weak to show its carrier."""
    center: Floats
    """The middle of the signal's band, in Hz."""
    symbol_rate: Floats
    """The measured rate, in symbols per second."""
    rolloff: Floats
    """That of the root raised cosine that matches the signal best."""


DERIVED = ("cn0_dbhz", "ebn0_db")
"""The fields that follow from `snr_db`."""
_NO_NUMBERS = dict.fromkeys(
    [*(name for name, kind in KINDS.items() if kind in ("level", "power")), *DERIVED], math.nan
)
_BLANKS = {"candidate": "", "count": 0, "flag": False, "impairments": ()}


def unread(status: Status, cause: Words) -> WaveformResult:
    """The result for samples that gave no symbols.

    Without a signal it is the bottom of the range, give or take half the range.
    """
    values: dict[str, Any] = {
        field.name: _BLANKS.get(KINDS.get(field.name, ""), math.nan)
        for field in dataclasses.fields(WaveformResult)
    }
    values.update(status=status, cause=cause)
    if status is Status.NO_SIGNAL:
        values.update(snr_db=_core.min_snr_db, std_db=(_core.max_snr_db - _core.min_snr_db) / 2)
        values.update(pvalue=1.0)
    return WaveformResult(**values)


def refused(result: WaveformResult, cause: Words) -> WaveformResult:
    """A mismatch that keeps what the front end found."""
    return changed(result, status=Status.MISMATCH, cause=cause, **_NO_NUMBERS)


@functools.lru_cache
def bits_db(points: int | str, code_rate: float | None) -> float:
    """Es/N0 less Eb/N0 for a constellation's size or name; NaN without a code rate."""
    if code_rate is None or not points:
        return math.nan
    count = len(constellation(points)) if isinstance(points, str) else points
    return 10 * math.log10(code_rate * math.log2(count))


def pooled(windows: Sequence[WaveformResult]) -> WaveformResult:
    """One result from many windows. Its frequencies are those of the typical one."""
    batch, pool = stacked(WaveformResult, windows), Pool()
    pool.add(batch)
    whole, counted, middle = pool.pooled()
    typical = windows[middle]
    values = {name: getattr(whole, name) for name in POOLED}
    for name in DERIVED:
        values[name] = getattr(typical, name) + whole.snr_db - typical.snr_db
    for name in ("symbol_rate", "rolloff") if counted.any() else ():
        values[name] = float(np.nanmedian(getattr(batch, name)[counted]))
    return changed(typical, **values)
