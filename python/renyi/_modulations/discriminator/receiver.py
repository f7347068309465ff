"""Chunk after chunk of a discriminator's audio, from samples to the readings of its bursts."""

import math
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._constellations import names_in
from ..._snr.blind import SnrReader
from ..._snr.result import READINGS, changed, with_gain
from ..._units import DB
from ..family import Window
from ..frequency.receiver import LEVELS_OF
from ..result import WaveformResult, fsk_reading
from ..tuning import SHORTEST, Tuning
from .bursts import (
    Bursts,
    are_tones,
    best_of,
    came_through_fm,
    fills_audio,
    has_news,
    may_be_tones,
    tones_of,
)
from .eye import Eye
from .tracks import Track

_CLOCK_ERROR = 0.02
"""Small transmitters miss their nominal rate by up to 1%."""
_OWN_ERROR = 3e-5
"""The share of the signal that the clock's jitter and the equaliser's few taps add to the error."""
_AFSK_RATES = {1200: (540, 1700), 2400: (1700, 3400), 4800: (3400, 6800)}
"""The usual rates of AFSK, and the rates that are sought in the band of each."""


class EyeReceiver:
    """Finds the bursts in audio, and their rate if it is not given."""

    def __init__(self, constellation: Any) -> None:
        names = names_in(constellation)
        names = (
            list(LEVELS_OF) if "auto" in names else [name for name in names if name in LEVELS_OF]
        )
        self._levels = sorted({LEVELS_OF[name] for name in names})
        self.only_tones = set(names) == {"afsk"}
        """Whether the user has said that keyed tones are AFSK."""
        self._estimators: dict[int, SnrReader] = {}
        self._tones: bool | None = None
        self.heard = False
        """Whether a burst has been read, and so the samples are a discriminator's audio."""

    def read(self, samples: NDArray, offset: int, tuning: Tuning) -> list[Window]:
        """The windows of the bursts in float32 samples that start at `offset`."""
        if not self._levels or len(samples) < 2 * SHORTEST:
            return []
        finite = np.where(np.isfinite(samples), samples, 0)
        peak = abs(finite).max()
        bursts = self._bursts(Track(finite / peak), tuning) if peak > 1e-30 else None
        if bursts is None:
            return []
        self.heard, self._tones = True, bursts.track.powers is not None
        windows = (w for span in bursts.spans for w in self._windows(bursts, span, tuning))
        return [_placed(window, finite, offset) for window in windows]

    def _bursts(self, audio: Track, tuning: Tuning) -> Bursts | None:
        blind, fs = tuning.symbol_rate is None, tuning.sample_rate
        near = tuning.baud * (1 - _CLOCK_ERROR), tuning.baud * (1 + _CLOCK_ERROR)

        def lines_of(track: Track, low: float, high: float) -> list[tuple[float, float, Track]]:
            return [(*line, track) for line in track.rates(low / fs, high / fs)]

        plain = None
        if not self.only_tones and not self._tones:
            plain = best_of(lines_of(audio, *((0, fs) if blind else near)), self._levels, blind)
            if blind and plain and not self.heard and not (fills_audio(plain) and has_news(plain)):
                plain = None
        if 2 not in self._levels or self._tones is False:
            return plain
        ranges = _AFSK_RATES.items() if blind else [(max(tuning.baud, min(_AFSK_RATES)), near)]
        lines = (lines_of(audio.tones(baud / fs), *span) for baud, span in ranges if 3 * baud < fs)
        keyed = best_of(list(chain(*lines)), [2], blind)
        crests = bool(blind and plain and may_be_tones(plain, fs))
        if keyed is None or (plain and keyed.duration < plain.duration / 2):
            return None if plain and crests and plain.eye.is_rough else plain
        # Tones that keep step with their clock are two levels at twice it, however they are tilted.
        in_step = plain and abs(plain.rate / keyed.rate - 2) < 0.01
        if in_step and crests:
            return keyed
        clear = in_step and plain and not plain.eye.is_rough
        if not (clear or are_tones(keyed)) or (blind and keyed.eye.is_rough):
            return plain
        return keyed if self.only_tones or self._tones or came_through_fm(keyed, fs) else None

    def _windows(self, bursts: Bursts, span: slice, tuning: Tuning) -> Iterator[Window]:
        eye, times = bursts.eye, bursts.times[span].ravel()
        values, errors = eye.values[span].ravel(), (eye.values[span] - eye.decisions[span]).ravel()
        period = (times[-1] - times[0]) / (len(times) - 1)
        baud = tuning.sample_rate / period
        known: dict[str, Any] = {"symbol_rate": baud, "center": baud / 4, "bandwidth": baud / 2}
        if bursts.track.powers is not None:
            low, high = (tone * tuning.sample_rate for tone in tones_of(bursts))
            known |= {"constellation": "afsk", "center": (low + high) / 2}
            known["bandwidth"] += high - low
        edges = np.maximum(np.r_[times, times[-1] + period] - period / 2, 0).round().astype(int)
        count = max(1, round(len(values) / tuning.window))
        for a, b in pairwise(len(values) * i // count for i in range(count + 1)):
            result = changed(self._reading(values[a:b], errors[a:b], eye), eye=True, **known)
            yield Window(int(edges[a]), int(edges[b] - edges[a]), result, values[a:b].astype("F"))

    def _reading(self, values: NDArray, errors: NDArray, eye: Eye) -> WaveformResult:
        """Two real symbols are one of QPSK or 16QAM, once their signs are drawn afresh."""
        if eye.levels not in self._estimators:
            self._estimators[eye.levels] = SnrReader("qpsk" if eye.levels == 2 else "16qam", True)
        signs = np.random.default_rng(0).choice(np.array([-1, 1], "f"), len(values) // 2 * 2)
        found = self._estimators[eye.levels]((values[: len(signs)] * signs).view(np.complex64))
        if found.status in READINGS:
            signal, noise = found.signal_power / 2, found.noise_power / 2
            std_db, rejected = float(found.std_db), float(found.rejected_fraction)
        else:  # Clicks or distortion fit no model, but the decisions of an open eye need none.
            squares = np.square(errors, dtype=float)
            signal, noise, rejected = np.square(values - errors).mean(), squares.mean() + 1e-12, 0
            std_db = DB * squares.std() / noise / math.sqrt(len(squares))
        std_db = math.hypot(std_db, DB * math.log1p(_OWN_ERROR * signal / noise))
        return fsk_reading(eye.levels, float(signal), float(noise / eye.freedom), std_db, rejected)


def _placed(window: Window, samples: NDArray, offset: int) -> Window:
    """The window at its place in the stream, and with the power of its audio."""
    power = float(samples[window.offset :][: window.length].var(dtype=float)) or math.nan
    result = window.result
    result = with_gain(result, power / (result.signal_power + result.noise_power))
    result = changed(result, power_db=DB * math.log(result.signal_power))
    return window._replace(offset=offset + window.offset, result=result)
