"""The examples and the GRC files, as a user meets them."""

import json
import re

import numpy as np
import pytest
import yaml

from flowgraphs import EXAMPLES, compile_grc, run_script
from gnuradio import renyi
from waveforms import waveform

DEFINITIONS = sorted((EXAMPLES.parent / "grc").glob("*.block.yml"))


def test_every_block_has_a_definition():
    blocks = {name for name in dir(renyi) if hasattr(getattr(renyi, name), "to_basic_block")}
    blocks = set(blocks) - {"waveform_snr_f"}  # An input type of waveform_snr_c's definition.
    assert {path.name for path in DEFINITIONS} == {f"renyi_{name}.block.yml" for name in blocks}


@pytest.mark.parametrize("path", DEFINITIONS, ids=lambda path: path.stem)
def test_each_definition_has_help_and_real_callbacks(path):
    definition = yaml.safe_load(path.read_text())
    block = getattr(renyi, definition["id"].removeprefix("renyi_"))
    assert len(definition["documentation"]) > 200
    for callback in definition["templates"]["callbacks"]:
        assert callable(getattr(block, callback.split("(")[0]))


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.grc")), ids=lambda path: path.stem)
def test_no_example_needs_a_file_or_a_radio(path):
    enabled = [
        b for b in yaml.safe_load(path.read_text())["blocks"] if b["states"]["state"] != "disabled"
    ]
    assert not [b["id"] for b in enabled if re.search("file_source|soapy|uhd", b["id"])]


def test_the_console_example_prints_its_channels_snr(tmp_path):
    printed = run_script(compile_grc(EXAMPLES / "snr_to_console.grc", tmp_path))
    readings = [json.loads(line)["snr_db"] for line in re.findall("^{.*", printed, re.M)]
    assert readings == pytest.approx([20] * 3, abs=0.3)


def test_the_demo_reads_each_true_snr():
    rows = re.findall(
        r"^\w+ +[\d.]+ +([\d.]+) +([\d.]+) \+- ([\d.]+) +ok", run_script(EXAMPLES / "demo.py"), re.M
    )
    true, ours, half_width = np.array(rows, float).T
    assert len(rows) == 7
    assert np.all(abs(ours - true) < 2.5 * half_width)


def test_a_receiver_in_two_processes_reports_the_same():
    assert "The reports are the same." in run_script(EXAMPLES / "split_receiver.py")


DRIVER = """
import os, time
os.environ["QT_QPA_PLATFORM"] = "offscreen"
from PyQt5 import Qt
from {name} import {name}
application = Qt.QApplication([])
os.chdir(os.path.dirname(__file__))
top = {name}()
if hasattr(top, "throttle"):
    top.throttle.set_sample_rate(1e9)
top.start()
while not ({until}):
    time.sleep(0.05)
top.stop()
top.wait()
print({value}, flush=True)
os._exit(0)
"""


def drive(folder, name, until, value, source=EXAMPLES):
    """Runs a QT example off screen and at full speed, and returns a value from it."""
    compile_grc(source / f"{name}.grc", folder)
    driver = folder / "driver.py"
    driver.write_text(DRIVER.format(name=name, until=until, value=value))
    return yaml.safe_load(run_script(driver).splitlines()[-1])


def test_the_meter_reads_its_slider_where_the_stock_probe_does_not(tmp_path):
    until = "top.probe.nitems_read(0) > 50000"
    ours, stock = drive(tmp_path, "snr_meter", until, "[top.probe.snr(), top.stock.snr()]")
    assert ours == pytest.approx(30, abs=0.4)
    assert stock < 10


def test_the_adaptive_link_delivers_more_with_our_probe(tmp_path):
    ours, stock = drive(
        tmp_path, "adaptive", "top.links.symbols > 6e5", "list(map(int, top.links.bits))"
    )
    assert ours > 1.2 * stock > 0


def test_the_ofdm_example_shows_the_two_paths(tmp_path):
    snr_db = drive(
        tmp_path, "subcarriers", "top.probe.status() == 'ok'", "top.probe.subcarrier_snr()"
    )
    assert np.ptp(snr_db) == pytest.approx(20 * np.log10(1.5 / 0.5), abs=1.5)


