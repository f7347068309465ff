"""Each impairment's level, and the truth of the links that have them, against theory."""

import dataclasses
import math

import numpy as np
import pytest
from gnuradio.filter import firdes
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal, stats

import renyi
from renyi import testbed as tb

N = 40_000
ERRORS = [name for name in tb.IMPAIRMENTS if name not in ("fade", "impulse")]


def sent(name="64qam", shape=N):
    return np.random.default_rng(0).choice(renyi.constellation(name), shape)


def dbc(x, wanted):
    coherent = abs(np.vdot(wanted, x)) ** 2 / np.vdot(wanted, wanted).real
    return 10 * np.log10(np.vdot(x, x).real / coherent - 1)


def summed(*levels_db):
    return 10 * np.log10(sum(10 ** (level / 10) for level in levels_db))


@pytest.mark.parametrize("level_db", [-28, -9])
@pytest.mark.parametrize(
    "kind",
    [tb.Echo, tb.AllPass, tb.IQImbalance, tb.Compression, tb.Tone, tb.Interferer, tb.PhaseJitter],
)
def test_the_error_is_at_the_stated_level(kind, level_db):
    s = sent(shape=(2, N))
    for x, row in zip(kind(level_db)(s, seed=1), s, strict=True):
        assert dbc(x, row) == pytest.approx(level_db, abs=0.12)


def test_an_echo_is_one_late_tap_and_an_all_pass_has_a_flat_spectrum():
    impulse = signal.unit_impulse(64)
    assert tb.Echo(-20, 3, math.pi / 2)(impulse) == pytest.approx(
        impulse + 0.1j * np.roll(impulse, 3)
    )
    assert abs(np.fft.fft(tb.AllPass(-9)(impulse, seed=1))) == pytest.approx(1)


def test_iq_imbalance_is_an_error_of_gain_or_of_quadrature():
    assert tb.IQImbalance(-20, 0)([1, 1j]) == pytest.approx([1.1, 0.9j])
    i, q = tb.IQImbalance(-20, math.pi / 2)([1, 1j])
    assert np.angle(q / i) == pytest.approx(math.pi / 2 - 2 * math.atan(0.1))


def test_compression_bends_amplitude_or_phase_and_spares_a_constant_envelope():
    s = sent("16qam")
    power = abs(s) ** 2
    am_am, am_pm = (tb.Compression(-40, angle)(s) / s for angle in (0, math.pi / 2))
    assert np.ptp(np.angle(am_am)) < 1e-9 and np.ptp(abs(am_pm)) < 1e-9
    # A cubic term b leaves b² (E|s|⁶ - E²|s|⁴) of distortion, and 16QAM's moments are known.
    slope = -0.01 / math.sqrt(1.96 - 1.32**2)
    assert np.polyfit(power, abs(am_am), 1)[0] == pytest.approx(slope, rel=0.03)
    assert np.polyfit(power, np.angle(am_pm), 1)[0] == pytest.approx(slope, rel=0.03)
    for steady in (sent("8psk"), np.zeros(20)):
        assert np.array_equal(tb.Compression(-9)(steady), steady)


@settings(deadline=None, derandomize=True, max_examples=40)
@given(
    st.sampled_from(["16qam", "16apsk", "32apsk", "256qam"]),
    st.floats(-60, -6),
    st.floats(-math.pi / 2, math.pi / 2),
    st.floats(1e-6, 1e6),
)
def test_compression_reaches_its_level_at_any_scale(name, level_db, am_pm, scale):
    s = scale * sent(name, 500).astype(complex)
    x = tb.Compression(level_db, am_pm)(s)
    assert dbc(x, s) == pytest.approx(level_db, abs=1e-3)
    assert np.vdot(s, x) / np.vdot(s, s) == pytest.approx(1)


