import json
import os
from pathlib import Path

import pytest
from hypothesis import settings

from renyi import _core
from renyi.cli import main

settings.register_profile("quick", max_examples=20, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def recordings():
    """The folder of real captures, which are not part of the project."""
    default = Path(__file__).parents[2] / "shared" / "recordings"
    folder = Path(os.environ.get("RENYI_RECORDINGS", default))
    if not (folder / "manifest.json").exists():
        pytest.skip(f"no recordings in {folder}: set RENYI_RECORDINGS")
    return folder


@pytest.fixture(params=_core.simd_targets())
def simd_target(request):
    """Runs the test once on each instruction set that this machine has."""
    _core.force_simd_target(request.param)
    yield request.param
    _core.force_simd_target("")


@pytest.fixture
def command(capsys):
    """Runs gr-renyi, and gives its exit status, its output and its errors."""

    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as exit:
            status = exit.code
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def summary(command):
    def run(*arguments):
        status, out, err = command(*arguments, "--json")
        assert (status, err) == (0, "")
        return json.loads(out)

    return run
