"""Window after window into one diagnosis, in bounded memory."""

import dataclasses
import math
import operator
from collections import Counter
from typing import Any

import numpy as np

from .. import _core
from .._equaliser import Symbols
from .._snr.fields import Cause, Status, Words
from .._snr.result import READINGS, SnrResult
from .._units import DB
from .budget import Budget, Trace, budget_of
from .decisions import Decider, Decisions
from .pooling import pooled, predicted_from
from .predictions import Model, error_rates, gaussian
from .result import Diagnosis, Term
from .words import summary_of

WINDOW = 16384
"""Symbols that share one channel, by default."""
_MANY_WINDOWS = 32
_MOST_WINDOW = 2**18
"""The equaliser holds 82 copies of a window."""
_MOST_MODELS = 6
"""Windows, evenly spread, on which the predictions rest."""
_EVENT_SYMBOLS = 100
"""What a slip or a drop costs at least, as a receiver must lock again."""
_OUTWEIGHS = 10
"""Rare events limit a link if they cause this many times the errors of all else."""
_SAFE = 1e-4
"""Samples beyond this factor from 1 are scaled, lest their products leave single precision."""
_NOTED = 0.2
"""The summary says so if a larger share of the signal was refused."""
_CHANGING = (Cause.UNSTEADY, Cause.TOO_IMPULSIVE)
"""A window that is refused for these is diagnosed in halves..."""
_SHORTEST_PART = 512
"""...down to so many symbols."""


class Refusal(Words):
    REAL = "the symbols are real, and a diagnosis needs both I and Q"


def window_for(length: int | None) -> int:
    """The default for so many symbols. Longer windows cost less, but follow a channel less well."""
    return 2 * WINDOW if (length or 0) >= _MANY_WINDOWS * WINDOW else WINDOW


def require_window(window: int) -> int:
    if not _core.min_window <= operator.index(window) <= _MOST_WINDOW:
        raise ValueError(
            f"window must be from {_core.min_window} to {_MOST_WINDOW} symbols, not {window}"
        )
    return window


