"""The blind equaliser: least squares on a whole window, with no step size to choose.

Its input is one or more streams at the symbol rate. Symbols are one stream, and a waveform is
several bands, which together make a fractionally spaced filter.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._fft import fast_length, phasor, power, spectrum_of
from ._snr.fit import SymbolFit
from ._snr.result import READINGS
from ._units import DB

Symbols = NDArray[np.complex64]
Fitter = Callable[[Symbols], SymbolFit]

SYMBOLS_PER_TAP = 12
"""With fewer, the taps would fit the noise."""
_RIDGE = 2e-6
"""Streams overlap, and this share of each one's power keeps single precision stable."""
_TAP_PRICE = 2.0
"""A tap pays if it explains this many times its own noise (Akaike)."""
_MOST_ROUNDS = 12
_LONGEST_STEP = 4.0
"""Soft decisions follow the error, so Newton's step is longer than that of least squares."""
_SETTLED = 0.01
"""A step that takes under this share off the error is the last."""
_OPEN_ISI_DB = -14.0
"""Under less ISI than this the decisions that a fit starts from are the right ones."""
_FLATTER = 0.01
"""A fall of the kurtosis that shows that an eye has opened."""
_UNREAD_ROUNDS = 3
"""Steps that are taken while the fit refuses the symbols."""
_MERGED = 0.5
"""Soft decisions follow this share of the error once about a sixth of them are wrong."""
_MOST_FORESEEN = 0.03
"""The share of the SNR that may come from data that repeats: 0.13 dB."""
_KURTOSIS_SPAN = 10
"""The kurtosis is a noisier guide than decisions, so it moves only the nearest taps."""
_LINE = 25
"""A line in the squares is this many times their mean periodogram; noise passes once in 1e10."""


class Stream(NamedTuple):
    values: Symbols
    span: int
    """Its taps reach this many symbols each way."""


