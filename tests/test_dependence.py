import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, stats

import renyi
from dependence_models import (
    NOISES,
    PULSES,
    circular,
    gaussian_pair,
    on_one_clock,
    relations,
    rival_power,
    shaped_qpsk,
)
from renyi._information.ranks import rank_bins
from renyi.testbed.rivals.dependence import distance_correlation, hsic


def pvalue(x, y, **options):
    return renyi.independence_test(x, y, **options).pvalue


MEASURES = [renyi.smi, renyi.maximal_correlation, pvalue]


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.mark.parametrize("method", ["rank", "clipped"])
def test_smi_of_a_gaussian_pair(rng, method):
    values = renyi.smi(*gaussian_pair(rng, (30, 10_000), 0.5), method=method)
    assert np.mean((3 * values - 1) ** 2) <= 0.02


def test_complex_gaussian_pair_counts_both_parts(rng):
    x, noise = circular(rng, (2, 30_000))
    y = 0.3j * x + np.sqrt(0.91) * noise
    assert renyi.smi(x, y) == pytest.approx(1 / 0.91**2 - 1, rel=0.12)
    assert renyi.maximal_correlation(x, y) == pytest.approx(0.3, abs=0.03)


def test_a_real_stream_pairs_with_a_complex_one(rng):
    z, noise = circular(rng, 20_000), rng.standard_normal(20_000)
    y = 0.4 * np.sqrt(2) * z.imag + np.sqrt(0.84) * noise
    assert renyi.smi(z, y) == pytest.approx(0.16 / 0.84, rel=0.15)
    assert pvalue(y, z) < 1e-9


def test_maximal_correlation_is_that_of_the_best_functions(rng):
    x, y = gaussian_pair(rng, 20_000, -0.6)
    assert renyi.maximal_correlation(x, np.exp(y)) == pytest.approx(0.6, abs=0.02)
    assert renyi.maximal_correlation(x, np.cos(x)) > 0.99
    assert renyi.maximal_correlation(x, y, method="characteristic", smoothing=2) == pytest.approx(
        0.6 / (1 + 2 * 20_000**-0.4), abs=0.02
    )


@pytest.mark.parametrize("noise", ["AR(0.9)", "oversampled complex"])
def test_memory_does_not_read_as_smi(rng, noise):
    x, y = (NOISES[noise](rng, (20, 4096)) for _ in range(2))
    assert renyi.smi(x, y).mean() < 0.02


@pytest.mark.parametrize("noise", NOISES)
def test_independent_streams_are_rejected_at_the_nominal_rate(rng, noise):
    x, y = (NOISES[noise](rng, (500, 400)) for _ in range(2))
    pvalues = pvalue(x, y)
    assert 0.025 <= np.mean(pvalues <= 0.05) <= 0.08
    assert np.mean(pvalues <= 0.001) <= 0.008


@pytest.mark.parametrize("oversampling", [4, 5])
def test_a_shared_symbol_clock_is_not_dependence(rng, oversampling):
    x, y, other = (shaped_qpsk(rng, (150, 1024), oversampling) for _ in range(3))
    assert np.mean(pvalue(x, y) <= 0.05) <= 0.1
    assert np.all(pvalue(x[:5], x[:5] ** 2 + other[:5]) < 1e-3)


@pytest.mark.parametrize(
    ("pulse", "n", "samples_per_symbol", "part"),
    [
        ("raised cosine", 2000, 5.21, np.real),
        ("raised cosine", 700, 4.3, np.asarray),
        ("rectangular", 256, 4, np.asarray),
    ],
)
def test_nor_is_a_fractional_clock_or_one_of_few_symbols(rng, pulse, n, samples_per_symbol, part):
    x, y = (part(on_one_clock(rng, (300, n), samples_per_symbol, PULSES[pulse])) for _ in range(2))
    assert 0.02 <= np.mean(pvalue(x, y) <= 0.05) <= 0.08


@pytest.mark.parametrize("noise", [0, 0.02])
@pytest.mark.parametrize("order", [16, 64])
@pytest.mark.filterwarnings("error")
def test_smi_counts_every_point_of_a_constellation(rng, order, noise):
    x = rng.choice(renyi.constellation(f"{order}qam"), 10_000)
    assert renyi.smi(x, 1j * x + noise * circular(rng, len(x))) == pytest.approx(
        order - 1, rel=0.01
    )


@pytest.mark.parametrize(("part", "parts"), [(np.real, 1), (np.asarray, 2)])
def test_a_dependence_too_fine_for_the_samples_is_called_a_lower_bound(rng, part, parts):
    x, noise = part(circular(rng, (2, 10_000)))
    with pytest.warns(renyi.LowerBoundWarning):
        assert 5 < renyi.smi(x, x + 0.1 * noise) < 101**parts - 1


def test_smoothing_lowers_the_smi_of_complex_samples(rng):
    x, noise = circular(rng, (2, 4000))
    default, little, much = (renyi.smi(x, x + 2 * noise, smoothing=p) for p in (None, 0.1, 10))
    assert little == pytest.approx(default, rel=0.01)
    assert much < 0.8 * little


