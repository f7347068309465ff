"""The bursts of data in a discriminator's audio, at a given rate or at any.

Rates and frequencies are in cycles per sample of the audio.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ..._fft import fast_length, power, spectrum_of
from ..afsk import are_standard
from ..clock import is_data, multiple_of
from ..tuning import SHORTEST
from .eye import CLOCKS, OPEN, Eye, eye_of, symbols_of
from .tracks import Track

_CLOCKED = 0.35
"""The least coherence of a burst's clock. Noise that happens to look open has half of it."""
_TAPER = np.hanning(10)[1:-1]
"""Passes the lowest eighth of the symbol rate."""
_BASS = 0.07
"""The share of those frequencies in random data that a burst has, even if it is mostly preamble
or AC-coupled."""
_JITTER = 0.05
"""In symbols. Noise moves the clock of an open eye by half as much."""
_ALIKE = 0.85
"""The correlation of the low frequencies with those of the decisions in any open eye of data."""
_LEAST_FILLED = 0.15
"""Data has over half of a discriminator's audio, and clicks beside a signal a few hundredths."""
_MOST_TRIED, _MOST_NARROW = 16, 3
"""Rates that are tried, as a buzz can give many, and those that are tried as narrow pulses too."""
_FOUND_BLIND = 1.3
"""Among many rates, one may just open an eye by chance. So it must open this much further."""
_ONE_SIDED = 0.8
"""Idle flags keep to one level for seven symbols in eight, and clicks in silence for more."""
_RIVAL = 0.4
"""Once a rate reads, those with this share of its evidence are tried too."""
_PHRASE, _PITCH, _ECHOED = 48, 128, 0.65
"""So many symbols of a voice or a buzz have this correlation with others up to so many away.
Random data has up to 0.4."""
_HIGHEST_TONE = 7000.0
"""In Hz, that an FM voice channel carries. Higher up, PSK with an echo can pass for tones."""
_QUIETED = 40.0
"""In SSB audio, the eye's SNR is at most half this times the square of the modulation index and
the ratio of a burst's power to that of the noise between bursts. FM quiets the noise."""
_NOISY = 0.7
_AGC = 1.2
"""An SSB receiver's AGC holds the power of bursts and of noise within this factor."""
_CLEAR, _WAVERING = 30.0, 0.4
"""PSK with one sideband cut has no nulls. But its eye is under the first, and the variance of its
power over the second."""
_NULL = 0.12
"""PSK spends over a twentieth of its time below this share of its usual power, and tones do not."""


class Bursts(NamedTuple):
    """What one track shows at one rate."""

    track: Track
    rate: float
    times: NDArray
    """Of each symbol of the eye, in samples of the audio."""
    eye: Eye
    spans: list[slice]
    """The blocks of each burst."""

    @property
    def duration(self) -> float:
        return sum(self.times[span].size for span in self.spans) / self.rate

    @property
    def snr(self) -> float:
        return float(np.median(self.joined(self.eye.snr)))

    @property
    def convincing(self) -> bool:
        """Whether the eye is clear and its data varied. A buzz can repeat just loosely enough."""
        if self.track.powers is not None:  # AFSK is seldom scrambled, and a buzz has no tones.
            return not self.eye.is_rough
        return not self.eye.is_rough and is_data(self.joined(self.eye.decisions).ravel(), True)

    @property
    def changes(self) -> float:
        """Of level, per sample."""
        return self.rate * float(np.mean(np.diff(self.joined(self.eye.decisions).ravel() > 0)))

    def beats(self, other: "Bursts | None") -> bool:
        """Whether this is the better account of the same audio."""
        if other is None:
            return True
        low, high = sorted((self, other), key=lambda bursts: bursts.rate)
        multiple = high.rate / low.rate
        # A multiple of the true rate shows no more changes, or has a worse eye.
        whole = multiple > 1.5 and abs(multiple / round(multiple) - 1) < 0.01
        idle = high.changes < 1.3 * low.changes or high.snr < 0.7 * low.snr
        if whole and idle and low.duration > high.duration / 2:
            return self is low
        if self.convincing != other.convincing:
            return self.convincing
        return self.duration * self.rate > 1.1 * other.duration * other.rate

    def joined(self, blocks: NDArray) -> NDArray:
        return np.concatenate([blocks[span] for span in self.spans])


def _is_steady(times: NDArray) -> bool:
    """Whether symbols keep to one rate, as a crystal does and a voice does not."""
    numbers = np.arange(len(times))
    period, start = np.polyfit(numbers, times, 1)
    return bool(np.median(abs(times - start - period * numbers)) < _JITTER * period)


