"""Blocks that act on messages: the SNR of bursts, and a mode for each SNR report."""

import math
import operator
import textwrap
import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pmt

from renyi import _core
from renyi._constellations import weighted
from renyi._snr.blind import SnrReader
from renyi._snr.result import SnrResult

from ._blocks import _points_in
from ._python_block import PythonBlock
from ._reports import REPORT, snr_fields_of

__all__ = ["pdu_snr", "snr_thresholds"]

_PDUS, _MODE, _INDEX = map(pmt.intern, ("pdus", "mode", "index"))
_CONSTELLATION, _SNR, _STD, _STATUS = map(
    pmt.intern, ("constellation", "snr_db", "snr_std_db", "snr_status")
)
_PAYLOADS = ("c32", "f32", "c64", "f64", "s8", "s16", "s32")
"""Unsigned vectors are left out, as they hold decided bits or a packet's bytes."""
_LONGEST_CAUSE = 200
"""PMT's errors quote the whole of a value."""


def _symbols_in(payload: Any) -> Sequence[complex]:
    for kind in _PAYLOADS:
        if getattr(pmt, f"is_{kind}vector")(payload):
            return getattr(pmt, f"{kind}vector_elements")(payload)
    raise TypeError("the payload is no vector of complex, float or signed soft symbols")


def _count(name: str, value: int) -> int:
    if operator.index(value) < 0:
        raise ValueError(f"{name} must be 0 or more, not {value}")
    return int(value)


class pdu_snr(PythonBlock):
    """Adds `snr_db`, `snr_std_db` and `snr_status` to the metadata of each PDU of soft symbols.

    It reads `length` symbols (0: all) after the first `skip`. A `constellation` key in the metadata
    overrides the parameter. Every message is forwarded; one with no reading gets the status alone.
    """

    def __init__(
        self,
        constellation: Any,
        *,
        skip: int = 0,
        length: int = 0,
        carrier_locked: bool = False,
        probabilities: Any = None,
    ) -> None:
        self._lock = threading.Lock()
        self._configure(weighted(constellation, probabilities), carrier_locked)
        self.set_skip(skip)
        self.set_length(length)
        super().__init__("pdu_snr", None, None)
        self.message_port_register_in(_PDUS)
        self.message_port_register_out(_PDUS)
        self.set_msg_handler(_PDUS, self._handle)

    def set_constellation(self, constellation: Any, probabilities: Any = None) -> None:
        with self._lock:
            self._configure(weighted(constellation, probabilities), self._carrier_locked)

    def set_carrier_locked(self, carrier_locked: bool) -> None:
        with self._lock:
            self._configure(self._constellation, carrier_locked)

    def set_skip(self, skip: int) -> None:
        self._skip = _count("skip", skip)

    def set_length(self, length: int) -> None:
        if 0 < _count("length", length) < _core.min_window:
            raise ValueError(f"length must be 0 (all) or at least {_core.min_window}, not {length}")
        self._length = int(length)

    def _configure(self, constellation: Any, carrier_locked: bool) -> None:
        self._reader = SnrReader(constellation, carrier_locked)
        self._named = lru_cache(64)(lambda given: SnrReader(given, carrier_locked))
        self._constellation, self._carrier_locked = constellation, carrier_locked

    def _read(self, metadata: Any, payload: Any) -> SnrResult:
        reader = self._reader
        if pmt.dict_has_key(metadata, _CONSTELLATION):
            value = pmt.dict_ref(metadata, _CONSTELLATION, pmt.PMT_NIL)
            given = _points_in(value) if pmt.is_any(value) else pmt.to_python(value)
            reader = self._named(given if isinstance(given, str) else tuple(given))
        skip, length = self._skip, self._length
        symbols = _symbols_in(payload)[skip : skip + length if length else None]
        return reader(np.array(symbols, np.complex64))

    def _handle(self, pdu: Any) -> None:
        try:
            metadata, payload = pmt.car(pdu), pmt.cdr(pdu)
            for stale in (_SNR, _STD):
                metadata = pmt.dict_delete(metadata, stale)
            metadata = pmt.dict_add(metadata, _STATUS, pmt.intern("invalid"))
        except (RuntimeError, ValueError, TypeError):
            self.logger.warn("forwarding a message that is no PDU")
            self.message_port_pub(_PDUS, pdu)
            return
        try:
            result = self._read(metadata, payload)
        except (RuntimeError, ValueError, TypeError) as error:
            self.logger.warn(f"no estimate: {textwrap.shorten(str(error), _LONGEST_CAUSE)}")
        else:
            metadata = pmt.dict_add(metadata, _STATUS, pmt.intern(result.status))
            if result.status not in ("mismatch", "invalid"):
                metadata = pmt.dict_add(metadata, _STD, pmt.from_double(result.std_db))
                metadata = pmt.dict_add(metadata, _SNR, pmt.from_double(result.snr_db))
        self.message_port_pub(_PDUS, pmt.cons(metadata, payload))


