"""The core's table of result fields, and its enums. `make stubs` writes this module's stub."""

from dataclasses import make_dataclass
from enum import Enum
from typing import Any

from .. import _core


class Words(str, Enum):
    """An enum that code compares, and that prints as the words that users see."""

    __str__ = str.__str__
    __repr__ = str.__repr__
    __format__ = str.__format__
    __hash__ = str.__hash__


def _enum(name: str, names: list[str], words: list[str]) -> Any:
    return Words(name, dict(zip(map(str.upper, names), words, strict=True)), module=__name__)


Status = _enum("Status", _core.snr_statuses, _core.snr_statuses)
Cause = _enum("Cause", _core.snr_causes, _core.snr_cause_words)
Impairment = _enum("Impairment", _core.impairments, _core.impairments)
KINDS = {name: kind for name, kind, _ in _core.snr_fields}
SnrFields = make_dataclass("SnrFields", [(name, Any) for name in KINDS], frozen=True)
SnrFields.__module__ = __name__
