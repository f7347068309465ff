"""`standing_still` behind GNU Radio's own Costas loop."""

import numpy as np
import pytest

import renyi
from gnuradio import blocks, digital, gr
from signals import noise

WINDOWS, SIZE = 20, 4096


def behind_a_loop(name, snr_db, bandwidth):
    """Whether the loop slipped in each window, from its own phase, and what `snr` says."""
    rng = np.random.default_rng(3)
    points, count = renyi.constellation(name), (WINDOWS + 1) * SIZE
    x = rng.choice(points, count) + noise(rng, count, 10 ** (-snr_db / 10))
    graph, sink = gr.top_block(), blocks.vector_sink_c()
    source = blocks.vector_source_c(x.astype(np.complex64))
    graph.connect(source, digital.costas_loop_cc(bandwidth, len(points)), sink)
    graph.run()
    y = np.array(sink.data())
    places = np.unwrap(np.angle(y / x))[SIZE:] * len(points) / (2 * np.pi)
    slipped = np.ptp(np.median(places.reshape(WINDOWS, -1, 128), axis=2), axis=1) > 0.7
    return slipped, renyi.snr(y[SIZE:].reshape(WINDOWS, SIZE), name).standing_still


@pytest.mark.parametrize(
    ("name", "snr_db", "bandwidth"),
    [
        ("bpsk", 0, 0.0628),
        ("qpsk", 5, 0.0628),
        ("qpsk", 7, 0.0628),
        ("8psk", 13, 0.1),
        ("bpsk", 2, 0.1),
        ("bpsk", 4, 0.2),
    ],
)
def test_a_loop_that_slips_does_not_stand_still(name, snr_db, bandwidth):
    slipped, still = behind_a_loop(name, snr_db, bandwidth)
    assert slipped.sum() >= 5
    assert still[slipped].mean() <= 0.1


@pytest.mark.parametrize(
    ("name", "snr_db", "bandwidth"),
    [("bpsk", 4, 0.0628), ("qpsk", 8, 0.02), ("qpsk", 14, 0.0628), ("8psk", 20, 0.0628)],
)
def test_a_loop_that_holds_stands_still(name, snr_db, bandwidth):
    slipped, still = behind_a_loop(name, snr_db, bandwidth)
    assert not slipped.any()
    assert still.mean() >= 0.9
