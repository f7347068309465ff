"""Whether two levels of magnitude are on-off keying, and not another signal's envelope."""

import math

import numpy as np
from numpy.typing import NDArray

from ..._fft import power
from ..clock import is_data, multiple_of
from ..linear.spectrum import Spectrum
from .levels import OPEN_SNR, Levels

_MOST_ALIKE = 0.15
"""Neighbours that correlate by more than this are parts of one symbol."""
_LEAST_KEYED = 0.8
"""Between pulses the power falls by this share of theirs. In FSK it moves to another tone."""
_COHERENT = 0.5
"""The mean turn between two pulses of one carrier is longer than this from 0 dB up."""


def keyed_power(
    samples: NDArray, spectrum: Spectrum, times: NDArray, symbols: NDArray, levels: Levels
) -> float:
    """The least power that is keyed, or 0 unless this is data and the whole signal goes off."""
    on = levels.on > 0.5
    rough = levels.snr < OPEN_SNR
    if not is_data(on[levels.used].astype(np.float32), rough) or multiple_of(on) != 1:
        return 0
    if not _is_carrier(symbols, on, rough):
        return 0
    # Noise hides a multiple of the rate from that test, but leaves neighbours alike.
    alike = np.corrcoef(levels.on[1:], levels.on[:-1])[0, 1]
    if rough and alike > _MOST_ALIKE + 3 / math.sqrt(len(on)):
        return 0
    # From one symbol to the next, since BPSK is off for a moment at each change of sign.
    starts = np.rint(times * len(spectrum.bins)).astype(np.intp)
    x, counts = samples / np.float32(spectrum.scale), np.diff(starts)
    means, powers = (np.add.reduceat(v, starts)[:-1] / counts for v in (x, power(x)))
    on = on[:-1] | on[1:]
    if on.all():
        return 0
    powers -= 2 * (means * means[~on].mean().conjugate()).real  # About the receiver's DC.
    drop = float(powers[on].mean() - powers[~on].mean())
    error = 3 * float(powers[~on].std()) / math.sqrt(on.mean() * np.count_nonzero(~on))
    share = float(on[levels.used[:-1]].sum() / levels.used.sum())
    pulses = levels.share * (levels.amplitude**2 - levels.leak)
    keyed = drop > error and (drop + error) * share > _LEAST_KEYED * pulses
    return (drop - error) * share if keyed else 0


def _is_carrier(symbols: NDArray, on: NDArray, rough: bool) -> bool:
    """Whether the pulses are a carrier's, and not noise or the stretches between BPSK's zeros."""

    def turn(lag: int, chosen: NDArray) -> complex:
        products = (symbols[lag:] * symbols[:-lag].conj())[chosen]
        return complex(products.sum() / (abs(products).sum() + 1e-30))

    along = turn(1, on[1:] & on[:-1])
    if abs(along) < _COHERENT:
        return not rough  # Clear levels need no phase, which a sender may draw for each symbol.
    across = turn(2, on[2:] & ~on[1:-1] & on[:-2])
    return (across * (along.conjugate() / abs(along)) ** 2).real > -_COHERENT
