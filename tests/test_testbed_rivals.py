"""Each rival of the SNR, variance and coherence estimators, against theory."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats

import renyi
from renyi import testbed as tb
from renyi.testbed.rivals import coherence, moments, snr, two_kernel
from signals import noise

DB = 10 / np.log(10)
BLIND = ("thesis", "m2m4", "m6", "m8", "ks", "em")


def received(name, snr_db, trials, n=500, seed=0):
    return tb.Link(name, snr_db, n).draw(np.random.default_rng(seed), trials).samples[0]


def rmse(estimates, truth):
    return np.sqrt(np.mean((estimates - truth) ** 2))


@pytest.mark.parametrize("rival", BLIND)
@pytest.mark.parametrize(("name", "snr_db"), [("qpsk", 3), ("16qam", 10), ("32apsk", 13)])
def test_blind_rivals_converge_to_the_truth(rival, name, snr_db):
    estimator = tb.estimators("snr")[rival]
    options = {"lags": 100} if rival == "thesis" else {}
    x = received(name, snr_db, 1, 50_000)[0]
    assert estimator.function(x, name, **options) == pytest.approx(snr_db, abs=0.4)


@given(st.sampled_from([*BLIND, "mer"]), st.floats(1e-6, 1e6), st.floats(-3, 3))
def test_gain_batch_shape_and_where_it_is_not_needed_phase_change_nothing(rival, gain, phase):
    x, function = received("16apsk", 12, 4, 100), tb.estimators("snr")[rival].function
    turn = 1 if rival in ("em", "mer") else np.exp(1j * phase)
    found = function((gain * turn * x).reshape(2, 2, -1), "16apsk")
    assert found.ravel() == pytest.approx([function(row, "16apsk") for row in x], abs=0.01)


def test_m2m4_has_its_closed_form_variance_on_psk():
    rho, n = 10**0.8, 2000
    variance = (2 + 8 / rho + 10 / rho**2 + 6 / rho**3 + 1 / rho**4) / n
    found = moments.m2m4(received("8psk", 8, 600, n), "8psk")
    assert rmse(found, 8) == pytest.approx(DB * variance**0.5, rel=0.08)


def test_m2m4_equals_gnu_radios_on_psk():
    from gnuradio import blocks, digital, gr

    x = received("qpsk", 10, 1, 200_000)[0]
    probe, graph = digital.probe_mpsk_snr_est_c(digital.SNR_EST_M2M4, 10**9, 2e-5), gr.top_block()
    graph.connect(blocks.vector_source_c(np.tile(x, 4)), probe)
    graph.run()
    assert moments.m2m4(x, "qpsk") == pytest.approx(probe.snr(), abs=0.05)


@pytest.mark.parametrize(("rival", "order"), [(moments.m6, 3), (moments.m8, 4)])
@pytest.mark.parametrize(("name", "snr_db"), [("16apsk", 15), ("32apsk", 12)])
def test_m6_and_m8_have_the_least_variance_that_their_moments_allow(rival, order, name, snr_db):
    """That is (J' C⁻¹ J)⁻¹, with the moments' slopes J and covariance C taken by quadrature."""
    radii, n, k = abs(renyi.constellation(name)), 4000, np.arange(1, order + 1)
    r = np.linspace(0, 4, 2001)

    def mass(logs):
        amplitude, scale = np.exp(logs[0] / 2), np.exp(logs[1] / 2) / 2**0.5
        density = stats.rice.pdf(r[:, None], radii * amplitude / scale, scale=scale).mean(axis=1)
        return density / density.sum()

    at, powers = np.array([0, -snr_db / DB]), r ** (2 * k[:, None])
    slopes = np.array([powers @ (mass(at + h) - mass(at - h)) / 2e-4 for h in 1e-4 * np.eye(2)])
    information = slopes @ np.linalg.inv(np.cov(powers, aweights=mass(at), ddof=0)) @ slopes.T
    least = DB * np.sqrt([1, -1] @ np.linalg.inv(information) @ [1, -1] / n)
    assert rmse(rival(received(name, snr_db, 250, n), name), snr_db) == pytest.approx(
        least, rel=0.13
    )


def test_kolmogorov_smirnov_minimises_scipys_statistic():
    x = received("16apsk", 12, 1, 2000)[0]
    r, radii = abs(x) / np.mean(abs(x) ** 2) ** 0.5, abs(renyi.constellation("16apsk"))[[0, -1]]

    def statistic(snr_db):
        rho = 10 ** (snr_db / 10)
        rings = stats.rice(radii * (2 * rho) ** 0.5, scale=(2 + 2 * rho) ** -0.5)
        return stats.kstest(r, lambda t: rings.cdf(t[:, None]) @ [0.25, 0.75]).statistic

    best = optimize.minimize_scalar(statistic, bounds=(9, 15), options={"xatol": 0.01}).x
    assert snr.kolmogorov_smirnov(x, "16apsk") == pytest.approx(best, abs=0.15)


@pytest.mark.parametrize(("name", "snr_db"), [("qpsk", 0), ("16qam", 7), ("64qam", 18)])
def test_em_finds_the_maximum_of_the_likelihood(name, snr_db):
    x, points = received(name, snr_db, 1)[0], renyi.constellation(name)

    def cost(p):
        gaps = abs(x[:, None] - complex(p[0], p[1]) * points) ** 2
        return p[2] - special.logsumexp(-gaps / np.exp(p[2]), axis=1).mean()

    p = optimize.minimize(cost, [1, 0, -snr_db / DB], tol=1e-8).x
    assert snr.em(x, name) == pytest.approx(DB * (np.log(p[0] ** 2 + p[1] ** 2) - p[2]), abs=0.02)


@pytest.mark.parametrize(("name", "snr_db"), [("16qam", 12), ("64qam", 40)])
def test_em_reaches_the_coherent_bound(name, snr_db):
    found = snr.em(received(name, snr_db, 200), name)
    assert rmse(found, snr_db) == pytest.approx(tb.snr_bound(name, snr_db, 500), rel=0.15)


def test_mer_has_the_bias_of_a_folded_gaussian_and_none_at_high_snr():
    folded = stats.foldnorm(10**0.15)  # each rail of QPSK at 3 dB, in units of its noise
    expected = DB * np.log(folded.mean() ** 2 / folded.var())
    assert snr.mer(received("qpsk", 3, 1, 50_000), "qpsk") == pytest.approx(expected, abs=0.06)
    found = snr.mer(received("64qam", 35, 150), "64qam")
    assert rmse(found, 35) == pytest.approx(tb.snr_bound("64qam", 35, 500), rel=0.15)


@pytest.mark.parametrize("lags", [None, 4])
def test_two_kernels_have_the_variance_that_the_thesis_derives(lags):
    variances, n = (0.05, 100.0), 200
    found = two_kernel.two_kernel(received("qpsk", 15, 1000, n), "qpsk", lags, variances)
    expected = DB * two_kernel.relative_variance("qpsk", 15, n, variances, lags) ** 0.5
    assert found.std() == pytest.approx(expected, rel=0.1)


def test_algorithm_2_passes_the_envelope_bound_as_in_the_thesis():
    found = rmse(two_kernel.two_kernel(received("16apsk", 20, 200, 300), "16apsk"), 20)
    assert found < tb.snr_bound("16apsk", 20, 300, kind="envelope")
    x = received("qpsk", -2, 40, 300)
    assert rmse(two_kernel.two_kernel(x, "qpsk"), -2) < 1.2 * rmse(moments.m2m4(x, "qpsk"), -2)


def test_sample_estimators_follow_their_exact_distributions():
    x, y = noise(np.random.default_rng(1), (2, 2000, 20)) + 3
    assert stats.kstest(coherence.sample_msc(x, y), "beta", (1, 18)).pvalue > 1e-3
    assert stats.kstest(19 * coherence.sample_variance(x), "gamma", (19,)).pvalue > 1e-3


def test_tylers_msc_has_one_and_a_half_times_the_bound_whatever_the_tails():
    """Its variance is (p + 1) / p times the Gaussian bound for p complex channels."""
    rng, antennas = np.random.default_rng(2), tb.Antennas(0.5, 400)
    texture = rng.gamma(1.5, size=(500, 400)) ** -0.5
    x, y = (side * texture + 5 for side in antennas.draw(rng, 500).samples)
    expected = 1.5**0.5 * antennas.bounds()["bound"]
    assert rmse(coherence.tyler_msc(x, 100j * y), 0.5) == pytest.approx(expected, rel=0.1)


def test_tylers_variance_has_the_error_of_an_exponential_median():
    found = coherence.tyler_variance(noise(np.random.default_rng(3), (500, 500), 4) + 1j)
    assert rmse(found / 4, 1) == pytest.approx(1 / (np.log(2) * 500**0.5), rel=0.1)


def test_fixed_kernels_have_the_variances_that_the_thesis_derives():
    n, rng = 300, np.random.default_rng(4)
    found = coherence.fixed_kernel_variance(noise(rng, (1000, n)), 1.0)
    assert found.mean() == pytest.approx(1, abs=0.01)
    assert found.var() == pytest.approx(9 / 8 / n, rel=0.12)  # (5.40)
    a, b, c = 1 / (3.5 * 11.5), 1 / 17, 1 / 49  # (5.90) at w = 1 and an MSC of 0.5
    expected = (4 * (n - 2) * (a - c) + 2 * (b - c)) / (n * (n - 1)) * 3.5**4
    found = coherence.fixed_kernel_msc(*tb.Antennas(0.5, n).draw(rng, 1000).samples, 1.0)
    assert found.mean() == pytest.approx(0.5, abs=0.02)
    assert found.var() == pytest.approx(expected, rel=0.12)
