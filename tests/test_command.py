import csv
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import sigmf
import soundfile

import renyi
from signals import noise, symbols
from waveforms import fsk, received, shaped, waveform

RATES = ("--sample-rate", "38.4k", "--symbol-rate", "9600")


@pytest.fixture(scope="module")
def iq():
    """Three windows of QPSK at 15 dB, 4 samples per symbol, 480 Hz off centre."""
    return waveform(np.random.default_rng(0), "qpsk", 15, 12400, 4, offset=0.05) / 4


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch, iq):
    monkeypatch.chdir(tmp_path)
    iq.tofile("iq.cf32")


def pairs(x):
    return x.view(np.float32).reshape(len(x), -1)


def write_sigmf(data, datatype="cf32_le", channels=1):
    data.tofile("s.sigmf-data")
    fields = {"core:datatype": datatype, "core:sample_rate": 38400, "core:num_channels": channels}
    file = sigmf.SigMFFile(data_file="s.sigmf-data", global_info=fields)
    file.add_capture(0)
    file.tofile("s.sigmf-meta")
    return file


def rows(name):
    with open(name, newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    "name",
    ["iq.cf32", "A.CS16", "a.cs8", "a.cu8", "a.wav", "s.sigmf-meta", "s.sigmf-data", "b.sigmf"],
)
def test_every_format_reads_the_same(summary, iq, name):
    whole = np.round(pairs(iq) * 32768).astype("<i2")
    whole.tofile("A.CS16")
    np.round(pairs(iq) * 128).astype("i1").tofile("a.cs8")
    np.round(pairs(iq) * 128 + 127.5).astype("u1").tofile("a.cu8")
    soundfile.write("a.wav", whole, 38400)
    if "sigmf" in name:
        write_sigmf(whole, "ci16_le").archive("b.sigmf")
    stated = "sigmf" in name or "wav" in name
    out = summary("snr", name, *RATES[2 * stated :], "--csv", "out.csv")
    assert (out["constellation"], out["snr_db"]) == ("qpsk", pytest.approx(15, abs=0.2))
    assert out["carrier_hz"] == pytest.approx(480, abs=0.5)
    assert out["statuses"] == dict(ok=3, no_signal=0, above_range=0, mismatch=0, invalid=0)
    assert float(rows("out.csv")[0]["signal_power"]) == pytest.approx(1 / 16, rel=0.03)


@pytest.mark.parametrize("kind", ["cf32", "wav"])
def test_the_installed_command_reads_a_pipe_without_gnu_radio(iq, kind):
    soundfile.write("iq.wav", pairs(iq), 38400)
    flags = ["--format", kind, *RATES[:2], "--symbol-rate", "auto", "--json"]
    script = "import runpy, shutil, sys; sys.modules['gnuradio'] = None; "
    script += "runpy.run_path(shutil.which('gr-renyi'), run_name='__main__')"
    with open(f"iq.{kind}", "rb") as file:
        line = [sys.executable, "-c", script, "snr", "-", *flags]
        done = subprocess.run(line, input=file.read(), capture_output=True, check=True)
    out = json.loads(done.stdout)
    assert (out["snr_db"], out["symbol_rate"]) == pytest.approx((15, 9600), abs=0.2)


def test_help_loads_no_heavy_library():
    parsers = "[cli._parser([name]) for name in cli.COMMANDS]"
    script = f"import sys; from renyi import cli; {parsers}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"scipy", "matplotlib", "sigmf", "soundfile", "tqdm", "gnuradio"} & set(loaded)


@pytest.mark.parametrize("rate", ["2400000", "2.4e6", "2.4M", "2400k", " 2.4 MHz", "2.4Msps"])
def test_rates_are_read_as_people_write_them(summary, rate):
    flags = ("--symbol-rate", "600k", "--center", "-20k", "--constellation", "QPSK")
    out = summary("snr", "iq.cf32", "--sample-rate", rate, *flags)
    assert (out["sample_rate"], out["carrier_hz"]) == (2.4e6, pytest.approx(30e3, abs=30))


