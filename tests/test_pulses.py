"""Linear waveforms beyond the root raised cosine: other pulses, echoes, offsets and turns."""

import numpy as np
import pytest
import soundfile
from scipy import signal

import renyi
from renyi import testbed
from waveforms import received, shaped

RATES = pytest.mark.parametrize("symbol_rate", [1, None])


def square(rng, name, ratio, count=9000):
    return np.repeat(rng.choice(renyi.constellation(name), count), ratio)


def best_linear_db(pulse, ratio, snr_db):
    """The unbiased SNR of the Wiener equaliser, from the pulse's folded spectrum."""
    folded = (abs(np.fft.fft(pulse, 512 * ratio)) ** 2).reshape(ratio, -1).sum(axis=0)
    return 10 * np.log10(1 / np.mean(1 / (1 + folded / folded.mean() * 10 ** (snr_db / 10))) - 1)


@RATES
@pytest.mark.parametrize(
    ("name", "ratio", "snr_db"), [("bpsk", 16, 30), ("qpsk", 5, 7), ("16qam", 8, 24)]
)
def test_square_pulses_read_their_es_n0(name, ratio, snr_db, symbol_rate):
    rng = np.random.default_rng(ratio)
    x = received(rng, square(rng, name, ratio), snr_db, ratio, 0.3)
    result = renyi.waveform_snr(x, "auto", ratio, symbol_rate=symbol_rate)
    assert (result.constellation, result.impairments) == (name, ())
    assert result.snr_db == pytest.approx(snr_db, abs=0.25)
    assert result.signal_power == pytest.approx(1, rel=0.05)


@pytest.mark.parametrize(("order", "cutoff"), [(2, 0.4), (5, 0.55)])
def test_filtered_pulses_read_as_the_best_linear_filter_would(order, cutoff):
    rng, design = np.random.default_rng(order), signal.butter(order, cutoff / 4)
    clean = signal.lfilter(*design, square(rng, "qpsk", 8))
    result = renyi.waveform_snr(received(rng, clean / clean.std(), 25, 8, 0.2), "auto", 8)
    pulse = signal.lfilter(*design, np.arange(400) < 8)
    assert result.snr_db == pytest.approx(best_linear_db(pulse, 8, 25), abs=0.25)
    assert result.cn0_dbhz == pytest.approx(25, abs=0.3)


def test_an_echo_that_closes_the_eye_is_undone_and_named():
    rng = np.random.default_rng(3)
    clean = shaped(rng, "16qam", 9000, 4)
    x = received(rng, clean + 0.5j * np.roll(clean, 8), 25, 4)
    result = renyi.waveform_snr(x, "auto", 4, symbol_rate=1)
    assert (result.constellation, result.impairments) == ("16qam", ("isi",))
    assert result.snr_db == pytest.approx(25 + 10 * np.log10(1 - 0.25), abs=0.3)
    assert result.cn0_dbhz == pytest.approx(25 + 10 * np.log10(1.25), abs=0.3)


def test_the_equaliser_gains_nothing_from_data_that_repeats():
    rng = np.random.default_rng(4)
    clean = np.repeat(np.tile(rng.choice([1, -1], 11), 800), 8)
    result = renyi.waveform_snr(received(rng, clean, 10, 8, 0.1), "bpsk", 8, symbol_rate=1)
    assert not result.snr_db > 10.3


@RATES
@pytest.mark.parametrize(
    ("pulse", "stagger", "rolloff", "snr_db"),
    [
        ("rrc", 0.5, 0.25, 7),
        ("rrc", 0.5, 1, 28),
        ("rrc", 0.15, 0.35, 25),
        ("rrc", 0.7, 0.5, 12),
        ("square", 0.5, 0.35, 20),
    ],
)
def test_oqpsk_reads_at_any_offset(pulse, stagger, rolloff, snr_db, symbol_rate):
    shape = {"pulse": pulse, "stagger": stagger, "rolloff": rolloff}
    x = testbed.waveform("oqpsk", snr_db, 9000, 6, offset=0.4, seed=snr_db, **shape)
    result = renyi.waveform_snr(x, "auto", 6, symbol_rate=symbol_rate)
    assert result.constellation == "oqpsk"
    assert result.snr_db == pytest.approx(snr_db, abs=0.25)
    assert (result.symbol_rate, result.carrier_hz) == pytest.approx((1, 0.4), abs=1e-3)


def test_oqpsk_is_read_on_a_carrier_that_drifts_and_wanders():
    rng = np.random.default_rng(5)
    clean = testbed.waveform("oqpsk", 100, 9000, 4, rolloff=0.6, seed=rng)
    offset = np.linspace(0, 0.01, len(clean)) + 2e-4 * np.sin(np.arange(len(clean)) / 1000)
    result = renyi.waveform_snr(received(rng, clean, 15, 4, offset), "oqpsk", 4, symbol_rate=1)
    assert result.snr_db == pytest.approx(15, abs=0.3)


@pytest.mark.parametrize("given", ["auto", "same"])
@pytest.mark.parametrize(("name", "bits"), [("pi/4-qpsk", 2), ("pi/2-bpsk", 1), ("oqpsk", 2)])
def test_variants_are_named_and_keep_their_carrier(name, bits, given):
    x = testbed.waveform(name, 12, 5000, 4, offset=0.1, seed=6)
    result = renyi.waveform_snr(x, name if given == "same" else given, 4, code_rate=1)
    assert (result.constellation, result.carrier_hz) == (name, pytest.approx(0.1, abs=1e-4))
    assert result.ebn0_db == pytest.approx(12 - 10 * np.log10(bits), abs=0.3)
    assert testbed.snr_bound(name, 12, 100) == testbed.snr_bound(name[-4:], 12, 100)


@pytest.mark.parametrize("symbol_rate", [2400, None])
@pytest.mark.parametrize(("seconds", "snr_db"), [(1.5, 8), (4, 8), (4, 15)])
def test_a_carrier_that_sweeps_its_own_width_in_a_window_is_read(seconds, snr_db, symbol_rate):
    rng = np.random.default_rng(7)
    clean = shaped(rng, "bpsk", int(2400 * seconds), 20)
    x = received(rng, clean, snr_db, 20, 1150 / 2400 * np.arange(len(clean)) / 48_000)
    result = renyi.waveform_snr(x, "auto", 48_000, symbol_rate=symbol_rate)
    assert (result.constellation, result.snr_db) == ("bpsk", pytest.approx(snr_db, abs=0.3))


@pytest.mark.parametrize("symbol_rate", [5250, None])
def test_aero_reads_as_its_demodulators_symbols_do(recordings, symbol_rate):
    audio, rate = soundfile.read(recordings / "iq" / "10.5k_sample.ogg", 200_000)
    result = renyi.waveform_snr(audio, "auto", rate, symbol_rate=symbol_rate)
    assert (result.constellation, round(result.symbol_rate)) == ("oqpsk", 5250)
    assert result.snr_db == pytest.approx(16.3, abs=0.4)


def test_the_command_plots_a_variants_symbols(command, tmp_path):
    testbed.waveform("oqpsk", 18, 5000, 4, seed=1).tofile(tmp_path / "iq.cf32")
    flags = ("--sample-rate", "4", "--symbol-rate", "1", "--plot", tmp_path / "page.svg")
    assert command("snr", tmp_path / "iq.cf32", *flags)[0] == 0
    assert "OQPSK" in (tmp_path / "page.svg").read_text()