def test_the_receiver_reads_its_channel_before_and_after_the_loop(tmp_path):
    until, value = "top.after.nitems_read(0) > 50000", "[top.before.snr(), top.after.snr()]"
    assert drive(tmp_path, "receiver", until, value) == pytest.approx([15, 15], abs=0.4)


def test_the_pass_is_followed_and_logged(tmp_path):
    center = drive(tmp_path, "doppler", "top.log.count() > 20", "top.tuner.center_freq()")
    log = np.genfromtxt(
        tmp_path / "doppler.csv", delimiter=",", names=True, dtype=None, encoding="utf-8"
    )
    doppler = -10e3 * np.sin(2 * np.pi * (log["offset"] + 2 * 4096) / (4 * 9600) / 120)
    assert log["carrier_hz"] == pytest.approx(30e3 + doppler, abs=15)
    assert log["snr_db"] == pytest.approx(12, abs=0.4)
    assert center == pytest.approx(log["carrier_hz"][-1], abs=500)


def test_rate_and_centre_change_together_in_a_generated_flowgraph(tmp_path):
    flowgraph = yaml.safe_load((EXAMPLES / "waveform.grc").read_text())
    (block,) = (block for block in flowgraph["blocks"] if block["name"] == "snr")
    block["parameters"]["center"] = "samp_rate / 16"
    (tmp_path / "waveform.grc").write_text(yaml.safe_dump(flowgraph))
    value = "[top.set_symbol_rate(rate) or top.snr.center() for rate in (1e3, 1e6)]"
    assert drive(tmp_path, "waveform", "top.meter.text()", value, tmp_path) == [250, 250e3]


def test_a_source_waveform_snr_and_the_meter_are_a_whole_flowgraph(tmp_path):
    waveform(np.random.default_rng(1), "qpsk", 20, 4200, 4).tofile(tmp_path / "capture.cf32")
    parameters = {
        "source": ("blocks_file_source", {"file": "capture.cf32", "repeat": "False"}),
        "snr": ("renyi_waveform_snr_c", {"sample_rate": "38400"}),
        "meter": ("renyi_qtgui_meter", {}),
    }
    states = {"state": "enabled"}
    flowgraph = {
        "options": {"parameters": {"id": "three", "generate_options": "qt_gui"}, "states": states},
        "blocks": [
            {"name": name, "id": kind, "parameters": given, "states": states}
            for name, (kind, given) in parameters.items()
        ],
        "connections": [["source", "0", "snr", "0"], ["snr", "report", "meter", "report"]],
        "metadata": {"file_format": 1},
    }
    (tmp_path / "three.grc").write_text(yaml.safe_dump(flowgraph))
    face = "top.meter.widget()"
    value = f"{face}.refresh() or [{face}.figure.text(), {face}.status.text()]"
    figure, status = drive(tmp_path, "three", "top.meter.text()", value, tmp_path)
    assert re.fullmatch(r"(19\.[89]|20\.[012]) ± 0\.1 dB", figure)
    assert status == "ok"


def test_the_array_is_calibrated_and_aligned(tmp_path):
    until = "top.check.channel_detected() and max(map(abs, top.check.phase())) < 0.01"
    until += " and max(map(abs, top.check.fractional_delay())) < 0.01"
    delays, phases = drive(tmp_path, "calibrate_array", until, "[top.delays, top.phases]")
    assert delays == pytest.approx([0, 2.4, -5.7], abs=0.01)
    assert phases == pytest.approx([0, -1, np.radians(120)], abs=0.01)


def test_the_link_analyzer_names_the_echo_of_its_slider(tmp_path):
    value = "[top.analyzer.limiting(), top.analyzer.level('isi')]"
    limiting, level_db = drive(tmp_path, "link_analyzer", "top.analyzer.limiting()", value)
    assert (limiting, level_db) == ("isi", pytest.approx(-20, abs=0.3))
