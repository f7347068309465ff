"""The array call: statuses, what must not change a result, and bad input."""

import dataclasses
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import renyi
from signals import SIX, noise, symbols, with_impulses

ROWS = (40, 4096)
either_path = pytest.mark.parametrize(("locked", "offset"), [(True, 0), (False, None)])


def raised_cosine(x, sps):
    t = np.arange(-8 * sps, 8 * sps + 1) / sps + 1e-9
    pulse = np.sinc(t) * np.cos(0.35 * np.pi * t) / (1 - (0.7 * t) ** 2)
    return np.convolve(np.kron(x, np.eye(sps)[0]), pulse, "same")


@either_path
def test_each_status_is_given_where_it_belongs(locked, offset):
    rng = np.random.default_rng(1)
    clean = symbols(rng, "16qam", 20, ROWS, offset=offset)
    oversampled = raised_cosine(symbols(rng, "qpsk", 99, 40960), 4).reshape(ROWS)
    for x, name, status in [
        (clean, "16qam", "ok"),
        (symbols(rng, "64qam", 2, ROWS, offset=offset), "64qam", "ok"),
        (noise(rng, (300, 4096)), "qpsk", "no_signal"),
        (noise(rng, (100, 4096)), "auto", "no_signal"),
        (np.zeros(ROWS, complex), "qpsk", "no_signal"),
        (np.full(ROWS, 3 + 1j), "qpsk", "no_signal"),
        (symbols(rng, "32apsk", 300, ROWS, offset=offset), "32apsk", "above_range"),
        (clean, "qpsk", "mismatch"),
        (symbols(rng, "8psk", 15, ROWS, offset=offset), "qpsk", "mismatch"),
        (oversampled + noise(rng, ROWS, 0.01), "qpsk", "mismatch"),
        (oversampled + noise(rng, ROWS, 0.5), "qpsk", "mismatch"),
        (symbols(rng, np.ones(1), 20, ROWS, offset=0.02), "qpsk", "mismatch"),
        (symbols(rng, np.ones(1), 3, ROWS, offset=0.23), "16qam", "mismatch"),
        (symbols(rng, "qpsk", 15, ROWS, offset=offset), "16qam", "mismatch"),
        (np.round(8 * symbols(rng, "16qam", 10, ROWS)), "16qam", "ok"),
    ]:
        result = renyi.snr(x, name, carrier_locked=locked)
        assert np.mean(result.status == status) >= 0.97, (name, status)
        refused = result.status == "mismatch"
        in_range = (result.snr_db >= -10) & (result.snr_db <= 50) & (result.std_db > 0)
        assert np.all(np.where(refused, np.isnan(result.snr_db), in_range))
        assert np.all((result.cause == "") == np.isin(result.status, ["ok", "above_range"]))


@pytest.mark.parametrize(("name", "snr_db"), [("bpsk", 8), ("16apsk", 20)])
def test_a_turning_carrier_is_a_mismatch_when_called_locked(name, snr_db):
    x = symbols(np.random.default_rng(2), name, snr_db, 4096, offset=0.03)
    assert renyi.snr(x, name, carrier_locked=True).status == "mismatch"


@pytest.mark.parametrize("offset", [0, 0.1])
def test_unscrambled_text_on_qam_is_read_once_the_points_are_clear(offset):
    rng = np.random.default_rng(1)
    text = np.fromfile(Path(__file__).parents[1] / "LICENSE", np.uint8, 5 * 2048)[:, None]
    sent = renyi.constellation("16qam")[(text >> [4, 0]).reshape(5, -1) & 15]
    result = renyi.snr(
        sent * np.exp(2j * np.pi * offset * np.arange(4096)) + noise(rng, sent.shape, 0.01), "16qam"
    )
    assert result.ok.all()
    assert result.snr_db == pytest.approx(20 + 10 * np.log10(np.mean(abs(sent) ** 2, 1)), abs=0.3)


@pytest.mark.parametrize("n", [0, 1, 31])
def test_too_few_samples_are_invalid(n):
    result = renyi.snr(np.ones(n, complex), "qpsk")
    assert result.status == "invalid"
    assert np.isnan(result.snr_db)