def test_a_tone_and_another_carrier_lie_at_their_frequency():
    tone, other = (kind(-20, 0.01)(np.zeros(1000), seed=1) for kind in (tb.Tone, tb.Interferer))
    assert abs(np.fft.fft(tone)[10]) == pytest.approx(100)
    assert abs(np.fft.fft(other)).max() < 15
    assert abs(np.fft.fft((10 * other) ** 4)[40]) == pytest.approx(1000)


def test_a_slow_fade_scatters_its_level_within_its_cycles():
    gain = tb.SlowFade(-12, cycles=3)(np.ones((1000, 64)), seed=1)
    assert dbc(gain, np.ones(gain.shape)) == pytest.approx(-12, abs=0.3)
    # Clarke's spectrum has a mean square frequency of half the square of its edge.
    speed = np.mean(abs(np.diff(gain)) ** 2) / gain.var()
    assert speed == pytest.approx((2 * np.pi * 3 / 64) ** 2 / 2, rel=0.07)


@pytest.mark.parametrize("rolloff", [0.2, 0.35, 1])
@pytest.mark.parametrize(("up", "down"), [(4, 1), (5, 2), (22, 7)])
def test_the_pulse_is_gnu_radios_root_raised_cosine(up, down, rolloff):
    x = tb.PulseShaping(up / down, rolloff, delay=14)(signal.unit_impulse(301))
    taps = np.array(firdes.root_raised_cosine(1, up, 1, rolloff - 1e-4, 400 * up + 1))
    expected = (taps * math.sqrt(up / np.sum(taps**2)))[186 * up :: down]
    assert len(x) == round(301 * up / down)
    assert x[:200] == pytest.approx(expected[:200], abs=2e-3)


def test_a_matched_filter_finds_a_waveforms_symbols_at_its_snr():
    x = tb.waveform("qpsk", 12, 20_000, 16, offset=0.25, seed=1)
    assert np.mean(abs(x) ** 2) == pytest.approx(1 + 16 * 10**-1.2, rel=0.01)
    x = x * np.exp(-2j * np.pi * 0.25 / 16 * np.arange(len(x)))
    x = signal.fftconvolve(x, firdes.root_raised_cosine(1, 16, 1, 0.35, 321), "valid")
    best = max(tb.estimators("snr")["m2m4"].function(x.reshape(-1, 16).T, "qpsk"))
    assert best == pytest.approx(12, abs=0.25)


