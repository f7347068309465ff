"""The test's false alarms against their nominal rate, and its detections against theory."""

import numpy as np
import pytest
from scipy import stats

import renyi
from coherence_scenes import (
    SCENES,
    all_pairs,
    correlated,
    gain_ripple,
    gain_steps,
    gaussian,
    impulses,
    narrow,
    oversampled,
    received,
    skewed,
    with_burst,
)


@pytest.fixture
def rng():
    return np.random.default_rng(4)


def assert_within_twice(pvalues, pfa):
    """Fails once in a thousand at either end of that range."""
    low, high = stats.binom.ppf([1e-3, 1 - 1e-3], len(pvalues), [pfa / 2, 2 * pfa])
    assert low <= np.sum(pvalues <= pfa) <= high


@pytest.mark.parametrize("scene", SCENES)
def test_false_alarms_stay_near_the_nominal_rate(rng, scene):
    x = SCENES[scene](rng, (200, 4, 1024))
    pairs = all_pairs(x)
    for pvalues in renyi.coherence(pairs).pvalue, renyi.coherence(pairs, max_delay=10).pvalue:
        assert_within_twice(pvalues, 0.05)
        assert_within_twice(pvalues, 1e-3)
    assert_within_twice(renyi.coherence(x).pvalue, 0.05)


def test_gain_steps_in_a_stream_without_a_noise_floor_raise_no_more_alarms(rng):
    shape = 200, 4, 1024
    pairs = all_pairs(oversampled(rng, shape, 8) * gain_steps(rng, shape, 3))
    assert renyi.coherence(pairs, pfa=0.01).detected.mean() < 0.02


@pytest.mark.parametrize("scene", ["Gaussian", "Shared fading", "A DC spike 2 bins wide"])
def test_false_alarms_hold_at_the_default_rate(rng, scene):
    pairs = all_pairs(SCENES[scene](rng, (250, 16, 1024))[:, :, :512])
    assert 0.5e-3 < renyi.coherence(pairs).detected.mean() < 2e-3


def test_a_frequency_search_keeps_the_rate(rng):
    x = gaussian(rng, (1500, 2, 512))
    result = renyi.coherence(x, max_delay=2, max_frequency_offset=0.01, pfa=0.05)
    assert 0.025 < result.detected.mean() < 0.075


def test_a_long_window_keeps_the_rate(rng):
    shape = 25, 6, 30_000
    pairs = all_pairs(gaussian(rng, shape) + narrow(rng, shape, 0.001, 0.2))
    assert_within_twice(renyi.coherence(pairs).pvalue, 0.1)


def test_a_gain_ripple_on_dc_is_no_signal_and_hides_none_beside_it(rng):
    shape = 20, 2, 16384
    x, gain = gaussian(rng, shape) + np.array([[3], [2j]]), gain_ripple(rng, shape)
    assert not renyi.coherence(x * gain).detected.any()
    source = 0.15 * narrow(rng, (20, 1, 16384), 0.005, 0.01)
    assert renyi.coherence((x + source) * gain).detected.all()


def test_a_window_without_two_live_channels_is_silent(rng):
    x = gaussian(rng, (3, 3, 256)) * np.array([[0, 0, 0], [0, 1, 0], [0, 1, 1]])[..., None]
    assert renyi.coherence(x).status.tolist() == ["silent", "silent", "ok"]


def test_too_few_independent_samples_are_named(rng):
    short = renyi.coherence(oversampled(rng, (200, 2, 64), 8))
    assert set(short.status[~short.detected]) == {"too_short"}
    assert set(renyi.coherence(gaussian(rng, (200, 2, 32))).status) == {"ok"}
    x = narrow(rng, (64,), 1 / 8, 0.2)
    assert renyi.coherence(x, x).status == "ok"


def test_a_weak_signal_is_detected_almost_as_by_the_ideal_test(rng):
    # For white Gaussian noise, 2 n MSC is a non-central chi-square variable.
    assert stats.ncx2.sf(stats.chi2.isf(0.01, 2), 2, 2 * 1024 * 0.015) > 0.99
    x = correlated(rng, (1000, 2, 1024), 0.015)
    for extra in 0, impulses(rng, x.shape), narrow(rng, x.shape, 0.002):
        assert renyi.coherence(received(x + extra), pfa=0.01).detected.mean() >= 0.97


@pytest.mark.parametrize("centre", [0, 0.11, -0.37])
def test_a_narrow_source_is_found_and_placed(rng, centre):
    result = renyi.coherence(
        skewed(rng, (30, 2, 16384), 0, width=0.005, centre=centre, level_db=-20)
    )
    assert result.detected.mean() >= 0.9
    edges = np.median(result.bands[result.detected, 0], axis=0)
    np.testing.assert_allclose(edges, [centre - 0.0025, centre + 0.0025], atol=0.001)


def test_sources_from_two_directions_are_two_bands(rng):
    shape = 1, 2, 8192
    x = skewed(rng, shape, 0, 0, width=0.1, centre=-0.3) + skewed(
        rng, shape, 0, 2, width=0.04, centre=0.2
    )
    np.testing.assert_allclose(
        renyi.coherence(x[0]).bands, [[-0.35, -0.25], [0.18, 0.22]], atol=0.005
    )


@pytest.mark.parametrize("length", [32, 64, 256])
def test_a_stronger_burst_is_found_no_less_often(length):
    levels = 0, 5, 10, 20, 40, 60
    results = [
        renyi.coherence(received(with_burst(np.random.default_rng(1), (100, 2, 1024), length, db)))
        for db in levels
    ]
    found = [result.detected.mean() for result in results]
    assert found == sorted(found)
    assert found[3] >= 0.99
    assert np.median(abs(results[3].phase[:, 1] - 1)) < 0.05


@pytest.mark.parametrize("level_db", [0, 20, 60])
def test_a_shared_tone_is_found_and_its_phase_is_read(rng, level_db):
    tone = np.exp(2j * np.pi * rng.uniform(0.01, 0.45, (300, 1, 1)) * np.arange(1024))
    x = gaussian(rng, (300, 2, 1024)) + 10 ** (level_db / 20) * tone * np.exp([[0], [1j]])
    result = renyi.coherence(x, max_delay=8)
    assert result.detected.mean() >= 0.99
    assert not result.delay.any()
    errors = result.phase[result.detected, 1] - 1
    assert errors.std() < 1.3 * 10 ** (-level_db / 20) / 32
    assert 0.9 < np.mean(abs(errors) < 1.96 * result.phase_std[result.detected, 1]) < 0.99


@pytest.mark.parametrize("part", [np.asarray, np.real])
def test_an_excluded_spur_is_out_of_the_test_and_the_figures(rng, part):
    shape, exclude = (300, 2, 1024), [(0.2003, 0.2003)]
    spur = 10 * np.exp(2j * np.pi * 0.2003 * np.arange(1024) + np.array([[0], [2j]]))
    noise = part(gaussian(rng, shape) + spur)
    assert renyi.coherence(noise).detected.all()
    assert_within_twice(renyi.coherence(noise, exclude=exclude).pvalue, 0.05)
    result = renyi.coherence(part(correlated(rng, shape, 0.25) + spur), exclude=exclude)
    assert result.msc.mean() == pytest.approx(0.25, abs=0.01)
    assert abs(result.phase[:, 1].mean()) < 0.01
