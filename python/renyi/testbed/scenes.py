"""Captures with several bursts and carriers over a receiver's floor, and the truth about each."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import fft, ndimage

from .._constellations import constellation
from .channels import gaussian

__all__ = ["Emitter", "Scene", "SceneScore", "random_scene", "receiver_noise"]


def _psk(rng: Generator, length: int, width: float) -> NDArray:
    rolloff = rng.choice([0.2, 0.35, 0.5])
    size = fft.next_fast_len(length)
    count = round(size * width / (1 + rolloff))
    symbols = fft.fft(rng.choice(constellation(rng.choice(["bpsk", "qpsk", "8psk"])), count))
    bins = np.rint(fft.fftfreq(size) * size).astype(int)
    inside = np.clip((0.5 + rolloff / 2 - abs(bins) / count) / rolloff, 0, 1)
    return fft.ifft(symbols[bins % count] * np.sin(np.pi / 2 * inside))[:length]


def _gfsk(rng: Generator, length: int, width: float) -> NDArray:
    index = rng.choice([0.32, 0.5, 1.0])
    rate = width / (0.7 + index)
    tones = rng.choice([-1.0, 1.0], int(length * rate) + 1)
    fine = ndimage.gaussian_filter1d(np.repeat(tones, 16), 16 * math.sqrt(math.log(2)) / np.pi)
    phase = np.interp(np.arange(length) * rate * 16, np.arange(len(fine)), np.cumsum(fine) / 16)
    return np.exp(1j * np.pi * index * phase)


def _ofdm(rng: Generator, length: int, width: float) -> NDArray:
    """52 subcarriers about an unused one, with a cyclic prefix and no filter."""
    size = round(53 / width)
    bins = np.zeros((length // size + 1, size), complex)
    bins[:, np.r_[-26:0, 1:27]] = rng.choice(constellation("qpsk"), (len(bins), 52))
    symbols = fft.ifft(bins)
    return np.hstack([symbols[:, -size // 4 :], symbols]).ravel()[:length]


def _chirps(rng: Generator, length: int, width: float) -> NDArray:
    chips = 2 ** rng.integers(5, 9)
    sweep = np.arange(length) * width / chips % 1
    return np.exp(2j * np.pi * np.cumsum(width * (sweep - 0.5)))


_SOURCES: dict[str, Callable[[Generator, int, float], NDArray]] = {
    "psk": _psk,
    "gfsk": _gfsk,
    "ofdm": _ofdm,
    "chirps": _chirps,
}


class Emitter(NamedTuple):
    """One signal. Times are in samples, and frequencies in cycles per sample."""

    kind: str
    """ "psk", "gfsk", "ofdm" or "chirps"."""
    start: int
    stop: int
    center: float
    bandwidth: float
    cn0_dbhz: float
    """At a sample rate of 1 Hz."""


class SceneScore(NamedTuple):
    errors_db: list[float]
    """The error in C/N0 of each emitter that was found as exactly one signal."""
    stds_db: list[float]
    """The standard errors that came with them."""
    missed: int
    """Emitters that gave no signal, gave several, or shared one."""
    extra: int
    """Signals where there is no emitter."""


@dataclass(frozen=True)
class Scene:
    samples: NDArray[np.complex64]
    emitters: list[Emitter]

    def score(self, signals: Sequence[Any]) -> SceneScore:
        """How well the result of `renyi.survey(samples, 1)` matches the emitters."""
        inside = np.array([[_lies_in(s, e) for s in signals] for e in self.emitters], bool)
        errors, stds = [], []
        for emitter, row in zip(self.emitters, inside, strict=True):
            if row.sum() == 1 and inside[:, row.argmax()].sum() == 1:
                errors.append(signals[row.argmax()].cn0_dbhz - emitter.cn0_dbhz)
                stds.append(signals[row.argmax()].cn0_std_db)
        extra = int((~inside.any(axis=0)).sum())
        return SceneScore(errors, stds, len(self.emitters) - len(errors), extra)


def _lies_in(signal: Any, emitter: Emitter) -> bool:
    time = min(signal.stop, emitter.stop) - max(signal.start, emitter.start)
    shorter = min(signal.stop - signal.start, emitter.stop - emitter.start)
    apart = abs(signal.center - emitter.center)
    return time > shorter / 2 and apart < max(signal.bandwidth, emitter.bandwidth) / 2


def _floor_db(frequency: Any, tilt_db: float, edge_db: float) -> Any:
    edge = np.clip((abs(frequency) - 0.42) / 0.08, 0, 1)
    return tilt_db * frequency - edge_db * np.sin(np.pi / 2 * edge) ** 2


def receiver_noise(
    rng: Generator, length: int, tilt_db: float = 4.0, edge_db: float = 25.0
) -> NDArray[np.complex64]:
    """Noise of unit density at 0 Hz that tilts across the band, and falls away beyond ±0.42."""
    shape = 10 ** (_floor_db(fft.fftfreq(length), tilt_db, edge_db) / 20)
    return fft.ifft(gaussian(rng, (length,)) * shape, norm="ortho").astype(np.complex64)


def random_scene(
    rng: Generator,
    length: int = 2**19,
    count: int = 10,
    snr_db: tuple[float, float] = (4, 25),
    guard: float = 0.25,
) -> Scene:
    """`count` emitters of random kind, width and in-band SNR, over `receiver_noise`.

    About a quarter stay on. A burst lasts from 600 reciprocal bandwidths. Neighbours are apart by
    `guard` times the wider one's bandwidth, or by 100 reciprocal bandwidths in time.
    """
    tilt_db, edge_db = rng.uniform(-8, 8), rng.uniform(10, 50)
    samples = receiver_noise(rng, length, tilt_db, edge_db)
    emitters: list[Emitter] = []
    for _ in range(1000 * count):
        width = math.exp(rng.uniform(math.log(max(0.004, 1200 / length)), math.log(0.15)))
        center = rng.uniform(-0.4 + width / 2, 0.4 - width / 2)
        duration = min(round(600 / width * 10 ** rng.uniform(0, 1)), length // 2)
        duration = length if rng.uniform() < 0.3 else duration
        start = int(rng.integers(length - duration + 1))
        noise_db = _floor_db(center, tilt_db, edge_db)
        cn0 = rng.uniform(*snr_db) + 10 * math.log10(width)
        new = Emitter(rng.choice(list(_SOURCES)), start, start + duration, center, width, cn0)
        if any(_collide(new, other, guard) for other in emitters):
            continue
        x = _SOURCES[new.kind](rng, duration, width)
        x *= 10 ** ((cn0 + noise_db) / 20) / np.sqrt(np.mean(abs(x) ** 2))
        samples[start : new.stop] += x * np.exp(2j * np.pi * center * np.arange(duration))
        emitters.append(new)
        if len(emitters) == count:
            return Scene(samples, sorted(emitters, key=lambda emitter: emitter.start))
    raise ValueError(f"{count} emitters do not fit into {length} samples")


def _collide(one: Emitter, other: Emitter, guard: float) -> bool:
    narrow, wide = sorted((one.bandwidth, other.bandwidth))
    gap = max(one.start, other.start) - min(one.stop, other.stop)
    return (
        gap < 100 / narrow and abs(one.center - other.center) < (narrow + wide) / 2 + guard * wide
    )
