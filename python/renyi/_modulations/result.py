"""What a waveform reads, why it may not, and one reading from many windows."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._constellations import VARIANTS, constellation
from .._snr.fields import KINDS, Cause, Impairment, Status, Words
from .._snr.pool import POOLED, Pool
from .._snr.result import READINGS, Result, SnrResult, changed, stacked, with_gain
from .._snr.values import Floats
from .._units import DB
from .tuning import SHORTEST


class FrontCause(Words):
    """The front end's own reasons for no reading, beside the estimator's `Cause`."""

    TOO_SHORT = f"too short: a symbol clock needs {SHORTEST} symbols to show"
    NO_BAND = "no signal stands above the noise within the search range"
    NO_SIGNAL = "no signal of this symbol rate stands above the noise within the search range"
    NO_RATE = "a signal is there, but it shows no symbol clock"
    NO_CLOCK = "a signal is there, but it shows no symbol clock at this symbol rate"
    LEVEL_ENVELOPE = (
        "a signal is there with no symbol clock at this symbol rate, and its envelope is as level "
        "as that of FSK or FM"
    )
    FSK = "the envelope is constant, as in FSK or GMSK, which have no constellation: try auto"
    UNKEYED = "the envelope is constant, as in FM or FSK, but no data on two or four tones fits it"
    BARE = f"the signal is a bare carrier, or too narrow to send {SHORTEST} symbols in its time"
    AFSK = (
        "the tones are those of AFSK, whose eye is too noisy to read: if this is SSB audio, give "
        "the signal's center"
    )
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
    """C/N0 of the noise alone, without the signal's own distortion."""
    cn0_std_db: Floats
    """The standard error of `cn0_dbhz` and of `band_snr_db`."""
    band_snr_db: Floats
    """The signal's power over that of the noise within `bandwidth`."""
    bandwidth: Floats
    """The band that holds 99% of the power, in Hz."""
    power_db: Floats
    """The signal's power, in dB of the input's units."""
    duration: Floats
    """The time that the result stands for, in seconds."""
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
    deviation: Floats = math.nan  # type: ignore[assignment]
    """How far the outermost tones of FSK lie from `center`, in Hz."""


DERIVED = ("ebn0_db",)
"""The fields that follow from `snr_db`."""
LEVELS = ("cn0_dbhz", "cn0_std_db", "band_snr_db", "bandwidth", "power_db")
"""The fields that a signal has even if its symbols cannot be read."""
_NO_NUMBERS = dict.fromkeys(
    [*(name for name, kind in KINDS.items() if kind in ("level", "power")), *DERIVED, *LEVELS],
    math.nan,
)
_BLANKS = {"candidate": "", "count": 0, "flag": False, "impairments": ()}


@functools.lru_cache(typed=True)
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


def fsk_reading(
    levels: int, signal: float, noise: float, std_db: float, rejected: float
) -> WaveformResult:
    """The result for these powers, from symbols whose clock has shown."""
    result = changed(
        unread(Status.OK, Cause.NONE),
        constellation="fsk" if levels == 2 else "4fsk",
        signal_power=signal,
        impairments=(str(Impairment.IMPULSES),) if rejected else (),
        rejected_fraction=rejected,
        pvalue=0.0,
    )
    return at_snr(result, DB * math.log(signal / noise), std_db)


def at_snr(result: WaveformResult, snr_db: float, std_db: float) -> WaveformResult:
    """A reading of the same signal under other noise."""
    snr_db = min(max(snr_db, _core.min_snr_db), _core.max_snr_db)
    return changed(
        result,
        status=Status.OK if snr_db < _core.max_snr_db else Status.ABOVE_RANGE,
        snr_db=snr_db,
        std_db=std_db,
        noise_power=result.signal_power * math.exp(-snr_db / DB),
        ebn0_db=result.ebn0_db + snr_db - result.snr_db,
    )


def with_impairment(result: Result, impairment: Words) -> Result:
    names = tuple(str(i) for i in Impairment if i is impairment or i in result.impairments)
    return changed(result, impairments=names)


def refused(result: WaveformResult, cause: Words) -> WaveformResult:
    """A mismatch that keeps what the front end found, but no name."""
    if cause is Cause.NEIGHBOURS_ALIKE:  # Its advice is for samples that were taken for symbols.
        cause = Cause.CLOSED_EYE
    unnamed = {"constellation": "", "deviation": math.nan}
    return changed(result, status=Status.MISMATCH, cause=cause, **unnamed, **_NO_NUMBERS)


def worth_db(result: SnrResult) -> float:
    """Compares readings of the same samples: Es/N0, less the share that it sets aside."""
    if result.status not in READINGS:
        return -math.inf
    return result.snr_db + 10 * math.log10(1 - min(result.rejected_fraction, 0.99))


def scaled(result: WaveformResult, scale: float) -> WaveformResult:
    """The result of samples that are `scale` times as large."""
    power_db = result.power_db + 20 * math.log10(scale)
    return changed(with_gain(result, scale * scale), power_db=power_db)


@functools.lru_cache
def bits_db(points: int | str, code_rate: float | None) -> float:
    """Es/N0 less Eb/N0 for a constellation's size or name; NaN without a code rate."""
    if code_rate is None or not points:
        return math.nan
    count = len(constellation(VARIANTS.get(points, points))) if isinstance(points, str) else points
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
    for name in ("symbol_rate", "rolloff", "deviation"):
        if len(known := getattr(batch, name)[counted & np.isfinite(getattr(batch, name))]):
            values[name] = float(np.median(known))
    own = of_the_signal(counted, batch.status == Status.MISMATCH, batch.cn0_dbhz)
    if own.any():
        values |= {name: float(np.median(getattr(batch, name)[own])) for name in LEVELS}
        values["cn0_std_db"] = median_error(batch.cn0_dbhz[own], batch.cn0_std_db[own])
    timed = own if own.any() else counted if counted.any() else ...
    values["duration"] = float(batch.duration[timed].sum())
    return changed(typical, **values)


def of_the_signal(counted: NDArray, refused: NDArray, cn0_dbhz: NDArray) -> NDArray:
    """The windows whose levels count: those of the reading, or without one the refused ones."""
    return (counted if counted.any() else refused) & np.isfinite(cn0_dbhz)


def median_error(values: NDArray, errors: NDArray) -> float:
    """The standard error of a median: from the values' own, or their spread if that is more."""
    spread = max(np.median(errors), 1.4826 * np.median(abs(values - np.median(values))))
    return float(spread * math.sqrt((math.pi / 2 if len(values) > 2 else 1) / len(values)))
