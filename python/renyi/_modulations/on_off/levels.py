"""The magnitudes of on-off symbols: a Rayleigh law where they are off, and a Rice law where on."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._fft import power
from ..._snr.fields import Cause, Status
from ..._snr.fit import SymbolFit
from ..._snr.result import changed
from ..._units import DB
from ..result import FrontCause, WaveformResult, at_snr, unread

_ROUNDS = 30
_SETTLED = 2e-3
"""A relative change of the noise that ends the fit: 0.01 dB."""
_IDLE = 32
"""So many symbols in a row that are off are idle time, and no data."""
_IMPULSE = 5
"""A magnitude this many times the noise's RMS above twice the pulses' is set aside."""
_BIMODAL = 12
"""The log-likelihood by which two levels must beat noise alone."""
_RAREST = 0.1
"""The least share of either level."""
OPEN_SNR = 16.0
"""From 12 dB up the levels stand apart, and no constellation passes for them..."""
_MOST_WHILE_CLOSED = 0.62
"""...but below, the magnitudes of PSK and QAM fit more symbols on than this share..."""
_LEAST_SNR = 2.0
"""...and under 3 dB, any share."""
_LEAKY_SNR = 6.0
"""Below 8 dB, too many pulses pass for off symbols to show a leak."""
_CROWDED = 0.03
"""The share of symbols that may lie halfway up beyond those that the noise puts there."""


def off_level(values: NDArray[np.complex64], start: complex) -> np.complex64:
    """The receiver's DC: the mean of the values that are nearest to it."""
    level = np.complex64(start)
    for _ in range(3):
        sizes = abs(values - level)
        level = values[sizes <= max(sizes.mean(), sizes.min())].mean()
    return level


class Levels(NamedTuple):
    amplitude: float
    noise: float
    share: float
    """Of the symbols that are on."""
    std_db: float
    on: NDArray[np.float32]
    """The chance that each symbol is on."""
    aligned: NDArray[np.float32]
    """The mean cosine between each symbol and its pulse, if it is on."""
    used: NDArray[np.bool_]
    fits: bool
    """Whether the magnitudes have these two levels and no others."""
    leak: float
    """The power of the carrier that is left while it is off."""
    off_noise: float
    """The noise while it is off, which the pulses' own distortion has no part in."""

    @property
    def signal(self) -> float:
        """The mean over symbols that are on and off."""
        return self.share * self.amplitude**2 + (1 - self.share) * self.leak

    @property
    def snr(self) -> float:
        return self.signal / self.noise if self.fits else 0.0

    def result(self, unit: float = 1) -> WaveformResult:
        """The reading, where the symbols' unit has this power."""
        if not self.fits:
            return unread(Status.NO_SIGNAL, FrontCause.NO_SIGNAL)
        result = changed(
            unread(Status.OK, Cause.NONE),
            constellation="ook",
            signal_power=self.signal * unit,
            rejected_fraction=1 - float(self.used.mean()),
            pvalue=0.0,
        )
        return at_snr(result, DB * math.log(self.snr), self.std_db)


