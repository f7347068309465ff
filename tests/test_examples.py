"""The examples and the GRC files, as a user meets them."""

import re

import numpy as np
import pytest
import yaml

from flowgraphs import EXAMPLES, compile_grc, run_script
from gnuradio import renyi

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


def test_the_console_example_prints_its_channels_snr(tmp_path):
    printed = run_script(compile_grc(EXAMPLES / "snr_to_console.grc", tmp_path))
    readings = [float(value) for value in re.findall(r"snr_db \. ([\d.]+)", printed)]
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
top = {name}({arguments})
top.throttle.set_sample_rate(1e9)
top.start()
while not ({until}):
    time.sleep(0.05)
top.stop()
top.wait()
print({value}, flush=True)
os._exit(0)
"""


def drive(folder, name, until, value, arguments=""):
    """Runs a QT example off screen and at full speed, and returns a value from it."""
    compile_grc(EXAMPLES / f"{name}.grc", folder)
    driver = folder / "driver.py"
    driver.write_text(DRIVER.format(name=name, until=until, value=value, arguments=arguments))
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


def test_the_receiver_reads_a_file(tmp_path):
    from gnuradio.filter import firdes

    from signals import noise, symbols

    rng, pulse = np.random.default_rng(1), np.array(firdes.root_raised_cosine(1, 4, 1, 0.35, 65))
    x = np.convolve(
        np.kron(symbols(rng, "qpsk", 99, 90000), [1, 0, 0, 0]), pulse / np.linalg.norm(pulse)
    )
    (x + noise(rng, len(x), 0.1)).astype(np.complex64).tofile(tmp_path / "capture.cf32")
    arguments, until = (
        f"path={str(tmp_path / 'capture.cf32')!r}",
        "top.after.nitems_read(0) > 20000",
    )
    readings = drive(tmp_path, "receiver", until, "[top.before.snr(), top.after.snr()]", arguments)
    assert readings == pytest.approx([10, 10], abs=0.5)
