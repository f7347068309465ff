"""Signals that touch, and floors that a signal or a filter hides."""

import numpy as np
import pytest
import soundfile
from scipy import signal

import renyi
from renyi._signals import bands
from signals import noise
from waveforms import fsk, shaped

COUNT = 120_000


def db(x):
    return 10 * np.log10(x)


def filtered(x, center, half, stopband=0.0):
    away = abs(np.fft.fftfreq(len(x)) - center)
    return np.fft.ifft(np.fft.fft(x) * np.clip((half - away) / (0.04 * half) + 0.5, stopband, 1))


def ofdm(rng, count, ratio):
    bins = np.zeros((count // 60 + 1, 64 * ratio), complex)
    bins[:, np.arange(-32, 32)] = 1j ** rng.integers(4, size=(len(bins), 64))
    symbols = np.fft.ifft(bins)
    return np.hstack([symbols[:, -16 * ratio :], symbols]).ravel()


SOURCES = {
    "qpsk": lambda rng, count, ratio: shaped(rng, "qpsk", count, ratio),
    "square": lambda rng, count, ratio: np.repeat(1j ** rng.integers(4, size=count), ratio),
    "msk": lambda rng, count, ratio: fsk(rng, count, ratio, 0.5),
    "gmsk": lambda rng, count, ratio: fsk(rng, count, ratio, 0.5, 0.5),
    "ofdm": ofdm,
    "flat": lambda rng, count, ratio: filtered(noise(rng, count * ratio), 0, 0.5 / ratio),
}


def sent(rng, kind, length, ratio, cn0_db, center=0.1):
    """Over noise of unit power at a sample rate of 1, the power is the C/N0."""
    x = SOURCES[kind](rng, length // ratio + 1, ratio)[:length]
    x = x / np.sqrt(np.mean(abs(x) ** 2)) * 10 ** (cn0_db / 20)
    return x * np.exp(2j * np.pi * center * np.arange(length))


def survey(rng, clean, read=False):
    return renyi.survey(clean + noise(rng, len(clean)), 1, read=read)


@pytest.mark.parametrize("kind", ["qpsk", "gmsk", "ofdm"])
@pytest.mark.parametrize("step_db", [4, 12])
def test_bursts_without_a_pause_have_their_own_levels(kind, step_db):
    rng, levels = np.random.default_rng(step_db), [2, 2 + step_db, 2]
    clean = np.concatenate([sent(rng, kind, 20_000, 10, level) for level in levels])
    found = survey(rng, np.pad(clean, 30_000))
    assert [s.start for s in found] == pytest.approx([30_000, 50_000, 70_000], abs=200)
    assert [s.cn0_dbhz for s in found] == pytest.approx(levels, abs=0.4)


@pytest.mark.parametrize("period", [3000, 10_000, 40_000])
def test_a_fade_is_no_new_burst(period):
    rng = np.random.default_rng(period)
    fade = 1 + 0.5 * np.sin(2 * np.pi * np.arange(80_000) / period)
    (burst,) = survey(rng, np.pad(sent(rng, "qpsk", 80_000, 10, 10) * fade, 20_000))
    assert burst.cn0_dbhz == pytest.approx(10 + db(1.125), abs=0.3)


@pytest.mark.parametrize(("kind", "spacing"), [("qpsk", 1.2), ("qpsk", 1.35), ("gmsk", 1.2)])
def test_carriers_whose_skirts_touch_have_their_own_levels(kind, spacing):
    rng, levels = np.random.default_rng(1), [2, 5, 2, 3]
    clean = sum(sent(rng, kind, COUNT, 20, cn0, i * spacing / 20) for i, cn0 in enumerate(levels))
    assert [s.cn0_dbhz for s in survey(rng, clean)] == pytest.approx(levels, abs=0.4)


@pytest.mark.parametrize("delay", [8, 16, 30])
def test_the_notches_of_an_echo_do_not_divide_a_carrier(delay):
    rng = np.random.default_rng(delay)
    clean = sent(rng, "qpsk", COUNT, 8, 8, center=0)
    clean -= 0.9 * np.roll(clean, delay)
    carrier = max(survey(rng, clean), key=lambda s: s.power_db)
    assert carrier.cn0_dbhz == pytest.approx(db(clean.var()), abs=0.5)


@pytest.mark.parametrize("kind", ["square", "msk"])
@pytest.mark.parametrize(("padding", "snr_db"), [(0, 35), (40_000, 50)])
def test_side_lobes_are_neither_signals_nor_the_floor(kind, padding, snr_db):
    rng = np.random.default_rng(2)
    (found,) = survey(rng, np.pad(sent(rng, kind, COUNT, 40, snr_db - db(40)), padding))
    assert found.cn0_dbhz == pytest.approx(snr_db - db(40), abs=0.5 if padding else 1)


@pytest.mark.parametrize(("kind", "padding"), [("flat", 40_000), ("ofdm", 40_000), ("ofdm", 0)])
def test_ofdm_between_deep_cliffs_is_no_passband(kind, padding):
    rng = np.random.default_rng(3)
    clean = filtered(sent(rng, kind, COUNT, 10, 60), 0.1, 0.05)
    (found,) = survey(rng, np.pad(clean, padding))
    assert found.cn0_dbhz == pytest.approx(db(clean.var()), abs=0.5)


@pytest.mark.parametrize("kind", ["qpsk", "gmsk", "ofdm"])
def test_the_noise_just_inside_a_channel_filter_is_the_floor(kind):
    rng = np.random.default_rng(4)
    x = filtered(sent(rng, kind, 200_000, 20, 1) + noise(rng, 200_000), 0.1, 0.045, 0.1)
    (carrier,) = renyi.survey(x, 1, read=False)
    assert carrier.cn0_dbhz == pytest.approx(1, abs=0.6)


def test_the_nulls_of_a_filters_stopband_are_not_the_floor():
    rng = np.random.default_rng(20)
    clean = shaped(rng, "qpsk", 19_200, 5)
    x = clean * np.sqrt(10**1.2 / 5 / clean.var()) + noise(rng, len(clean))
    x = signal.lfilter(signal.firwin(101, 0.125, fs=1), 1, x)[200:]
    carrier = max(renyi.survey(x, 1), key=lambda found: found.power_db)
    assert carrier.cn0_dbhz == pytest.approx(12 - db(5), abs=0.3)


def test_ofdm_that_fills_a_channel_filter_has_the_noise_that_its_prefix_shows():
    rng = np.random.default_rng(5)
    x = filtered(sent(rng, "ofdm", 200_000, 20, -3) + noise(rng, 200_000), 0.1, 0.025, 0.1)
    (carrier,) = renyi.survey(x, 1)
    assert carrier.cn0_dbhz == pytest.approx(-3, abs=1.5)
    # The floor beyond the filter is 20 dB lower, and the samples cannot rule it out.
    assert carrier.cn0_dbhz + 1.96 * carrier.cn0_std_db > 17


def test_a_floor_keeps_its_tilt_under_a_carrier_at_the_end_of_the_band():
    rng = np.random.default_rng(6)
    tilted = np.fft.ifft(np.fft.fft(noise(rng, COUNT)) * 10 ** (np.fft.fftfreq(COUNT) / 2))
    (carrier,) = renyi.survey(tilted + sent(rng, "qpsk", COUNT, 5, 15, 0.35), 1, read=False)
    assert carrier.cn0_dbhz == pytest.approx(15 - 3.5, abs=0.5)


def test_clean_bursts_are_followed_without_a_search(monkeypatch):
    searched, search = [], bands.bands_in
    monkeypatch.setattr(bands, "bands_in", lambda x, *a: searched.append(len(x)) or search(x, *a))
    rng, on = np.random.default_rng(7), np.arange(2**19) // 8000 % 2
    x = sent(rng, "qpsk", 2**19, 4, 9) * on + noise(rng, 2**19)
    result = renyi.waveform_snr(x, "qpsk", 4, symbol_rate=1)
    assert result.snr_db == pytest.approx(9 + db(4), abs=0.15)
    assert result.duration == pytest.approx(on.sum() / 4, rel=0.02)
    assert sum(searched) < len(x) / 4


def test_a_tilted_passband_reads_alike_alone_and_in_a_wider_capture(recordings):
    audio, rate = soundfile.read(recordings / "satellites" / "ao73.wav", 63_156)
    wide = signal.resample(signal.hilbert(audio), 3 * len(audio))
    wide *= np.exp(-1.4j * np.arange(len(wide)))
    # For 0.6 s it sends two tones, and the noise shows between them.
    frequencies, density = signal.welch(audio[:28_000], rate, nperseg=1024)
    between = np.median(density[(frequencies > 700) & (frequencies < 1500)])
    for x, sample_rate in (audio, rate), (wide, 3 * rate):
        found = max(renyi.survey(x, sample_rate, read=False), key=lambda s: s.power_db)
        power_db = found.power_db - db(2) * (x is wide)
        assert found.cn0_dbhz == pytest.approx(power_db - db(between), abs=1)


def test_the_ft8_receivers_stopband_has_no_rows(recordings):
    x = np.fromfile(recordings / "iq" / "ft8_20m_busy_12k.sigmf-data", np.complex64)
    assert max(s.center for s in renyi.survey(x, 12_000, read=False)) < 2900
