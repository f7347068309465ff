import pickle

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal
from scipy.special import erfc, logsumexp

import renyi
from renyi import testbed
from signals import noise
from waveforms import fsk, pulse, received

N = 4096


def sent(rng, name="16qam", count=N):
    return rng.choice(renyi.constellation(name), count)


def heard(rng, x, snr_db, offset=0.137):
    return x * np.exp(2j * np.pi * offset * np.arange(len(x))) + noise(
        rng, len(x), 10 ** (-snr_db / 10)
    )


def detected(found):
    return {name for name, term in found.terms.items() if term.detected}


STAGES = {
    "isi": testbed.Echo(-20, 3),
    "iq_imbalance": testbed.IQImbalance(-20),
    "compression": testbed.Compression(-20),
    "phase_noise": testbed.PhaseJitter(-20),
    "tones": testbed.Tone(-20),
    "interference": testbed.Interferer(-20),
}


@pytest.mark.parametrize("name", STAGES)
def test_one_impairment_has_its_level_and_the_others_have_limits(name):
    rng = np.random.default_rng(len(name))
    found = renyi.diagnose(heard(rng, STAGES[name](sent(rng), rng), 24))
    assert (found.constellation, found.limiting, detected(found)) == (
        "16qam",
        name,
        {"noise", name},
    )
    assert found.terms[name].level_db == pytest.approx(-20, abs=0.5)
    assert found.thermal_snr_db == pytest.approx(24, abs=0.5)
    assert found.mer_db == pytest.approx(-10 * np.log10(10**-2 + 10**-2.4), abs=0.3)
    assert found.evm_percent == pytest.approx(100 * 10 ** (-found.mer_db / 20))
    assert found.terms[name].gain_db == pytest.approx(24 - found.mer_db, abs=0.5)
    assert all(
        term.level_db < -20 and np.isnan(term.std_db)
        for term in found.terms.values()
        if not term.detected
    )


def test_four_impairments_at_once_have_their_own_figures():
    rng = np.random.default_rng(1)
    s = sent(rng, count=8192)
    s = s * (1 - (0.06 - 0.04j) * abs(s) ** 2)
    x = heard(rng, s + 0.1j * np.roll(s, 5), 28) + 0.05 * np.exp(-0.4j * np.pi * np.arange(8192))
    terms = renyi.diagnose(x.real * 1.1 + 1j * x.imag, symbol_rate=1000).terms
    assert (terms["isi"].delays, terms["isi"].levels_db) == ((5,), pytest.approx([-20], abs=0.3))
    assert terms["tones"].frequencies[0] == pytest.approx(-200, abs=0.05)
    image = terms["iq_imbalance"]
    assert (image.end, image.image_rejection_db) == (
        "receiver",
        pytest.approx(20 * np.log10(21), abs=0.3),
    )
    assert image.gain_imbalance_db == pytest.approx(20 * np.log10(1.1), abs=0.05)
    assert terms["compression"].am_am_db == pytest.approx(
        20 * np.log10(abs(0.94 + 0.04j)), abs=0.08
    )
    assert terms["compression"].am_pm_deg == pytest.approx(np.degrees(0.04 / 0.94), abs=0.4)


@pytest.mark.parametrize("memory", [0, 0.9])
def test_phase_noise_has_its_rms_whether_or_not_the_fit_can_follow_it(memory):
    rng = np.random.default_rng(2)
    phase = signal.lfilter([1], [1, -memory], rng.normal(size=16384))
    x = heard(rng, sent(rng, "qpsk", 16384) * np.exp(0.1j * phase / phase.std()), 22)
    found = renyi.diagnose(x)
    assert found.terms["phase_noise"].rms_deg == pytest.approx(np.degrees(0.1), rel=0.07)
    assert found.thermal_snr_db == pytest.approx(22, abs=0.3)


