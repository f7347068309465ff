import numpy as np
import pytest
from scipy import special, stats

from gnuradio import blocks, digital
from renyi import testbed as tb

ONES = np.ones((200, 500))


def test_a_chain_applies_its_stages_in_order_and_repeats_with_its_seed():
    chain = tb.Fading(0.01) | tb.CarrierOffset("any", "any") | tb.PhaseNoise(0.1) | tb.AWGN(10)
    x = ONES[:3]
    assert np.array_equal(chain(x, seed=1), chain(x, seed=1))
    assert not np.array_equal(chain(x, seed=1), chain(x, seed=2))
    turned = (tb.AWGN(0) | tb.Drift(1e-3))(x, seed=1)
    assert turned == pytest.approx(tb.Drift(1e-3)(tb.AWGN(0)(x, seed=1)))


def test_noise_is_circular_at_the_stated_level():
    noise = tb.AWGN(13)(ONES, seed=1) - 1
    assert np.mean(abs(noise) ** 2) == pytest.approx(10**-1.3, rel=0.02)
    assert abs(np.mean(noise**2)) < 1e-3


def test_offset_drift_and_phase_noise_have_their_stated_units():
    y = (tb.CarrierOffset(0.01, 0.5) | tb.Drift(1e-4))(ONES[0])
    frequency = np.diff(np.unwrap(np.angle(y))) / (2 * np.pi)
    assert np.angle(y[0]) == pytest.approx(0.5)
    assert frequency == pytest.approx(0.01 + 1e-4 * (np.arange(499) + 0.5))
    walk = tb.PhaseNoise(0.03)(ONES, seed=2)
    assert np.angle(walk[:, 1:] / walk[:, :-1]).std() == pytest.approx(0.03, rel=0.02)
    drawn = tb.CarrierOffset((0.1, 0.2))(ONES, seed=3)
    assert stats.kstest(np.angle(drawn[:, 1]) / (2 * np.pi), "uniform", (0.1, 0.1)).pvalue > 1e-3


def test_fading_has_clarkes_correlation_and_rices_envelope():
    gain = tb.Fading(0.02)(np.ones((3000, 30)), seed=4)
    expected = special.j0(2 * np.pi * 0.02 * np.arange(30))
    assert np.mean(gain * gain[:, :1].conj(), axis=0) == pytest.approx(expected, abs=0.06)
    block = tb.Fading(0, k_factor=4)(np.ones((3000, 2)), seed=5)
    assert block[:, 0] == pytest.approx(block[:, 1])
    assert stats.kstest(abs(block[:, 0]), "rice", (8**0.5, 0, 0.1**0.5)).pvalue > 1e-3


def test_impulses_have_their_rate_and_level():
    added = tb.Impulses(0.1, 20)(0 * ONES, seed=6)
    assert np.mean(added != 0) == pytest.approx(0.1, rel=0.05)
    assert np.mean(abs(added[added != 0]) ** 2) == pytest.approx(100, rel=0.05)
    shared = tb.Impulses(0.1, shared=True)(np.zeros((2, 500)), seed=7)
    assert shared.any() and np.array_equal(*shared)


def test_contamination_biases_the_sample_estimators_as_the_thesis_derives():
    noise = tb.sweep(tb.Noise(outlier_rate=0.1, outlier_db=10), {}, ["sample"], workers=1)
    assert noise["mean"] == pytest.approx(1 + 0.1 * 10, rel=0.02)
    antennas = tb.Antennas(0.8, 2000, replacement_rate=0.2)
    found = tb.sweep(antennas, {}, ["sample"], trials=50, workers=1)
    assert found["mean"] == pytest.approx(0.8 * (1 - 2 * 0.2) ** 2, rel=0.03)


def test_the_truth_under_fading_is_each_windows_own_snr():
    drawn = tb.Link("qpsk", 40, doppler=0).draw(np.random.default_rng(8), 50)
    power_db = 10 * np.log10(np.mean(abs(drawn.samples[0]) ** 2, axis=1))
    assert drawn.truth == pytest.approx(40 + power_db, abs=0.1)
    assert drawn.truth.std() > 3


