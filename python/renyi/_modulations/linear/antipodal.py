"""BPSK as small satellites send it: on a carrier that wanders, and often not scrambled.

The estimator fits one frequency and one drift to a window, and a slow wander about them. A carrier
that strays further is fitted a short stretch at a time. The sign of BPSK is then unknown in each
stretch, which does no harm, as the data's signs are drawn afresh.
"""

import numpy as np
from numpy.typing import NDArray

from ..._fft import phasor, power
from ..._snr.fit import SymbolFitter

_STRETCH = 128
"""Symbols per fit, whose carrier takes in 0.05 dB of the noise."""
_COHERENT = 0.4
"""Neighbouring squares of BPSK are this alike from 4 dB up, and those of other signals are not."""
_FEWEST_CHANGES = 0.08
"""With fewer changes of sign than this share, or fewer repeats, it may be a tone or FSK."""


def steadied(symbols: NDArray[np.complex64]) -> NDArray[np.complex64] | None:
    """BPSK symbols on a steady carrier and with random signs, or None if they are not BPSK."""
    if len(symbols) < _STRETCH:
        return None
    squares = np.square(symbols / np.sqrt(power(symbols).mean() + 1e-30))
    squares /= np.sqrt(abs(squares)) + 1e-9  # Back to the symbols' own amplitude.
    turns = np.add.reduceat(squares[1:] * squares[:-1].conj(), range(0, len(squares) - 1, _STRETCH))
    if abs(turns).sum() < _COHERENT * len(squares):
        return None
    flips = np.random.default_rng(0).choice([-1, 1], len(symbols)).astype(np.float32)
    fitter = SymbolFitter("bpsk")
    fits = [fitter(part) for part in np.array_split(symbols * flips, len(symbols) // _STRETCH)]
    carrier = np.concatenate([fit.gain for fit in fits])
    still = symbols * np.exp(-1j * np.angle(np.nan_to_num(carrier)))
    if not _FEWEST_CHANGES < np.mean(np.diff(still.real > 0)) < 1 - _FEWEST_CHANGES:
        return None
    # The mean frequency stays.
    turn = np.nansum(np.exp(4j * np.pi * np.array([fit.result.frequency_offset for fit in fits])))
    return still * flips * phasor(np.angle(turn) / (4 * np.pi) * np.arange(len(symbols)))