class Analyzer:
    """Takes windows of complex64 symbols. Those of a `waveform` met no loop that could slip."""

    def __init__(self, constellation: Any, waveform: bool = False) -> None:
        self._waveform = waveform
        self._decide = Decider(constellation)
        self.restart()

    def restart(self) -> None:
        """Forgets the windows so far, but not their equaliser."""
        self.budgets: list[Budget] = []
        self._names: Counter[str] = Counter()
        self._refusals: Counter[tuple[str, str]] = Counter()
        self._models: list[Model] = []
        self._stride, self.drops = 1, 0
        self.trace: Trace | None = None
        """That of the longest window."""

    def refuse(self, status: str, cause: str, count: int) -> None:
        self._refusals[str(status), str(cause)] += count

    def add(
        self,
        x: Symbols,
        reference: Symbols | None = None,
        drops: int = 0,
        equalised_db: float = math.nan,
    ) -> Symbols:
        """The corrected symbols, or NaN where there is no reading.

        A waveform's window also has the jumps of its clock, and its own equaliser's reading.
        """
        peak = float(abs(x.view(np.float32)).max(initial=0))
        if 0 < peak < math.inf and not _SAFE < peak < 1 / _SAFE:
            x = (x.astype(complex) / peak).astype(np.complex64)
        decisions = self._decide(x, reference)
        result: SnrResult = decisions.fit.result
        if result.cause in _CHANGING and len(x) >= 2 * _SHORTEST_PART:
            known = [None, None] if reference is None else np.array_split(reference, 2)
            halves = zip(np.array_split(x, 2), known, (drops, 0), strict=True)
            return np.concatenate([self.add(*half) for half in halves])
        if refusal := _refusal(decisions):
            self.refuse(*refusal, len(x))
            return np.full_like(x, np.nan)
        alphabet = self._decide.alphabet(str(result.constellation), reference)
        budget = budget_of(x, decisions, alphabet, reference)
        if equalised_db > -DB * math.log(budget.equalised):
            budget = budget._replace(equalised=math.exp(-equalised_db / DB))
        budget = budget._replace(slips=max(budget.slips, drops))
        self.drops += drops
        self._names[str(result.constellation)] += len(x)
        if self.trace is None or len(x) > len(self.trace.received) + 1:
            self.trace = budget.trace
        if budget.model is not None and len(self.budgets) % self._stride == 0:
            self._models.append(budget.model)
            if len(self._models) > _MOST_MODELS:
                self._models, self._stride = self._models[::2], 2 * self._stride
        self.budgets.append(budget._replace(model=None, trace=None))
        assert budget.trace is not None
        return budget.trace.corrected

    def diagnosis(
        self, threshold_db: float = math.nan, symbol_rate: float = math.nan, center: float = 0
    ) -> Diagnosis:
        """Of all windows so far. With a `symbol_rate`, frequencies are in Hz, near `center`."""
        if not self.budgets:
            # Idle time says less than a signal that was refused.
            status, cause = max(
                self._refusals, key=lambda key: (key[0] == Status.MISMATCH, self._refusals[key])
            )
            return Diagnosis(status, cause, summary=f"There is no diagnosis: {cause}.")
        found = pooled(self.budgets)
        count, terms = found.count, found.terms
        if math.isfinite(symbol_rate):
            terms = {name: _in_hz(term, symbol_rate, center) for name, term in terms.items()}
        predicted, others = predicted_from(self._models, found)
        found = dataclasses.replace(
            found,
            constellation=self._names.most_common(1)[0][0],
            terms=terms,
            limiting=self._limiting(found, predicted.get("ser", 0), others),
            dropped_samples=self.drops,
            margin_db=found.snr_db - threshold_db,
            symbol_rate=symbol_rate,
            **predicted,
        )
        summary = summary_of(found, math.isfinite(symbol_rate))
        refused = Counter(
            {cause: n for (status, cause), n in self._refusals.items() if status == Status.MISMATCH}
        )
        share = refused.total() / (refused.total() + count)
        if share > _NOTED:
            summary += (
                f" That leaves out {share:.0%} of the signal, where {refused.most_common(1)[0][0]}."
            )
        return dataclasses.replace(found, summary=summary, refused_fraction=share)

    def _limiting(self, found: Diagnosis, errors: float, others: float) -> str:
        """The strongest term, unless rare events cause far more errors than it does.

        The symbol error rate is `errors`, and `others` without the impulses.
        """
        terms = {name: term.level_db for name, term in found.terms.items() if term.detected}
        strongest = max(terms, key=terms.__getitem__)
        jumps, name = found.slips, "dropped_samples" if self._waveform else "slips"
        if strongest == "phase_noise":
            # It makes the phase jump too, but not the clock, and frequent drops pass for it.
            return name if self.drops > 1 else strongest
        if strongest == "noise" and self._models:
            if errors > _OUTWEIGHS * others and errors * found.count > max(
                jumps * _EVENT_SYMBOLS, 1
            ):
                return "impulses"
            noise = math.exp(-found.thermal_snr_db / DB)
            errors = error_rates(gaussian(self._models[0].alphabet, noise))[0]
        return name if jumps * _EVENT_SYMBOLS > _OUTWEIGHS * errors * found.count else strongest


def _refusal(decisions: Decisions) -> tuple[str, str] | None:
    """The status and the cause, if the window has no budget."""
    result = decisions.fit.result
    if result.status not in READINGS:
        return str(result.status), str(result.cause)
    if result.eye or decisions.closed:
        return str(Status.MISMATCH), str(Refusal.REAL if result.eye else Cause.CLOSED_EYE)
    return None


def _in_hz(term: Term, symbol_rate: float, center: float) -> Term:
    if "frequencies" not in term.figures:
        return term
    hertz = tuple(
        center + math.remainder(f * symbol_rate - center, symbol_rate) for f in term.frequencies
    )
    return dataclasses.replace(term, figures=term.figures | {"frequencies": hertz})
