"""Ready-made signals, as symbols or as shaped pulses, for benchmarks and examples."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ._alphabet import Alphabet
from ._checks import MAX_SAMPLES, require_count, require_within
from .channels import AWGN, CarrierOffset, Channel, Drawn, span

__all__ = ["PulseShaping", "discriminator_audio", "fsk_waveform", "symbols", "waveform"]

_FINE = 32
"""Steps per symbol in the phase of FSK."""


@dataclass(frozen=True)
class PulseShaping(Channel):
    """Symbols to root-raised-cosine pulses of the same power, at any `samples_per_symbol`.

    Each row is taken as one period, so no pulse is cut short. The first symbol peaks `delay`
    symbols after the first sample; a pair (low, high) or "any" draws that for each row.
    """

    samples_per_symbol: float
    rolloff: float = 0.35
    delay: Drawn = 0.0

    def __post_init__(self) -> None:
        require_within("samples_per_symbol", self.samples_per_symbol, 1)
        require_within("rolloff", self.rolloff, 0, 1)
        span("delay", self.delay)

    def apply(self, x: NDArray, rng: Generator) -> NDArray:
        from scipy.signal import zoom_fft

        n = x.shape[-1]
        count = round(n * self.samples_per_symbol)
        require_within("the number of shaped samples", count, 1, MAX_SAMPLES)
        last = math.ceil(n * (1 + self.rolloff) / 2)
        lines = np.arange(-last, last + 1)
        # A roll-off narrower than the lines' spacing is a brick wall.
        edge = (abs(lines) - n / 2) / max(self.rolloff * n, 1)
        pulse = np.cos(np.pi / 2 * np.clip(edge + 0.5, 0, 1))
        delay = rng.uniform(*span("delay", self.delay, 0.5), (*x.shape[:-1], 1))
        series = np.fft.fft(x)[..., lines % n] / n * pulse * np.exp(-2j * np.pi * lines * delay / n)
        # The Fourier series is summed at steps that need not divide its period.
        step = 1 / (n * self.samples_per_symbol)
        summed = zoom_fft(series, [0, -count * step], count, fs=1)
        return summed * np.exp(-2j * np.pi * last * step * np.arange(count))


def symbols(
    constellation: Any, snr_db: float, shape: Any, *, offset: Drawn = 0.0, seed: Any = None
) -> NDArray[np.complex64]:
    """Unit-power symbols at an Es/N0 of `snr_db`, at any phase and `offset` cycles per symbol."""
    rng = np.random.default_rng(seed)
    channel = CarrierOffset(offset, "any") | AWGN(snr_db)
    return channel(rng.choice(Alphabet.of(constellation).points, shape), rng).astype(np.complex64)


def waveform(
    constellation: Any,
    snr_db: float,
    count: int,
    samples_per_symbol: float,
    *,
    rolloff: float = 0.35,
    offset: float = 0.0,
    pulse: str = "rrc",
    stagger: float = 0.5,
    seed: Any = None,
) -> NDArray[np.complex64]:
    """`count` symbols as unit-power pulses at an Es/N0 of `snr_db`, at any phase and timing.

    `offset` is the carrier's, in cycles per symbol. `pulse` is "rrc" or "square". The constellation
    may also be "pi/4-qpsk", "pi/2-bpsk", or "oqpsk", whose Q is `stagger` symbols late.
    """
    require_count("count", count, 1)
    if pulse not in ("rrc", "square"):
        raise ValueError(f"pulse must be rrc or square, not {pulse!r}")
    rng = np.random.default_rng(seed)
    points = Alphabet.of(constellation).points
    sent, delay = rng.choice(points, count), rng.uniform(-0.5, 0.5)
    name = constellation.lower() if isinstance(constellation, str) else ""
    if name.startswith("pi/"):
        sent = sent * np.exp(1j * np.pi / len(points) * np.arange(count))

    def shaped(values: NDArray, delay: float) -> NDArray:
        if pulse == "rrc":
            return PulseShaping(samples_per_symbol, rolloff, delay)(values, rng)
        times = np.arange(round(count * samples_per_symbol)) / samples_per_symbol - delay
        return values.take(np.rint(times).astype(int), mode="wrap")

    if name == "oqpsk":
        clean = shaped(sent.real, delay) + 1j * shaped(sent.imag, delay + stagger)
    else:
        clean = shaped(sent, delay)
    noise = AWGN(snr_db - 10 * math.log10(samples_per_symbol))
    channel = CarrierOffset(offset / samples_per_symbol, "any") | noise
    return channel(clean, rng).astype(np.complex64)


def _levels(levels: int) -> NDArray:
    if levels not in (2, 4):
        raise ValueError(f"levels must be 2 or 4, not {levels}")
    return 2.0 * np.arange(levels) - (levels - 1)


def fsk_waveform(
    index: float,
    snr_db: float,
    count: int,
    samples_per_symbol: float,
    *,
    bt: float | None = None,
    levels: int = 2,
    offset: float = 0.0,
    seed: Any = None,
) -> NDArray[np.complex64]:
    """`count` symbols of unit-power FSK at an Es/N0 of `snr_db`, at any phase and timing.

    Neighbouring tones are `index` symbol rates apart, so MSK has 0.5. `bt` is the bandwidth of a
    Gaussian filter in symbol rates, and `offset` is the carrier's, in cycles per symbol.
    """
    from scipy.ndimage import gaussian_filter1d

    require_count("count", count, 1)
    rng = np.random.default_rng(seed)
    tones = np.repeat(rng.choice(_levels(levels), count + 1), _FINE)
    if bt is not None:
        tones = gaussian_filter1d(tones, _FINE * math.sqrt(math.log(2)) / (2 * np.pi * bt))
    phase = np.pi * index / _FINE * np.r_[0, np.cumsum(tones)]
    times = rng.uniform() + np.arange(int(count * samples_per_symbol)) / samples_per_symbol
    clean = np.exp(1j * np.interp(times * _FINE, np.arange(len(phase)), phase))
    channel = CarrierOffset(offset / samples_per_symbol, "any") | AWGN(
        snr_db - 10 * math.log10(samples_per_symbol)
    )
    return channel(clean, rng).astype(np.complex64)


def discriminator_audio(
    snr_db: float,
    count: int,
    samples_per_symbol: float,
    *,
    levels: int = 2,
    idle: int = 500,
    seed: Any = None,
) -> NDArray[np.float32]:
    """A burst of `count` symbols whose eye has an SNR of `snr_db` after the best filter.

    As from an FM discriminator, far louder noise lasts for `idle` symbols on each side.
    """
    require_count("count", count, 1)
    rng, points = np.random.default_rng(seed), _levels(levels)
    # The real part has half of the noise, and so half of the Es/N0 gives this eye.
    es_n0_db = snr_db - 10 * math.log10(2 * samples_per_symbol)
    channel = PulseShaping(samples_per_symbol, 0.5, "any") | AWGN(es_n0_db)
    burst = channel(rng.choice(points / points.std(), count).astype(complex), rng).real
    before, after = rng.normal(0, 4 * burst.std(), (2, round(idle * samples_per_symbol)))
    return np.concatenate([before, burst, after]).astype(np.float32)
