"""Welch's coherence of two channels, with impulses treated as missing samples.

Zeroing an impulse would smear every strong signal over the band and lower the MSC. So the spectra
and the missing samples are estimated in turn, each from the other (expectation-maximisation).
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft, ndimage, signal

# The squared distance from the centre, in variances, that 1e-4 of Gaussian samples exceed.
_COMPLEX_CUT, _REAL_CUT = 9.2, 15.1
# A prediction error counts as an impulse at this many times the median error.
_SURPRISE = 16
_ROUNDS = 5
_STEPS = 3


def _welch(x: NDArray, nperseg: int) -> NDArray:
    """The 2 x 2 spectral matrix at each frequency; its mean over them is the covariance."""
    window = signal.windows.hann(nperseg, sym=False).astype(np.float32)
    segments = sliding_window_view(x, nperseg, axis=-1)[:, :: nperseg - nperseg // 2]
    segments = segments - segments.mean(axis=-1, keepdims=True)
    segments *= window
    a, b = fft.fft(segments, overwrite_x=True)
    aa, ab, bb = ((p * q.conj()).mean(axis=0, dtype=complex) for p, q in ((a, a), (a, b), (b, b)))
    return np.array([[aa, ab], [ab.conj(), bb]]).transpose(2, 0, 1) / np.sum(window**2)


class _Precision:
    """The inverse of a stationary covariance, as a filter."""

    def __init__(self, spectra: NDArray, samples: int, real: bool) -> None:
        # The inverse of a raw estimate would be ruled by its chance dips, so smooth it first.
        bins = len(spectra)
        lags = fft.ifftshift(np.arange(bins) - bins // 2)
        taper = signal.windows.parzen(2 * min(bins // 2, max(samples // 32, 2)) + 1)
        weights = np.interp(lags, np.arange(len(taper)) - len(taper) // 2, taper, 0, 0)
        smooth = fft.fft(fft.ifft(spectra, axis=0) * weights[:, None, None], axis=0)
        taps = fft.ifft(np.linalg.inv(smooth + 1e-5 * np.eye(2)), axis=0)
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
        a, b = fft.fft(sliding_window_view(padded, size, axis=-1)[:, ::step])
        mixed = self._response[:, 0] * a
        mixed += self._response[:, 1] * b
        filtered = fft.ifft(mixed, overwrite_x=True)[..., reach:-reach].reshape(2, -1)
        return (filtered.real if self._real else filtered)[:, : x.shape[1]]


def _fill(x: NDArray, missing: NDArray, precision: _Precision) -> NDArray:
    """Moves the missing samples towards their likeliest values, by conjugate gradients.

    Returns `precision(x)`, which is proportional to each sample's prediction error.
    """
    holes = np.nonzero(missing)
    errors, spread = precision(x), np.zeros_like(x)
    direction = -errors[holes]
    left = np.vdot(direction, direction).real
    for _ in range(_STEPS):
        if left < 1e-12:
            break
        spread[holes] = direction
        response = precision(spread)
        step = left / np.vdot(direction, response[holes]).real
        x[holes] += step * direction
        errors += step * response
        residual = -errors[holes]
        before, left = left, np.vdot(residual, residual).real
        direction = residual + left / before * direction
    return errors


def _replace_surprises(x: NDArray, errors: NDArray, at_zero: NDArray) -> NDArray:
    """Replaces the instants that the rest fail to predict: impulses under a strong signal."""
    excess = np.linalg.inv(at_zero).astype(x.dtype) @ errors
    size = abs(np.sum(errors.conj() * excess, axis=0))
    # An impulse spoils its neighbours' predictions too, so take the peaks alone.
    found = (size > _SURPRISE * np.median(size)) & (size == ndimage.maximum_filter1d(size, 5))
    x[:, found] -= excess[:, found]
    return found


def _unpredicted(missing: NDArray, at_zero: NDArray) -> NDArray:
    """The covariance per sample that filling leaves out, which is close to white."""
    alone = (missing & ~missing[::-1]).mean(axis=1)
    return missing.all(axis=0).mean() * np.linalg.inv(at_zero) + np.diag(alone / at_zero.diagonal())


def robust_msc(pair: NDArray, powers: NDArray, nperseg: int) -> NDArray:
    """The two-sided MSC of finite samples of shape (2, n), whose robust variances are `powers`."""
    if not powers.all():
        return np.zeros(nperseg)
    real = pair.dtype.kind != "c"
    wide = pair.astype(float if real else complex)
    wide -= np.median(wide.real, axis=1, keepdims=True)
    if not real:
        wide.imag -= np.median(wide.imag, axis=1, keepdims=True)
    wide /= np.sqrt(powers)[:, None]
    # The median of a two-level signal is one of its levels, so centre again on the mean.
    for _ in range(2):
        missing = abs(wide) ** 2 > (_REAL_CUT if real else _COMPLEX_CUT)
        kept = np.maximum((~missing).sum(axis=1, keepdims=True), 1)
        wide -= wide.sum(axis=1, keepdims=True, where=~missing) / kept
    x = np.where(missing, 0, wide).astype(pair.dtype)

    spectra = _welch(x, nperseg)
    for _ in range(_ROUNDS):
        precision = _Precision(spectra, x.shape[1], real)
        missing |= _replace_surprises(x, _fill(x, missing, precision), precision.at_zero)
        spectra = _welch(x, nperseg) + _unpredicted(missing, precision.at_zero)
        if missing.mean() < 1e-3:  # as in Gaussian noise: too few to have spoilt the first spectra
            break
    product = np.maximum((spectra[:, 0, 0] * spectra[:, 1, 1]).real, np.finfo(float).tiny)
    return np.minimum(abs(spectra[:, 0, 1]) ** 2 / product, 1)
