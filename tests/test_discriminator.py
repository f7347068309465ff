"""The eye of FSK and AFSK in the audio of an FM discriminator."""

import csv
import json

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

import renyi
from flowgraphs import run
from gnuradio import renyi as blocks
from renyi.cli import main
from renyi.testbed import discriminator_audio, eye_bound
from signals import noise
from waveforms import fsk, pulse, received, shaped, voice

RATE, FINE_RATE = 48_000, 192_000


def through_fm(rng, bursts, width, cnr_db=16, idle=30_000):
    """The audio of bursts at `FINE_RATE`, behind a filter of this `width` and 300 Hz off tune."""
    x = np.concatenate([np.zeros(idle), *(np.r_[burst, np.zeros(idle)] for burst in bursts)])
    x = received(rng, x, cnr_db, FINE_RATE / width, 300 / width)
    x = signal.oaconvolve(x, signal.firwin(257, width / 2, fs=FINE_RATE), "same")
    return signal.resample_poly(np.angle(x[1:] * x[:-1].conj()), 1, FINE_RATE // RATE)


def fsk_audio(rng, baud, count=1000, index=0.7, bursts=2):
    sent = (fsk(rng, count, FINE_RATE // baud, index, 0.5) for _ in range(bursts))
    return through_fm(rng, sent, max(2 * baud, 3000))


def afsk_audio(rng, baud, low, high):
    tones = fsk(rng, 1000, FINE_RATE // baud, (high - low) / baud)
    tones = (tones * np.exp(1j * np.pi * (low + high) / FINE_RATE * np.arange(len(tones)))).real
    return through_fm(rng, [np.exp(2j * np.pi * 3000 / FINE_RATE * np.cumsum(tones))], 16_000)


def assert_eye(result, name, baud):
    assert (result.status, result.constellation, result.eye) == ("ok", name, True)
    assert result.symbol_rate == pytest.approx(baud, rel=0.01)
    assert np.isnan([result.cn0_dbhz, result.band_snr_db, result.ebn0_db]).all()


@pytest.mark.parametrize(("levels", "snr_db"), [(2, 9), (2, 25), (4, 18), (4, 28)])
def test_the_eye_reads_its_snr_with_intervals_that_cover(levels, snr_db):
    rng = np.random.default_rng(0)
    x = [discriminator_audio(snr_db, 1500, 5, levels=levels, seed=rng) for _ in range(30)]
    result = renyi.waveform_snr(x, "auto", RATE)
    assert set(result.constellation) == {"fsk" if levels == 2 else "4fsk"}
    assert result.eye.all()
    assert result.snr_db.mean() == pytest.approx(snr_db, abs=0.2)
    assert np.mean(abs(result.snr_db - snr_db) < 1.96 * result.std_db) >= 0.8
    assert result.snr_db.std() == pytest.approx(eye_bound(snr_db, 1500, levels), rel=0.5)


@pytest.mark.parametrize("blind", [False, True])
@pytest.mark.parametrize(("baud", "count"), [(200, 300), (1200, 200), (9600, 250), (19_200, 2000)])
def test_short_bursts_at_any_rate_are_found_between_louder_noise(baud, count, blind):
    x = fsk_audio(np.random.default_rng(1), baud, count, max(0.7, 600 / baud))
    result = renyi.waveform_snr(x, "auto", RATE, symbol_rate=None if blind else baud)
    assert_eye(result, "fsk", baud)
    assert result.duration == pytest.approx(2 * count / baud, rel=0.2)


@pytest.fixture(scope="module")
def audio():
    """Two bursts of 1000 symbols at 9600 Bd, from samples 7500 and 20,000."""
    return fsk_audio(np.random.default_rng(2), 9600).astype(np.float32)


@pytest.mark.parametrize("trouble", ["de-emphasis", "baseline", "squelch", "inverted", "clicks"])
def test_what_a_receiver_does_to_its_audio_hardly_moves_the_eye(audio, trouble):
    time = np.arange(len(audio))
    x = {
        "de-emphasis": signal.lfilter(*signal.butter(1, 212, fs=RATE), audio),
        "baseline": audio + 0.2 * np.sin(time / 5000),
        "squelch": audio * ((time - 7500) % 12_500 < 5000),
        "inverted": -audio,
        "clicks": audio + 2.0 * (time % 1700 == 0),
    }[trouble]
    plain, result = (renyi.waveform_snr(y, "auto", RATE) for y in (audio, x))
    assert_eye(result, "fsk", 9600)
    assert result.snr_db == pytest.approx(plain.snr_db, abs=1)
    assert result.duration == pytest.approx(2000 / 9600, rel=0.1)


@settings(max_examples=5)
@given(st.floats(-20, 20))
def test_gain_changes_only_the_power(audio, decades):
    plain, other = (
        renyi.waveform_snr(audio * np.float64(g), "fsk", RATE) for g in (1, 10**decades)
    )
    assert other.snr_db == pytest.approx(plain.snr_db, abs=0.02)
    assert other.power_db == pytest.approx(plain.power_db + 20 * decades, abs=0.02)


def test_four_levels_with_the_narrow_pulse_of_dmr_are_named():
    rng = np.random.default_rng(3)
    tones = signal.upfirdn(pulse(0.2), rng.choice([-3, -1, 1, 3], 2000), 16)
    sent = np.exp(1j * np.pi * 0.27 / 40 * np.cumsum(signal.resample_poly(tones, 5, 2)))
    x = through_fm(rng, [sent], 10_000, 20)
    assert_eye(renyi.waveform_snr(x, "auto", RATE), "4fsk", 4800)


@pytest.mark.parametrize("blind", [False, True])
@pytest.mark.parametrize("modem", [(1200, 1200, 2200), (1200, 1200, 1800), (4800, 2400, 4800)])
def test_afsk_is_named_at_the_rate_of_its_tones(modem, blind):
    x = afsk_audio(np.random.default_rng(4), *modem)
    result = renyi.waveform_snr(x, "auto", RATE, symbol_rate=None if blind else modem[0])
    assert_eye(result, "afsk", modem[0])
    assert result.center == pytest.approx((modem[1] + modem[2]) / 2, rel=0.05)


def test_keyed_tones_in_ssb_audio_have_an_es_n0_unless_they_are_named_afsk():
    rng, idle = np.random.default_rng(5), np.zeros(30_000)
    x = received(rng, np.r_[idle, fsk(rng, 2000, 40, 0.5), idle], 23.01, 40, 1.25).real
    result = renyi.waveform_snr(x, "auto", RATE)
    assert (result.constellation, result.eye) == ("fsk", False)
    assert result.snr_db == pytest.approx(20, abs=0.5)
    assert_eye(renyi.waveform_snr(x, "afsk", RATE), "afsk", 1200)


@pytest.mark.parametrize("rate", [1200, None])
@pytest.mark.parametrize("kind", ["voice", "clipped voice", "FM noise", "tone", "preamble", "BPSK"])
def test_other_audio_has_no_eye(kind, rate):
    rng = np.random.default_rng(6)
    x = {
        "voice": lambda: voice(rng, 48_000),
        "clipped voice": lambda: voice(rng, 48_000).clip(-0.4, 0.4),
        "FM noise": lambda: through_fm(rng, [], 12_000, idle=200_000),
        "tone": lambda: np.sin(np.pi / 40 * np.arange(48_000)),
        "preamble": lambda: signal.lfilter(np.ones(20) / 20, 1, np.repeat([1, -1] * 600, 40)),
        "BPSK": lambda: received(rng, shaped(rng, "bpsk", 1200, 40), 30, 40, 1.25).real,
    }[kind]()
    result = renyi.waveform_snr(
        x + 0.02 * noise(rng, len(x)).real, "fsk,4fsk", RATE, symbol_rate=rate
    )
    assert result.status in ("mismatch", "no_signal")


@pytest.mark.parametrize("buffer", [None, 777])
def test_the_float_block_reports_each_burst_at_its_time(buffer):
    x = fsk_audio(np.random.default_rng(7), 9600, bursts=6).astype(np.float32)
    x[3000] = np.nan
    reports = run(blocks.waveform_snr_f("auto", RATE, 9600), x, buffer=buffer)["report"]
    bursts = [report for report in reports if report["status"] == "ok"]
    assert all(report["eye"] for report in bursts)
    assert [r["offset"] for r in bursts] == pytest.approx(7500 + 12_500 * np.arange(6), abs=200)
    assert [r["duration"] for r in bursts] == pytest.approx([1000 / 9600] * 6, rel=0.06)


def test_the_commands_label_the_eye_and_give_no_cn0(audio, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("x.wav", audio / 4, RATE)
    main(["snr", "x.wav", "--symbol-rate", "auto", "--plot", "x.svg"])
    labels = [line[:15].strip() for line in capsys.readouterr().out.splitlines()]
    assert "Eye SNR" in labels
    assert not {"Es/N0", "C/N0"} & set(labels)
    main(["survey", "x.wav", "--plot", "y.svg", "--annotate", "x.sigmf-meta"])
    assert capsys.readouterr().out.count("Eye SNR") == 2
    main(["survey", "x.wav", "--json"])
    rows = json.loads(capsys.readouterr().out)["signals"]
    assert [(row["eye"], row["cn0_dbhz"]) for row in rows] == [(True, None)] * 2
    assert [row["start"] for row in rows] == pytest.approx([7500, 20_000], abs=200)


def test_a_survey_joins_a_burst_that_spans_its_chunks():
    x = discriminator_audio(20, 300_000, 5, seed=8)
    (burst,) = renyi.survey(x, RATE)
    assert (burst.start, burst.stop) == pytest.approx((2500, 1_502_500), abs=200)
    assert burst.reading.snr_db == pytest.approx(20, abs=0.1)


@pytest.mark.parametrize("blind", [False, True])
def test_every_satellite_in_fm_has_its_name_its_rate_and_no_worse_an_eye(recordings, blind):
    with open(recordings / "satellites" / "signals.csv", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["audio"] == "fm"]
    for row in rows:
        x, rate = soundfile.read(recordings / "satellites" / row["file"], dtype="float32")
        baud = float(row["symbol_rate"])
        result = renyi.waveform_snr(x, "auto", rate, symbol_rate=None if blind else baud)
        assert_eye(result, row["modulation"], baud)
        assert result.snr_db > float(row["reference_db"] or 10) - 2, row["file"]


@pytest.mark.parametrize("pitch", [95, 140, 210])
def test_a_clipped_vowel_whose_pitch_glides_has_no_eye(pitch):
    rng, time = np.random.default_rng(pitch), np.arange(24_000) / RATE
    x = np.diff(np.floor(np.cumsum(pitch * (1 + 0.15 * np.sin(5 * time))) / RATE))
    for formant in (540, 1300, 2600):
        x = signal.lfilter([1], [1, -1.98 * np.cos(2 * np.pi * formant / RATE), 0.98], x)
    x = np.clip(20 * (x - x.mean()) / x.std(), -1, 1) + 0.1 * rng.normal(size=len(x))
    assert not renyi.waveform_snr(x, "fsk,4fsk", RATE).eye


@pytest.mark.parametrize("share", [0.38, 0.45, 0.6])
@pytest.mark.parametrize("name", ["gomx_1", "au02"])
def test_noisy_afsk_has_its_own_name_or_none(recordings, name, share):
    x, rate = soundfile.read(recordings / "satellites" / f"{name}.wav", dtype="float32")
    x = x + share * x.std() * np.random.default_rng(1).normal(size=len(x))
    assert renyi.waveform_snr(x, "auto", rate).constellation in ("afsk", "")
