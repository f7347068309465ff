import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import coherence_oracle as oracle
import renyi
from coherence_scenes import (
    correlated,
    gaussian,
    impulses,
    one_channel,
    oversampled,
    quantised,
    received,
)

METHODS = ["weighted", "entropy", "sample"]


@pytest.fixture
def rng():
    return np.random.default_rng(4)


def impulsive(rng, shape, msc):
    return received(correlated(rng, shape, msc) + impulses(rng, shape))


def wide(x):
    return x.astype(np.result_type(x, float))


@pytest.mark.parametrize("part", [np.asarray, np.real])
@pytest.mark.parametrize(("channels", "n"), [(1, 45), (2, 1001), (5, 2500)])
def test_weighted_covariance_is_that_of_the_samples_without_impulses(
    simd_target, rng, part, channels, n
):
    shape = 20, channels, n
    clean = correlated(rng, shape, 0.6)
    hits = impulses(rng, shape, level_db=60)
    got = renyi.covariance(part(received(clean + hits)))
    for matrix, x, hit in zip(got, part(received(clean)), hits.any(axis=1), strict=True):
        expected = np.atleast_2d(np.cov(x[:, ~hit]))
        scale = np.sqrt(np.outer(expected.diagonal(), expected.diagonal()).real)
        # The estimate also drops about 0.1% of the samples, each worth some 10 / n of the power.
        assert abs((matrix - expected) / scale).max() < 0.015 + 25 / n


@pytest.mark.parametrize("part", [np.asarray, np.real])
def test_entropy_method_matches_the_oracle(simd_target, rng, part):
    x = part(impulsive(rng, (1, 2, 203), 0.8)[0])
    variances, msc = [oracle.entropy_variance(c) for c in wide(x)], oracle.entropy_msc(wide(x))
    np.testing.assert_allclose(renyi.variance(x, method="entropy"), variances, rtol=5e-4)
    assert renyi.coherence(x, method="entropy").msc == pytest.approx(msc, abs=5e-4)
    determinant = renyi.covariance_determinant(x, method="entropy")
    assert determinant == pytest.approx(np.prod(variances) * (1 - msc), rel=3e-3)


def test_sample_method_is_numpys_covariance(simd_target, rng):
    x = impulsive(rng, (1, 3, 777), 0.5)[0]
    expected = np.cov(x, bias=True)
    np.testing.assert_allclose(renyi.covariance(x, method="sample"), expected, rtol=1e-4)
    result = renyi.coherence(x[:2], method="sample")
    msc = abs(expected[0, 1]) ** 2 / (expected[0, 0] * expected[1, 1]).real
    assert result.msc == pytest.approx(msc, rel=1e-4)
    assert result.pvalue == pytest.approx((1 - msc) ** (777 - 2), rel=1e-2)


SIGNALS = {
    "noise": gaussian,
    "tone": lambda r, s: np.exp(2j * np.pi * r.random((s[0], 1, 1)) * np.arange(s[2])),
    "bpsk": lambda r, s: r.choice([-1, 1], s),
}


@pytest.mark.parametrize("signal", SIGNALS)
@pytest.mark.parametrize("msc", [0.5, 0.95])
def test_impulses_bias_neither_msc_nor_variance(rng, signal, msc):
    shape = 100, 2, 1024
    x = correlated(rng, shape, msc, SIGNALS[signal](rng, one_channel(shape)))
    x = received(x + impulses(rng, shape))
    result = renyi.coherence(x)
    assert result.msc.mean() == pytest.approx(msc, abs=0.01)
    assert result.rejected_fraction.mean() == pytest.approx(1 - 0.95**2, abs=0.01)
    np.testing.assert_allclose(10 * np.log10(renyi.variance(x).mean(axis=0)), [0, 40], atol=0.1)


