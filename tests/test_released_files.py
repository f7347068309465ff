"""Files that users stored with release 0.1.0 keep opening."""

import csv
import json
import math
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import renyi
from flowgraphs import compile_grc
from renyi import testbed as tb
from renyi.cli import main

RELEASED = Path(__file__).parent / "released/0.1.0"
DEFINITIONS = Path(__file__).parents[1] / "grc"
GRC_PARAMETERS = {"affinity", "alias", "comment", "maxoutbuf", "minoutbuf"}
STORED = json.loads((RELEASED / "sweep.json").read_text())["rows"]
SWEEP = "sweep constellation=qpsk,16qam snr_db=10,20 n=500 -e renyi,m2m4 --trials 20 --workers 1"


def holds(row, stored):
    expected = {name: math.nan if value is None else value for name, value in stored.items()}
    return {name: row[name] for name in stored} == pytest.approx(expected, nan_ok=True)


def test_every_stored_row_loads_prints_and_plots(tmp_path):
    results = tb.Results.load(RELEASED / "sweep.json")
    assert all(holds(row, stored) for row, stored in zip(results, STORED, strict=True))
    assert all(math.isnan(share) for share in results["confident_wrong"])
    for metric in ("rmse", "confident_wrong"):
        assert len(results.markdown(metric).splitlines()) == 2 + 4
        assert len(tb.plot(results, tmp_path / "plot.png", metric=metric).axes) == 2


def test_a_rivals_stored_cells_are_what_it_reads_today():
    """If they are not, checkpoints must drop them: raise `_RIVALS_RELEASE`."""
    grid = {"constellation": ["qpsk", "16qam"], "snr_db": [10, 20], "n": 500}
    results = tb.sweep(tb.Link, grid, "m2m4", trials=20, workers=1)
    assert all(holds(row, stored) for row, stored in zip(results, STORED[1::2], strict=True))


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="its keys hold Python 3.11's bytecode")
def test_a_stored_checkpoint_keeps_the_rivals_cells_and_ours_run_again(tmp_path):
    path = Path(shutil.copy(RELEASED / "sweep.checkpoint", tmp_path))
    before = path.read_text()
    for _ in range(2):
        assert main([*SWEEP.split(), "--checkpoint", str(path), "-o", f"{tmp_path}/r.csv"]) == 0
        assert path.read_text().startswith(before)
        assert path.read_text().count("\n") == before.count("\n") + 4
    with (tmp_path / "r.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["confident_wrong"] == "" for row in rows] == [False, True] * 4
    assert [float(row["rmse"]) for row in rows[1::2]] == [row["rmse"] for row in STORED[1::2]]


def test_a_change_of_the_compiled_core_runs_all_but_the_rivals_again(tmp_path):
    shutil.copytree(Path(renyi.__file__).parent, tmp_path / "renyi")
    program = (
        "import renyi\n"
        "def mine(x, name): return renyi.snr(x, name).snr_db\n"
        "tb, chosen = renyi.testbed, ['renyi', mine, 'm2m4']\n"
        "tb.sweep(tb.Link(), {}, chosen, trials=2, workers=1, checkpoint='cells')"
    )

    def cells():
        subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
        return len((tmp_path / "cells").read_text().splitlines()) - 1

    assert [cells(), cells()] == [3, 3]
    with (tmp_path / "renyi" / Path(renyi._core.__file__).name).open("ab") as core:
        core.write(b"\0")
    assert cells() == 5


@pytest.mark.parametrize("path", sorted(RELEASED.glob("*.grc")), ids=lambda path: path.stem)
def test_a_stored_flowgraph_compiles_with_every_parameter_of_our_blocks(path, tmp_path):
    script = compile_grc(path, tmp_path).read_text()
    compile(script, path.name, "exec")
    stored = yaml.safe_load(path.read_text())["blocks"]
    ours = [block for block in stored if block["id"].startswith("renyi_")]
    assert ours
    for block in ours:
        assert f"self.{block['name']} = " in script
        # GRC silently drops a stored parameter that the block no longer has.
        definition = yaml.safe_load((DEFINITIONS / f"{block['id']}.block.yml").read_text())
        known = {parameter["id"] for parameter in definition["parameters"]}
        assert set(block["parameters"]) <= known | GRC_PARAMETERS
