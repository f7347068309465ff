"""The one interface that every estimator in a sweep fills, and the built-in ones by name."""

import dataclasses
import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import renyi

from ._checks import Unsupported
from .scenarios import Trials

__all__ = ["Estimator", "Reading", "estimators"]


class Reading(NamedTuple):
    """What an estimator may return in place of a bare value."""

    value: Any
    std: Any = math.nan
    """Its own standard error, whose 95% interval a sweep checks."""
    ok: Any = True
    """False where it refuses, or warns against a value, which still counts towards the error."""


@dataclass(frozen=True)
class Estimator:
    """A function of a scenario's windows, such as `f(x, constellation)` or `f(x, y)`.

    It returns a number or a `Reading`, and NaN where it has no answer. If `batched`, it takes one
    window per row and returns arrays. A sweep also takes a plain function of one window.
    """

    function: Callable[..., Any]
    batched: bool = False
    options: Mapping[str, Any] = field(default_factory=dict)
    """Keyword arguments for `function`."""

    def using(self, **options: Any) -> "Estimator":
        """The same estimator with more keyword arguments."""
        return dataclasses.replace(self, options={**self.options, **options})

    def read(self, trials: Trials) -> NDArray:
        """The fields of `Reading` as three rows, with one column per trial."""
        table = np.full((3, len(trials.samples[0])), np.nan)
        places: Any = [slice(None)] if self.batched else range(table.shape[1])
        for place in places:
            windows = (samples[place] for samples in trials.samples)
            try:
                answer = self.function(*windows, *trials.known, **self.options)
            except Unsupported:
                continue
            reading = Reading(*answer) if isinstance(answer, tuple) else Reading(answer)
            value = np.asarray(reading.value)
            if value.dtype.kind not in "biuf" or value.shape != table[0, place].shape:
                raise ValueError(
                    f"an estimator must return one real number per window, not {answer!r:.60}"
                )
            for row, values in zip(table, reading, strict=True):
                row[place] = values
        return table


def _snr(x: NDArray, constellation: Any, **options: Any) -> Reading:
    result = renyi.snr(x, constellation, **options)
    return Reading(result.snr_db, result.std_db, result.ok)


def _msc(x: NDArray, y: NDArray, **options: Any) -> NDArray:
    return renyi.coherence(x, y, **options).msc


def _evidence(x: NDArray, y: NDArray, **options: Any) -> NDArray:
    return renyi.independence_test(x, y, **options).statistic


def estimators(quantity: str) -> dict[str, Estimator]:
    """The built-in estimators of "snr", "variance", "msc", "entropy", "smi" or "dependence".

    "renyi" is this package's default, and "thesis" is the form that the thesis prints.

    >>> list(estimators("msc"))
    ['renyi', 'thesis', 'sample', 'tyler']
    """
    by_quantity = _built_in()
    if quantity not in by_quantity:
        raise ValueError(
            f"built-in estimators exist for {', '.join(by_quantity)}, not for {quantity!r}"
        )
    return dict(by_quantity[quantity])


def is_rival(estimator: Estimator) -> bool:
    """Whether it is a built-in rival, none of which calls this package's own estimators."""
    functions = (one.function for named in _built_in().values() for one in named.values())
    built_in = any(estimator.function is function for function in functions)
    return built_in and estimator.function.__module__.startswith(f"{__package__}.rivals")


@functools.cache
def _built_in() -> dict[str, dict[str, Estimator]]:
    from .rivals import coherence, dependence, entropy, moments, smi, snr, two_kernel

    batched = functools.partial(Estimator, batched=True)
    return {
        "snr": {
            "renyi": batched(_snr),
            "thesis": batched(two_kernel.two_kernel),
            "m2m4": batched(moments.m2m4),
            "m6": batched(moments.m6),
            "m8": batched(moments.m8),
            "ks": batched(snr.kolmogorov_smirnov),
            "em": batched(snr.em),
            "mer": batched(snr.mer),
        },
        "variance": {
            "renyi": batched(renyi.variance),
            "thesis": batched(renyi.variance).using(method="entropy"),
            "sample": batched(coherence.sample_variance),
            "tyler": batched(coherence.tyler_variance),
        },
        "msc": {
            "renyi": batched(_msc),
            "thesis": batched(_msc).using(method="entropy"),
            "sample": batched(coherence.sample_msc),
            "tyler": batched(coherence.tyler_msc),
        },
        "entropy": {
            "renyi": batched(renyi.entropy),
            "thesis": batched(renyi.entropy).using(method="characteristic"),
            "knn": Estimator(entropy.nearest_neighbour),
            "spacing": Estimator(entropy.spacing),
            "kde": Estimator(entropy.kernel_density),
        },
        "smi": {
            "renyi": batched(renyi.smi),
            "thesis": batched(renyi.smi).using(method="characteristic"),
            "thesis-reduced": batched(renyi.smi).using(method="reduced_bias"),
            "lsmi": Estimator(smi.least_squares),
            "partitioning": Estimator(smi.adaptive_partitioning),
            "kde": Estimator(smi.kernel_density),
            "nocco": Estimator(dependence.nocco),
        },
        "dependence": {
            "renyi": batched(_evidence),
            "hsic": Estimator(dependence.hsic),
            "coco": Estimator(dependence.coco),
            "kcca": Estimator(dependence.kcca),
            "nocco": Estimator(dependence.nocco),
            "kpca": Estimator(dependence.kernel_pca),
            "dcor": Estimator(dependence.distance_correlation),
        },
    }


def labelled(chosen: Any, quantity: str) -> dict[str, Estimator]:
    """Estimators by label, from None (every built-in one), one, a list, or a dict of labels."""
    if chosen is None:
        return estimators(quantity)
    if not isinstance(chosen, Mapping):
        listed = list(chosen) if isinstance(chosen, list | tuple) else [chosen]
        chosen = {_label(one): one for one in listed}
        if len(chosen) < len(listed):
            raise ValueError("two estimators have the same name: pass a dict of labels")
    if not chosen:
        raise ValueError("a sweep needs at least one estimator")
    return {str(label): _estimator(one, quantity) for label, one in chosen.items()}


def _label(one: Any) -> str:
    function = one.function if isinstance(one, Estimator) else one
    return one if isinstance(one, str) else getattr(function, "__name__", type(function).__name__)


def _estimator(one: Any, quantity: str) -> Estimator:
    if isinstance(one, Estimator):
        return one
    if callable(one):
        return Estimator(one)
    known = estimators(quantity)
    if not isinstance(one, str) or one.lower() not in known:
        raise ValueError(f"{one!r} is not an estimator of {quantity}: use {', '.join(known)}")
    return known[one.lower()]
