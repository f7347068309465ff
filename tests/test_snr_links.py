"""On impaired links, and on input that is not the stated points, `snr` is right or refuses."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import renyi
from renyi import testbed
from renyi.testbed.impaired_links import known_data_snr_db
from signals import noise, symbols

N = 4096
T = np.arange(N)
NAMES = ("bpsk", "qpsk", "8psk", "16qam", "32apsk", "64qam", "256qam")
LINKS_PER_NAME = 60
TRIALS = 20
seeds = st.integers(0, 2**32)


def has_reading(result):
    return np.isin(result.status, ["ok", "above_range"])


def is_right(result, truth, slack_db=1):
    return has_reading(result) & (abs(result.snr_db - truth) <= slack_db + 3 * result.std_db)


def is_wrong(result, truth, slack_db=1):
    """A truth of NaN means that no reading is right."""
    return has_reading(result) & ~is_right(result, truth, slack_db)


def windows(make, seed=1):
    rng = np.random.default_rng(seed)
    return np.array([make(rng) for _ in range(TRIALS)])


def assert_nine_in_ten(holds):
    assert np.mean(holds) >= 0.9


@cache
def random_links(name):
    drawn = testbed.RandomLinks(name).draw(
        np.random.default_rng([1, NAMES.index(name)]), LINKS_PER_NAME
    )
    return drawn.samples[0], drawn.truth


@pytest.mark.parametrize("auto", [False, True], ids=["named", "auto"])
def test_random_links_are_seldom_wrong_and_working_ones_are_read(auto):
    wrong, close = [], []
    for name in NAMES:
        x, truth = random_links(name)
        result = renyi.snr(x, "auto" if auto else name)
        working = truth >= testbed.working_snr_db(name) - 3
        wrong.extend(is_wrong(result, truth))
        close.extend((has_reading(result) & (abs(result.snr_db - truth) <= 1))[working])
    assert np.mean(wrong) <= 0.01
    assert np.mean(close) >= 0.95


def rings(*layout):
    """Points from the radius and the size of each ring."""
    return np.concatenate(
        [radius * np.exp(1j * np.pi * np.arange(1, 2 * size, 2) / size) for radius, size in layout]
    )


UNKNOWN = {
    "64apsk": rings((1, 8), (2.2, 16), (3.6, 20), (5.2, 20)),
    "star8": rings((1, 4), (2, 4)),
    "star16": rings((1, 8), (1.8, 8)),
    "6psk": rings((1, 6)),
    "4pam": np.arange(-3, 4, 2) + 0j,
}


@pytest.mark.parametrize(
    ("sent", "snr_db", "told"),
    [
        ("qpsk", 10, "bpsk"),
        ("bpsk", 15, "qpsk"),
        ("8psk", 12, "qpsk"),
        ("16qam", 8, "qpsk"),
        ("16qam", 25, "qpsk"),
        ("qpsk", 20, "8psk"),
        ("16qam", 14, "8psk"),
        ("qpsk", 15, "16qam"),
        ("16apsk", 20, "16qam"),
        ("64qam", 20, "16qam"),
        ("16qam", 14, "16apsk"),
        ("32qam", 18, "64qam"),
        ("256qam", 35, "64qam"),
        *((name, snr_db, "auto") for name in UNKNOWN for snr_db in (19, 28)),
    ],
)
def test_other_points_get_a_right_reading_or_none(sent, snr_db, told):
    x = symbols(np.random.default_rng(2), UNKNOWN.get(sent, sent), snr_db, (TRIALS, N), offset=None)
    assert_nine_in_ten(~is_wrong(renyi.snr(x, told), snr_db))


def on_each_axis(function, x):
    return function(x.real) + 1j * function(x.imag)


def quantised_noise(deviation, quantise):
    return lambda rng: on_each_axis(quantise, noise(rng, N, 2 * deviation**2))


def clipped_noise(deviations):
    return quantised_noise(1, lambda axis: np.clip(axis, -deviations, deviations))


def mid_rise(axis):
    return np.floor(axis) + 0.5


def tones(count, snr_db):
    def make(rng):
        x = symbols(rng, np.ones(1), 100, (count, N), offset=None).sum(axis=0)
        return x + noise(rng, N, count * 10 ** (-snr_db / 10))

    return make


def chirp(rate, snr_db):
    return lambda rng: symbols(rng, np.ones(1), snr_db, N, offset=None, drift=rate)


NO_SYMBOLS = {
    "mid-rise noise": quantised_noise(0.5, mid_rise),
    "finer mid-rise noise": quantised_noise(1, mid_rise),
    "mid-tread noise": quantised_noise(0.5, np.round),
    "clipped noise": clipped_noise(1.5),
    "hard-clipped noise": clipped_noise(0.7),
    "lopsided noise": lambda rng: testbed.IQImbalance(-10).apply(noise(rng, N), rng),
    "noise on one axis": lambda rng: testbed.IQImbalance(0).apply(noise(rng, N), rng),
    "weak tone": tones(1, -3),
    "strong tone": tones(1, 20),
    "two tones": tones(2, 20),
    "slow chirp": chirp(1e-5, 3),
    "full-band chirp": chirp(1 / N, 20),
}


@pytest.mark.parametrize("told", ["bpsk", "qpsk", "16qam", "auto"])
@pytest.mark.parametrize("kind", NO_SYMBOLS)
def test_input_without_symbols_gets_no_reading(kind, told):
    assert_nine_in_ten(~has_reading(renyi.snr(windows(NO_SYMBOLS[kind]), told)))


def shaped(name, snr_db):
    p = np.exp(-1.5 * abs(renyi.constellation(name)) ** 2)
    return lambda rng: symbols(rng, name, snr_db, N, p=p / p.sum())


def unscrambled(name, snr_db):
    """Random lower-case words in ASCII, mapped straight onto the points."""
    points = renyi.constellation(name)
    weights = 2 ** np.arange(int(np.log2(len(points))))

    def make(rng):
        text = rng.choice(np.frombuffer(b"   eeettaaooinshrdlucmfw", np.uint8), N)
        sent = points[np.unpackbits(text)[: N * len(weights)].reshape(N, -1) @ weights]
        return sent / np.sqrt(np.mean(abs(sent) ** 2)) + noise(rng, N, 10 ** (-snr_db / 10))

    return make


def spliced(first, second):
    """One signal up to a random place, and another after it."""
    return lambda rng: np.where(rng.integers(400, N - 400) > T, first(rng), second(rng))


def phase_jump(name, snr_db):
    return spliced(*2 * [lambda rng: symbols(rng, name, snr_db, N, offset=0.01)])


def frequency_jump(name, snr_db):
    return spliced(*2 * [lambda rng: symbols(rng, name, snr_db, N, offset=None)])


def change_of_modulation(name, snr_db):
    def make(rng):
        other = rng.choice([other for other in NAMES if other != name])
        sent = (rng.choice(renyi.constellation(one), N) for one in (name, other))
        x = np.where(rng.integers(400, N - 400) > T, *sent)
        return testbed.CarrierOffset("any", "any").apply(x, rng) + noise(
            rng, N, 10 ** (-snr_db / 10)
        )

    return make


def outside_a_gap(rng):
    return abs(T - rng.integers(N)) > rng.integers(20, 900)


def gap(name, snr_db):
    def make(rng):
        sent = symbols(rng, name, 100, N, offset=None)
        return sent * outside_a_gap(rng) + noise(rng, N, 10 ** (-snr_db / 10))

    return make


def zero_fill(name, snr_db):
    return lambda rng: symbols(rng, name, snr_db, N, offset=None) * outside_a_gap(rng)


FLAWS = (unscrambled, gap, zero_fill, phase_jump, frequency_jump, change_of_modulation)


@pytest.mark.parametrize("auto", [False, True], ids=["named", "auto"])
@pytest.mark.parametrize(
    ("flaw", "name", "snr_db"),
    [
        *((flaw, *link) for flaw in FLAWS for link in [("qpsk", 8), ("16qam", 16), ("64qam", 28)]),
        (shaped, "16qam", 14),
    ],
)
def test_uneven_data_or_a_broken_window_gets_a_right_reading_or_none(flaw, name, snr_db, auto):
    result = renyi.snr(windows(flaw(name, snr_db)), "auto" if auto else name)
    assert_nine_in_ten(~is_wrong(result, snr_db))


def link(name, snr_db, **impairments):
    def make(rng):
        drawn = testbed.ImpairedLink(name, snr_db, N, **impairments).draw(rng, TRIALS)
        return drawn.samples[0], drawn.truth

    return make


def am_to_pm(rng):
    sent = rng.choice(renyi.constellation("64qam"), (TRIALS, N))
    x = testbed.AWGN(32).apply(sent * np.exp(1j * abs(sent) ** 2 / 5), rng)
    return x, known_data_snr_db(x, sent)


def late_start(rng):
    sent = rng.choice(renyi.constellation("16qam"), (TRIALS, N))
    sent[:, : N // 10] = 0
    return sent + noise(rng, sent.shape, 1e-3), 30


def dropped_buffer(rng):
    x = symbols(rng, "qpsk", 12, (TRIALS, N))
    x[:, 1000 : 1000 + N // 10] = 0
    return x, 12


# Each has its samples and truth, what the estimator is told, and whether it may refuse.
HARD = {
    "iq imbalance": (link("256qam", 36, tx_iq_db=-23), "256qam", False),
    "am to pm": (am_to_pm, "64qam", False),
    "late start": (late_start, "auto", False),
    "dropped buffer": (dropped_buffer, "qpsk", False),
    "another carrier": (link("64qam", 30, interferer_db=-12), "64qam", True),
    "strong echo": (link("qpsk", 20, echo_db=-6, echo_delay=3), "auto", True),
    "unknown rings": (
        lambda rng: (symbols(rng, UNKNOWN["64apsk"], 19, (TRIALS, N)), 19),
        "auto",
        True,
    ),
    "shaped": (lambda rng: ([shaped("64qam", 16)(rng) for _ in range(TRIALS)], 16), "64qam", True),
    "wrong name": (lambda rng: (symbols(rng, "16qam", 12, (TRIALS, N)), np.nan), "qpsk", True),
}


@pytest.mark.parametrize("case", HARD)
def test_a_hard_link_is_read_closely_or_called_a_mismatch(case):
    make, told, may_refuse = HARD[case]
    x, truth = make(np.random.default_rng(3))
    result = renyi.snr(x, told)
    assert np.all(is_right(result, truth, 0.7) | (may_refuse & (result.status == "mismatch")))


def test_a_recording_with_a_closed_eye_is_not_read_as_a_good_link(recordings):
    known_data_db = -2.4
    x = np.fromfile(recordings / "arof_16qam.unequalised.cf32", np.complex64, N)
    result = renyi.snr(x, "16qam")
    assert result.status == "mismatch" or is_right(result, known_data_db, 0.7)


def assert_alike(one, other, tolerance_db):
    """The same verdicts, and where there is a reading, the same value and impairments."""
    for field in ("status", "cause"):
        np.testing.assert_array_equal(getattr(one, field), getattr(other, field), field)
    same = (one.impairments == other.impairments) & (abs(one.snr_db - other.snr_db) <= tolerance_db)
    assert np.all(same | ~has_reading(one))


@pytest.mark.parametrize("name", NAMES)
def test_a_list_of_points_gets_the_results_of_its_name(name):
    rng = np.random.default_rng(4)
    others = [symbols(rng, other, 18, N, offset=None) for other in NAMES]
    x = [*random_links(name)[0][:TRIALS], *others, *(make(rng) for make in NO_SYMBOLS.values())]
    assert_alike(renyi.snr(x, renyi.constellation(name).tolist()), renyi.snr(x, name), 1e-3)


def random_link(name, seed):
    return testbed.RandomLinks(name).draw(np.random.default_rng(seed), 1).samples[0][0]


@given(st.sampled_from(NAMES), seeds, st.floats(-15, 15))
def test_gain_does_not_change_an_impaired_links_result(name, seed, log_gain):
    x = random_link(name, seed)
    assert_alike(renyi.snr(x * 10**log_gain, name), renyi.snr(x, name), 0.01)


@given(st.sampled_from(NAMES), seeds, st.permutations(NAMES))
def test_the_order_of_candidates_does_not_change_an_impaired_links_result(name, seed, order):
    x = random_link(name, seed)
    one, other = renyi.snr(x, order), renyi.snr(x, NAMES)
    assert_alike(one, other, 1e-6)
    assert one.constellation == other.constellation


def test_the_order_of_candidates_does_not_break_a_near_tie():
    x = symbols(np.random.default_rng(5), "64qam", 10, (TRIALS, N))
    assert_alike(renyi.snr(x, ["64qam", "256qam"]), renyi.snr(x, ["256qam", "64qam"]), 1e-6)


@pytest.mark.parametrize(("name", "snr_db"), [("256qam", 31), ("1024qam", 38)])
def test_a_burst_too_short_for_its_carrier_has_a_bar_that_covers(name, snr_db):
    result = renyi.snr(
        symbols(np.random.default_rng(0), name, snr_db, (100, 64), offset=None), name
    )
    assert np.isnan(result.frequency_offset).any()
    assert np.mean(abs(result.snr_db - snr_db) > 1 + 3 * result.std_db) <= 0.04


def test_a_cross_of_many_points_is_not_locked_a_place_off():
    x = symbols(np.random.default_rng(3), "512qam", 33, (30, 4096), offset=None)
    assert renyi.snr(x, "512qam").snr_db == pytest.approx(33, abs=0.3)


def test_shaped_data_whose_points_have_merged_give_no_wrong_reading():
    shares = np.exp(-0.5 * abs(renyi.constellation("64qam")) ** 2)
    x = symbols(np.random.default_rng(1), "64qam", 12, (30, 4096), p=shares / shares.sum())
    result = renyi.snr(x, "64qam")
    assert np.mean(abs(result.snr_db - 12) > 0.7 + 3 * result.std_db) <= 0.1


@pytest.mark.parametrize("offset", [1e-5, 0.2])
def test_bpsk_beside_a_strong_residual_carrier_reads_its_data(offset):
    points = np.array([1, -1]) + 0.6j
    x = symbols(np.random.default_rng(2), points, 30, 4096, offset=offset)
    assert renyi.snr(x, "bpsk").snr_db == pytest.approx(30 - 10 * np.log10(1.36), abs=0.3)


def test_points_that_only_a_gross_distortion_could_give_are_refused():
    rng = np.random.default_rng(4)
    assert not renyi.snr(symbols(rng, "4pam", 20, (20, N), offset=0.013), "qpsk").ok.any()
    sent = [rng.choice(renyi.constellation(name), (20, N)) for name in ("16qam", "16apsk")]
    changed = np.where(np.arange(N) < 2500, *sent) + noise(rng, (20, N), 10**-2.5)
    assert not renyi.snr(changed, "16qam").ok.any()
