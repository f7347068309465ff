"""The windows of a waveform into one diagnosis."""

import dataclasses
import math
from typing import Any

import numpy as np

from .._constellations import VARIANTS, names_in
from .._equaliser import Symbols
from .._fft import fast_length, power, samples_of, spectrum_of
from .._modulations.choice import offers
from .._modulations.family import NO_SYMBOLS, Window
from .._modulations.reading import FAMILIES
from .._modulations.result import FrontCause, WaveformResult, pooled
from .._snr.fields import Impairment
from .._snr.result import READINGS
from .._units import DB
from .analyzer import Analyzer
from .result import Diagnosis, Term
from .words import summary_of

_OTHERS = {name for family in FAMILIES for name in family.names}
_MOST_RESULTS = 1024


class WaveformAnalyzer:
    """Linear modulations get the whole budget, and other families the terms that apply."""

    def __init__(self, constellation: Any, reference: Symbols | None = None) -> None:
        linear = [own for family, own in offers(FAMILIES, constellation) if not family.names]
        given = linear[0] if linear else "auto"
        if names := names_in(given):
            given = ",".join(VARIANTS.get(name, name) for name in names)
        self.analyzer, self._reference = Analyzer(given, waveform=True), reference
        self._symbol_rate = 0.0
        self._linear: list[WaveformResult] = []
        self._others: list[WaveformResult] = []
        self._excess = 0.0
        """The others' interference over their noise, times its duration."""

    def add(self, window: Window) -> Symbols:
        """The corrected symbols of a linear modulation, or none."""
        result = window.result
        # Symbols that a tone or a closed eye kept from a reading may yet be diagnosed.
        doubted = isinstance(result.cause, FrontCause) and result.cause is not FrontCause.TONE
        if result.constellation in _OTHERS and result.status in READINGS:
            _keep(self._others, result)
            if Impairment.INTERFERENCE in result.impairments:
                self._excess += math.expm1(window.unexplained_db / DB) * result.duration
        elif window.matched is None or doubted:
            self.analyzer.refuse(
                result.status, result.cause, round(result.duration * self._symbol_rate) + 1
            )
        else:
            x, sent = window.matched, None
            if self._reference is not None:
                x, sent = _aligned(x, self._reference)
            self._symbol_rate = float(result.symbol_rate)
            corrected = self.analyzer.add(x, sent, window.jumps, result.snr_db)
            if np.isfinite(corrected).any():
                _keep(self._linear, result)
                return corrected
        return NO_SYMBOLS

    def diagnosis(self, threshold_db: float) -> Diagnosis:
        if sum(r.duration for r in self._others) > sum(r.duration for r in self._linear):
            other = pooled(self._others)
            return _of_other(other, self._excess / other.duration, threshold_db)
        if not self._linear:
            return self.analyzer.diagnosis()
        typical = self._linear[len(self._linear) // 2]
        found = self.analyzer.diagnosis(threshold_db, typical.symbol_rate, typical.center)
        name = str(typical.constellation)
        same = VARIANTS.get(name) == found.constellation or self._reference is not None
        return dataclasses.replace(found, constellation=name) if same else found


def _keep(results: list[WaveformResult], result: WaveformResult) -> None:
    results.append(result)
    if len(results) > _MOST_RESULTS:
        results[:] = [pooled(results[i : i + 2]) for i in range(0, len(results), 2)]


def _aligned(x: Symbols, reference: Symbols) -> tuple[Symbols, Symbols]:
    """The stretch that the two share. The turns between neighbours match whatever the carrier."""
    size = fast_length(len(x) + len(reference))
    ours, theirs = (
        spectrum_of(v[1:] * v[:-1].conj() / power(v).mean(), size) for v in (x, reference)
    )
    lag = int(power(samples_of(theirs * ours.conj())).argmax())
    lag -= size * (lag >= len(reference))
    first, last = max(-lag, 0), min(len(x), len(reference) - lag)
    return x[first:last], reference[first + lag : last + lag]


def _of_other(result: WaveformResult, beside: float, threshold_db: float) -> Diagnosis:
    """Without a constellation, the floor parts the noise from the rest of the error.

    The reading may have left out interference of `beside` times its own error.
    """
    snr_db, std_db = float(result.snr_db) - DB * math.log1p(beside), float(result.std_db)
    thermal_db, thermal_std_db = snr_db, std_db
    error = math.exp(-snr_db / DB)
    terms = {}
    if math.isfinite(result.cn0_dbhz):
        floor_db = result.cn0_dbhz - DB * math.log(result.symbol_rate)
        spread = math.hypot(std_db, result.cn0_std_db)
        terms["interference"] = Term(
            DB * math.log(error * -math.expm1(-2 * spread / DB)), math.nan, False
        )
        if floor_db > snr_db + 3 * spread:
            thermal_db, thermal_std_db = floor_db, float(result.cn0_std_db)
            excess = error - math.exp(-floor_db / DB)
            terms["interference"] = Term(
                DB * math.log(excess), std_db * error / excess, True, floor_db - snr_db
            )
    gain_db = (
        -DB * math.log(1 - math.exp((snr_db - thermal_db) / DB))
        if thermal_db > snr_db
        else math.inf
    )
    terms = {"noise": Term(-thermal_db, thermal_std_db, True, gain_db)} | terms
    found = Diagnosis(
        str(result.status),
        "",
        str(result.constellation),
        round(result.duration * result.symbol_rate),
        snr_db,
        std_db,
        mer_db=snr_db,
        mer_std_db=std_db,
        evm_percent=100 * math.sqrt(error),
        thermal_snr_db=thermal_db,
        thermal_std_db=thermal_std_db,
        terms=terms,
        limiting=max((n for n in terms if terms[n].detected), key=lambda n: terms[n].level_db),
        margin_db=snr_db - threshold_db,
        symbol_rate=float(result.symbol_rate),
        refused_fraction=float(result.rejected_fraction),
    )
    summary = summary_of(found, True)
    if Impairment.IMPULSES in result.impairments:
        summary += f" That leaves out {found.refused_fraction:.1%} of it, for impulses or gaps."
    return dataclasses.replace(found, summary=summary)