def test_fades_and_impulses_count_in_the_mer_but_not_in_the_snr():
    rng = np.random.default_rng(3)
    x = heard(rng, sent(rng, "qpsk") * (1 + 0.2 * np.sin(np.arange(N) * 8 * np.pi / N)), 20)
    x[100::200] += 5 * np.exp(2j * np.pi * rng.random(20))
    found = renyi.diagnose(x)
    assert found.terms["fading"].level_db == pytest.approx(10 * np.log10(0.02), abs=0.5)
    assert found.terms["impulses"].level_db == pytest.approx(10 * np.log10(500 / N), abs=0.7)
    assert (found.limiting, found.terms["impulses"].count) == ("impulses", pytest.approx(20, abs=2))
    assert found.snr_db == pytest.approx(20.1, abs=0.3)
    assert found.mer_db == pytest.approx(-10 * np.log10(0.03 + 500 / N), abs=0.6)


@pytest.mark.parametrize(
    ("name", "snr_db"), [("bpsk", 6), ("qpsk", -2), ("8psk", 30), ("64qam", 10), ("64qam", 20)]
)
def test_a_clean_link_is_blamed_for_nothing_and_reads_as_snr_does(name, snr_db):
    x = testbed.symbols(name, snr_db, N, offset=0.3, seed=4)
    found = renyi.diagnose(x, name)
    assert (detected(found), found.limiting, found.slips) == ({"noise"}, "noise", 0)
    assert (
        found.snr_db == found.equalized_snr_db == pytest.approx(renyi.snr(x, name).snr_db, abs=0.1)
    )


@pytest.mark.parametrize(
    ("name", "count"), [("bpsk", 1000), ("16qam", 1000), ("32apsk", N), ("64qam", N)]
)
def test_a_closed_eye_opens_as_it_would_with_the_channel_known(name, count):
    rng, taps = np.random.default_rng(5), np.array([0.3j, 1, -0.45 + 0.2j, 0.2])
    x = heard(rng, np.convolve(sent(rng, name, count + 3), taps, "valid"), 27)
    rows = np.array([np.pad(taps, (i, 20 - i)) for i in range(21)])
    least = np.linalg.inv(np.eye(24) + rows.conj().T @ rows * 10**2.7).diagonal().real.min()
    found = renyi.diagnose(x)
    assert (found.constellation, found.terms["isi"].delays[:3]) == (name, (1, -1, 2))
    assert found.equalized_snr_db == pytest.approx(10 * np.log10(1 / least - 1), abs=0.5)
    assert found.snr_db == pytest.approx(-10 * np.log10(np.sum(abs(taps) ** 2) - 1), abs=0.5)
    assert renyi.snr(np.nan_to_num(found.symbols)[30:-30], name, carrier_locked=True).snr_db > 23


def test_predictions_for_noise_alone_are_those_of_theory():
    rng = np.random.default_rng(6)
    found = renyi.diagnose(heard(rng, sent(rng, "qpsk", 30_000), 7))
    ber = erfc(np.sqrt(10**0.7 / 2)) / 2
    assert (found.ber, found.ser) == pytest.approx((ber, 2 * ber - ber**2), rel=0.08)
    assert found.ber_interval.low < ber < found.ber_interval.high
    ratios = 10**0.7 + 10**0.35 * rng.normal(size=200_000)
    bits = 2 - 2 * logsumexp([0 * ratios, -2 * ratios], axis=0).mean() / np.log(2)
    assert found.mutual_information == pytest.approx(bits, abs=0.015)


@pytest.mark.parametrize("name", ["isi", "compression", "phase_noise", "tones", "interference"])
def test_error_rates_follow_the_errors_own_law(name):
    rng, points = np.random.default_rng(7), renyi.constellation("16qam")
    s = sent(rng, count=300_000)
    y = heard(rng, STAGES[name](s, rng), 20, 0)
    errors = np.mean(points[abs(y[:, None] - points).argmin(axis=1)] != s)
    assert 1 / 1.4 < renyi.diagnose(y[:8192], "16qam").ser / errors < 1.4


@pytest.mark.parametrize("known", [False, True])
def test_slips_are_counted(known):
    rng, time = np.random.default_rng(8), np.arange(12_000)
    s = sent(rng, "qpsk", 12_000)
    turns = sum(np.clip((time - place) / 60, 0, 1) for place in (2000, 5555, 9300))
    found = renyi.diagnose(heard(rng, s * 1j**turns, 15), reference=s if known else None)
    assert (found.slips, found.limiting) == (3, "slips")


