"""Each check behind the SNR verdict: its false alarms, its power, and what the result then says."""

from collections import Counter
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
import pytest
from scipy import stats

import renyi
from renyi import testbed
from renyi._snr.fields import Cause, Impairment
from signals import noise, symbols, with_impulses

N = 4096
T = np.arange(N)
# The chance that any check is significant in a clean window. Each has an equal share of it.
BUDGET = 0.002
# The chance that one comparison with a binomial limit fails a sound estimator.
RISK = 1e-4
TRIALS, LEAST_FOUND = 20, 18


def link(name, snr_db, **impairments):
    scenario = testbed.ImpairedLink(name, snr_db, N, "any", "any", **impairments)
    return lambda rng: scenario.draw(rng, 1).samples[0][0]


def shaped(name, snr_db, steepness):
    p = np.exp(-steepness * abs(renyi.constellation(name)) ** 2)
    return lambda rng: symbols(rng, name, snr_db, N, offset=None, p=p / p.sum())


def clipped(x, rail):
    return np.clip(x.real, -rail, rail) + 1j * np.clip(x.imag, -rail, rail)


def barely_driven(rng):
    return np.round(symbols(rng, "qpsk", 10, N))


def overdriven(rng):
    return clipped(symbols(rng, "16qam", 14, N), 0.6)


def tone(rng):
    return testbed.Tone(10).apply(noise(rng, N), rng)