class snr_thresholds(PythonBlock):
    """Turns SNR reports into a mode: the number of thresholds that the 95% interval's lower end has
    passed. A threshold is left again `hysteresis_db` below itself.

    "no_signal" selects mode 0, and "mismatch" and "invalid" change nothing. Each other report sends
    the mode on `mode`, and as the pair ("mode" . n) on `index`. A report with several subcarriers
    gives a vector of modes. It also takes the PDUs of `pdu_snr`, and a bare number as an exact SNR.
    """

    def __init__(self, thresholds_db: Sequence[float], *, hysteresis_db: float = 0.5) -> None:
        self._lock = threading.Lock()
        self._ladders = [_core.Thresholds([0.0], 0.0)]
        self._configure(thresholds_db, hysteresis_db)
        super().__init__("snr_thresholds", None, None)
        self.message_port_register_in(REPORT)
        self.message_port_register_out(_MODE)
        self.message_port_register_out(_INDEX)
        self.set_msg_handler(REPORT, self._handle)

    def mode(self) -> int | list[int]:
        """The present mode, or one for each subcarrier; 0 before the first report."""
        with self._lock:
            modes = [ladder.level for ladder in self._ladders]
        return modes if len(modes) > 1 else modes[0]

    def set_thresholds_db(self, thresholds_db: Sequence[float]) -> None:
        with self._lock:
            self._configure(thresholds_db, self._settings[1])

    def set_hysteresis_db(self, hysteresis_db: float) -> None:
        with self._lock:
            self._configure(self._settings[0], hysteresis_db)

    def _configure(self, thresholds_db: Sequence[float], hysteresis_db: float) -> None:
        settings = np.ravel(thresholds_db).astype(float).tolist(), float(hysteresis_db)
        if not settings[0]:
            raise ValueError("thresholds_db is empty: give the SNR at which each mode starts")
        for ladder in self._ladders:
            ladder.configure(*settings)
        self._settings = settings

    def _handle(self, message: Any) -> None:
        try:
            lower_ends = _lower_ends(snr_fields_of(message))
        except (RuntimeError, ValueError, TypeError, KeyError):
            self.logger.warn("ignoring a message that is no SNR report")
            return
        if np.isnan(lower_ends).all():
            return
        with self._lock:
            if len(self._ladders) != len(lower_ends):
                self._ladders = [_core.Thresholds(*self._settings) for _ in lower_ends]
            modes = list(map(_core.Thresholds.update, self._ladders, lower_ends))
        mode = pmt.init_s32vector(len(modes), modes) if len(modes) > 1 else pmt.from_long(modes[0])
        self.message_port_pub(_MODE, mode)
        self.message_port_pub(_INDEX, pmt.cons(_MODE, mode))


def _lower_ends(fields: dict[str, Any]) -> list[float]:
    """Each subcarrier's; minus infinity without a signal, and NaN without a reading."""
    status = np.asarray(fields.get("status", "ok"))
    if "status" in fields:
        fields.setdefault("snr_db", math.nan)
    low = np.asarray(fields["snr_db"], float) - 1.96 * np.asarray(fields.get("std_db", 0), float)
    reading = (status == "ok") | (status == "above_range")
    return np.ravel(
        np.select([reading, status == "no_signal"], [low, -math.inf], math.nan)
    ).tolist()
