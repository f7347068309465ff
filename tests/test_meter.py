"""The meter, on each kind of report."""

import math

import numpy as np
import pmt
import pytest

from flowgraphs import run, run_program, send
from gnuradio import blocks, gr, renyi
from gnuradio.renyi._readings import Tone, reading_of
from signals import noise, symbols
from waveforms import waveform

RNG = np.random.default_rng(0)
QPSK, NOISE = symbols(RNG, "qpsk", 20, 4096), noise(RNG, 4096)


def shown(block, *streams, vlen=1, **options):
    top, meter = gr.top_block(), renyi.qtgui_meter(**options)
    for index, stream in enumerate(streams):
        top.connect(blocks.vector_source_c(np.ravel(stream), False, vlen), (block, index))
    top.msg_connect(block, "report", meter, "report")
    top.run()
    return meter.readings()[-1]


def test_an_snr_has_its_interval_and_a_refusal_its_cause():
    result = renyi.snr(QPSK, "qpsk")
    reading = shown(renyi.probe_snr_c("qpsk"), QPSK)
    assert (reading.value, reading.margin) == (result.snr_db, 1.96 * result.std_db)
    assert (reading.figure(), reading.status) == (f"{result.snr_db:.1f} ± 0.1 dB", "ok")
    wrong = symbols(np.random.default_rng(1), "16qam", 25, 4096)
    reading = shown(renyi.probe_snr_c("qpsk"), wrong)
    assert (reading.figure(), reading.status) == ("no reading", "mismatch")
    assert (reading.detail, reading.tone) == (renyi.snr(wrong, "qpsk").cause, Tone.REFUSED)


def test_the_ends_of_the_range_are_not_shown_as_readings():
    idle = shown(renyi.probe_snr_c("qpsk"), NOISE)
    assert (idle.figure(), idle.status, idle.tone) == ("no reading", "no_signal", Tone.IDLE)
    clean = symbols(np.random.default_rng(2), "qpsk", 80, 4096)
    assert shown(renyi.probe_snr_c("qpsk"), clean).figure().startswith("over 50.0")


def test_each_other_block_shows_its_main_number():
    power = shown(renyi.robust_power_c(4096), 10 * NOISE)
    assert (power.quantity.name, power.value) == ("Power", pytest.approx(20, abs=0.3))
    entropy = shown(renyi.entropy_probe(), NOISE)
    assert entropy.value == pytest.approx(math.log(2 * math.pi), abs=0.1)
    shared = shown(renyi.coherence_detector_c(2, 4096), QPSK, QPSK + NOISE)
    assert (shared.status, shared.value) == ("detected", pytest.approx(0.5, abs=0.05))
    apart = shown(renyi.dependence_detector(), QPSK, NOISE)
    assert (apart.status, apart.quantity.name) == ("not detected", "Dependence (SMI)")
    phase = shown(renyi.coherence_detector_c(2, 4096), QPSK, 1j * QPSK + NOISE, field="phase[1]")
    assert phase.value == pytest.approx(math.pi / 2, abs=0.06)


def test_the_link_analyzer_shows_what_limits_the_link_and_any_of_its_terms():
    sent = symbols(np.random.default_rng(6), "qpsk", 30, 16384)
    x = sent + 0.1 * np.roll(sent, 1)  # An echo at -20 dBc.
    reading = shown(renyi.link_analyzer_c("qpsk"), x)
    assert reading.value == pytest.approx(-10 * math.log10(0.011), abs=0.2)
    assert "limited by isi" in reading.detail
    echo = shown(renyi.link_analyzer_c("qpsk"), x, field="isi_db")
    assert echo.value == pytest.approx(-20, abs=2 * echo.margin)
    tones = shown(renyi.link_analyzer_c("qpsk"), x, field="tones_db")
    assert (tones.figure(), tones.tone) == ("no reading", Tone.IDLE)
    assert "not detected, so below -" in tones.detail


