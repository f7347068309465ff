"""Delays, phases and frequencies against their true values and their Cramér-Rao bounds."""

import numpy as np
import pytest

import renyi
from coherence_scenes import bounds, correlated, gaussian, impulses, narrow, received, skewed


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def turned(angle):
    return np.angle(np.exp(1j * angle))


@pytest.mark.parametrize("hit_channels", [1, 2])
@pytest.mark.parametrize(("max_delay", "max_offset"), [(0, 0), (12, 0.002)])
def test_errors_are_near_their_bounds_and_their_error_bars(
    rng, hit_channels, max_delay, max_offset
):
    trials, n = 800, 1024
    delay, phase, offset = rng.uniform(-1, 1, (3, trials)) * [[max_delay or 0.5], [3], [max_offset]]
    x = skewed(rng, (trials, 2, n), delay, phase, offset) + impulses(rng, (trials, hit_channels, n))
    result = renyi.coherence(received(x), max_delay=max_delay, max_frequency_offset=max_offset)
    errors = [
        (result.fractional_delay[:, 1] - delay, result.delay_std),
        (turned(result.phase[:, 1] - 1 - phase), result.phase_std),
        (result.frequency_offset[:, 1] - offset, result.frequency_std),
    ]
    for (error, std), bound in zip(errors[: 3 if max_offset else 2], bounds(n), strict=False):
        assert np.sqrt(np.mean(error**2)) < 1.3 * bound
        assert 0.92 <= np.mean(abs(error) <= 1.96 * std[:, 1]) <= 0.98
    assert result.msc.mean() == pytest.approx(0.25, abs=0.005)
    assert np.all(abs(result.delay - result.fractional_delay)[abs(delay) < max_delay - 1] <= 0.5)


@pytest.mark.parametrize("n", [1000, 40_000])
def test_the_msc_is_that_of_the_aligned_channels(simd_target, rng, n):
    x = skewed(rng, (1, 2, n), -3.4, 2, 2e3 / 2.4e6, width=1, level_db=20)[0]
    result = renyi.coherence(x, max_delay=4, max_frequency_offset=0.002)
    assert result.msc == pytest.approx((100 / 101) ** 2, abs=0.004)
    assert np.angle(result.covariance[1, 0]) == pytest.approx(2, abs=0.02)
    assert result.fractional_delay[1] == pytest.approx(-3.4, abs=0.01)
    assert result.frequency_offset[1] == pytest.approx(2e3 / 2.4e6, abs=0.01 / n)


def test_shared_impulses_do_not_pull_the_delay(rng):
    x = skewed(rng, (20, 2, 16384), 0.4) + impulses(rng, (20, 1, 16384), 0.1)
    assert renyi.coherence(x).fractional_delay[:, 1].mean() == pytest.approx(0.4, abs=0.006)


def test_a_narrow_source_keeps_its_phase_under_a_delay_search(rng):
    x = skewed(rng, (300, 2, 1024), 0, 1, width=0.05, centre=0.11)
    result = renyi.coherence(x, max_delay=16)
    assert np.mean(result.fractional_delay[:, 1] == 0) > 0.99
    assert np.median(abs(result.phase[:, 1] - 1)) < bounds(1024, 0.05)[1]


def test_a_narrow_source_gives_a_delay_that_is_long_enough_to_tell(rng):
    x = skewed(rng, (200, 2, 4096), 40, 1, width=0.02, centre=0.2)
    result = renyi.coherence(x, max_delay=100)
    error = result.fractional_delay[:, 1] - 40
    assert error.std() < 1.4 * bounds(4096, 0.02)[0]
    assert 0.9 < np.mean(abs(error) < 1.96 * result.delay_std[:, 1]) < 0.99


def test_a_real_signal_has_a_fractional_delay_and_a_sign(rng):
    result = renyi.coherence(skewed(rng, (200, 2, 1024), 2.3, np.pi).real, max_delay=4)
    assert np.mean(result.phase[:, 1] == np.pi) > 0.98
    error = result.fractional_delay[:, 1] - 2.3
    assert 0.9 < np.mean(abs(error) < 1.96 * result.delay_std[:, 1]) < 0.99


def test_a_delay_beyond_a_long_search_is_not_taken_for_another(rng):
    result = renyi.coherence(skewed(rng, (100, 2, 1024), 600, level_db=10), max_delay=512)
    assert np.mean(result.delay[:, 1] != 0) < 0.1


@pytest.mark.parametrize(("width", "delay"), [(0.8, 19.5), (0.8, 25.5), (0.1, 25)])
def test_a_delay_beyond_the_search_leaves_delay_and_phase_unmeasured(rng, width, delay):
    x = skewed(rng, (100, 2, 1024), delay, 1, width=width, level_db=20)
    result = renyi.coherence(x, max_delay=16)
    assert result.detected.mean() > 0.9
    assert np.isinf([result.delay_std[:, 1], result.phase_std[:, 1]]).mean() > 0.98


