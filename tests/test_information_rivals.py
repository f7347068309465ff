import numpy as np
import pytest
from scipy import stats

from dependence_models import circular, gaussian_pair, mixture, mixture_entropy
from renyi.testbed.rivals import dependence, entropy, smi

RHO = 0.6
# The median distance between two standard normal samples, which is the kernels' width.
WIDTH = np.sqrt(2) * stats.norm.ppf(0.75)


@pytest.fixture(scope="module")
def pair():
    return gaussian_pair(np.random.default_rng(1), 30_000, RHO)


def kernel_mean(covariance):
    """E exp(-|d|² / (2 WIDTH²)) for a Gaussian vector d."""
    return np.linalg.det(np.eye(len(covariance)) + np.array(covariance) / WIDTH**2) ** -0.5


def kernel_eigenvalue(order, variance):
    """Of the Gaussian kernel under a Gaussian density, whose eigenfunctions are Hermite's."""
    a, b = 1 / (4 * variance), 1 / (2 * WIDTH**2)
    total = a + b + np.sqrt(a * a + 2 * a * b)
    return np.sqrt(2 * a / total) * (b / total) ** order


def test_hsic_of_a_gaussian_pair(pair):
    joint, mixed = (kernel_mean([[2, c], [c, 2]]) for c in (2 * RHO, RHO))
    expected = joint - 2 * mixed + kernel_mean([[2]]) ** 2
    assert dependence.hsic(*pair) == pytest.approx(expected, rel=0.05)


def test_coco_of_a_variable_with_itself_is_the_top_centred_eigenvalue(pair):
    assert dependence.coco(pair[0], pair[0]) == pytest.approx(kernel_eigenvalue(1, 1), rel=0.04)


def test_kernel_pca_finds_the_long_axis_of_a_gaussian_pair(pair):
    expected = kernel_eigenvalue(1, 1 + RHO) * kernel_eigenvalue(0, 1 - RHO)
    assert dependence.kernel_pca(*(z[:5000] for z in pair)) == pytest.approx(expected, rel=0.04)


def test_kcca_and_nocco_tend_to_maximal_correlation_and_smi(pair):
    assert dependence.kcca(*pair) == pytest.approx(RHO, rel=0.03)
    assert dependence.nocco(*pair) == pytest.approx(RHO**2 / (1 - RHO**2), rel=0.1)


def test_kernel_measures_equal_their_gram_matrix_formulas():
    n = 80
    x, noise = circular(np.random.default_rng(2), (2, n))
    y = abs(x) + noise.real
    grams = []
    for z in (x, y):
        distance = abs(z[:, None] - z)
        gram = np.exp(-0.5 * (distance / np.median(distance[distance > 0])) ** 2)
        grams.append((np.eye(n) - 1 / n) @ gram @ (np.eye(n) - 1 / n))
    plain = np.linalg.eigvals(grams[0] @ grams[1]).real / n**2
    a, b = (gram @ np.linalg.inv(gram + 1e-3 * n * np.eye(n)) for gram in grams)
    normalised = np.linalg.eigvals(a @ b).real
    found = [f(x, y) for f in (dependence.hsic, dependence.coco, dependence.nocco, dependence.kcca)]
    expected = [plain.sum(), plain.max() ** 0.5, normalised.sum(), normalised.max() ** 0.5]
    assert found == pytest.approx(expected, rel=1e-5)


def test_distance_correlation_of_a_gaussian_pair(pair):
    def term(r):
        return r * np.arcsin(r) + np.sqrt(1 - r * r)

    expected = np.sqrt((term(RHO) - 2 * term(RHO / 2) + 1) / (1 + np.pi / 3 - np.sqrt(3)))
    x, y = (z[:3000] for z in pair)
    assert dependence.distance_correlation(x, y) == pytest.approx(expected, abs=0.03)
    assert dependence.distance_correlation(x[:99], 1 - 3j * x[:99]) == pytest.approx(1)


@pytest.mark.parametrize("rival", [entropy.nearest_neighbour, entropy.spacing])
def test_entropy_rivals_reach_the_closed_forms(rival):
    rng = np.random.default_rng(3)
    assert rival(mixture(rng, 50_000)) == pytest.approx(mixture_entropy(), abs=0.02)
    assert rival(rng.uniform(0, 5, 50_000)) == pytest.approx(np.log(5), abs=0.02)


def test_kernel_density_entropy_is_that_of_the_smoothed_density():
    x = mixture(np.random.default_rng(4), 50_000)
    silverman = 0.9 * x.std() * 50_000**-0.2
    assert entropy.kernel_density(x) == pytest.approx(mixture_entropy(silverman**2), abs=0.008)
    gaps = np.subtract.outer(x[:300], x[:300])[np.triu_indices(300, 1)]
    exact = -np.log(stats.norm.pdf(gaps, scale=0.2 * np.sqrt(2)).mean())
    assert entropy.kernel_density(x[:300], 0.2) == pytest.approx(exact, abs=5e-4)


@pytest.mark.parametrize("rival", [smi.least_squares, smi.adaptive_partitioning])
def test_smi_rivals_reach_the_closed_form(rival):
    rng = np.random.default_rng(5)
    assert rival(*gaussian_pair(rng, 10_000, 0.4)) == pytest.approx(0.16 / 0.84, rel=0.2)
    assert rival(*gaussian_pair(rng, 2000, 0)) == pytest.approx(0, abs=0.02)


def test_kernel_density_smi_is_the_mean_of_the_smoothed_density_ratio():
    x, y = gaussian_pair(np.random.default_rng(6), 3000, 0.4)
    rho, variance = np.corrcoef(x, y)[0, 1], 1 + 3000 ** (-1 / 3)
    true, smoothed = (np.array([[v, rho], [rho, v]]) for v in (1, variance))
    precision = np.linalg.inv(true) + np.linalg.inv(smoothed) - np.eye(2) / variance
    expected = variance / np.sqrt(np.linalg.det(true @ smoothed @ precision)) - 1
    assert smi.kernel_density(x, y) == pytest.approx(expected, rel=0.15)