def test_known_symbols_give_a_budget_where_decisions_cannot():
    rng = np.random.default_rng(9)
    s = sent(rng, "64qam")
    x = heard(rng, s + 0.5 * np.roll(s, 1), 8)
    found = renyi.diagnose(x, reference=3 * s)
    assert (found.terms["isi"].level_db, found.thermal_snr_db) == pytest.approx((-6, 8), abs=0.3)
    assert renyi.diagnose(x, reference=s[::-1]).status == "no_signal"


@pytest.mark.parametrize(
    ("threshold", "needed"), [(9, 9), ("8PSK 3/4", 7.91), ("dvbs2-qpsk-1/4", -2.35), ("3 dB", 3)]
)
def test_the_margin_is_over_a_number_or_a_mode(threshold, needed):
    found = renyi.diagnose(testbed.symbols("qpsk", 12, 1000, seed=1), threshold=threshold)
    assert found.margin_db == pytest.approx(found.snr_db - needed)


@pytest.fixture(scope="module")
def echoed():
    rng = np.random.default_rng(10)
    s = sent(rng, "qpsk", 2000)
    return heard(rng, s + 0.3 * np.roll(s, 2), 18)


@settings(max_examples=8)
@given(st.floats(-30, 30), st.floats(0, 6.3))
def test_gain_and_phase_change_nothing(echoed, decades, phase):
    plain, found = (renyi.diagnose(echoed * gain) for gain in (1, 10**decades * np.exp(1j * phase)))
    for name in ("snr_db", "equalized_snr_db", "thermal_snr_db"):
        assert getattr(found, name) == pytest.approx(getattr(plain, name), abs=0.05)


def test_a_diagnosis_survives_pickling(echoed):
    assert pickle.loads(pickle.dumps(renyi.diagnose(echoed))).terms["isi"].delays == (2,)


@pytest.mark.parametrize(
    ("x", "status"),
    [
        (np.zeros(0), "invalid"),
        (np.zeros(N), "no_signal"),
        (np.exp(0.3j * np.arange(N)), "mismatch"),
    ],
)
def test_without_a_reading_there_are_no_numbers(x, status):
    found = renyi.diagnose(x.astype(complex))
    assert (found.status, found.terms, found.limiting) == (status, {}, "")
    assert np.isnan([found.snr_db, found.mer_db, found.ber]).all()
    assert found.cause in found.summary


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"x": np.ones(100)}, "complex"),
        ({"x": np.ones((2, 100), complex)}, "one row"),
        ({"x": np.full(100, np.nan, complex)}, "non-finite"),
        ({"reference": np.ones(7)}, "reference has 7"),
        ({"threshold": "8psk-1/4"}, "DVB-S2"),
        ({"center": 5}, "sample_rate"),
        ({"window": 2**20}, "window"),
        ({"constellation": "17qam"}, "17qam"),
    ],
)
def test_bad_input_names_its_cause(echoed, options, cause):
    with pytest.raises(ValueError, match=cause):
        renyi.diagnose(**{"x": echoed} | options)


@pytest.mark.parametrize("known", [False, True])
def test_a_waveform_has_its_echo_and_its_tone_in_hz(known):
    rng = np.random.default_rng(11)
    s = sent(rng, count=9000)
    clean = signal.upfirdn(pulse(0.35), s, 16, 4)[500:-500]
    x = received(rng, clean + 0.1 * np.roll(clean, 12), 25, 4, 1.2)
    x += 0.07 * np.exp(2j * np.pi * 1400 / 4000 * np.arange(len(x)))
    found = renyi.diagnose(x, sample_rate=4000, reference=s if known else None)
    assert (found.limiting, found.terms["isi"].delays[0]) == ("isi", 3)
    assert found.terms["tones"].frequencies == pytest.approx([1400], abs=1)
    assert found.thermal_snr_db == pytest.approx(25, abs=0.3)


