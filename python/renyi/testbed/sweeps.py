"""Every estimator on every combination of a scenario's parameters."""

import dataclasses
import functools
import inspect
import itertools
import math
import numbers
import os
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from typing import Any

import numpy as np

from .._executors import run_all
from ._cell import run_cell
from ._checkpoint import Checkpoint
from ._checks import require_count
from ._identity import digest, package_digest
from .estimation import Estimator, is_rival, labelled
from .impaired_links import widened
from .results import Results, completed, is_statistic
from .scenarios import Scenario

__all__ = ["sweep"]

MAX_CELLS = 100_000
# A checkpoint keeps the rivals' cells across releases. This names the last release to change such a
# cell's numbers through code that `digest` can't see: a rival's helper, a channel or a statistic.
_RIVALS_RELEASE = "0.1.0"


def sweep(
    scenario: Scenario | Callable[..., Scenario],
    grid: Mapping[str, Any] | None = None,
    estimators: Any = None,
    *,
    derived: Callable[[dict[str, Any]], Mapping[str, Any]] | None = None,
    trials: int = 200,
    seed: int = 0,
    workers: int | None = None,
    executor: Executor | None = None,
    checkpoint: str | os.PathLike | None = None,
    progress: bool | None = None,
) -> Results:
    """Measure estimators by simulation, with one row per combination of values and estimator.

    All estimators in a cell read the same windows. The numbers depend on the seed, but not on the
    rest of the grid, nor on where or in which order the cells run.

    Args:
        scenario: A scenario whose fields the grid replaces, or a function or class that makes one
            from the grid's values as keyword arguments. A `Link` becomes an `ImpairedLink` if the
            grid names one of that class's parameters.
        grid: A value or a list of values for each parameter. A name such as "renyi.lags" is a
            keyword argument of the estimator with that label, and "m6,m8.design_db" is one of both.
        estimators: A list of built-in names, functions and `Estimator`s, or a dict of them by
            label. None is every built-in estimator of the scenario's quantity.
        derived: Further parameters as a function of each combination, given as a dict. They get no
            columns.
        trials: Windows per cell.
        workers: Processes in the pool, by default one per core. 1 runs in this process.
        executor: Any `concurrent.futures.Executor`, in place of the pool. It is left running.
        checkpoint: A file that keeps each finished cell. Cells found in it are not run again.
        progress: Whether to show a bar; by default, only on a terminal.

    >>> from renyi.testbed import Link
    >>> results = sweep(Link("qpsk"), {"snr_db": [10, 20]}, ["renyi", "m2m4"], workers=1)
    >>> [round(row["rmse"], 1) for row in results.where(snr_db=20)]
    [0.2, 0.3]
    """
    from tqdm import tqdm

    require_count("trials", trials, 2)
    require_count("seed", seed, 0, math.inf)
    axes = {name: _values(name, values) for name, values in (grid or {}).items()}
    if math.prod(map(len, axes.values())) > MAX_CELLS:
        raise ValueError(f"a grid can have at most {MAX_CELLS} combinations")
    make = _maker(scenario, [name for name in axes if "." not in name])

    heads, tasks, chosen = [], {}, None
    for values in itertools.product(*axes.values()):
        point = dict(zip(axes, values, strict=True))
        shown = {name: _shown(value) for name, value in point.items()}
        point |= derived(point) if derived else {}
        made = make(**{name: value for name, value in point.items() if "." not in name})
        if not isinstance(made, Scenario):
            raise ValueError(f"the scenario function must return a Scenario, not {made!r:.60}")
        chosen = chosen or labelled(estimators, made.quantity)
        seeds = int(seed), int(digest(made, code=False), 16)
        for label, estimator in _with_options(chosen, point).items():
            calls = _RIVALS_RELEASE if is_rival(estimator) else package_digest()
            key = digest([calls, made, label, estimator, str(trials), str(seed)])
            tasks[key] = made, estimator, int(trials), seeds
            heads.append((shown | {"estimator": label}, key))

    kept = Checkpoint(checkpoint)
    missing = {key: task for key, task in tasks.items() if key not in kept.cells}
    hidden = None if progress is None else not progress
    done = len(tasks) - len(missing)
    with tqdm(total=len(tasks), initial=done, unit="cell", disable=hidden) as bar:

        def finished(key: str, cell: dict[str, Any]) -> None:
            kept.add(key, cell)
            bar.update()

        run_all(run_cell, missing, finished, workers, executor)
    rows = [head | completed(kept.cells[key], made.quantity) for head, key in heads]
    return Results(rows, tuple(axes), made.quantity)


def _values(name: str, values: Any) -> list:
    if name == "estimator" or is_statistic(name):
        raise ValueError(f"a parameter can't be called {name!r}, which is a column of the results")
    listed = list(values) if isinstance(values, list | tuple | range | np.ndarray) else [values]
    if not listed:
        raise ValueError(f"{name} has no values")
    return listed


def _maker(scenario: Any, names: list[str]) -> Callable[..., Any]:
    make = scenario = widened(scenario, names)
    if isinstance(scenario, Scenario):
        make, scenario = functools.partial(dataclasses.replace, scenario), type(scenario)
    elif not callable(scenario):
        raise ValueError(f"scenario must be a Scenario or make one, not {scenario!r:.60}")
    signature = inspect.signature(scenario)
    try:
        signature.bind_partial(**dict.fromkeys(names))
    except TypeError:
        unknown = ", ".join(name for name in names if name not in signature.parameters)
        raise ValueError(
            f"the scenario has no parameter {unknown}: it has {', '.join(signature.parameters)}"
        ) from None
    return make


def _with_options(chosen: dict[str, Estimator], point: dict[str, Any]) -> dict[str, Estimator]:
    chosen = dict(chosen)
    for name, value in point.items():
        labels, dot, option = name.rpartition(".")
        for label in labels.split(",") if dot else ():
            if label not in chosen:
                raise ValueError(f"{label} in {name} is not among {', '.join(chosen)}")
            chosen[label] = chosen[label].using(**{option: value})
    return chosen


def _shown(value: Any) -> Any:
    """A parameter's value as it stands in the results."""
    value = value.item() if isinstance(value, np.generic) else value
    return value if value is None or isinstance(value, str | numbers.Real) else repr(value)
