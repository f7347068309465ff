import time
from string import Template

import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from dependence_models import circular
from flowgraphs import EXAMPLES, run
from gnuradio import blocks, gr, renyi


def noise(dtype, shape):
    z = circular(np.random.default_rng(1), shape).astype(np.complex64)
    return z if dtype is complex else z.real.copy()


@settings(max_examples=10)
@given(st.sampled_from([float, complex]), st.integers(32, 400), st.sampled_from([0, 77, 500]))
def test_probe_reports_the_array_calls_value_for_each_window(dtype, window, hop):
    x = noise(dtype, 2000)
    probe = renyi.entropy_probe(dtype, window, hop=hop)
    sent = run(probe, x, output=blocks.vector_sink_f(), buffer=window // 2 + hop)
    expected = [
        {"offset": i, "status": "ok", "entropy": renyi.entropy(x[i : i + window])}
        for i in range(0, 2001 - window, hop or window)
    ]
    assert sent["report"] == expected
    assert sent["sink"].data() == pytest.approx([report["entropy"] for report in expected])
    assert (probe.entropy(), probe.status()) == (expected[-1]["entropy"], "ok")


@pytest.mark.parametrize("dtype", [float, complex])
def test_probe_survives_any_samples_and_keeps_its_last_reading(dtype):
    x = noise(dtype, (7, 256))
    x[0, 9], x[1], x[2], x[3], x[5], x[6, 0] = np.nan, x[4] * 1e-40, x[4] * 1e37, 0, 0, np.inf
    probe = renyi.entropy_probe(dtype, 256)
    sent = run(probe, x, output=blocks.vector_sink_f())
    statuses = ["invalid", "ok", "ok", "degenerate", "ok", "degenerate", "invalid"]
    assert [report["status"] for report in sent["report"]] == statuses
    assert list(np.isfinite(sent["sink"].data())) == [status == "ok" for status in statuses]
    assert (probe.entropy(), probe.status()) == (renyi.entropy(x[4]), "invalid")


@pytest.mark.parametrize("dtype", [float, complex])
@pytest.mark.filterwarnings("ignore::renyi.LowerBoundWarning")
def test_detector_flags_only_the_dependent_windows(dtype):
    x, y = noise(dtype, (2, 5, 1024))
    y[1::3] += x[1::3] ** 2
    x[2], y[3, 7] = 0, np.nan
    detector = renyi.dependence_detector(dtype, 1024)
    reports = run(detector, x, y, buffer=300)["report"]
    assert [report["detected"] for report in reports] == [False, True, False, False, True]
    assert [report["status"] for report in reports] == ["ok", "ok", "ok", "invalid", "ok"]
    assert reports[4]["offset"] == 4096
    assert detector.smi() == reports[4]["smi"] == renyi.smi(x[4], y[4])
    assert detector.pvalue() == renyi.independence_test(x[4], y[4]).pvalue
    assert detector.detected()


@pytest.mark.parametrize(("setter", "value"), [("set_min_smi", 50), ("set_pfa", 1e-300)])
def test_detector_thresholds_take_effect(setter, value):
    x, y = noise(float, (2, 1024))
    detector = renyi.dependence_detector(float, 1024)
    getattr(detector, setter)(value)
    (report,) = run(detector, x, x + y)["report"]
    assert report["pvalue"] < 1e-6 and not report["detected"]


def test_window_and_hop_change_while_running_and_across_restarts():
    top, probe, sink = gr.top_block(), renyi.entropy_probe(float, 64), blocks.vector_sink_f()
    x = noise(float, 1000)
    top.connect(blocks.vector_source_f(x, True), probe, sink)
    for window in (2000, 100, 1000):
        top.start()
        probe.set_window(window)
        probe.set_hop(window + 7)
        top.lock()
        top.unlock()
        count, deadline = len(sink.data()), time.monotonic() + 30
        while len(sink.data()) < count + 5000 // window and time.monotonic() < deadline:
            time.sleep(0.01)
        top.stop()
        top.wait()
    assert (probe.window(), probe.hop()) == (1000, 1007)
    # A window of 1000 holds the whole period, wherever it starts.
    assert probe.entropy() == pytest.approx(renyi.entropy(x), abs=0.005)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"dtype": int}, "float or complex"),
        ({"window": 2**40}, "window"),
        ({"hop": -1}, "hop"),
        ({"pfa": 0}, "pfa"),
        ({"min_smi": np.nan}, "min_smi"),
    ],
)
def test_bad_parameters_are_refused(options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        renyi.dependence_detector(**options)


@pytest.mark.parametrize("name", renyi._information_blocks.__all__)
@pytest.mark.parametrize("kind", ["float", "complex"])
def test_grc_templates_make_the_block_and_call_its_setters(name, kind):
    block = yaml.safe_load((EXAMPLES.parent / "grc" / f"renyi_{name}.block.yml").read_text())
    values = {entry["id"]: entry["default"] for entry in block["parameters"]} | {"type": kind}
    made = eval(Template(block["templates"]["make"]).substitute(values))
    changed = {"window": 100, "hop": 7, "pfa": 0.25, "min_smi": 0.5}
    for callback in block["templates"]["callbacks"]:
        eval("made." + Template(callback).substitute(changed))
    for parameter in values.keys() - {"type"}:
        assert getattr(made, parameter)() == changed[parameter]
