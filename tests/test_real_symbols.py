"""Real soft symbols, whose reading is their eye's SNR."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flowgraphs import run
from gnuradio import renyi
from renyi.cli import main
from signals import symbols


def eye(rng, name, snr_db, shape):
    levels = renyi.constellation(name).real
    return rng.choice(levels, shape) + rng.normal(0, 10 ** (-snr_db / 20), shape)


@pytest.mark.parametrize(
    ("name", "snr_db", "asked"),
    [
        ("bpsk", 3, "bpsk"),
        ("bpsk", 3, "auto"),
        ("bpsk", 25, "auto"),
        ("4pam", 14, "auto"),
        ("4pam", 30, "4pam"),
        ("ook", 14, "ook"),
    ],
)
def test_the_reading_is_the_eyes_and_its_interval_covers(name, snr_db, asked):
    x = 3 * eye(np.random.default_rng(0), name, snr_db, (100, 2048))
    result = renyi.snr(x, asked)
    assert result.ok.all() and result.eye.all()
    assert np.mean(result.constellation == name) > 0.95
    assert np.mean(abs(result.snr_db - snr_db) < 1.96 * result.std_db) > 0.88
    assert np.median(result.signal_power) == pytest.approx(9, rel=0.02)


def test_a_clear_eye_is_read_as_well_as_a_variance_can_be():
    result = renyi.snr(eye(np.random.default_rng(1), "bpsk", 20, (400, 1000)), "bpsk")
    assert result.snr_db.std() == pytest.approx(10 / np.log(10) * np.sqrt(2 / 1000), rel=0.12)


@given(st.floats(-3.2, 3.2), st.floats(1e-6, 1e6), st.sampled_from([512, 777]))
def test_real_symbols_in_a_complex_stream_read_the_same(phase, gain, count):
    x = eye(np.random.default_rng(count), "4pam", 18, count)
    turned = renyi.snr((gain * np.exp(1j * phase) * x).astype(np.complex64), "auto")
    assert turned.eye and turned.snr_db == pytest.approx(renyi.snr(x, "auto").snr_db, abs=0.01)


def test_the_real_part_of_bpsk_reads_3_db_above_its_es_n0():
    x = symbols(np.random.default_rng(2), "bpsk", 8, 8192)
    x /= np.sqrt(np.mean(x**2) / abs(np.mean(x**2)))
    whole, part = renyi.snr(x, "bpsk"), renyi.snr(x.real, "bpsk")
    assert (whole.eye, part.snr_db - whole.snr_db) == (False, pytest.approx(3.01, abs=0.2))


@pytest.mark.parametrize("lag", [1, 2, 8])
def test_isi_counts_as_error_and_dc_does_not(lag):
    rng = np.random.default_rng(3)
    sent = rng.choice([-1.0, 1], 4096)
    result = renyi.snr(sent + 0.2 * np.roll(sent, lag) + 0.4 + rng.normal(0, 0.1, 4096), "bpsk")
    assert result.snr_db == pytest.approx(-10 * np.log10(0.2**2 + 0.1**2), abs=0.25)


@pytest.mark.parametrize(
    "baseline", [np.ones(4096), np.linspace(-0.4, 0.4, 4096), 0.3 * np.sin(np.arange(4096) / 300)]
)
def test_a_baseline_is_neither_signal_nor_error(baseline):
    result = renyi.snr(eye(np.random.default_rng(8), "bpsk", 18, (5, 4096)) + baseline, "auto")
    assert result.snr_db == pytest.approx(18, abs=0.4)


@pytest.mark.parametrize("draw", ["normal", "laplace", "uniform"])
def test_real_noise_has_no_reading(draw):
    x = getattr(np.random.default_rng(4), draw)(size=(50, 4096))
    assert renyi.snr(x, "auto").ok.mean() <= 0.04


@pytest.mark.parametrize("repeats", [3, 20])
@pytest.mark.parametrize("part", [np.real, np.asarray])
def test_repeated_symbols_get_a_message_whose_advice_works(repeats, part):
    rng = np.random.default_rng(repeats)
    sent = np.repeat(rng.choice([-1.0, 1], 1000), repeats)
    x = part(sent + rng.normal(0, 0.5, (len(sent), 2)) @ [1, 1j])
    assert "sum each symbol's repeats" in renyi.snr(x[:4096], "bpsk").cause
    expected = 10 * np.log10(repeats / (0.25 if part is np.real else 0.5))
    summed = renyi.snr(x.reshape(-1, repeats).sum(1), "bpsk")
    assert summed.snr_db == pytest.approx(expected, abs=0.6)


def test_the_fit_gives_back_the_real_samples():
    x = 5 * eye(np.random.default_rng(5), "4pam", 30, 1000) + 1
    fit = renyi.fit_symbols(x, "auto")
    assert fit.gain * fit.symbols + fit.dc == pytest.approx(x, abs=1e-4)
    assert np.std(fit.residuals) == pytest.approx(10**-1.5, rel=0.1)


@given(st.integers(1, 5000))
def test_the_float_probe_gives_the_array_calls_values(buffer):
    x = eye(np.random.default_rng(6), "bpsk", 9, (3, 1000)).astype(np.float32)
    reports = run(renyi.probe_snr_f("auto", 1000), x, buffer=buffer)["report"]
    assert [report["snr_db"] for report in reports] == renyi.snr(x, "auto").snr_db.tolist()


def test_the_float_probe_refuses_what_it_could_never_read():
    with pytest.raises(ValueError, match="constellation is complex"):
        renyi.probe_snr_f("qpsk")
    with pytest.raises(ValueError, match="at least 64"):
        renyi.probe_snr_f("bpsk", 40)


@pytest.mark.parametrize(
    ("name", "snr_db"),
    [("qpsk", 2), ("qpsk", 4), ("8psk", 9), ("qpsk", 12), ("8psk", 15), ("bpsk", 4)],
)
def test_the_command_reads_satdumps_soft_files(name, snr_db, tmp_path, capsys):
    rng = np.random.default_rng(7)
    sent = rng.choice(renyi.constellation(name), 60_000)
    x = sent + rng.normal(0, np.sqrt(10 ** (-snr_db / 10) / 2), (len(sent), 2)) @ [1, 1j]
    x /= x.std()
    parts = 50 * x.real if name == "bpsk" else 100 * x.view(float)
    np.clip(parts, -127, 127).astype(np.int8).tofile(tmp_path / "pass.soft")
    main(
        ["snr", str(tmp_path / "pass.soft"), "--json"] + ["--constellation=bpsk"] * (name == "bpsk")
    )
    found = json.loads(capsys.readouterr().out)
    assert (found["constellation"], found["eye"]) == (name, name == "bpsk")
    assert found["snr_db"] == pytest.approx(snr_db + 3.01 * found["eye"], abs=0.4)
