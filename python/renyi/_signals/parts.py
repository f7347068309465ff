"""Which boxes are parts of one signal, and which are only its splatter."""

import math

import numpy as np
from numpy.typing import NDArray

from .._fft import power
from .detect import WIDEST_NOTCH, Found
from .floor import Floor
from .gate import LONGEST_PAUSE
from .spectrogram import Box, baseband
from .structure import DEPENDENT, moves_with

SKIRT = 12.0
"""What touches a signal throughout, at under 1/12 of its density, is its skirt."""
SPURIOUS = 2000.0
"""What comes and goes with a burst, 33 dB below it, is its image or its harmonic."""
SHORTEST_BURST = 64
"""Samples. Anything shorter is an impulse."""
_LONGEST_HOP = 200
"""In reciprocal bandwidths. A signal that stays longer on one frequency is a burst of its own."""
_FARTHEST_TONE = 12
"""The widest shift of FSK, in widths of one of its tones, if other signals lie between them."""
_LEAST_LOBE, _LOBE_SPAN = 3, 3000
"""A side lobe is at least so many times less dense, and shows as one in so many samples."""
_HIDES_FLOOR = 300
"""The side lobes of a signal this far above the floor may have raised it, and so seem lower."""
_BLIND = 3
"""Blocks of the floor's gain. A step of the gain hides a signal for less."""


def across_steps(parts: list[Found], floor: Floor) -> list[Found]:
    """The parts, with those joined that only a step of the receiver's gain has cut in two."""
    joined: list[Found] = []
    cut: list[tuple[int, float]] = []  # Those that end at a step, and the gain after it.
    for part in sorted(parts):
        box, place = part.box, len(joined)
        cut = [(i, g) for i, g in cut if box.start - joined[i].box.stop < _BLIND * floor.block]
        for i, gain in cut:
            other, level = joined[i]
            # A step of the gain leaves the SNR as it was.
            ratios = level / part.level, gain / _gain_at(floor, box.start + floor.block)
            one_band = box.shared_band(other) > 0.6 * max(box.width, other.width)
            if one_band and box.start >= other.stop and all(0.5 < r < 2 for r in ratios):
                place, part = i, Found(box.hull(other), level)
                break
        joined[place : place + 1] = [part]
        before, after = (_gain_at(floor, box.stop + i * floor.block) for i in (-1, _BLIND))
        if not 0.5 < after / before < 2:
            cut.append((place, after))
    return joined


def _gain_at(floor: Floor, time: float) -> float:
    return float(floor.gain_during(time, time)[0])


def whole_signals(samples: NDArray, parts: list[Found]) -> list[Found]:
    """The signals that the parts make up, in order of their start."""
    signals: list[Found] = []
    spans = np.empty((len(parts), 2))
    absorbed: set[int] = set()

    def near(box: Box) -> list[int]:
        reach = max(_pause(box, box), LONGEST_PAUSE / box.width)
        starts, stops = spans[: len(signals)].T
        close = np.flatnonzero((starts < box.stop + reach) & (stops > box.start - reach))
        return [i for i in close.tolist() if i not in absorbed]

    for part in sorted(parts, key=_energy, reverse=True):
        if any(_is_splatter(samples, part, signals[i]) for i in near(part.box)):
            continue
        # Once it has grown, it may reach a signal that it did not reach before.
        while mates := [
            i for i in near(part.box) if _belong_together(samples, part, signals[i], parts)
        ]:
            mate = signals[mates[0]]
            box = part.box.hull(mate.box)
            part = Found(box, (_energy(part) + _energy(mate)) / (box.width * box.length))
            absorbed.add(mates[0])
        spans[len(signals)] = part.box[:2]
        signals.append(part)
    kept = (signal for i, signal in enumerate(signals) if i not in absorbed)
    return sorted(signal for signal in kept if signal.box.length >= SHORTEST_BURST)


def _pause(one: Box, other: Box) -> float:
    return min(LONGEST_PAUSE / max(one.width, other.width), max(one.length, other.length) / 2)


def _energy(part: Found) -> float:
    return part.level * part.box.width * part.box.length


