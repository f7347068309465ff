"""Es/N0 of a live oversampled stream."""

import dataclasses
import math
from collections.abc import Iterable
from itertools import chain
from typing import Any

import pmt
from numpy.typing import NDArray

from gnuradio import gr  # type: ignore[attr-defined]
from renyi._constellations import weighted
from renyi._modulations.family import Window
from renyi._modulations.result import unread
from renyi._modulations.tuning import Tuning
from renyi._signals.stream import Chunks
from renyi._snr.fields import Cause, Status
from renyi._waveform.follower import Follower

from ._windowed_block import ChunkedBlock

__all__ = ["waveform_snr_c", "waveform_snr_f"]

_SNR, _FREQ = map(pmt.intern, ("snr", "freq"))


def _db(power: float) -> float:
    return -math.inf if power == 0 else 10 * math.log10(power)


class waveform_snr_c(ChunkedBlock):
    """Es/N0, C/N0 and the carrier's frequency from oversampled IQ, before any lock.

    `window` is in symbols and frequencies are in Hz. The block searches `search_width` either side
    of `center`. With 0, it picks the signal up within a quarter of the symbol rate of `center`,
    and follows wherever it drifts. A `code_rate` other than 0 gives Eb/N0.

    Reports hold the fields of `WaveformResult` and the window's sample `offset`. The `snr` port
    sends Es/N0 in dB, and so does the optional float output, or NaN for a "mismatch" or "invalid"
    window. The `freq` output sends the pair ("freq", carrier), and the `freq` input takes such a
    pair, a dict with that key or a number, and moves `center` there.
    """

    _REAL = False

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
        probabilities: Any = None,
    ) -> None:
        tuning = Tuning(
            sample_rate,
            float(symbol_rate),
            self._center_of(center),
            search_width or None,
            rolloff,
            code_rate or None,
            window,
            self._REAL,
        )
        follower = Follower(weighted(constellation, probabilities), tuning, live=True)
        super().__init__(f"waveform_snr_{'f' if self._REAL else 'c'}", True, self._REAL)
        self._follower = follower
        self._reading = unread(Status.INVALID, Cause.TOO_SHORT)
        self._carrier = math.nan
        for port in (_SNR, _FREQ):
            self.message_port_register_out(port)
        self.message_port_register_in(_FREQ)
        self.set_msg_handler(_FREQ, self._handle_freq)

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

    def center(self) -> float:
        return self._follower.tuning.center or 0.0

    def window(self) -> int:
        return self._follower.tuning.window

    def set_constellation(self, constellation: Any, probabilities: Any = None) -> None:
        with self._lock:
            self._follower.set_constellation(weighted(constellation, probabilities))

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
        self._retune(center=self._center_of(center))

    def set_rolloff(self, rolloff: float) -> None:
        self._retune(rolloff=rolloff)

    def set_search_width(self, search_width: float) -> None:
        self._retune(search_width=search_width or None)

    def set_code_rate(self, code_rate: float) -> None:
        self._retune(code_rate=code_rate or None)

    def _center_of(self, center: float) -> float | None:
        return None if self._REAL and not center else float(center)

    def _retune(self, **changes: Any) -> None:
        """Changes nothing if a value is refused, and drops the partial chunk only if it must."""
        with self._lock:
            self._follower.retune(dataclasses.replace(self._follower.tuning, **changes))

    def _handle_freq(self, message: Any) -> None:
        try:
            if pmt.is_pair(message) and pmt.eq(pmt.car(message), _FREQ):
                message = pmt.cdr(message)
            elif pmt.is_dict(message):
                message = pmt.dict_ref(message, _FREQ, pmt.PMT_NIL)
            self.set_center(pmt.to_double(message))
        except (TypeError, ValueError, RuntimeError) as error:
            gr.log.warn(f"{self.name()} ignores a freq message: {error}")

    def _chunks(self) -> Chunks:
        return self._follower.chunks

    def _restart(self, position: int) -> None:
        self._follower.restart(position)

    def _push(self, samples: NDArray) -> list[float]:
        return self._send(chain.from_iterable(self._follower.push(samples)))

    def _finish(self) -> list[float]:
        return self._send(self._follower.last_bursts())

    def _send(self, windows: Iterable[Window]) -> list[float]:
        values = []
        for start, _, result, *_ in windows:
            self._report(result, start)
            if result.status in (Status.MISMATCH, Status.INVALID):
                values.append(math.nan)
                continue
            values.append(result.snr_db)
            self._reading = result
            self.message_port_pub(_SNR, pmt.from_double(result.snr_db))
            if result.status is not Status.NO_SIGNAL and not result.eye:
                self._carrier = result.carrier_hz
                self.message_port_pub(_FREQ, pmt.cons(_FREQ, pmt.from_double(result.carrier_hz)))
        return values


class waveform_snr_f(waveform_snr_c):
    """The same for real audio, from SSB or from an FM discriminator.

    A `center` of 0 searches the whole band. A discriminator's audio has no Es/N0, C/N0 or carrier.
    The readings are then the SNR of its eye, and the reports have `eye` set.
    """

    _REAL = True
