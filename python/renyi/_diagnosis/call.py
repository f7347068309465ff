"""The array call."""

import dataclasses
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._arrays import require_finite, single_precision, time_last
from .._constellations import weighted
from .._modulations.tuning import CHUNK, Tuning, require_rate
from .._waveform.follower import Follower
from .analyzer import Analyzer, require_window, window_for
from .result import Diagnosis
from .thresholds import threshold_db
from .waveforms import WaveformAnalyzer


def diagnose(
    x: ArrayLike,
    constellation: Any = "auto",
    *,
    sample_rate: float | None = None,
    symbol_rate: float | None = None,
    center: float | None = None,
    reference: ArrayLike | None = None,
    threshold: float | str | None = None,
    probabilities: ArrayLike | None = None,
    window: int | None = None,
) -> Diagnosis:
    """What limits a link, what each repair would gain, and the error rates to expect.

    It needs no lock, no known data and no settings.

    Args:
        x: Complex symbols, or with `sample_rate` oversampled IQ or real audio, at any scale.
        constellation: As for `snr`, or for a waveform as for `waveform_snr`.
        sample_rate: In Hz. It says that `x` is a waveform.
        symbol_rate: In Hz. For a waveform, None finds it. For symbols, it puts frequencies in Hz.
        center: A waveform's, in Hz. None searches the whole band.
        reference: The symbols that were sent, if known: one for each of `x`, or for a waveform
            any stretch of them.
        threshold: The Es/N0 that the link needs, in dB or as a DVB-S2 mode such as "8psk-3/4".
        probabilities: How often each point is sent, if not equally.
        window: About how many symbols share one channel: 16384, twice that from 2^19 symbols
            up, or 4096 of a waveform.

    >>> rng = np.random.default_rng(1)
    >>> sent = rng.choice([1, 1j, -1, -1j], 4096)
    >>> x = (sent + 0.2 * np.roll(sent, 3)) * np.exp(0.3j * np.arange(4096))
    >>> found = diagnose(x + rng.normal(0, np.sqrt(0.01 / 2), (4096, 2)) @ [1, 1j])
    >>> found.limiting, found.terms["isi"].delays, round(found.snr_db), round(found.thermal_snr_db)
    ('isi', (3,), 13, 20)
    """
    samples, needed = _row(x, "x"), threshold_db(threshold)
    sent = None if reference is None else _known(reference)
    constellation = weighted(constellation, probabilities)
    if sample_rate is not None:
        real = samples.dtype.kind != "c"
        tuning = Tuning(
            sample_rate, symbol_rate, center, window=CHUNK if window is None else window, real=real
        )
        follower, waveform = Follower(constellation, tuning), WaveformAnalyzer(constellation, sent)
        corrected = [waveform.add(w) for windows in follower.read_all([samples]) for w in windows]
        found = waveform.diagnosis(needed)
    else:
        if samples.dtype.kind != "c":
            raise ValueError("x must be complex symbols: for real audio, give sample_rate")
        if center is not None:
            raise ValueError("center is for a waveform: give sample_rate too")
        if sent is not None and len(sent) != len(samples):
            raise ValueError(f"x has {len(samples)} symbols, but reference has {len(sent)}")
        if symbol_rate is not None:
            require_rate("the symbol rate", symbol_rate)
        analyzer = Analyzer(constellation)
        count = max(
            round(
                len(samples)
                / require_window(window_for(len(samples)) if window is None else window)
            ),
            1,
        )
        known = [None] * count if sent is None else np.array_split(sent, count)
        parts = np.array_split(samples, count)
        corrected = [analyzer.add(*pair) for pair in zip(parts, known, strict=True)]
        found = analyzer.diagnosis(needed, symbol_rate or math.nan)
    return dataclasses.replace(found, symbols=np.concatenate(corrected)) if found.count else found


def _row(x: ArrayLike, name: str) -> NDArray:
    samples = time_last(x, -1, name)
    if samples.ndim != 1:
        raise ValueError(
            f"{name} must be one row of samples, not an array of shape {samples.shape}"
        )
    require_finite(samples, name)
    return single_precision(samples[None])[0][0]


def _known(reference: ArrayLike) -> NDArray[np.complex64]:
    sent = _row(reference, "reference").astype(np.complex64)
    if not sent.any():
        raise ValueError("reference is all zero")
    sent /= abs(sent).max()
    return sent / np.sqrt(np.mean(abs(sent) ** 2))