def _is_splatter(samples: NDArray, part: Found, signal: Found) -> bool:
    """A skirt, a side lobe, an image, a harmonic, or the click of a switch."""
    box, whole = part.box, signal.box
    slack = _pause(box, whole) + 4 / box.width
    if box.start < whole.start - slack or box.stop > whole.stop + slack:
        return False
    band, weaker = box.shared_band(whole), signal.level / part.level
    if band > 0.6 * max(box.width, whole.width):
        return False
    if box.length * max(box.width, whole.width) < LONGEST_PAUSE and box.length < whole.length / 4:
        return weaker * whole.width > box.width
    if band > -0.1 * min(box.width, whole.width) - 0.02 * whole.width:
        # The foot of a weak signal's edge is not that far below it.
        foot = part.level < min(signal.level, 3) and box.width < whole.width / 3
        return weaker > SKIRT or foot
    away = (box.center - whole.center) / whole.width
    fainter = (signal.level - 1) / max(part.level - 1, 0.1)
    reached = fainter > (1.5 * away) ** 2 or signal.level > _HIDES_FLOOR
    may_be_lobe = reached and fainter > _LEAST_LOBE and box.width > whole.width / 32
    # Side lobes and harmonics are made of the signal, so their power moves with its own.
    if may_be_lobe and moves_with(samples, box, whole, _LOBE_SPAN) > DEPENDENT:
        return True
    if box.length < 0.7 * whole.length:
        return weaker > SPURIOUS * (away / 8) ** 2 + SPURIOUS
    if box.width < whole.width / 20 and band > -whole.width:  # A line of a periodic signal's skirt.
        return weaker * whole.width > 100 * box.width
    side_lobe = max(SKIRT, (3.5 * away) ** 2)
    return weaker > min(side_lobe, SPURIOUS) and whole.length < 0.8 * len(samples)


def _belong_together(samples: NDArray, part: Found, signal: Found, parts: list[Found]) -> bool:
    one, other = part.box, signal.box
    time, band = one.shared_time(other), one.shared_band(other)
    narrow, wide = sorted((one.width, other.width))
    short, long = sorted((one.length, other.length))
    powers = part.level * one.width, signal.level * other.width
    alike = max(powers) < SKIRT * min(powers)
    if time < -_pause(one, other):
        return False
    if band > 0.6 * wide:  # One band, before and after a fade.
        return True
    if time < short / 2 and alike and band > -wide:  # A drift, or a hop without a pause.
        hop = abs(time) < 8 / narrow and short * narrow < _LONGEST_HOP
        return wide < 4 * narrow and (band > -0.2 * narrow or hop)
    inner, outer = (one, other) if one.width < other.width else (other, one)
    if band > 0.5 * narrow:
        # A preamble's tones or a residual carrier, unless it outlasts the signal by far.
        within = time > 0.7 * inner.length and (alike or time > 0.7 * long)
        return within or (_is_line(inner) and inner.length < 4 * outer.length)
    if time < 0.7 * short:
        return False
    if -band > _FARTHEST_TONE * wide:
        paired = alike and time > 0.9 * long and not _has_between(part, signal, parts)
        return paired and _take_turns(samples, one, other)
    if time > 0.95 * long and alike and -band < WIDEST_NOTCH * (narrow + wide):
        return True
    # The lines of a preamble that repeats come on together.
    together = (
        abs(one.start - other.start) < min(8 / narrow, long / 4) and min(one.start, other.start) > 0
    )
    if together and _is_line(inner) and -band < wide + 16 * narrow:
        return True
    if together and -band < narrow / 2 and _is_comb(one, parts) and _is_comb(other, parts):
        return True
    return alike and _take_turns(samples, one, other)


def _is_comb(box: Box, parts: list[Found]) -> bool:
    """Whether several lines were joined into a box."""
    inside = (p for p, _ in parts if box.low < p.center < box.high and box.shared_time(p) > 0)
    return sum(map(_is_line, inside)) > 1


def _has_between(one: Found, other: Found, parts: list[Found]) -> bool:
    """Whether a part lies between two bands, clear of the skirts of both."""
    lower, upper = sorted((one.box, other.box), key=lambda box: box.low)
    low, high = lower.high + 2 * lower.width, upper.low - 2 * upper.width
    return any(low < box.center < high and box.shared_time(lower) > 0 for box, _ in parts)


def _is_line(box: Box) -> bool:
    """Whether the band is about as narrow as its time lets a spectrogram show."""
    return box.width * box.length < 100


def _take_turns(samples: NDArray, one: Box, other: Box) -> bool:
    """Whether power in one band means none in the other, as with the tones of FSK."""
    width = max(one.width, other.width)
    start, stop = max(one.start, other.start), min(one.stop, other.stop)
    length = min(stop - start, 2000 / width)
    piece = samples[int((start + stop - length) / 2) :][: int(length)]
    powers = [power(baseband(piece, box.low, box.high, 2 * width)[0]) for box in (one, other)]
    count = min(map(len, powers))
    if count < 32:
        return False
    # Changes over a few symbols leave out fades, and their signs leave out spikes.
    a, b = (np.sign(p[8:count] - p[: count - 8]) for p in powers)
    return bool((a * b).mean() < -max(0.15, 5 / math.sqrt(length * width)))
