"""The default measures of dependence between two rows of real or complex samples."""

import numpy as np
from numpy.typing import NDArray

from . import features
from .features import Features, cross_covariance, smoothing_variance
from .grids import grid_smi

SMOOTHING = 0.1
# Beyond this SMI, smooth features miss much of it.
_STRONG = 2
# A grid that falls short of this share of what they hold has missed something too.
_AGREE = 0.9


def _polar_order(n: int) -> int:
    """For as many polar features as the samples support: 5 at 32 samples, 44 from about 3500."""
    return min(max(round(n**0.25 / 2.2), 1), 4)


def _polar(x: NDArray) -> Features:
    return features.polar(x, _polar_order(len(x)), _polar_order(len(x)))


def _smoothed(x: NDArray, variance: float, clipped: bool) -> tuple[Features, Features]:
    if x.dtype.kind != "c":
        return features.smoothed(x, variance, clipped)
    side, order = _polar(x), _polar_order(len(x))
    return features.damped(side, order, variance), features.damped(side, order, 2 * variance)


def smoothed_smi(x: NDArray, y: NDArray, smoothing: float, clipped: bool = False) -> float:
    """2 I(v) - I(2 v), which cancels the first-order loss to a smoothing of variance v."""
    variance = smoothing_variance(smoothing, len(x))
    x_maps, y_maps = (_smoothed(z, variance, clipped) for z in (x, y))
    return max(2 * _excess(x_maps[0], y_maps[0]) - _excess(x_maps[1], y_maps[1]), 0.0)


def default_smi(x: NDArray, y: NDArray) -> tuple[float, bool]:
    """The SMI, and whether the samples resolve it. If they do not, it is a lower bound."""
    if x.dtype.kind == y.dtype.kind == "c":  # Polar features are smooth enough as they are.
        smooth = max(_excess(_polar(x), _polar(y)), 0.0)
    else:
        smooth = smoothed_smi(x, y, SMOOTHING)
    if smooth < _STRONG:
        return smooth, True
    fine, resolved = grid_smi(x, y)
    return max(smooth, fine), resolved and fine > _AGREE * smooth


def _excess(x: Features, y: Features) -> float:
    """The cross-covariance's squared norm, less its mean for independent streams."""
    power = x.power * y.power
    if power == 0:
        return 0.0
    floor = power + 2 * _memory(x, y, power)
    return float(np.sum(cross_covariance(x, y) ** 2)) - floor / (len(x.cells) - 1)


def _memory(x: Features, y: Features, power: float) -> float:
    """Bartlett's sum over lags of the product of the two sides' self-similarities.

    It is what oversampling adds to the floor. A product that outlasts sqrt(n) lags marks sorted
    data or a trend, which are taken at face value.
    """
    total, lag = 0.0, 1
    while lag * lag <= len(x.cells):
        stride = lag // 4 + 1
        product = x.self_similarity(lag + stride // 2) * y.self_similarity(lag + stride // 2)
        if product < 0.002 * power:
            return total
        total += stride * product
        lag += stride
    return 0.0


def canonical_correlation(x: NDArray, y: NDArray) -> float:
    """The largest correlation between a smooth function of `x` and one of `y`."""
    n = len(x)
    variance, count = smoothing_variance(0.1, n), min(round(n**0.25) + 1, 32)
    x_map, y_map = (
        _polar(z) if z.dtype.kind == "c" else features.leading(z, variance, count) for z in (x, y)
    )
    covariance = cross_covariance(x_map, y_map)
    return min(float(np.linalg.norm(covariance, 2)), 1.0) if covariance.size else 0.0
