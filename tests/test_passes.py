import csv
import json
from pathlib import Path

import numpy as np
import pytest
import soundfile

from waveforms import waveform

RATE, BAUD = 38400, ("--symbol-rate", 9600)
GQRX = "gqrx_20260131_120000_437000000_38400_fc.raw"


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def carrier(snr_db, hz=480, symbols=8400, seed=0, name="qpsk"):
    return waveform(np.random.default_rng(seed), name, snr_db, symbols, 4, offset=hz / 9600) / 8


def write_captures(*captures):
    """Each is its frequency and its samples."""
    starts = np.cumsum([0, *(len(x) for _, x in captures)]).tolist()
    listed = [
        {"core:sample_start": start, "core:frequency": frequency}
        for start, (frequency, _) in zip(starts, captures, strict=False)
    ]
    listed[0]["core:datetime"] = "2026-01-31T12:00:00Z"
    fields = {"core:datatype": "cf32_le", "core:sample_rate": RATE, "core:version": "1.2.0"}
    metadata = {"global": fields, "captures": listed, "annotations": []}
    Path("a.sigmf-meta").write_text(json.dumps(metadata))
    np.concatenate([x for _, x in captures]).tofile("a.sigmf-data")


@pytest.mark.parametrize("center", ["437.0005M", "500", "+500"])
def test_a_name_gives_the_radio_frequency_and_utc(command, summary, center):
    carrier(15).tofile(GQRX)
    out = summary("snr", GQRX, *BAUD, "--center", center, "--csv", "a.csv")
    assert out["frequency_hz"] == pytest.approx(437_000_480, abs=1)
    assert out["start_utc"] == "2026-01-31T12:00:00.000Z"
    for row in csv.DictReader(Path("a.csv").read_text().splitlines()):
        assert float(row["frequency_hz"]) == pytest.approx(437_000_480, abs=1)
        assert float(row["utc"][17:-1]) == pytest.approx(float(row["time_s"]), abs=1e-3)
    said = "38400 S/s, 437 MHz, 2026-01-31T12:00:00.000Z, from its Gqrx name"
    assert said in command("snr", GQRX, *BAUD)[1]


def test_flags_give_the_frequency_and_the_time(command, summary):
    carrier(15).tofile(GQRX)
    out = summary(
        "survey", GQRX, "--frequency", "10.368123G", "--start-time", "2026-02-01T01:00+02:00"
    )
    assert out["signals"][0]["frequency_hz"] == pytest.approx(10_368_123_480, abs=100)
    assert out["signals"][0]["utc"] == "2026-01-31T23:00:00.000Z"
    summary("survey", GQRX, "--frequency", "1G", "--annotate", "a.sigmf-meta")
    again = summary("snr", "a.sigmf-meta", *BAUD)
    assert (again["tuned_hz"], again["start_utc"]) == (1e9, "2026-01-31T12:00:00.000Z")
    assert "436980800 to 437019200 Hz" in command("snr", GQRX, *BAUD, "--center", "438M")[2]
    assert "+10500" in command("snr", GQRX, *BAUD, "--frequency", "10k", "--center", "10.5k")[2]


def test_each_band_of_a_retuned_recording_has_its_own_reading(command, summary):
    write_captures((1e8, carrier(20, symbols=12500)), (2e8, carrier(8, name="bpsk", seed=1)))
    out = summary("snr", "a.sigmf-meta", *BAUD)
    found = [(b["tuned_hz"], b["constellation"], b["snr_db"]) for b in (out, *out["other_tunings"])]
    near = lambda db: pytest.approx(db, abs=0.2)  # noqa: E731
    assert found == [(1e8, "qpsk", near(20)), (2e8, "bpsk", near(8))]
    text = command("snr", "a.sigmf-meta", *BAUD, "--threshold", 30)[1]
    assert "200.000000 MHz: Es/N0" in text and "0 of this band's windows" in text
    out = summary("snr", "a.sigmf-meta", *BAUD, "--center", "200M")
    assert (out["snr_db"], out["other_tunings"]) == (near(8), [])
    rows = summary("survey", "a.sigmf-meta")["signals"]
    assert [round(row["frequency_hz"], -6) for row in rows] == [1e8, 2e8]
    assert rows[1]["start"] == pytest.approx(50_000, abs=100)


@pytest.mark.filterwarnings("default")
def test_a_diagnosis_does_not_mix_the_bands_of_a_retuned_recording(command, summary):
    write_captures((1e8, carrier(8, seed=1)), (2e8, carrier(20, symbols=12500)))
    _, out, err = command("diagnose", "a.sigmf-meta", *BAUD, "--json")
    assert json.loads(out)["snr_db"] == pytest.approx(20, abs=0.2) and "200000000 Hz" in err
    other = summary("diagnose", "a.sigmf-meta", *BAUD, "--center", "100M")
    assert other["snr_db"] == pytest.approx(8, abs=0.3)


def test_small_retunes_follow_one_signal(summary):
    write_captures(*((1e8 + 900 * i, carrier(12, 480 - 900 * i, 3000, i)) for i in range(3)))
    out = summary("snr", "a.sigmf-meta", "--symbol-rate", "auto")
    assert (out["counted"], out["snr_db"]) == (3, pytest.approx(12, abs=0.3))
    assert out["frequency_range_hz"] == pytest.approx([1e8 + 480] * 2, abs=2)


def test_a_threshold_gives_the_margin_and_the_time_above(summary):
    clean = waveform(np.random.default_rng(3), "qpsk", 60, 5 * 4096 + 64, 4)
    noise = np.random.default_rng(4).normal(0, 2**0.5, (len(clean), 2)) @ [1, 1j]
    ramp_db = np.linspace(5, 15, len(clean))  # Its windows' middles are at 6, 8, 10, 12 and 14 dB.
    (clean * 10 ** (ramp_db / 20) + noise).astype(np.complex64).tofile(GQRX)
    out = summary("snr", GQRX, *BAUD, "--threshold", "9 dB", "--plot", "a.svg")
    assert out["margin_db"] == pytest.approx(1, abs=0.3)
    assert out["time_above_s"] == pytest.approx(3 * 4096 / 9600, rel=0.02)
    assert out["above_range_s"] == pytest.approx([2 * 4096 / 9600, 5 * 4096 / 9600], abs=0.02)
    assert "Doppler" in Path("a.svg").read_text()


@pytest.mark.parametrize(("name", "dtype"), [("a.rf32", "<f4"), ("a.rs16", "<i2")])
def test_a_real_file_holds_soft_symbols_unless_it_is_oversampled(command, summary, name, dtype):
    rng = np.random.default_rng(6)
    levels = rng.choice([-1000, 1000], 8192)
    rng.normal(levels, 200).astype(dtype).tofile(name)
    out = summary("snr", name)
    assert out["eye"] and out["snr_db"] == pytest.approx(20 * np.log10(5), abs=0.2)
    rng.normal(np.repeat(levels, 4), 200).astype(dtype).tofile(name)
    status, _, err = command("snr", name)
    assert status == 2 and "oversampled, at about 4 samples per symbol" in err


def test_stereo_can_be_audio(summary):
    x = waveform(np.random.default_rng(5), "bpsk", 12, 8400, 8, offset=2.0).real / 8
    soundfile.write("a.wav", np.c_[x, np.zeros_like(x)], 76800)
    out = summary("snr", "a.wav", *BAUD, "--audio")
    assert (out["carrier_hz"], out["other_signals"]) == (pytest.approx(19200, abs=1), [])
    assert "left channel" in out["assumed"][0]
