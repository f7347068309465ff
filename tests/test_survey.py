import json
import tracemalloc

import numpy as np
import pytest
import sigmf
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

import renyi
from flowgraphs import run
from gnuradio import renyi as blocks
from renyi._modulations.tuning import Tuning
from renyi._signals.floor import noise_floor
from renyi._survey import Surveyor
from renyi.testbed import random_scene, receiver_noise
from signals import noise
from waveforms import fsk, received, shaped

RATE = 96_000


def db(x):
    return 10 * np.log10(x)


def filtered(x, gain_at):
    return np.fft.ifft(np.fft.fft(x) * gain_at(np.fft.fftfreq(len(x))))


def bursts(rng, count, symbols=300, gap=200, snr_db=15):
    """QPSK at 4 samples per symbol, each burst after its gap."""
    one = [np.r_[np.zeros(4 * gap), shaped(rng, "qpsk", symbols, 4)] for _ in range(min(count, 20))]
    clean = np.concatenate([*(one[i % len(one)] for i in range(count)), np.zeros(4 * gap)])
    return received(rng, clean, snr_db, 4, 0.1)


@pytest.fixture(scope="module")
def two():
    """A QPSK carrier at -24 kHz with 55 dB-Hz, and a GMSK burst at 20 kHz with 60 dB-Hz."""
    rng, time = np.random.default_rng(0), np.arange(200_000)
    x = shaped(rng, "qpsk", 20_000, 10) * np.exp(-0.5j * np.pi * time) * 10 ** (55 / 20)
    burst = fsk(rng, 3000, 10, 0.5, 0.5) * 10 ** (60 / 20)
    x[50_000:80_000] += burst * np.exp(2j * np.pi * 20_000 / RATE * time[:30_000])
    return (x / np.sqrt(RATE) + noise(rng, len(x))).astype(np.complex64)


def test_a_carrier_and_a_burst_have_their_times_bands_and_levels(two):
    carrier, burst = renyi.survey(two, RATE)
    assert (carrier.start, carrier.stop) == (0, len(two))
    assert (burst.start, burst.stop) == pytest.approx((50_000, 80_000), abs=20)
    assert (carrier.center, burst.center) == pytest.approx((-24_000, 20_000), abs=100)
    # 99% of the power lies in 1.17 symbol rates, and for this GMSK in 1.03.
    assert (carrier.bandwidth, burst.bandwidth) == pytest.approx((11_200, 9900), rel=0.04)
    for found, cn0 in ((carrier, 55), (burst, 60)):
        assert found.cn0_dbhz == pytest.approx(cn0, abs=0.2)
        assert found.power_db == pytest.approx(cn0 - db(RATE), abs=0.1)
        assert found.band_snr_db == pytest.approx(found.cn0_dbhz - db(found.bandwidth))
    assert (carrier.reading.constellation, round(carrier.reading.symbol_rate)) == ("qpsk", 9600)
    assert carrier.reading.snr_db == pytest.approx(55 - db(9600), abs=0.2)
    assert burst.reading.constellation == "fsk"
    assert burst.reading.snr_db == pytest.approx(60 - db(9600), abs=0.4)
    assert [found.reading for found in renyi.survey(two, RATE, read=False)] == [None, None]


@settings(max_examples=5)
@given(st.floats(-100, 100), st.floats(0, 6.3))
def test_gain_and_phase_change_only_the_power(two, decades, phase):
    plain = renyi.survey(two, RATE, read=False)
    scaled = renyi.survey(two.astype(complex) * 10**decades * np.exp(1j * phase), RATE, read=False)
    assert [s.cn0_dbhz for s in scaled] == pytest.approx([s.cn0_dbhz for s in plain], abs=0.02)
    assert scaled[0].power_db == pytest.approx(plain[0].power_db + 20 * decades, abs=0.02)


def test_scenes_give_one_signal_per_emitter_with_honest_error_bars():
    scenes = [random_scene(np.random.default_rng(seed)) for seed in range(12)]
    scores = [scene.score(renyi.survey(scene.samples, 1, read=False)) for scene in scenes]
    errors = np.abs(np.concatenate([score.errors_db for score in scores]))
    assert sum(score.missed for score in scores) <= 0.05 * 120
    assert sum(score.extra for score in scores) <= 6
    assert np.mean(errors < 0.5) >= 0.9
    assert np.mean(errors < 1.96 * np.concatenate([score.stds_db for score in scores])) >= 0.9


