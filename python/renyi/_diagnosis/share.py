"""What one window shows of one term."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

FALSE_ALARM = 5e-4
"""Of each term, so that under 2% of clean links are blamed for any."""
LEAST_EFFECT = 0.02
"""A term with a smaller share of the error is not worth naming."""
SURE = -100.0
"""The log p-value of a term that another test has found."""


class Share(NamedTuple):
    power: float
    """Over the signal's, less what noise alone would give, and so perhaps negative."""
    variance: float
    log_p: float
    """Of noise alone showing as much."""
    figures: dict[str, Any]

    @property
    def shows(self) -> bool:
        return self.log_p < math.log(FALSE_ALARM)


def fitted_share(power: float, count: float, noise: float, **figures: Any) -> Share:
    """For `count` complex parameters that explain `power`, of which each owes `noise` to noise."""
    from scipy.special import gammaincc

    count = max(count, 0.5)
    own = power - count * noise
    log_p = math.log(max(float(gammaincc(count, power / noise)), 1e-300))
    return Share(own, noise * (2 * max(own, 0) + count * noise), log_p, figures)


def normal_log_p(deviations: float) -> float:
    return math.log(max(math.erfc(deviations / math.sqrt(2)) / 2, 1e-300))


def typical(values: NDArray, where: NDArray[np.bool_] | None = None) -> float:
    """The median of a few hundred of the values, evenly spread."""
    step = len(values) // 512 | 1
    some = values[::step] if where is None else values[::step][where[::step]]
    return float(np.sort(some)[len(some) // 2]) if len(some) else float(values.mean())
