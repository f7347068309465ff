import csv
import json
from pathlib import Path

import numpy as np
import pytest
import sigmf
import soundfile

from renyi.cli import main
from signals import noise
from waveforms import fsk, received, shaped

RATE = ("--sample-rate", "96k")
NOTE = {"core:sample_start": 30_000, "core:sample_count": 5, "core:label": "mine é"}


@pytest.fixture(scope="module")
def iq():
    """QPSK at 9600 Bd from sample 10,000, then GMSK from 40,000, both at 24 kHz and 20 dB."""
    rng, gap = np.random.default_rng(0), np.zeros(10_000)
    clean = np.r_[gap, shaped(rng, "qpsk", 2000, 10), gap, fsk(rng, 1000, 10, 0.5, 0.5), gap]
    return received(rng, clean, 20, 10, 2.5) / 8


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch, iq):
    monkeypatch.chdir(tmp_path)
    iq.tofile("iq.cf32")
    iq.tofile("s.sigmf-data")
    fields = {"core:datatype": "cf32_le", "core:sample_rate": 96_000, "core:version": "1.0.0"}
    captures = [{"core:sample_start": 0, "core:frequency": 437e6}]
    metadata = {"global": fields, "captures": captures, "annotations": [NOTE]}
    Path("s.sigmf-meta").write_text(json.dumps(metadata))


@pytest.fixture
def command(capsys):
    def run(*arguments):
        return main(list(arguments)), *capsys.readouterr()

    return run


