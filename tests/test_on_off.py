import numpy as np
import pytest
from scipy import signal

import renyi
from renyi import testbed
from waveforms import fsk, received

RATES = pytest.mark.parametrize("symbol_rate", [1, None])


def keyed(rng, ratio, count=6000, share=0.5, coherent=True):
    on = rng.random(count) < share
    phases = 1 if coherent else np.exp(2j * np.pi * rng.random(count))[np.cumsum(~on) % count]
    return np.repeat(on * phases, ratio) / np.sqrt(on.mean()) + 0j


@RATES
@pytest.mark.parametrize(
    ("snr_db", "ratio", "offset", "options"),
    [
        (8, 8, 0.3, {}),
        (28, 5, 0, {}),
        (15, 10, -0.7, {"coherent": False}),
        (20, 16, 0.1, {"share": 0.3}),
    ],
)
def test_es_n0_is_the_mean_over_symbols_on_and_off(snr_db, ratio, offset, options, symbol_rate):
    rng = np.random.default_rng(snr_db)
    x = received(rng, keyed(rng, ratio, **options), snr_db, ratio, offset)
    result = renyi.waveform_snr(x, "auto", ratio, symbol_rate=symbol_rate)
    assert (result.constellation, result.snr_db) == ("ook", pytest.approx(snr_db, abs=0.3))
    assert result.signal_power == pytest.approx(1, rel=0.06)
    assert (result.symbol_rate, result.carrier_hz) == pytest.approx((1, offset), abs=0.02)


def test_a_filtered_pulse_is_equalised_beside_a_dc_spike():
    rng = np.random.default_rng(1)
    clean = signal.lfilter(*signal.butter(4, 0.25), keyed(rng, 8))
    x = received(rng, clean / np.sqrt(np.mean(abs(clean) ** 2)), 28, 8, 0.2) + 0.5
    assert renyi.waveform_snr(x, "ook", 8, symbol_rate=1).snr_db == pytest.approx(28, abs=0.4)


@pytest.mark.parametrize("snr_db", [3, 7, 12, 25])
@pytest.mark.parametrize("name", ["bpsk", "qpsk", "16qam", "64qam", "fsk"])
def test_other_signals_are_not_on_off(name, snr_db):
    rng = np.random.default_rng(snr_db)
    if name == "fsk":
        x = received(rng, fsk(rng, 5000, 16, 4), snr_db, 16)
    else:
        x = testbed.waveform(name, snr_db, 5000, 16, seed=rng)
    assert not renyi.waveform_snr(x, "ook", 16, symbol_rate=1).ok


def test_twice_the_rate_is_refused():
    rng = np.random.default_rng(2)
    x = received(rng, keyed(rng, 16), 20, 16, 0.2)
    assert not renyi.waveform_snr(x, "ook", 16, symbol_rate=2).ok


@RATES
def test_short_enocean_bursts_are_read(recordings, symbol_rate):
    x = np.fromfile(recordings / "iq" / "enocean.complex", np.complex64)
    result = renyi.waveform_snr(x, "auto", 40, symbol_rate=symbol_rate)
    assert (result.constellation, result.symbol_rate) == ("ook", pytest.approx(1, rel=0.002))
    assert [found.row()["modulation"] for found in renyi.survey(x, 40)].count("ook") == 3


@pytest.mark.parametrize("cutoff", [0.5, 0.6, 0.75])
def test_the_changes_of_sign_in_filtered_bpsk_are_no_symbols_that_are_off(cutoff):
    rng = np.random.default_rng(3)
    clean = signal.lfilter(*signal.butter(6, cutoff / 4), np.repeat(rng.choice([1, -1], 5000), 8))
    assert not renyi.waveform_snr(received(rng, clean, 28, 8, 0.05), "ook", 8, symbol_rate=1).ok


@pytest.mark.parametrize(("order", "snr_db"), [(2, 16), (3, 28), (5, 20)])
def test_bpsk_whose_filter_leaves_zeros_between_its_symbols_is_not_on_off(order, snr_db):
    rng = np.random.default_rng(order)
    x = signal.lfilter(*signal.butter(order, 1 / 8), np.repeat(rng.choice([-1, 1], 9000), 8))
    result = renyi.waveform_snr(
        received(rng, x / x.std(), snr_db, 8, 0.3), "auto", 8, symbol_rate=1
    )
    assert result.constellation == "bpsk"


def test_a_carrier_that_is_left_while_off_is_no_noise():
    rng = np.random.default_rng(5)
    x = np.repeat(rng.choice([0.18, 1], 9000), 8)
    x = received(rng, x / np.sqrt(np.mean(x**2)), 20, 8, 0.3)
    result = renyi.waveform_snr(x, "auto", 8, symbol_rate=1)
    assert (result.constellation, result.snr_db) == ("ook", pytest.approx(20, abs=0.6))


@pytest.mark.parametrize("snr_db", [16, 22])
def test_the_survey_takes_steady_keying_near_0_hz_for_no_noise(snr_db):
    rng = np.random.default_rng(snr_db)
    x = received(rng, np.repeat(rng.choice([0, np.sqrt(2)], 9000), 8), snr_db, 8, 0.1)
    (found,) = renyi.survey(x, 8, read=False)
    assert found.cn0_dbhz == pytest.approx(snr_db, abs=0.7)


@pytest.mark.parametrize("phase", [1, 2])
def test_fsk_whose_echo_weakens_one_tone_is_not_on_off(phase):
    rng = np.random.default_rng(phase)
    x = fsk(rng, 6000, 8, 1)
    x = x + 0.316 * np.exp(1j * phase) * np.roll(x, 3 + phase)
    assert not renyi.waveform_snr(
        received(rng, x / x.std(), 22, 8, 0.2), "ook", 8, symbol_rate=1
    ).ok
