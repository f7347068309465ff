"""Which symbols were sent, on what carrier: the core's fit, behind the equaliser if need be."""

import math
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._constellations import Weighted, constellation, weighted
from .._equaliser import (
    SYMBOLS_PER_TAP,
    Equalised,
    Equaliser,
    Fitter,
    Stream,
    Symbols,
    filtered,
    is_coloured,
    is_open,
)
from .._fft import power
from .._snr.fields import Cause, Impairment
from .._snr.fit import SymbolFit, SymbolFitter, fit_known
from .._snr.result import READINGS
from .._windows import keep_freed_memory
from .alphabet import Alphabet
from .share import typical

_SPAN = 20
"""Of the equaliser's taps, each way."""
SHORT = 21
"""The taps of a usual equaliser."""
_IMPULSE = 13
"""A sample with this many times the median power is kept from the equaliser, lest it smear."""
_SKEW = 25.0
"""The error's likeness to the delayed conjugate samples that noise passes once in a billion."""
_SETTLED_DB = 0.2
"""The last window's taps will do if they read within this of what they read there."""
_HOPELESS = (Cause.TOO_SHORT, Cause.NOT_FINITE, Cause.SILENCE)
_MOST_KNOWN_POINTS = 1024


class Decisions(NamedTuple):
    fit: SymbolFit
    """Of the samples, or of the equaliser's output."""
    equalised_db: float = math.nan
    """NaN if no equaliser was needed."""
    short_db: float = math.nan
    """The same with `SHORT` taps."""
    skewed: bool = False
    """Whether the equaliser also took the conjugate samples."""
    blanked: NDArray[np.bool_] | None = None
    closed: bool = False
    """Whether the fit takes for noise some ISI that the equaliser could not undo."""


@lru_cache(maxsize=16)
def _named(name: str) -> Alphabet:
    return Alphabet(constellation(name))


class Decider:
    """Takes window after window, and starts each from the last one's equaliser."""

    def __init__(self, given: Any) -> None:
        keep_freed_memory()
        self._fitter = SymbolFitter(given)
        listed = weighted(given)
        self._own = (
            Alphabet(listed.points, listed.probabilities) if isinstance(listed, Weighted) else None
        )
        self._last: tuple[Equalised, int, bool, float] | None = None

    def alphabet(self, name: str, reference: Symbols | None) -> Alphabet | None:
        """The points behind a reading. Known symbols have their own, if they are few enough."""
        if reference is None:
            return self._own or _named(name)
        points, counts = np.unique(reference.round(4), return_counts=True)
        return (
            Alphabet(points, counts)
            if 1 < len(points) <= min(_MOST_KNOWN_POINTS, len(reference) / 2)
            else None
        )

    def __call__(self, x: Symbols, reference: Symbols | None) -> Decisions:
        fitter: Fitter = self._fitter if reference is None else partial(fit_known, sent=reference)
        last, self._last = self._last, None
        if last is not None:
            old, span, skewed, loss_db = last
            clean, blanked = _blanked(x)
            fit = fitter(filtered(_streams(clean, span, skewed), old.taps))
            # What ISI the equaliser left in its own window, it may leave in this one.
            new = (
                Impairment.ISI in fit.result.impairments
                and Impairment.ISI not in old.fit.result.impairments
            )
            if not new and fit.result.snr_db > old.snr_db - _SETTLED_DB:
                self._last = last
                return Decisions(
                    fit, fit.result.snr_db, fit.result.snr_db - loss_db, skewed, blanked
                )
        plain = fitter(x)
        if plain.result.cause in _HOPELESS or (
            is_open(plain)
            and Impairment.ISI not in plain.result.impairments
            and not _is_skewed(x, plain)
        ):
            return Decisions(plain)
        if reference is not None and plain.result.status not in READINGS:
            return Decisions(plain)
        clean, blanked = _blanked(x)
        span = min(_SPAN, len(x) // SYMBOLS_PER_TAP // 4)
        equaliser = Equaliser(_streams(clean, span, False), fitter)
        found = (
            equaliser.best(None if blanked.any() else plain)
            if reference is None
            else equaliser.toward(_carried(plain, reference))
        )
        skewed = found is not None and _is_skewed(clean, found.fit)
        if found is not None and skewed:
            both = Equaliser(_streams(clean, span, True), fitter).toward(found.symbols)
            skewed = both is not None and both.snr_db > found.snr_db
            found = both if skewed else found
        if found is None and plain.result.status in READINGS and not is_open(plain):
            return Decisions(plain, closed=is_coloured(clean))
        # Among merged points a filter can seem to gain by chance, so there the ISI must show too.
        if found is None or not (is_open(found.fit) or is_coloured(clean)):
            return Decisions(plain)
        if not is_open(found.fit) and found.snr_db < plain.result.snr_db + _SETTLED_DB:
            return Decisions(plain)
        short_db = found.snr_db if skewed else equaliser.shortened_db(found, SHORT)
        same = is_open(plain) and plain.result.constellation == found.fit.result.constellation
        if (
            same
            and len(plain.terms) > 1
            and plain.thermal_snr_db > found.fit.thermal_snr_db + _SETTLED_DB
        ):
            return Decisions(plain, found.snr_db, short_db)  # The core's own terms decide better.
        self._last = found, span, skewed, found.snr_db - short_db
        return Decisions(found.fit, found.snr_db, short_db, skewed, blanked)


def _blanked(x: Symbols) -> tuple[Symbols, NDArray[np.bool_]]:
    """The samples less their mean, with zeros for impulses, and where those are."""
    clean = x - x.mean()
    powers = power(clean)
    blanked = powers > _IMPULSE * typical(powers)
    if blanked.any():
        clean -= clean[~blanked].mean()
        clean[blanked] = 0
    return clean, blanked


def _streams(x: Symbols, span: int, skewed: bool) -> list[Stream]:
    return [Stream(x, span), Stream(x.conj(), span)][: 1 + skewed]


def _carried(fit: SymbolFit, reference: Symbols) -> Symbols:
    return np.nan_to_num(fit.gain) * reference


def _is_skewed(x: Symbols, fit: SymbolFit) -> bool:
    """Whether I and Q have passed through different filters. Real points can't show that."""
    if fit.result.frequency_ambiguity > 0.4 and fit.result.constellation != "known":
        return False
    error, x = np.nan_to_num(fit.residuals * fit.gain), x - x.mean()
    if abs(np.mean(x * x)) > 0.5 * power(x).mean():
        return False
    likeness = power(np.correlate(error, x[2:-2].conj())) * len(x)
    return bool(
        np.delete(likeness, 2).max() > _SKEW * np.vdot(x, x).real * np.vdot(error, error).real
    )