@either_path
@pytest.mark.parametrize("snr_db", [10, 30])
def test_ordinary_flaws_leave_the_reading_right(locked, offset, snr_db):
    rng, shape = np.random.default_rng(3), (10, 4096)
    clean = symbols(rng, "qpsk", snr_db, shape, offset=offset)
    for x, name in [
        (symbols(rng, "bpsk", snr_db, shape, offset=offset, p=[0.7, 0.3]), "bpsk"),
        (clean + 0.02, "qpsk"),
        (clean + 0.5j, "qpsk"),
        (clean + 300, "qpsk"),
        (
            (symbols(rng, "qpsk", snr_db, shape) + 0.2)
            * np.exp(2j * (not locked) * np.arange(4096)),
            "qpsk",
        ),
        (with_impulses(rng, clean, level_db=10), "qpsk"),
        (with_impulses(rng, clean, level_db=600), "qpsk"),
    ]:
        result = renyi.snr(x, name, carrier_locked=locked)
        assert result.ok.all()
        assert abs(result.snr_db.mean() - snr_db) < 0.1


@given(st.sampled_from(SIX), st.floats(-30, 30), st.floats(0, 6.3), st.integers(0, 99))
def test_gain_and_phase_do_not_change_a_result(name, log_gain, phase, seed):
    x = symbols(np.random.default_rng(seed), name, 22, 1000, offset=None).astype(complex)
    plain, scaled = renyi.snr(x, name), renyi.snr(x * 10**log_gain * np.exp(1j * phase), name)
    assert scaled.snr_db == pytest.approx(plain.snr_db, abs=1e-3)
    assert scaled.noise_power == pytest.approx(plain.noise_power * 100**log_gain, rel=1e-3)
    assert (plain.signal_power, plain.noise_power) == pytest.approx((1, 10**-2.2), rel=0.15)


@given(st.lists(st.integers(0, 3), max_size=3), st.integers(32, 5000), st.integers(1, 3))
def test_batch_shape_layout_and_workers_do_not_change_a_result(batch, n, workers):
    rng = np.random.default_rng(n)
    x = symbols(rng, "16qam", 18, (*batch, n), offset=None)
    x *= rng.uniform(size=(*batch, 1)) > 0.2  # silent rows between the others
    layout = np.ascontiguousarray(np.moveaxis(x, -1, 0), np.clongdouble)
    together = renyi.snr(layout, "16qam", axis=0, workers=workers)
    assert np.shape(together.status) == tuple(batch)
    for index in np.ndindex(*batch):
        for field, alone in dataclasses.asdict(renyi.snr(x[index], "16qam")).items():
            np.testing.assert_equal(np.asarray(getattr(together, field))[index], alone)


def test_every_target_gives_the_same_reading(simd_target):
    for name in ("qpsk", "32apsk", "256qam"):
        x = symbols(np.random.default_rng(4), name, 24, 2001, offset=0.11)
        found = [renyi.snr(x, name, refine=refine).snr_db for refine in (True, False)]
        renyi._core.force_simd_target("")
        best = [renyi.snr(x, name, refine=refine).snr_db for refine in (True, False)]
        renyi._core.force_simd_target(simd_target)
        assert found == pytest.approx(best, abs=0.01)
        assert found[0] == pytest.approx(24, abs=0.6)


def test_the_result_says_how_it_was_made():
    rng = np.random.default_rng(5)
    still, turning = (symbols(rng, "16qam", 14, 4096, offset=f) for f in (0, 0.001))
    assert renyi.snr(still, "16qam").standing_still
    assert not renyi.snr(turning, "16qam").standing_still
    assert renyi.snr(turning, "16qam").refined
    assert not renyi.snr(turning, "16qam", refine=False).refined
    assert renyi.snr(turning, "16qam", lags=10).lags == 10


@pytest.mark.parametrize("name", ["16QAM", "16-qam", " QAM16 ", "16_Qam"])
def test_names_are_read_however_they_are_spelled(name):
    levels = np.array([-3, -1, 1, 3]) / np.sqrt(10)
    np.testing.assert_allclose(renyi.constellation(name), (levels[:, None] + 1j * levels).ravel())