def _has_bass(samples: NDArray, decisions: NDArray, rough: bool) -> bool:
    """Whether a track's own samples have the low frequencies of their decisions.

    Any tone has two crests, and so an eye of sorts, but it has no such frequencies. An eye that is
    as `rough` as a tone's must show them plainly.
    """
    samples, decisions = (x - x.mean(axis=1).mean() for x in (samples, decisions))
    low, due = (x.reshape(-1, len(_TAPER)) @ _TAPER for x in (samples, decisions))
    gain = np.vdot(samples, decisions) / np.vdot(decisions, decisions)
    random = decisions.var() * _TAPER @ _TAPER
    if not np.mean(low * due) > _BASS * gain * random:
        return False
    return not rough or bool(0.5 < due.var() / random < 2 and np.corrcoef(low, due)[0, 1] > _ALIKE)


def _in_pairs(decisions: NDArray, factor: float) -> bool:
    """Whether decisions repeat this much more often between their pairs than within them."""
    repeats = (decisions.ravel()[1:] == decisions.ravel()[:-1]).astype(float)
    fewer, more = sorted((repeats[::2].mean(), repeats[1::2].mean()))
    return bool(more > max(factor * fewer, 0.2))


def _is_manchester(values: NDArray, decisions: NDArray) -> bool:
    """Whether clear decisions repeat only between their pairs."""
    return _in_pairs(decisions, 10) and bool(np.square(values - decisions).mean() < 0.1)


def may_be_tones(bursts: Bursts, sample_rate: float) -> bool:
    """Whether two levels may be the crests of a standard modem's tones, at twice its rate."""
    baud, longest = bursts.rate * sample_rate, max(bursts.spans, key=lambda s: s.stop - s.start)
    return are_standard(baud / 4, baud / 2) and _in_pairs(bursts.eye.decisions[longest], 3)


def has_news(bursts: Bursts) -> bool:
    """Whether enough symbols repeat none near them. A voice repeats itself, but at no one pitch."""
    eye, news = bursts.eye, 0
    padded = np.pad(eye.values.ravel().clip(-1, 1), _PITCH)
    squares, size = np.square(eye.values - eye.decisions).ravel(), eye.values.shape[1]
    for span in bursts.spans:
        for first in range(span.start * size, span.stop * size - _PHRASE + 1, _PHRASE):
            rows = sliding_window_view(padded[first : first + 2 * _PITCH + _PHRASE], _PHRASE)
            rows = rows - rows.mean(axis=1, keepdims=True)
            rows /= np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9
            likeness = np.delete(rows @ rows[_PITCH], np.s_[_PITCH - 1 : _PITCH + 2])
            is_open = squares[first : first + _PHRASE].mean() * OPEN[eye.levels] < 1
            news += _PHRASE * (is_open and likeness.max() < _ECHOED)
            if news >= (SHORTEST if eye.is_rough else SHORTEST / 2):
                return True
    return False


