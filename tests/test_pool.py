"""The pooling rule, on simulated windows whose p-values have a known law."""

import dataclasses

import numpy as np
import pytest
from scipy import stats

import renyi
from renyi._snr.fields import Cause
from renyi._snr.pool import Pool
from renyi._snr.result import column_of
from signals import symbols

NOISE = dict(status="no_signal", cause=Cause.NOISE, snr_db=-10, std_db=5)
REFUSED = dict(status="mismatch", cause=Cause.OTHER_POINTS, snr_db=np.nan, std_db=np.nan)
STRONG = renyi.snr(symbols(np.random.default_rng(0), "qpsk", 15, 4096), "qpsk")
STRONG = dataclasses.replace(STRONG, snr_db=15, std_db=0.07, pvalue=0, rejected_fraction=0)


def windows(count, **fields):
    """A batch like `STRONG`, with one value or an array for each field that differs."""
    return renyi.SnrResult(
        **{
            name: value if isinstance(value, np.ndarray) else column_of(name, [value]).repeat(count)
            for name, value in (vars(STRONG) | fields).items()
        }
    )


def weak(z):
    """Windows that read -6 dB +/- 0.5 on average where z has mean 2, and pass a 1% test alone."""
    pvalue = stats.norm.sf(z)
    status = np.where(pvalue < 0.01, "ok", "no_signal")
    cause = np.where(pvalue < 0.01, "", str(Cause.NOISE))
    return windows(len(z), pvalue=pvalue, status=status, cause=cause, snr_db=z / 2 - 7, std_db=0.5)


def pooled(*batches):
    pool = Pool()
    for batch in batches:
        pool.add(batch)
    return pool.pooled()


@pytest.mark.parametrize("count", [1, 3, 20, 500])
def test_noise_gives_a_reading_once_in_a_hundred_pools_of_any_size(count):
    rng, trials = np.random.default_rng(count), 2000
    results = [pooled(weak(rng.normal(size=count))).result for _ in range(trials)]
    low, high = stats.binom.interval(0.999, trials, 0.01)
    assert low <= sum(result.ok for result in results) <= high
    assert all(result.ok == (result.pvalue <= 0.01) for result in results)


def test_slightly_small_p_values_in_a_long_file_are_no_signal():
    result = pooled(weak(np.random.default_rng(1).normal(0.1, 1, 100_000))).result
    assert (result.status, result.cause) == ("no_signal", Cause.NOISE)


def test_three_beacons_in_a_thousand_windows_count_and_chance_readings_do_not():
    noise = weak(stats.norm.isf((np.arange(1200) + 0.5) / 1200))
    assert noise.ok.sum() == 12
    result, counted, typical = pooled(noise, windows(3), windows(4, **REFUSED, pvalue=0.4))
    assert (result.status, result.snr_db, result.cause) == ("ok", 15, "")
    assert (np.flatnonzero(counted).tolist(), typical) == ([1200, 1201, 1202], 1201)


def test_the_windows_that_count_are_those_of_benjamini_and_hochberg():
    z = np.random.default_rng(2).normal(size=2000) + 4 * (np.arange(2000) < 200)
    p = stats.norm.sf(z)
    passed = np.sort(p)[np.sort(p) <= 0.009 * np.arange(1, 2001) / 2000]
    np.testing.assert_array_equal(pooled(weak(z)).counted, p <= passed.max())


@pytest.mark.parametrize(("shift", "count"), [(1, 200), (2, 30), (3, 100)])
def test_a_weak_steady_signal_is_found_and_read_without_selection_bias(shift, count):
    rng = np.random.default_rng(shift)
    results = [pooled(weak(rng.normal(shift, 1, count))).result for _ in range(300)]
    found = [result for result in results if result.ok]
    errors = np.array([(r.snr_db - (shift / 2 - 7)) / r.std_db for r in found])
    assert len(found) >= 297
    assert abs(errors.mean()) < 0.2
    assert 0.75 < errors.std() < 1.1


def test_a_weak_beacon_is_not_read_as_the_noise_between_its_bursts():
    rng = np.random.default_rng(3)
    result = pooled(weak(np.r_[rng.normal(3.5, 1, 300), rng.normal(size=700)])).result
    assert result.snr_db == pytest.approx(3.5 / 2 - 7, abs=0.3)


@pytest.mark.parametrize("count", [9, 100])
def test_the_standard_error_covers_a_signal_that_varies(count):
    rng = np.random.default_rng(count)
    results = [pooled(windows(count, snr_db=rng.uniform(5, 25, count))).result for _ in range(500)]
    assert np.mean([abs(r.snr_db - 15) < 1.96 * r.std_db for r in results]) > 0.88
    spread = np.std([r.snr_db for r in results])
    assert np.mean([r.std_db for r in results]) == pytest.approx(spread, rel=0.25)


def test_more_refusals_than_readings_give_no_reading_and_the_commonest_cause():
    others = windows(3, **REFUSED), windows(2, **REFUSED | {"cause": Cause.CLIPPED})
    result, counted, _ = pooled(windows(4), *others, windows(50, **NOISE, pvalue=0.5))
    assert (result.status, result.cause) == ("mismatch", Cause.OTHER_POINTS)
    assert np.isnan([result.snr_db, result.std_db, result.signal_power]).all()
    assert not counted.any()
    assert pooled(windows(5), *others).result.ok


@pytest.mark.parametrize(("refused", "status"), [(5, "no_signal"), (200, "mismatch")])
def test_refusals_without_a_signal_count_only_beyond_chance(refused, status):
    batches = windows(refused, **REFUSED, pvalue=np.nan), windows(500, **NOISE, pvalue=0.5)
    assert pooled(*batches).result.status == status


def test_invalid_and_silent_windows_change_no_reading():
    invalid = windows(90, **REFUSED | {"status": "invalid", "cause": Cause.NOT_FINITE})
    silent = windows(90, **NOISE | {"cause": Cause.SILENCE}, pvalue=1)
    signal = weak(np.random.default_rng(4).normal(2, 1, 20))
    assert pooled(invalid, silent, signal).result.snr_db == np.median(signal.snr_db)
    assert pooled(invalid).result.cause == Cause.NOT_FINITE
    assert pooled(silent).result.cause == Cause.SILENCE
    assert pooled().result.status == "invalid"


def test_impairments_are_named_beyond_chance_or_where_samples_were_set_aside():
    result = pooled(
        windows(889, impairments=()),
        windows(10, impairments=("tones",)),
        windows(100, impairments=("isi",)),
        windows(1, impairments=("gaps",), rejected_fraction=0.5),
    ).result
    assert result.impairments == ("isi", "gaps")
    assert result.rejected_fraction == pytest.approx(0.5 / 1000)
