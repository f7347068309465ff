"""What a meter shows of any report: one number, its interval, and a few words."""

import math
import re
from collections import Counter
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from renyi._snr.fields import Status

Z_95 = 1.96


class Quantity(NamedTuple):
    name: str
    unit: str = ""
    error: str = ""
    """The field that holds its standard error."""
    of_symbols: bool = False
    """Whether it stands or falls with the Es/N0, of which a report's status speaks."""


_QUANTITIES = {
    "snr_db": Quantity("Es/N0", "dB", "std_db", of_symbols=True),
    "ebn0_db": Quantity("Eb/N0", "dB", "std_db", of_symbols=True),
    "thermal_snr_db": Quantity("SNR of the noise alone", "dB", "thermal_std_db", of_symbols=True),
    "equalized_snr_db": Quantity("Equalised SNR", "dB", "equalized_std_db", of_symbols=True),
    "mer_db": Quantity("MER", "dB", "mer_std_db", of_symbols=True),
    "evm_percent": Quantity("EVM", "%", of_symbols=True),
    "margin_db": Quantity("Margin", "dB", "std_db", of_symbols=True),
    "ber": Quantity("BER", of_symbols=True),
    "cn0_dbhz": Quantity("C/N0", "dB-Hz", "cn0_std_db"),
    "band_snr_db": Quantity("SNR in the band", "dB", "cn0_std_db"),
    "power_db": Quantity("Power", "dB", "power_std_db"),
    "carrier_hz": Quantity("Carrier", "Hz"),
    "msc": Quantity("Coherence (MSC)"),
    "phase": Quantity("Phase", "rad", "phase_std"),
    "fractional_delay": Quantity("Delay", "samples", "delay_std"),
    "smi": Quantity("Dependence (SMI)"),
    "entropy": Quantity("Entropy", "nats"),
}
_MAIN_FIELDS = ("snr_db", "msc", "smi", "entropy", "power_db")
_FIELD = re.compile(r"(\w*)(?:\[(\d+)\])?")


class Tone(Enum):
    GOOD = auto()
    IDLE = auto()
    REFUSED = auto()


class Reading(NamedTuple):
    quantity: Quantity
    value: float
    """NaN where the report supports no number."""
    margin: float
    """Half of the 95% interval, or NaN."""
    status: str
    tone: Tone
    detail: str
    """The cause of a refusal, or what else is known of the signal."""
    elements: tuple[NDArray, NDArray] | None = None
    """The values and margins of a vector, of which `value` is the median."""

    def figure(self) -> str:
        """Such as "20.2 ± 0.1 dB", to the last digit that the interval supports."""
        if math.isnan(self.value):
            return "no reading"
        if 0 < self.margin < math.inf:
            digits = max(-math.floor(math.log10(2 * self.margin)), int(self.margin < 10))
            text = f"{self.value:.{digits}f} ± {self.margin:.{digits}f}"
        elif self.quantity.unit.startswith(("dB", "Hz")):
            text = f"{self.value:,.1f}"
        else:
            text = f"{self.value:.3g}"
        bound = "over " if self.status == Status.ABOVE_RANGE else ""
        return f"{bound}{text} {self.quantity.unit}".rstrip()


def split_field(field: str) -> tuple[str, int | None]:
    if not (parts := _FIELD.fullmatch(field.strip())):
        raise ValueError(f"field must be a name such as cn0_dbhz or phase[1], not {field!r}")
    return parts[1], None if parts[2] is None else int(parts[2])


