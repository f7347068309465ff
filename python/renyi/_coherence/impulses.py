"""Welch's spectra of two channels, with impulses treated as missing samples.

Zeroing an impulse would smear every strong signal over the band and lower the MSC. So the spectra
and the missing samples are estimated in turn, each from the other (expectation-maximisation).
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft, signal

from .._fft import power
from .welch import Welch, stretches

# The squared distance from the centre, in variances, that 1e-4 of Gaussian samples exceed.
_COMPLEX_CUT, _REAL_CUT = 9.2, 15.1
_BEYOND_CUT = 1e-4
# A prediction error counts as an impulse at this many times the median error.
_SURPRISE = 16
_ROUNDS = 5
_STEPS = 3
# The holes count as filled when their errors add less than this share to the unpredictable power.
_FILLED = 1e-3
# A round that changes the spectra by less than this share is the last. Only the missing samples
# carry the change into the next round, which would be several times smaller.
_SETTLED = 0.1
# An impulse can hide under a signal only if the other samples predict all but this share of it.
_UNPREDICTED = 0.25


def _probes(x: NDArray) -> NDArray:
    """Enough samples for a median, at uneven steps that no train of pulses follows."""
    count, n = 4096, x.shape[-1]
    if n <= count:
        return x
    return x[..., (np.arange(count) * (5**0.5 - 1) / 2 % 1 * n).astype(int)]


def _lags(bins: int) -> NDArray:
    return fft.ifftshift(np.arange(bins) - bins // 2)


def _smoothed(spectra: NDArray, samples: int) -> NDArray:
    """Spectra that can be inverted. The inverse of a raw estimate is ruled by its chance dips."""
    bins = len(spectra)
    taper = signal.windows.parzen(2 * min(bins // 2, max(samples // 32, 2)) + 1)
    weights = np.interp(_lags(bins), np.arange(len(taper)) - len(taper) // 2, taper, 0, 0)
    smooth = fft.fft(fft.ifft(spectra, axis=0) * weights[:, None, None], axis=0)
    # The floor follows the peaks, whose rounding errors would make identical channels indefinite.
    floor = 1e-5 + 1e-6 * np.trace(smooth, axis1=1, axis2=2).real
    return smooth + floor[:, None, None] * np.eye(2)


class _Precision:
    """The inverse of a stationary covariance, as a filter."""

    def __init__(self, inverse_spectra: NDArray, samples: int, real: bool) -> None:
        bins = len(inverse_spectra)
        lags, taps = _lags(bins), fft.ifft(inverse_spectra, axis=0)
        self.at_zero = taps[0].real if real else taps[0]
        self._real, self._reach = real, bins // 2
        # Tapering keeps the response positive definite between the bins.
        padded = np.zeros((2, 2, 1, fft.next_fast_len(min(samples + bins, 8 * bins))), np.complex64)
        padded[:, :, 0, lags] = np.moveaxis(taps, 0, -1) * (1 - abs(lags) / self._reach)
        self._response = fft.fft(padded)

    def __call__(self, x: NDArray) -> NDArray:
        """Overlap-save, by hand since the two channels mix in the frequency domain."""
        size, reach = self._response.shape[-1], self._reach
        step = size - 2 * reach
        padded = np.pad(x, [(0, 0), (reach, reach + -x.shape[1] % step)])
        segments = sliding_window_view(padded, size, axis=-1)[:, ::step]
        out = np.empty((2, segments.shape[1], step), x.dtype)
        for stretch in stretches(segments):
            spectra = fft.fft(segments[:, stretch])
            crossed = self._response[[0, 1], [1, 0]] * spectra[::-1]
            spectra *= self._response[[0, 1], [0, 1]]
            spectra += crossed
            filtered = fft.ifft(spectra, overwrite_x=True)[..., reach:-reach]
            out[:, stretch] = filtered.real if self._real else filtered
        return out.reshape(2, -1)[:, : x.shape[1]]


def _fill(x: NDArray, missing: NDArray, precision: _Precision) -> NDArray:
    """Moves the missing samples towards their likeliest values, by conjugate gradients.

    Returns `precision(x)`, which is proportional to each sample's prediction error.
    """
    holes = np.divmod(np.flatnonzero(missing), x.shape[1])
    errors, spread = precision(x), np.zeros(x.shape, x.dtype)
    variances = (1 / precision.at_zero.diagonal().real).astype(np.float32)[holes[0]]
    direction, before = np.zeros(len(variances), x.dtype), np.inf
    for steps in range(_STEPS):
        residual = -errors[holes]
        left = np.vdot(residual, variances * residual).real
        if left < (_FILLED * x.size if steps else 1e-12):
            break
        direction, before = variances * residual + float(left / before) * direction, left
        spread[holes] = direction
        response = precision(spread)
        step = left / np.vdot(direction, response[holes]).real
        x[holes] += step * direction
        response *= step
        errors += response
    return errors


def _replace_surprises(x: NDArray, errors: NDArray, at_zero: NDArray) -> NDArray:
    """Replaces the instants that the rest fail to predict: impulses under a strong signal."""
    unpredicted = np.linalg.inv(at_zero)
    (first, mixed), (_, second) = np.linalg.cholesky(unpredicted).conj().T.astype(x.dtype)
    a, b = errors
    size = abs(first * a + mixed * b) ** 2 + abs(second * b) ** 2
    large = np.flatnonzero(size > _SURPRISE * np.median(_probes(size)))
    # An impulse spoils its neighbours' predictions too, so take the peaks alone.
    around = size.take(large + np.arange(-2, 3)[:, None], mode="clip")
    found = large[size[large] == around.max(axis=0)]
    x[:, found] -= unpredicted @ errors[:, found]
    return found


def _unpredicted(missing: NDArray, at_zero: NDArray) -> NDArray:
    """The covariance per sample that filling leaves out, which is close to white."""
    both = np.count_nonzero(missing[0] & missing[1])
    alone = np.array([np.count_nonzero(channel) for channel in missing]) - both
    return (both * np.linalg.inv(at_zero) + np.diag(alone / at_zero.diagonal())) / missing.shape[1]


def standardised(channel: NDArray, variance: float) -> tuple[NDArray, NDArray]:
    """A channel about its centre at unit power, and where it has outliers.

    If those are no more and no larger than in Gaussian noise, it has none.
    """
    real = channel.dtype.kind != "c"
    cut = _REAL_CUT if real else _COMPLEX_CUT
    probes = _probes(channel).astype(float if real else complex)
    centre = np.median(probes) if real else np.median(probes.real) + 1j * np.median(probes.imag)
    # The median of a two-level signal is one of its levels, so centre again on the mean.
    for _ in range(2):
        near = abs(probes - centre) <= np.sqrt(cut * variance)
        centre += np.sum(probes[near] - centre) / max(near.sum(), 1)
    with np.errstate(over="ignore", invalid="ignore"):  # what overflows is an impulse
        x = channel - channel.dtype.type(centre)
        x.view(np.float32)[...] /= np.float32(np.sqrt(variance))
        powers = power(x)
    outliers = np.flatnonzero(powers > cut)
    expected = _BEYOND_CUT * len(x)
    if len(outliers) <= 2 * expected + 3 and np.all(powers[outliers] < 2 * cut):
        outliers = outliers[:0]
    return x, outliers


def could_hide_impulses(spectra: NDArray, samples: int) -> bool:
    """Whether a pair with these spectra, of unit power, is predictable enough for that."""
    inverse = np.linalg.inv(_smoothed(spectra, samples))
    return bool(inverse.mean(axis=0).diagonal().real.max() * _UNPREDICTED > 1)


def filled_spectra(pair: NDArray, outliers: list[NDArray], welch: Welch) -> NDArray:
    """The spectra of two `standardised` channels, whose impulses it fills in."""
    missing = np.zeros(pair.shape, bool)
    for holes, at in zip(missing, outliers, strict=True):
        holes[at] = True
    pair[missing] = 0
    samples, model = pair.shape[1], Welch.hann(len(welch.window))
    smooth = _smoothed(model(pair), samples)
    for _ in range(_ROUNDS):
        inverse = np.linalg.inv(smooth)
        precision = _Precision(inverse, samples, pair.dtype.kind != "c")
        errors = _fill(pair, missing, precision)
        missing[:, _replace_surprises(pair, errors, precision.at_zero)] = True
        unpredicted = _unpredicted(missing, precision.at_zero)
        spectra = model(pair) + unpredicted
        smooth = _smoothed(spectra, samples)
        change = inverse @ smooth - np.eye(2)
        if abs(np.einsum("fab,fba->f", change, change)).max() < 2 * _SETTLED**2:
            break
    same = welch.hop == model.hop and np.allclose(welch.window, model.window)
    return spectra if same else welch(pair) + unpredicted