def levels_of(symbols: NDArray[np.complex64]) -> Levels:
    """The maximum of the likelihood, by expectation and maximisation."""
    from scipy.ndimage import binary_opening
    from scipy.special import i0e, i1e

    sizes = abs(symbols)
    amplitude = float(np.quantile(sizes, 0.95)) + 1e-15
    for _ in range(3):
        high = sizes > amplitude / 2
        amplitude = float(np.median(sizes[high])) if high.any() else amplitude
    noise = (
        float(np.square(np.minimum(sizes, amplitude) - amplitude * high).mean())
        + 1e-6 * amplitude**2
    )
    used = ~binary_opening(~high, np.ones(_IDLE, bool))
    used &= sizes < 2 * amplitude + _IMPULSE * math.sqrt(noise)
    weight, share = used.astype(np.float32) / np.float32(max(used.sum(), 1)), 0.5
    for _ in range(_ROUNDS):
        t = sizes * np.float32(2 * amplitude / noise)
        bessel = i0e(t)
        odds = t + np.log(bessel) + np.float32(math.log(share / (1 - share)) - amplitude**2 / noise)
        on, aligned = (1 + np.tanh(odds / 2)) / 2, i1e(t) / bessel
        share = min(max(float(weight @ on), 1e-3), 1 - 1e-3)
        along = sizes * aligned
        amplitude = float(weight @ (on * along)) / share + 1e-15
        errors = (1 - on) * sizes**2 + on * (
            (sizes - amplitude) ** 2 + 2 * amplitude * (sizes - along)
        )
        old, noise = noise, max(float(weight @ errors), 1e-6 * amplitude**2)
        if abs(noise / old - 1) < _SETTLED:
            break

    # The scores of the logs of the pulses' power, the noise and the share.
    scores = np.array(
        [
            on * (along - amplitude) * (amplitude / noise),
            errors / noise - 1,
            (on - share) / (1 - share),
        ]
    )[:, used].astype(float)
    slope = np.array([1, -1, 1])
    variance = slope @ np.linalg.solve(scores @ scores.T + 1e-6 * np.eye(3), slope)
    total = float(weight @ sizes**2) + 1e-30
    gain = (
        weight @ (np.logaddexp(0, odds) - sizes**2 / noise)
        + math.log((1 - share) * total / noise)
        + 1
    )
    snr = share * amplitude**2 / noise
    fits = (
        gain * used.sum() > _BIMODAL
        and _RAREST < share < (1 - _RAREST if snr > OPEN_SNR else _MOST_WHILE_CLOSED)
        and snr > _LEAST_SNR
        and _is_open(sizes[used] / amplitude, noise / amplitude**2, share)
    )
    off = (on < 0.5) & used
    leak = _leak_in(symbols, off) if fits and snr > _LEAKY_SNR else 0.0
    off_noise = float(np.square(sizes[off]).mean()) - leak if fits and off.any() else noise
    # The fit took the leak for noise, and supposed as much across the pulses' phase.
    noise = max(noise - leak * (1 - share) / (1 - share / 2), min(noise, off_noise))
    std_db = DB * math.sqrt(variance)
    off_noise = max(off_noise, 1e-6 * amplitude**2)
    return Levels(
        amplitude,
        max(noise, 1e-6 * amplitude**2),
        share,
        std_db,
        on,
        aligned,
        used,
        fits,
        leak,
        off_noise,
    )


def _leak_in(symbols: NDArray[np.complex64], off: NDArray[np.bool_]) -> float:
    """The power that neighbouring off symbols share, where that is more than chance."""
    products = (symbols[1:] * symbols[:-1].conj())[off[1:] & off[:-1]]
    shared = abs(complex(products.sum()))
    return shared / len(products) if shared**2 > _BIMODAL * power(products).sum() else 0.0


def _is_open(sizes: NDArray, noise: float, share: float) -> bool:
    """Whether no more magnitudes lie between the levels, or near their top, than noise explains."""
    from scipy.special import chndtr

    edges = 2 * np.array([0.25, 0.7]) ** 2 / noise
    below = (1 - share) * -np.expm1(-edges / 2) + share * chndtr(edges, 2, min(2 / noise, 1e4))
    expected = float(below[1] - below[0]) if noise > 1e-3 else 0.0
    seen = float(np.mean((sizes > 0.25) & (sizes < 0.7)))
    return seen < 1.15 * expected + _CROWDED + 3 * math.sqrt(expected / len(sizes))


def fit_of(symbols: NDArray[np.complex64]) -> SymbolFit:
    """The levels as the equaliser takes them, with each symbol's own phase as the carrier."""
    levels = levels_of(symbols)
    unit = math.sqrt(levels.signal)
    gain = symbols * (np.float32(unit) / np.sqrt(power(symbols) + np.float32(1e-30)))
    sizes = np.where(levels.used, abs(symbols) / np.float32(unit), np.nan).astype(np.complex64)
    residuals = sizes - levels.on * levels.aligned * np.float32(levels.amplitude / unit)
    result = levels.result()
    return SymbolFit(result, sizes, residuals, gain, np.zeros_like(gain), {}, result.snr_db, {})