@pytest.mark.parametrize(
    ("name", "ratios"), [("16apsk", [2.85]), ("32apsk", [2.84, 5.27]), ("16APSK-2/3", [3.15])]
)
def test_apsk_has_the_standard_rings(name, ratios):
    radii = np.unique(abs(renyi.constellation(name)).round(9))
    np.testing.assert_allclose(radii[1:] / radii[0], ratios, rtol=1e-6)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"constellation": "17qam"}, "unknown constellation '17qam'"),
        ({"constellation": "GMSK"}, "no fixed points"),
        ({"constellation": "oqpsk"}, "waveform_snr"),
        ({"constellation": []}, "empty"),
        ({"constellation": [0, 0]}, "all zero"),
        ({"constellation": [1, 1]}, "two distinct"),
        ({"constellation": [1, np.nan]}, "non-finite"),
        ({"constellation": np.arange(5000)}, "at most 4096"),
        ({"constellation": None}, "constellation must be"),
        ({"probabilities": [1, 2]}, "2 probabilities for 4 points"),
        ({"probabilities": [1, 1, 1, -1]}, "negative"),
        ({"constellation": "auto", "probabilities": [1]}, "one constellation"),
        ({"lags": -1}, "lags"),
        ({"lags": 10**9}, "lags"),
        ({"workers": 0}, "workers"),
        ({"nan_policy": "omit"}, "nan_policy"),
        ({"x": np.ones(99)}, "complex"),
        ({"x": np.r_[np.ones(70, complex), np.inf]}, "non-finite sample at index 70"),
        ({"x": np.broadcast_to(1j, 2**24 + 1)}, "at most 16777216"),
    ],
)
def test_bad_input_names_its_cause(arguments, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        renyi.snr(**{"x": np.ones(99, complex), "constellation": "qpsk"} | arguments)


def test_a_nan_spoils_only_its_row_on_request():
    x = symbols(np.random.default_rng(6), "qpsk", 15, (3, 500))
    x[1, 499] = np.nan
    assert list(renyi.snr(x, "qpsk", nan_policy="propagate").status) == ["ok", "invalid", "ok"]


def test_the_entropy_estimate_is_refused_where_it_would_miss_compression():
    rng = np.random.default_rng(5)
    sent = rng.choice(renyi.constellation("16apsk"), (10, 4096))
    bent = sent / (1 + abs(sent) ** 4) ** 0.25
    x = bent / bent.std() + noise(rng, sent.shape, 1e-3)
    assert np.all(renyi.snr(x, "16apsk", refine=False).status == "mismatch")


def test_a_time_of_less_noise_is_no_gap():
    rng = np.random.default_rng(6)
    levels = np.where(np.arange(4096) < 2500, 10**-0.75, 10**-0.15)
    x = rng.choice(renyi.constellation("qpsk"), ROWS) + levels * noise(rng, ROWS)
    result = renyi.snr(x, "qpsk")
    assert not any("gaps" in named for named in result.impairments)
    assert np.all(abs(result.snr_db[result.ok] + 10 * np.log10(np.mean(levels**2))) < 1)


@pytest.mark.parametrize("name", ["qpsk", "32apsk", "auto"])
def test_oversampling_and_a_weak_tone_are_each_given_their_own_cause(name):
    rng = np.random.default_rng(7)
    shaped = raised_cosine(symbols(rng, "qpsk", 99, 10240), 4).reshape(10, 4096)
    tone = np.exp(0.4j * np.arange(4096)) + noise(rng, (10, 4096), 1.5)
    for x, words in [(shaped + noise(rng, shaped.shape, 0.03), "per symbol"), (tone, "bare")]:
        assert all(words in cause for cause in renyi.snr(x, name).cause)


def test_a_short_burst_of_dense_qam_is_not_locked_a_place_off():
    result = renyi.snr(symbols(np.random.default_rng(8), "256qam", 31, (200, 128)), "256qam")
    assert np.mean(abs(result.snr_db - 31) > 1 + 3 * result.std_db) <= 0.015
