"""Main figures of de Cabrera's thesis (UPC, 2023), chapters 4 and 5, with our default added."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .._information import entropy
from ._checks import require_choice
from .distributions import Density, MixturePair
from .estimation import Estimator, estimators
from .plots import plot
from .results import Results
from .rivals.coherence import fixed_kernel_msc, fixed_kernel_variance
from .scenarios import Antennas, Link, Noise, Scenario
from .sweeps import sweep

__all__ = ["redraw_thesis"]


@dataclass(frozen=True)
class _Figure:
    title: str
    metric: str
    trials: int
    scenario: Scenario
    grid: dict[str, Any]
    """Its last parameter is the horizontal axis."""
    estimators: Any = None
    ylim: tuple[float, float] | None = None
    derived: Callable[[dict[str, Any]], dict[str, Any]] | None = None


def _variants(quantity: str, option: str, values: dict[str, Any], *names: str) -> dict[str, Any]:
    """Our default, and the thesis's estimators at several values of one option."""
    known = estimators(quantity)
    return {"renyi": known["renyi"]} | {
        f"{name}, {label}": known[name].using(**{option: value})
        for name in names or ["thesis"]
        for label, value in values.items()
    }


def _smoothings(*values: float) -> dict[str, float]:
    return {f"p = {value:g}": value for value in values}


def _printed_entropy(x: Any, p: float = 0.1) -> Any:
    """With the smoothing variance in the input's units, as (4.114) prints it."""
    return entropy(x, method="characteristic", smoothing_variance=p * x.shape[-1] ** -0.4)


def _smoothing_of_panel(point: dict[str, Any]) -> dict[str, float]:
    chosen = {(0, 0.1): 5, (0, 1): 2.5, (0.9, 0.1): 0.5, (0.9, 1): 0.25}
    return {"thesis,thesis-reduced.smoothing": chosen[point["separation"], point["smi"]]}


def _chapter_4() -> dict[str, _Figure]:
    sizes = [100, 316, 1000, 3162, 10_000]
    smi, printed = estimators("smi"), Estimator(_printed_entropy, batched=True)
    return {
        "4.7": _Figure(
            "Entropy of the three-part mixture, by smoothing", "mean", 200, Density(),
            {"n": sizes},
            {"renyi": "renyi"} | {f"thesis, p = {p}": printed.using(p=p) for p in (0.01, 0.1, 1)},
        ),
        "4.9": _Figure(
            "Entropy of five distributions", "mean", 200, Density(),
            {"shape": ["gaussian", "mixture", "student", "pareto", "uniform"], "n": sizes},
            {"renyi": "renyi", "thesis": printed},
        ),
        "4.10": _Figure(
            "Entropy estimators on the three-part mixture", "mse", 200, Density(), {"n": sizes},
            estimators("entropy") | {"thesis": printed},
        ),
        "4.12": _Figure(
            "SMI of four clusters, by smoothing", "mean", 20, MixturePair(separation=0.9),
            {"n": [1000, 10_000], "smi": [0, 0.1, 0.25, 0.5, 0.75, 1]},
            _variants("smi", "smoothing", _smoothings(0.25, 2.5), "thesis", "thesis-reduced"),
        ),
        "4.13": _Figure(
            "An SMI of 0.1 in three mixtures", "mean", 40, MixturePair(smi=0.1),
            {"separation": [0, 0.5, 0.9], "n": sizes},
            _variants("smi", "smoothing", _smoothings(2.5)),
        ),
        "4.14": _Figure(
            "SMI estimators", "nmse", 30, MixturePair(),
            {"separation": [0, 0.9], "smi": [0.1, 1], "n": sizes[:4]}, derived=_smoothing_of_panel,
        ),
        "4.15": _Figure(
            "An SMI of 1 by the dimension of the map, p = 0.25", "bias", 10,
            MixturePair(1, 0.9, 100_000), {"thesis,szego.dimension": [25, 51, 101, 201, 401]},
            {
                "renyi": "renyi",
                "thesis": smi["thesis"].using(smoothing=0.25),
                "szego": smi["thesis"].using(method="szego", smoothing=0.25),
            },
        ),
    }  # fmt: skip


