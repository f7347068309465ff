"""The `gr-renyi` command."""

import argparse
import importlib
import os
import re
import sys
import warnings
from collections.abc import Sequence

from .. import __version__

COMMANDS = {
    "snr": "Es/N0 of a recording, with an error bar",
    "diagnose": "what limits a link, and what a repair would gain",
    "survey": "every burst and carrier in a recording, with its level and C/N0",
    "coherence": "whether two or more channels share a signal",
    "sweep": "compare estimators on a simulated channel",
    "grc": "put the blocks of a pip install into GNU Radio Companion",
}
"""Each is a module here with `add_arguments(parser)` and `run(args)`, which returns the exit
status and raises ValueError or OSError for bad input."""


def _parser(argv: Sequence[str]) -> argparse.ArgumentParser:
    """Only a command that `argv` names is loaded, so that help needs no NumPy."""
    parser = argparse.ArgumentParser(
        prog="gr-renyi", description="How good a radio signal is, with an error bar."
    )
    parser.add_argument("--version", action="version", version=f"gr-renyi {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if name not in argv[:1]:
            continue
        module = importlib.import_module(f".{name}", __name__)
        # Before Python 3.14, argparse takes values such as -12k and -1e4 for flags.
        command._negative_number_matcher = re.compile(r"-\.?\d")
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def _arguments(argv: Sequence[str]) -> argparse.Namespace:
    parser = _parser(argv)
    args, rest = parser.parse_known_args(argv)
    # argparse takes only the first run of files, as in `snr before.wav --compare after.wav`.
    if rest and not (hasattr(args, "files") and all(word[:1] != "-" for word in rest)):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    if rest:
        args.files += rest
    return args


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    try:
        args = _arguments(argv)
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _say("warning", message)
            status = args.run(args)
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # The reader has gone, as `head` does.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (OSError, ValueError, ModuleNotFoundError) as error:
        _say("error", explained(error))
    except KeyboardInterrupt:
        return 130
    return 2


def explained(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, ModuleNotFoundError):  # Unlike pip, `make install` brings no dependencies.
        return f"this needs the Python package {error.name}, which is not installed"
    return str(error) if isinstance(error, OSError | ValueError) else repr(error)


def _say(kind: str, message: object) -> None:
    wipe = "\r\x1b[K" * sys.stderr.isatty()  # A meter or a progress bar may hold the line.
    print(f"{wipe}gr-renyi: {kind}: {message}", file=sys.stderr)