@pytest.mark.parametrize(("n", "level"), [(1024, 1), (1024, 10), (16384, 3), (16384, 30)])
def test_a_source_in_two_bands_is_not_put_on_a_neighbouring_peak(rng, n, level):
    trials, delays = 200_000 // n, np.array([[0], [3.4]])
    source = sum(narrow(rng, (trials, 1, n), 0.03, centre, delays) for centre in (-0.2, 0.25))
    result = renyi.coherence(level * source + gaussian(rng, (trials, 2, n)), max_delay=16)
    assert np.all(abs(result.fractional_delay[:, 1] - 3.4) < 5 * result.delay_std[:, 1])
    assert np.mean(abs(result.fractional_delay[:, 1] - 3.4) < 0.1) > 0.85


def test_a_small_skew_off_centre_does_not_bias_the_phase(rng):
    result = renyi.coherence(skewed(rng, (400, 2, 1024), 0.3, 1, width=0.3, centre=0.3))
    assert 0.92 <= np.mean(abs(result.phase[:, 1] - 1) < 1.96 * result.phase_std[:, 1]) <= 0.98


def test_a_delayed_burst_is_found(rng):
    burst = 10 * gaussian(rng, (50, 64))
    x = gaussian(rng, (50, 2, 2048))
    x[:, 0, 500:564] += burst
    x[:, 1, 700:764] += 1j * burst
    result = renyi.coherence(x, max_delay=300)
    np.testing.assert_allclose(result.fractional_delay[:, 1], 200, atol=0.1)
    np.testing.assert_allclose(result.phase[:, 1], np.pi / 2, atol=0.1)


DELAYS, PHASES = np.array([0, 2.3, -5.6, 0.4, 7]), np.array([0, 1, -2, 0.5, 3])


def five_channels(rng, n=4096):
    source = narrow(rng, (1, n), 0.8, delays=DELAYS[:, None]) * np.exp(1j * PHASES[:, None])
    return source + gaussian(rng, (5, n))


@pytest.mark.parametrize("level", [0, 1], ids=["silent", "noise alone"])
@pytest.mark.parametrize(("dead", "asked", "used"), [(0, 0, 1), (3, 0, 0), (0, 2, 2)])
def test_a_dead_channel_spoils_nothing_else(rng, level, dead, asked, used):
    x = five_channels(rng)
    x[dead] = level * gaussian(rng, (4096,))
    result = renyi.coherence(x, max_delay=13, reference=asked)
    live = np.arange(5) != dead
    assert (result.status, result.reference) == ("ok", used)
    assert result.channel_detected.tolist() == live.tolist()
    np.testing.assert_allclose(result.fractional_delay, live * (DELAYS - DELAYS[used]), atol=0.05)
    assert abs(turned(result.phase - PHASES + PHASES[used])[live]).max() < 0.08
    assert np.isinf(result.delay_std).tolist() == np.isinf(result.phase_std).tolist()
    assert np.isfinite(result.delay_std).tolist() == live.tolist()
    assert result.msc == pytest.approx(0.25, abs=0.02)


def test_a_dead_reference_gives_way_under_a_weak_signal_too(rng):
    x = correlated(rng, (100, 4, 1024), 0.02)
    x[:, 0] = gaussian(rng, (100, 1024))
    result = renyi.coherence(x)
    assert np.mean(result.reference > 0) > 0.95
    assert np.mean(np.isfinite(result.phase_std[:, 3])) > 0.95


def test_a_faint_reference_gives_way_and_leaves_the_msc_alone(rng):
    source = narrow(rng, (100, 1, 1024), 0.8, delays=DELAYS[:, None]) * [[0.1], [3], [3], [3], [3]]
    result = renyi.coherence(source + gaussian(rng, source.shape), max_delay=16)
    assert np.mean(result.reference == 1) > 0.95
    assert np.mean(abs(result.msc - 0.9**2) < 0.04) > 0.95


def test_a_duplicated_channel_has_no_delay_and_leaves_the_others_theirs(rng):
    result = renyi.coherence(five_channels(rng)[[0, 0, 1]], max_delay=4)
    np.testing.assert_allclose(result.fractional_delay, [0, 0, 2.3], atol=0.05)
    assert result.delay_std[1] < 1e-4


def test_dongles_with_spikes_and_eight_bits_are_calibrated(rng):
    x = five_channels(rng, 8192) + 2 * narrow(rng, (5, 8192), 0.001) + (1 + 2j)
    x[:, 5000:] *= 2
    result = renyi.coherence(np.round(2 * x), max_delay=8)
    assert np.all(abs(result.fractional_delay - DELAYS) <= 4 * result.delay_std)
    assert np.all(abs(turned(result.phase - PHASES)) <= 4 * result.phase_std)
    assert result.delay_std.max() < 0.015


def test_without_a_signal_nothing_is_measured(rng):
    result = renyi.coherence(gaussian(rng, (3, 1024)), max_delay=9, max_frequency_offset=0.01)
    assert not (
        result.fractional_delay.any() or result.frequency_offset.any() or result.delay.any()
    )
    assert result.phase_std.tolist() == result.delay_std.tolist() == [0, np.inf, np.inf]
    assert result.bands.shape == (0, 2)