@pytest.mark.parametrize("part", [np.asarray, np.real])
@pytest.mark.parametrize("share", [0.05, 0.25])
@pytest.mark.parametrize("level_db", [8, 12, 20])
def test_near_outliers_add_only_a_part_of_their_power(rng, part, share, level_db):
    noise = part(gaussian(rng, (30, 1024)))
    x = noise + part(impulses(rng, noise.shape, share, level_db))
    # Those within about three deviations cannot be told from the noise, and far ones add nothing.
    most = {8: 0.7, 12: 0.3, 20: 0.03}[level_db]
    assert 0 < renyi.variance(x).mean() - noise.var() < most * (x.var() - noise.var())


def test_many_outliers_of_one_size_are_left_out(rng):
    outliers = rng.choice([-4, 0, 4], (50, 1024), p=[0.1, 0.8, 0.1])
    power = renyi.variance(gaussian(rng, outliers.shape) + outliers)
    assert power.mean() == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("part", [np.asarray, np.real])
@pytest.mark.parametrize("step", [0.33, 0.4, 0.67, 1])
def test_a_quantised_median_does_not_lower_the_variance(rng, part, step):
    x = part(quantised(gaussian(rng, (50, 1024)), step))
    assert renyi.variance(x).mean() == pytest.approx(x.var(), rel=0.02)


def test_clean_two_level_and_sparse_signals_keep_their_variance(rng):
    shape = 100, 1024
    bpsk = rng.choice([-1, 1], shape) + 0.01 * gaussian(rng, shape)
    for x in bpsk, bpsk[:, :128].repeat(8, axis=1), quantised(gaussian(rng, shape), 2.5):
        np.testing.assert_allclose(renyi.variance(x), x.var(axis=1), rtol=0.03)


def test_real_noise_in_a_complex_stream_keeps_its_variance(rng):
    x = rng.normal(size=(200, 1024)) * np.exp(1j)
    assert 10 * np.log10(renyi.variance(x).mean()) == pytest.approx(0, abs=0.1)


def test_sixteen_channels(rng):
    result = renyi.coherence(impulsive(rng, (20, 16, 2048), 0.25))
    assert result.msc.mean() == pytest.approx(0.25, abs=0.01)
    # The correlation matrix has the eigenvalues 1 + 15 / 2, and 1 / 2 fifteen times.
    assert np.mean(1 - result.generalized_coherence) == pytest.approx(8.5 / 2**15, rel=0.3)
    assert abs(np.angle(np.exp(1j * (result.phase - np.arange(16))))).max() < 0.25


def test_groups_count_only_what_they_share(rng):
    groups = [[0, 2], [1, 3]]
    x = correlated(rng, (1000, 2, 512), 0.9).reshape(500, 4, 512)[:, [0, 2, 1, 3]]
    assert renyi.coherence(x).detected.all()
    assert 0.02 < renyi.coherence(x, groups=groups, pfa=0.05).detected.mean() < 0.085
    result = renyi.coherence(x[0] + gaussian(rng, (512,)), groups=groups)
    parts = [np.linalg.det(result.covariance[np.ix_(g, g)]) for g in groups]
    expected = 1 - (np.linalg.det(result.covariance) / np.prod(parts)).real
    assert result.detected
    assert result.generalized_coherence == pytest.approx(expected)


def test_a_repeated_channel_adds_nothing_to_its_group(rng):
    x = correlated(rng, (1, 2, 1024), 0.005)[0]
    alone, repeated = renyi.coherence(x), renyi.coherence(x[[0, 0, 1]], groups=[[0, 1], [2]])
    assert repeated.pvalue == pytest.approx(alone.pvalue, rel=1e-3)
    assert repeated.generalized_coherence == pytest.approx(alone.msc, abs=2e-3)


@pytest.mark.parametrize("n", [1000, 9001])
def test_delays_are_found_and_taken_out(simd_target, rng, n):
    delays = [0, 40, -17]
    x = impulsive(rng, (1, 3, n + 100), 0.5)[0]
    x = np.array([c[50 - d : 50 - d + n] for c, d in zip(x, delays, strict=True)])
    result = renyi.coherence(x, max_delay=40)
    assert result.delay.tolist() == delays
    assert result.detected
    assert result.msc == pytest.approx(0.5, abs=0.06)
    np.testing.assert_allclose(result.phase, [0, 1, 2], atol=0.1)


