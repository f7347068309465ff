"""Error rates and mutual information, from the fitted error and not from a Gaussian of its power.

They are those of a receiver that follows gain and carrier, and decides each symbol alone.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._fft import phasor
from .alphabet import Alphabet

_GOLDEN = (math.sqrt(5) - 1) / 2
"""Its multiples spread evenly, as do those of the root of 2, and the two are unrelated."""
_WIDER = 2.2
"""Phase errors are drawn this much too wide and weighted back, so that their tails are sampled."""
_ANGLES = 16
_RINGS = 4
_FADES = 8
_MOST_CELLS = 512
_SURE = 3e-4
"""At a lower symbol error rate, under 0.005 bit is lost."""
_GAUSSIAN = 4096
_SAMPLES_PER_POINT = 32


class Model(NamedTuple):
    """Some symbols as the fitted terms leave them, and the random error about them."""

    alphabet: Alphabet
    sent: NDArray[np.intp]
    means: NDArray[np.complex64]
    levels: NDArray[np.float32] | None
    """The signal's amplitude, where it fades."""
    noise: float
    phase_noise: float
    """In squared radians."""
    ring: float
    """The power of another carrier."""

    def scaled(self, factor: float) -> "Model":
        """With the whole error this many times as strong."""
        points = self.alphabet.points[self.sent]
        means = points + (self.means - points) * np.float32(math.sqrt(factor))
        powers = (factor * value for value in (self.noise, self.phase_noise, self.ring))
        return Model(self.alphabet, self.sent, means, self.levels, *powers)

    def _with_ring(self) -> NDArray[np.complex64]:
        if not self.ring:
            return self.means
        ring = phasor(_GOLDEN * np.arange(len(self.means))) * np.float32(math.sqrt(self.ring))
        return self.means + (ring if self.levels is None else ring / self.levels)


def gaussian(alphabet: Alphabet, noise: float) -> Model:
    """Noise alone."""
    sent = np.searchsorted(np.cumsum(alphabet.shares), (np.arange(_GAUSSIAN) + 0.5) / _GAUSSIAN)
    return Model(alphabet, sent, alphabet.points[sent], None, noise, 0, 0)


def error_rates(model: Model) -> tuple[float, float]:
    """Of symbols and of bits, where a step to a neighbour changes one bit."""
    from scipy.special import erfc, ndtri

    means, weights = model._with_ring(), np.ones(len(model.means))
    if model.phase_noise:
        draws = _WIDER * ndtri(((np.arange(len(means)) + 0.5) * math.sqrt(2)) % 1)
        weights = np.exp((1 / _WIDER**2 - 1) * draws**2 / 2)
        means = means * phasor(draws * math.sqrt(model.phase_noise) / (2 * np.pi))
    alphabet = model.alphabet
    steps = alphabet.steps.T[:, model.sent]
    lengths = abs(steps) + np.float32(1e-12)
    margins = lengths / 2 - ((means - alphabet.points[model.sent]) * steps.conj()).real / lengths
    margins *= np.float32(model.noise**-0.5) * (1 if model.levels is None else model.levels)
    crossings = erfc(margins.astype(float).clip(-26, 26)) / 2 * (lengths > 1e-9)
    symbols = -np.expm1(np.log1p(-np.minimum(crossings, 1 - 1e-12)).sum(axis=0))
    bits = np.minimum(crossings.sum(axis=0) / math.log2(len(alphabet.points)), 1)
    return float(np.average(symbols, weights=weights)), min(
        float(np.average(bits, weights=weights)), 0.5
    )


def mutual_information(model: Model, symbol_errors: float) -> float:
    """In bits: the entropy of the output, less that which is left once the symbol is known."""
    alphabet = model.alphabet
    if symbol_errors < _SURE:
        return alphabet.bits
    means, points = model._with_ring(), alphabet.points
    if len(means) >= _SAMPLES_PER_POINT * len(points):  # Where distortion has moved each point.
        sums = [np.bincount(model.sent, part, len(points)) for part in (means.real, means.imag)]
        points = (sums[0] + 1j * sums[1] + points / 8) / (
            np.bincount(model.sent, None, len(points)) + 1 / 8
        )
    shifts = means - points[model.sent]
    levels = (
        [1]
        if model.levels is None
        else np.quantile(model.levels, (np.arange(_FADES) + 0.5) / _FADES)
    )
    bits = [
        _information(points, alphabet.shares, shifts, model.noise / level**2, model.phase_noise)
        for level in levels
    ]
    return min(max(float(np.mean(bits)), 0), alphabet.bits)


def _information(
    points: NDArray, shares: NDArray, shifts: NDArray, noise: float, phase_noise: float
) -> float:
    """Densities are products of characteristic functions, on a grid finer than the noise."""
    from scipy.fft import fft2, ifft2, next_fast_len
    from scipy.special import ndtri, xlogy

    width = 2 * (abs(points).max() + abs(shifts).max() + 3 * math.sqrt(noise))
    cells = min(next_fast_len(math.ceil(1.4 * width / math.sqrt(noise / 2))), _MOST_CELLS)
    step = width / cells
    frequencies = np.fft.fftfreq(cells, step)
    # Sharing each shift among four cells blurs it by a sixth of a squared step.
    blur = np.exp(-2 * (np.pi * frequencies) ** 2 * (max(noise / 2, 1.9 * step**2) - step**2 / 6))
    error = (fft2(_histogram(shifts / step, cells)) * np.outer(blur, blur)).astype(np.complex64)
    angles = ndtri((np.arange(_ANGLES) + 0.5) / _ANGLES) if phase_noise else np.zeros(1)
    turns = np.exp(1j * angles * math.sqrt(phase_noise) / (angles.std() or 1))

    def entropy(centers: NDArray, weights: NDArray) -> float:
        cloud = np.outer(centers, turns).ravel()
        i, q = (
            phasor(-np.outer(frequencies, part).ravel()).reshape(cells, -1)
            for part in (cloud.real, cloud.imag)
        )
        density = ifft2(
            (i * np.repeat(weights / len(turns), len(turns)).astype("f")) @ q.T * error
        ).real.clip(0)
        return -float(xlogy(density, density).sum()) / math.log(2)

    order = np.argsort(abs(points))
    places = np.searchsorted(np.cumsum(shares[order]), (np.arange(_RINGS) + 0.5) / _RINGS)
    rings = points[order[places]] if phase_noise else points[:1]
    return entropy(points, shares) - float(
        np.mean([entropy(ring[None], np.ones(1)) for ring in rings])
    )


def _histogram(places: NDArray, cells: int) -> NDArray:
    rows, columns = np.floor(places.real).astype(int), np.floor(places.imag).astype(int)
    counts = np.zeros(cells * cells)
    for row, column in ((rows + i, columns + j) for i in (0, 1) for j in (0, 1)):
        weights = (1 - abs(places.real - row)) * (1 - abs(places.imag - column))
        counts += np.bincount(row % cells * cells + column % cells, weights, cells * cells)
    return counts.reshape(cells, cells) / len(places)


def struck(alphabet: Alphabet, impulse: float) -> tuple[float, float, float]:
    """The two error rates and the information of symbols under impulses of this power."""
    symbols, size = error_rates(gaussian(alphabet, impulse))[0], len(alphabet.points)
    # A wrong symbol has one wrong bit if it is a neighbour, and half of them if it is anywhere.
    far = impulse / (impulse + 2 * float(abs(alphabet.steps).max()) ** 2)
    rates = symbols, symbols * ((1 - far) / math.log2(size) + far / 2 * size / (size - 1))
    return *rates, min(math.log2(1 + 1 / impulse), alphabet.bits)
