"""What a diagnosis holds."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._snr.fields import Status

TERMS = {
    "noise": "noise",
    "isi": "intersymbol interference",
    "iq_imbalance": "IQ imbalance",
    "compression": "compression",
    "phase_noise": "phase noise",
    "tones": "tones",
    "interference": "interference",
    "fading": "fading",
    "impulses": "impulses",
}
"""Each term's name in words."""
EVENTS = {"dropped_samples": "dropped samples", "slips": "carrier slips"}


@dataclass(frozen=True)
class Term:
    """One part of the error. Each of its `figures` is an attribute too."""

    level_db: float
    """Its power over the signal's; if it was not detected, an upper limit at 97.5%."""
    std_db: float
    """NaN for an upper limit."""
    detected: bool
    gain_db: float = math.nan
    """What the MER would gain without it."""
    figures: dict[str, Any] = field(default_factory=dict)

    def __getattr__(self, name: str) -> Any:
        try:
            return vars(self)["figures"][name]
        except KeyError:
            raise AttributeError(f"this term has no figure {name!r}") from None


class Range(NamedTuple):
    """The ends of a 95% interval."""

    low: float = math.nan
    high: float = math.nan


_UNKNOWN = Range()


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """What limits a link. Without a reading the numbers are NaN, and `terms` is empty."""

    status: str
    """As in `SnrResult`."""
    cause: str
    """Why there is no reading, in words."""
    constellation: str = ""
    count: int = 0
    """The symbols that were diagnosed."""
    snr_db: float = math.nan
    """As the symbols stand, with fades, impulses and the carrier's wander set aside."""
    std_db: float = math.nan
    mer_db: float = math.nan
    """The signal over all the terms together."""
    mer_std_db: float = math.nan
    evm_percent: float = math.nan
    """The root of that error, over the signal's RMS."""
    equalized_snr_db: float = math.nan
    """After the best linear equaliser."""
    equalized_std_db: float = math.nan
    thermal_snr_db: float = math.nan
    """Over the noise alone."""
    thermal_std_db: float = math.nan
    terms: dict[str, Term] = field(default_factory=dict)
    limiting: str = ""
    """The term that costs most, or "dropped_samples" or "slips" where those cost more."""
    slips: int = 0
    """How often the carrier's phase or the symbol clock jumped."""
    dropped_samples: int = 0
    """How many of those were jumps of a waveform's clock, which only dropped samples explain."""
    ser: float = math.nan
    """The predicted share of wrong symbols, before any equaliser or code."""
    ser_interval: Range = _UNKNOWN
    ber: float = math.nan
    """The same for Gray-coded bits."""
    ber_interval: Range = _UNKNOWN
    mutual_information: float = math.nan
    """Shannon's, in bits per symbol."""
    mutual_information_interval: Range = _UNKNOWN
    margin_db: float = math.nan
    """`snr_db` less the threshold. Its standard error is `std_db`."""
    symbol_rate: float = math.nan
    """In Hz, where it is known."""
    refused_fraction: float = math.nan
    """The share of the signal that had no reading, and is left out."""
    summary: str = ""
    """A sentence or two on what limits the link."""
    symbols: NDArray[np.complex64] = field(
        default_factory=lambda: np.empty(0, np.complex64), repr=False
    )
    """About the points at unit power, with the carrier and the terms that the fit predicts out."""

    @property
    def ok(self) -> bool:
        """Whether the status is "ok"."""
        return self.status == Status.OK

    def row(self) -> dict[str, Any]:
        """Plain values for a table or a message. A term has `NAME_db` only if it was detected."""
        row: dict[str, Any] = {}
        for name, value in vars(self).items():
            if isinstance(value, Range):
                row |= {name.replace("interval", end): v for end, v in value._asdict().items()}
            elif name not in ("terms", "symbols"):
                row[name] = value
        for name in TERMS:
            term = self.terms.get(name)
            row[f"{name}_db"] = term.level_db if term and term.detected else math.nan
            row[f"{name}_std_db"] = term.std_db if term else math.nan
            row[f"{name}_limit_db"] = term.level_db if term and not term.detected else math.nan
        return row
