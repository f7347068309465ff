import numpy as np
import pytest

import renyi
from signals import noise, symbols
from snr_oracle import potential


@pytest.mark.parametrize(("n", "max_lag"), [(2, None), (17, None), (700, None), (333, 7)])
def test_every_target_matches_the_formula(simd_target, n, max_lag):
    x = symbols(np.random.default_rng(n), "16qam", 20, n) + 100
    variances = [0.5, 4.0, 1000.0] + [0.003] * (n > 100)
    expected = [potential([x], v, max_lag) for v in variances]
    found = renyi.information_potential(x, variances, max_lag=max_lag)
    np.testing.assert_allclose(found, expected, rtol=2e-5)


def test_a_matrix_kernel_takes_vector_samples():
    x = noise(np.random.default_rng(1), (3, 2, 90))
    kernel = np.array([[1, 0.3 + 0.4j], [0.3 - 0.4j, 2]])
    expected = [potential(row, kernel) for row in x]
    np.testing.assert_allclose(renyi.information_potential(x, kernel), expected, rtol=1e-5)


def test_a_nan_spoils_only_its_row_on_request():
    x = noise(np.random.default_rng(2), (2, 50))
    x[0, 3] = np.nan
    with pytest.raises(ValueError, match="index 0, 3"):
        renyi.information_potential(x, 1)
    found = renyi.information_potential(x, 1, nan_policy="propagate")
    np.testing.assert_allclose(found, [np.nan, potential(x[1:], 1)], rtol=1e-5)


@pytest.mark.parametrize(
    ("x", "variance", "max_lag", "cause"),
    [([1j], 1, None, "2 samples"), ([0, 1], 0, None, "positive"), ([0, 1], 1, 0, "max_lag")],
)
def test_bad_input_names_its_cause(x, variance, max_lag, cause):
    with pytest.raises(ValueError, match=cause):
        renyi.information_potential(x, variance, max_lag=max_lag)