def lags_to(span: int) -> list[int]:
    """0, 1, -1, 2, -2 and so on."""
    return [(k + 1) // 2 * (1 if k % 2 else -1) for k in range(2 * span + 1)]


def delayed(values: NDArray, lags: Sequence[int]) -> NDArray:
    """A row for each lag, with zeros beyond the ends."""
    reach, count = max(map(abs, lags)), len(values)
    padded = np.zeros(count + 2 * reach, values.dtype)
    padded[reach : reach + count] = values
    return np.array([padded[reach - lag : reach - lag + count] for lag in lags])


def gram_of(rows: NDArray[np.complex64]) -> NDArray[np.complex128]:
    """The sums of conj(row i) times row j."""
    from scipy.linalg.blas import cherk

    upper = cherk(1.0, rows.T, trans=2).astype(complex)
    return upper + np.triu(upper, 1).conj().T


class Equalised(NamedTuple):
    symbols: Symbols
    fit: SymbolFit
    taps: NDArray[np.complex64]
    """Stream after stream, in the order of `lags_to`."""
    optimism_db: float
    """What the fit's SNR owes to taps that were fitted on its own noise and data."""

    @property
    def snr_db(self) -> float:
        result = self.fit.result
        return result.snr_db - self.optimism_db if result.status in READINGS else -math.inf


def filtered(streams: Sequence[Stream], taps: NDArray) -> Symbols:
    """The output of these taps, for streams of any length."""
    from scipy.linalg.blas import caxpy

    out, first = np.zeros_like(streams[0].values), 0
    for values, span in streams:
        lags, count = lags_to(span), len(values)
        for i in np.flatnonzero(taps[first : first + len(lags)]).tolist():
            late, early = max(lags[i], 0), max(-lags[i], 0)
            caxpy(values, out, count - late - early, taps[first + i], offx=early, offy=late)
        first += len(lags)
    return out


class Equaliser:
    """Filters are vectors in a basis whose outputs are orthonormal: one Cholesky factor's.

    Each stream's taps run from the middle out, so a short filter is the start of a longer one.
    """

    def __init__(
        self, streams: Sequence[Stream], fitter: Fitter, most_foreseen: float = _MOST_FORESEEN
    ) -> None:
        from scipy.linalg.lapack import ztrtri

        self._fitter, self._span = fitter, streams[0].span
        self._most_foreseen = most_foreseen
        self._rows = np.concatenate([delayed(values, lags_to(span)) for values, span in streams])
        self._ends = np.cumsum([2 * span + 1 for _, span in streams])
        gram = gram_of(self._rows)
        diagonal = gram.diagonal().real
        ridge = _RIDGE * (diagonal + diagonal[0]) + 1e-30
        self._inverse = ztrtri(np.linalg.cholesky(gram + np.diag(ridge)), lower=1)[0]
        self._factor = self._inverse @ (gram + np.diag(ridge))

    def _onto(self, target: Symbols) -> NDArray:
        """The filter whose output is nearest the target."""
        return self._inverse @ (self._rows @ target.conj()).conj()

    def _taps(self, vector: NDArray) -> NDArray[np.complex64]:
        return (vector @ self._inverse.conj()).astype(np.complex64)

    def best(self, fit: SymbolFit | None = None) -> Equalised | None:
        """The best filter, or None if there is none. `fit` is that of the first stream as it is."""
        fit = fit or self._fitter(self._rows[0])
        if is_open(fit) and fit.terms.get("isi", -math.inf) < _OPEN_ISI_DB:
            return self.refined(self._factor[:, 0], fit)
        flatness, vector = max(map(self._opened, self._starts()), key=lambda each: each[0])
        opened = None
        if flatness > self._flattened(self._factor[:, 0])[0] + _FLATTER:
            # Near a null in the band, only a longer filter makes the points stand apart.
            opened = self.refined(vector) or self.refined(self._opened(vector, self._span)[1])
            # An echo can make few points look like many, so the open eye's name is the better one.
            if not is_open(fit) or (opened and not opened.fit.terms):
                return opened
        found = filter(None, (opened, self.refined(self._factor[:, 0], fit)))
        return max(found, key=lambda each: each.snr_db, default=None)

    def _starts(self) -> list[NDArray]:
        """The first stream as it is, and whitened towards each side."""
        reach = min(2 * _KURTOSIS_SPAN + 1, self._ends[0])
        block = self._factor[:reach, :reach]
        covariance = block.conj().T @ block
        lags = np.array(lags_to(reach // 2))
        starts = [self._factor[:, 0]]
        for side in (lags >= 0, lags <= 0):
            taps = np.linalg.inv(covariance[np.ix_(side, side)])[:, 0]
            starts.append(self._factor[:, np.flatnonzero(side)] @ taps)
        return starts

    def _flattened(self, vector: NDArray) -> tuple[float, NDArray]:
        """Minus the kurtosis of the filter's output, and the filter after a step of Newton's."""
        count = self._rows.shape[1]
        y = self._taps(vector * (math.sqrt(count) / np.linalg.norm(vector))) @ self._rows
        target = y * (2 - np.minimum(power(y), np.float32(6))) + _real_part(y)
        return float(np.vdot(y, target).real) / count, self._onto(target)

    def _opened(self, vector: NDArray, span: int = _KURTOSIS_SPAN) -> tuple[float, NDArray]:
        """The filter of least kurtosis near this one, which needs neither carrier nor points."""
        flatness = -math.inf
        for _ in range(4 * _MOST_ROUNDS):
            old, (flatness, vector) = flatness, self._flattened(vector)
            vector[2 * span + 1 : self._ends[0]] = 0
            vector[0] += 1e-30
            if abs(flatness - old) < _FLATTER / 100:
                break
        # The eye may open at a delay that leaves the taps too little room on one side.
        lags = np.array(lags_to(self._span))
        shares = power(self._taps(vector)[: len(lags)])
        shift = round(float(lags @ shares / (shares.sum() + 1e-30)))
        if shift:
            vector = self._onto(delayed(self._taps(vector) @ self._rows, [-shift])[0])
        return flatness, vector * self._factor[0, 0].real / (np.linalg.norm(vector) + 1e-30)

    def toward(self, target: Symbols) -> Equalised | None:
        """The best filter, from one whose output is known."""
        return self.refined(self._onto(target))

    def refined(self, vector: NDArray, fit: SymbolFit | None = None) -> Equalised | None:
        """Newton's method on the likelihood, whose score is the fit's error."""
        taps = self._taps(vector)
        y = taps @ self._rows
        fit, optimism = fit or self._fitter(y), 0.0
        for turn in range(1, _MOST_ROUNDS + 1):
            error = np.nan_to_num(fit.residuals * fit.gain)
            signal = np.nan_to_num(fit.symbols * fit.gain)
            if not (known := np.count_nonzero(error)):  # No carrier shows, so the filter stays.
                return Equalised(y, fit, taps, 0.0) if fit.result.status in READINGS else None
            error -= signal * np.complex64(np.vdot(signal, error) / np.vdot(signal, signal))
            variance = float(np.vdot(error, error).real) / known + 1e-30
            noise = fit.result.noise_power if fit.result.status in READINGS else variance
            length = max(noise / variance, 1)
            moved = vector - min(length, _LONGEST_STEP) * self._onto(error)
            kept = self._significant(power(moved) / (length**2 * variance))
            step = float(power(moved * kept - vector).sum()) / known
            vector, taps = moved * kept, self._taps(moved * kept)
            optimism = (np.count_nonzero(kept) - 1) * length / known
            y = taps @ self._rows
            fit = self._fitter(y)
            if step < _SETTLED * noise or (
                turn >= _UNREAD_ROUNDS and fit.result.status not in READINGS
            ):
                break
        if fit.result.status not in READINGS:
            return None
        foreseen = foreseen_share(fit, self._span) * 10 ** (-fit.result.snr_db / 10)
        if foreseen > self._most_foreseen:
            return None
        return Equalised(y, fit, taps, DB * (optimism + foreseen))

    def shortened_db(self, found: Equalised, count: int) -> float:
        """Its SNR with only the best `count` neighbouring taps of the first stream."""
        order = np.argsort(lags_to(self._span))
        if len(order) <= count:
            return found.snr_db
        covariance = self._factor.conj().T @ self._factor
        products = covariance @ found.taps
        picks = np.lib.stride_tricks.sliding_window_view(order, count)
        taps = np.linalg.solve(covariance[picks[:, :, None], picks[:, None]], products[picks, None])
        kept = (products[picks].conj() * taps[..., 0]).real.sum(axis=1).max()
        share = kept / np.vdot(found.taps, products).real / (1 + 10 ** (-found.snr_db / 10))
        return DB * math.log(share / (1 - share))

    def _significant(self, sizes: NDArray) -> NDArray[np.bool_]:
        """Of each stream, as many taps from the middle out as pay their price."""
        kept = np.zeros(len(sizes), bool)
        for first, last in zip([0, *self._ends[:-1]], self._ends, strict=True):
            profit = np.cumsum(sizes[first:last] - _TAP_PRICE)
            kept[first : first + profit.argmax() + 1] = profit.max() > 0 or not first
        return kept


def is_open(fit: SymbolFit) -> bool:
    """Whether the points stand apart. Among merged ones, ISI passes for noise."""
    if fit.result.status not in READINGS or np.isnan(fit.residuals.real).all():
        return False
    return doubt_of(fit) < _MERGED * 10 ** (-fit.result.snr_db / 10)


def is_coloured(symbols: Symbols) -> bool:
    """Whether nearby symbols are alike, as echoes make them."""
    x = symbols - symbols.mean()
    likeness = power(np.correlate(x, x[:-_KURTOSIS_SPAN]))
    return bool(likeness[1:].max() * len(x) > _LINE * likeness[0])


def _real_part(y: Symbols) -> Symbols:
    """The kurtosis's term in conj(y), which BPSK needs. Its squares have a line."""
    squares = np.square(y)
    lines = spectrum_of(squares, fast_length(2 * len(y)))
    heights = power(lines)
    best = int(heights.argmax())
    if heights[best] < _LINE * heights.mean():
        return np.zeros(1, np.complex64)
    carrier = phasor(best / len(lines) * np.arange(len(y)))
    # Short blocks follow a carrier that wanders.
    starts = np.arange(0, len(y), 128)
    sizes = np.diff(starts, append=len(y))
    means = np.add.reduceat(squares * carrier.conj(), starts) / sizes.astype(np.float32)
    return np.repeat(means, sizes) * carrier * y.conj()


def foreseen_share(fit: SymbolFit, span: int) -> float:
    """What a filter adds to the SNR by foreseeing each symbol from its neighbours.

    It is r / (1 - r) where they explain a share r, and so 0 for scrambled data.
    """
    from scipy.linalg import toeplitz

    sent = np.nan_to_num((fit.symbols - fit.residuals) * fit.gain)
    products = np.array([np.vdot(sent[: len(sent) - k], sent[k:]) for k in range(2 * span + 1)])
    covariance = toeplitz(products.astype(complex) / (products[0].real + 1e-30)) + 1e-6 * np.eye(
        2 * span + 1
    )
    by_chance = 2 * span / len(sent)
    return max(float(np.linalg.inv(covariance)[span, span].real) - 1 - by_chance, 0)


def doubt_of(fit: SymbolFit) -> float:
    """The mean variance of a symbol about its soft decision, at unit power."""
    residuals = np.nan_to_num(fit.residuals)
    followed = float(np.vdot(residuals, residuals).real) / max(np.count_nonzero(residuals), 1)
    return max(10 ** (-fit.result.snr_db / 10) - followed, 0)


def response(stream: Stream, fit: SymbolFit) -> tuple[NDArray, float]:
    """The channel from the fit's symbols at unit power to the stream, and the power left over."""
    values, span = stream
    sent = (fit.symbols - fit.residuals) * fit.gain / np.float32(math.sqrt(fit.result.signal_power))
    lost = np.isnan(sent)
    rows = np.concatenate(
        [delayed(np.nan_to_num(sent), lags_to(span)), [np.ones_like(sent), values]]
    )
    rows[:, :span] = rows[:, len(values) - span :] = 0
    if lost.any():
        near = np.convolve(lost, np.ones(5), "same") > 0
        rows[:, near] = 0
    gram = gram_of(rows)
    count, size = gram[-2, -2].real + 1e-30, len(gram) - 1
    normal = gram[:-1, :-1] + count * np.diag([doubt_of(fit) + 1e-6] * (size - 1) + [1e-6])
    taps = np.linalg.solve(normal, gram[:-1, -1])
    left = (gram[-1, -1] - np.vdot(gram[:-1, -1], taps)).real / max(count - size, 1)
    return taps[:-1], max(float(left), 1e-7 * float(power(taps).sum()), 1e-30)
