"""Welch's coherence of two channels, with impulses treated as missing samples.

Zeroing an impulse would smear every strong signal over the band and lower the MSC. So the spectra
and the missing samples are estimated in turn, each from the other (expectation-maximisation).
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft, signal

# The squared distance from the centre, in variances, that 1e-4 of Gaussian samples exceed.
_COMPLEX_CUT, _REAL_CUT = 9.2, 15.1
# A prediction error counts as an impulse at this many times the median error.
_SURPRISE = 16
_ROUNDS = 5
_STEPS = 3
# The holes count as filled when their errors add less than this share to the unpredictable power.
_FILLED = 1e-3
# A round that changes the spectra by less than this share is the last. Only the missing samples
# carry the change into the next round, which would be several times smaller.
_SETTLED = 0.1
# Samples per channel that are transformed at a time, so that they stay in the cache.
_STRETCH = 16384


def _probes(x: NDArray) -> NDArray:
    """Enough samples for a median, at uneven steps that no train of pulses follows."""
    count, n = 4096, x.shape[-1]
    if n <= count:
        return x
    return x[..., (np.arange(count) * (5**0.5 - 1) / 2 % 1 * n).astype(int)]


def _stretches(segments: NDArray) -> list[slice]:
    count = max(_STRETCH // segments.shape[-1], 1)
    return [slice(first, first + count) for first in range(0, segments.shape[1], count)]


def _welch(x: NDArray, nperseg: int) -> NDArray:
    """The 2 x 2 spectral matrix at each frequency; its mean over them is the covariance."""
    window = signal.windows.hann(nperseg, sym=False)
    taper = window.astype(x.dtype)
    segments = sliding_window_view(x, nperseg, axis=-1)[:, :: nperseg - nperseg // 2]
    own, ab = np.zeros((2, 2 * nperseg)), np.zeros(nperseg, complex)
    for stretch in _stretches(segments):
        part = segments[:, stretch] - segments[:, stretch].mean(axis=-1, keepdims=True)
        part *= taper
        a, b = spectra = fft.fft(part, overwrite_x=True)
        parts = spectra.view(np.float32)
        own += np.einsum("csf,csf->cf", parts, parts)
        a *= np.conjugate(b, out=b)
        ab += a.sum(axis=0)
    aa, bb = own[:, ::2] + own[:, 1::2]
    scale = segments.shape[1] * np.sum(window**2)
    return np.array([[aa, ab], [ab.conj(), bb]]).transpose(2, 0, 1) / scale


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
        for stretch in _stretches(segments):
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


def _without_impulses(pair: NDArray, powers: NDArray) -> tuple[NDArray, NDArray]:
    """The channels about their centres at unit power, with their impulses zeroed, and where."""
    real = pair.dtype.kind != "c"
    x, missing = np.empty_like(pair), np.empty(pair.shape, bool)
    for channel, power, out, holes in zip(pair, powers, x, missing, strict=True):
        reach = np.sqrt((_REAL_CUT if real else _COMPLEX_CUT) * power)
        probes = _probes(channel).astype(float if real else complex)
        centre = np.median(probes) if real else np.median(probes.real) + 1j * np.median(probes.imag)
        # The median of a two-level signal is one of its levels, so centre again on the mean.
        for _ in range(2):
            near = abs(probes - centre) <= reach
            centre += np.sum(probes[near] - centre) / max(near.sum(), 1)
        wide = np.subtract(channel, centre, dtype=probes.dtype)
        wide *= 1 / np.sqrt(power)
        with np.errstate(over="ignore"):  # what overflows is an impulse
            out[:] = wide
            holes[:] = abs(out) > reach / np.sqrt(power)
        out[holes] = 0
    return x, missing


def robust_msc(pair: NDArray, powers: NDArray, nperseg: int) -> NDArray:
    """The two-sided MSC of finite samples of shape (2, n), whose robust variances are `powers`."""
    if not powers.all():
        return np.zeros(nperseg)
    x, missing = _without_impulses(pair, powers)
    samples = x.shape[1]
    spectra = _welch(x, nperseg)
    smooth = _smoothed(spectra, samples)
    for _ in range(_ROUNDS):
        inverse = np.linalg.inv(smooth)
        precision = _Precision(inverse, samples, x.dtype.kind != "c")
        missing[:, _replace_surprises(x, _fill(x, missing, precision), precision.at_zero)] = True
        spectra = _welch(x, nperseg) + _unpredicted(missing, precision.at_zero)
        smooth = _smoothed(spectra, samples)
        change = inverse @ smooth - np.eye(2)
        if abs(np.einsum("fab,fba->f", change, change)).max() < 2 * _SETTLED**2:
            break
    product = np.maximum((spectra[:, 0, 0] * spectra[:, 1, 1]).real, np.finfo(float).tiny)
    return np.minimum(abs(spectra[:, 0, 1]) ** 2 / product, 1)
