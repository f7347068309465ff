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


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    args = _parser(argv).parse_args(argv)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _say("warning", message)
            status = args.run(args)
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # The reader has gone, as `head` does.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        _say("error", f"{error.filename}: {error.strerror}" if error.filename else error)
    except ValueError as error:
        _say("error", error)
    except ModuleNotFoundError as error:  # Unlike pip, `make install` brings no dependencies.
        _say("error", f"this needs the Python package {error.name}, which is not installed")
    except KeyboardInterrupt:
        return 130
    return 2


def _say(kind: str, message: object) -> None:
    print(f"gr-renyi: {kind}: {message}", file=sys.stderr)
