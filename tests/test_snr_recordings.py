"""Real captures. The expected figures are those of an independent implementation, or the MER."""

import numpy as np
import pytest

import renyi
from signals import noise


def windows(folder, name, length=4096):
    x = np.fromfile(folder / f"{name}.cf32", np.complex64)
    return x[: len(x) // length * length].reshape(-1, length) if len(x) > length else x[None]


@pytest.mark.parametrize(
    ("capture", "name", "expected", "unlocked_within"),
    [
        ("lilacsat1_bpsk", "bpsk", 10.9, 0.3),
        ("by701_bpsk", "bpsk", 3.0, 0.3),
        ("aero_oqpsk", "qpsk", 16.4, None),
        ("arof_16qam", "16qam", 21.3, None),
        ("wifi_16qam", "16qam", 31.2, 0.5),
        ("wifi_64qam", "64qam", 30.64, 0.5),
    ],
)
def test_captures_read_the_same_locked_or_not(recordings, capture, name, expected, unlocked_within):
    x = windows(recordings, f"{capture}.locked")
    for options in ({"carrier_locked": True, "refine": False}, {"carrier_locked": True}, {}):
        result = renyi.snr(x, name, **options)
        assert result.ok.all()
        assert np.median(result.snr_db) == pytest.approx(expected, abs=0.3)
    assert np.all(renyi.snr(x, "auto").constellation == name)
    if unlocked_within:
        unlocked = renyi.snr(windows(recordings, f"{capture}.unlocked"), name)
        assert np.median(unlocked.snr_db) == pytest.approx(
            np.median(result.snr_db), abs=unlocked_within
        )


@pytest.mark.parametrize(
    ("capture", "mer_db", "snr_db"),
    [("arof_16qam", 20.54, 10), ("wifi_16qam", 30.93, 10), ("wifi_64qam", 30.64, 15)],
)
def test_refining_gains_on_captures_with_noise_added(recordings, capture, mer_db, snr_db):
    x = np.resize(windows(recordings, f"{capture}.locked", 2500), (40, 2500))
    x = x + noise(np.random.default_rng(1), x.shape, 10 ** (-snr_db / 10) - 10 ** (-mer_db / 10))
    name = capture.split("_")[1]
    refined, plain = (renyi.snr(x, name, refine=r).snr_db - snr_db for r in (True, False))
    assert np.mean(refined**2) < np.mean(plain**2)
