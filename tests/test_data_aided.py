import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import renyi
from signals import noise, with_impulses


def burst(rng, snr_db, shape):
    sent = rng.choice(renyi.constellation("16qam"), shape[-1])
    sent /= np.sqrt(np.mean(abs(sent) ** 2))
    offset = rng.uniform(-0.5, 0.5, shape[:-1])
    carrier = np.exp(2j * np.pi * offset[..., None] * np.arange(shape[-1]))
    return sent * carrier + noise(rng, shape, 10 ** (-snr_db / 10)), sent, offset


@pytest.mark.parametrize(("n", "snr_db"), [(26, 10), (256, 0), (256, 40), (4096, -5)])
def test_it_reaches_the_bound_at_any_offset(n, snr_db):
    x, sent, offset = burst(np.random.default_rng(n), snr_db, (400 if n < 1000 else 150, n))
    result = renyi.data_aided_snr(x, 3 * sent)
    bound = 10 / np.log(10) * np.sqrt((1 + 2 * 10 ** (-snr_db / 10)) / n)
    error = result.snr_db - snr_db
    assert np.sqrt(np.mean(error**2)) < 1.15 * bound
    assert 0.91 < np.mean(abs(error) < 1.96 * result.std_db) < 0.985
    assert result.ok.all()
    assert np.all(abs((result.frequency_offset - offset + 0.5) % 1 - 0.5) < 0.2 / n)


def test_dc_and_impulses_do_not_count_as_noise():
    rng = np.random.default_rng(1)
    x, sent, _ = burst(rng, 25, (30, 512))
    result = renyi.data_aided_snr(with_impulses(rng, x + 0.3), sent)
    assert abs(result.snr_db - 25).max() < 0.7


def test_drift_and_slow_phase_noise_do_not_count_as_noise():
    rng = np.random.default_rng(4)
    x, sent, _ = burst(rng, 20, (10, 4096))
    for phase in (np.pi * 1e-6 * np.arange(4096) ** 2, rng.normal(0, 0.01, x.shape).cumsum(-1)):
        assert renyi.data_aided_snr(x * np.exp(1j * phase), sent).snr_db.mean() == pytest.approx(
            20, abs=0.2
        )


def test_a_long_reference_keeps_to_the_bound():
    x, sent, _ = burst(np.random.default_rng(5), 10, (2, 100_001))
    result = renyi.data_aided_snr(x, sent)
    assert result.std_db == pytest.approx([4.343 * np.sqrt(1.2 / 100_001)] * 2, rel=0.01)
    assert np.all(abs(result.snr_db - 10) < 4 * result.std_db)


def test_statuses():
    rng = np.random.default_rng(2)
    x, sent, _ = burst(rng, 20, (300, 100))
    assert np.mean(renyi.data_aided_snr(x, sent[::-1]).status == "no_signal") > 0.97
    assert renyi.data_aided_snr(0 * x[0], sent).status == "no_signal"
    assert renyi.data_aided_snr(sent, sent).status == "above_range"
    assert renyi.data_aided_snr(sent[:7], sent[:7]).status == "invalid"
    x[0, 0] = np.nan
    assert list(renyi.data_aided_snr(x[:2], sent, nan_policy="propagate").status) == [
        "invalid",
        "ok",
    ]


@given(st.floats(-100, 100), st.floats(0, 6.3))
def test_gain_and_phase_do_not_change_a_result(log_gain, phase):
    x, sent, _ = burst(np.random.default_rng(3), 15, (2, 64))
    scaled = renyi.data_aided_snr(x * 10**log_gain * np.exp(1j * phase), sent)
    assert scaled.snr_db[1] == pytest.approx(renyi.data_aided_snr(x[1], sent).snr_db, abs=1e-6)


@pytest.mark.parametrize(
    ("reference", "cause"), [(np.ones(9), "reference has 9"), (np.zeros(10), "all zero")]
)
def test_a_bad_reference_names_its_cause(reference, cause):
    with pytest.raises(ValueError, match=cause):
        renyi.data_aided_snr(np.ones(10, complex), reference)


@pytest.mark.parametrize("offset", [0, 1e-4, 1e-3, 0.2])
@pytest.mark.parametrize("dc", [0, 0.5])
@pytest.mark.parametrize("kind", ["barker", "unbalanced", "on-off"])
def test_a_reference_with_a_mean_is_told_from_dc(kind, dc, offset):
    rng = np.random.default_rng(7)
    sent = {
        "barker": np.tile([1, 1, 1, 1, 1, -1, -1, 1, 1, -1, 1, -1, 1], 12),
        "unbalanced": np.where(rng.random(1024) < 0.7, 1, -1),
        "on-off": rng.permutation(np.repeat([0, np.sqrt(2)], 256)),
    }[kind]
    carrier = np.exp(2j * np.pi * (offset * np.arange(len(sent)) + rng.random((20, 1))))
    result = renyi.data_aided_snr(sent * carrier + noise(rng, carrier.shape, 1e-3) + dc, sent)
    assert np.all(abs(result.snr_db - 30) < 4 * result.std_db)
    assert sum(map(bool, result.impairments)) <= 1


def test_a_turning_carrier_that_was_called_locked_is_no_missing_signal():
    rng = np.random.default_rng(8)
    sent = rng.choice(renyi.constellation("qpsk"), 1000)
    x = sent * np.exp(0.2j * np.pi * np.arange(1000)) + noise(rng, 1000, 0.01)
    assert renyi.data_aided_snr(x, sent, carrier_locked=True).status == "mismatch"
    assert renyi.data_aided_snr(noise(rng, 1000), sent, carrier_locked=True).status == "no_signal"
