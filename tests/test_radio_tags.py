"""UHD's tags restart windows and stamp reports, in every stream block."""

import numpy as np
import pmt
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flowgraphs import messages_of, run, tag
from gnuradio import blocks, digital, filter, gr, renyi
from signals import noise, symbols
from waveforms import waveform

WINDOW, RATE, SECOND, BREAK = 1024, 48e3, 1_800_000_000, 1500
BLOCKS = {
    "probe": (lambda: renyi.probe_snr_c("qpsk", WINDOW), 1),
    "in_line": (lambda: renyi.carrier_robust_snr_cc("qpsk", WINDOW), 1),
    "analyzer": (lambda: renyi.link_analyzer_c("qpsk", WINDOW), 1),
    "power": (lambda: renyi.robust_power_c(WINDOW), 1),
    "coherence": (lambda: renyi.coherence_detector_c(2, WINDOW), 2),
    "entropy": (lambda: renyi.entropy_probe(complex, WINDOW), 1),
    "dependence": (lambda: renyi.dependence_detector(complex, WINDOW), 2),
}
X = symbols(np.random.default_rng(0), "qpsk", 15, 4 * WINDOW)


def rx_time(offset, seconds):
    made = tag(offset, "rx_time", None)
    whole, part = divmod(seconds, 1)
    made.value = pmt.make_tuple(pmt.from_uint64(SECOND + int(whole)), pmt.from_double(part))
    return made


def uhd(offset, seconds, frequency=437e6, rate=RATE):
    """As a USRP source sends them: at the start, and after a retune or an overflow."""
    return [
        rx_time(offset, seconds),
        tag(offset, "rx_rate", rate),
        tag(offset, "rx_freq", frequency),
    ]


def reports(name, tags, **options):
    make, inputs = BLOCKS[name]
    output = blocks.null_sink(8) if name == "in_line" else None
    return run(make(), *[X] * inputs, tags=tags, output=output, **options)["report"]


def seconds(found):
    return pytest.approx([report["time"] - SECOND for report in found], abs=1e-6)


@pytest.mark.parametrize("name", BLOCKS)
@pytest.mark.parametrize(
    "news", [rx_time(BREAK, 3), tag(BREAK, "rx_freq", 145e6), tag(BREAK, "rx_rate", 96e3)]
)
def test_each_tag_restarts_the_window(name, news):
    found = reports(name, [*uhd(0, 0), news])
    assert [report["offset"] for report in found] == [0, BREAK, BREAK + WINDOW]


@pytest.mark.parametrize("name", BLOCKS)
def test_reports_have_their_windows_time_and_frequency(name):
    found = reports(name, uhd(0, 0.25) + uhd(BREAK, 7.5, 145e6, 2 * RATE))
    assert seconds(found) == [0.25, 7.5, 7.5 + WINDOW / (2 * RATE)]
    assert [report["rx_freq"] for report in found] == [437e6, 145e6, 145e6]
    assert not {"time", "rx_freq"} & set(reports(name, [])[0])


@settings(max_examples=5)
@given(st.integers(30, 3000), st.sampled_from(["probe", "in_line", "entropy"]))
def test_tags_that_repeat_what_is_known_break_nothing(buffer, name):
    packets = [t for first in range(0, len(X), 363) for t in uhd(first, first / RATE)]
    found = reports(name, packets, buffer=buffer)
    assert seconds(found) == [i * WINDOW / RATE for i in range(4)]


@pytest.mark.parametrize("name", ["probe", "entropy"])
def test_a_tag_that_cannot_be_read_breaks_the_stream_and_gives_no_time(name):
    found = reports(name, [*uhd(0, 0), tag(BREAK, "rx_time", "noon"), tag(BREAK, "rx_rate", -1)])
    assert [(r["offset"], "time" in r) for r in found[:2]] == [(0, True), (BREAK, False)]


def test_any_inputs_tag_breaks_the_stream():
    top, detector, store = gr.top_block(), BLOCKS["coherence"][0](), blocks.message_debug()
    for channel, tags in enumerate([uhd(0, 0), uhd(0, 0, 1e9) + uhd(BREAK, 1, 1e9)]):
        top.connect(blocks.vector_source_c(X, False, 1, tags), (detector, channel))
    top.msg_connect(detector, "report", store, "store")
    top.run()
    found = [(r["offset"], r["rx_freq"]) for r in messages_of(store)]
    assert found == [(0, 437e6), (BREAK, 437e6), (BREAK + WINDOW, 437e6)]


def test_the_time_is_right_behind_a_decimator_and_a_symbol_synchroniser():
    x = waveform(np.random.default_rng(1), "qpsk", 20, 4 * WINDOW + 99, 8)
    top, probe, store = gr.top_block(), BLOCKS["probe"][0](), blocks.message_debug()
    timing = digital.symbol_sync_cc(digital.TED_GARDNER, 4, 0.003)
    source = blocks.vector_source_c(x, False, 1, uhd(0, 0) + uhd(800, 1))
    top.connect(source, filter.fir_filter_ccf(2, [1]), timing, probe)
    top.msg_connect(probe, "report", store, "store")
    top.run()
    times = [report["time"] - SECOND for report in messages_of(store)]
    assert times == pytest.approx([1 + i * 8 * WINDOW / RATE for i in range(3)], abs=1e-6)


def test_smoothing_starts_afresh_and_a_frame_ends_at_a_retune():
    retune = [tag(2 * WINDOW, "rx_freq", 1e6)]
    smoothed = run(renyi.probe_snr_c("qpsk", WINDOW, smoothing=8), X, tags=retune)["report"]
    assert smoothed[2]["snr_db"] == renyi.snr(X[2 * WINDOW : 3 * WINDOW], "qpsk").snr_db
    framed = renyi.probe_snr_c("qpsk", length_tag_key="n")
    found = run(framed, X, tags=[tag(WINDOW, "n", 3000), *retune])["report"]
    assert [(r["offset"], r["length"]) for r in found] == [(WINDOW, WINDOW)]


def test_no_waveform_window_spans_a_retune():
    rng, cut = np.random.default_rng(2), 25_000
    x = np.r_[
        waveform(rng, "qpsk", 20, 7000, 4, offset=0.1)[:cut],
        waveform(rng, "qpsk", 10, 8400, 4, offset=-0.1),
    ]
    block = renyi.waveform_snr_c("qpsk", RATE, RATE / 4)
    found = run(block, x, tags=uhd(0, 0, rate=10 * RATE) + uhd(cut, 5, 145e6, 10 * RATE))["report"]
    assert [report["snr_db"] for report in found] == pytest.approx([20, 10, 10], abs=0.3)
    assert seconds(found) == [128 / RATE, 5 + 128 / RATE, 5 + (128 + 4 * 4096) / RATE]


def test_a_surveys_signal_ends_at_a_retune_with_the_frequency_that_it_had():
    rng, cut = np.random.default_rng(3), 40_000
    x = noise(rng, 2 * cut) + np.exp(0.5j * np.arange(2 * cut))
    block = renyi.signal_survey_c(RATE, read=False)
    found = run(block, x, tags=uhd(0, 0) + uhd(cut, 5, 145e6))["report"]
    assert [(r["start"], r["stop"], r["rx_freq"]) for r in found] == [
        (0, cut, 437e6),
        (cut, 2 * cut, 145e6),
    ]
    assert seconds(found) == [0, 5]
