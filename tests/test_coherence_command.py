"""`gr-renyi coherence` on the files of a receiver with several channels."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

from coherence_scenes import gaussian, narrow
from renyi.cli import main

RATE = 2.4e6
DELAYS, PHASES = np.array([0, 20_000.3, -3.6]), np.array([0, 1, -2])


@pytest.fixture
def rng():
    return np.random.default_rng(8)


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(x, *flags, status=0):
        names = [f"ch{c}.cf32" for c in range(len(x))]
        for name, channel in zip(names, x, strict=True):
            channel.astype(np.complex64).tofile(name)
        assert main(["coherence", *names, *map(str, flags)]) == status
        out, err = capsys.readouterr()
        return json.loads(out) if "--json" in flags else out + err

    return run


def receiver(rng, n=100_000, delays=DELAYS):
    source = narrow(rng, (1, n), 0.5, 0.1, delays[:, None]) * np.exp(1j * PHASES[:, None])
    return source + gaussian(rng, (3, n))


def test_recordings_that_start_far_apart_are_lined_up(command, rng):
    out = command(receiver(rng), "--json", "--sample-rate", RATE, "--csv", "out.csv")
    assert out["start"] == out["delay"] == [0, 20_000, -4]
    assert out["msc"] == pytest.approx(0.25, abs=0.01)
    assert np.all(abs(out["fractional_delay"] - DELAYS) <= 4 * np.array(out["delay_std"]))
    assert np.all(abs(out["phase"] - PHASES) <= 4 * np.array(out["phase_std"]))
    assert max(out["delay_std"]) < 0.006
    np.testing.assert_allclose(np.divide(out["bands"], RATE), [[-0.15, 0.35]], atol=0.02)
    rows = list(csv.DictReader(Path("out.csv").read_text().splitlines()))
    assert np.median([float(row["fractional_delay_1"]) for row in rows]) == pytest.approx(
        20_000.3, abs=0.03
    )


def test_a_start_just_beyond_a_short_search_is_not_mistaken_for_its_alias(command, rng):
    x = receiver(rng, 50_000, np.array([0, 9000, 0]))[:2]
    assert command(x, "--json")["delay"] == [0, 9000]


def test_a_start_beyond_the_second_search_is_found(command, rng):
    source = gaussian(rng, (370_000,))
    x = np.array([source[70_000:], source[:-70_000]]) + gaussian(rng, (2, 300_000))
    assert command(x, "--json")["start"] == [0, 70_000]


def test_it_says_what_to_try_where_it_finds_nothing(command, rng):
    out = command(receiver(rng)[:2], "--max-start", 1000)
    assert "over 1000 samples apart" in out
    assert "--max-frequency-offset" in out


def test_a_far_start_and_a_frequency_offset_are_found_together(command, rng):
    x = receiver(rng)[:2]
    x[1] *= np.exp(2j * np.pi * 2e3 / RATE * np.arange(x.shape[1]))
    out = command(x, "--json", "--sample-rate", "2.4M", "--max-frequency-offset", "5k")
    assert out["delay"] == [0, 20_000]
    assert out["frequency_offset"][1] == pytest.approx(2e3, abs=4 * out["frequency_std"][1])
    assert out["frequency_std"][1] < 10
    assert out["phase"] == [0, None]


def test_phases_from_different_delays_are_not_averaged(command, rng):
    x = receiver(rng, 40_960, np.array([0, 2, 0]))[:2]
    x[1, 30_720:] = 1j * np.roll(x[1], 5)[30_720:]
    out = command(x, "--json", "--max-delay", 8)
    assert (out["delay"], out["disagreeing"]) == ([0, 2], [0, 10])
    assert out["phase"][1] == pytest.approx(1, abs=0.03)


def test_a_dead_reference_gives_way(command, rng):
    x = receiver(rng)
    x[0] = gaussian(rng, x.shape[1:])
    out = command(x, "--json")
    assert (out["reference"], out["delay"]) == (1, [None, 0, -20_004])
    assert out["channel_detected"][0] <= 1
    assert "does not share the signal" in command(x, "--reference", 2, "--pfa", 1e-6)


def test_spurs_are_excluded_in_hertz(command, rng):
    x = gaussian(rng, (2, 20_480)) + 3 * np.exp(-2j * np.pi * 250e3 / RATE * np.arange(20_480))
    assert command(x, "--json")["detected"] == 20
    assert command(x, "--json", "--sample-rate", RATE, "--exclude", "-250k")["detected"] == 0
    assert "needs --sample-rate" in command(x, "--exclude", "-260k:-240k", status=2)
