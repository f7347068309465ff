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
_ROUNDS = 4
_STEPS = 4


def _welch(x: NDArray, nperseg: int) -> NDArray:
    """The 2 x 2 spectral matrix at each frequency; its mean over them is the covariance."""
    window = signal.windows.hann(nperseg, sym=False).astype(np.float32)
    segments = sliding_window_view(x, nperseg, axis=-1)[:, :: nperseg - nperseg // 2]
    spectra = fft.fft((segments - segments.mean(axis=-1, keepdims=True)) * window)
    matrices = np.einsum("asf,bsf->fab", spectra, spectra.conj(), dtype=complex)
    return matrices / (segments.shape[1] * np.sum(window**2))


class _Precision:
    """The inverse of a stationary covariance, as a filter."""

    def __init__(self, spectra: NDArray, samples: int, real: bool) -> None:
        # The inverse of a raw estimate would be ruled by its chance dips, so smooth it first.
        bins = len(spectra)
        lags = fft.ifftshift(np.arange(bins) - bins // 2)
        taper = signal.windows.parzen(2 * min(bins // 2, max(samples // 32, 2)) + 1)
        weights = np.interp(lags, np.arange(len(taper)) - len(taper) // 2, taper, 0, 0)
        self.size = fft.next_fast_len(samples + bins)
        self._real = real
        taps = fft.ifft(np.linalg.inv(_refiltered(spectra, weights) + 1e-5 * np.eye(2)), axis=0)
        self.at_zero = taps[0]
        # Tapering keeps the response positive definite between the bins.
        padded = np.zeros((2, 2, self.size), np.complex64)
        padded[..., lags] = np.moveaxis(taps, 0, -1) * np.maximum(1 - abs(lags) / (bins // 2), 0)
        self._response = fft.fft(padded)

    def __call__(self, x: NDArray) -> NDArray:
        spectrum = fft.fft(x, self.size)
        mixed = self._response[:, 0] * spectrum[0] + self._response[:, 1] * spectrum[1]
        filtered = fft.ifft(mixed)[:, : x.shape[1]]
        return filtered.real if self._real else filtered


def _refiltered(spectra: NDArray, lag_weights: NDArray) -> NDArray:
    return fft.fft(fft.ifft(spectra, axis=0) * lag_weights[:, None, None], axis=0)


def _fill(x: NDArray, missing: NDArray, precision: _Precision) -> None:
    """Moves the missing samples towards their likeliest values, by conjugate gradients."""
    residual = -precision(x)[missing]
    direction = residual
    spread = np.zeros_like(x)
    for _ in range(_STEPS):
        error = np.vdot(residual, residual).real
        if error < 1e-20:
            return
        spread[missing] = direction
        response = precision(spread)[missing]
        step = error / np.vdot(direction, response).real
        x[missing] += step * direction
        residual = residual - step * response
        direction = residual + np.vdot(residual, residual).real / error * direction


def _surprises(x: NDArray, precision: _Precision) -> NDArray:
    """The instants that the rest of the samples fail to predict: impulses under a strong signal."""
    errors = precision(x)
    size = abs(np.sum(errors.conj() * (np.linalg.inv(precision.at_zero) @ errors), axis=0))
    # An impulse spoils its neighbours' predictions too, so take the peaks alone.
    return (size > _SURPRISE * np.median(size)) & (size == ndimage.maximum_filter1d(size, 5))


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
        if missing.any():
            _fill(x, missing, precision)
        missing |= _surprises(x, precision)
        if not missing.any():
            break
        _fill(x, missing, precision)
        spectra = _welch(x, nperseg) + _unpredicted(missing, precision.at_zero)
    product = np.maximum((spectra[:, 0, 0] * spectra[:, 1, 1]).real, np.finfo(float).tiny)
    return np.minimum(abs(spectra[:, 0, 1]) ** 2 / product, 1)
