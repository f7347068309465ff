"""One estimator on one scenario: the trials, and their statistics with 95% confidence intervals."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._units import DB
from .estimation import Estimator
from .scenarios import Scenario

_SAMPLES_AT_ONCE = 1 << 17
_Z = 1.959963984540054

METRICS = {
    "rmse": "RMS error",
    "mse": "Mean squared error",
    "nmse": "Normalised mean squared error",
    "mse_over_bound": "Mean squared error over the bound",
    "mean": "Mean estimate",
    "bias": "Bias",
    "coverage": "Coverage of the 95% interval",
    "flagged": "Share of windows flagged",
    "confident_wrong": "Share of windows ok and wrong",
    "power": "Power at 5% false alarms",
}
TOLERANCE_DB = 1.0
"""An error in SNR that would change a link budget or a choice of modulation."""
_STANDARD_ERRORS = 3
Estimate = tuple[float, float, float]


def metrics_of(quantity: str) -> list[str]:
    """The statistics that a sweep reports for this quantity."""
    if quantity == "dependence":
        return ["power", "mean"]
    others = ("power",) if quantity == "snr" else ("power", "confident_wrong")
    return [metric for metric in METRICS if metric not in others]


def columns_of(metric: str) -> tuple[str, str, str]:
    """The columns of a statistic and of its interval."""
    return metric, f"{metric}_low", f"{metric}_high"


def confident_wrong(error_db: NDArray, std_db: NDArray, ok: NDArray) -> NDArray:
    """Which readings are ok, yet off by over 1 dB plus three of their standard errors, if any."""
    allowed = TOLERANCE_DB + _STANDARD_ERRORS * np.where(np.isnan(std_db), 0, std_db)
    return (ok != 0) & np.isfinite(error_db) & (abs(error_db) > allowed)


def run_cell(scenario: Scenario, estimator: Estimator, trials: int, seeds: tuple) -> dict[str, Any]:
    """The statistics' columns. The windows depend only on `scenario`, `trials` and `seeds`."""
    rng = np.random.default_rng(seeds)
    step, tables, truths, nulls = max(_SAMPLES_AT_ONCE // scenario.n, 1), [], [], []
    for first in range(0, trials, step):
        count = min(step, trials - first)
        drawn = scenario.draw(rng, count)
        tables.append(estimator.read(drawn))
        truths.append(np.broadcast_to(drawn.truth, count))
        if scenario.quantity == "dependence":
            apart = scenario.draw(rng, count).samples[0], drawn.samples[1]
            nulls.append(estimator.read(drawn._replace(samples=apart))[0])
    table, truth = np.hstack(tables), np.hstack(truths)
    answered = np.isfinite(table[0])
    (value, std), ok = table[:2, answered], table[2]
    row: dict[str, Any] = {"trials": trials, "failed": int(np.sum(~answered))}
    found = {"mean": _mean(value)}
    if nulls:
        found["power"] = _power(table[0], np.hstack(nulls))
    else:
        row |= {"truth": float(truth.mean()), **scenario.bounds()}
        error = value - truth[answered]
        mse, bound = _mean_square(error), row.get("bound") or math.nan
        found |= {
            "bias": _mean(error),
            "rmse": tuple(np.sqrt(mse)),
            "mse": mse,
            "nmse": _mean_square(_relative(error, truth[answered], scenario.quantity)),
            "mse_over_bound": tuple(np.divide(mse, bound**2)),
            "coverage": _share((abs(error) <= _Z * std)[~np.isnan(std)]),
            "flagged": _share(ok[~np.isnan(ok)] == 0),
        }
        if scenario.quantity == "snr":
            found["confident_wrong"] = _share(confident_wrong(table[0] - truth, table[1], ok))
    for name, values in found.items():
        row |= zip(columns_of(name), map(float, values), strict=True)
    return row


def _relative(error: NDArray, truth: NDArray, quantity: str) -> NDArray:
    if quantity == "snr":
        return np.expm1(np.minimum(error, 300) / DB)
    return error / np.where(truth == 0, np.nan, truth)


def _mean(values: NDArray) -> Estimate:
    """With Student's interval."""
    from scipy.special import stdtrit

    count = len(values)
    if count < 2:
        return values[0] if count else math.nan, math.nan, math.nan
    mean, half = values.mean(), stdtrit(count - 1, 0.975) * values.std(ddof=1) / math.sqrt(count)
    return mean, mean - half, mean + half


def _mean_square(values: NDArray) -> Estimate:
    """With the interval taken on its logarithm, since a mean of squares is skewed."""
    mean, _, high = _mean(values**2)
    factor = math.exp(high / mean - 1) if mean else 1.0
    return mean, mean / factor, mean * factor


def _share(events: NDArray) -> Estimate:
    """With Wilson's interval."""
    count = len(events)
    if not count:
        return math.nan, math.nan, math.nan
    share, pull = events.mean(), _Z**2 / count
    half = math.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = ((share + pull / 2 + side * half) / (1 + pull) for side in (-1, 1))
    return share, min(max(low, 0), share), max(min(high, 1), share)


def _power(values: NDArray, nulls: NDArray) -> Estimate:
    """The interval adds the errors of the count and of the simulated threshold in quadrature."""
    nulls = np.where(np.isfinite(nulls), nulls, -np.inf)
    slack = _Z * math.sqrt(0.05 * 0.95 / len(nulls))
    levels = [0.95, min(0.95 + slack, 1), 0.95 - slack]
    threshold, strict, lax = np.quantile(nulls, levels, method="higher")
    power, low, high = _share(values > threshold)
    down = math.hypot(power - low, power - np.mean(values > strict))
    up = math.hypot(high - power, np.mean(values > lax) - power)
    return power, max(power - down, 0), min(power + up, 1)
