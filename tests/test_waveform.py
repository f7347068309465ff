import dataclasses

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

import renyi
from renyi._fft import samples_of, spectrum_of
from renyi._signals import bands
from signals import noise
from waveforms import fsk, pulse, received, shaped, waveform

BAUD = 9600


def read(x, constellation, ratio, **options):
    return renyi.waveform_snr(x, constellation, ratio * BAUD, **{"symbol_rate": BAUD} | options)


@pytest.fixture(scope="module")
def qpsk():
    """15 dB, 4 samples per symbol, 480 Hz off centre."""
    return waveform(np.random.default_rng(0), "qpsk", 15, 9000, 4, offset=0.05)


@pytest.mark.parametrize("symbol_rate", [BAUD, None])
@pytest.mark.parametrize(
    ("constellation", "snr_db", "ratio", "rolloff", "offset"),
    [
        ("bpsk", 3, 5, 0.2, 0.1),
        ("qpsk", 25, 2, 0.2, -0.1),
        ("8psk", 10, 1.6, 0.35, 0.03),
        ("16qam", 25, 3.3, 0.5, 0.1),
        ("32apsk", 18, 10.4, 0.25, -0.07),
        ("64qam", 22, 2.5, 0.2, 0),
    ],
)
def test_reads_the_snr_that_was_sent(constellation, snr_db, ratio, rolloff, offset, symbol_rate):
    rng = np.random.default_rng(snr_db)
    x = waveform(rng, constellation, snr_db, 12400, ratio, rolloff=rolloff, ppm=100, offset=offset)
    result = read(x, constellation, ratio, symbol_rate=symbol_rate)
    assert isinstance(result, renyi.SnrResult)
    assert result.ok
    assert result.snr_db == pytest.approx(snr_db, abs=0.3)
    assert result.signal_power == pytest.approx(1, rel=0.06)
    assert result.symbol_rate == pytest.approx(BAUD * 1.0001, rel=3e-5)
    assert result.carrier_hz == pytest.approx(offset * BAUD, abs=1)
    assert result.rolloff == pytest.approx(rolloff, abs=0.01 if snr_db > 15 else 0.1)


def test_the_front_end_adds_no_noise_of_its_own_at_40_db():
    x = waveform(np.random.default_rng(1), "qpsk", 40, 8300, 4.3, rolloff=0.2, ppm=-100, offset=0.1)
    assert read(x, "qpsk", 4.3).snr_db == pytest.approx(40, abs=0.3)


def test_the_interval_covers_the_truth():
    rng = np.random.default_rng(2)
    clean = shaped(rng, "qpsk", 6400, 2)
    x = np.array([received(rng, clean, 10, 2) for _ in range(60)])
    result = read(x, "qpsk", 2, window=2048)
    assert 0.7 < np.sqrt(np.mean(((result.snr_db - 10) / result.std_db) ** 2)) < 1.3


@pytest.mark.parametrize("constellation", ["auto", [1, 1j, -1, -1j]])
def test_cn0_and_ebn0_follow_from_the_rates(qpsk, constellation):
    result = read(qpsk, constellation, 4, code_rate=3 / 4)
    assert result.cn0_dbhz == pytest.approx(result.snr_db + 10 * np.log10(BAUD), abs=1e-3)
    assert result.ebn0_db == pytest.approx(result.snr_db - 10 * np.log10(1.5))
    assert np.isnan(read(qpsk, constellation, 4).ebn0_db)


@settings(max_examples=10)
@given(st.floats(-100, 100), st.floats(0, 6.3))
def test_gain_and_phase_change_only_the_powers(qpsk, decades, phase):
    plain = read(qpsk, "qpsk", 4)
    result = read(qpsk.astype(complex) * 10**decades * np.exp(1j * phase), "qpsk", 4)
    assert result.snr_db == pytest.approx(plain.snr_db, abs=0.01)
    assert np.log10(result.noise_power / plain.noise_power) == pytest.approx(2 * decades, abs=0.01)