def _at_rate(
    track: Track, rate: float, levels: list[int], clock: tuple[float, int]
) -> tuple[Bursts | None, int]:
    """The bursts at this rate, or else by what multiple the rate is too high."""
    if len(track.values) * track.step * rate < SHORTEST:
        return None, 1
    symbols = symbols_of(track.bins, len(track.values), rate * track.step, clock)
    eye = eye_of(symbols, levels)
    spans = [s for s in eye.bursts() if np.median(symbols.coherence[s]) > _CLOCKED] if eye else []
    if eye is None or not spans:
        return None, 1
    multiple = multiple_of(*(eye.decisions[span].ravel() > 0 for span in spans))
    rough = eye.is_rough
    spans = [span for span in spans if abs(eye.decisions[span].mean()) < _ONE_SIDED]
    pliant = rough or sum(eye.values[span].size for span in spans) < 2 * SHORTEST
    spans = [span for span in spans if is_data(eye.decisions[span].ravel(), pliant)]
    spans = [span for span in spans if not rough or _is_steady(symbols.times[span].ravel())]
    # More can pass for a rough eye, or for four levels, and so each needs twice the symbols.
    count = sum(eye.values[span].size for span in spans)
    if multiple > 1 or count < SHORTEST * eye.levels // 2 * (1 + rough):
        return None, multiple
    bursts = Bursts(track, rate, symbols.times * track.step, eye, spans)
    if all(_is_manchester(eye.values[span], eye.decisions[span]) for span in spans):
        return bursts, 1
    middles = bursts.joined(symbols.taps[:, :, symbols.taps.shape[2] // 2])
    return bursts if _has_bass(middles, bursts.joined(eye.decisions), rough) else None, 1


def best_of(
    lines: list[tuple[float, float, Track]], levels: list[int], blind: bool
) -> Bursts | None:
    """The most symbols that any of these rates reads. Each comes after its evidence.

    In a `blind` search, a rate that proves to be a multiple of the true one leads to that.
    """
    pending = sorted(lines, key=lambda line: line[0])
    best, least, tried = None, 0.0, list[float]()
    while pending and pending[-1][0] >= least and len(tried) < _MOST_TRIED:
        evidence, rate, track = pending.pop()
        if any(abs(rate / other - 1) < 0.005 for other in tried):
            continue
        tried.append(rate)
        found, multiple = _at_rate(track, rate, levels, CLOCKS[0])
        missed = not found and multiple == 1 and 4 in levels and len(tried) <= _MOST_NARROW
        if missed or (found and found.eye.levels == 4):
            narrow = _at_rate(track, rate, levels, CLOCKS[1])[0]
            found = narrow if narrow and narrow.beats(found) else found
        if found and blind and found.snr < _FOUND_BLIND * OPEN[found.eye.levels]:
            found = None
        if multiple > 1 and blind:
            pending.append((evidence, rate / multiple, track))
        if found and found.beats(best):
            best, least = found, max(least, _RIVAL * evidence * found.convincing)
    return best


def fills_audio(bursts: Bursts) -> bool:
    """Whether the data's band holds a fair share of the power. Clicks in an empty one have eyes."""
    times = max((bursts.times[span] for span in bursts.spans), key=np.size)
    values = bursts.track.values[max(int(times.flat[0]), 0) : int(times.flat[-1])]
    levels = power(spectrum_of(values - values.mean(), fast_length(len(values))))
    return bool(2 * levels[: int(bursts.rate * len(levels))].sum() > _LEAST_FILLED * levels.sum())


def are_tones(bursts: Bursts) -> bool:
    """Whether the audio has a level envelope. The turns of PSK open an eye in frequency too."""
    track = bursts.track
    assert track.powers is not None
    edges = (np.maximum(bursts.times[span].flat[[0, -1]] / track.step, 0) for span in bursts.spans)
    powers = [track.powers[int(first) : int(last)] for first, last in edges]
    shares = np.concatenate([p / (np.median(p) + 1e-30) for p in powers])
    wavers = bursts.snr < _CLEAR and shares.var() > _WAVERING
    return bool(np.mean(shares < _NULL) < 0.05 and not wavers)


def tones_of(bursts: Bursts) -> tuple[float, float]:
    """The frequencies of the lower and the upper tone."""
    track, upper = bursts.track, bursts.joined(bursts.eye.decisions) > 0
    half = 0.5 / bursts.rate / track.step
    middles, turns = bursts.joined(bursts.times) / track.step, np.cumsum(track.values, dtype=float)
    first, last = (np.interp(middles + end, np.arange(len(turns)), turns) for end in (-half, half))
    means = (last - first) / (2 * half)
    return float(np.median(means[~upper])), float(np.median(means[upper]))


def came_through_fm(bursts: Bursts, sample_rate: float) -> bool:
    """Whether keyed tones are AFSK. In SSB audio they are FSK, which has an Es/N0."""
    low, high = (tone * sample_rate for tone in tones_of(bursts))
    if are_standard(low, high):
        return True
    if high > _HIGHEST_TONE:
        return False
    track, idle = bursts.track, np.ones(len(bursts.track.values) + 1, bool)
    assert track.powers is not None
    for span in bursts.spans:
        first, last = np.maximum(bursts.times[span].flat[[0, -1]] / track.step, 0)
        idle[int(first) : int(last)] = False
    between, during = track.powers[idle], track.powers[~idle]
    if len(between) * track.step * bursts.rate < SHORTEST + 1:
        return False
    # The power of noise varies as much as its mean, and that of a signal whose eye has closed less.
    size = round(SHORTEST / bursts.rate / track.step)
    blocks = between[: len(between) // size * size].reshape(-1, size)
    if np.median(blocks.var(axis=1) / (np.square(blocks.mean(axis=1)) + 1e-30)) < _NOISY:
        return False
    index, share = (high - low) / (bursts.rate * sample_rate), between.mean() / during.mean()
    return bool(bursts.snr * share > _QUIETED * index**2 and not 1 / _AGC < share < _AGC)