def test_entropy_method_resists_outliers_that_keep_the_marginals(rng):
    msc, share, shape = 0.8, 0.2, (40, 2, 500)
    x = correlated(rng, shape, msc)
    x[:, 1] *= np.where(rng.random((40, 500)) < share, -1, 1)  # (5.96)
    entropy, sample = (renyi.coherence(x, method=m).msc.mean() for m in ("entropy", "sample"))
    assert sample == pytest.approx(msc * (1 - 2 * share) ** 2, abs=0.03)  # (5.99)
    assert entropy == pytest.approx(1 - (1 - msc) / (1 - 2 * msc * share * (1 - share)), abs=0.04)


def test_entropy_method_holds_its_false_alarm_rate(rng):
    result = renyi.coherence(gaussian(rng, (1000, 2, 203)), method="entropy", pfa=0.05)
    assert 0.03 < result.detected.mean() < 0.075


def test_entropy_method_is_right_with_capped_lags(rng):
    x = correlated(rng, (1, 2, 20_000), 0.8)[0]
    assert renyi.coherence(x, method="entropy").msc == pytest.approx(0.8, abs=0.015)


@pytest.mark.parametrize("method", METHODS)
def test_identical_silent_and_constant_channels(rng, method):
    x = gaussian(rng, (203,))
    same = renyi.coherence(x, -3 * x, method=method)
    assert same.detected
    assert same.msc == pytest.approx(1, abs=0.05 if method == "entropy" else 1e-5)
    assert abs(same.phase[1]) == pytest.approx(np.pi)
    for dead in np.zeros(203, np.complex64), np.full(203, 0.1 - 7j, np.complex64):
        assert renyi.variance(dead, method=method) == 0
        for result in (
            renyi.coherence(x, dead, method=method),
            renyi.coherence(dead, dead, method=method),
        ):
            assert (result.msc, result.generalized_coherence, result.pvalue) == (0, 0, 1)
            assert not result.detected
            assert not result.phase.any()


def test_sixteen_identical_channels(rng):
    result = renyi.coherence(np.tile(oversampled(rng, (1024,)), (16, 1)), max_delay=4)
    assert result.detected
    assert (result.msc, result.generalized_coherence) == pytest.approx((1, 1), abs=1e-5)


@pytest.mark.parametrize("outlier", [1e4, 1e12, 3e38])
def test_the_size_of_an_outlier_does_not_matter(simd_target, rng, outlier):
    x = correlated(rng, (1, 2, 1024), 0.5)[0]
    clean = renyi.coherence(x)
    x[:, ::50] = outlier
    x[0, 7] = -outlier
    result = renyi.coherence(x)
    np.testing.assert_allclose(result.covariance, clean.covariance, atol=0.03)
    assert result.detected


def test_a_repeated_huge_value_does_not_round_the_others_away(rng):
    x = gaussian(rng, (8000,))
    x[::50] = 1e12
    assert renyi.variance(x) == pytest.approx(1, abs=0.05)


@given(st.integers(-70, 70), st.floats(-3, 3), st.floats(0, 1e9), st.sampled_from(METHODS))
def test_gain_phase_and_offset_change_nothing(exponent, phase, offset, method):
    x, y = wide(impulsive(np.random.default_rng(1), (1, 2, 203), 0.5)[0])
    before = renyi.coherence(x, y, method=method)
    after = renyi.coherence(x, (y + offset) * 10.0**exponent * np.exp(1j * phase), method=method)
    assert after.msc == pytest.approx(before.msc, abs=1e-4)
    assert np.log(after.pvalue) == pytest.approx(np.log(before.pvalue), rel=1e-3)
    assert after.covariance[1, 1] / 100.0**exponent == pytest.approx(
        before.covariance[1, 1], rel=1e-3
    )
    assert np.exp(1j * after.phase[1]) == pytest.approx(
        np.exp(1j * (before.phase[1] + phase)), abs=1e-3
    )