def oversampled(rng):
    return np.repeat(symbols(rng, "qpsk", 60, N // 4), 4) + noise(rng, N, 0.03)


def a_fifth_impulses(rng):
    return with_impulses(rng, symbols(rng, "qpsk", 25, N), N // 5, 0)


def noise_step(rng):
    return symbols(rng, "16qam", 25, N) + noise(rng, N, 0.15) * (T > N // 2)


class Case(NamedTuple):
    """An input made for one check, what the estimator is told, and the cause if it refuses."""

    make: Callable
    told: str
    cause: Cause = Cause.NONE


CASES = {
    "fading": Case(link("qpsk", 20, fade_db=-12), "qpsk"),
    "tone": Case(link("16qam", 22, tone_db=-22), "16qam"),
    "echo": Case(link("16qam", 22, echo_db=-22, echo_delay=3), "16qam"),
    "receiver_iq": Case(link("16qam", 22, rx_iq_db=-22), "16qam"),
    "transmitter_iq": Case(link("16qam", 22, tx_iq_db=-22), "16qam"),
    "compression": Case(link("16qam", 22, compression_db=-22), "16qam"),
    "saturation": Case(link("64qam", 35, compression_db=-18), "64qam"),
    "phase_noise": Case(link("16qam", 22, jitter_db=-22), "16qam"),
    "impulses": Case(link("qpsk", 20, impulse_rate=0.01, impulse_db=0), "qpsk"),
    "interference": Case(link("qpsk", 25, interferer_db=-15), "qpsk"),
    "structure": Case(link("16qam", 30, compression_db=-20), "16qam"),
    "whiteness": Case(link("qpsk", 20, echo_db=-8, echo_delay=2), "auto"),
    "power_of_points": Case(shaped("16qam", 25, 1), "16qam"),
    "grid": Case(barely_driven, "qpsk", Cause.COARSE),
    "rails": Case(overdriven, "16qam", Cause.CLIPPED),
    "bare_carrier": Case(tone, "qpsk", Cause.BARE_CARRIER),
    "neighbours": Case(oversampled, "qpsk", Cause.NEIGHBOURS_ALIKE),
    "carrier": Case(link("8psk", 20), "qpsk", Cause.NO_CARRIER),
    "outliers": Case(a_fifth_impulses, "qpsk", Cause.TOO_IMPULSIVE),
    "steadiness": Case(noise_step, "16qam", Cause.UNSTEADY),
    "use_of_points": Case(lambda rng: symbols(rng, "bpsk", 15, N), "qpsk", Cause.OTHER_POINTS),
    "shape": Case(link("16qam", 12), "qpsk", Cause.OTHER_POINTS),
    "fine_structure": Case(link("8psk", 30), "32apsk", Cause.OTHER_POINTS),
    "rivals": Case(link("16apsk", 14), "16qam", Cause.OTHER_POINTS),
    "eye": Case(link("64qam", 30, echo_db=-9), "64qam", Cause.CLOSED_EYE),
    "entropy": Case(link("qpsk", 30, interferer_db=-15), "qpsk", Cause.NOT_GAUSSIAN),
}
# This check runs only under `refine=False`, so it shows in a result's cause and never in a fit.
UNREFINED = "entropy"

# The constellation, the SNR, the window's length and what the estimator is told.
CLEAN = [
    ("bpsk", 0, N, "bpsk"),
    ("qpsk", 5, N, "qpsk"),
    ("qpsk", 10, 256, "qpsk"),
    ("qpsk", 20, N, "qpsk"),
    ("8psk", 12, N, "8psk"),
    ("16qam", 10, N, "16qam"),
    ("16qam", 15, 512, "16qam"),
    ("16qam", 18, N, "auto"),
    ("32apsk", 18, N, "32apsk"),
    ("64qam", 12, N, "64qam"),
    ("64qam", 30, N, "64qam"),
    ("256qam", 26, N, "256qam"),
]
CLEAN_TRIALS = 600


def most_alarms(trials, rate):
    return stats.binom.isf(RISK, trials, rate)


@pytest.fixture(scope="module")
def clean():
    """The result of each clean window, and each check's p-values on them."""
    rng, results, pvalues = np.random.default_rng(1), [], {name: [] for name in CASES}
    for name, snr_db, n, told in CLEAN:
        for offset in (0, None):
            for x in symbols(rng, name, snr_db, (CLEAN_TRIALS // 2, n), offset=offset):
                fit = renyi.fit_symbols(x, told)
                results.append(fit.result)
                for check, found in pvalues.items():
                    found.append(fit.checks[check].pvalue)
    return results, {name: np.array(found) for name, found in pvalues.items()}


@cache
def outcomes(name):
    """Whether the check acted on each of its own inputs, and the result."""
    case, rng = CASES[name], np.random.default_rng(2)
    windows = [case.make(rng) for _ in range(TRIALS)]
    if name == UNREFINED:
        results = [renyi.snr(x, case.told, refine=False) for x in windows]
        return [(result.cause == case.cause, result) for result in results]
    fits = (renyi.fit_symbols(x, case.told) for x in windows)
    return [(fit.checks[name].acted, fit.result) for fit in fits]


def test_the_tables_cover_every_check_and_impairment():
    assert set(CASES) == set(renyi.fit_symbols(tone(np.random.default_rng(0)), "qpsk").checks)
    assert {name for name, _ in IMPAIRED.values()} == set(Impairment)


@pytest.mark.parametrize("name", [name for name in CASES if name != UNREFINED])
def test_small_pvalues_are_no_commoner_on_clean_links_than_they_claim(clean, name):
    pvalues = clean[1][name]
    assert np.all((pvalues >= 0) & (pvalues <= 1))
    for level in (BUDGET / len(CASES), 0.001, 0.01, 0.1):
        assert np.sum(pvalues < level) <= most_alarms(len(pvalues), level), level


def test_the_entropy_check_passes_clean_links():
    rng = np.random.default_rng(3)
    causes = Counter()
    for name, snr_db, n, told in CLEAN:
        x = symbols(rng, name, snr_db, (50, n), offset=None)
        causes.update(renyi.snr(x, told, refine=False).cause)
    assert causes[Cause.NOT_GAUSSIAN] <= most_alarms(causes.total(), BUDGET / len(CASES))


def test_all_checks_together_keep_to_the_budget(clean):
    results, pvalues = clean
    limit = most_alarms(len(results), BUDGET)
    assert np.sum(np.min(list(pvalues.values()), axis=0) < BUDGET / len(CASES)) <= limit
    assert sum(not result.ok or bool(result.impairments) for result in results) <= limit


@pytest.mark.parametrize("name", CASES)
def test_a_check_acts_on_the_input_made_for_it(name):
    assert sum(acted for acted, _ in outcomes(name)) >= LEAST_FOUND


@pytest.mark.parametrize("name", [name for name in CASES if CASES[name].cause != Cause.NONE])
def test_a_refusing_check_gives_a_mismatch_with_its_cause_and_no_number(name):
    results = [result for acted, result in outcomes(name) if acted]
    assert sum(result.cause == CASES[name].cause for result in results) >= LEAST_FOUND
    for result in results:
        assert result.status == "mismatch"
        assert np.isnan([result.snr_db, result.std_db]).all()
        assert np.isnan([result.signal_power, result.noise_power]).all()


@pytest.mark.parametrize("name", [name for name in CASES if CASES[name].cause == Cause.NONE])
def test_a_check_that_adds_to_the_model_leaves_a_reading(name):
    assert sum(result.ok and not result.cause for _, result in outcomes(name)) >= LEAST_FOUND


def test_a_missing_carrier_that_was_said_to_be_locked_is_called_turning():
    x = symbols(np.random.default_rng(4), "qpsk", 15, N, offset=0.01)
    fit = renyi.fit_symbols(x, "qpsk", carrier_locked=True)
    assert fit.checks["carrier"].acted
    assert (fit.result.status, fit.result.cause) == ("mismatch", Cause.TURNING)


def with_a_gap(rng):
    return symbols(rng, "qpsk", 15, N) * (abs(T - rng.integers(500, N - 500)) > 200)


def lightly_clipped(rng):
    x = symbols(rng, "qpsk", 15, N, offset=None)
    return clipped(x, np.quantile(abs(x.real), 0.98))


IMPAIRED = {
    "echo": (Impairment.ISI, CASES["echo"]),
    "all_pass": (Impairment.ISI, Case(link("16qam", 22, all_pass_db=-22), "16qam")),
    "receiver_iq": (Impairment.IQ_IMBALANCE, CASES["receiver_iq"]),
    "transmitter_iq": (Impairment.IQ_IMBALANCE, CASES["transmitter_iq"]),
    "compression": (Impairment.COMPRESSION, CASES["compression"]),
    "phase_noise": (Impairment.PHASE_NOISE, CASES["phase_noise"]),
    "tone": (Impairment.TONES, CASES["tone"]),
    "interference": (Impairment.INTERFERENCE, CASES["interference"]),
    "fading": (Impairment.FADING, CASES["fading"]),
    "impulses": (Impairment.IMPULSES, CASES["impulses"]),
    "gap": (Impairment.GAPS, Case(with_a_gap, "qpsk")),
    "clipping": (Impairment.CLIPPING, Case(lightly_clipped, "qpsk")),
}


@pytest.mark.parametrize("fault", IMPAIRED)
def test_an_impairment_is_named_and_no_other_is(fault):
    (name, case), rng = IMPAIRED[fault], np.random.default_rng(5)
    result = renyi.snr([case.make(rng) for _ in range(TRIALS)], case.told)
    named = Counter(result.impairments[result.ok])
    assert named[(name,)] >= LEAST_FOUND, named
