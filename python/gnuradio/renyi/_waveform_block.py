"""Es/N0 of a live oversampled stream."""

import dataclasses
import math
import threading
from collections import deque
from typing import Any

import numpy as np
import pmt
from numpy.typing import NDArray

from gnuradio import gr  # type: ignore[attr-defined]
from renyi._waveform.receiver import Receiver
from renyi._waveform.result import unread
from renyi._waveform.spectrum import REACH
from renyi._waveform.tuning import Tuning
from renyi._windows import Windows

from ._python_block import PythonBlock
from ._reports import report

__all__ = ["waveform_snr_c"]

_REPORT, _SNR, _FREQ = map(pmt.intern, ("report", "snr", "freq"))


def _db(power: float) -> float:
    return -math.inf if power == 0 else 10 * math.log10(power)


class waveform_snr_c(PythonBlock):
    """Es/N0, C/N0 and the carrier's frequency from oversampled IQ, before any lock.

    `window` is in symbols and frequencies are in Hz. The block searches `search_width` either side
    of `center`. With 0, it picks the signal up within a quarter of the symbol rate of `center`,
    and follows wherever it drifts. A `code_rate` other than 0 gives Eb/N0.

    Reports hold the fields of `WaveformResult` and the window's sample `offset`. The `snr` port
    sends Es/N0 in dB, and so does the optional float output, or NaN for a "mismatch" or "invalid"
    window. The `freq` output sends the pair ("freq", carrier), and the `freq` input takes such a
    pair, a dict with that key or a number, and moves `center` there.
    """

    def __init__(
        self,
        constellation: Any,
        sample_rate: float,
        symbol_rate: float,
        window: int = 4096,
        *,
        center: float = 0.0,
        rolloff: float = 0.35,
        search_width: float = 0.0,
        code_rate: float = 0.0,
    ) -> None:
        tuning = Tuning(
            sample_rate,
            float(symbol_rate),
            float(center),
            search_width or None,
            rolloff,
            code_rate or None,
            window,
        )
        receiver = Receiver(constellation, tuning)
        super().__init__("waveform_snr_c", [np.complex64], gr.py_io_signature(0, 1, [np.float32]))
        self._lock = threading.Lock()  # Guards the receiver and the windows.
        self._receiver = receiver
        self._windows = Windows(tuning.chunk, tuning.hop, np.complex64)
        self._pending: deque[float] = deque()  # Readings that the output had no room for yet.
        self._reading = unread("invalid", "")
        self._status = "invalid"
        self._carrier = math.nan
        for port in (_REPORT, _SNR, _FREQ):
            self.message_port_register_out(port)
        self.message_port_register_in(_FREQ)
        self.set_msg_handler(_FREQ, self._handle_freq)
        self.set_tag_propagation_policy(gr.TPP_DONT)

    def snr(self) -> float:
        """The last reading of Es/N0 in dB, or NaN before the first."""
        return self._reading.snr_db

    def std_db(self) -> float:
        """The standard error of `snr()`."""
        return self._reading.std_db

    def signal(self) -> float:
        """The signal's power in dB, in the input's units."""
        return _db(self._reading.signal_power)

    def noise(self) -> float:
        """The noise's power in a band of one symbol rate, in dB."""
        return _db(self._reading.noise_power)

    def cn0(self) -> float:
        """C/N0 in dB-Hz."""
        return self._reading.cn0_dbhz

    def ebn0(self) -> float:
        """Eb/N0 in dB, or NaN without a code rate."""
        return self._reading.ebn0_db

    def frequency(self) -> float:
        """Where the carrier was last seen, in Hz."""
        return self._carrier

    def status(self) -> str:
        """The last window's status, or "invalid" before the first."""
        return self._status

    def center(self) -> float:
        return self._receiver.tuning.center or 0.0

    def window(self) -> int:
        return self._receiver.tuning.window

    def set_constellation(self, constellation: Any) -> None:
        with self._lock:
            receiver = Receiver(constellation, self._receiver.tuning)
            receiver.last_center = self._receiver.last_center
            self._receiver = receiver

    def set_rates(self, sample_rate: float, symbol_rate: float) -> None:
        """Change both at once, where one alone would not fit the other."""
        self._retune(sample_rate=sample_rate, symbol_rate=float(symbol_rate))

    def set_sample_rate(self, sample_rate: float) -> None:
        self._retune(sample_rate=sample_rate)

    def set_symbol_rate(self, symbol_rate: float) -> None:
        self._retune(symbol_rate=float(symbol_rate))

    def set_window(self, window: int) -> None:
        self._retune(window=window)

    def set_center(self, center: float) -> None:
        self._retune(center=float(center))

    def set_rolloff(self, rolloff: float) -> None:
        self._retune(rolloff=rolloff)

    def set_search_width(self, search_width: float) -> None:
        self._retune(search_width=search_width or None)

    def set_code_rate(self, code_rate: float) -> None:
        self._retune(code_rate=code_rate or None)

    def _retune(self, **changes: Any) -> None:
        """Changes nothing if a value is refused, and drops the partial chunk only if it must."""
        with self._lock:
            receiver, windower = self._receiver, self._windows.windower
            tuning = dataclasses.replace(receiver.tuning, **changes)
            if (tuning.chunk, tuning.hop) != (windower.window, windower.hop):
                windower.reshape(tuning.chunk, tuning.hop, windower.position)
            moved = tuning.center != receiver.tuning.center
            away = abs((receiver.last_center or 0) - (tuning.center or 0))
            if moved and away > REACH * tuning.baud:
                receiver.last_center = None
            receiver.tuning = tuning

    def _handle_freq(self, message: Any) -> None:
        try:
            if pmt.is_pair(message) and pmt.eq(pmt.car(message), _FREQ):
                message = pmt.cdr(message)
            elif pmt.is_dict(message):
                message = pmt.dict_ref(message, _FREQ, pmt.PMT_NIL)
            self.set_center(pmt.to_double(message))
        except (TypeError, ValueError, RuntimeError) as error:
            gr.log.warn(f"waveform_snr_c ignores a freq message: {error}")

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [0 if self._pending else 1]

    def general_work(self, input_items: list[NDArray], output_items: list[NDArray]) -> int:
        if not self._pending:
            self._pending.extend(self._take(input_items[0]))
        if not output_items:
            self._pending.clear()
            return 0
        count = min(len(self._pending), len(output_items[0]))
        output_items[0][:count] = [self._pending.popleft() for _ in range(count)]
        return count

    def _take(self, samples: NDArray) -> list[float]:
        """Reads at most one chunk, so that a stop or a setter never waits for a backlog."""
        with self._lock:
            windower, position = self._windows.windower, self.nitems_read(0)
            if windower.position != position:  # A flowgraph that is started again counts from 0.
                windower.restart(position)
            taken, offsets, chunks = self._windows.cut(samples, most=1)
            readings = self._receiver.read(chunks[0, 0], offsets[0]) if offsets else []
        self.consume_each(taken)
        values = []
        for offset, result, _ in readings:
            self._status = result.status
            if not pmt.is_null(self.message_subscribers(_REPORT)):
                self.message_port_pub(_REPORT, report(result, offset))
            if result.status in ("mismatch", "invalid"):
                values.append(math.nan)
                continue
            values.append(result.snr_db)
            self._reading = result
            self.message_port_pub(_SNR, pmt.from_double(result.snr_db))
            if result.status != "no_signal":
                self._carrier = result.carrier_hz
                self.message_port_pub(_FREQ, pmt.cons(_FREQ, pmt.from_double(result.carrier_hz)))
        return values
