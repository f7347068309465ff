"""Waveform SNR's `freq` output keeps an upstream translating filter on the carrier."""

import numpy as np
import pmt
import pytest

from flowgraphs import messages_of
from gnuradio import blocks, filter, gr, renyi
from waveforms import waveform

BAUD, SPS, WINDOW, COUNT = 9600, 16, 4096, 20
RATE = SPS * BAUD


def steered(hertz, start, *, window=WINDOW, steers=True, buffer=0, more=(), **options):
    """Reports and the filter, for a carrier at `hertz` and a filter that begins at `start`."""
    count = COUNT * WINDOW + 200
    path = np.interp(np.arange(count * SPS), [0, count * SPS], np.broadcast_to(hertz, 2))
    x = waveform(np.random.default_rng(0), "qpsk", 15, count, SPS, offset=path / BAUD)
    taps = filter.firdes.low_pass(1, RATE, 1.5 * BAUD, 0.5 * BAUD)
    tuner = filter.freq_xlating_fir_filter_ccf(4, taps, start, RATE)
    tuner.set_min_output_buffer(buffer)
    block = renyi.waveform_snr_c("qpsk", RATE / 4, BAUD, window, **options)
    top, store = gr.top_block(), blocks.message_debug()
    top.connect(blocks.vector_source_c(x), tuner, block)
    top.msg_connect(block, "report", store, "store")
    top.msg_connect(
        block, "freq", *((tuner, "freq") if steers else (blocks.message_debug(), "store"))
    )
    for center in more:
        tuner.to_basic_block()._post(pmt.intern("freq"), pmt.to_pmt({"freq": center}))
    top.run()
    found = messages_of(store)
    truth = [path[4 * report["offset"] + SPS * window // 2] for report in found]
    return found, truth, tuner


@pytest.mark.parametrize("options", [{}, {"buffer": 2**16}, {"window": 1024}, {"center": 1500}])
def test_the_filter_settles_on_the_carrier_at_any_delay_and_no_window_suffers(options):
    found, truth, tuner = steered(31_500, 30_000, **options)
    assert len(found) == COUNT * WINDOW // options.get("window", WINDOW)
    assert [report["carrier_hz"] for report in found] == pytest.approx(truth, abs=1)
    assert [report["snr_db"] for report in found] == pytest.approx([15] * len(found), abs=0.55)
    assert tuner.center_freq() == pytest.approx(31_500, abs=1)


def test_a_carrier_is_followed_far_beyond_the_filters_first_passband():
    found, truth, tuner = steered([10_000, -10_000], 10_000)
    assert len(found) >= COUNT - 1
    assert [report["carrier_hz"] for report in found] == pytest.approx(truth, abs=20)
    assert [report["snr_db"] for report in found] == pytest.approx([15] * len(found), abs=0.4)
    assert tuner.center_freq() < -7000


def test_the_filter_may_still_be_tuned_by_hand():
    found, _, _ = steered(-40_000, 30_000, more=[-39_000.0])
    assert found[-1]["carrier_hz"] == pytest.approx(-40_000, abs=1)


def test_behind_a_filter_that_it_does_not_steer_frequencies_are_its_own_inputs():
    found, _, _ = steered(31_500, 30_000, steers=False)
    assert found[-1]["carrier_hz"] == pytest.approx(1500, abs=1)