def _chapter_5() -> dict[str, _Figure]:
    links = {"constellation": ["qpsk", "16apsk", "16qam"], "snr_db": range(-5, 41, 5)}
    rivals = {name: one for name, one in estimators("snr").items() if name != "mer"}
    widths = {f"v1 = {v:g}": (v, 1000) for v in (0.001, 0.03, 1)}
    return {
        "5.4": _Figure(
            "Variance of Gaussian noise, by kernel variance", "mse_over_bound", 1000, Noise(),
            {"n": [100, 1000], "thesis.kernel_variance": np.logspace(-3, 2, 11)},
            {"renyi": "renyi", "thesis": Estimator(fixed_kernel_variance, batched=True)},
            (0.7, 30),
        ),
        "5.6": _Figure(
            "Unit variance with outliers", "bias", 200, Noise(n=1000),
            {"outlier_rate": [0.05, 0.2], "outlier_db": range(-10, 31, 2)}, ylim=(-0.1, 2),
        ),
        "5.9": _Figure(
            "MSC of Gaussian noise, by kernel variance", "mse", 500, Antennas(),
            {"msc": [0.1, 0.5, 0.9], "thesis.kernel_variance": np.logspace(-2, 1, 10)},
            {"renyi": "renyi", "thesis": Estimator(fixed_kernel_msc, batched=True)},
        ),
        "5.10": _Figure(
            "MSC with a share of the pairs replaced", "bias", 200, Antennas(),
            {"replacement_rate": [0.2, 0.5], "msc": [*np.arange(10) / 10, 0.99]},
        ),
        "5.14": _Figure(
            "SNR with fixed kernel variances, v2 = 1000", "nmse", 100, Link(),
            {"constellation": ["qpsk", "16apsk"], "snr_db": range(0, 41, 5)},
            _variants("snr", "kernel_variances", widths), (1e-3, 10),
        ),
        "5.18": _Figure(
            "SNR of QPSK at 15 dB under a carrier offset", "nmse", 50, Link(snr_db=15),
            {"offset": [0, 1e-4, 1e-3], "n": [100, 316, 1000, 3162]},
            _variants("snr", "lags", {"K = 10": 10, "K = 100": 100, "all pairs": None}),
            (1e-4, 1),
        ),
        "5.19": _Figure(
            "SNR estimators with a locked carrier", "nmse", 200, Link(), links, rivals, (1e-3, 10)
        ),
        "5.20": _Figure(
            "SNR estimators with an offset of 0.0001 cycles per symbol", "nmse", 200,
            Link(offset=1e-4, phase=(1e-4, 0.1)), links,
            rivals | {"thesis, K = 50": rivals["thesis"].using(lags=50)}, (1e-3, 10),
        ),
    }  # fmt: skip


def redraw_thesis(
    folder: str | os.PathLike,
    figures: Sequence[str] | None = None,
    *,
    trials: int | None = None,
    **options: Any,
) -> dict[str, Results]:
    """Write each figure, such as "5.19", to `folder` as figure-5.19.png and figure-5.19.csv.

    `trials` replaces each figure's own number of them. The other options are those of `sweep`.
    """
    known = _chapter_4() | _chapter_5()
    figures = list(known if figures is None else figures)
    for number in figures:
        require_choice("a figure", number, known)
    Path(folder).mkdir(parents=True, exist_ok=True)
    drawn = {}
    for number in figures:
        figure, stem = known[number], Path(folder) / f"figure-{number}"
        count = figure.trials if trials is None else trials
        design = figure.scenario, figure.grid, figure.estimators
        results = sweep(*design, derived=figure.derived, trials=count, **options)
        results.save(f"{stem}.csv")
        labels = {"x": list(figure.grid)[-1], "title": f"Figure {number}. {figure.title}"}
        plot(results, f"{stem}.png", metric=figure.metric, ylim=figure.ylim, **labels)
        drawn[number] = results
    return drawn
