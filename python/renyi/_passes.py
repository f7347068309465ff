"""What a whole pass shows: where the signal is, how long it is good, and which of two is better."""

import math
import warnings
from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._recordings import Capture, Recording

_SAME_BAND = 0.1
"""A retune by less than this share of the sample rate follows a signal, and seeks no other."""

Stretches = dict[Capture, tuple[int, float | None]]
"""For the capture that starts each: the number of its band, and the centre as an offset."""


class Offset(float):
    """A frequency that was written with a sign, and so is no radio frequency."""


def centers(recording: Recording, center: float | None) -> Stretches:
    """The stretches that are to be read.

    A `center` is an offset or a radio frequency, whichever lies in the sampled band. A radio
    frequency is one band, which only some stretches may hold.
    """
    rate, breaks = recording.sample_rate or 0, recording.breaks()
    low, high = 0 if recording.real else -rate / 2, rate / 2
    tuned = {capture: capture.frequency for capture in breaks if capture.frequency}
    if center is not None and not isinstance(center, Offset):
        held = {c: center - f for c, f in tuned.items() if low <= center - f <= high}
        if held and low <= center <= high:
            raise ValueError(
                f"--center {center:.10g} fits both as an offset and as a radio frequency: write "
                f"{center:+.10g} for the first, or {next(iter(held.values())):+.10g} for the second"
            )
        if held:
            return {capture: (0, offset) for capture, offset in held.items()}
        if not low <= center <= high:
            bands = [f"{f + low:.12g} to {f + high:.12g} Hz" for f in sorted({*tuned.values()})]
            other = f"a radio frequency from {' or '.join(bands[:3])}" if bands else "--frequency"
            raise ValueError(
                f"the center, {center:.12g} Hz, is outside the sampled band: give an offset from "
                f"{low:.10g} to {high:.10g} Hz, or {other}"
            )
    latest: list[float] = []  # Of each band.
    found = {}
    for capture in breaks:
        frequency = capture.frequency or 0
        near = (i for i, f in enumerate(latest) if abs(f - frequency) <= _SAME_BAND * rate)
        band = next(near, len(latest))
        latest[band : band + 1] = [frequency]
        found[capture] = band, center
    return found


def longest_band(recording: Recording, stretches: Stretches) -> Stretches:
    """Only the stretches of the band with the most samples, for an analysis that cannot mix."""
    breaks, lengths = recording.breaks(), Counter[int]()
    stops = [capture.start for capture in breaks[1:]] + [recording.length or 0]
    for capture, stop in zip(breaks, stops, strict=True):
        if capture in stretches:
            lengths[stretches[capture][0]] += stop - capture.start
    ((longest, _),) = lengths.most_common(1)
    kept = {capture: found for capture, found in stretches.items() if found[0] == longest}
    if len(lengths) > 1:
        warnings.warn(
            f"{recording.name} was tuned to {len(lengths)} bands, and only the longest, at "
            f"{next(iter(kept)).frequency or 0:.12g} Hz, is read: --center can name another",
            stacklevel=1,
        )
    return kept


def above(
    threshold_db: float, snr_db: NDArray, start_s: NDArray, duration_s: NDArray
) -> dict[str, Any]:
    """How the windows that have a reading lie against a threshold. Unknown times are NaN."""
    good = snr_db >= threshold_db
    span = [start_s[good].min(), (start_s + duration_s)[good].max()] if good.any() else [math.nan]
    return {
        "threshold_db": threshold_db,
        "windows_above": int(good.sum()),
        "time_above_s": float(duration_s[good].sum()),
        "above_range_s": np.array(span).tolist() if np.isfinite(span).all() else None,
    }


def difference(first: dict[str, Any], second: dict[str, Any]) -> dict[str, float | None]:
    """The second summary's levels less the first's, with their standard errors."""
    found: dict[str, float | None] = {}
    for name, value, error in (("cn0", "cn0_dbhz", "cn0_std_db"), ("snr", "snr_db", "std_db")):
        known = None not in (first.get(value), second.get(value)) and first["eye"] == second["eye"]
        found[f"{name}_difference_db"] = second[value] - first[value] if known else None
        spread = math.hypot(first[error], second[error]) if known else None
        found[f"{name}_difference_std_db"] = spread
    return found
