"""From the command line to recordings, and the one loop over many of them."""

import argparse
import contextlib
import dataclasses
import io
import json
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from typing import Any, NamedTuple

from .._executors import local_dask, run_all, worker_count
from .._recordings import Entry, Recording, expand, open_recording, split_member
from . import _options, explained
from ._report import Table, finite, printable

Summary = dict[str, Any]
ERROR = "error"
"""The status of a file that could not be analysed."""
_WIDEST_NAME = 60


class Analysis(NamedTuple):
    """What a command does with each of many files. Its functions go to other processes."""

    summarise: Callable[[argparse.Namespace, Recording], Summary]
    """Gives what `--json` prints. It sets "interrupted" if Ctrl-C cut it short."""
    columns: Sequence[str]
    """The keys of a row that `--csv` writes, after the file's name."""
    headings: str
    line: Callable[[Summary], str]
    """A row under those headings."""
    rows: Callable[[Summary], list[Summary]] | None = None
    """At least one for a summary, which is otherwise the row itself."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The files, how to read them, and where to work on them."""
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="recordings or folders; - is standard input"
    )
    group = _options.add_input_flags(parser)
    group.add_argument(
        "--channel", type=_options.count, metavar="K", help="which of several to read, from 0"
    )
    kind = group.add_mutually_exclusive_group().add_argument
    kind("--audio", dest="iq", action="store_const", const=False, help="a stereo file is audio")
    kind("--iq", dest="iq", action="store_const", const=True, help="a stereo file is I and Q")
    group.add_argument(
        "--frequency",
        type=_options.rate,
        metavar="HZ",
        help="the radio frequency of the samples' 0 Hz (default: what the file or its name says)",
    )
    group.add_argument(
        "--start-time",
        type=_options.moment,
        metavar="TIME",
        help="of the first sample, as 2026-01-31T12:00:00Z (default: the same)",
    )
    work = parser.add_argument_group("work")
    work.add_argument(
        "--workers",
        type=_options.count,
        default=min(4, os.cpu_count() or 1),
        metavar="N",
        help="processes for many files, or threads for one (default: one per core, up to 4)",
    )
    work.add_argument("--dask", action="store_true", help="read many files on a local Dask cluster")


def open_input(args: argparse.Namespace, entry: Entry) -> Recording:
    """One channel of a recording, with what the flags say in place of what it says."""
    whole = open_recording(*entry, channels=args.channels, iq=args.iq)
    if args.iq is False and not whole.real:
        raise ValueError(f"{whole.name} holds I and Q: raw audio is --format rs16 or rf32")
    channel, assumed = args.channel, whole.assumed
    if channel is None and args.iq is False and whole.channels == 2:
        channel, assumed = 0, (*assumed, "the left channel, as --channel names none")
    if (channel or 0) >= whole.channels or (channel is None and whole.channels > 1):
        raise ValueError(
            f"{whole.name} has {whole.channels} channel(s): choose one with --channel, "
            f"from 0 to {whole.channels - 1}"
        )
    given = whole.with_settings(args.sample_rate, args.frequency, args.start_time)
    return dataclasses.replace(given, assumed=assumed, channel=channel or 0)


def require_rate(recording: Recording) -> float:
    if recording.sample_rate is None:
        raise ValueError(f"{recording.name} does not state its sample rate: give --sample-rate")
    return recording.sample_rate


def run(
    args: argparse.Namespace,
    alone: Callable[[argparse.Namespace, Recording], None],
    analysis: Analysis,
) -> int:
    """Gives one recording to `alone`, and makes a table of any more."""
    entries = expand(args.files, args.format)
    if len(entries) == 1 == len(args.files) and not os.path.isdir(args.files[0]):
        alone(args, open_input(args, entries[0]))
        return 0
    return exit_status(tabulate(args, entries, analysis))


def exit_status(summaries: list[Summary]) -> int:
    return 2 if any(summary.get("status") == ERROR for summary in summaries) else 0


