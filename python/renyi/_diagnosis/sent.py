"""The symbols that were sent, as well as they are known, and the paths by which they came."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._equaliser import Symbols, doubt_of
from .._fft import power
from .alphabet import Alphabet
from .decisions import Decisions
from .regression import Echoes
from .share import typical

SPAN = 32
"""The furthest echo, in symbols."""
_SYMBOLS_PER_TAP = 16
_WHOLE = 0.998
"""With this share of the samples used, one step of least squares comes close enough."""
_FEWEST = 32
_MISSED = 0.015
"""The share of the error that the draw may hide..."""
_DOUBTFUL = 0.3
"""...which it can only where the decisions follow this share."""


class Sent(NamedTuple):
    symbols: Symbols
    """0 where unknown."""
    known: NDArray[np.bool_]
    doubt: float
    """The variance that the decisions leave them."""
    gain: Symbols
    """With the carrier, at unit mean power."""
    leak: Symbols
    """The part of the DC that changes, as the transmitter's does with the carrier."""
    equalised: Symbols
    given: Symbols | None
    """The user's symbols at unit power, also where the fit set them aside."""

    def delayed(self, lag: int) -> "Sent":
        """The carrier turns steadily, so the channel's taps take up its delay."""
        known = np.roll(self.known, lag)
        known[slice(lag) if lag > 0 else slice(lag, None)] = False
        symbols, equalised = np.roll(self.symbols, lag) * known, np.roll(self.equalised, lag)
        given = None if self.given is None else np.roll(self.given, lag)
        return self._replace(symbols=symbols, known=known, equalised=equalised, given=given)


def sent_of(
    decisions: Decisions, alphabet: Alphabet | None, reference: Symbols | None
) -> Sent | None:
    """None if no carrier shows or the points have merged."""
    fit = decisions.fit
    symbols = means = fit.symbols - fit.residuals
    known, doubt = ~np.isnan(means.real), 0.0
    if decisions.blanked is not None:
        known &= ~decisions.blanked
    if np.count_nonzero(known) < _FEWEST:
        return None
    means[~known] = 0
    if reference is not None:
        reference = reference * np.float32(power(reference).mean() ** -0.5)
    elif alphabet is not None:
        symbols = alphabet.drawn(means, np.random.default_rng(0)) * known
        doubt = float(power(symbols - means).sum()) / max(np.count_nonzero(known), 1)
        # A draw among the nearest points misses what doubt there is beyond them.
        error = 10 ** (-fit.result.snr_db / 10)
        allowed = (_MISSED + 1 / math.sqrt(len(means))) * error
        if doubt > _DOUBTFUL * error and doubt_of(fit) - doubt > allowed:
            return None
    gain = fit.gain * np.float32(fit.result.signal_power**-0.5)
    leak = (fit.dc - fit.dc[0]) * np.float32(1 / math.sqrt(fit.result.signal_power))
    return Sent(symbols, known, doubt, gain, leak, fit.symbols, reference)


class Paths(NamedTuple):
    sent: Sent
    """In step with the strongest path."""
    echoes: Echoes
    output: Symbols
    used: NDArray[np.bool_]
    """Where no unknown symbol has a say in that output."""


def paths_of(x: Symbols, sent: Sent) -> Paths:
    span = min(SPAN, len(x) // _SYMBOLS_PER_TAP // 2)
    for again in (True, False):
        echoes = Echoes(sent.gain * sent.symbols, span)
        output = echoes.improve(x * sent.known)
        lag = int(abs(echoes.taps).argmax()) - span
        if not (lag and again):
            break
        sent = sent.delayed(lag)
    unknown, used = np.pad(~sent.known, span, constant_values=True), sent.known.copy()
    left = typical(power(x - output), sent.known)
    for tap in np.flatnonzero(power(echoes.taps) > left / 4):
        used &= ~unknown[2 * span - tap :][: len(x)]
    if np.count_nonzero(used) < np.count_nonzero(sent.known) / 2:
        used = sent.known
    if np.count_nonzero(used) < _WHOLE * len(x):
        output = output + echoes.improve((x - output) * used)
    return Paths(sent, echoes, output, used)