@pytest.mark.parametrize("block", [700, 2**11, 2**19])
def test_a_symbol_file_gives_the_median_of_the_array_calls_readings(
    summary, command, monkeypatch, block
):
    monkeypatch.setattr("renyi.cli._snr_sources.BLOCK", block)
    rng = np.random.default_rng(1)
    x = symbols(rng, "16qam", 18, (7, 1000), offset=0.01)
    x[2], x[4, 5] = noise(rng, 1000), np.nan
    np.append(x, x[0, :500]).tofile("x.cf32")
    expected = renyi.snr(x, "auto", nan_policy="propagate")
    flags = ("--window", "1e3", "--code-rate", "1/2", "--sample-rate", "1k")
    out = summary("snr", "x.cf32", *flags, "--csv", "x.csv")
    assert out["snr_db"] == pytest.approx(np.median(expected.snr_db[expected.ok]))
    assert out["ebn0_db"] == pytest.approx(out["snr_db"] - 10 * np.log10(2))
    assert out["statuses"] == dict(ok=5, no_signal=1, above_range=0, mismatch=0, invalid=1)
    table = rows("x.csv")
    assert [(r["time_s"], r["status"]) for r in table] == [
        (str(i), status) for i, status in enumerate(expected.status)
    ]
    np.testing.assert_allclose(
        [float(r["snr_db"] or "nan") for r in table], np.where(expected.ok, expected.snr_db, np.nan)
    )
    text = command("snr", "x.cf32", *flags)[1]
    assert f"{out['snr_db']:.2f} dB" in text
    assert "16QAM" in text
    assert command("snr", "x.cf32", *flags, "--csv", "-")[1].count("\n") == 8


def test_a_long_file_of_noise_has_no_reading(summary):
    noise(np.random.default_rng(7), 600 * 4096).astype(np.complex64).tofile("noise.cf32")
    out = summary("snr", "noise.cf32")
    assert out["statuses"]["ok"] > 0  # by chance
    assert (out["snr_db"], out["status"], out["counted"]) == (None, "no_signal", 0)
    assert "noise" in out["cause"]


def test_three_beacons_in_a_thousand_windows_read_their_own_snr(summary):
    rng = np.random.default_rng(8)
    x = noise(rng, (1000, 4096)).astype(np.complex64)
    x[[100, 400, 700]] += 10 ** (15 / 20) * rng.choice([1, 1j, -1, -1j], (3, 4096))
    x.tofile("beacons.cf32")
    out = summary("snr", "beacons.cf32")
    assert (out["snr_db"], out["constellations"]) == (pytest.approx(15, abs=0.2), {"qpsk": 3})


def test_a_signal_too_weak_for_most_windows_is_read_by_them_together(summary):
    symbols(np.random.default_rng(9), "qpsk", -3, 400 * 512).tofile("weak.cf32")
    out = summary("snr", "weak.cf32", "--constellation", "qpsk", "--window", 512)
    assert out["statuses"]["no_signal"] > 200
    assert out["snr_db"] == pytest.approx(-3, abs=3 * out["std_db"])


def test_the_summary_says_what_was_set_aside(summary, command):
    x = symbols(np.random.default_rng(10), "qpsk", 15, 3 * 4096)
    x[::128] += 300
    x.tofile("x.cf32")
    out = summary("snr", "x.cf32", "--csv", "x.csv")
    assert (out["cause"], out["impairments"]) == ("", ["impulses"])
    assert out["rejected_fraction"] == pytest.approx(1 / 128)
    assert [row["impairments"] for row in rows("x.csv")] == ["impulses"] * 3
    assert "0.78% of the samples, for impulses" in command("snr", "x.cf32")[1]


def test_csv_and_plot_have_no_numbers_where_there_is_no_reading(summary):
    rng = np.random.default_rng(11)
    x = symbols(rng, "16qam", 25, (3, 4096))
    x[1], x[2, 0] = noise(rng, 4096), np.nan
    x.tofile("x.cf32")
    flags = ("--constellation", "qpsk", "--code-rate", "1/2", "--csv", "x.csv", "--plot", "x.png")
    out = summary("snr", "x.cf32", *flags)
    assert (out["status"], out["snr_db"], out["reliable"]) == ("mismatch", None, False)
    assert [row["status"] for row in rows("x.csv")] == ["mismatch", "no_signal", "invalid"]
    for row in rows("x.csv"):
        assert row["snr_db"] == row["std_db"] == row["signal_power"] == row["ebn0_db"] == ""
        assert row["cause"] and "nan" not in row.values()


@pytest.mark.parametrize(("length", "status"), [(4000, "ok"), (100, "invalid")])
def test_a_short_file_is_one_window(summary, iq, length, status):
    iq[:length].tofile("short.cf32")
    out = summary("snr", "short.cf32", *RATES)
    assert out["windows"] == out["statuses"][status] == 1


