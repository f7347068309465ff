"""Compare estimators with each other and with their bound, on simulated channels."""

import argparse
import contextlib
import dataclasses
import math
import pkgutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from . import _outputs

_SCENARIOS = {
    "snr": "Link",
    "variance": "Noise",
    "msc": "Antennas",
    "entropy": "Density",
    "smi": "MixturePair",
    "dependence": "Relation",
}
_WORDS = (
    {"none": None}
    | dict.fromkeys(("true", "yes", "on"), True)
    | dict.fromkeys(("false", "no", "off"), False)
)
_MAX_VALUES = 10_000
_TABLES = {".csv": _outputs.CSV, ".json": _outputs.SWEEP_JSON}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "example: gr-renyi sweep constellation=16qam snr_db=0:30:5 n=500,4096 offset=any "
        "--estimators renyi,m2m4,em --plot snr.png"
    )
    add = parser.add_argument
    add(
        "grid",
        nargs="*",
        metavar="NAME=VALUES",
        help="a parameter and its values, as A,B,C or FIRST:LAST:STEP; ESTIMATOR.NAME is an "
        "estimator's option",
    )
    add("-q", "--quantity", choices=_SCENARIOS, default="snr", help="what to estimate (snr)")
    add("--list", action="store_true", help="show the quantity's parameters and estimators")
    add(
        "-e",
        "--estimators",
        metavar="A,B",
        help="built-in names, or MODULE:FUNCTION for your own (every built-in one)",
    )
    add("--trials", type=int, help="windows per cell (200)")
    add("--seed", type=int, default=0, help="selects the random windows (0)")
    add("--metric", help="the column to print and plot, such as bias or coverage (rmse)")
    add(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help="save every statistic as .csv or .json; an interrupted run then resumes",
    )
    add("--plot", type=Path, metavar="FILE", help="draw the metric, as .png, .pdf or .svg")
    add("--x", metavar="NAME", help="the plot's horizontal axis (the one with the most values)")
    add("--checkpoint", type=Path, metavar="FILE", help="keep finished cells here, for reuse")
    add("--workers", type=int, help="processes (one per core)")
    add("--dask", action="store_true", help="run on a local Dask cluster")
    modes = parser.add_mutually_exclusive_group().add_argument
    modes(
        "--symbols-for",
        type=float,
        metavar="STD_DB",
        help="simulate nothing: print the symbols that the bounds need for this error",
    )
    modes("--thesis", type=Path, metavar="FOLDER", help="redraw the thesis's figures there")
    add("--figures", metavar="A,B", help="with --thesis, only these, such as 4.14,5.19")


def run(args: argparse.Namespace) -> int:
    from .. import testbed

    grid = dict(_parameter(text) for text in args.grid)
    if len(grid) < len(args.grid):
        raise ValueError("a parameter is given twice: list its values as NAME=A,B")
    if args.figures and not args.thesis:
        raise ValueError("--figures needs --thesis FOLDER")
    if args.thesis and (grid or args.estimators or args.output or args.plot or args.metric):
        raise ValueError("--thesis sets its own parameters, estimators, metrics and files")
    scenario = getattr(testbed, _SCENARIOS[args.quantity])
    if args.list:
        widest = testbed.ImpairedLink if scenario is testbed.Link else scenario
        for field in dataclasses.fields(widest):
            if field.name != "channel":
                print(f"{field.name}={field.default}")
        print("estimators:", ",".join(testbed.estimators(args.quantity)))
        return 0
    if args.symbols_for is not None:
        print(_symbols_table(grid, args.symbols_for))
        return 0
    _check_choices(args, grid)

    # Unless it was asked for, a checkpoint lasts only until its run is complete.
    target = args.thesis / "figures" if args.thesis else args.output
    checkpoint = args.checkpoint or (target and Path(f"{target}.partial"))
    _outputs.check(_files(args, checkpoint))
    options = {"seed": args.seed, "checkpoint": checkpoint}
    options |= {} if args.trials is None else {"trials": args.trials}
    with contextlib.ExitStack() as stack:
        if args.dask:
            options["executor"] = stack.enter_context(testbed.local_dask(args.workers))
        else:
            options["workers"] = args.workers
        if args.thesis:
            figures = args.figures.split(",") if args.figures else None
            drawn = testbed.redraw_thesis(args.thesis, figures, **options)
            print(f"Figures {', '.join(drawn)} are in {args.thesis}")
        else:
            _sweep(scenario, grid, args, options)
    if checkpoint and not args.checkpoint:
        checkpoint.unlink()
    return 0


