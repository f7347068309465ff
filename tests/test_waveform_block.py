import threading

import numpy as np
import pmt
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flowgraphs import run
from gnuradio import blocks, gr, renyi
from waveforms import received, shaped, waveform

BAUD = 9600
WINDOW = 4 * 4096


@pytest.fixture(scope="module")
def qpsk():
    """Five windows at 15 dB, 4 samples per symbol, 480 Hz off centre."""
    return waveform(np.random.default_rng(0), "qpsk", 15, 5 * 4096 + 64, 4, offset=0.05)


def probe(constellation="qpsk", *window, **options):
    return renyi.waveform_snr_c(constellation, 4 * BAUD, BAUD, *window, **options)


def test_every_output_gives_the_array_calls_reading(qpsk):
    block = probe(code_rate=0.5)
    assert np.isnan([block.snr(), block.noise(), block.frequency()]).all()
    out = run(block, 10 * qpsk, ports=("report", "snr", "freq"), output=blocks.vector_sink_f())
    readings = [report["snr_db"] for report in out["report"]]
    assert [report["offset"] for report in out["report"]] == [128 + i * WINDOW for i in range(5)]
    assert readings == pytest.approx([15] * 5, abs=0.3)
    whole = renyi.waveform_snr(qpsk, "qpsk", 4 * BAUD, symbol_rate=BAUD, center=0)
    assert np.median(readings) == pytest.approx(whole.snr_db, abs=0.005)
    assert set(out["report"][0]) == {"offset", *vars(whole)}
    assert (out["report"][0]["cause"], out["report"][0]["impairments"]) == ("", ())
    assert out["snr"] == readings
    assert out["sink"].data() == pytest.approx(readings)
    assert out["freq"] == [("freq", pytest.approx(480, abs=0.5))] * 5
    assert (block.status(), block.snr(), block.ebn0()) == ("ok", readings[-1], readings[-1])
    assert (block.signal(), block.noise()) == pytest.approx((20, 5), abs=0.3)
    assert block.cn0() == pytest.approx(15 + 10 * np.log10(BAUD), abs=0.3)
    assert block.frequency() == pytest.approx(480, abs=0.5)


@settings(max_examples=4)
@given(st.integers(40, 5000))
def test_the_buffer_size_changes_nothing(qpsk, buffer):
    sinks = [
        run(probe("qpsk", 32), qpsk[:34000], ports=(), buffer=size, output=blocks.vector_sink_f())
        for size in (buffer, None)
    ]
    assert len(sinks[0]["sink"].data()) == 2 * 128
    np.testing.assert_array_equal(sinks[0]["sink"].data(), sinks[1]["sink"].data())
    assert np.isfinite(sinks[0]["sink"].data()).mean() > 0.95


