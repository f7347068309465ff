import time

import numpy as np
import pmt
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from coherence_scenes import correlated, gaussian, impulses, received
from flowgraphs import EXAMPLES, compile_grc, run, run_script
from gnuradio import blocks, gr, renyi


def streams(channels, n, msc=0.1):
    rng, shape = np.random.default_rng(3), (1, channels, n)
    return received(correlated(rng, shape, msc) + impulses(rng, shape))[0]


@given(st.integers(64, 400), st.integers(0, 500), st.integers(1, 3000))
def test_blocks_agree_with_arrays_at_any_buffer_size(window, hop, buffer):
    x = streams(3, 2000)
    windows = sliding_window_view(x, window, axis=1)[:, :: hop or window].swapaxes(0, 1)
    options = {"max_delay": 5, "pfa": 0.01, "min_msc": 0.08, "groups": [[0], [1, 2]]}
    options |= {"max_frequency_offset": 0.003, "reference": 1, "exclude": [(0.1, 0.12)]}
    expected = renyi.coherence(windows, **options)
    detector = renyi.coherence_detector_c(3, window, hop=hop, **options)
    got = run(detector, *x, buffer=buffer, output=blocks.vector_sink_f())
    assert [r["offset"] for r in got["report"]] == list(range(0, 2001 - window, hop or window))
    for name, values in vars(expected).items():
        reported = np.concatenate([np.ravel(r[name]) for r in got["report"]])
        values = values[np.isfinite(values)] if name == "bands" else values
        np.testing.assert_array_equal(reported, values.ravel())
    for name in "fractional_delay", "phase_std", "frequency_offset", "channel_detected":
        assert getattr(detector, name)() == getattr(expected, name)[-1].tolist()
    np.testing.assert_array_equal(got["sink"].data(), expected.msc.astype(np.float32))
    assert (detector.msc(), detector.delay()) == (expected.msc[-1], expected.delay[-1].tolist())

    meter = renyi.robust_power_c(window, hop=hop)
    got = run(meter, x[1], buffer=buffer, output=blocks.vector_sink_f())
    powers = renyi.variance(windows[:, 1])
    assert [r["power"] for r in got["report"]] == powers.tolist()
    np.testing.assert_array_equal(got["sink"].data(), powers.astype(np.float32))
    assert meter.power_db() == pytest.approx(10 * np.log10(powers[-1]))


def with_exact_msc(values, n=1024):
    """Windows whose sample MSCs are `values`, from orthogonal tones."""
    a, b = np.exp(2j * np.pi * np.outer([5, 90], np.arange(n)) / n)
    return np.tile(a, len(values)), np.ravel([v**0.5 * a + (1 - v) ** 0.5 * b for v in values])


@pytest.mark.parametrize(
    ("values", "options", "changes"),
    [
        # p = (1 - MSC)^1022 is 1e-3 at 0.0067, and its square root at 0.0034.
        ([0.005, 0.008, 0.005, 0.008, 0.002, 0.005], {}, [1, 4]),
        ([0.005, 0.008, 0.005, 0.008, 0.002, 0.005], {"hysteresis": 0}, [1, 2, 3, 4]),
        ([0.19, 0.21, 0.19, 0.17, 0.19], {"min_msc": 0.2}, [1, 3]),
    ],
)
def test_detection_starts_and_stops_with_hysteresis(values, options, changes):
    detector = renyi.coherence_detector_c(method="sample", **options)
    messages = run(detector, *with_exact_msc(values), ports=["detection"])["detection"]
    assert [m["offset"] // 1024 for m in messages] == changes
    assert [(m["active"], m["detected"]) for m in messages] == [(True, True), (False, False)] * (
        len(changes) // 2
    )


def test_blocks_survive_any_samples_and_keep_their_last_reading():
    clean = streams(2, 1024, 0.5)
    rng = np.random.default_rng(5)
    bits = rng.integers(0, 2**32, (2, 2048), np.uint32) & np.uint32(0xFF7FFFFF)  # finite floats
    spoilt = clean.copy()
    spoilt[:, 9] = np.nan
    parts = [
        0 * clean,
        clean * 1e-44,
        bits.view(np.complex64),
        np.sign(clean.real) * 3e38,
        clean,
        spoilt,
    ]
    x = np.concatenate(parts, axis=1).astype(np.complex64)
    for block, inputs, field, expected in (
        (renyi.coherence_detector_c(), x, "msc", renyi.coherence(clean).msc),
        (renyi.robust_power_c(), x[:1], "power", renyi.variance(clean[0])),
    ):
        got = run(block, *inputs, output=blocks.vector_sink_f())
        quiet = "silent" if field == "msc" else "ok"
        assert [r["status"] for r in got["report"]] == [quiet] * 2 + ["ok"] * 3 + ["invalid"]
        assert np.isfinite([r[field] for r in got["report"][:5]]).all()
        assert got["report"][4][field] == getattr(block, field)() == expected
        assert np.isnan(got["sink"].data()[5])
        assert block.status() == "invalid"


def test_settings_change_while_the_flowgraph_runs():
    detector, meter = renyi.coherence_detector_c(), renyi.robust_power_c()
    x = gaussian(np.random.default_rng(6), (5000,))
    top, store = gr.top_block(), blocks.message_debug()
    top.connect(blocks.vector_source_c(x, True), (detector, 0))
    top.connect(source := blocks.vector_source_c(np.roll(x, 7), True), (detector, 1))
    top.connect(source, meter)
    top.msg_connect(detector, "detection", store, "store")
    detector.set_min_msc(0.5)
    top.start()
    for block in detector, meter:
        block.set_window(5000)
        block.set_hop(6000)
    detector.set_max_delay(10)
    deadline = time.monotonic() + 20
    while time.monotonic() < deadline and not (
        store.num_messages() and meter.power() == pytest.approx(renyi.variance(x), rel=2e-3)
    ):
        time.sleep(0.005)
    top.stop()
    top.wait()
    assert time.monotonic() < deadline
    assert detector.active()
    assert pmt.to_python(store.get_message(0))["delay"].tolist() == [0, 7]


def test_bad_settings_are_refused_and_change_nothing():
    with pytest.raises(ValueError, match="channels"):
        renyi.coherence_detector_c(17)
    with pytest.raises(ValueError, match="window"):
        renyi.robust_power_c(2**40)
    detector = renyi.coherence_detector_c(max_delay=100)
    for name, value in {
        "window": 64,
        "hop": -1,
        "pfa": 1,
        "method": "entropy",
        "hysteresis": 1,
        "max_frequency_offset": 2000,
        "reference": 2,
        "exclude": [(0.2, 0.1)],
    }.items():
        before = getattr(detector, name)()
        with pytest.raises(ValueError, match="max_delay" if name == "window" else name):
            getattr(detector, f"set_{name}")(value)
        assert getattr(detector, name)() == before


def test_the_example_flowgraph_compiles(tmp_path):
    script = compile_grc(EXAMPLES / "two_antennas.grc", tmp_path).read_text()
    assert "renyi.coherence_detector_c(2, window_size" in script
    assert "self.detector.set_pfa(self.pfa)" in script
    assert "self.meter.set_window(self.window_size)" in script


def test_the_demo_finds_the_signal_and_not_the_impulses():
    lines = run_script(EXAMPLES / "demo_coherence.py").splitlines()
    assert [line.split()[-1] for line in lines if "sample " in line and "detection" in line] == [
        "starts",
        "stops",
    ]