def test_symbols_have_their_snr_and_offset():
    x = tb.symbols("bpsk", 10, (2, N), offset=0.01, seed=1)
    assert np.mean(abs(x) ** 2, axis=1) == pytest.approx(1.1, abs=0.01)
    assert abs(np.fft.fft(x**2)[:, N // 50]) / N == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("name", ERRORS)
def test_the_truth_adds_an_impairment_to_the_noise(name):
    link = tb.ImpairedLink("64qam", 18, N, "any", "any", 1e-7, 0.01, **{f"{name}_db": -15})
    truth = link.draw(np.random.default_rng(1), 2).truth
    # These two take their power from the signal, and the receiver's image holds noise too.
    loss = summed(0, -15) if name in ("all_pass", "jitter", "rx_iq") else 0
    assert truth == pytest.approx(-summed(-18 + loss, -15), abs=0.1)


def test_the_truth_sets_aside_fades_dc_and_impulses():
    link = tb.ImpairedLink("qpsk", 30, 2000, fade_db=-9, channel=tb.Tone(-10, 0))
    drawn = link.draw(np.random.default_rng(1), 10)
    assert drawn.truth == pytest.approx(30 + 10 * np.log10(drawn.samples[0].var(axis=1)), abs=0.3)
    hit = dataclasses.replace(link, impulse_rate=0.01).draw(np.random.default_rng(1), 10)
    assert np.array_equal(hit.truth, drawn.truth)
    assert np.mean(hit.samples[0] != drawn.samples[0]) == pytest.approx(0.01, rel=0.25)


def test_the_transmitters_image_turns_with_the_carrier_and_the_receivers_against_it():
    for end, lines in (("tx", [20]), ("rx", [0, 20, 980])):
        link = tb.ImpairedLink("bpsk", 100, 1000, 0.01, **{f"{end}_iq_db": -10})
        x = link.draw(np.random.default_rng(1), 1).samples[0][0]
        assert np.flatnonzero(abs(np.fft.fft(x**2)) > 1).tolist() == lines


@pytest.mark.parametrize("name", ["bpsk", "qpsk", "8psk", "16qam", "32apsk", "64qam", "256qam"])
def test_a_few_percent_of_symbols_are_wrong_at_the_working_snr(name):
    s, points = sent(name, 10_000), renyi.constellation(name)
    x = tb.AWGN(tb.working_snr_db(name))(s, seed=1)
    assert 0.012 < np.mean(points[abs(x[:, None] - points).argmin(axis=1)] != s) < 0.065


def test_bpsk_works_where_its_error_rate_says():
    assert stats.norm.sf((2 * 10 ** (tb.working_snr_db("bpsk") / 10)) ** 0.5) == pytest.approx(
        0.015
    )


def test_random_links_span_their_ranges_and_say_what_they_hold():
    rng, scenario = np.random.default_rng(1), tb.RandomLinks("16qam")
    links = [scenario.link(rng) for _ in range(400)]
    assert {len(link.levels) for link in links} == {1, 2}
    assert {name for link in links for name in link.levels} == set(tb.IMPAIRMENTS)
    assert np.mean([link.offset == 0 for link in links]) == pytest.approx(0.5, abs=0.08)
    levels = [level for link in links for level in link.levels.values()]
    margins = [link.snr_db - tb.working_snr_db("16qam") for link in links]
    for values, (low, high) in ((levels, (-28, -9)), (margins, (0, 15))):
        assert low <= min(values) and max(values) <= high
        assert stats.kstest(values, "uniform", (low, high - low)).pvalue > 1e-3


def test_each_window_of_random_links_is_that_of_the_link_drawn_for_it():
    scenario, rng = tb.RandomLinks("64qam", 200), np.random.default_rng(1)
    drawn = scenario.draw(np.random.default_rng(1), 30)
    for x, truth in zip(drawn.samples[0], drawn.truth, strict=True):
        alone = scenario.link(rng).draw(rng, 1)
        assert np.array_equal(alone.samples[0][0], x) and alone.truth == truth


def test_a_sweep_of_a_link_takes_an_impairments_level():
    for link in (tb.Link, tb.Link("16qam")):
        grid = {"snr_db": 20, "echo_db": [None, -20]}
        results = tb.sweep(link, grid, "m2m4", trials=20, workers=1)
        assert results["truth"] == pytest.approx([20, 17], abs=0.15)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: tb.Echo(math.nan), "level of Echo"),
        (lambda: tb.Echo(-10, 1.5), "delay must be an integer"),
        (lambda: tb.Echo(-10, 20)(np.ones(20)), "needs more samples"),
        (lambda: tb.Tone(-10, "high"), "frequency"),
        (lambda: tb.Compression(-10, 2), "am_pm"),
        (lambda: tb.Compression(30, 0)(sent(shape=100)), "can't distort"),
        (lambda: tb.Compression(-10)([1, math.inf]), "finite"),
        (lambda: tb.Interferer(-10, constellation="17qam"), "17qam"),
        (lambda: tb.SlowFade(-10, 30)(np.ones(20)), "cycles"),
        (lambda: tb.PulseShaping(0.5), "samples_per_symbol"),
        (lambda: tb.PulseShaping(1e9)(np.ones(20)), "number of shaped samples"),
        (lambda: tb.ImpairedLink(tone_db="loud"), "level of Tone"),
        (lambda: tb.RandomLinks(impairment="rain"), "one of echo"),
    ],
)
def test_bad_impairments_are_refused_by_cause(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()