def test_batches_axes_strides_and_workers_change_nothing(rng):
    x = impulsive(rng, (6, 2, 300), 0.1)
    single = [renyi.coherence(row, max_delay=3).pvalue for row in x]
    for result in (
        renyi.coherence(x.reshape(2, 3, 2, 300), max_delay=3, workers=2),
        renyi.coherence(x[:, 0].T, x[:, 1].T, max_delay=3, axis=0),
        renyi.coherence(x.repeat(2, axis=-1)[..., ::2], max_delay=3),
    ):
        assert result.pvalue.ravel().tolist() == single
    assert renyi.coherence(x[0, 0], x[:, 1]).msc[0] == renyi.coherence(x[0]).msc
    assert renyi.coherence(x[:0]).covariance.shape == (0, 2, 2)
    assert renyi.covariance(x.real).dtype == float
    counts = rng.integers(-100, 100, 500)
    assert renyi.variance(counts.astype(np.int8)) == pytest.approx(renyi.variance(counts), rel=1e-5)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_non_finite_sample_raises_or_spoils_its_own_row(simd_target, rng, dtype, bad):
    x = gaussian(rng, (3, 2, 101)).astype(dtype)
    x[1, 1, 100] = x[2, 0, 11] = bad
    with pytest.raises(ValueError, match="y has a non-finite sample at index 1, 100"):
        renyi.coherence(x[:2, 0], x[:2, 1])
    result = renyi.coherence(x, nan_policy="propagate")
    assert result.status.tolist() == ["ok", "invalid", "invalid"]
    assert np.isnan(result.msc).tolist() == [False, True, True]
    assert np.isnan(renyi.covariance_determinant(x, nan_policy="propagate")).sum() == 2


@pytest.mark.parametrize(
    ("shape", "options", "cause"),
    [
        ((64,), {}, "two channels"),
        ((1, 64), {}, "channels must be from 2"),
        ((64, 2), {}, "axis=0"),
        ((2, 31), {}, "from 32"),
        ((2, 64), {"pfa": 0}, "pfa"),
        ((2, 64), {"min_msc": 2}, "min_msc"),
        ((2, 64), {"method": "tyler"}, "method"),
        ((2, 64), {"max_delay": 33}, "max_delay"),
        ((2, 64), {"max_delay": 1, "method": "entropy"}, "delay search"),
        ((3, 64), {"method": "entropy"}, "two channels"),
        ((3, 64), {"reference": 3}, "reference must be a channel from 0 to 2"),
        ((2, 64), {"max_frequency_offset": 2000}, "divide Hz by the sample rate"),
        ((2, 64), {"max_frequency_offset": 0.1}, "complex samples"),
        ((2, 64), {"exclude": [(0.2, 0.1)]}, "exclude"),
        ((2, 64), {"exclude": [(0.1, 0.2)], "method": "sample"}, "'weighted'"),
        ((3, 64), {"groups": [[0], [1]]}, "groups"),
        ((3, 64), {"groups": [[0, 1], [-1]]}, "groups"),
    ],
)
def test_bad_input_names_its_cause(shape, options, cause):
    with pytest.raises(ValueError, match=cause):
        renyi.coherence(np.ones(shape), **options)


def load(recordings, name, channels):
    x = np.array([np.fromfile(recordings / f"{name}.ch{c}.cf32", "<c8") for c in range(channels)])
    return x[:, : x.shape[1] // 4096 * 4096].reshape(channels, -1, 4096).swapaxes(0, 1)


def test_three_receivers_of_one_transmitter_are_detected_in_every_window(recordings):
    assert renyi.coherence(load(recordings, "dcf77_3rx", 3)).detected.all()


def test_two_polarisations_of_telescope_noise_read_low(recordings):
    assert renyi.coherence(load(recordings, "effelsberg_2pol", 2)).msc.max() < 0.02