def test_a_square_pulse_is_no_impairment():
    found = renyi.diagnose(
        testbed.waveform("oqpsk", 20, 5000, 8, pulse="square", seed=1), sample_rate=8
    )
    assert (found.constellation, detected(found)) == ("oqpsk", {"noise"})


def test_fsk_gets_the_terms_that_apply():
    rng = np.random.default_rng(12)
    found = renyi.diagnose(received(rng, fsk(rng, 5000, 8, 1), 15, 8), sample_rate=8, threshold=10)
    assert (found.constellation, set(found.terms)) == ("fsk", {"noise", "interference"})
    assert (found.thermal_snr_db, found.margin_db) == pytest.approx((15, 5), abs=0.4)


def test_the_closed_eye_of_radio_over_fibre_opens(recordings):
    found = renyi.diagnose(
        np.fromfile(recordings / "arof_16qam.unequalised.cf32", np.complex64), "16qam"
    )
    assert (found.limiting, found.equalized_snr_db > 20.5) == ("isi", True)


@pytest.mark.parametrize(
    "cause", ["impulses", "dropped_samples", "isi", "tones", "phase_noise", "noise"]
)
def test_what_was_added_to_a_real_pass_comes_first(recordings, cause):
    x, rate = soundfile.read(recordings / "satellites" / "picsat_9k6.wav", 130_000)
    rng, size, time = np.random.default_rng(13), 0.9 * x.std(), np.arange(130_000)
    spoilt = {
        "impulses": lambda: x + (rng.random(len(x)) < 1e-3) * rng.normal(0, 20 * size, len(x)),
        "dropped_samples": lambda: x[time % 5000 >= 37],
        "isi": lambda: x + 0.6 * np.roll(x, 5),
        "tones": lambda: x + 0.6 * size * np.cos(1.7 * time),
        "phase_noise": lambda: (
            (signal.hilbert(x) * np.exp(1j * rng.normal(0, 0.06, len(x)).cumsum())).real
        ),
        "noise": lambda: x + rng.normal(0, 0.7 * size, len(x)),
    }[cause]()
    assert renyi.diagnose(spoilt, sample_rate=rate).limiting == cause


def test_a_tone_under_fsk_is_interference_and_impulses_are_named():
    rng = np.random.default_rng(13)
    x = np.exp(1j * np.cumsum(np.repeat(rng.choice([-1, 1], 4000), 8)) * np.pi / 8)
    x += noise(rng, len(x), 0.08)
    found = renyi.diagnose(x + 0.25 * np.exp(0.2j * np.arange(len(x))), sample_rate=8)
    assert detected(found) == {"noise", "interference"}
    assert found.mer_db < found.thermal_snr_db - 1
    x[::1500] += 8
    assert "impulses" in renyi.diagnose(x, sample_rate=8).summary


def level_db(values):
    return 10 * np.log10(np.mean(abs(values) ** 2))


