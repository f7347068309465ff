"""Entropy and dependence of live streams, window by window."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

import renyi
from renyi._information.dependence import default_smi

from ._windowed_block import WindowedBlock

__all__ = ["dependence_detector", "entropy_probe"]


def _stream_type(dtype: DTypeLike) -> type:
    kind = np.dtype(dtype).kind
    if kind not in "fc":
        raise TypeError(f"dtype must be float or complex, not {dtype!r}")
    return np.complex64 if kind == "c" else np.float32


class _InformationBlock(WindowedBlock):
    """Gives a report for each window, and the report's field `value` on the float output."""

    def __init__(
        self, name: str, dtype: DTypeLike, inputs: int, window: int, hop: int, value: str
    ) -> None:
        super().__init__(name, _stream_type(dtype), inputs, window, hop)
        self._hop = hop
        self._value = value
        self._latest: dict[str, Any] = {}  # The last reading: replaced whole, never changed.

    def window(self) -> int:
        return self._windows.windower.window

    def hop(self) -> int:
        return self._hop

    def set_window(self, window: int) -> None:
        """Go on with windows of this many samples. A change drops the partial window."""
        with self._lock:
            self._reshape(window, self._hop)

    def set_hop(self, hop: int) -> None:
        """Go on with window starts this far apart. A change drops the partial window."""
        with self._lock:
            self._reshape(self.window(), hop)
            self._hop = hop

    def _fields(self, *streams: NDArray) -> dict[str, Any]:
        """One window's report fields, with a status."""
        raise NotImplementedError

    def _measure(self, offset: int, *streams: NDArray) -> list[float]:
        fields = self._fields(*streams)
        ok = fields["status"] == "ok"
        if ok:
            self._latest = fields
        self._report(None, offset, **fields)
        return [fields[self._value] if ok else math.nan]


class entropy_probe(_InformationBlock):
    """The Rényi-2 entropy, in nats, of each window of a float or complex stream.

    Reports hold `entropy`, `status` and `offset`. The status is "ok", "invalid" (a non-finite
    sample) or "degenerate" (an entropy of -inf: constant samples, or complex ones on a line). The
    optional float output gives the entropy, or NaN unless the status is "ok".
    """

    def __init__(self, dtype: DTypeLike = complex, window: int = 4096, *, hop: int = 0) -> None:
        super().__init__("entropy_probe", dtype, 1, window, hop, "entropy")

    def entropy(self) -> float:
        """The last reading in nats, or NaN before the first."""
        return self._latest.get("entropy", math.nan)

    def _fields(self, *streams: NDArray) -> dict[str, Any]:
        value = renyi.entropy(streams[0], nan_policy="propagate")
        status = "invalid" if math.isnan(value) else "degenerate" if math.isinf(value) else "ok"
        return {"entropy": value, "status": status}


class dependence_detector(_InformationBlock):
    """Detects any dependence between two float or complex streams, window by window.

    A window is `detected` when its p-value is below `pfa` and its SMI is at least `min_smi`.
    Reports hold `smi`, `lower_bound` (whether that reads low), `statistic`, `pvalue`, `detected`,
    `status` ("ok", or "invalid" for a
    non-finite sample) and `offset`. The optional float output gives the SMI, or NaN if invalid.
    """

    def __init__(
        self,
        dtype: DTypeLike = complex,
        window: int = 4096,
        *,
        hop: int = 0,
        pfa: float = 1e-3,
        min_smi: float = 0.0,
    ) -> None:
        super().__init__("dependence_detector", dtype, 2, window, hop, "smi")
        self.set_pfa(pfa)
        self.set_min_smi(min_smi)

    def pfa(self) -> float:
        return self._pfa

    def min_smi(self) -> float:
        return self._min_smi

    def set_pfa(self, pfa: float) -> None:
        """Set the chance of a false alarm in each window."""
        if not 0 < pfa < 1:
            raise ValueError(f"pfa must be between 0 and 1, not {pfa}")
        self._pfa = pfa

    def set_min_smi(self, min_smi: float) -> None:
        """Set the weakest dependence that counts as a detection."""
        if not 0 <= min_smi < math.inf:
            raise ValueError(f"min_smi must be finite and 0 or more, not {min_smi}")
        self._min_smi = min_smi

    def smi(self) -> float:
        """The last reading of squared-loss mutual information, or NaN before the first."""
        return self._latest.get("smi", math.nan)

    def pvalue(self) -> float:
        """The last reading's p-value, or NaN before the first."""
        return self._latest.get("pvalue", math.nan)

    def detected(self) -> bool:
        """Whether the last reading was a detection."""
        return self._latest.get("detected", False)

    def _fields(self, *streams: NDArray) -> dict[str, Any]:
        x, y = streams
        finite = np.isfinite(x).all() and np.isfinite(y).all()
        value, resolved = default_smi(x, y) if finite else (math.nan, True)
        test = renyi.independence_test(x, y, nan_policy="propagate")
        return {
            "smi": value,
            "lower_bound": not resolved,
            "statistic": test.statistic,
            "pvalue": test.pvalue,
            "detected": bool(test.pvalue < self._pfa and value >= self._min_smi),
            "status": "invalid" if math.isnan(value) else "ok",
        }
