"""`gr-renyi diagnose` and the Link Analyzer give the array call's answer."""

import csv
import json

import numpy as np
import pytest

from flowgraphs import run
from gnuradio import renyi
from renyi import testbed


@pytest.fixture(scope="module")
def x():
    rng = np.random.default_rng(0)
    channel = testbed.Echo(-14, 2) | testbed.CarrierOffset(0.1) | testbed.AWGN(22)
    return channel(rng.choice(renyi.constellation("16qam"), 32_768), rng).astype(np.complex64)


@pytest.fixture
def file(x, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x.tofile("link $a$.cf32")
    return "link $a$.cf32"


def test_the_command_leads_with_the_cause_and_gives_the_calls_numbers(command, summary, file, x):
    found = renyi.diagnose(x, threshold="16apsk-3/4")
    status, out, _ = command("diagnose", file, "--csv", "rows.csv", "--plot", "page.svg")
    assert (status, " ".join(out.split("\n\n")[0].split())) == (0, found.summary)
    with open("rows.csv", newline="") as table:
        assert [float(row["isi_db"]) for row in csv.DictReader(table)] == pytest.approx(
            [-14] * 2, abs=0.2
        )
    with open("page.svg") as page:
        assert "Before correction" in page.read()
    out = summary("diagnose", file, "--threshold", "16apsk-3/4")
    for name in ("mer_db", "equalized_snr_db", "ber", "margin_db"):
        assert out[name] == pytest.approx(getattr(found, name), rel=1e-3)
    assert (out["terms"]["isi"]["delays"], out["terms"]["tones"]["std_db"]) == ([2], None)


def test_snr_points_to_the_diagnosis_only_of_an_impaired_link(command, file):
    testbed.symbols("qpsk", 15, 4096, seed=1).tofile("clean.cf32")
    assert "gr-renyi diagnose" in command("snr", file)[1]
    assert "diagnose" not in command("snr", "clean.cf32")[1]


def test_waveforms_noise_and_many_files(command, file):
    testbed.waveform("qpsk", 15, 5000, 4, seed=1).tofile("iq.cf32")
    testbed.AWGN(0)(np.zeros(20_000), 1).astype(np.complex64).tofile("noise.cf32")
    flags = ("--sample-rate", "4k", "--symbol-rate", "1k")
    out = command("diagnose", "iq.cf32", "noise.cf32", *flags, "--json", "--workers", "1")[1]
    read, idle = map(json.loads, out.splitlines())
    assert (read["limiting"], read["snr_db"]) == ("noise", pytest.approx(15, abs=0.3))
    assert (idle["status"], idle["snr_db"]) == ("no_signal", None)
    status, out, _ = command("diagnose", "noise.cf32", "--plot", "none.png")
    assert (status, out.startswith("There is no diagnosis")) == (0, True)
    assert command("diagnose", "iq.cf32")[0] == 2


def test_the_block_reports_each_window_and_survives_any_samples(x):
    spoilt = np.r_[x[:8192], np.full(8192, np.nan), np.zeros(8192), x[:8192] * 1e30, x[8192:16384]]
    block = renyi.link_analyzer_c("16qam", 8192, threshold=10)
    reports = run(block, spoilt.astype(np.complex64))["report"]
    assert [report["status"] for report in reports] == ["ok", "invalid", "no_signal", "ok", "ok"]
    assert reports[0]["mer_db"] == pytest.approx(renyi.diagnose(x[:8192], "16qam").mer_db)
    assert (reports[-1]["offset"], reports[-1]["limiting"]) == (32_768, "isi")
    assert reports[-1]["margin_db"] == pytest.approx(reports[-1]["snr_db"] - 10)
    assert (block.limiting(), block.level("isi")) == ("isi", pytest.approx(-14, abs=0.2))


def test_dropped_samples_are_counted_in_json(summary, tmp_path):
    x = testbed.waveform("qpsk", 20, 9000, 4, offset=0.1, seed=2)
    np.delete(x, [*range(9000, 9037), *range(27_000, 27_002)]).tofile(tmp_path / "iq.cf32")
    out = summary("diagnose", tmp_path / "iq.cf32", "--sample-rate", "4", "--symbol-rate", "1")
    assert (out["limiting"], out["dropped_samples"], out["slips"]) == ("dropped_samples", 2, 2)