NOISES = {
    "white": lambda rng, n: noise(rng, n),
    "tilted": lambda rng, n: receiver_noise(rng, n, rng.uniform(-10, 10), rng.uniform(5, 50)),
    "dc spike": lambda rng, n: receiver_noise(rng, n) + 20j,
    "wide dc spike": lambda rng, n: filtered(
        noise(rng, n), lambda f: 1 + 9 / (1 + (f / 3e-3) ** 2)
    ),
    "dome": lambda rng, n: filtered(noise(rng, n), lambda f: 4 ** np.exp(-((f / 0.08) ** 2))),
    "gain steps": lambda rng, n: receiver_noise(rng, n) * np.repeat(rng.uniform(1, 3, 5), n // 5),
    "impulses": lambda rng, n: noise(rng, n) * np.where(rng.random(n) < 2e-4, 60, 1),
    "dropout": lambda rng, n: receiver_noise(rng, n) * (abs(np.arange(n) / n - 0.4) > 0.05),
    "coarse": lambda rng, n: np.floor(rng.normal(0, 0.7, (n, 2))) @ [1, 1j],
    "audio": lambda rng, n: (
        signal.convolve(rng.normal(size=n), signal.firwin(513, 0.12), "same")
        + rng.normal(0, 1e-4, n)
    ),
}


@pytest.mark.parametrize("kind", NOISES)
def test_noise_gives_no_signal(kind):
    rng = np.random.default_rng(1)
    for length in (20_000, 60_000, 150_000):
        assert renyi.survey(NOISES[kind](rng, length), 1) == []


def test_the_false_alarm_rate_is_kept_at_its_highest():
    rng = np.random.default_rng(2)
    rows = [renyi.survey(noise(rng, 2**18), 1, read=False, false_alarms=1) for _ in range(16)]
    assert sum(map(len, rows)) <= 4


def test_the_floor_is_found_under_a_carrier_and_through_a_step_of_the_gain():
    rng, count = np.random.default_rng(3), 2**18
    x = receiver_noise(rng, count, tilt_db=6) + 3 * shaped(rng, "qpsk", count // 8, 8)
    x[count // 2 :] *= 2
    floor, frequencies = noise_floor(x.astype(np.complex64)), np.linspace(-0.35, 0.35, 15)
    for start, gain in ((0.1, 1), (0.6, 4)):
        level = (
            floor.at(frequencies) * floor.gain_during(start * count, (start + 0.3) * count).mean()
        )
        assert db(level) == pytest.approx(6 * frequencies + db(gain), abs=0.4)


def test_an_agc_that_lowers_the_floor_during_a_burst_does_not_change_cn0():
    rng = np.random.default_rng(4)
    x = bursts(rng, 1, 3000, 5000, 20)
    x[20_000:32_000] *= 10 ** (np.expm1(-np.arange(12_000) / 3000) / 2)
    (burst,) = renyi.survey(x, 4, read=False)
    assert burst.cn0_dbhz == pytest.approx(20, abs=0.6)


@pytest.mark.parametrize(("index", "levels"), [(1, 2), (4, 2), (2, 4)])
def test_the_tones_of_fsk_are_one_signal(index, levels):
    rng = np.random.default_rng(5)
    x = np.r_[np.zeros(30_000), fsk(rng, 1500, 40, index, levels=levels), np.zeros(30_000)]
    (burst,) = renyi.survey(received(rng, x, 25, 40, 3), 40, read=False)
    assert burst.cn0_dbhz == pytest.approx(25, abs=0.3)


def test_real_audio_has_its_own_power_in_a_real_or_a_complex_array():
    rng = np.random.default_rng(6)
    audio = np.sqrt(2) * received(rng, shaped(rng, "bpsk", 9000, 8), 200, 8, 2).real
    audio += rng.normal(0, np.sqrt(8 / 2 / 10), len(audio))  # N0 / 2 over the whole band
    for x in (audio, audio + 0j):
        (found,) = renyi.survey(x, 8, read=False)
        assert (found.center, found.power_db, found.cn0_dbhz) == pytest.approx((2, 0, 10), abs=0.2)


def ended(surveyor, blocks):
    return [s for signals in surveyor.read_all(blocks) for s in signals if not s.ongoing]


@settings(max_examples=4)
@given(st.integers(20_000, 60_000), st.integers(1, 9))
def test_chunks_and_blocks_of_any_length_give_each_burst_once(hop, blocks):
    x = bursts(np.random.default_rng(7), 80)
    found = ended(Surveyor(Tuning(4), None, hop), np.array_split(x, blocks))
    assert [s.start for s in found] == pytest.approx(800 + 2000 * np.arange(80), abs=16)
    assert [s.stop for s in found] == pytest.approx(2000 + 2000 * np.arange(80), abs=16)
    assert [s.cn0_dbhz for s in found] == pytest.approx([15] * 80, abs=0.6)


def test_memory_follows_the_chunk():
    x = bursts(np.random.default_rng(8), 32)[: 2**15 * 2 - 1536]

    def peak(repeats):
        tracemalloc.start()
        batches = Surveyor(Tuning(4), None, 2**15).read_all(x for _ in range(repeats))
        assert sum(not s.ongoing for signals in batches for s in signals) == 32 * repeats
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    peak(1)
    assert peak(10) < 1.1 * peak(2)


@pytest.mark.parametrize("length", [0, 1, 600, 5000])
@pytest.mark.parametrize("value", [0, 1, 3e38, 1e-42])
def test_silence_and_constants_hold_no_signal(length, value):
    assert renyi.survey(np.full(length, value, np.complex64), 1) == []


def test_a_damaged_sample_hides_nothing(two):
    x = two.copy()
    x[77] = 3e38
    found = renyi.survey(x, RATE, read=False)
    assert [s.cn0_dbhz for s in found] == pytest.approx([55, 60], abs=0.2)


def test_a_non_finite_sample_is_named_or_taken_as_silence(two):
    x = two.copy()
    x[77] = np.nan
    with pytest.raises(ValueError, match="index 77"):
        renyi.survey(x, RATE)
    found = renyi.survey(x, RATE, nan_policy="propagate")
    assert [s.cn0_dbhz for s in found] == pytest.approx([55, 60], abs=0.2)


@pytest.mark.parametrize(
    ("shape", "options", "cause"),
    [
        ((2, 9), {}, "one channel"),
        (9, {"sample_rate": 0}, "sample rate"),
        (9, {"false_alarms": 0}, "false_alarms"),
        (9, {"constellation": "nonsense"}, "nonsense"),
    ],
)
def test_bad_settings_are_refused(shape, options, cause):
    with pytest.raises(ValueError, match=cause):
        renyi.survey(np.zeros(shape), **{"sample_rate": 1} | options)


@pytest.mark.parametrize(("length", "buffer"), [(200_000, None), (2**17, 777)])
def test_the_block_reports_a_carrier_as_it_goes_and_a_burst_once(two, length, buffer):
    block = blocks.signal_survey_c(RATE, chunk=2**15)
    reports = run(block, two[:length], buffer=buffer)["report"]
    carrier = [report for report in reports if report["center"] < 0]
    stops = [*range(2**15, length + 1, 2**15), length]
    assert [(r["start"], r["stop"], r["ongoing"]) for r in carrier] == [
        (0, stop, i < len(stops) - 1) for i, stop in enumerate(stops)
    ]
    assert carrier[-1]["modulation"] == "qpsk"
    assert carrier[-1]["cn0_dbhz"] == pytest.approx(55, abs=0.2)
    (burst,) = [r for r in reports if r["center"] > 0 and not r["ongoing"]]
    assert (burst["offset"], burst["stop"]) == pytest.approx((50_000, 80_000), abs=20)
    assert (burst["modulation"], burst["cn0_dbhz"]) == ("fsk", pytest.approx(60, abs=0.3))
    assert block.count() == 2


@pytest.mark.parametrize("fill", [np.nan, np.inf, 0, 3e38, 1e-42])
def test_the_block_is_right_again_after_any_samples(two, fill):
    x = two.copy()
    x[90_000:100_000] = fill
    last = run(blocks.signal_survey_c(RATE, chunk=2**15), x)["report"][-1]
    assert (last["stop"], last["cn0_dbhz"]) == (len(x), pytest.approx(55, abs=0.5))


def test_nb_iot_rows_cover_the_recorders_annotations(recordings):
    path = recordings / "iq" / "V16-beacon-NB-IoT-uplink.sigmf-meta"
    found = renyi.survey(sigmf.fromfile(str(path)).read_samples(), 640_000, read=False)
    metadata = json.loads(path.read_text())
    tuned = metadata["captures"][0]["core:frequency"]
    for note in metadata["annotations"]:
        start, count = note["core:sample_start"], note["core:sample_count"]
        center = (note["core:freq_lower_edge"] + note["core:freq_upper_edge"]) / 2 - tuned
        shared = [
            min(s.stop, start + count) - max(s.start, start)
            for s in found
            if abs(s.center - center) < s.bandwidth / 2
        ]
        assert max(shared) > 0.95 * count


def test_enocean_has_three_bursts(recordings):
    x = np.fromfile(recordings / "iq" / "enocean.complex", np.complex64)
    lengths = [s.stop - s.start for s in renyi.survey(x, 1e6) if s.stop - s.start < len(x) / 2]
    assert lengths == pytest.approx([3330] * 3, abs=40)


def test_strong_ft8_signals_are_apart(recordings):
    x = np.fromfile(recordings / "iq" / "ft8_20m_busy_12k.sigmf-data", np.complex64)
    found = [s for s in renyi.survey(x, 12_000, read=False) if s.stop - s.start > 12_000]
    # The humps of the mean spectrum that stand 20 dB above its valleys. FT8 is 50 Hz wide.
    for center in (452, 928, 1218, 1305, 2212, 2597, 2678):
        widths = [s.bandwidth for s in found if abs(s.center - center) < 10]
        assert widths and widths == pytest.approx([50] * len(widths), abs=10)


@pytest.mark.parametrize(
    ("names", "length", "rows"),
    [
        (("gr01", "duchifat_3", "picsat"), 127_000, 3),
        (("gr01", "picsat_9k6", "duchifat_3"), 127_000, 4),
        (("pwsat2", "gr01", "mysat1"), 240_000, 4),
    ],
)
def test_three_recordings_mixed_read_as_they_do_alone(recordings, names, length, rows):
    solos, parts = [], []
    for name, shift in zip(names, (-40_000, -12_000, 20_000), strict=True):
        audio, rate = soundfile.read(recordings / "satellites" / f"{name}.wav", length)
        solos += renyi.survey(audio, rate)
        wide = signal.resample(signal.hilbert(audio / audio.std()), 2 * len(audio))
        parts.append(wide * np.exp(2j * np.pi * shift / RATE * np.arange(len(wide))))
    mixed = renyi.survey(sum(parts), RATE)
    mixed.sort(key=lambda s: (np.digitize(s.center, [-12_000, 20_000]), s.start))
    assert len(mixed) == len(solos) == rows
    for one, alone in zip(mixed, solos, strict=True):
        assert one.cn0_dbhz == pytest.approx(alone.cn0_dbhz, abs=0.3)
        assert one.reading.snr_db == pytest.approx(alone.reading.snr_db, abs=0.3)


@pytest.mark.parametrize("name", ["aisat", "athenoxat_1", "au02"])
def test_afsk_from_a_discriminator_is_not_psk(recordings, name):
    audio, rate = soundfile.read(recordings / "satellites" / f"{name}.wav")
    assert {s.row()["modulation"] for s in renyi.survey(audio, rate)} <= {"", "fsk", "afsk"}
    for symbol_rate in (4800, None):
        assert not renyi.waveform_snr(audio, "bpsk,qpsk", rate, symbol_rate=symbol_rate).ok


@pytest.mark.parametrize("analytic", [False, True])
@pytest.mark.parametrize("padding", [(0, 0), (0, 400_000), (100_000, 50_000)])
def test_zero_padding_changes_no_level(recordings, padding, analytic):
    audio, rate = soundfile.read(recordings / "satellites" / "picsat_9k6.wav")
    padded = np.pad(audio, padding)
    found = renyi.survey(signal.hilbert(padded) if analytic else padded, rate, read=False)
    alone = renyi.survey(audio, rate, read=False)
    assert [s.cn0_dbhz for s in found] == pytest.approx([s.cn0_dbhz for s in alone], abs=0.3)
    assert [s.start - padding[0] for s in found] == pytest.approx([s.start for s in alone], abs=40)


@pytest.mark.parametrize("names", [("il01", "picsat", "gr01"), ("mysat1", "il01", "itasat1")])
def test_recordings_that_end_at_different_times_read_as_they_do_alone(recordings, names):
    solos, mixed, time = [], 0, np.arange(1_200_000)
    for name, shift in zip(names, (-60_000, -15_000, 30_000), strict=True):
        audio, rate = soundfile.read(recordings / "satellites" / f"{name}.wav", 400_000)
        solos += [s.cn0_dbhz for s in renyi.survey(audio, rate, read=False)]
        padded = np.pad(audio / audio.std(), (0, 400_000 - len(audio)))
        wide = signal.resample(signal.hilbert(padded), len(time))
        mixed += wide * np.exp(2j * np.pi * shift / (3 * rate) * time)
    found = sorted(renyi.survey(mixed, 3 * rate, read=False), key=lambda s: s.center)
    assert [s.cn0_dbhz for s in found] == pytest.approx(solos, abs=0.3)


RECEIVERS = {
    "gain step": lambda x: x * np.repeat([1, 10], len(x) // 2),
    "notch": lambda x: filtered(x, lambda f: np.where(abs(f) < 0.02, 0.05, 1)),
    "channel filter": lambda x: filtered(x, lambda f: np.where(abs(f - 0.1) < 0.04, 1, 0.1)),
}


@pytest.mark.parametrize("kind", RECEIVERS)
def test_a_receivers_gain_in_time_or_frequency_does_not_change_a_carriers_cn0(kind):
    rng = np.random.default_rng(9)
    x = received(rng, shaped(rng, "qpsk", 10_000, 20), 12, 20, 2)
    (carrier,) = renyi.survey(RECEIVERS[kind](x), 20)
    assert carrier.cn0_dbhz == pytest.approx(12, abs=0.3)


def test_a_strong_tone_is_no_passband():
    x = noise(np.random.default_rng(10), 100_000) + 30 * np.exp(0.6j * np.pi * np.arange(100_000))
    (tone,) = renyi.survey(x, 1, read=False)
    assert (tone.center, tone.cn0_dbhz) == pytest.approx((0.3, db(900)), abs=0.5)


@pytest.mark.parametrize("kind", ["gmsk", "ofdm"])
def test_a_weak_carrier_at_0_hz_is_no_dc_spike(kind):
    rng = np.random.default_rng(11)
    flat = filtered(noise(rng, 80_000, 8), lambda f: abs(f) < 1 / 16)
    x = received(rng, fsk(rng, 10_000, 8, 0.5, 0.3) if kind == "gmsk" else flat, 4, 8)
    (carrier,) = renyi.survey(x, 8, read=False)
    assert carrier.cn0_dbhz == pytest.approx(4, abs=0.5)


def test_a_very_clean_burst_is_no_muted_passband():
    rng = np.random.default_rng(12)
    x = received(rng, np.pad(shaped(rng, "16qam", 1250, 8), 45_000), 70, 8)
    (burst,) = renyi.survey(x, 8, read=False)
    assert burst.cn0_dbhz == pytest.approx(70, abs=0.5)


def test_a_distorted_carrier_has_the_cn0_of_its_noise():
    rng = np.random.default_rng(13)
    clean = shaped(rng, "qpsk", 20_000, 8)
    (carrier,) = renyi.survey(received(rng, clean + 0.1j * np.roll(clean, 16), 30, 8), 8)
    assert "isi" in carrier.reading.impairments
    assert (carrier.cn0_dbhz, carrier.reading.cn0_dbhz) == pytest.approx((30, 30), abs=0.4)


@pytest.mark.parametrize("shift", [20, 40])
def test_fsk_with_a_wide_shift_is_one_row_that_takes_in_no_other(shift):
    rng = np.random.default_rng(shift)
    tones = np.repeat(rng.choice([-shift / 200, shift / 200], 1000), 100)
    x = np.pad(np.exp(2j * np.pi * np.cumsum(tones)), 50_000) + noise(rng, 200_000)
    (burst,) = renyi.survey(x, RATE, read=False)
    assert burst.cn0_dbhz == pytest.approx(db(RATE), abs=0.3)
    between = shaped(rng, "qpsk", 5000, 40) * np.exp(0.04j * np.pi * np.arange(200_000))
    found = renyi.survey(x + between, RATE, read=False)
    (carrier,) = (s for s in found if abs(s.center) < 0.05 * RATE)
    assert carrier.cn0_dbhz == pytest.approx(db(RATE * between.var()), abs=0.5)
