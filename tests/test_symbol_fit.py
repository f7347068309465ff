"""`fit_symbols`: the parts behind a reading, against channels that are known."""

import dataclasses

import numpy as np
import pytest

import renyi
from renyi import _core, testbed
from renyi._snr.fit import fit_known
from signals import SIX, noise, symbols

N = 4096
T = np.arange(N)
TRACKS = ("symbols", "residuals", "gain", "dc")


def power(x):
    return np.mean(abs(x) ** 2)


def impaired(name, seed):
    return testbed.RandomLinks(name).draw(np.random.default_rng(seed), 5).samples[0]


def assert_same_result(x, told, **options):
    np.testing.assert_equal(
        dataclasses.asdict(renyi.fit_symbols(x, told, **options).result),
        dataclasses.asdict(renyi.snr(x, told, **options)),
    )


@pytest.mark.parametrize("name", SIX)
def test_the_result_is_that_of_snr(name):
    for x in impaired(name, 1):
        for told in (name, "auto", "bpsk"):
            assert_same_result(x, told)


def test_the_options_mean_what_they_do_for_snr():
    rng, p = np.random.default_rng(2), [0.4, 0.3, 0.2, 0.1]
    assert_same_result(symbols(rng, "qpsk", 6, N, p=p), "qpsk", probabilities=p)
    assert_same_result(symbols(rng, "qpsk", 6, N, offset=0.01), "qpsk", carrier_locked=True)


@pytest.mark.parametrize("scale", [1, 1e-60, 1e60])
@pytest.mark.parametrize("name", SIX)
def test_the_samples_are_rebuilt_from_the_parts(name, scale):
    for x in impaired(name, 3).astype(complex) + (0.2 - 0.1j):
        fit = renyi.fit_symbols(x * scale, name)
        kept = np.isfinite(fit.symbols)
        assert np.mean(~kept) <= fit.result.rejected_fraction + 1e-6
        rebuilt = (fit.gain * fit.symbols + fit.dc) / scale
        np.testing.assert_allclose(rebuilt[kept], x[kept], rtol=0, atol=1e-5)


STEADY = np.full(N, 3 * np.exp(0.7j))
CHANNELS = {
    "still": STEADY,
    "offset": STEADY * np.exp(2j * np.pi * 0.03 * T),
    "drift": STEADY * np.exp(2j * np.pi * (0.03 * T + 1e-7 * T**2)),
    "wander": STEADY * np.exp(0.5j * np.sin(4 * np.pi * T / N)),
    "fade": STEADY * np.exp(2j * np.pi * 0.03 * T) * (1 + 0.3 * np.sin(3 * np.pi * T / N)),
}


@pytest.mark.parametrize("channel", CHANNELS)
@pytest.mark.parametrize("name", ["qpsk", "16qam"])
def test_the_tracks_and_residuals_are_those_of_a_known_channel(name, channel):
    rng, gain, dc = np.random.default_rng(4), CHANNELS[channel], 0.5 - 0.3j
    sent, added = rng.choice(renyi.constellation(name), N), noise(rng, N, 0.03)
    fit = renyi.fit_symbols(gain * sent + dc + added, name)
    # No blind receiver can tell the points from themselves a quarter turn on.
    turn = 1j ** np.round(np.angle(np.vdot(gain, fit.gain)) / (np.pi / 2))
    # An error of a tenth of the noise's power would move the reading by 0.4 dB.
    assert power(fit.gain - turn * gain) < power(added) / 10
    assert power(fit.dc - dc) < power(added) / 100
    # A sample that lies far from every point stands for none of them.
    near = abs(added) ** 2 < 10 * power(added)
    assert power((fit.residuals * fit.gain - added)[near]) < power(added) / 10
    decided = fit.symbols - fit.residuals
    np.testing.assert_allclose(decided[near], sent[near] / turn, rtol=0, atol=0.01)