def reading_of(fields: dict[str, Any], field: str = "") -> Reading:
    """Of that field, or else of the one that matters most in this kind of report."""
    name, index = split_field(field)
    name = name or _main_field(fields)
    quantity = _quantity(name, fields)
    try:
        values = np.atleast_1d(np.asarray(fields[name], float))
        errors = np.asarray(fields.get(quantity.error, math.nan), float)
        margins = Z_95 * np.broadcast_to(errors, values.shape)
        statuses = np.broadcast_to(fields.get("status", ""), values.shape)
        if quantity.of_symbols:
            values = np.where(statuses == Status.NO_SIGNAL.value, math.nan, values)
        values = np.where(np.isfinite(values), values, math.nan)
        shown = _median_place(values) if index is None else index
        value, margin, status = float(values[shown]), float(margins[shown]), str(statuses[shown])
    except (KeyError, IndexError, TypeError, ValueError):
        lack = f"the report has no number named {field or name or 'anything'}"
        return Reading(quantity, math.nan, math.nan, Status.INVALID.value, Tone.REFUSED, lack)
    if index is None and len(values) > 1:
        counts = Counter(statuses.tolist()).most_common()
        detail = "median of " + ", ".join(f"{count} {word}".strip() for word, count in counts)
        return Reading(
            quantity, value, margin, status, _tone(value, status), detail, (values, margins)
        )
    cause = fields.get("cause") if isinstance(fields.get("cause"), str) else ""
    if cause and "snr_db" in fields and not math.isnan(value) and status != Status.ABOVE_RANGE:
        status, cause = Status.OK.value, f"no Es/N0: {cause}"  # A level needs no symbols.
    tone = _tone(value, status)
    if status == Status.OK and isinstance(fields.get("detected"), bool):
        found = fields.get("active", fields["detected"])
        status, tone = ("detected", tone) if found else ("not detected", Tone.IDLE)
    facts = _facts(fields, name) if tone is not Tone.REFUSED and status != Status.NO_SIGNAL else []
    return Reading(quantity, value, margin, status, tone, "; ".join(filter(None, [*facts, cause])))


def _main_field(fields: dict[str, Any]) -> str:
    if "ongoing" in fields:  # Every signal of a survey has a C/N0, and only some an Es/N0.
        return "cn0_dbhz"
    numbers = (name for name, value in fields.items() if isinstance(value, int | float))
    return next((name for name in _MAIN_FIELDS if name in fields), None) or next(numbers, "")


def _quantity(name: str, fields: dict[str, Any]) -> Quantity:
    if name == "snr_db" and fields.get("eye") is True:
        return _QUANTITIES[name]._replace(name="Eye SNR")
    if name.endswith("_db") and name not in _QUANTITIES:
        return Quantity(name, "dB", name.removesuffix("db") + "std_db")
    return _QUANTITIES.get(name, Quantity(name))


def _median_place(values: NDArray) -> int:
    return int(np.argsort(values)[max(np.isfinite(values).sum() - 1, 0) // 2])  # NaNs sort last.


def _tone(value: float, status: str) -> Tone:
    if status in ("", Status.OK, Status.ABOVE_RANGE):
        return Tone.IDLE if math.isnan(value) else Tone.GOOD
    return Tone.IDLE if status == Status.NO_SIGNAL else Tone.REFUSED


def _facts(fields: dict[str, Any], shown: str) -> list[str]:
    facts = [str(fields.get("constellation") or fields.get("modulation") or "").upper()]
    numbers = {
        "cn0_dbhz": "C/N0 {:.1f} dB-Hz",
        "snr_db": "Es/N0 {:.1f} dB",
        "carrier_hz" if "carrier_hz" in fields else "center": "at {:,.0f} Hz",
    }
    if shown.endswith("_db"):
        numbers[shown.removesuffix("db") + "limit_db"] = "not detected, so below {:.1f} dB"
    if math.isfinite(low := fields.get(f"{shown}_low", math.nan)):
        numbers[f"{shown}_high"] = f"95% from {low:.2g} to {{:.2g}}"
    if "detected" in fields:
        numbers["pvalue"] = "p-value {:.1g}"
    for name, form in numbers.items():
        value = fields.get(name)
        if name != shown and isinstance(value, float) and math.isfinite(value):
            facts.append(form.format(value))
    if limiting := fields.get("limiting"):
        facts.append(f"limited by {limiting}".replace("_", " "))
    if (impairments := fields.get("impairments")) and isinstance(impairments, tuple):
        facts.append("with " + ", ".join(map(str, impairments)).replace("_", " "))
    return facts