def test_a_muted_channel_is_independent_of_everything(rng):
    z = circular(rng, 4096)
    assert [measure(0 * z, z) for measure in MEASURES] == [0, 0, 1]


def test_power_beats_hsic_and_distance_correlation(rng):
    powers = [
        [np.mean(pvalue(x, y) <= 0.05)]
        + [rival_power(rival, x, y) for rival in (hsic, distance_correlation)]
        for x, y in relations(rng, 60).values()
    ]
    ours, *rivals = np.mean(powers, axis=0)
    assert ours > max(rivals)


@pytest.mark.parametrize(
    "product", [lambda x, w: x**2, lambda x, w: x**3, lambda x, w: 3 * abs(x) * w]
)
def test_products_that_are_uncorrelated_with_their_source_are_found(rng, product):
    x, w, noise = circular(rng, (3, 5003))
    assert pvalue(x, 0.3 * product(x, w) + noise) < 1e-6


@pytest.mark.parametrize("n", [1000, 100_000])
def test_identical_streams_pass_any_threshold_and_one_coincidence_does_not(rng, n):
    z = circular(rng, n)
    for x in (z, z.real, z.real > 0):
        assert pvalue(x, x) < 1e-12
    spike = np.arange(n) == 9
    assert pvalue(spike, spike) >= 1 / n


def test_sorted_draws_are_tested_by_permutation(rng):
    x = np.linspace(0, 1, 500)
    y = np.sin(9 * x) + rng.standard_normal(500)
    order = rng.permutation(500)
    assert pvalue(x, y, method="permutation") < 1e-6
    assert renyi.smi(x, y) == pytest.approx(renyi.smi(x[order], y[order]))


@given(st.floats(-200, 200), st.floats(0, 6.3), st.floats(-50, 50))
def test_gain_phase_and_offset_change_nothing(decades, phase, offset):
    x, noise = circular(np.random.default_rng(2), (2, 300))
    y, gain = x**2 + 2 * noise, 10.0**decades
    for measure in MEASURES:
        moved = gain * np.exp(1j * phase) * (x + offset)
        assert measure(moved, y) == pytest.approx(measure(x, y), rel=1e-4)
        assert measure(gain * (x.real + offset), y.real) == measure(x.real, y.real)


