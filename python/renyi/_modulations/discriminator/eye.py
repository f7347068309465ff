"""Where a real track of two or four levels has an open eye, and its symbols there.

The track may hold short bursts between far louder noise. So its clock, its baseline and its gain
are all local, and one equaliser serves all of its bursts. Times are in samples of the track.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ..._fft import fast_length, power, samples_of
from ..clock import interpolated
from ..linear.spectrum import phasor
from ..tuning import SHORTEST

_BLOCK = 16
"""Symbols per step of whatever is local."""
CLOCKS = ((0.22, 15), (0.11, 31))
"""Ways to follow the clock: how far about half the rate it shows, and for how many blocks its phase
holds. The second suits the narrow pulses of four levels.
"""
_LEVEL_BLOCKS = 7
"""So many blocks share a baseline and a gain."""
_COHERENT = 0.45
"""The clock's line is this share of the power about half the rate. Noise has about 0.2."""
_REACH = 8
"""The equaliser's taps on each side, at two a symbol."""
_ROUNDS = 3
_TRAINING = 4096
"""The most symbols that the equaliser is fitted to."""
OPEN = {2: 5.0, 4: 28.0}
"""The SNR of an open eye, by its levels. Noise reads up to 3 and 15, if it is spread evenly."""
_ROUGH = 2.5
_SILENT = 1e-4
"""A swing this far below the loudest is the rounding error of a squelch's silence."""
_BLEMISH = 2.5
"""A block at the end of a burst with this many times its usual error holds noise too."""


class Symbols(NamedTuple):
    """What a clock picks from a track, in blocks."""

    times: NDArray
    taps: NDArray
    """The samples about each symbol, with the middle one at its time."""
    coherence: NDArray
    """Of the clock, about each block."""


class Eye(NamedTuple):
    levels: int
    values: NDArray
    """Each symbol in blocks, with the outermost levels at -1 and 1."""
    decisions: NDArray
    snr: NDArray
    """About each block."""
    freedom: float
    """The share of the error that the fit has left."""

    @property
    def open(self) -> NDArray:
        return self.snr > OPEN[self.levels]

    @property
    def is_rough(self) -> bool:
        """Whether it opens no further than that of a tone or of a voice may."""
        return not self.open.any() or bool(
            np.median(self.snr[self.open]) < _ROUGH * OPEN[self.levels]
        )

    def bursts(self) -> list[slice]:
        """The blocks of each stretch in which the eye is open."""
        from scipy import ndimage

        errors = np.square(self.values - self.decisions).mean(axis=1)
        runs, _ = ndimage.label(ndimage.binary_closing(self.open, [1] * 5) | self.open)
        bursts = []
        for (run,) in ndimage.find_objects(runs):
            clean = np.flatnonzero(errors[run] <= _BLEMISH * np.median(errors[run])) + run.start
            burst = slice(int(clean[0]), int(clean[-1]) + 1)
            signal, noise = np.square(self.decisions[burst]).mean(), np.minimum(errors[burst], 1)
            if (
                len(noise) * _BLOCK >= SHORTEST
                and signal * self.freedom > OPEN[self.levels] * noise.mean()
            ):
                bursts.append(burst)
        return bursts


