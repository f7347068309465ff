"""The public calls: argument checks, the choice of estimator, and batching."""

import functools
import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._arrays import NanPolicy, raises_on_nan, require_finite, shaped, time_last
from . import characteristic, dependence
from .characteristic import KernelGrid
from .potential import kernel_entropy
from .shifts import shift_pvalue, shifted_statistics
from .symbols import Contingency, collision_entropy

MIN_SAMPLES = 16
MIN_SYMBOLS = 2

_TUNING = ("smoothing", "smoothing_variance", "dimension", "support", "span")
# Each call's methods, the default first, with the options that each takes.
_Methods = dict[str, tuple[str, ...]]
_ENTROPY: _Methods = {"kernel": (), "characteristic": _TUNING}
_SMI: _Methods = {
    "rank": ("smoothing",),
    "clipped": ("smoothing",),
    "characteristic": _TUNING,
    "reduced_bias": (*_TUNING, "shift"),
    "szego": _TUNING,
}
_CORRELATION: _Methods = {"rank": (), "characteristic": _TUNING}
_DISCRETE: _Methods = {"corrected": (), "plug_in": ()}
_TEST: _Methods = {"shift": (), "permutation": ()}
_REAL_ONLY = ("clipped", "characteristic", "reduced_bias", "szego")
_LOWER_BOUND = "this SMI is a lower bound: the dependence is finer than the samples can resolve"


class LowerBoundWarning(UserWarning):
    """An estimate would rise with more samples."""


@dataclass(frozen=True)
class IndependenceResult:
    """The outcome of `independence_test`, as numbers or as arrays of the batch's shape."""

    statistic: Any
    """The evidence for dependence: a log likelihood ratio, or for symbols the plug-in SMI."""
    pvalue: Any
    """The chance of a statistic this large if the two streams were independent."""


def entropy(
    x: ArrayLike,
    *,
    discrete: bool = False,
    method: str | None = None,
    smoothing: float | None = None,
    smoothing_variance: float | None = None,
    dimension: int | None = None,
    support: float | None = None,
    span: float | None = None,
    axis: int = -1,
    nan_policy: NanPolicy = "raise",
) -> Any:
    """Rényi-2 entropy in nats, -ln ∫ f²; of I and Q jointly for complex samples.

    Quantised samples read as the signal before the quantiser. Constant samples give -inf. With
    `discrete`, each distinct value is a symbol and the result is -ln Σ p².

    `method` is "kernel" (default) or "characteristic", the thesis's form, which takes the tuning
    arguments described under `smi`. For symbols it is "corrected" (default) or "plug_in".

    >>> x = np.random.default_rng(0).uniform(0, 8, 10_000)
    >>> round(entropy(x) / math.log(2), 1)  # bits
    3.0
    """
    given = _given(_TUNING, smoothing, smoothing_variance, dimension, support, span)
    method = _choose(method, _DISCRETE if discrete else _ENTROPY, given)
    estimate: Callable[[NDArray], float] = kernel_entropy
    if discrete:
        estimate = functools.partial(collision_entropy, plug_in=method == "plug_in")
    elif method == "characteristic":
        estimate = functools.partial(characteristic.entropy, grid=_kernel_grid(0.1, given))
    return _each_row(estimate, {"x": x}, method, discrete, axis, nan_policy)[0]


