import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

import renyi
from renyi.testbed import snr_bound, symbols_needed
from signals import SIX

LEVELS_DB = np.arange(0, 31, 5)


def bound_from(density, cell, snr_db):
    """The bound for one symbol, from finite differences of a density on a fixed grid."""
    powers, step = np.array([1, 10 ** (-snr_db / 10)]), 1e-4
    slopes = np.array(
        [density(*powers * np.exp(h)) - density(*powers / np.exp(h)) for h in step * np.eye(2)]
    ) / (2 * step)
    fisher = (slopes * cell / (density(*powers) + 1e-300)) @ slopes.T
    return 10 / np.log(10) * np.sqrt([1, -1] @ np.linalg.inv(fisher) @ [1, -1])


def coherent_oracle(points, snr_db, shares=None):
    shares = np.full(len(points), 1 / len(points)) if shares is None else shares
    sigma = 10 ** (-snr_db / 20)
    axis = np.arange(-1, 1, sigma / 3 / (reach := abs(points).max() + 6 * sigma)) * reach

    def density(signal, noise):
        i, q = (
            stats.norm.pdf(axis[:, None], part * signal**0.5, (noise / 2) ** 0.5)
            for part in (points.real, points.imag)
        )
        return ((i * shares) @ q.T).ravel()

    return bound_from(density, (sigma / 3) ** 2, snr_db)


def envelope_oracle(points, snr_db):
    sigma = 10 ** (-snr_db / 20)
    r = np.arange(sigma / 40, abs(points).max() + 6 * sigma, sigma / 20)[:, None]
    radii, counts = np.unique(abs(points).round(9), return_counts=True)

    def density(signal, noise):
        scale = (noise / 2) ** 0.5
        return stats.rice.pdf(r, radii * signal**0.5 / scale, scale=scale) @ counts / len(points)

    return bound_from(density, sigma / 20, snr_db)


def data_aided_oracle(points, snr_db):
    """With the symbols known, a sample is Gaussian about its point, whose energy averages 1."""
    return coherent_oracle(np.ones(1, complex), snr_db)


@pytest.mark.parametrize("name", ["bpsk", *SIX, "256qam"])
@pytest.mark.parametrize(
    ("kind", "oracle"),
    [
        ("coherent", coherent_oracle),
        ("envelope", envelope_oracle),
        ("data_aided", data_aided_oracle),
    ],
)
def test_bounds_agree_with_finite_differences_of_the_density(name, kind, oracle):
    expected = [oracle(renyi.constellation(name), level) for level in LEVELS_DB]
    assert snr_bound(name, LEVELS_DB, 1, kind=kind) == pytest.approx(expected, rel=1e-3)


def test_bpsk_meets_its_one_dimensional_form():
    """With f = E[t² sech²(2 t √snr)], the bound needs one integral along I."""
    snr, (nodes, weights) = 1.5, special.roots_hermite(150)
    t = nodes + snr**0.5
    f = weights @ (t / np.cosh(2 * t * snr**0.5)) ** 2 / np.pi**0.5
    # Known symbols give diag(snr / 2, 1) on (ln S, ln N), and not knowing the sign takes the
    # variance of its score, which lies along (1, -2).
    fisher = np.diag([snr / 2, 1]) - snr * f * np.outer([1, -2], [1, -2])
    expected = 10 / np.log(10) * np.sqrt([1, -1] @ np.linalg.inv(fisher) @ [1, -1])
    assert snr_bound("bpsk", 10 * np.log10(snr), 1) == pytest.approx(expected, rel=1e-4)


def test_unequal_probabilities_and_any_scale():
    points, shares = np.array([0, 1, 2j, -1 - 1j]), np.array([0.4, 0.3, 0.2, 0.1])
    expected = coherent_oracle(points / np.sqrt(shares @ abs(points) ** 2), 6, shares)
    assert snr_bound(7 * points, 6, 1, probabilities=shares) == pytest.approx(expected, rel=1e-3)


def test_at_high_snr_the_envelope_has_twice_the_variance():
    least = 10 / np.log(10) / np.sqrt(1000)
    assert snr_bound("16qam", 80, 1000) == pytest.approx(least, rel=1e-4)
    assert snr_bound("16qam", 80, 1000, kind="envelope") == pytest.approx(least * 2**0.5, rel=1e-3)


@given(st.sampled_from(SIX), st.integers(-10, 40), st.floats(0.01, 2))
def test_symbols_needed_is_the_least_that_meets_the_error(name, snr_db, std_db):
    count = symbols_needed(name, snr_db, std_db)
    assert snr_bound(name, snr_db, count) <= std_db * (1 + 1e-9)
    assert snr_bound(name, snr_db, count - 1) > std_db
    assert symbols_needed(name, snr_db, snr_bound(name, snr_db, 777)) == 777


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: snr_bound("auto", 10, 100), "one constellation"),
        (lambda: snr_bound([1, 1], 10, 100), "two distinct"),
        (lambda: snr_bound("qpsk", np.nan, 100), "snr_db"),
        (lambda: snr_bound("qpsk", 10, 0), "n must"),
        (lambda: snr_bound("qpsk", 10, 100, kind="blind"), "kind"),
        (lambda: snr_bound("qpsk", 10, 100, probabilities=[1, 2]), "2 probabilities"),
        (lambda: symbols_needed("qpsk", 10, 0), "std_db"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
