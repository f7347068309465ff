"""The estimator against its bound. Seeds are fixed; bench/accuracy.py draws fresh ones."""

import numpy as np
import pytest

import renyi
from signals import SIX, noise, symbols, with_impulses
from snr_oracle import bound_db

SNRS = np.array([0, 5, 10, 15, 20, 30, 40])


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def grid(n, trials, offset, **options):
    """MSE over the bound, and the intervals' coverage, by constellation and SNR."""
    rng, ratio, coverage, refused = np.random.default_rng(n), *np.zeros((3, len(SIX), len(SNRS)))
    for i, j in np.ndindex(ratio.shape):
        name, snr_db = SIX[i], SNRS[j]
        result = renyi.snr(symbols(rng, name, snr_db, (trials, n), offset=offset), name, **options)
        low, high = result.confidence_interval()
        read = result.status != "mismatch"
        refused[i, j] = 1 - read.mean()
        ratio[i, j] = (rms(result.snr_db[read] - snr_db) / bound_db(name, snr_db, n)) ** 2
        coverage[i, j] = np.mean((low < snr_db) & (snr_db < high))
    assert refused.mean() <= 0.002
    assert 0.93 <= coverage.mean() <= 0.97
    assert coverage.min() >= 0.85
    return ratio, np.exp(np.log(ratio).mean())


def test_the_oracle_gives_the_known_bound():
    # With known symbols the variance of ln SNR is (1 + 2 / SNR) / n, which the blind bound nears.
    assert bound_db("16qam", 30, 500) == pytest.approx(4.343 * np.sqrt(1.002 / 500), rel=1e-3)


def test_the_entropy_estimate_alone_is_near_the_bound():
    ratio, mean = grid(500, 400, 0, carrier_locked=True, refine=False)
    assert mean <= 1.55
    assert ratio[:, SNRS >= 20].max() <= 2.5


def test_short_windows_are_near_the_bound_at_any_offset():
    assert grid(500, 300, None)[1] <= 1.35


def test_the_default_window_is_at_the_bound_at_any_offset():
    ratio, mean = grid(4096, 150, None)
    assert mean <= 1.15
    assert ratio[:, SNRS >= 5].max() <= 1.6


@pytest.mark.parametrize("name", ["qpsk", "64qam"])
def test_a_long_window_keeps_to_the_bound(name):
    result = renyi.snr(symbols(np.random.default_rng(1), name, 18, (4, 200_000), offset=None), name)
    assert np.all(abs(result.snr_db - 18) < 4 * bound_db(name, 18, 200_000))
    assert result.ok.all()


@pytest.mark.parametrize("refine", [True, False])
@pytest.mark.parametrize("motion", [{"walk": 0.01}, {"drift": 1e-6}])
@pytest.mark.parametrize("name", SIX[:4])
def test_phase_noise_and_drift_are_not_read_as_noise(name, motion, refine):
    x = symbols(np.random.default_rng(2), name, 20, (12, 4096), offset=None, **motion)
    assert abs(renyi.snr(x, name, refine=refine).snr_db.mean() - 20) < 0.3


@pytest.mark.parametrize("trouble", [0.003, 0.01, "impulses"])
@pytest.mark.parametrize(("name", "snr_db"), [("16qam", 10), ("32apsk", 14), ("64qam", 16)])
def test_refining_does_no_harm(name, snr_db, trouble):
    rng, impulsive = np.random.default_rng(3), trouble == "impulses"
    x = symbols(rng, name, snr_db, (30, 4096), offset=None, walk=0 if impulsive else trouble)
    x = with_impulses(rng, x, level_db=15) if impulsive else x
    refined, plain = (rms(renyi.snr(x, name, refine=r).snr_db - snr_db) for r in (True, False))
    assert refined <= 1.15 * plain


def ring(count, radius=1):
    return radius * np.exp(2j * np.pi * np.arange(count) / count)


@pytest.mark.parametrize(
    ("points", "shaping", "symmetry"),
    [
        (np.arange(2), 0, 1),
        (np.arange(-3, 4, 2), 0, 2),
        (np.r_[0, ring(7)], 0, 7),
        (np.r_[ring(5), ring(11, 2.3)], 0, 1),
        (noise(np.random.default_rng(4), 16), 0, 1),
        (renyi.constellation("16qam")[1:], 0, 1),
        (renyi.constellation("32apsk") * np.exp(0.3j), 0, 4),
        (renyi.constellation("64qam"), 1.5, 4),
        (renyi.constellation("1024qam"), 0, 4),
    ],
)
def test_any_list_of_points_is_read_with_an_offset(points, shaping, symmetry):
    p = np.exp(-shaping * abs(points) ** 2)
    x = symbols(np.random.default_rng(5), points, 36, (8, 3000), offset=0.31, p=p / p.sum())
    result = renyi.snr(x, 7 * points, probabilities=p)
    assert rms(result.snr_db - 36) < 0.3
    np.testing.assert_allclose(result.frequency_ambiguity, 1 / symmetry)
    turns = (result.frequency_offset - 0.31) * symmetry
    np.testing.assert_allclose(turns, turns.round(), atol=1e-4)


@pytest.mark.parametrize(
    ("name", "snr_db"),
    {
        "bpsk": 2,
        "qpsk": 5,
        "8psk": 10,
        "16apsk": 13,
        "16qam": 14,
        "32apsk": 17,
        "64qam": 20,
        "256qam": 27,
        "16apsk-2/3": 22,
    }.items(),
)
def test_auto_names_the_constellation(name, snr_db):
    result = renyi.snr(
        symbols(np.random.default_rng(6), name, snr_db, (34, 4096), offset=None), "auto"
    )
    assert np.mean(result.constellation == name) >= 0.97
    assert abs(result.snr_db.mean() - snr_db) < 0.1


@pytest.mark.parametrize("snr_db", [10, 40])
@pytest.mark.parametrize("points", [[0, 1], [1, 1j], [1, 2, 3, 4], np.exp([1.1j, -1.1j])])
def test_points_with_a_mean_are_not_taken_for_a_dc_offset(points, snr_db):
    result = renyi.snr(
        symbols(np.random.default_rng(1), np.array(points), snr_db, (8, 4096)), points
    )
    assert result.ok.all()
    assert np.all(abs(result.snr_db - snr_db) < 4 * result.std_db)


def test_the_interval_spans_candidates_that_the_data_cannot_tell_apart():
    x = symbols(np.random.default_rng(7), "64qam", 3, (20, 4096), offset=None)
    low, high = renyi.snr(x, ["16qam", "64qam"]).confidence_interval()
    for name in ("16qam", "64qam"):
        alone = renyi.snr(x, name).snr_db
        assert np.mean((low < alone) & (alone < high)) >= 0.9


@pytest.mark.parametrize(("name", "snr_db"), [("qpsk", 10), ("16qam", 18)])
def test_bursts_are_near_the_bound(name, snr_db):
    x = symbols(np.random.default_rng(8), name, snr_db, (300, 256), offset=None)
    assert rms(renyi.snr(x, name).snr_db - snr_db) < 1.5 * bound_db(name, snr_db, 256)


def test_the_fastest_setting_beats_m2m4():
    x = symbols(np.random.default_rng(9), "qpsk", 20, (100, 8192))
    m2, m4 = (np.mean(abs(x.astype(complex)) ** k, axis=-1) for k in (2, 4))
    signal = np.sqrt(2 * m2**2 - m4)
    ours = renyi.snr(x, "qpsk", lags=4, carrier_locked=True).snr_db
    assert rms(ours - 20) < rms(10 * np.log10(signal / (m2 - signal)) - 20)
