"""Every stream block outlives bad samples, bad messages and a restless flowgraph."""

import threading
import time
from collections import namedtuple

import numpy as np
import pmt
import pytest

from flowgraphs import run
from gnuradio import blocks, gr, renyi
from signals import noise, symbols
from waveforms import waveform

WINDOW = 1024
Case = namedtuple(
    "Case", "make clean field expected tolerance getter sink", defaults=[blocks.vector_sink_f]
)


def qpsk(rng, n):
    return [symbols(rng, "qpsk", 15, n, offset=0.01)]


def pair(rng, n):
    """Half of each channel's power is shared: an MSC of 1/4."""
    return list(noise(rng, (2, n)) + noise(rng, n))


def gaussian(rng, n):
    return [noise(rng, n)]


def oversampled(rng, n):
    return [waveform(rng, "qpsk", 15, n, 2)]


CASES = {
    "probe": Case(lambda: renyi.probe_snr_c("qpsk", WINDOW), qpsk, "snr_db", 15, 0.6, "snr"),
    "auto": Case(lambda: renyi.probe_snr_c("auto", WINDOW), qpsk, "snr_db", 15, 0.6, "snr"),
    "fast": Case(
        lambda: renyi.probe_snr_c("qpsk", WINDOW, lags=4, carrier_locked=True),
        lambda rng, n: [symbols(rng, "qpsk", 15, n)],
        "snr_db",
        15,
        0.6,
        "snr",
    ),
    "in_line": Case(
        lambda: renyi.carrier_robust_snr_cc("qpsk", WINDOW),
        qpsk,
        "snr_db",
        15,
        0.6,
        "snr",
        blocks.vector_sink_c,
    ),
    "waveform": Case(
        lambda: renyi.waveform_snr_c("qpsk", 2, 1), oversampled, "snr_db", 15, 0.6, "snr"
    ),
    "coherence": Case(lambda: renyi.coherence_detector_c(2, WINDOW), pair, "msc", 0.25, 0.1, "msc"),
    "power": Case(lambda: renyi.robust_power_c(WINDOW), gaussian, "power", 1, 0.15, "power"),
    # The Renyi-2 entropy of unit complex Gaussian noise is ln(2 pi).
    "entropy": Case(
        lambda: renyi.entropy_probe(complex, WINDOW),
        gaussian,
        "entropy",
        np.log(2 * np.pi),
        0.15,
        "entropy",
    ),
    "dependence": Case(
        lambda: renyi.dependence_detector(complex, WINDOW), pair, "detected", 1, 0, "pvalue"
    ),
}
each_block = pytest.mark.parametrize("case", CASES.values(), ids=CASES)


def spoiled(rng, x):
    """One stretch of each kind of trouble."""
    bits = rng.integers(0, 2**32, 2 * len(x), np.uint32).view(np.complex64)
    clipped = np.sign(x.real) + 1j * np.sign(x.imag)
    steps = 10.0 ** (np.arange(len(x)) * 7 // len(x) * 10 - 30)
    huge = np.where(rng.random(len(x)) < 0.5, 3e38, x)
    specials = [np.full(len(x), value) for value in (np.nan, np.inf, -np.inf, 0, 3e38 - 3e38j)]
    finite_bits = np.where(np.isfinite(bits), bits, 0)
    stretches = [*specials, bits, finite_bits, x * 1e-42, clipped, x * steps, huge]
    with np.errstate(all="ignore"):
        return np.concatenate([s.astype(np.complex64) for s in stretches])


@each_block
def test_the_first_clean_window_after_any_samples_is_right(case):
    rng = np.random.default_rng(1)
    block = case.make()
    symbol_count = 9000 if hasattr(block, "cn0") else 2 * WINDOW
    bad = [spoiled(rng, x) for x in case.clean(rng, symbol_count)]
    clean = case.clean(rng, 3 * symbol_count)
    streams = [np.r_[a, b.astype(np.complex64)] for a, b in zip(bad, clean, strict=True)]
    reports = run(block, *streams, output=case.sink())["report"]
    assert "invalid" in [r["status"] for r in reports]
    # The waveform block's filters reach 32 symbols back from a window.
    after = [r for r in reports if r["offset"] >= len(bad[0]) + 100 * hasattr(block, "cn0")]
    assert len(after) >= 4
    for report in after:
        assert report["status"] == "ok"
        assert report[case.field] == pytest.approx(case.expected, abs=case.tolerance)


JUNK = [
    pmt.PMT_NIL,
    pmt.PMT_T,
    pmt.intern(""),
    pmt.intern("{} %s"),
    pmt.from_double(float("nan")),
    pmt.from_complex(1j),
    pmt.init_c32vector(0, []),
    pmt.init_c32vector(2, [np.nan, 1]),
    pmt.make_vector(2, pmt.PMT_NIL),
    pmt.cons(pmt.PMT_NIL, pmt.PMT_NIL),
    pmt.to_pmt({"freq": "text", "other": (1, 2)}),
]


@each_block
def test_restarts_setters_and_junk_messages_while_it_runs(case):
    block, top, store = case.make(), gr.top_block(), blocks.message_debug()
    # One source keeps the channels aligned when a stop empties the buffers.
    streams = np.array(case.clean(np.random.default_rng(2), 40 * WINDOW), np.complex64)
    channels = len(streams)
    source = blocks.vector_source_c(streams.T.ravel(), True, channels)
    split = blocks.vector_to_streams(gr.sizeof_gr_complex, channels)
    top.connect(source, blocks.throttle(gr.sizeof_gr_complex * channels, 1e6), split)
    for index in range(channels):
        top.connect((split, index), (block, index))
    top.connect(block, blocks.null_sink(block.output_signature().sizeof_stream_item(0)))
    top.msg_connect(block, "report", store, "store")
    ports = {str(port) for port in pmt.to_python(block.message_ports_in())} - {"system"}
    window, done = 4 * WINDOW if hasattr(block, "cn0") else WINDOW, threading.Event()

    def meddle():
        while not done.wait(0.002):
            block.set_window(2 * window)
            getattr(block, case.getter)()
            block.set_window(window)

    meddler = threading.Thread(target=meddle)
    meddler.start()
    for _ in range(3):
        top.start()
        for port in ports:
            for message in JUNK:
                block.to_basic_block()._post(pmt.intern(port), message)
        time.sleep(0.02)
        top.lock()
        top.unlock()
        top.stop()
        top.wait()
    done.set()
    meddler.join()

    before, deadline = store.num_messages(), time.monotonic() + 60
    top.start()
    while store.num_messages() < before + 5 and time.monotonic() < deadline:
        time.sleep(0.01)
    top.stop()
    top.wait()
    reports = [pmt.to_python(store.get_message(before + i)) for i in range(2, 5)]
    values = [float(report[case.field]) for report in reports]
    assert np.median(values) == pytest.approx(case.expected, abs=case.tolerance)