def test_a_beacon_is_found_late_in_a_file_and_reads_its_own_snr(summary, monkeypatch):
    monkeypatch.setattr("renyi.cli._snr_sources.BLOCK", 2**15)
    monkeypatch.setattr("renyi._waveform.follower.CHUNK", 2**15)
    rng = np.random.default_rng(2)
    clean = np.r_[np.zeros(4 * 36000), shaped(rng, "bpsk", 9000, 4)]
    received(rng, clean, 10, 4, -0.6).tofile("beacon.cf32")
    out = summary("snr", "beacon.cf32", *RATES[:3], "auto")
    assert out["snr_db"] == pytest.approx(10, abs=0.3)
    assert (out["statuses"]["ok"], out["statuses"]["no_signal"]) == (2, 9)  # 36000 symbols are idle


def test_a_wrong_rate_or_fsk_gives_no_number_and_names_the_cause(summary):
    out = summary("snr", "iq.cf32", *RATES[:3], "4800")
    assert out["snr_db"] is None
    assert "try --symbol-rate 9600" in out["notes"][-1]
    rng = np.random.default_rng(3)
    received(rng, fsk(rng, 9000, 4, 0.5, 0.5), 20, 4).tofile("fsk.cf32")
    out = summary("snr", "fsk.cf32", *RATES, "--constellation", "qpsk")
    assert (out["snr_db"], out["statuses"]["mismatch"]) == (None, 2)
    assert "FSK" in out["notes"][0]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("snr gone.cf32", "gone.cf32: No such file"),
        ("snr empty.cf32", "empty"),
        ("snr empty.wav --symbol-rate auto", "empty"),
        ("snr text.xyz", "unknown format"),
        ("snr text.bin", "--format"),
        ("snr text.bin --format wav", "not WAV"),
        ("snr text.sigmf", "not valid SigMF"),
        ("snr text.sigmf-meta", "not valid SigMF"),
        ("snr lone.sigmf-data", "lone.sigmf-meta is missing"),
        ("snr iq.cf32", "oversampled, at about 4 samples per symbol: give --symbol-rate"),
        ("snr mono.wav", "--symbol-rate"),
        ("snr iq.cf32 --center 5k", "--symbol-rate"),
        ("snr iq.cf32 --symbol-rate 9600", "--sample-rate"),
        ("snr iq.cf32 --sample-rate 2,4M", "without commas"),
        ("snr iq.cf32 --sample-rate 0", "above 0"),
        ("snr iq.cf32 --window 1e9", "window"),
        ("snr iq.cf32 --constellation gmsk", "--symbol-rate"),
        ("snr iq.cf32 --channels 2", "--channel"),
        ("snr iq.cf32 --plot out.xyz", ".png"),
        ("snr iq.cf32 --csv gone/out.csv", "directory"),
        ("coherence iq.cf32", "from 2 to 16 channels"),
        ("coherence iq.cf32 mono.wav", "real and complex"),
        ("coherence iq.cf32 iq.cf32 --pfa 2", "pfa"),
    ],
)
def test_bad_input_gets_a_message_that_names_the_cause(command, tmp_path, line, cause):
    (tmp_path / "empty.cf32").touch()
    soundfile.write("empty.wav", np.empty(0), 8000)
    soundfile.write("mono.wav", np.random.default_rng(4).normal(0, 0.1, 5000), 8000)
    for name in ("text.bin", "text.xyz", "text.sigmf", "text.sigmf-meta", "lone.sigmf-data"):
        (tmp_path / name).write_text("some words")
    status, out, err = command(*line.split())
    assert (status, out) == (2, "")
    assert cause in err


@pytest.mark.parametrize(
    ("key", "value", "expected"),
    [
        ("core:num_channels", 1.0, "QPSK"),
        ("core:num_channels", "1", "a number in quotes"),
        ("core:num_channels", -1, "core:num_channels"),
        ("core:datatype", "CF32_LE", "core:datatype"),
        ("core:sample_rate", "n/a", "core:sample_rate"),
        ("core:sample_rate", None, "--sample-rate"),
    ],
)
def test_odd_sigmf_fields_are_read_or_named(command, tmp_path, iq, key, value, expected):
    write_sigmf(iq)
    meta = json.loads((tmp_path / "s.sigmf-meta").read_text())
    meta["global"][key] = value
    (tmp_path / "s.sigmf-meta").write_text(json.dumps(meta))
    assert expected in "".join(command("snr", "s.sigmf-meta", *RATES[2:])[1:])


