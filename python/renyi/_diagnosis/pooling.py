"""The budgets of many windows as one."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _core
from .._snr.fields import Status
from .._units import DB
from .budget import Budget
from .predictions import Model, error_rates, mutual_information, struck
from .result import TERMS, Diagnosis, Range, Term
from .share import FALSE_ALARM, LEAST_EFFECT, Share

_Z = 1.96
_RING_FALSE_ALARM = 1e-2
"""Another carrier is the hardest term to see, so it has most of the false alarms."""
_RING_ERROR = 0.1
"""Its level is read as that of PSK, and that of QAM is up to 27% more for the same kurtosis."""
_WANDER_ERROR = 0.1
"""The relative error of a wander's variance, which rests on few cycles."""


def _pooled_share(name: str, budgets: list[Budget]) -> Share:
    """The mean, with Fisher's p-value and the figures of a typical window that shows the term."""
    from scipy.special import gammaincc

    shares, weights = (
        [b.shares[name] for b in budgets],
        np.array([b.length for b in budgets], float),
    )
    weights /= weights.sum()
    power = float(np.dot(weights, [share.power for share in shares]))
    variance = float(np.dot(np.square(weights), [share.variance for share in shares]))
    pvalue = gammaincc(len(shares), -sum(min(share.log_p, 0) for share in shares))
    best = min(share.log_p for share in shares) + math.log(len(shares))
    showing = sorted([s for s in shares if s.shows] or shares, key=lambda share: share.power)
    figures = showing[len(showing) // 2].figures
    if "count" in figures:
        figures = {"count": sum(share.figures["count"] for share in shares)}
    return Share(power, variance, min(math.log(max(pvalue, 1e-300)), best), figures)


def _counts(name: str, share: Share, rest: float) -> bool:
    """Whether a term is significant, and large enough to name."""
    false_alarm, least = FALSE_ALARM, LEAST_EFFECT
    if name == "impulses":  # However weak, they cause errors.
        least = 0
    if name == "interference" and not share.figures.get("frequencies"):
        false_alarm, least = _RING_FALSE_ALARM, math.sqrt(LEAST_EFFECT)  # It shows by its square.
    return share.log_p < math.log(false_alarm) and share.power > least * rest


def pooled(budgets: Sequence[Budget]) -> Diagnosis:
    """The levels of the windows together, without the predictions."""
    count = sum(budget.length for budget in budgets)
    weights = np.array([budget.length for budget in budgets]) / count
    error, rest, equalised, wander, ripple, doubt = (
        float(weights @ [getattr(budget, name) for budget in budgets])
        for name in ("error", "rest", "equalised", "wander", "ripple", "doubt")
    )
    variance = float(np.square(weights) @ [b.variance * (b.error / error) ** 2 for b in budgets])
    shares = {}
    for name in list(TERMS)[1:]:
        own = [budget for budget in budgets if name in budget.shares]
        # Without a carrier, a term could be all of the error.
        shares[name] = _pooled_share(name, own) if own else Share(0, (rest / _Z) ** 2, 0, {})
    detected = {name: share.power for name, share in shares.items() if _counts(name, share, rest)}
    if wander > LEAST_EFFECT * error:  # The track also takes noise, from across the signal alone.
        detected["phase_noise"] = max(shares["phase_noise"].power, -wander / 2)
    random = [name for name in ("phase_noise", "interference") if name in detected]
    noise = max(rest - sum(detected[name] for name in random), rest / 20)
    noise_variance = (
        variance * noise**2
        + doubt**2
        + sum(shares[name].variance * (noise / rest) for name in random)
    )
    if "interference" in detected and not (other := shares["interference"]).figures.get(
        "frequencies"
    ):
        unsure = (_RING_ERROR * other.power) ** 2
        shares["interference"] = other._replace(variance=other.variance + unsure)
        noise_variance += unsure
    followed = [name for name in ("fading", "impulses") if name in detected]
    if wander > LEAST_EFFECT * error:
        share = shares["phase_noise"]
        shares["phase_noise"] = share._replace(
            variance=share.variance + (_WANDER_ERROR * wander) ** 2
        )
        detected["phase_noise"] = detected["phase_noise"] + wander
    else:
        wander = 0
    total = error + wander + sum(detected[name] for name in followed)
    total -= ripple * ("fading" in detected)
    total_variance = (
        variance * error**2
        + (_WANDER_ERROR * wander) ** 2
        + sum(shares[name].variance for name in followed)
    )
    whole = noise + sum(detected.values())

    def term(level: float, variance: float, figures: dict[str, Any]) -> Term:
        gain_db = DB * math.log(whole / (whole - level)) if whole > 1.0001 * level else math.inf
        return Term(DB * math.log(level), DB * math.sqrt(variance) / level, True, gain_db, figures)

    terms = {"noise": term(noise, noise_variance, {})}
    for name, share in shares.items():
        if name in detected:
            terms[name] = term(
                detected[name],
                share.variance,
                share.figures | _figures(name, detected[name], share, count),
            )
        else:
            limit = min(max(share.power, 0) + _Z * math.sqrt(share.variance), error)
            terms[name] = Term(DB * math.log(limit + 1e-12), math.nan, False)
    snr_db, std_db = -DB * math.log(error), DB * math.sqrt(variance)
    return Diagnosis(
        str(Status.OK if snr_db < _core.max_snr_db - 1e-3 else Status.ABOVE_RANGE),
        "",
        count=count,
        snr_db=snr_db,
        std_db=std_db,
        mer_db=-DB * math.log(total),
        mer_std_db=DB * math.sqrt(total_variance) / total,
        evm_percent=100 * math.sqrt(total),
        equalized_snr_db=-DB * math.log(equalised),
        equalized_std_db=std_db,
        thermal_snr_db=-terms["noise"].level_db,
        thermal_std_db=terms["noise"].std_db,
        terms=terms,
        slips=sum(budget.slips for budget in budgets),
    )


def _figures(name: str, level: float, share: Share, count: int) -> dict[str, float]:
    """Those that follow from the level."""
    if name == "iq_imbalance":
        return {"image_rejection_db": -DB * math.log(level)}
    if name == "phase_noise":
        return {"rms_deg": math.degrees(math.sqrt(math.log1p(level)))}
    return {"rate": share.figures["count"] / count} if name == "impulses" else {}


def predicted_from(models: list[Model], found: Diagnosis) -> tuple[dict[str, Any], float]:
    """The fields of the predictions, and the symbol error rate but for impulses."""
    if not models:
        return {}, 0.0
    # The few windows' own scatter counts too.
    spread = math.hypot(found.std_db / DB, sum(len(model.sent) for model in models) ** -0.5)
    rows = []
    for factor in np.exp(_Z * spread * np.array([-1, 0, 1])):
        scaled = [model.scaled(factor) for model in models]
        rates = [error_rates(model) for model in scaled]
        bits = (
            [mutual_information(m, r[0]) for m, r in zip(scaled, rates, strict=True)]
            if factor >= 1
            else [0]
        )
        rows.append([*np.mean(rates, axis=0), np.mean(bits)])
    table, alphabet = np.array(rows), models[0].alphabet
    table[0, 2] = min(2 * table[1, 2] - table[2, 2], alphabet.bits)
    others, impulses = float(table[1, 0]), found.terms["impulses"]
    if impulses.detected:
        hit = struck(alphabet, math.exp(impulses.level_db / DB) / impulses.rate)
        rates = np.minimum(
            impulses.rate * np.exp(_Z / math.sqrt(impulses.count) * np.array([[-1], [0], [1]])), 1
        )
        table += rates * (np.array(hit) - table)
    fields: dict[str, Any] = {}
    for name, column in zip(("ser", "ber", "mutual_information"), table.T.tolist(), strict=True):
        fields |= {name: column[1], f"{name}_interval": Range(min(column), max(column))}
    return fields, others
