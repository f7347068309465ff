"""Es/N0 of symbols, blind or known."""

from .blind import snr
from .data_aided import data_aided_snr
from .result import Interval, SnrResult

__all__ = ["Interval", "SnrResult", "data_aided_snr", "snr"]
