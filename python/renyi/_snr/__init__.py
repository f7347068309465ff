"""Es/N0 of symbols, blind or known."""

from .blind import snr
from .data_aided import data_aided_snr
from .fit import Check, SymbolFit, fit_symbols
from .result import Interval, SnrResult

__all__ = ["Check", "Interval", "SnrResult", "SymbolFit", "data_aided_snr", "fit_symbols", "snr"]
