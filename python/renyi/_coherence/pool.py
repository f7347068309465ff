"""One delay, phase and frequency per channel from the windows of a recording."""

import math
from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .detector import CoherenceResult

_PAIRS = {
    "fractional_delay": "delay_std",
    "phase": "phase_std",
    "frequency_offset": "frequency_std",
}
# Windows agree on a delay if they are within this many standard errors, or half a sample.
_AGREEMENT = 4
# Phases whose mean vector is shorter than this have no mean worth the name.
_STEADY = 0.5
# A band is listed if this share of the detections hold it, on a grid of so many steps.
_COMMON, _STEPS = 0.25, 1 << 14
_UNKNOWN = math.nan, math.nan


def _mean(values: NDArray, errors: NDArray) -> tuple[float, float]:
    """The weighted mean, and its error from the windows' errors or scatter, whichever is more."""
    weights = 1 / np.maximum(errors, 1e-12) ** 2
    weights /= weights.sum()
    mean = weights @ values
    variance = max(weights**2 @ errors**2, weights**2 @ (values - mean) ** 2)
    return float(mean), math.sqrt(variance)


def _mean_phase(phases: NDArray, errors: NDArray) -> tuple[float, float]:
    centre = np.exp(1j * phases).mean()
    if abs(centre) < _STEADY:
        return _UNKNOWN
    turn, error = _mean(np.angle(np.exp(1j * phases) / centre), errors)
    return float(np.angle(centre * np.exp(1j * turn))), error


def _commonest_delay(delays: NDArray, errors: NDArray) -> tuple[NDArray, tuple[float, float]]:
    """The windows that agree on the commonest delay, and that delay with its error."""
    taken = delays != 0
    if taken.mean() <= 0.5:
        return ~taken, (0.0, float(np.median(errors[~taken])))
    reach = max(_AGREEMENT * np.median(errors[taken]), 0.5)
    ordered = np.sort(delays[taken])
    ends = np.searchsorted(ordered, ordered + 2 * reach, side="right")
    first = np.argmax(ends - np.arange(len(ordered)))
    middle = np.median(ordered[first : ends[first]])
    agree = taken & (abs(delays - middle) <= reach)
    delay, error = _mean(delays[agree], errors[agree])
    # Windows that took no delay had the smaller ones, so the others' mean may be too large.
    return agree, (delay, math.hypot(error, np.mean(~taken) * np.median(errors[agree])))


class CoherencePool:
    """Gathers the windows with a detection. A phase means something only beside its own delay and
    reference, so each channel's figures come from the windows that agree on those."""

    def __init__(self, channels: int, reference: int) -> None:
        self._channels, self._reference = channels, reference
        self._fields: dict[str, list[NDArray]] = defaultdict(list)
        self._band_edges = np.zeros(_STEPS + 1, int)

    def add(self, result: CoherenceResult) -> None:
        """Takes a batch of windows."""
        for name in (*_PAIRS, *_PAIRS.values(), "reference", "channel_detected"):
            self._fields[name].append(getattr(result, name)[result.detected])
        bands = result.bands[result.detected].reshape(-1, 2)
        low, high = (bands[np.isfinite(bands[:, 0])].T + 0.5) * _STEPS
        np.add.at(self._band_edges, np.floor(low).astype(int), 1)
        np.add.at(self._band_edges, np.minimum(np.ceil(high), _STEPS).astype(int), -1)

    def figures(self, least: float) -> dict[str, Any]:
        """The result's fields as lists, with NaN where nothing is known. `channel_detected` counts
        windows, and `disagreeing` counts those that had another delay. A channel that shares the
        signal in no more than `least` windows may do so by chance, and has no figures."""
        fields = {name: np.concatenate(parts) for name, parts in self._fields.items()}
        references = fields.pop("reference")
        reference = int(np.bincount(references).argmax()) if len(references) else self._reference
        common = np.cumsum(self._band_edges) >= max(_COMMON * len(references), least, 1)
        edges = np.flatnonzero(np.diff(common, prepend=False)) / _STEPS - 0.5
        figures = {name: [math.nan] * self._channels for pair in _PAIRS.items() for name in pair}
        sharing = fields["channel_detected"].sum(axis=0)
        disagreeing = [0] * self._channels
        for c in range(self._channels):
            measured = (references == reference) & np.isfinite(fields["phase_std"][:, c])
            if sharing[c] <= least or not measured.any():
                continue
            delays, phases, offsets = (
                np.array([fields[name][measured, c] for name in pair]) for pair in _PAIRS.items()
            )
            agree, delay = _commonest_delay(*delays)
            disagreeing[c] = int(np.sum(~agree & (delays[0] != 0) & (delay[0] != 0)))
            known = np.isfinite(offsets[1])
            offset = _mean(*offsets[:, known]) if known.any() else _UNKNOWN
            phase, phase_error = _mean_phase(*phases[:, agree])
            if delay[0]:  # The phase shares the bias of its delay.
                bias = np.mean(delays[0] == 0) * np.median(phases[1, agree])
                phase_error = math.hypot(phase_error, bias)
            pooled = delay, (phase, phase_error), offset
            for (name, std), (value, error) in zip(_PAIRS.items(), pooled, strict=True):
                figures[name][c], figures[std][c] = value, error
        return figures | {
            "reference": reference,
            "channel_detected": sharing.tolist(),
            "disagreeing": disagreeing,
            "bands": edges.reshape(-1, 2).tolist(),
        }
