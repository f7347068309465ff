"""BPSK as small satellites send it: on a carrier that wanders, and often not scrambled.

The square of BPSK is a bare carrier, whatever the data. So it shows the carrier's path over far
fewer symbols than the estimator needs, and the data's signs can be drawn afresh.
"""

import numpy as np
from numpy.typing import NDArray

from ..._fft import power, spectrum_of

_BLOCK = 32
"""Symbols per look at the carrier's frequency."""
_SMOOTH = 49
"""Symbols over which its phase is a parabola. The fit takes in 0.1 dB of the noise."""
_COHERENT = 0.4
"""Neighbouring squares of BPSK are this alike from 4 dB up, and those of other signals are not."""
_FEWEST_CHANGES = 0.08
"""With fewer changes of sign than this share, or fewer repeats, it may be a tone or FSK."""


def steadied(symbols: NDArray[np.complex64]) -> NDArray[np.complex64] | None:
    """BPSK symbols on a steady carrier and with random signs, or None if they are not BPSK."""
    if len(symbols) < 4 * _BLOCK:
        return None
    squares = np.square(symbols / np.sqrt(power(symbols).mean() + 1e-30))
    squares /= np.sqrt(abs(squares)) + 1e-9  # Back to the symbols' own amplitude.
    turn = np.vdot(squares[:-1], squares[1:]) / len(squares)
    if abs(turn) < _COHERENT:
        return None
    from scipy.signal import savgol_filter

    time = np.arange(len(squares))
    squares = squares * np.exp(-1j * np.angle(turn) * time)
    blocks = squares[: len(squares) // _BLOCK * _BLOCK].reshape(-1, _BLOCK)
    peaks = power(spectrum_of(blocks, 16 * _BLOCK)).argmax(axis=1) / (16 * _BLOCK)
    rates = 2 * np.pi * ((peaks + 0.5) % 1 - 0.5)
    rates = np.median([np.r_[rates[0], rates[:-1]], rates, np.r_[rates[1:], rates[-1]]], axis=0)
    coarse = np.cumsum(np.interp(time, (np.arange(len(rates)) + 0.5) * _BLOCK, rates))
    rest = np.convolve(squares * np.exp(-1j * coarse), np.hanning(_BLOCK // 2 + 1), "same")
    wander = savgol_filter(coarse + np.unwrap(np.angle(rest)), _SMOOTH, 2) / 2

    signs = (symbols * np.exp(-1j * (wander + np.angle(turn) / 2 * time))).real > 0
    if not _FEWEST_CHANGES < np.mean(signs[1:] != signs[:-1]) < 1 - _FEWEST_CHANGES:
        return None
    wander -= wander[0] + (wander[-1] - wander[0]) * time / time[-1]  # The mean frequency stays.
    flips = np.random.default_rng(0).choice([-1, 1], len(symbols))
    return (symbols * np.exp(-1j * wander) * flips).astype(np.complex64)