def tabulate(
    args: argparse.Namespace, entries: list[Entry], analysis: Analysis, json_lines: bool = True
) -> list[Summary]:
    """Prints each file's rows in order as they come, and returns the summaries."""
    if any(entry.name == "-" for entry in entries):
        raise ValueError("standard input cannot be one of several files")
    worker_count(args.workers)
    for flag in ("plot", "annotate"):
        if getattr(args, flag, None) is not None:
            raise ValueError(f"--{flag} is for one recording: name it alone")
    _options.check_outputs(args, [], files=[split_member(entry.name)[0] for entry in entries])
    done: dict[int, Summary] = {}
    shown = 0
    with _Printer(args, entries, analysis, json_lines) as printer:

        def finished(key: str, summary: Summary) -> None:
            nonlocal shown
            done[int(key)] = summary
            printer.advance()
            while shown in done:
                shown += 1
                printer.add(done[shown - 1])
            if summary.get("interrupted"):
                raise KeyboardInterrupt

        try:
            _run_all(args, entries, analysis, finished)
        except (KeyboardInterrupt, BrokenExecutor) as error:
            stopped = isinstance(error, KeyboardInterrupt)
            cause = "interrupted" if stopped else "a worker was killed: try --workers 1"
            for i in range(shown, len(entries)):
                printer.add(done.setdefault(i, _failure(entries[i], f"not read: {cause}")))
            if stopped:
                raise
    return [done[i] for i in range(len(entries))]


def _run_all(
    args: argparse.Namespace, entries: list[Entry], analysis: Analysis, finished: Callable
) -> None:
    each = argparse.Namespace(**vars(args) | {"csv": None, "workers": 1, "files": None})
    tasks = {str(i): (analysis.summarise, each, entry) for i, entry in enumerate(entries)}
    with local_dask(args.workers) if args.dask else contextlib.nullcontext() as executor:
        run_all(_summarise, tasks, finished, None if executor else args.workers, executor)


def _summarise(summarise: Callable, args: argparse.Namespace, entry: Entry) -> Summary:
    """Whatever is wrong with one file goes into its row, and the others go on."""
    # The file has no progress bar of its own.
    with warnings.catch_warnings(record=True) as caught, contextlib.redirect_stderr(io.StringIO()):
        warnings.simplefilter("always", UserWarning)
        try:
            summary = summarise(args, open_input(args, entry))
        except Exception as error:
            summary = _failure(entry, explained(error))
    return summary | {"warnings": list(dict.fromkeys(str(w.message) for w in caught))}


def _failure(entry: Entry, cause: str) -> Summary:
    return {"file": entry.name, "status": ERROR, "cause": cause, "warnings": []}


class _Printer(contextlib.ExitStack):
    """The table, in the forms that the flags ask for, under a progress bar on a terminal."""

    def __init__(
        self, args: argparse.Namespace, entries: list[Entry], analysis: Analysis, json_lines: bool
    ) -> None:
        super().__init__()
        self._analysis, self._json = analysis, args.json and json_lines
        self._text = not args.json and args.csv != "-"
        self._table = None if args.csv is None else self.enter_context(Table(args.csv))
        folders = [os.path.dirname(split_member(entry.name)[0]) for entry in entries]
        mixed = len({os.path.isabs(folder) for folder in folders}) > 1
        self._shared = "" if mixed else os.path.commonpath(folders)
        self._width = min(max(4, *(len(self._short(e.name)) for e in entries)), _WIDEST_NAME)
        self._bar: Any = None
        if self._text:
            print(f"{'File':<{self._width}}  {analysis.headings}", flush=True)
        if sys.stderr.isatty():
            from tqdm import tqdm

            tqdm.monitor_interval = 0  # Its thread must not be there when workers are forked.
            self._bar = self.enter_context(tqdm(total=len(entries), unit="file", leave=False))

    def _short(self, name: str) -> str:
        return printable(name.removeprefix(f"{self._shared}/") if self._shared else name)

    def advance(self) -> None:
        if self._bar is not None:
            self._bar.update()

    def add(self, summary: Summary) -> None:
        analysis, failed = self._analysis, summary.get("status") == ERROR
        rows = [summary] if failed or analysis.rows is None else analysis.rows(summary)
        with contextlib.nullcontext() if self._bar is None else self._bar.external_write_mode():
            if self._table is not None:
                columns = {name: [row.get(name) for row in rows] for name in analysis.columns}
                whole = {"file": summary["file"], "warnings": "; ".join(summary["warnings"])}
                name, notes = ({key: [text] * len(rows)} for key, text in whole.items())
                self._table.write(name | columns | notes)
            if self._json:
                print(json.dumps(finite(summary), allow_nan=False), flush=True)
            elif self._text:
                print(*self._lines(summary, rows, failed), sep="\n", flush=True)

    def _lines(self, summary: Summary, rows: list[Summary], failed: bool) -> Iterator[str]:
        name = self._short(summary["file"])
        notes = "".join(f" ({text})" for text in summary["warnings"])
        for row in rows:
            text = f"{ERROR}: {row['cause']}" if failed else self._analysis.line(row)
            yield f"{name:<{self._width}}  {printable(text + notes).rstrip()}"
            notes = ""
