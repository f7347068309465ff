"""Entropy and dependence of live streams, window by window."""

import math
import threading
from typing import Any

import numpy as np
import pmt
from numpy.typing import DTypeLike, NDArray

import renyi
from gnuradio import gr  # type: ignore[attr-defined]
from renyi._windows import Windows

from ._python_block import PythonBlock
from ._reports import report

__all__ = ["dependence_detector", "entropy_probe"]

_REPORT = pmt.intern("report")


def _stream_type(dtype: DTypeLike) -> type:
    kind = np.dtype(dtype).kind
    if kind not in "fc":
        raise TypeError(f"dtype must be float or complex, not {dtype!r}")
    return np.complex64 if kind == "c" else np.float32


class _WindowedBlock(PythonBlock):
    """Ends its input streams, and gives a report and an optional float for each window."""

    def __init__(
        self, name: str, dtype: DTypeLike, inputs: int, window: int, hop: int, value: str
    ) -> None:
        dtype = _stream_type(dtype)
        windows = Windows(window, hop, dtype, inputs)
        super().__init__(name, [dtype] * inputs, gr.py_io_signature(0, 1, [np.float32]))
        self._windows = windows
        self._hop = hop
        self._value = value
        self._lock = threading.Lock()  # Guards the windows and the hop.
        self._latest: dict[str, Any] = {"status": "invalid"}  # Replaced whole, never changed.
        self.message_port_register_out(_REPORT)
        self.set_tag_propagation_policy(gr.TPP_DONT)

    def window(self) -> int:
        with self._lock:
            return self._windows.windower.window

    def hop(self) -> int:
        return self._hop

    def set_window(self, window: int) -> None:
        """Drop the partial window, and go on with windows of this many samples."""
        with self._lock:
            self._reshape(window, self._hop)

    def set_hop(self, hop: int) -> None:
        """Drop the partial window, and go on with window starts this far apart."""
        with self._lock:
            self._reshape(self._windows.windower.window, hop)

    def status(self) -> str:
        """The last window's status, or "invalid" before the first."""
        return self._latest["status"]

    def _reshape(self, window: int, hop: int) -> None:
        windower = self._windows.windower
        windower.reshape(window, hop, windower.position)
        self._hop = hop

    def _measure(self, *streams: NDArray) -> dict[str, Any]:
        """One window's report fields, with a status."""
        raise NotImplementedError

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [1] * ninputs

    def general_work(self, input_items: list[NDArray], output_items: list[NDArray]) -> int:
        # One window a call, so that a stop or a setter never waits for a backlog.
        with self._lock:
            windower, position = self._windows.windower, self.nitems_read(0)
            if windower.position != position:  # A flowgraph that is started again counts from 0.
                windower.restart(position)
            taken, offsets, windows = self._windows.cut(*input_items, most=1)
        self.consume_each(taken)
        if not offsets:
            return 0
        fields = self._measure(*windows[0])
        ok = fields["status"] == "ok"
        self._latest = fields if ok else self._latest | {"status": fields["status"]}
        if not pmt.is_null(self.message_subscribers(_REPORT)):
            self.message_port_pub(_REPORT, report(None, offsets[0], **fields))
        if not output_items:
            return 0
        output_items[0][0] = fields[self._value] if ok else math.nan
        return 1


class entropy_probe(_WindowedBlock):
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

    def _measure(self, *streams: NDArray) -> dict[str, Any]:
        value = renyi.entropy(streams[0], nan_policy="propagate")
        status = "invalid" if math.isnan(value) else "degenerate" if math.isinf(value) else "ok"
        return {"entropy": value, "status": status}


class dependence_detector(_WindowedBlock):
    """Detects any dependence between two float or complex streams, window by window.

    A window is `detected` when its p-value is below `pfa` and its SMI is at least `min_smi`.
    Reports hold `smi`, `statistic`, `pvalue`, `detected`, `status` ("ok", or "invalid" for a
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

    def _measure(self, *streams: NDArray) -> dict[str, Any]:
        x, y = streams
        value = renyi.smi(x, y, nan_policy="propagate")
        test = renyi.independence_test(x, y, nan_policy="propagate")
        return {
            "smi": value,
            "statistic": test.statistic,
            "pvalue": test.pvalue,
            "detected": bool(test.pvalue < self._pfa and value >= self._min_smi),
            "status": "invalid" if math.isnan(value) else "ok",
        }
