"""A sweep's results as curves with confidence bands."""

import math
import numbers
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .._units import DB
from ._cell import METRICS, metrics_of
from ._checks import require_choice
from .results import Results

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["plot"]

MAX_PANELS = 48
_ERRORS = ("rmse", "mse", "nmse", "mse_over_bound")
_AXES = {"snr_db": "Es/N0 (dB)", "n": "Samples per window", "msc": "True MSC", "smi": "True SMI"}
_UNITS = {"snr": "dB", "entropy": "nats"}
_COLOURS = "#0072b2 #e69f00 #009e73 #cc79a7 #56b4e9 #d55e00 #7a5195 #8c8c00 #8c564b".split()  # noqa: SIM905
_MARKERS = "sv^D<>Pp"


def plot(
    results: Results,
    path: str | os.PathLike | None = None,
    *,
    x: str | None = None,
    metric: str | None = None,
    title: str = "",
    ylim: tuple[float, float] | None = None,
) -> "Figure":
    """One curve per estimator of `metric` against `x`, and one panel per value of the rest.

    `x` is by default the parameter with the most values. The bands are 95% confidence intervals,
    and the grey lines are the bounds or the truth. The figure is returned, and saved if `path` is
    given.
    """
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    if not results.rows or not results.parameters:
        raise ValueError("a plot needs results with at least one parameter")
    x = x or max(results.parameters, key=lambda name: len(results.distinct(name)))
    metric = metric or results.metric
    require_choice("x", x, results.parameters)
    require_choice("metric", metric, metrics_of(results.quantity))
    others = [name for name in results.parameters if name != x and len(results.distinct(name)) > 1]
    panels = list(dict.fromkeys(tuple(row[name] for name in others) for row in results))
    if len(panels) > MAX_PANELS:
        raise ValueError(f"a plot has at most {MAX_PANELS} panels, not {len(panels)}")
    columns = 2 if len(panels) == 4 else min(len(panels), 3)
    lines = math.ceil(len(panels) / columns)

    # Labels are the user's text, in which a dollar sign must not start a formula.
    with rc_context({"text.parse_math": False, "text.usetex": False, "font.size": 9}):
        figure = Figure((max(3.1 * columns, 4.6) + 1.6, 2.9 * lines + 0.6), layout="constrained")
        grid = figure.subplots(lines, columns, sharey=True, squeeze=False).ravel()
        legend: dict[str, Any] = {}
        for axes, panel in zip(grid, panels, strict=False):
            chosen = dict(zip(others, panel, strict=True))
            legend |= _panel(axes, results.where(**chosen), x, metric)
            axes.set_title(", ".join(f"{k} = {_text(v)}" for k, v in chosen.items()), size=9)
            axes.set_xlabel(_AXES.get(x, x.rpartition(".")[2]))
        for axes in grid[len(panels) :]:
            axes.remove()
        unit = _UNITS.get(results.quantity) if metric in ("rmse", "bias", "mean") else None
        for axes in grid[::columns]:
            axes.set_ylabel(METRICS[metric] + (f" ({unit})" if unit else ""))
        if metric in _ERRORS and np.any(results[metric] > 0):
            grid[0].set_yscale("log")
        if ylim:
            grid[0].set_ylim(ylim)
        for axes in grid[: len(panels)]:
            _plain_log_ticks(axes)
        if title:
            figure.suptitle(title)
        _legend(grid[columns - 1], legend)
        if path is not None:
            figure.savefig(path, dpi=100)
    return figure


def _text(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def _panel(axes: Any, results: Results, x: str, metric: str) -> dict[str, Any]:
    """Draw the curves, and return them by label."""
    values = results.distinct(x)
    if all(isinstance(v, numbers.Real) and not isinstance(v, bool) for v in values):
        places = {value: value for value in values}
        steps = np.diff(sorted(values))
        if min(values) > 0 and len(steps) > 1 and steps[-1] > 3 * steps[0]:
            axes.set_xscale("log")
    else:
        places = {value: index for index, value in enumerate(values)}
        axes.set_xticks(range(len(values)), [_text(value) for value in values])
    curves = {}
    for index, label in enumerate(results.distinct("estimator")):
        rows = sorted(results.where(estimator=label), key=lambda row: places[row[x]])
        own = Results(rows, results.parameters, results.quantity)
        at = [places[row[x]] for row in rows]
        style: dict[str, Any] = {
            "color": _COLOURS[index % len(_COLOURS)],
            "marker": _MARKERS[index % len(_MARKERS)],
            "linewidth": 1,
        }
        if label == "renyi":
            style = {"color": "black", "marker": "o", "linewidth": 1.8, "zorder": 3}
        (curves[label],) = axes.plot(at, own[metric], markersize=3, **style)
        band = own[f"{metric}_low"], own[f"{metric}_high"]
        axes.fill_between(at, *band, color=style["color"], alpha=0.13, linewidth=0)
    for (label, level), dashes in zip(_references(own, metric).items(), ("--", ":"), strict=False):
        (curves[label],) = axes.plot(at, level, dashes, color="0.4", linewidth=1.2, zorder=4)
    axes.grid(alpha=0.25)
    return curves


def _references(results: Results, metric: str) -> dict[str, Sequence]:
    """The levels that a perfect estimator would have."""
    first, ones = results.rows[0], np.ones(len(results))
    if metric == "mean" and "truth" in first:
        return {"truth": results["truth"].tolist()}
    if metric in ("coverage", "bias"):
        return {"ideal": (ones * (0.95 if metric == "coverage" else 0)).tolist()}
    levels = {}
    for column in ("bound", "envelope_bound"):
        if metric in _ERRORS and column in first:
            scale = {
                "nmse": ones * DB if results.quantity == "snr" else results["truth"],
                "mse_over_bound": results["bound"],
            }.get(metric, ones)
            level = np.where(results[column] > 0, results[column], np.nan)
            level /= np.where(scale == 0, np.nan, scale)
            levels[column.replace("_", " ")] = (level if metric == "rmse" else level**2).tolist()
    return levels


def _plain_log_ticks(axes: Any) -> None:
    """Matplotlib's own labels for a log axis are formulas, which are turned off."""
    from matplotlib import ticker

    for axis in (axes.xaxis, axes.yaxis):
        if axis.get_scale() == "log":
            low, high = axis.get_view_interval()
            choices = (500, (1,)), (40, (1, 3)), (4, (1, 2, 5)), (0, range(1, 10))
            marks = next(marks for span, marks in choices if high > span * low)
            axis.set_major_locator(ticker.LogLocator(subs=marks, numticks=12))
            axis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
            axis.set_minor_formatter(ticker.NullFormatter())


def _legend(axes: Any, curves: dict[str, Any]) -> None:
    # Labels are set afterwards, since Matplotlib drops those that start with an underscore.
    box = axes.legend(
        curves.values(), ["-"] * len(curves), loc="upper left", bbox_to_anchor=(1, 1), frameon=False
    )
    for text, label in zip(box.get_texts(), curves, strict=True):
        text.set_text(label)
