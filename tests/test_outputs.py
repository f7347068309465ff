"""An output replaces a file of its own kind, and no other."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

from renyi.cli import _outputs, main
from signals import symbols

SAMPLES = symbols(np.random.default_rng(0), "qpsk", 15, 8192).astype(np.complex64).tobytes()
META = {"global": {"core:datatype": "cf32_le"}, "captures": [], "annotations": []}
STRANGERS = {
    "cf32": SAMPLES,
    "silence": bytes(4096),
    "cu8_in_the_range_of_text": np.random.default_rng(0).integers(10, 127, 4096, "u1").tobytes(),
    "samples_as_text": b"0.5,1e-3\n0.25,-1\n",
    "metadata": json.dumps(META, indent=2).encode(),
    "metadata_on_one_line": json.dumps(META).encode() + b"\n",
    "notes": b"Antenna 0, on the roof\n",
    "web_page": b"<!DOCTYPE html>\n<html><svg></svg></html>\n",
}
SWEEP = "sweep snr_db=5,10 n=256 -e m2m4 --trials 3 --workers 1"
LINES = {
    "snr a.cf32 --csv out": "out",
    "snr a.cf32 --plot out.png": "out.png",
    "coherence --csv out.bin a.cf32 b.cf32": "out.bin",
    "coherence --plot out.svg a.cf32 b.cf32": "out.svg",
    f"{SWEEP} --output out.csv": "out.csv",
    f"{SWEEP} --output out.json": "out.json",
    f"{SWEEP} --plot out.pdf": "out.pdf",
    f"{SWEEP} --checkpoint out": "out",
    "sweep --thesis . --figures 5.10 --trials 2 --workers 1": "figure-5.10.csv",
    "sweep --thesis ./ --figures 5.10 --trials 2 --workers 1": "figure-5.10.png",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.cf32").write_bytes(SAMPLES)
    Path("b.cf32").write_bytes(SAMPLES[800:] + SAMPLES[:800])


@pytest.mark.parametrize(
    ("line", "name"),
    [
        *LINES.items(),
        (f"{SWEEP} --output out.csv", "out.csv.partial"),
        ("sweep --thesis . --trials 2", "figure-4.14.png"),
    ],
)
def test_a_file_of_another_kind_is_kept_whatever_its_name(capsys, line, name):
    for content in STRANGERS.values():
        Path(name).write_bytes(content)
        assert main(line.split()) == 2
        assert f"would overwrite {name}" in capsys.readouterr().err
        assert Path(name).read_bytes() == content


@pytest.mark.parametrize(("line", "name"), LINES.items())
def test_a_command_writes_over_an_empty_file_and_its_own_output(line, name):
    Path(name).touch()
    for _ in range(2):
        assert main(line.split()) == 0
        assert Path(name).stat().st_size


def test_a_forgotten_csv_name_keeps_the_first_recording():
    names = [f"antenna{i}.bin" for i in range(3)]
    for name in names:
        Path(name).write_bytes(SAMPLES)
    assert main(["coherence", "--format", "cf32", "--csv", *names]) == 2
    assert Path(names[0]).read_bytes() == SAMPLES


@pytest.mark.parametrize("flags", ["-o x.json --checkpoint x.json", "-o x.csv --checkpoint link"])
def test_two_outputs_do_not_share_a_file(capsys, flags):
    Path("link").symlink_to("x.csv")
    assert main(f"{SWEEP} {flags}".split()) == 2
    assert "name the same file" in capsys.readouterr().err


def test_a_table_that_was_cut_short_is_still_a_table():
    assert _outputs.CSV.begins(b'offset,"m6,m8.design_db",cause\r\n0,1,"a, b"\r\n40')


def test_a_pipe_is_accepted_without_being_read():
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    assert main(["snr", "a.cf32", "--csv", "pipe"]) == 0
    assert os.read(reader, 7) == b"offset,"
    os.close(reader)


def test_sigmf_metadata_is_told_from_other_files():
    found = {name for name, content in STRANGERS.items() if _outputs.SIGMF_META.begins(content)}
    assert found == {"metadata", "metadata_on_one_line"}
    assert not _outputs.SIGMF_META.begins(b'{"global": {"theme": "dark"}}')
