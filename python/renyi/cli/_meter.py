"""One line that follows a live stream, for aiming a dish."""

import math
import os
import sys
import time
from contextlib import AbstractContextManager

from .._snr.result import READINGS, SnrResult
from ._report import Z95, snr_label

_SPAN_DB, _STEP_DB = 20, 5
"""The bar spans so much, up to the next whole step above the peak."""
_CELLS = 20
_SHORTEST_S = 0.1
"""Nobody reads a line that changes faster."""


class Meter(AbstractContextManager):
    """Writes over its line on a terminal, and otherwise adds one for each reading."""

    def __init__(self) -> None:
        self.on_terminal = sys.stderr.isatty()
        self._peaks: dict[str, float] = {}
        self._shown = -math.inf

    def show(self, result: SnrResult) -> None:
        text = self._text(result)
        if time.monotonic() - self._shown < _SHORTEST_S:
            return
        self._shown = time.monotonic()
        if self.on_terminal:
            columns = os.get_terminal_size(sys.stderr.fileno()).columns or 80
            print(f"\r{text[: columns - 1]}\x1b[K", end="", file=sys.stderr, flush=True)
        else:
            print(text, file=sys.stderr, flush=True)

    def _text(self, result: SnrResult) -> str:
        fields = vars(result)
        if result.status in READINGS:
            label, value, error, unit = snr_label(fields), fields["snr_db"], result.std_db, "dB"
        elif math.isfinite(fields.get("cn0_dbhz", math.nan)):
            label, value, error, unit = "C/N0", fields["cn0_dbhz"], fields["cn0_std_db"], "dB-Hz"
        else:
            peaks = "".join(f", {name} peak {peak:.1f}" for name, peak in self._peaks.items())
            return f"No reading{peaks}: {result.cause}"
        peak = self._peaks[label] = max(self._peaks.get(label, value), value)
        top = _STEP_DB * (peak // _STEP_DB + 1)
        filled, held = (max(int(_CELLS * (1 + (v - top) / _SPAN_DB)), 0) for v in (value, peak))
        bar = f"{'#' * filled:<{held}}|"
        return (
            f"{label} {value:5.1f} +/- {Z95 * error:.1f} {unit}  {top - _SPAN_DB:.0f} "
            f"[{bar:<{_CELLS}}] {top:.0f}  peak {peak:.1f}  {result.constellation.upper()}"
        ).rstrip()

    def __exit__(self, *_: object) -> None:
        if self.on_terminal and math.isfinite(self._shown):
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
