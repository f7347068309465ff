import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import renyi
from dependence_models import GAUSSIAN_ENTROPY, circular, mixture, mixture_entropy

CIRCULAR_ENTROPY = np.log(2 * np.pi)


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.mark.parametrize("scale", [1e-4, 1e3])
def test_mixture_error_is_near_the_variance_floor(rng, scale):
    n = 10_000
    error = renyi.entropy(scale * mixture(rng, (150, n))) - mixture_entropy() - np.log(scale)
    assert n * np.mean(error**2) <= 0.9


@pytest.mark.parametrize(
    ("draw", "expected"),
    [
        (lambda rng, n: rng.random(n), 0),
        (lambda rng, n: rng.exponential(size=n), np.log(2)),
        (lambda rng, n: rng.standard_cauchy(n), np.log(2 * np.pi)),
        (lambda rng, n: rng.normal(rng.choice([-1e4, 1e4], n)), GAUSSIAN_ENTROPY + np.log(2)),
        (circular, CIRCULAR_ENTROPY),
        (lambda rng, n: rng.normal(size=n) + 0.01j * rng.normal(size=n), np.log(0.04 * np.pi)),
        (
            lambda rng, n: [1, 1j] @ rng.integers(0, 4, (2, n)) + 0.01 * circular(rng, n),
            CIRCULAR_ENTROPY + np.log(16 * 0.01**2),
        ),
    ],
    ids=["uniform", "exponential", "cauchy", "far clusters", "circular", "improper", "16qam"],
)
def test_entropy_matches_closed_forms(rng, draw, expected):
    assert renyi.entropy(draw(rng, 20_000)) == pytest.approx(expected, abs=0.035)


@given(st.floats(-250, 250), st.floats(0, 6.3), st.floats(-100, 100))
def test_gain_shifts_entropy_and_phase_and_offset_do_not(decades, phase, offset):
    z = circular(np.random.default_rng(2), 500)
    gain = 10.0**decades
    assert renyi.entropy(gain * (z.real + offset)) == pytest.approx(
        renyi.entropy(z.real) + np.log(gain), abs=1e-6
    )
    assert renyi.entropy(gain * np.exp(1j * phase) * (z + offset)) == pytest.approx(
        renyi.entropy(z) + 2 * np.log(gain), abs=1e-6
    )


@pytest.mark.parametrize("outlier", [1e4, -1e12, 1e30, 1e308])
def test_one_outlier_changes_little(rng, outlier):
    z = 1e-9 * circular(rng, 3000)
    for x in (z, z.real):
        spoilt = np.concatenate([[outlier], x[1:]])
        assert renyi.entropy(spoilt) == pytest.approx(renyi.entropy(x), abs=0.01)


@pytest.mark.parametrize("steps_per_sigma", [3, 20, 1000])
def test_quantised_samples_read_as_the_signal_before_the_quantiser(rng, steps_per_sigma):
    z = steps_per_sigma * np.sqrt(2) * circular(rng, 30_000)
    assert renyi.entropy(np.rint(z.real).astype(np.int16)) == pytest.approx(
        GAUSSIAN_ENTROPY + np.log(steps_per_sigma), abs=0.02
    )
    assert renyi.entropy(np.round(z)) == pytest.approx(
        2 * (GAUSSIAN_ENTROPY + np.log(steps_per_sigma)), abs=0.04
    )


def test_samples_without_extent_have_an_entropy_of_minus_infinity(rng):
    assert renyi.entropy(np.full(100, 0.1)) == -np.inf
    assert renyi.entropy(np.zeros(5000, complex)) == -np.inf
    assert renyi.entropy(np.full(100, 0.1), method="characteristic") == -np.inf
    assert renyi.entropy((1 + 2j) * rng.normal(size=100)) == -np.inf


@pytest.mark.parametrize("live", [1, 30, 2000])
def test_mostly_silent_samples_read_low_but_finite(rng, live):
    z = circular(rng, 5000)
    for x in (z, z.real):
        gated = np.where(np.arange(5000) < live, x, 0)
        value = renyi.entropy(gated)
        assert value < renyi.entropy(x)
        assert np.isfinite(value) or (live == 1 and x is z)


def test_characteristic_form_is_the_norm_of_the_toeplitz_correlation(rng):
    x, variance, dimension = mixture(rng, 300), 0.05, 61
    alpha = 1 / (6 * x.std(ddof=1))
    lag = alpha * np.subtract.outer(np.arange(dimension), np.arange(dimension))
    matrix = np.exp(1j * lag[..., None] * x).mean(axis=-1) * np.exp(-variance * lag**2 / 2)
    expected = -np.log(alpha / (2 * np.pi) * np.sum(abs(matrix) ** 2) / dimension)
    assert renyi.entropy(
        x, method="characteristic", smoothing_variance=variance, dimension=dimension
    ) == pytest.approx(expected, abs=1e-10)


def test_characteristic_form_tends_to_the_smoothed_entropy_and_to_the_default(rng):
    x = mixture(rng, 50_000)
    smoothed = renyi.entropy(x, method="characteristic", smoothing_variance=0.2, support=40)
    assert smoothed == pytest.approx(mixture_entropy(0.2), abs=0.01)
    assert renyi.entropy(x, method="characteristic") == pytest.approx(renyi.entropy(x), abs=0.015)


def test_discrete_entropy_counts_collisions(rng):
    assert renyi.entropy([3, 3, 3, -7], discrete=True, method="plug_in") == pytest.approx(
        -np.log(10 / 16)
    )
    assert renyi.entropy(np.tile([1, 1j, -1, -1j], 9), discrete=True) == pytest.approx(np.log(4))
    assert renyi.entropy([5, 5, 5], discrete=True) == 0
    octets = rng.integers(0, 256, (20, 1024), np.uint8)
    assert renyi.entropy(octets, discrete=True).mean() == pytest.approx(np.log(256), abs=0.04)
