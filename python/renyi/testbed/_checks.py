"""Range checks for the parameters of channels and scenarios."""

import math
import numbers
from typing import Any

MAX_SAMPLES = 10**7


class Unsupported(ValueError):
    """A rival can't handle this input. A sweep counts its trials as failed, and goes on."""


def require_within(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> None:
    """Raise ValueError unless `value` is a finite number from `low` to `high`."""
    if not (isinstance(value, numbers.Real) and math.isfinite(value)):
        raise ValueError(f"{name} must be a finite number, not {value!r}")
    if not low <= float(value) <= high:
        span = f"at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise ValueError(f"{name} must be {span}, not {value}")


def require_count(name: str, value: Any, low: int, high: float = MAX_SAMPLES) -> None:
    """Raise ValueError unless `value` is an integer from `low` to `high`."""
    if not isinstance(value, numbers.Integral):
        raise ValueError(f"{name} must be an integer, not {value!r}")
    require_within(name, value, low, high)


def require_choice(name: str, value: Any, choices: Any) -> None:
    """Raise ValueError unless `value` is one of the texts in `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def require_switch(name: str, value: Any) -> None:
    """Raise ValueError unless `value` is true or false, as any text would pass for true."""
    if value not in (False, True):
        raise ValueError(f"{name} must be true or false, not {value!r}")