def _around(values: NDArray, blocks: int) -> NDArray:
    """The sums of a tapered window about each block."""
    window = np.sqrt(np.hanning(blocks + 2)[1:-1])
    return np.convolve(values, window)[blocks // 2 :][: len(values)]


def _usual(values: NDArray, blocks: int) -> NDArray:
    """The median about each block."""
    from scipy import ndimage

    return ndimage.median_filter(values, blocks)


def symbols_of(bins: NDArray, length: int, rate: float, clock: tuple[float, int]) -> Symbols:
    """Those of a track of some `length` whose spectrum is `bins`, at about `rate` per sample."""
    symbols, (reach, span) = rate * len(bins), clock
    size = fast_length(3 * symbols)
    frequency = np.arange(min(round(0.8 * symbols), len(bins) // 2), dtype="f") / np.float32(
        symbols
    )
    half = bins[: len(frequency)]
    track = samples_of(half * np.sin(np.pi / 2 * np.minimum((0.8 - frequency) / 0.3, 1)), size).real
    edge = samples_of(half * np.sqrt(np.maximum(1 - np.square((frequency - 0.5) / reach), 0)), size)
    step, per_block = symbols / size, 3 * _BLOCK
    used = length * size // len(bins) // per_block * per_block
    edge = edge[:used]
    # Each block counts alike, however loud it is, unless it has hardly a change of level.
    lines = (np.square(edge) * phasor(-step * np.arange(used))).reshape(-1, per_block).sum(axis=1)
    powers = power(edge).reshape(-1, per_block).sum(axis=1)
    weights = 1 / (powers + 0.2 * _usual(powers, 7) + 1e-30)
    line = _around(lines * weights, span)
    coherence = abs(line) / (_around(powers * weights, span) + 1e-30)
    middles = (np.arange(-1, len(line) + 1) + 0.5) * per_block
    ticks = step * middles + np.pad(np.unwrap(np.angle(line)), 1, "edge") / (2 * np.pi)
    first = math.ceil(np.interp(0, middles, ticks))
    blocks = int(np.interp(used, middles, ticks) - first) // _BLOCK
    halves = first + np.arange(-_REACH, 2 * blocks * _BLOCK + _REACH - 1) / 2
    times = np.interp(halves, ticks, middles)
    taps = sliding_window_view(interpolated(track, times), 2 * _REACH + 1)[::2]
    times = times[_REACH:-_REACH:2].reshape(blocks, _BLOCK)
    coherence = np.interp(times[:, _BLOCK // 2], middles[1:-1], coherence)
    return Symbols(times * (len(bins) / size), taps.reshape(blocks, _BLOCK, -1), coherence)


def _sliced(values: NDArray, levels: int, weights: NDArray, freedom: float = 1) -> Eye:
    """The eye of blocks of symbols, about the baseline and at the gain of the weighted blocks."""

    def mean(x: NDArray) -> NDArray:
        return (_around(x.mean(axis=1) * weights, _LEVEL_BLOCKS) / total)[:, None].astype("f")

    total = _around(weights, _LEVEL_BLOCKS)
    middle = mean(values)
    values = values - middle
    spread = mean(np.square(values)) + np.float32(1e-30)
    unit = values / np.sqrt(spread) * np.float32(1 if levels == 2 else math.sqrt(5) / 3)
    for _ in range(2):
        steps = np.clip(np.floor(unit * np.float32((levels - 1) / 2) + levels // 2), 0, levels - 1)
        decisions = steps * np.float32(2 / (levels - 1)) - 1
        # A line through the symbols against their decisions, as data may favour some levels.
        usual = mean(decisions)
        gain = mean(values * decisions) / (mean(np.square(decisions)) - np.square(usual) + 1e-6)
        unit = values / np.maximum(gain, 1e-15) + usual
    errors = np.minimum(np.square(unit - decisions).mean(axis=1), 1)
    snr = (levels + 1) / (levels - 1) / 3 / (_usual(errors, 5) + 1e-9)
    # Silence, a bare carrier and lone clicks have no eye.
    swings = _usual(np.ptp(values, axis=1) * (decisions.std(axis=1) > 0), 5)
    snr *= swings > _SILENT * swings.max()
    return Eye(levels, unit, decisions, snr, freedom)


def _equalised(symbols: Symbols, start: NDArray, levels: int, used: NDArray) -> Eye:
    """The eye after the least-squares filter towards its own decisions, from `start` on."""
    eye = _sliced(symbols.taps @ start, levels, used + 1e-3)
    for _ in range(_ROUNDS):
        if np.count_nonzero(eye.open) * _BLOCK >= SHORTEST:
            used = eye.open
        chosen = np.flatnonzero(used)[:: -(-np.count_nonzero(used) * _BLOCK // _TRAINING)]
        taps, decisions = symbols.taps[chosen].astype(float), eye.decisions[chosen]
        # Each block has a baseline of its own, and counts by how clean it is.
        weights = 1 / (
            np.square(eye.values[chosen] - decisions).mean(axis=1)
            + 1 / max(np.median(eye.snr[chosen]), 1)
        )
        taps = (taps - taps.mean(axis=1, keepdims=True)).reshape(-1, len(start))
        weighted = taps.T * np.repeat(weights, _BLOCK)
        normal = weighted @ taps
        normal += (1e-5 * np.trace(normal) / len(start) + 1e-60) * np.eye(len(start))
        filter_ = np.linalg.solve(normal, weighted @ decisions.ravel()).astype("f")
        freedom = 1 - (_REACH + 1) / len(taps) - 2 / (_LEVEL_BLOCKS * _BLOCK)
        eye = _sliced(symbols.taps @ filter_, levels, used + 1e-3, freedom)
    return eye


def eye_of(symbols: Symbols, allowed: list[int]) -> Eye | None:
    """The eye with the fewest of the `allowed` levels that opens where the clock shows."""
    from scipy import ndimage

    clocked = ndimage.binary_opening(symbols.coherence > _COHERENT, np.ones(SHORTEST // _BLOCK))
    if not clocked.any():
        return None
    # De-emphasis closes the eye, and what the last symbol predicts of this one is its tail.
    this, last = (symbols.taps[clocked][:, :, _REACH - i] for i in (0, 2))
    this, last = (x - x.mean(axis=1, keepdims=True) for x in (this, last))
    tails = (this * last).sum(axis=1) / (np.square(last).sum(axis=1) + 1e-30)
    starts = np.zeros((2, 2 * _REACH + 1), "f")
    starts[:, _REACH] = 1
    starts[1, _REACH - 2] = -np.quantile(tails, 0.75)  # A preamble has a tail of -1.
    best = None
    for levels in allowed:
        eye = _equalised(symbols, starts[0], levels, clocked)
        if eye.is_rough or eye.open[clocked].mean() < 0.8:
            other = _equalised(symbols, starts[1], levels, clocked)
            eye = max(eye, other, key=lambda eye: np.log1p(eye.snr[eye.open]).sum())
        best = eye if eye.bursts() else best
        if best and not best.is_rough:  # Four levels make a rough eye of two.
            break
    return best