@given(
    st.sampled_from(["white", "heavy-tailed", "quantised"]),
    st.integers(4000, 9000),
    st.integers(2, 100),
)
def test_coarse_ranks_equal_scipys(noise, n, bins):
    x = NOISES[noise](np.random.default_rng(n), (1, n))[0]
    x[: n // bins] = x[0]
    expected = (2 * stats.rankdata(x) - 1) * bins // (2 * n)
    np.testing.assert_array_equal(rank_bins(x, bins), expected)


@pytest.mark.parametrize("outlier", [1e4, 1e300])
def test_one_shared_outlier_is_not_dependence(rng, outlier):
    z = circular(rng, (2, 10_000))
    for clean in (z, z.real):
        spoilt = clean.copy()
        spoilt[:, 0] = outlier
        assert renyi.smi(*spoilt) == pytest.approx(renyi.smi(*clean), abs=0.01)
        assert pvalue(*spoilt) > 0.001


def test_tied_samples_read_as_their_symbols(rng):
    x = rng.integers(0, 2, 10_000)
    y = x ^ (rng.random(10_000) < 0.2)
    for discrete in (False, True):
        assert renyi.smi(x, y, discrete=discrete) == pytest.approx(0.36, abs=0.02)
        assert renyi.maximal_correlation(x, y, discrete=discrete) == pytest.approx(0.6, abs=0.02)
        assert pvalue(x, y, discrete=discrete) < 1e-6


@pytest.mark.parametrize("constant", [np.full(200, 0.1), np.full(200, 0.1 + 0.7j)])
@pytest.mark.parametrize("discrete", [False, True])
def test_a_constant_is_independent_of_everything(rng, constant, discrete):
    for other in (rng.integers(0, 9, 200), np.round(circular(rng, 200)), constant):
        assert [f(constant, other, discrete=discrete) for f in MEASURES] == [0, 0, 1]


def test_discrete_measures_follow_the_contingency_table(rng):
    x = rng.integers(0, 5, 2000)
    y = (x + rng.poisson(2, 2000)) % 7 - 3
    table = stats.contingency.crosstab(x, y)[1]
    chi_square = stats.chi2_contingency(table)[0]
    assert renyi.smi(x, y, discrete=True, method="plug_in") == pytest.approx(chi_square / 2000)
    values = linalg.svdvals(table / np.sqrt(np.outer(table.sum(1), table.sum(0))))
    assert renyi.maximal_correlation(x, y, discrete=True) == pytest.approx(values[1])
    assert renyi.smi(x, -x, discrete=True) == pytest.approx(4)
    assert renyi.smi(*rng.integers(0, 256, (2, 10_000)), discrete=True) < 0.15


def test_discrete_test_holds_its_level_on_held_symbols(rng):
    x, y = np.repeat(rng.integers(0, 4, (2, 200, 64)), 4, axis=-1)
    assert 0.02 <= np.mean(pvalue(x, y, discrete=True) <= 0.05) <= 0.08


def thesis_smi(x, y, variance, dimension, szego=False):
    """The estimator straight from its matrices."""
    alpha = 1 / (6 * max(x.std(ddof=1), y.std(ddof=1)))
    omega = alpha * (np.arange(dimension) - dimension // 2)
    fourier = linalg.dft(dimension, "sqrtn")
    sides = []
    for z in (x, y):
        mapped = np.exp(1j * np.outer(omega, z))
        taper = np.exp(-variance * np.subtract.outer(omega, omega) ** 2 / 2)
        correlation = mapped @ mapped.conj().T / len(z) * taper
        centred = (mapped.T - mapped.mean(axis=1)).T * taper[dimension // 2, :, None]
        if szego:
            inverse = np.diag(1 / np.diag(fourier @ correlation @ fourier.conj().T))
            sides.append((fourier @ centred, inverse))
        else:
            sides.append((centred, np.linalg.pinv(correlation, 1e-10, hermitian=True)))
    (a, a_inverse), (b, b_inverse) = sides
    cross = a @ b.conj().T / len(x)
    return np.trace(a_inverse @ cross @ b_inverse @ cross.conj().T).real


def test_thesis_forms_equal_their_matrix_formulas(rng):
    x, y = gaussian_pair(rng, 400, 0.6)
    x, y = x + 40, 0.7 * y
    tuning = {"smoothing_variance": 0.1, "dimension": 91}
    full, floor = (thesis_smi(x, np.roll(y, shift), 0.1, 91) for shift in (0, 7))
    assert renyi.smi(x, y, method="characteristic", **tuning) == pytest.approx(full, rel=1e-4)
    assert renyi.smi(x, y, method="reduced_bias", shift=7, **tuning) == pytest.approx(
        full - floor, rel=1e-4
    )
    assert renyi.smi(x, y, method="szego", **tuning) == pytest.approx(
        thesis_smi(x - x.mean(), y - y.mean(), 0.1, 91, szego=True), rel=1e-4
    )


def test_thesis_forms_agree_with_theory_and_the_default(rng):
    x, y = gaussian_pair(rng, 50_000, 0.4)
    smoothed = 0.16 / (1.2**2 - 0.16)
    full = renyi.smi(x, y, method="characteristic", smoothing_variance=0.2)
    assert full == pytest.approx(smoothed, rel=0.06)
    gaps = [
        abs(renyi.smi(x, y, method="szego", smoothing_variance=0.2, dimension=n) - full)
        for n in (69, 801)
    ]
    assert gaps[1] < min(gaps[0] / 4, 0.04 * full)
    reduced = renyi.smi(x, y, method="reduced_bias", smoothing=2.5)
    assert reduced == pytest.approx(renyi.smi(x, y), rel=0.12)


@pytest.mark.parametrize("measure", [*MEASURES, lambda x, y, **k: renyi.entropy(x, **k)])
def test_batches_axes_and_non_finite_rows(rng, measure):
    x = rng.standard_normal((2, 3, 128)).astype(np.float32)
    y = x.sum(axis=0)
    expected = [[measure(x[i, j], y[j]) for j in range(3)] for i in range(2)]
    assert isinstance(expected[0][0], float)
    np.testing.assert_array_equal(measure(x, y), expected)
    np.testing.assert_array_equal(measure(x[0].T, y.T, axis=0), expected[0])
    assert measure(x[:0], y).shape == (0, 3)
    x[1, 2, 5], expected[1][2] = np.inf, np.nan
    np.testing.assert_array_equal(measure(x, y, nan_policy="propagate"), expected)
    with pytest.raises(ValueError, match="index 5, 2"):
        measure(x[1].T, y.T, axis=0)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"y": np.ones(99)}, "equally long"),
        ({"x": np.ones(5), "y": np.ones(5)}, "at least 16"),
        ({"x": ["a"] * 100}, "numbers"),
        ({"method": "knn"}, "one of 'rank'"),
        ({"dimension": 11}, "does not apply"),
        ({"smoothing": -1}, "positive"),
        ({"smoothing": 1e-12}, "limit"),
        ({"discrete": True}, "no symbol repeats"),
        ({"method": "szego", "dimension": 10}, "odd"),
        ({"method": "szego", "smoothing_variance": 1e-9}, "limit"),
        ({"method": "szego", "smoothing": 1, "smoothing_variance": 1}, "not both"),
        ({"method": "szego", "x": np.ones(100, complex)}, "real samples"),
        ({"method": "reduced_bias", "shift": 100}, "shift must"),
    ],
)
def test_bad_arguments_name_their_cause(change, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        renyi.smi(**{"x": np.arange(100), "y": np.arange(100)} | change)
