"""One table of fields reaches the array results, the reports and the type stubs."""

import dataclasses
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import renyi
from renyi._snr.table import Codebook
from signals import noise, symbols

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def rows():
    """A clean window, one with 1% of impulses, one of noise and one with a NaN."""
    rng = np.random.default_rng(0)
    x = symbols(rng, "qpsk", 15, (4, 2000))
    x[1, ::100] += 300
    x[2], x[3, 7] = noise(rng, 2000), np.nan
    return x


def test_a_batch_says_why_and_what_was_set_aside(rows):
    result = renyi.snr(rows.reshape(2, 2, -1), "qpsk", nan_policy="propagate")
    assert result.impairments.tolist() == [[(), ("impulses",)], [(), ()]]
    assert result.cause[0].tolist() == ["", ""]
    assert "noise" in result.cause[1, 0] and "NaN" in result.cause[1, 1]
    assert result.rejected_fraction[0] == pytest.approx([0, 0.01])
    assert result.pvalue[0].max() < 1e-10 < 0.01 < result.pvalue[1, 0]


def test_known_symbols_give_the_same_fields():
    rng = np.random.default_rng(1)
    sent = rng.choice([1, -1], 1000)
    x = sent * [[1], [0]] + 0.1 * noise(rng, (2, 1000))
    x[0, ::100] += 300
    result = renyi.data_aided_snr(x, sent)
    assert result.impairments.tolist() == [("impulses",), ()]
    assert result.rejected_fraction == pytest.approx([0.01, 0])
    assert result.cause[0] == "" and "noise" in result.cause[1]
    assert result.pvalue[0] < 1e-10 < 0.01 < result.pvalue[1]


@pytest.mark.parametrize(
    "call", [lambda x: renyi.snr(x, "qpsk"), lambda x: renyi.waveform_snr(x, "qpsk", 1)]
)
def test_one_window_gives_plain_values(rows, call):
    result = call(rows[1])
    assert {type(value) for value in vars(result).values()} == {float, int, bool, str, tuple}
    assert all(type(name) is str for name in result.impairments)
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)


def test_a_result_survives_the_way_to_a_table_and_back(rows):
    result, codebook = renyi.snr(rows, "auto", nan_policy="propagate"), Codebook()
    np.testing.assert_equal(vars(codebook.result(codebook.table(result), (4,))), vars(result))


@pytest.mark.parametrize("vlen", [1, 4])
def test_a_report_holds_every_field_of_the_array_result(rows, vlen):
    pmt = pytest.importorskip("pmt")
    from gnuradio import blocks, gr
    from gnuradio.renyi import probe_snr_c

    x = rows if vlen > 1 else rows[1]
    top, probe, sink = gr.top_block(), probe_snr_c("qpsk", 2000, vlen=vlen), blocks.message_debug()
    top.connect(blocks.vector_source_c(x.T.ravel(), False, vlen), probe)
    top.msg_connect(probe, "report", sink, "store")
    top.run()
    report = pmt.to_python(sink.get_message(0))
    result = renyi.snr(x, "qpsk", nan_policy="propagate")
    for field in dataclasses.fields(result):
        expected = getattr(result, field.name)
        np.testing.assert_equal(report[field.name], expected.tolist() if vlen > 1 else expected)
    assert ("impulses",) in (report["impairments"] if vlen > 1 else [report["impairments"]])


def test_the_stubs_are_current():
    pytest.importorskip("ruff")
    pytest.importorskip("gnuradio.gr")
    subprocess.run([sys.executable, ROOT / "scripts/make-stubs", "--check"], check=True)


def test_a_type_checker_knows_the_fields_of_a_window_and_of_a_batch(tmp_path):
    pytest.importorskip("mypy")
    lines = [
        "import renyi",
        "result = renyi.snr([1j], 'qpsk')",
        "level: float = round(result.snr_db - 3, 1)",
        "share: float = (result.snr_db[result.status == 'ok'] > 3).mean() + result.ok.mean()",
        "names: tuple[str, ...] = result.impairments",
        "result.snr",
        "text: str = result.pvalue",
        "renyi.waveform_snr([1j], 'qpsk', 1).cause.bit_length()",
    ]
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", "-c", "\n".join(lines)]
    environment = os.environ | {"MYPY_CACHE_DIR": str(ROOT / ".mypy_cache")}
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, env=environment)
    errors = [line.split(":")[1] for line in done.stdout.splitlines() if ": error:" in line]
    assert errors == ["6", "7", "8"], done.stdout
