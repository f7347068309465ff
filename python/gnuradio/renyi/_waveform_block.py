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
from renyi._snr.result import changed
from renyi._waveform.follower import REACH, Follower

from ._steering import FREQ, Steering
from ._windowed_block import ChunkedBlock

__all__ = ["waveform_snr_c", "waveform_snr_f"]

_SNR = pmt.intern("snr")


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
    pair, a dict with that key or a number, and moves `center` there. If the `freq` output feeds an
    upstream translating filter, it and the reports give frequencies at that filter's input.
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
        self._follower, self._given_center = follower, center
        self._reading = unread(Status.INVALID, Cause.TOO_SHORT)
        self._carrier = math.nan
        self._steering: Steering | None = None
        self._conflict = ""  # Why the settings that were last given together can't be used.
        for port in (_SNR, FREQ):
            self.message_port_register_out(port)
        self.message_port_register_in(FREQ)
        self.set_msg_handler(FREQ, self._handle_freq)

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

    def set_tuning(
        self,
        sample_rate: float,
        symbol_rate: float,
        window: int,
        center: float,
        rolloff: float,
        search_width: float,
    ) -> None:
        """Change all that must fit each other. This never raises for values that don't.

        GRC sets its variables one by one, so they may pass through such values. While they stay
        there, windows are "invalid", with that as their cause.
        """
        changes: dict[str, Any] = {"sample_rate": sample_rate, "symbol_rate": float(symbol_rate)}
        changes |= {"window": window, "rolloff": rolloff, "search_width": search_width or None}
        # A centre that a message has set stays until another is given.
        if center != self._given_center:
            changes["center"] = self._center_of(center)
        try:
            self._retune(**changes)
        except ValueError as error:
            self._conflict = str(error)
        else:
            self._conflict, self._given_center = "", center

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
            if pmt.is_pair(message) and pmt.eq(pmt.car(message), FREQ):
                message = pmt.cdr(message)
            elif pmt.is_dict(message):
                message = pmt.dict_ref(message, FREQ, pmt.PMT_NIL)
            self.set_center(pmt.to_double(message))
        except (TypeError, ValueError, RuntimeError) as error:
            gr.log.warn(f"{self.name()} ignores a freq message: {error}")

    def start(self) -> bool:
        with self._lock:
            if self._steering is not None:
                self._follow_filter(self._steering)
                self._restart(0)
            self._steering = None if self._REAL else Steering.of(self.gateway)
        return True

    def _take(self, position: int, streams: list[NDArray]) -> tuple[int, Iterable[float]]:
        if (steering := self._steering) is not None:
            tuning = self._follower.tuning
            room = (tuning.sample_rate - tuning.least_ratio * tuning.baud) / 2
            reach = max(min(room, tuning.search_width or room), REACH * tuning.baud)
            count, afresh = steering.take(self.gateway, position, len(streams[0]), reach)
            if afresh:
                self._pending.extend(self._break(position))
                self._follow_filter(steering)
            streams = [streams[0][:count]]
        return super()._take(position, streams)

    def _follow_filter(self, steering: Steering) -> None:
        """Looks for the signal where the filter now has its centre."""
        if steering.move_origin():
            self._follower.retune(dataclasses.replace(self._follower.tuning, center=0.0))
        self._follower.receiver.last_center = None

    def _item_rate(self) -> float:
        return self._follower.tuning.sample_rate

    def _chunks(self) -> Chunks:
        return self._follower.chunks

    def _restart(self, position: int) -> None:
        self._follower.restart(position)

    def _push(self, samples: NDArray) -> list[float]:
        if self._steering is not None:
            samples = self._steering.undone(samples, self._item_rate())
        return self._send(chain.from_iterable(self._follower.push(samples)))

    def _finish(self) -> list[float]:
        return self._send(self._follower.last_bursts())

    def _send(self, windows: Iterable[Window]) -> list[float]:
        values = []
        for start, _, result, *_ in windows:
            if self._conflict:
                result = changed(unread(Status.INVALID, Cause.NONE), cause=self._conflict)
            elif self._steering is not None:
                result = self._steering.at_input(result)
            self._report(result, start)
            if result.status in (Status.MISMATCH, Status.INVALID):
                values.append(math.nan)
                continue
            values.append(result.snr_db)
            self._reading = result
            self.message_port_pub(_SNR, pmt.from_double(result.snr_db))
            if (
                result.status is not Status.NO_SIGNAL
                and math.isfinite(result.carrier_hz)
                and not result.eye
            ):
                self._carrier = result.carrier_hz
                if self._steering is not None:
                    self._steering.ask(result.carrier_hz)
                self.message_port_pub(FREQ, pmt.cons(FREQ, pmt.from_double(result.carrier_hz)))
        return values


class waveform_snr_f(waveform_snr_c):
    """The same for real audio, from SSB or from an FM discriminator.

    A `center` of 0 searches the whole band. A discriminator's audio has no Es/N0, C/N0 or carrier.
    The readings are then the SNR of its eye, and the reports have `eye` set.
    """

    _REAL = True