@pytest.mark.parametrize(
    ("parameter", "term"),
    [
        ("echo_db", "isi"),
        ("all_pass_db", "isi"),
        ("tx_iq_db", "iq_imbalance"),
        ("rx_iq_db", "iq_imbalance"),
        ("compression_db", "compression"),
        ("jitter_db", "phase_noise"),
        ("tone_db", "tones"),
        ("interferer_db", "interference"),
    ],
)
def test_a_term_has_its_impairments_level_and_leaves_the_thermal_noise(parameter, term):
    link = testbed.ImpairedLink("16qam", 26, N, 0.03, "any", **{parameter: -20})
    fit = renyi.fit_symbols(link.draw(np.random.default_rng(5), 1).samples[0][0], "16qam")
    assert dict(fit.terms) == {term: pytest.approx(-20, abs=0.5)}
    assert fit.thermal_snr_db == pytest.approx(26, abs=0.5)


def test_a_clean_link_has_no_terms():
    fit = renyi.fit_symbols(symbols(np.random.default_rng(6), "16qam", 20, N), "16qam")
    assert not fit.terms
    assert fit.thermal_snr_db == pytest.approx(fit.result.snr_db, abs=0.01)


def test_what_is_set_aside_has_no_symbol():
    x = symbols(np.random.default_rng(7), "qpsk", 20, N)
    x[1000:1400], x[3000] = 0, 100
    fit = renyi.fit_symbols(x, "qpsk")
    for track in (fit.symbols, fit.residuals):
        assert np.isnan(track[[*range(1000, 1400), 3000]]).all()
        assert np.isnan(track).mean() == pytest.approx(fit.result.rejected_fraction)


def test_without_a_carrier_there_are_symbols_but_no_residuals():
    fit = renyi.fit_symbols(symbols(np.random.default_rng(8), "8psk", 0, N), "8psk")
    assert np.isfinite(fit.symbols).all()
    assert np.isnan(fit.residuals).all()


@pytest.mark.parametrize(("x", "status"), [(np.zeros(N), "no_signal"), (np.arange(3), "invalid")])
def test_a_window_that_cannot_be_fitted_has_blank_parts(x, status):
    fit = renyi.fit_symbols(x + 0j, "qpsk")
    assert fit.result.status == status
    for name in TRACKS:
        np.testing.assert_array_equal(np.isnan(getattr(fit, name)), np.ones(len(x), bool))
    assert not fit.terms
    assert set(fit.checks.values()) == {(1, 0, False)}


@pytest.mark.parametrize("scale", [1, 1e60])
def test_a_fit_cannot_be_changed(scale):
    x = symbols(np.random.default_rng(9), "qpsk", 20, N)
    x = x if scale == 1 else x.astype(complex) * scale
    before, fit = x.copy(), renyi.fit_symbols(x, "qpsk")
    np.testing.assert_array_equal(x, before)
    for field in dataclasses.fields(fit):
        with pytest.raises(dataclasses.FrozenInstanceError):
            setattr(fit, field.name, None)
    for name in TRACKS:
        assert not np.shares_memory(getattr(fit, name), x)
        with pytest.raises(ValueError, match="read-only"):
            getattr(fit, name)[0] = 0
    for mapping in (fit.terms, fit.checks):
        with pytest.raises(TypeError):
            mapping["tone"] = 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"x": np.ones(64)}, "must be complex"),
        ({"x": np.ones((2, 64), complex)}, "one window"),
        ({"x": np.r_[np.ones(63, complex), np.nan]}, "NaN|finite"),
        ({"x": np.r_[np.ones(63, complex), np.inf]}, "finite"),
        ({"x": np.broadcast_to(1j, _core.max_window + 1)}, "at most"),
        ({"constellation": "17qam"}, "17qam"),
        ({"probabilities": [0.5, 0.5]}, "probabilit"),
    ],
)
def test_bad_input_names_its_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        renyi.fit_symbols(**{"x": np.ones(64, complex), "constellation": "qpsk", **arguments})


def test_known_symbols_give_the_carrier_without_ambiguity():
    rng = np.random.default_rng(40)
    sent = rng.choice(renyi.constellation("64qam"), 2000).astype(np.complex64)
    carrier = 3 * np.exp(1j * (2.5 + 2 * np.arange(2000)))
    x = carrier * (sent + rng.normal(0, 0.2, (2000, 2)) @ [1, 1j])
    fit = fit_known(x.astype(np.complex64), sent)
    np.testing.assert_allclose(fit.gain, carrier, rtol=0.05)
    assert np.mean(abs(fit.residuals) ** 2) == pytest.approx(0.08, rel=0.1)