def test_a_batch_reads_as_its_rows_do(qpsk):
    rows = qpsk.reshape(2, 1, -1)
    batch = read(np.moveaxis(rows, -1, 0), "qpsk", 4, axis=0, workers=2)
    for field in dataclasses.fields(batch):
        alone = [[getattr(read(row[0], "qpsk", 4), field.name)] for row in rows]
        np.testing.assert_equal(getattr(batch, field.name).tolist(), alone)


@pytest.mark.parametrize("symbol_rate", [BAUD, None])
def test_real_audio_reads_the_same_snr_and_its_own_power(symbol_rate):
    rng = np.random.default_rng(3)
    audio = np.sqrt(2) * received(rng, shaped(rng, "bpsk", 9000, 5), 200, 5, 1.3).real
    audio += rng.normal(0, np.sqrt(5 / 2 / 10), len(audio))  # N0 / 2 over the whole band
    result = read(np.round(audio * 3000).astype(np.int16), "auto", 5, symbol_rate=symbol_rate)
    assert (result.constellation, round(result.carrier_hz)) == ("bpsk", 12480)
    assert result.snr_db == pytest.approx(10, abs=0.3)
    assert result.signal_power == pytest.approx(3000**2, rel=0.05)


@pytest.mark.parametrize("symbol_rate", [BAUD, None])
@pytest.mark.parametrize(("burst", "snr_db"), [(5000, 20), (1900, 5), (400, 15)])
def test_a_beacon_reads_its_own_snr(burst, snr_db, symbol_rate):
    rng = np.random.default_rng(burst)
    on = (np.arange(120_000) // 2 + 2 * burst) % (5 * burst) < burst
    x = received(rng, shaped(rng, "qpsk", 60_000, 2) * on, snr_db, 2, 0.08)
    assert read(x, "qpsk", 2, symbol_rate=symbol_rate).snr_db == pytest.approx(snr_db, abs=0.3)


def test_fast_doppler_costs_nothing():
    offset = np.linspace(-0.15, 0.15, 8300 * 4)  # 3.3 kHz/s
    x = waveform(np.random.default_rng(4), "qpsk", 20, 8300, 4, offset=offset)
    assert read(x, "qpsk", 4).snr_db == pytest.approx(20, abs=0.3)


@pytest.mark.parametrize("level", [0.03, 30])
def test_a_dc_spike_is_not_noise(level):
    x = waveform(np.random.default_rng(5), "16qam", 25, 12400, 4, offset=0.04)
    assert read(x + level, "16qam", 4).snr_db == pytest.approx(25, abs=0.2)


@pytest.mark.parametrize("symbol_rate", [BAUD, None])
def test_the_center_picks_a_signal_beside_a_stronger_one(symbol_rate):
    rng = np.random.default_rng(6)
    neighbour = 10 * waveform(rng, "8psk", 200, 8300, 8, offset=1.7)
    x = waveform(rng, "qpsk", 15, 8300, 8, offset=0.05) + neighbour
    wanted = read(x, "auto", 8, symbol_rate=symbol_rate, center=0)
    assert (wanted.constellation, wanted.snr_db) == ("qpsk", pytest.approx(15, abs=0.3))
    assert read(x, "auto", 8, symbol_rate=symbol_rate).constellation == "8psk"


def test_the_search_stays_within_its_width():
    x = waveform(np.random.default_rng(7), "qpsk", 15, 4200, 8, offset=2)
    assert read(x, "qpsk", 8, center=0, search_width=2 * BAUD).carrier_hz == pytest.approx(
        19200, 1e-4
    )
    assert not read(x, "qpsk", 8, center=0, search_width=1.8 * BAUD).ok
    assert read(x, "qpsk", 8, center=0).status == "no_signal"


@pytest.mark.parametrize("factor", [0.25, 0.5, 0.9, 0.99, 1.01, 1.25, 2])
def test_a_wrong_symbol_rate_is_a_mismatch(qpsk, factor):
    result = read(qpsk, "auto", 4, symbol_rate=factor * BAUD)
    assert result.status == "mismatch"
    assert "symbol rate" in result.cause
    assert np.isnan([result.snr_db, result.std_db, result.noise_power]).all()
    assert result.cn0_dbhz == pytest.approx(15 + 10 * np.log10(BAUD), abs=0.3)


def test_a_wrong_constellation_has_no_es_n0_but_keeps_the_rate_and_cn0():
    result = read(waveform(np.random.default_rng(12), "16qam", 25, 9000, 4), "qpsk", 4)
    assert (result.status, round(result.symbol_rate)) == ("mismatch", BAUD)
    assert "constellation" in result.cause
    assert np.isnan([result.snr_db, result.std_db, result.signal_power]).all()
    assert result.cn0_dbhz == pytest.approx(25 + 10 * np.log10(BAUD), abs=0.3)


@pytest.mark.parametrize("snr_db", [6, 20])
@pytest.mark.parametrize(
    ("index", "bt"), [(0.5, None), (0.5, 0.5), (0.7, None), (1, 0.5), (2, None)]
)
def test_fsk_is_a_mismatch_for_psk(index, bt, snr_db):
    rng = np.random.default_rng(8)
    result = read(received(rng, fsk(rng, 8300, 8, index, bt), snr_db, 8, 0.06), "bpsk,qpsk", 8)
    assert result.status == "mismatch"
    assert "FSK" in result.cause or "GMSK" in result.cause


def test_unfiltered_psk_is_not_taken_for_fsk():
    rng = np.random.default_rng(9)
    result = read(received(rng, np.repeat(rng.choice([1, -1], 8300), 8), 10, 8), "auto", 8)
    assert (result.status, result.snr_db) == ("ok", pytest.approx(10, abs=0.2))


@pytest.mark.parametrize("symbol_rate", [BAUD, None])
@pytest.mark.parametrize("level", [0, 1])
def test_noise_and_silence_are_no_signal(level, symbol_rate):
    x = level * noise(np.random.default_rng(10), 100_000)
    result = read(x, "qpsk", 4, symbol_rate=symbol_rate)
    assert (result.status, result.snr_db) == ("no_signal", -10)


def test_a_non_finite_sample_is_named_or_spoils_only_its_row(qpsk):
    x = qpsk.reshape(2, -1).copy()
    x[1, 77] = np.nan
    with pytest.raises(ValueError, match="index 1, 77"):
        read(x, "qpsk", 4)
    assert read(x, "qpsk", 4, nan_policy="propagate").status.tolist() == ["ok", "invalid"]


@pytest.mark.parametrize("length", [0, 1, 200, 700])
def test_too_few_samples_are_invalid(qpsk, length):
    result = read(qpsk[:length], "qpsk", 4)
    assert result.status == "invalid"
    assert "too short" in result.cause


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"symbol_rate": 4 * BAUD}, "samples per symbol"),
        ({"symbol_rate": -1}, "symbol rate must be"),
        ({"symbol_rate": 1}, "limit"),
        ({"center": 437e6}, "outside the sampled band"),
        ({"rolloff": 35}, "rolloff"),
        ({"code_rate": 2}, "code rate"),
        ({"search_width": np.nan}, "search width"),
        ({"window": 8}, "window"),
    ],
)
def test_bad_settings_are_refused(qpsk, options, cause):
    with pytest.raises(ValueError, match=cause):
        read(qpsk, "qpsk", 4, **options)


