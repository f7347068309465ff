"""What every SNR call returns."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, NamedTuple


class Interval(NamedTuple):
    """The ends of a confidence interval, in dB."""

    low: Any
    high: Any


@dataclass(frozen=True)
class SnrResult:
    """One window's reading as plain values, or a batch's as arrays of the batch's shape."""

    snr_db: Any
    """Es/N0, from -10 to 50 dB; NaN only where the status is "invalid"."""
    std_db: Any
    """The standard error of `snr_db`."""
    signal_power: Any
    """Linear, in the input's units."""
    noise_power: Any
    """The noise's total complex variance, in the input's units."""
    status: Any
    """One of "ok", "no_signal", "above_range", "mismatch" and "invalid"."""
    constellation: Any
    """The name of the constellation that was read; "custom" for a list of points."""
    frequency_offset: Any
    """Cycles per symbol, modulo `frequency_ambiguity`; NaN where no carrier shows."""
    frequency_ambiguity: Any
    """One over the constellation's rotational symmetry."""
    lags: Any
    """The number of diagonals of pairs in the entropy estimate."""
    refined: Any
    """True for a likelihood estimate, False for the entropy estimate."""
    standing_still: Any
    """Whether the constellation keeps its phase throughout the window."""

    @property
    def ok(self) -> Any:
        """Whether the status is "ok"."""
        return self.status == "ok"

    def confidence_interval(self, confidence_level: float = 0.95) -> Interval:
        """The two-sided interval for `snr_db`."""
        if not 0 < confidence_level < 1:
            raise ValueError(f"confidence_level must lie between 0 and 1, not {confidence_level}")
        half = NormalDist().inv_cdf((1 + confidence_level) / 2) * self.std_db
        return Interval(self.snr_db - half, self.snr_db + half)