def test_text_json_and_csv_give_a_row_per_signal(command):
    out = command("survey", "iq.cf32", *RATE, "--json", "--csv", "rows.csv")[1]
    qpsk, gmsk = json.loads(out)["signals"]
    assert (qpsk["start"], gmsk["start"]) == pytest.approx((10_000, 40_000), abs=20)
    assert (qpsk["cn0_dbhz"], gmsk["cn0_dbhz"]) == pytest.approx([59.8] * 2, abs=0.3)
    assert (qpsk["modulation"], qpsk["snr_db"]) == ("qpsk", pytest.approx(20, abs=0.4))
    assert (gmsk["modulation"], gmsk["snr_db"]) == ("fsk", pytest.approx(20, abs=0.6))
    with open("rows.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [list(row) for row in rows] == [list(qpsk)] * 2
    assert (float(rows[1]["time_s"]), rows[1]["cause"]) == (pytest.approx(gmsk["time_s"]), "")
    lines = command("survey", "iq.cf32", *RATE)[1].splitlines()
    assert f"{qpsk['cn0_dbhz']:.2f}" in lines[1] and "QPSK" in lines[1]
    assert lines[3] == "2 signals in iq.cf32"
    assert "QPSK" not in command("survey", "iq.cf32", *RATE, "--no-read")[1]


def test_noise_gives_empty_outputs(command):
    noise(np.random.default_rng(1), 30_000).astype(np.complex64).tofile("noise.cf32")
    flags = ("--json", "--csv", "n.csv", "--plot", "n.png", "--annotate", "n.sigmf-meta")
    assert json.loads(command("survey", "noise.cf32", *RATE, *flags)[1])["signals"] == []
    assert Path("n.csv").read_text().count("\n") == 1
    assert sigmf.fromfile("n.sigmf-meta").get_annotations() == []


def test_the_plot_labels_its_boxes_and_keeps_the_name_as_text(command, iq):
    iq.tofile(name := r"$\oops$.cf32")
    assert command("survey", name, *RATE, "--plot", "out.svg")[0] == 0
    assert name in (picture := Path("out.svg").read_text())
    assert "QPSK 9600 Bd, 59." in picture


@pytest.mark.parametrize("out", ["s.sigmf-meta", "copy.sigmf-meta"])
def test_annotations_validate_and_keep_the_existing_ones(command, iq, out):
    for _ in range(2):  # A second survey replaces the first one's.
        assert command("survey", "s.sigmf-meta", "--annotate", out)[0] == 0
    file = sigmf.fromfile(out)
    file.validate()
    first, kept, second = file.get_annotations()
    assert kept == NOTE
    assert first["core:label"].startswith("QPSK")
    assert second["core:sample_count"] == pytest.approx(10_000, abs=30)
    edges = first["core:freq_lower_edge"], first["core:freq_upper_edge"]
    assert edges == pytest.approx((437_024_000 - 5600, 437_024_000 + 5600), abs=300)
    np.testing.assert_array_equal(file.read_samples(), iq)


@pytest.mark.parametrize("name", ["iq.cf32", "iq.wav"])
def test_annotations_of_another_format_point_at_its_samples(command, iq, name):
    soundfile.write("iq.wav", iq.view(np.float32).reshape(-1, 2), 96_000, "FLOAT")
    assert command("survey", name, *RATE, "--annotate", "iq.sigmf-meta")[0] == 0
    file = sigmf.fromfile("iq.sigmf-meta")
    file.validate()
    assert len(file.get_annotations()) == 2
    np.testing.assert_array_equal(file.read_samples(), iq)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("iq.cf32", "--sample-rate"),
        ("s.sigmf-meta --false-alarms 2", "false_alarms"),
        ("s.sigmf-meta --annotate iq.cf32", ".sigmf-meta"),
        ("s.sigmf-meta --annotate words.sigmf-meta", "not SigMF metadata"),
        ("short.cf32 --sample-rate 1 --annotate s.sigmf-meta", "another recording"),
        ("s.sigmf-meta --csv s.sigmf-data", "overwrite"),
    ],
)
def test_bad_input_is_named_and_nothing_is_lost(command, iq, line, cause):
    Path("words.sigmf-meta").write_text("some words")
    iq[:999].tofile("short.cf32")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, out, err = command("survey", *line.split())
    assert (status, out) == (2, "")
    assert cause in err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_snr_follows_the_bursts_and_mentions_other_signals(command, iq):
    (iq + np.exp(-1j * np.arange(len(iq))) / 8).astype(np.complex64).tofile("tone.cf32")
    flags = ("--symbol-rate", "9600", "--json", "--csv", "w.csv", "--plot", "w.svg")
    flags += ("--constellation", "qpsk")
    summary = json.loads(command("snr", "tone.cf32", *RATE, *flags)[1])
    (tone,) = summary["other_signals"]
    assert tone["center"] == pytest.approx(-96_000 / 2 / np.pi, abs=30)
    with open("w.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    statuses = ["no_signal", "ok", "no_signal", "mismatch", "no_signal"]
    assert [row["status"] for row in rows] == statuses
    starts = [int(row["offset"]) for row in rows[1:]]
    assert starts == pytest.approx([10_000, 30_000, 40_000, 50_000], abs=100)
    assert [bool(row["cn0_dbhz"]) for row in rows] == [False, True, False, True, False]
    assert "idle" in Path("w.svg").read_text()


def test_snr_gives_the_cn0_of_a_signal_whose_symbols_it_refuses(command, iq):
    iq[32_000:].tofile("gmsk.cf32")
    out = command("snr", "gmsk.cf32", *RATE, "--symbol-rate", "7000", "--json")[1]
    summary = json.loads(out)
    assert (summary["snr_db"], summary["cn0_dbhz"]) == (None, pytest.approx(59.8, abs=0.3))
    assert summary["bandwidth"] == pytest.approx(9900, rel=0.06)
    out = command("snr", "gmsk.cf32", *RATE, "--symbol-rate", "4800")[1]
    assert "C/N0" in out and "a signal of 9600 Bd" in out


def test_snr_reads_every_bpsk_satellite_blind_with_the_cn0_of_its_noise(command, recordings):
    with open(recordings / "satellites" / "signals.csv", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["modulation"] == "bpsk"]
    for row in rows:
        name, rate = str(recordings / "satellites" / row["file"]), float(row["symbol_rate"])
        summary = json.loads(command("snr", name, "--symbol-rate", "auto", "--json")[1])
        assert summary["constellation"] == "bpsk", name
        assert summary["symbol_rate"] == pytest.approx(rate, rel=0.005), name
        if row["reference_db"]:
            implied = float(row["reference_db"]) + 10 * np.log10(rate)
            assert summary["cn0_dbhz"] == pytest.approx(implied, abs=2), name
