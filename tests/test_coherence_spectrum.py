import numpy as np
import pytest
from scipy import signal

import renyi
from coherence_scenes import correlated, gaussian, impulses, oversampled, received

pytestmark = pytest.mark.filterwarnings("ignore:Input data is complex")


@pytest.mark.parametrize("part", [np.asarray, np.real])
@pytest.mark.parametrize("nperseg", [64, 45])
def test_without_impulses_it_is_scipys_coherence(part, nperseg):
    x, y = part(received(correlated(np.random.default_rng(0), (3, 2, 2000), 0.5))).transpose(
        1, 2, 0
    )
    expected = signal.coherence(x, y, 48e3, nperseg=nperseg, axis=0)
    frequencies, msc = renyi.coherence_spectrum(x, y, 48e3, nperseg, axis=0)
    np.testing.assert_allclose(frequencies, expected[0])
    np.testing.assert_allclose(msc, expected[1], atol=0.03)


@pytest.mark.parametrize("hit_channels", [1, 2])
@pytest.mark.parametrize("level", [1, 10])
def test_impulses_neither_lower_a_shared_band_nor_smear_it(hit_channels, level):
    rng, n = np.random.default_rng(1), 30_000
    x = level * oversampled(rng, (n,)) + gaussian(rng, (2, n))
    x = received(x + level * impulses(rng, (hit_channels, n)))
    frequencies, msc = renyi.coherence_spectrum(*x, nperseg=128)
    snr = 4 * level**2
    assert msc[abs(frequencies) < 0.1].mean() == pytest.approx((snr / (1 + snr)) ** 2, abs=0.02)
    assert msc[abs(frequencies) > 0.16].mean() < 0.01


def test_impulses_under_a_strong_tone_are_found():
    rng, n = np.random.default_rng(3), 30_000
    clean = 30 * np.exp(0.7j * np.arange(n)) + gaussian(rng, (2, n))
    x = received(clean + impulses(rng, (1, n), 0.02))
    expected = signal.coherence(*clean, nperseg=128)[1]
    np.testing.assert_allclose(renyi.coherence_spectrum(*x, nperseg=128)[1], expected, atol=0.05)


@pytest.mark.parametrize("outlier", [1e4, 3e38])
def test_the_size_of_an_impulse_does_not_matter(outlier):
    x = correlated(np.random.default_rng(4), (1, 2, 8000), 0.5)[0] * np.float32(1e-3)
    expected = signal.coherence(*x, nperseg=64)[1]
    x[:, ::50] = outlier
    np.testing.assert_allclose(renyi.coherence_spectrum(*x, nperseg=64)[1], expected, atol=0.03)


def test_identical_silent_and_non_finite_channels():
    rng = np.random.default_rng(2)
    x = gaussian(rng, (1024,)) + impulses(rng, (1024,))
    y = np.array([x, 0 * x, x * np.nan])
    msc = renyi.coherence_spectrum(x, y, nan_policy="propagate")[1]
    np.testing.assert_allclose(msc, np.tile([[1], [0], [np.nan]], 256), atol=1e-3)
    with pytest.raises(ValueError, match="index 2, 0"):
        renyi.coherence_spectrum(x, y)
    with pytest.raises(ValueError, match="nperseg"):
        renyi.coherence_spectrum(x, x, nperseg=1024)


@pytest.mark.parametrize(
    "options",
    [
        {"window": "blackmanharris", "nperseg": 64, "noverlap": 48},
        {"window": ("kaiser", 5), "nperseg": 50, "noverlap": 0},
        {"window": signal.windows.tukey(40)},
    ],
)
def test_windows_and_overlaps_are_scipys(options):
    rng = np.random.default_rng(5)
    x = correlated(rng, (1, 2, 20_000), 0.5)[0]
    expected = signal.coherence(*x, **options)[1]
    np.testing.assert_allclose(renyi.coherence_spectrum(*x, **options)[1], expected, atol=1e-4)
    spoilt = x + impulses(rng, x.shape, 0.02)
    np.testing.assert_allclose(renyi.coherence_spectrum(*spoilt, **options)[1], expected, atol=0.04)


def test_several_channels_give_every_pair():
    rng = np.random.default_rng(6)
    x = correlated(rng, (2, 4, 3000), 0.3)
    x[:, 1] += impulses(rng, (2, 3000))
    x[:, 3] = 0
    msc = renyi.coherence_spectrum(x, nperseg=32)[1]
    assert msc.shape == (2, 4, 4, 32)
    for a, b in np.ndindex(4, 4):
        pair = renyi.coherence_spectrum(x[:, a], x[:, b], nperseg=32)[1]
        np.testing.assert_allclose(msc[:, a, b], pair, atol=1e-3)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"noverlap": 256}, "noverlap"),
        ({"nperseg": 600, "noverlap": 0}, "one segment"),
        ({"nperseg": 16, "window": np.ones(8)}, "window"),
        ({"window": np.zeros(8)}, "all zero"),
    ],
)
def test_bad_segments_name_their_cause(options, cause):
    with pytest.raises(ValueError, match=cause):
        renyi.coherence_spectrum(np.ones((2, 1000)), **options)