@pytest.mark.parametrize("known", [False, True])
@pytest.mark.parametrize(("name", "snr_db"), [("qpsk", 16), ("16qam", 24)])
def test_bursts_of_noise_are_impulses_and_no_slips(name, snr_db, known):
    rng, points = np.random.default_rng(20), renyi.constellation(name)
    s = sent(rng, name, 2 * N)
    bursts = noise(rng, 2 * N, 60 * 10 ** (-snr_db / 10)) * (np.arange(2 * N) % 1000 // 50 == 9)
    y = heard(rng, s + bursts, snr_db, 0)
    found = renyi.diagnose(y, name, reference=s if known else None)
    assert (found.limiting, found.slips) == ("impulses", 0)
    assert found.terms["impulses"].level_db == pytest.approx(level_db(bursts), abs=1.5)
    assert 0.5 < found.ser / np.mean(points[abs(y[:, None] - points).argmin(axis=1)] != s) < 2


def test_known_symbols_give_the_exact_level_of_impulses():
    rng = np.random.default_rng(21)
    s, hits = sent(rng, "64qam"), noise(rng, N, 0.5) * (np.arange(N) % 200 == 100)
    found = renyi.diagnose(heard(rng, s + hits, 30), reference=3j * s)
    assert found.terms["impulses"].level_db == pytest.approx(level_db(hits), abs=0.3)


@pytest.mark.parametrize("term", ["fading", "phase_noise"])
def test_hum_is_fading_and_a_spur_is_phase_noise(term):
    rng, wave = np.random.default_rng(22), 0.15 * np.sin(0.2 * np.arange(N))
    gain = 1 + wave if term == "fading" else np.exp(1j * wave)
    found = renyi.diagnose(heard(rng, sent(rng) * gain, 24))
    assert (found.limiting, detected(found)) == (term, {"noise", term})
    assert found.terms[term].level_db == pytest.approx(level_db(wave), abs=0.4)
    assert found.thermal_snr_db == pytest.approx(24, abs=0.3)
    assert found.mer_db == pytest.approx(-10 * np.log10(wave.var() + 10**-2.4), abs=0.3)


def test_a_carriers_leak_behind_an_echo_is_blamed_on_nothing():
    rng = np.random.default_rng(27)
    for _ in range(4):
        s = sent(rng)
        found = renyi.diagnose(heard(rng, s + 0.35 + 0.2 * np.roll(s, 2), 24, 0.011))
        assert detected(found) == {"noise", "isi"}
        assert found.thermal_snr_db == pytest.approx(24, abs=0.3)


def test_the_error_bars_allow_for_an_interferer_of_qam():
    rng = np.random.default_rng(28)
    found = renyi.diagnose(heard(rng, sent(rng) + 0.1 * heard(rng, sent(rng), 100), 24))
    other = found.terms["interference"]
    assert other.level_db == pytest.approx(-20, abs=3 * other.std_db)
    assert found.thermal_snr_db == pytest.approx(24, abs=3 * found.thermal_std_db)


def test_bounded_phase_noise_is_no_other_carrier():
    rng = np.random.default_rng(23)
    found = renyi.diagnose(heard(rng, sent(rng) * np.exp(1j * rng.uniform(-0.2, 0.2, N)), 24))
    assert detected(found) == {"noise", "phase_noise"}
    assert found.thermal_snr_db == pytest.approx(24, abs=0.5)


@pytest.mark.parametrize("delay", [50, -300])
def test_a_far_echo_is_isi(delay):
    rng = np.random.default_rng(24)
    s = sent(rng, count=N + 800)
    found = renyi.diagnose(heard(rng, (s + 0.1 * np.roll(s, delay))[400:-400], 24))
    assert (found.limiting, found.terms["isi"].delays) == ("isi", (delay,))
    assert found.terms["isi"].level_db == pytest.approx(-20, abs=0.7)


def test_a_sliding_clock_is_isi():
    rng, lags = np.random.default_rng(25), np.arange(-8, 9)
    s, late = sent(rng), np.linspace(-0.1, 0.1, N)
    x = sum(np.sinc(late - lag) * np.roll(s, lag) for lag in lags)
    found = renyi.diagnose(heard(rng, x, 25))
    assert found.terms["isi"].level_db == pytest.approx(level_db(x - s), abs=0.5)
    assert found.thermal_snr_db == pytest.approx(25, abs=0.4)


def test_a_null_in_the_band_reads_as_21_taps_would_or_not_at_all():
    rng, readings = np.random.default_rng(26), 0
    for _ in range(8):
        taps = np.poly(np.exp(2j * np.pi * rng.random(3)) * [0.97, 1.6, 0.6])
        taps /= np.linalg.norm(taps)
        x = heard(rng, np.convolve(sent(rng, "64qam", N + 3), taps, "valid"), 33)
        rows = np.array([np.pad(taps, (i, 20 - i)) for i in range(21)])
        least = np.linalg.inv(np.eye(24) + rows.conj().T @ rows * 10**3.3).diagonal().real.min()
        if (found := renyi.diagnose(x, "64qam")).status == "ok":
            readings += 1
            assert found.equalized_snr_db == pytest.approx(10 * np.log10(1 / least - 1), abs=1)
    assert readings >= 5