def smi(
    x: ArrayLike,
    y: ArrayLike,
    *,
    discrete: bool = False,
    method: str | None = None,
    smoothing: float | None = None,
    smoothing_variance: float | None = None,
    dimension: int | None = None,
    support: float | None = None,
    span: float | None = None,
    shift: int | None = None,
    axis: int = -1,
    nan_policy: NanPolicy = "raise",
) -> Any:
    """Squared-loss mutual information, ∫∫ f(x, y)² / (f(x) f(y)) - 1.

    It is 0 only for independent variables, and r² / (1 - r²) for a real Gaussian pair. Either side
    may be real or complex, and batch shapes broadcast. With `discrete`, values are symbols. Where a
    dependence is too fine for the samples, a `LowerBoundWarning` says that it reads low.

    `method` is "rank" (default), "clipped" (for strong dependence in light tails), or one of the
    thesis's "characteristic", "reduced_bias" and "szego". For symbols it is "corrected" (default)
    or "plug_in". `smoothing` is p in a smoothing variance of p n^(-2/5) times the samples' own.
    The thesis's forms also take `smoothing_variance` (in input units, in place of `smoothing`),
    `dimension` (N), `support` (k, 2.5) and `span` (q, 6), and "reduced_bias" takes the `shift` of
    the copy whose SMI it subtracts (n // 2).

    >>> x, noise = np.random.default_rng(0).standard_normal((2, 100_000))
    >>> round(smi(x, 0.5 * x + 0.75**0.5 * noise), 1)
    0.3
    """
    given = _given(_TUNING, smoothing, smoothing_variance, dimension, support, span)
    method = _choose(method, _DISCRETE if discrete else _SMI, given | _given(("shift",), shift))
    grid = _kernel_grid({"rank": dependence.SMOOTHING, "clipped": 0.25}.get(method, 0.5), given)

    def estimate(x: NDArray, y: NDArray) -> float:
        if discrete:
            table = Contingency(x, y)
            return table.plug_in_smi() if method == "plug_in" else table.smi()
        if method == "rank" and smoothing is None:
            value, resolved = dependence.default_smi(x, y)
            if not resolved:
                warnings.warn(_LOWER_BOUND, LowerBoundWarning, stacklevel=4)
            return value
        if method in ("rank", "clipped"):
            return dependence.smoothed_smi(x, y, grid.smoothing, method == "clipped")
        shifts: tuple[int, ...] = (0,)
        if method == "reduced_bias":
            shifts = (0, len(x) // 2 if shift is None else shift)
            if not 0 < shifts[1] < len(x):
                raise ValueError(f"shift must be from 1 to {len(x) - 1}, not {shift}")
        matrices = characteristic.coherence_matrices(x, y, grid, shifts, method == "szego")
        value, *floor = (float(np.sum(abs(matrix) ** 2)) for matrix in matrices)
        return value - sum(floor)

    return _each_row(estimate, {"x": x, "y": y}, method, discrete, axis, nan_policy)[0]


def maximal_correlation(
    x: ArrayLike,
    y: ArrayLike,
    *,
    discrete: bool = False,
    method: str | None = None,
    smoothing: float | None = None,
    smoothing_variance: float | None = None,
    dimension: int | None = None,
    support: float | None = None,
    span: float | None = None,
    axis: int = -1,
    nan_policy: NanPolicy = "raise",
) -> Any:
    """The largest correlation between any function of `x` and any function of `y`, from 0 to 1.

    This is the Hirschfeld-Gebelein-Rényi coefficient: |r| for a Gaussian pair. A maximum over noisy
    values is above 0 for independent samples too, so decide with `independence_test`.

    `method` is "rank" (default) or "characteristic", which takes the tuning arguments of `smi`.

    >>> x = np.random.default_rng(0).standard_normal(10_000)
    >>> round(maximal_correlation(x, x**2), 2)
    1.0
    """
    given = _given(_TUNING, smoothing, smoothing_variance, dimension, support, span)
    method = _choose(method, {"plug_in": ()} if discrete else _CORRELATION, given)
    grid = _kernel_grid(0.5, given)

    def estimate(x: NDArray, y: NDArray) -> float:
        if discrete:
            return Contingency(x, y).maximal_correlation()
        if method == "rank":
            return dependence.canonical_correlation(x, y)
        return float(np.linalg.norm(characteristic.coherence_matrices(x, y, grid)[0], 2))

    return _each_row(estimate, {"x": x, "y": y}, method, discrete, axis, nan_policy)[0]


def independence_test(
    x: ArrayLike,
    y: ArrayLike,
    *,
    discrete: bool = False,
    method: str = "shift",
    axis: int = -1,
    nan_policy: NanPolicy = "raise",
) -> IndependenceResult:
    """Test whether simultaneous samples of two streams are independent.

    The default compares the streams with circular shifts of themselves, so it holds its level on
    oversampled and correlated streams. Trends and steady tones look as dependent at any shift, so
    it cannot judge them. For independent draws that were sorted, use `method="permutation"`.
    The result is the same on every call.

    >>> x, noise = np.random.default_rng(0).standard_normal((2, 1000))
    >>> independence_test(x, x * noise).pvalue < 1e-6
    True
    """
    _choose(method, _TEST, {})

    def test(x: NDArray, y: NDArray) -> tuple[float, float]:
        if method == "permutation":  # Shifts of shuffled pairs are random permutations.
            order = np.random.default_rng(0).permutation(len(x))
            x, y = x[order], y[order]
        if discrete:
            statistics, cycle = Contingency(x, y).shifted_statistics(), None
        else:
            statistics, cycle = shifted_statistics(x, y)
        return statistics[0], shift_pvalue(statistics, cycle)

    pair = {"x": x, "y": y}
    return IndependenceResult(*_each_row(test, pair, method, discrete, axis, nan_policy, fields=2))


def _given(names: tuple[str, ...], *values: Any) -> dict[str, Any]:
    return {name: value for name, value in zip(names, values, strict=True) if value is not None}


def _kernel_grid(smoothing: float, given: dict[str, Any]) -> KernelGrid:
    if "smoothing" in given and "smoothing_variance" in given:
        raise ValueError("give smoothing or smoothing_variance, not both")
    return replace(KernelGrid(smoothing), **given)


def _choose(method: str | None, methods: _Methods, given: dict[str, Any]) -> str:
    """The method's name, once it is known to exist and to take the options given."""
    method = next(iter(methods)) if method is None else method
    if method not in methods:
        raise ValueError(f"method must be one of {', '.join(map(repr, methods))}, not {method!r}")
    for name in given:
        if name not in methods[method]:
            raise ValueError(f"{name} does not apply to method {method!r}")
    return method


def _each_row(
    estimate: Callable[..., Any],
    inputs: dict[str, ArrayLike],
    method: str,
    discrete: bool,
    axis: int,
    nan_policy: str,
    fields: int = 1,
) -> list[Any]:
    """Each of the `fields` values of `estimate` on each row, in the batch's shape."""
    raises = raises_on_nan(nan_policy)
    arrays = [time_last(values, axis, name) for name, values in inputs.items()]
    lengths = [array.shape[-1] for array in arrays]
    if len(set(lengths)) > 1:
        raise ValueError(f"x and y must be equally long, not {lengths[0]} and {lengths[1]} samples")
    least = MIN_SYMBOLS if discrete else MIN_SAMPLES
    if lengths[0] < least:
        raise ValueError(f"at least {least} samples are needed along the axis, not {lengths[0]}")
    if method in _REAL_ONLY and any(array.dtype.kind == "c" for array in arrays):
        raise TypeError(f"method {method!r} needs real samples; the default takes complex ones")
    batch = np.broadcast_shapes(*(array.shape[:-1] for array in arrays))

    usable = np.ones(batch, bool)
    for name, array in zip(inputs, arrays, strict=True):
        usable &= np.isfinite(array).all(axis=-1)
        if raises and not usable.all():
            require_finite(np.moveaxis(array, -1, axis), name)
    arrays = [np.broadcast_to(array, (*batch, lengths[0])) for array in arrays]
    results = np.full((math.prod(batch), fields), np.nan)
    for row, index in enumerate(np.ndindex(batch)):
        if usable[index]:
            results[row] = estimate(*(array[index] for array in arrays))
    return [shaped(values, batch) for values in results.T]
