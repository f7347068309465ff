import csv
import json
import os
from pathlib import Path

import numpy as np
import pytest
import soundfile

from waveforms import waveform

RATE = 38400


def write(name, snr_db, seed=0):
    x = waveform(np.random.default_rng(seed), "qpsk", snr_db, 8400, 4, offset=0.05) / 8
    soundfile.write(name, x.view(np.float32).reshape(-1, 2), RATE, format="WAV")


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("day/late").mkdir(parents=True)
    write("day/=a.wav", 15)
    write("day/late/b.wav", 9, seed=1)
    soundfile.write("day/noise.wav", np.random.default_rng(2).normal(0, 0.1, 9000), RATE)
    for name in ("broken.wav", "what.iq", "notes.txt", "._b.wav"):
        Path("day", name).write_text("some words")


@pytest.mark.filterwarnings("default")
@pytest.mark.parametrize("how", ["--workers 1", "--workers 2", "--workers 1 --dask"])
def test_a_folder_gives_a_line_for_every_file(command, how):
    if "dask" in how:
        pytest.importorskip("distributed")
    status, out, err = command("snr", "day", "--symbol-rate", "auto", "--json", *how.split())
    rows = [json.loads(line) for line in out.splitlines()]
    assert [(row["file"][4:], row["status"]) for row in rows] == [
        ("=a.wav", "ok"),
        ("broken.wav", "error"),
        ("noise.wav", "no_signal"),
        ("what.iq", "error"),
        ("late/b.wav", "ok"),
    ]
    assert (rows[0]["snr_db"], rows[-1]["snr_db"]) == pytest.approx((15, 9), abs=0.2)
    assert "not WAV" in rows[1]["cause"] and "--format" in rows[3]["cause"]
    assert status == 2 and "notes.txt" in err


def test_no_reading_is_a_result(command, summary):
    out = summary("snr", "day/noise.wav", "--symbol-rate", "auto")
    assert (out["status"], out["snr_db"]) == ("no_signal", None)
    status, out, _ = command("snr", "day/noise.wav", "--symbol-rate", "auto", "day/=a.wav")
    assert status == 0
    assert [line.split()[:2] for line in out.splitlines()[1:]] == [
        ["noise.wav", "no_signal"],
        ["=a.wav", "ok"],
    ]


@pytest.mark.parametrize(
    "line", ["snr --symbol-rate 9600", "survey", "diagnose --symbol-rate 9600"]
)
def test_one_table_holds_every_file_and_keeps_names_as_text(command, monkeypatch, line):
    monkeypatch.chdir("day")
    os.truncate("late/b.wav", 100_000)
    files = ("=a.wav", "noise.wav", "gone.wav", "late/b.wav")
    out = command(*line.split(), *files, "--csv", "all.csv", "--workers", 1)[1]
    rows = list(csv.DictReader(Path("all.csv").read_text().splitlines()))
    assert [row["file"] for row in rows] == ["'=a.wav", *files[1:]]
    assert [row["status"] for row in rows] == ["ok", "no_signal", "error", "ok"]
    assert float(rows[0]["snr_db"]) == pytest.approx(15, abs=0.3)
    assert "truncated" in rows[3]["warnings"] and "truncated" in out.splitlines()[4]


@pytest.mark.filterwarnings("default")
def test_a_format_leaves_alone_the_files_of_a_folder_that_state_theirs(command):
    out = command("snr", "day", "--format", "cu8", "--symbol-rate", 9600, "--json", "--workers", 1)
    rows = {row["file"]: row for row in map(json.loads, out[1].splitlines())}
    assert rows["day/=a.wav"]["status"] == "ok"
    assert "--sample-rate" in rows["day/what.iq"]["cause"]


def test_compare_gives_the_difference_in_cn0_with_its_interval(command, summary):
    line = ("snr", "day/late/b.wav", "--compare", "day/=a.wav", "--symbol-rate", 9600)
    out = summary(*line, "--workers", 1)
    # Each of 8400 symbols' noise powers has a relative variance of 1, and a median costs a little.
    least = 10 / np.log(10) * np.sqrt(2 / 8400)
    assert least < out["cn0_difference_std_db"] < 2 * least
    assert out["cn0_difference_db"] == pytest.approx(6, abs=3 * out["cn0_difference_std_db"])
    assert "the second is better" in command(*line, "--workers", 1)[1]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("snr day/late --plot a.png", "one recording"),
        ("survey day/late --annotate a.sigmf-meta", "one recording"),
        ("snr day/late --compare", "two different"),
        ("snr day/late -", "standard input"),
        ("snr day/late day/notes.txt --csv day/notes.txt", "overwrite"),
        ("snr day/late --workers 0", "workers"),
        ("snr empty", "holds no file"),
    ],
)
def test_what_many_files_cannot_do_is_refused_before_any_work(command, line, cause):
    Path("empty").mkdir()
    status, out, err = command(*line.split())
    assert (status, out) == (2, "")
    assert cause in err