@pytest.mark.parametrize(
    ("name", "cut"), [("iq.cf32", 10_003), ("a.wav", 10_000), ("s.sigmf-data", 10_000)]
)
@pytest.mark.filterwarnings("default")
def test_a_truncated_file_says_so_and_reads_what_is_there(command, tmp_path, iq, name, cut):
    soundfile.write("a.wav", pairs(iq), 38400)
    write_sigmf(iq)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-cut])
    _, out, err = command("snr", name, *RATES, "--json")
    assert "truncated" in err
    assert json.loads(out)["snr_db"] == pytest.approx(15, abs=0.3)


@pytest.mark.parametrize(
    "line",
    [
        "snr iq.cf32 --csv ./iq.cf32",
        "snr iq.cf32 --csv link.csv",
        "snr iq.cf32 --plot link.png",
        "snr s.sigmf-meta --csv s.sigmf-data",
        "coherence --csv iq.cf32 s.sigmf-meta s.sigmf-meta",
    ],
)
def test_no_output_overwrites_a_recording(command, tmp_path, iq, line):
    write_sigmf(iq)
    (tmp_path / "link.csv").symlink_to("iq.cf32")
    (tmp_path / "link.png").hardlink_to("iq.cf32")
    status, _, err = command(*line.split())
    assert status == 2
    assert "overwrite" in err
    assert (tmp_path / "iq.cf32").read_bytes() == iq.tobytes()
    assert (tmp_path / "s.sigmf-data").read_bytes() == iq.tobytes()


def test_plots_keep_a_file_name_as_text(summary, tmp_path, iq):
    name = r"$\oops$.cf32"
    iq.tofile(name)
    summary("snr", name, *RATES, "--plot", "snr.svg")
    summary("coherence", name, "iq.cf32", "--plot", "msc.svg")
    for plot, label in (("snr.svg", "Es/N0 (dB)"), ("msc.svg", "MSC")):
        assert name in (tmp_path / plot).read_text()
        assert label in (tmp_path / plot).read_text()


@pytest.mark.parametrize(
    "files", ["a.cf32 b.cf32", "both.cf32 --channels 2", "s.sigmf-meta", "iq.wav --iq"]
)
def test_coherence_reads_files_or_channels(summary, files):
    rng = np.random.default_rng(5)
    shared, a, b = noise(rng, (3, 20_500))
    x = (np.c_[shared + a, 1j * np.roll(shared + b, 3)] / 10).astype(np.complex64)
    x[:, 0].tofile("a.cf32")
    x[:, 1].tofile("b.cf32")
    x.tofile("both.cf32")
    write_sigmf(x, channels=2)
    soundfile.write("iq.wav", pairs(x), 38400)
    out = summary("coherence", *files.split(), "--max-delay", 8, "--csv", "out.csv")
    assert out["msc"] == pytest.approx(0.25, abs=0.03)
    assert out["detected"] == out["statuses"]["ok"] == len(rows("out.csv")) == 20
    assert (out["delay"], out["phase"]) == ([0, 3], pytest.approx([0, np.pi / 2], abs=0.05))


def test_coherence_takes_a_lone_stereo_file_as_two_real_channels(command):
    soundfile.write("stereo.wav", np.random.default_rng(6).normal(0, 0.1, (10_240, 2)), 8000)
    out = command("coherence", "stereo.wav")[1]
    assert "2, real" in out
    assert "in 0 of 10 windows" in out


@pytest.mark.parametrize(
    ("line", "constellation", "snr_db"),
    [
        # Least squares on its locked symbols and their hard decisions gives 11.8 dB with 21 taps.
        (
            "lilacsat1_bpsk.raw.wav --constellation bpsk --symbol-rate 9600 --center 12000",
            "bpsk",
            11.9,
        ),
        ("by701_bpsk.raw.wav --constellation bpsk --symbol-rate 9600 --center 12000", "bpsk", 3.0),
        ("lilacsat1_bpsk.raw.wav --symbol-rate auto", "bpsk", 11.9),
        ("by701_bpsk.raw.wav --symbol-rate auto", "bpsk", 3.0),
        ("arof_16qam.locked.cf32", "16qam", 21.3),
        # Its frames and its echo must not pass for oversampling.
        ("by701_bpsk.unlocked.cf32", "bpsk", 3.0),
    ],
)
def test_real_recordings(summary, recordings, line, constellation, snr_db):
    name, *flags = line.split()
    out = summary("snr", recordings / name, *flags)
    assert (out["constellation"], out["snr_db"]) == (constellation, pytest.approx(snr_db, abs=0.5))


def test_a_missing_package_is_named_without_a_traceback(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "sigmf", None)
    Path("iq.sigmf-meta").write_text("{}")
    status, _, error = command("snr", "iq.sigmf-meta")
    assert status == 2 and "needs the Python package sigmf" in error
