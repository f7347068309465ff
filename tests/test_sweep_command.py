import argparse
import csv
import sys

import pytest

from renyi import testbed as tb
from renyi.cli import sweep


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())

    def run(line):
        parser = argparse.ArgumentParser()
        sweep.add_arguments(parser)
        assert sweep.run(parser.parse_args([*line.split(), "--workers", "1"])) == 0
        return capsys.readouterr().out

    return run


def test_the_command_gives_the_librarys_numbers(command, tmp_path):
    out = command("snr_db=-5:5:5 n=1e2 offset=any -e renyi,m2m4 --trials 9 -o r.json --plot r.png")
    link = tb.Link(n=100, offset="any")
    expected = tb.sweep(link, {"snr_db": [-5, 0, 5]}, ["renyi", "m2m4"], trials=9, workers=1)
    assert list(tb.Results.load("r.json")["rmse"]) == list(expected["rmse"])
    assert f"{expected['rmse'][-1]:.3g}" in out.splitlines()[-1]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["r.json", "r.png"]


def test_a_users_estimator_runs_and_an_interrupted_command_resumes(command, tmp_path):
    (tmp_path / "own_estimator.py").write_text(
        "calls = []\n"
        "def peak(x):\n"
        "    calls.append(len(x))\n"
        "    if len(calls) == 3:\n"
        "        raise KeyboardInterrupt\n"
        "    return abs(x).max()\n"
    )
    line = "-q variance n=20,30 -e own_estimator:peak --trials 2 -o r.csv"
    with pytest.raises(KeyboardInterrupt):
        command(line)
    command(line)
    assert sys.modules.pop("own_estimator").calls == [20, 20, 30, 30, 30]


def test_an_impairment_is_swept_by_its_level(command):
    out = command("snr_db=30 tone_db=-20,-10 -e m2m4 --trials 9 --metric confident_wrong -o r.json")
    assert tb.Results.load("r.json")["truth"] == pytest.approx([19.59, 9.96], abs=0.1)
    assert "tone_db" in out


def test_symbols_for_an_error(command):
    out = command("constellation=qpsk snr_db=20 --symbols-for 0.1")
    assert out.splitlines()[-1].split("|")[3].strip() == "1924"  # 4.343² (1 + 2 / 100) / 0.1²


def test_list_names_parameters_and_estimators(command):
    out = command("-q msc --list")
    assert "replacement_rate=0.0" in out and "tyler" in out


def test_a_thesis_figure_shows_the_bias_that_the_thesis_derives(command, tmp_path):
    command("--thesis out --figures 5.10 --trials 10")
    assert (tmp_path / "out/figure-5.10.png").read_bytes().startswith(b"\x89PNG")
    with (tmp_path / "out/figure-5.10.csv").open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["estimator"] == "sample"]
    expected = [-4 * float(r["msc"]) * (e := float(r["replacement_rate"])) * (1 - e) for r in rows]
    assert [float(row["bias"]) for row in rows] == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("snr_db", "NAME=VALUES"),
        ("snr_db=0:10", "FIRST:LAST:STEP"),
        ("snr_db=0:10:-1", "reach its end"),
        ("snr_db=high", "snr_db must be a finite number"),
        ("echo=-10", "no parameter echo: .* echo_db"),
        ("snr_db=1 snr_db=2", "twice"),
        ("constellation=17qam", "17qam"),
        ("constellation=16", "constellation"),
        ("renyi.lag=4 -e renyi", "lag"),
        ("-e nowhere:f", "can't load"),
        ("-o r.txt", "ends in .csv, .json"),
        ("-o missing/r.csv", "directory that exists"),
        ("--plot r.png", "needs a parameter"),
        ("--metric power", "--metric"),
        ("--thesis out --figures 9.9", "a figure must be one of"),
        ("snr_db=3 --symbols-for 0.1", "constellation="),
    ],
)
def test_bad_input_is_named(command, line, cause):
    with pytest.raises((ValueError, OSError), match=cause):
        command(line)


def test_no_is_not_taken_for_yes(command):
    line = "-e m2m4 --trials 3 snr_db=10 n=500 noise="
    assert command(line + "no") == command(line + "false") != command(line + "yes")
    with pytest.raises(ValueError, match="noise must be true or false"):
        command(line + "never")