def _sweep(scenario: Any, grid: dict, args: argparse.Namespace, options: dict) -> None:
    from .. import testbed

    chosen = args.estimators and {name: _estimator(name) for name in args.estimators.split(",")}
    try:
        results = testbed.sweep(scenario, grid, chosen, **options)
    except TypeError as error:  # an option that the estimator lacks, or a value of the wrong kind
        raise ValueError(str(error)) from error
    if args.output:
        results.save(args.output)
    metric = args.metric or results.metric
    trials = results.rows[0]["trials"]
    print(f"{metric} of {args.quantity} estimates, {trials} trials per cell", file=sys.stderr)
    print(results.markdown(metric))
    if args.plot:
        testbed.plot(results, args.plot, x=args.x, metric=metric)


def _files(args: argparse.Namespace, checkpoint: Path | None) -> Iterator[_outputs.Output]:
    """What the run will write."""
    if args.output:
        yield _outputs.by_suffix("--output", args.output, _TABLES)
    if args.plot:
        yield _outputs.by_suffix("--plot", args.plot, _outputs.PLOTS)
    if args.thesis:
        if not args.thesis.exists():
            return  # The run makes the folder, which may be the checkpoint's too.
        if not args.thesis.is_dir():
            raise ValueError(f"--thesis needs a folder, and {args.thesis} is a file")
        for number in set((args.figures or "[0-9]*[0-9]").split(",")):
            for suffix in (".csv", ".png"):
                for path in args.thesis.glob(f"figure-{number}{suffix}"):
                    yield _outputs.by_suffix("--thesis", path, _TABLES | _outputs.PLOTS)
    if checkpoint:
        yield _outputs.Output("--checkpoint", checkpoint, _outputs.CHECKPOINT)


def _check_choices(args: argparse.Namespace, grid: dict) -> None:
    """Refuse now what would otherwise fail after the simulation."""
    from ..testbed._cell import metrics_of
    from ..testbed._checks import require_choice

    if args.plot and not grid:
        raise ValueError("--plot needs a parameter to sweep, such as snr_db=0:30:5")
    if args.metric:
        require_choice("--metric", args.metric, metrics_of(args.quantity))
    if args.x:
        require_choice("--x", args.x, grid)


def _parameter(text: str) -> tuple[str, list]:
    name, _, listed = text.partition("=")
    if not name or not all(listed.split(",")):
        raise ValueError(f"{text!r} must be NAME=VALUES, such as snr_db=0,10 or snr_db=0:30:5")
    return name, [value for part in listed.split(",") for value in _values(part)]


def _values(text: str) -> list:
    if ":" not in text:
        return [_value(text)]
    ends = [_value(part) for part in text.split(":")]
    if len(ends) != 3 or not all(isinstance(v, int | float) and math.isfinite(v) for v in ends):
        raise ValueError(f"the range {text!r} must be three numbers, FIRST:LAST:STEP")
    first, last, step = ends
    if not step or not 0 <= (last - first) / step < _MAX_VALUES:
        raise ValueError(f"the range {text!r} must reach its end in under {_MAX_VALUES} steps")
    count = math.floor((last - first) / step + 1e-9) + 1
    return [_value(f"{first + index * step:.12g}") for index in range(count)]


def _value(text: str) -> Any:
    try:
        number = float(text)
    except ValueError:
        return _WORDS.get(text.lower(), text)
    return int(number) if number.is_integer() else number


def _estimator(name: str) -> Any:
    if ":" not in name:
        return name
    sys.path.append(str(Path.cwd()))
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError) as error:
        raise ValueError(f"can't load the estimator {name}: {error}") from None


def _symbols_table(grid: dict, std_db: float) -> str:
    from ..testbed import symbols_needed
    from ..testbed.results import markdown_table

    if set(grid) != {"constellation", "snr_db"}:
        raise ValueError("--symbols-for takes constellation=... and snr_db=..., and no others")
    kinds = "data_aided", "coherent", "envelope"
    rows = [
        [name, level, *(symbols_needed(str(name), level, std_db, kind=kind) for kind in kinds)]
        for name in grid["constellation"]
        for level in grid["snr_db"]
    ]
    return markdown_table(["constellation", "snr_db", *kinds], rows)