def test_a_level_is_shown_where_the_symbols_are_refused():
    tone = noise(np.random.default_rng(3), 70_000) + np.exp(0.5j * np.arange(70_000))
    reading = shown(renyi.signal_survey_c(1e5), tone)
    assert (reading.quantity.name, reading.status) == ("C/N0", "ok")
    assert reading.value == pytest.approx(50, abs=0.2)
    assert "no Es/N0" in reading.detail
    x = waveform(np.random.default_rng(4), "qpsk", 15, 4200, 4)
    reading = shown(renyi.waveform_snr_c("qpsk", 4e3, 1e3), x, field="cn0_dbhz")
    assert reading.value == pytest.approx(45, abs=2 * reading.margin)


def test_subcarriers_show_their_median_and_each_value():
    rng = np.random.default_rng(5)
    columns = [symbols(rng, "qpsk", snr_db, 4096) for snr_db in (30, 10, 20)]
    reading = shown(renyi.probe_snr_c("qpsk", vlen=4), np.column_stack([*columns, NOISE]), vlen=4)
    assert (reading.value, reading.detail) == (
        pytest.approx(20, abs=0.3),
        "median of 3 ok, 1 no_signal",
    )
    assert reading.elements[0] == pytest.approx([30, 10, 20, math.nan], abs=0.3, nan_ok=True)


def test_pdus_and_bare_numbers_are_readings_and_other_messages_do_no_harm():
    burst = pmt.cons(pmt.make_dict(), pmt.to_pmt(QPSK.astype(np.complex64)))
    ((measured,),) = send(renyi.pdu_snr("qpsk"), "pdus", [burst], "pdus")
    junk = [None, "text", [1, 2], 1j, {"snr_db": "x"}, {"snr_db": np.zeros(0)}, {"a": {"b": 1}}]
    meter = renyi.qtgui_meter(history=3)
    for message in [*map(pmt.to_pmt, junk), measured, pmt.from_double(7.25)]:
        meter._handle(message)
        meter.readings()
    expected = ["no reading", f"{renyi.snr(QPSK, 'qpsk').snr_db:.1f} ± 0.1 dB", "7.2 dB"]
    assert [reading.figure() for reading in meter.readings()] == expected


def test_a_field_that_the_report_lacks_is_named():
    report = run(renyi.robust_power_c(4096), NOISE)["report"][0]
    assert reading_of(report, "snr_db").detail == "the report has no number named snr_db"


@pytest.mark.parametrize("options", [{"history": -1}, {"field": "a b"}, {"y_range": (1, 1)}])
def test_bad_settings_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        renyi.qtgui_meter(**options)


def test_the_face_draws_readings_and_refusals_and_only_it_needs_qt(tmp_path):
    program = f"""
import os, sys, pmt
os.environ |= {{"QT_QPA_PLATFORM": "offscreen", "XDG_RUNTIME_DIR": {str(tmp_path)!r}}}
from gnuradio import renyi
meter = renyi.qtgui_meter("<b>Dish")
assert "PyQt5" not in sys.modules
from PyQt5 import Qt
application, nan = Qt.QApplication([]), float("nan")
face = meter.widget()
for snr_db, status, cause in [(nan, "invalid", ""), (9.0, "ok", ""), (nan, "mismatch", "why")]:
    meter._handle(pmt.to_pmt(dict(snr_db=snr_db, std_db=0.5, status=status, cause=cause)))
    face.refresh()
    face.grab()
print(face.title.text(), face.figure.text(), face.status.text(), face.detail.text(), sep="|")
print(face.bars.getData()[1].tolist(), face.refusals.getData()[0].tolist())
"""
    printed = run_program(program, tmp_path).splitlines()
    assert printed == ["<b>Dish: Es/N0|no reading|mismatch|why", "[8.02, 9.98] [-2.0, 0.0]"]
