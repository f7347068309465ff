"""The MSC against frequency."""

import itertools
import math
import operator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._arrays import NanPolicy, shaped, unmasked
from .channels import Channels, named_inputs
from .welch import Welch


def coherence_spectrum(
    x: ArrayLike,
    y: ArrayLike | None = None,
    fs: float = 1.0,
    nperseg: int | None = None,
    *,
    window: Any = "hann",
    noverlap: int | None = None,
    axis: int = -1,
    nan_policy: NanPolicy = "raise",
) -> tuple[NDArray, NDArray]:
    """Frequencies and the MSC at each, without impulses, laid out as `scipy.signal.coherence`.

    Impulses are replaced by what the other samples predict, and Welch's method does the rest.
    `window`, `nperseg` (256, or the window's length) and `noverlap` (half of that) are SciPy's.
    Real inputs give a one-sided spectrum.

    With `x` alone, of shape (..., channels, samples), the MSC has the shape
    (..., channels, channels, frequencies), and entry [a, b] is that of channels a and b.
    """
    if not 0 < fs < math.inf:
        raise ValueError(f"fs must be a positive sample rate, not {fs}")
    channels = Channels(named_inputs(x, y), axis, nan_policy, stacked=y is None)
    rows = channels.floats(slice(None))
    rows = rows if channels.real else [row.view(np.complex64) for row in rows]
    welch = _welch_for(rows[0].shape[-1], window, nperseg, noverlap)
    frequencies = (np.fft.rfftfreq if channels.real else np.fft.fftfreq)(len(welch.window), 1 / fs)
    msc = np.empty((channels.rows, channels.count, channels.count, len(frequencies)))
    for row, variances in enumerate(channels.variances()):
        matrices = _robust_msc([channel[row] for channel in rows], variances, welch)
        msc[row] = matrices[..., : len(frequencies)]
    if y is None:
        return frequencies, shaped(msc, channels.batch)
    return frequencies, np.moveaxis(shaped(msc[:, 0, 1], channels.batch), -1, axis)


def _welch_for(samples: int, window: Any, nperseg: int | None, noverlap: int | None) -> Welch:
    from scipy.signal import get_window

    named = isinstance(window, str | tuple)
    length = operator.index((256 if named else len(window)) if nperseg is None else nperseg)
    if not 4 <= length < samples:
        raise ValueError(
            f"nperseg must be from 4 to below the {samples} samples that there are, not {length}"
        )
    hop = length - (length // 2 if noverlap is None else operator.index(noverlap))
    if not 0 < hop <= length:
        raise ValueError(f"noverlap must be from 0 to {length - 1}, not {noverlap}")
    if length + hop > samples:
        raise ValueError(
            f"{samples} samples hold only one segment of nperseg={length}, which would read 1 at "
            "every frequency: lower nperseg"
        )
    taper = get_window(window, length) if named else unmasked(window, "window")
    if taper.shape != (length,) or taper.dtype.kind not in "biuf":
        raise ValueError(f"window must be a name, or nperseg={length} real numbers")
    if not (np.isfinite(taper).all() and taper.any()):
        raise ValueError("window must be finite, and not all zero")
    return Welch(taper / abs(taper).max(), hop)


def _robust_msc(channels: list[NDArray], variances: NDArray, welch: Welch) -> NDArray:
    """Each pair's two-sided MSC: 0 with a silent channel, and NaN with one that is not finite."""
    from .impulses import could_hide_impulses, filled_spectra, standardised

    msc = np.multiply.outer(np.sign(np.outer(variances, variances)), np.ones(len(welch.window)))
    live = np.flatnonzero(variances > 0)
    if len(live) < 2:
        return msc
    rows, outliers = zip(*(standardised(channels[c], variances[c]) for c in live), strict=True)
    x = np.array(rows)
    # Channels without impulses share one pass.
    clean = [k for k, at in enumerate(outliers) if not len(at)]
    plain = welch(x if len(clean) == len(x) else x[clean]) if len(clean) > 1 else None
    for a, b in itertools.combinations(range(len(live)), 2):
        spectra = None
        if plain is not None and a in clean and b in clean:
            pair = [clean.index(a), clean.index(b)]
            spectra = plain[:, pair][:, :, pair]
        if spectra is None or could_hide_impulses(spectra, x.shape[1]):
            spectra = filled_spectra(x[[a, b]], [outliers[a], outliers[b]], welch)
        product = np.maximum((spectra[:, 0, 0] * spectra[:, 1, 1]).real, np.finfo(float).tiny)
        msc[live[[a, b]], live[[b, a]]] = np.minimum(abs(spectra[:, 0, 1]) ** 2 / product, 1)
    return msc