def test_a_pass_is_followed_throughout():
    t = np.linspace(-1, 1, 50 * WINDOW + 256)
    doppler = -10.5e3 * t / np.hypot(t, 0.33)
    x = waveform(np.random.default_rng(1), "bpsk", 12, len(t) // 4, 4, offset=doppler / BAUD)
    for options in ({"search_width": 10e3}, {"center": 10e3}):
        reports = run(probe("bpsk", **options), x)["report"]
        assert [report["status"] for report in reports] == ["ok"] * 50
        assert [report["snr_db"] for report in reports] == pytest.approx([12] * 50, abs=0.3)
        middles = [doppler[report["offset"] + WINDOW // 2] for report in reports]
        assert [report["carrier_hz"] for report in reports] == pytest.approx(middles, abs=10)


def test_each_short_burst_is_one_window_that_reads_within_its_interval():
    rng = np.random.default_rng(5)
    bursts = [np.r_[np.zeros(16 * 960), shaped(rng, "16qam", 960, 4)] for _ in range(40)]
    x = np.concatenate([received(rng, b, 20, 4, rng.uniform(-0.1, 0.1)) for b in bursts])
    reports = run(probe("16qam"), x)["report"]
    errors = [(r["snr_db"] - 20) / r["std_db"] for r in reports if r["status"] == "ok"]
    starts = [r["offset"] for r in reports if r["status"] == "ok"]
    assert starts == pytest.approx([(16 + 20 * i) * 960 + 32 for i in range(40)], abs=40)
    assert {r["status"] for r in reports} == {"ok", "no_signal"}
    assert np.abs(errors).max() < 4


@pytest.mark.parametrize(
    ("fill", "status"),
    [(np.nan, "invalid"), (np.inf, "invalid"), (0, "no_signal"), (3e38, None), (1e-42, None)],
)
def test_the_window_after_any_samples_is_right(qpsk, fill, status):
    x = qpsk.copy()
    x[WINDOW : 2 * WINDOW + 256] = fill
    reports = run(probe(), x)["report"]
    assert reports[1]["status"] != "ok"
    assert status in (None, reports[1]["status"])
    assert [report["snr_db"] for report in reports[3:]] == pytest.approx([15, 15], abs=0.3)


def test_a_refused_window_is_never_a_bare_number(qpsk):
    x = qpsk[: 3 * WINDOW + 256].copy()
    x[WINDOW + 999] = np.nan
    x[2 * WINDOW :] = waveform(np.random.default_rng(2), "qpsk", 15, 5000, 4.4)[: WINDOW + 256]
    block = probe()
    out = run(block, x, ports=("report", "snr", "freq"), output=blocks.vector_sink_f())
    assert [report["status"] for report in out["report"]] == ["ok", "invalid", "mismatch"]
    assert np.isnan(out["sink"].data()).tolist() == [False, True, True]
    assert len(out["snr"]) == len(out["freq"]) == 1
    assert (block.status(), block.snr()) == ("mismatch", out["snr"][0])


@pytest.mark.parametrize("value", [("freq", 9000.0), {"freq": 9000}, 9000.0])
def test_a_freq_message_moves_the_search(value):
    x = waveform(np.random.default_rng(3), "qpsk", 15, 4200, 4, offset=1)
    block = probe()
    assert run(probe(), x)["report"][0]["status"] != "ok"
    good = pmt.cons(*map(pmt.to_pmt, value)) if isinstance(value, tuple) else pmt.to_pmt(value)
    malformed = ["text", None, {"gain": 1}, {"freq": "x"}, np.nan, 1e9, 1j, [1, 2]]
    for message in (good, *map(pmt.to_pmt, malformed), pmt.cons(pmt.PMT_T, pmt.PMT_F)):
        block._post(pmt.intern("freq"), message)
    assert run(block, x)["report"][0]["carrier_hz"] == pytest.approx(BAUD, abs=1)
    assert block.center() == 9000


def test_settings_that_do_not_fit_each_other_are_a_cause_until_they_do(qpsk):
    block = probe()
    block.set_tuning(BAUD * 2, BAUD, 4096, 15e3, 0.35, 0)
    report = run(block, qpsk)["report"][0]
    assert (report["status"], np.isnan(report["snr_db"])) == ("invalid", True)
    assert "outside the sampled band" in report["cause"]
    block.set_tuning(BAUD * 40, BAUD * 10, 4096, 15e3, 0.35, 0)
    assert run(block, qpsk)["report"][0]["snr_db"] == pytest.approx(15, abs=0.3)


def test_setters_work_while_the_flowgraph_runs(qpsk):
    block = renyi.waveform_snr_c("16qam", 2000, 1000)
    top, enough = gr.top_block(), threading.Event()
    top.connect(blocks.vector_source_c(qpsk, True), block)
    top.start()
    try:
        block.set_rates(4 * BAUD, BAUD)
        block.set_constellation("qpsk")
        block.set_window(2048)
        block.set_rolloff(0.3)
        block.set_code_rate(0.5)
        block.set_search_width(1000)
        with pytest.raises(ValueError, match="samples per symbol"):
            block.set_symbol_rate(4 * BAUD)
        top.lock()
        top.unlock()
        for step in range(2000):
            block.set_center(step % 100)  # as a Doppler prediction would
            if abs((ebn0 := block.ebn0()) - 15) < 0.4:
                break
            enough.wait(0.005)
    finally:
        top.stop()
        top.wait()
    assert ebn0 == pytest.approx(15, abs=0.4)
    assert block.window() == 2048