@pytest.mark.parametrize("size", [None, 90])
def test_the_fft_agrees_with_numpy(size):
    x = noise(np.random.default_rng(11), (2, 3, 75))
    bins = spectrum_of(x, size)
    np.testing.assert_allclose(bins, np.fft.fft(x, size, norm="forward"), atol=1e-6)
    np.testing.assert_allclose(samples_of(bins)[..., :75], x, atol=1e-5)


@pytest.mark.parametrize("drops", [[(9000, 38)], [(3000, 5), (14_000, 1023)]])
def test_dropped_samples_are_reported_and_do_not_lower_the_reading(drops):
    x = waveform(np.random.default_rng(13), "16qam", 25, 4500, 4, offset=0.05)
    x = np.delete(x, np.concatenate([np.arange(count) + first for first, count in drops]))
    result = read(x, "16qam", 4)
    assert (result.snr_db, "gaps" in result.impairments) == (pytest.approx(25, abs=0.3), True)
    assert 0 < result.rejected_fraction < 0.1


@pytest.mark.parametrize(("on", "period"), [(240, 260), (100, 110), (500, 560)])
def test_time_slots_do_not_lower_the_reading(on, period):
    rng = np.random.default_rng(14)
    clean = shaped(rng, "16qam", 12_400, 5) * (np.arange(62_000) // 5 % period < on)
    result = read(received(rng, clean, 25, 5), "auto", 5, symbol_rate=None)
    assert (result.constellation, result.snr_db) == ("16qam", pytest.approx(25, abs=0.5))


def test_bursts_too_short_to_read_alone_are_read_on_their_shared_clock():
    rng = np.random.default_rng(17)
    clean = shaped(rng, "qpsk", 20_000, 5) * (np.arange(100_000) // 5 % 200 < 120)
    assert read(received(rng, clean, 15, 5), "qpsk", 5).snr_db == pytest.approx(15, abs=0.5)


def test_agc_droop_within_a_burst_is_reported_and_does_not_lower_the_reading():
    rng, idle = np.random.default_rng(15), np.zeros(20_000)
    x = received(rng, np.r_[idle, shaped(rng, "qpsk", 3000, 4), idle], 20, 4)
    x[20_000:32_000] *= 10 ** (0.3 * np.expm1(-np.arange(12_000) / 3000))  # 6 dB
    result = read(x, "qpsk", 4)
    assert (result.snr_db, "fading" in result.impairments) == (pytest.approx(20, abs=0.5), True)


def test_cn0_is_that_of_the_noise_and_not_of_an_echo():
    rng = np.random.default_rng(16)
    clean = shaped(rng, "qpsk", 9000, 4)
    result = read(received(rng, clean + 0.1 * np.roll(clean, 12), 30, 4), "qpsk", 4)
    assert result.snr_db == pytest.approx(30 + 10 * np.log10(1 - 0.01), abs=0.2)
    assert result.cn0_dbhz == pytest.approx(30 + 10 * np.log10(1.01 * BAUD), abs=0.3)


def test_cn0_is_not_taken_from_the_stopband_of_a_channel_filter():
    x = np.fft.fft(waveform(np.random.default_rng(17), "qpsk", 12, 9000, 8))
    x = np.fft.ifft(x * np.where(abs(np.fft.fftfreq(len(x))) < 0.65 / 8, 1, 1e-3))
    assert read(x, "qpsk", 8).cn0_dbhz == pytest.approx(12 + 10 * np.log10(BAUD), abs=0.3)


@pytest.mark.parametrize("stopband_db", [-6, -10, -40])
def test_a_filtered_carrier_with_an_echo_has_the_cn0_of_its_own_noise(stopband_db):
    rng = np.random.default_rng(19)
    clean = shaped(rng, "qpsk", 9000, 8)
    x = np.fft.fft(received(rng, clean + 0.1 * np.roll(clean, 24), 20, 8))
    x = np.fft.ifft(
        x * np.where(abs(np.fft.fftfreq(len(x))) < 0.68 / 8, 1, 10 ** (stopband_db / 20))
    )
    assert read(x, "qpsk", 8).cn0_dbhz == pytest.approx(20 + 10 * np.log10(1.01 * BAUD), abs=0.4)


def test_unscrambled_bpsk_on_a_wandering_carrier_is_read():
    rng = np.random.default_rng(18)
    flags = np.tile([1, 1, 1, 1, 1, 1, 1, -1], 250)
    clean = signal.upfirdn(pulse(0.35)[::2], np.r_[flags, rng.choice([1, -1], 1000)], 8)[400:-400]
    offset = 0.02 * np.sin(np.arange(len(clean)) / 3000)
    result = read(received(rng, clean, 14, 8, offset), "auto", 8)
    assert (result.constellation, result.snr_db) == ("bpsk", pytest.approx(14, abs=0.5))


@pytest.mark.parametrize("symbol_rate", [BAUD, None])
@pytest.mark.parametrize("bt", [None, 0.5])
def test_msk_without_its_skirts_is_not_psk(bt, symbol_rate):
    rng = np.random.default_rng(30)
    x = signal.convolve(fsk(rng, 6000, 10, 0.5, bt), signal.firwin(201, 0.14), "same")
    result = read(received(rng, x, 25, 10), "auto", 10, symbol_rate=symbol_rate)
    assert (result.constellation, result.snr_db) == ("fsk", pytest.approx(25, abs=0.5))


def test_bpsk_that_turns_a_quarter_cycle_each_symbol_is_read():
    rng = np.random.default_rng(31)
    sent = rng.choice([-1, 1], 6000) * 1j ** (np.arange(6000) % 4)
    x = signal.upfirdn(pulse(0.35), sent, 16, 4)[200:-200]
    assert read(received(rng, x, 12, 4), "auto", 4).snr_db == pytest.approx(12, abs=0.3)


def lowpassed(x, cutoff, stopband_db):
    """A flat passband out to `cutoff` cycles per sample, and a flat stopband."""
    inside = abs(np.fft.fftfreq(len(x))) < cutoff
    return np.fft.ifft(np.fft.fft(x) * np.where(inside, 1, 10 ** (-stopband_db / 20)))


SURROUNDINGS = {
    "shallow filter": lambda rng, x: lowpassed(x, 0.15, 15),
    "deep filter": lambda rng, x: lowpassed(x, 0.15, 30),
    "gain step": lambda rng, x: x * np.repeat([1, 10], len(x) // 2),
    "strong tone": lambda rng, x: x + 30 * np.exp(0.6j * np.pi * np.arange(len(x))),
    "neighbours": lambda rng, x: (
        x + sum(waveform(rng, "qpsk", 200, len(x) // 5, 5, offset=f) for f in (-1.35, 1.35))
    ),
}


@pytest.mark.parametrize("symbol_rate", [BAUD, None])
@pytest.mark.parametrize("kind", SURROUNDINGS)
def test_what_lies_beside_a_carrier_does_not_change_its_cn0(kind, symbol_rate):
    rng = np.random.default_rng(32)
    x = SURROUNDINGS[kind](rng, waveform(rng, "qpsk", 10, 20_000, 5))
    result = read(x, "qpsk", 5, symbol_rate=symbol_rate, center=0)
    assert result.cn0_dbhz == pytest.approx(10 + 10 * np.log10(BAUD), abs=0.3)


def test_a_carrier_below_the_floor_shows_its_rate():
    x = waveform(np.random.default_rng(33), "bpsk", -3, 20_000, 5)
    assert read(x, "bpsk", 5, symbol_rate=None).snr_db == pytest.approx(-3, abs=0.5)


def test_a_stopband_is_not_the_floor_of_a_carrier_with_an_echo():
    rng = np.random.default_rng(34)
    clean = shaped(rng, "qpsk", 20_000, 5)
    x = lowpassed(received(rng, clean + 0.1j * np.roll(clean, 10), 12, 5), 0.15, 25)
    result = read(x, "qpsk", 5)
    assert "isi" in result.impairments
    assert result.cn0_dbhz == pytest.approx(12 + 10 * np.log10(1.01 * BAUD), abs=0.3)


@pytest.mark.parametrize("symbol_rate", [BAUD, None])
def test_a_clean_carrier_is_searched_only_briefly(monkeypatch, symbol_rate):
    searched, search = [], bands.bands_in
    monkeypatch.setattr(bands, "bands_in", lambda x, *a: searched.append(len(x)) or search(x, *a))
    x = waveform(np.random.default_rng(0), "qpsk", 15, 2**18, 4)
    result = read(x, "qpsk", 4, symbol_rate=symbol_rate)
    assert result.cn0_dbhz == pytest.approx(15 + 10 * np.log10(BAUD), abs=0.1)
    assert result.bandwidth == pytest.approx(1.17 * BAUD, rel=0.03)
    assert sum(searched) <= (0 if symbol_rate else len(x) / 16)


def test_a_stronger_signal_that_starts_late_is_the_one_that_is_read():
    rng = np.random.default_rng(0)
    x = waveform(rng, "qpsk", 12, 2**15, 16)
    late = shaped(rng, "qpsk", 40_000, 10)
    x[-len(late) :] += 3 * x.std() * late / late.std() * 1j ** np.arange(len(late))
    assert read(x, "qpsk", 16, symbol_rate=None).symbol_rate == pytest.approx(1.6 * BAUD, rel=1e-3)
