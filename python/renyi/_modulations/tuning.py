"""What the user says about a signal, checked once, and the chunk sizes that follow from it."""

import math
import operator
from dataclasses import dataclass, replace

from .. import _core

GUARD = 32
"""Symbols at each end of a chunk that the matched filter needs, and that are not read."""
CHUNK = 4096
"""The fewest symbols synchronised together: the clock of a weak signal needs about this many."""
CLOCK_ERROR = 0.005
"""How far the true symbol rate may be from the nominal one."""
SHORTEST = 128
"""The fewest symbols in which a clock can show."""
BRIEFEST = 48
"""The same for on-off keying, whose clock is plain in its envelope."""


def require_rate(name: str, rate: float) -> None:
    if not 0 < rate < math.inf:
        raise ValueError(f"{name} must be a positive number, not {rate}")


@dataclass(frozen=True)
class Tuning:
    """Frequencies are in Hz. `symbol_rate` is None until a search has found it."""

    sample_rate: float
    symbol_rate: float | None = None
    center: float | None = None
    search_width: float | None = None
    rolloff: float = 0.35
    code_rate: float | None = None
    window: int = CHUNK
    real: bool = False

    def __post_init__(self) -> None:
        require_rate("the sample rate", self.sample_rate)
        if not 0 < self.rolloff <= 1:
            raise ValueError(f"rolloff must be above 0 and at most 1, not {self.rolloff}")
        if self.code_rate is not None and not 0 < self.code_rate <= 1:
            raise ValueError(f"the code rate must be above 0 and at most 1, not {self.code_rate}")
        if self.search_width is not None:
            require_rate("the search width", self.search_width)
        low, high = 0 if self.real else -self.sample_rate / 2, self.sample_rate / 2
        if self.center is not None and not low <= self.center <= high:
            raise ValueError(
                f"the center, {self.center:.10g} Hz, is outside the sampled band, {low:.10g} to "
                f"{high:.10g} Hz: give it as an offset within that band"
            )
        if operator.index(self.window) < _core.min_window:
            raise ValueError(
                f"window must be at least {_core.min_window} symbols, not {self.window}"
            )
        if self.symbol_rate is not None:
            self._check_ratio(self.symbol_rate)

    def _check_ratio(self, symbol_rate: float) -> None:
        require_rate("the symbol rate", symbol_rate)
        if self.ratio < 1 + self.rolloff:
            raise ValueError(
                f"a symbol rate of {symbol_rate:.10g} at a sample rate of {self.sample_rate:.10g} "
                f"leaves {self.ratio:.3g} samples per symbol, and a roll-off of {self.rolloff:g} "
                f"needs {1 + self.rolloff:g}. Symbols at one sample each need no symbol rate"
            )
        if (self.window + 2 * GUARD) * self.ratio > _core.max_window:
            raise ValueError(
                f"a window of {self.window} symbols at {self.ratio:.6g} samples per symbol exceeds "
                f"the limit of {_core.max_window} samples: shorten the window, or decimate first"
            )

    def at_rate(self, symbol_rate: float) -> "Tuning | None":
        """The same for a rate that was found, with a window that fits. None if none does."""
        ratio = self.sample_rate / symbol_rate
        window = min(self.window, int(_core.max_window / ratio / 1.01) - 2 * GUARD)
        if ratio < 1 + self.rolloff or window < _core.min_window:
            return None
        return replace(self, symbol_rate=symbol_rate, window=window)

    @property
    def least_ratio(self) -> float:
        """The fewest samples per symbol that hold a band. A discriminator's audio needs half."""
        return (1 + self.rolloff) * (2 if self.real else 1)

    @property
    def baud(self) -> float:
        """The symbol rate, or NaN."""
        return self.symbol_rate or math.nan

    @property
    def ratio(self) -> float:
        """Samples per symbol."""
        return self.sample_rate / self.baud

    @property
    def guard(self) -> int:
        """`GUARD` in samples."""
        return int(GUARD * self.ratio)

    @property
    def step(self) -> int:
        """A window in samples."""
        return int(self.window * self.ratio)

    @property
    def hop(self) -> int:
        """The samples that one chunk reads: a whole number of windows."""
        fit = (_core.max_window - 2 * self.guard) // self.step
        return self.step * max(1, min(CHUNK // self.window, fit))

    @property
    def chunk(self) -> int:
        """The samples in one chunk, with its guards."""
        return self.hop + 2 * self.guard

    @property
    def search_range(self) -> tuple[float, float]:
        """The middle and the reach of the search, in symbol rates."""
        if self.center is None and self.search_width is None:
            return (self.ratio / 4, self.ratio / 4) if self.real else (0, self.ratio / 2)
        return (self.center or 0) / self.baud, (self.search_width or 0) / self.baud

    def edges(self, samples: int) -> list[int]:
        """Where the windows of so many samples, guards included, start and end."""
        length = samples - 2 * self.guard
        count = max(1, round(length / self.step))
        return [self.guard + length * i // count for i in range(count + 1)]