def test_a_link_takes_gnu_radios_constellations():
    link = tb.Link(digital.constellation_8psk(), 100)
    x = link.draw(np.random.default_rng(9), 1).samples[0]
    assert abs(x) == pytest.approx(1, abs=1e-3)
    assert link.bounds() == pytest.approx(tb.Link("8psk", 100).bounds(), rel=1e-3)


def test_a_flowgraph_channel_runs_its_blocks_on_each_row():
    x = tb.AWGN(0)(ONES[:3], seed=10)
    channel = tb.Flowgraph(lambda seed: [blocks.multiply_const_cc(2j), blocks.conjugate_cc()])
    assert channel(x) == pytest.approx((2j * x).conj(), rel=1e-5)
    with pytest.raises(ValueError, match="one output per input"):
        tb.Flowgraph(lambda seed: blocks.keep_one_in_n(8, 4))(x)


def test_a_sweep_through_the_stock_channel_model_reads_its_noise():
    def link(snr_db):
        model = tb.ChannelModel(noise_voltage=10 ** (-snr_db / 20), frequency_offset=0.02)
        return tb.Link("qpsk", snr_db, channel=model, noise=False)

    first, again = (
        tb.sweep(link, {"snr_db": [10, 25]}, ["m2m4"], trials=20, workers=1) for _ in range(2)
    )
    assert first["mean"] == pytest.approx([10, 25], abs=0.25)
    assert np.array_equal(first["mean"], again["mean"])


@pytest.mark.parametrize("shape", ["gaussian", "mixture", "student", "pareto", "uniform"])
def test_each_density_has_its_stated_entropy(shape):
    x = tb.Density(shape, 0.7, 400_000).draw(np.random.default_rng(11), 1).samples[0][0]
    counts = np.unique(np.floor(x / 0.01), return_counts=True)[1]
    collisions = np.sum(counts * (counts - 1.0)) / len(x) ** 2
    assert -np.log(collisions / 0.01) == pytest.approx(0.7, abs=0.015)


@pytest.mark.parametrize(("separation", "smi"), [(0, 0.1), (0.9, 0.1), (0.9, 1)])
def test_each_mixture_has_its_stated_smi_and_no_correlation(separation, smi):
    pair = tb.MixturePair(smi, separation, 1_000_000).draw(np.random.default_rng(12), 1).samples
    x, y = (side[0] for side in pair)
    assert np.cov(x, y) == pytest.approx(np.eye(2), abs=0.01)
    if separation == 0:  # E x² y² = 1 + 2 rho², and the SMI is rho⁴ / (1 - rho⁴)
        assert (np.mean((x * y) ** 2) - 1) / 2 == pytest.approx((smi / (1 + smi)) ** 0.5, rel=0.03)
    else:
        table = np.histogram2d(x.clip(-1.8, 1.8), y.clip(-1.8, 1.8), 72)[0]
        expected = np.outer(table.sum(axis=1), table.sum(axis=0)) + 1e-9
        assert np.sum(table**2 / expected) - 1 - 71**2 / len(x) == pytest.approx(smi, rel=0.1)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: tb.Link(offset="some"), "offset"),
        (lambda: tb.Link(n=1e9), "n must"),
        (lambda: tb.Link(n=10**9), "n must"),
        (lambda: tb.Link(impulse_rate=2), "rate of impulses"),
        (lambda: tb.Link(k_factor=3), "doppler"),
        (lambda: tb.Link(channel=abs), "Channel"),
        (lambda: tb.Antennas(msc=1.5), "msc"),
        (lambda: tb.Density("cauchy"), "shape"),
        (lambda: tb.Replacement(0.1)(np.ones(10)), "shape"),
    ],
)
def test_bad_parameters_are_named(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()
