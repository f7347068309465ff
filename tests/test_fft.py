"""Our transforms are right, and share FFTW's one planner with GNU Radio's."""

import numpy as np
import pytest

from flowgraphs import run_program
from renyi._fft import samples_of, spectrum_of
from signals import noise

PRELUDE = """
import ctypes, os, threading, time
import numpy as np

def transform(size):
    from renyi._fft import spectrum_of

    tone = np.exp(2j * np.pi * np.arange(size) / size)
    assert abs(spectrum_of(tone)[1] - 1) < 1e-4
"""


def test_more_lengths_than_plans_are_kept_agree_with_numpy():
    rng = np.random.default_rng(0)
    for size in [*range(1, 80), 1, 2, 3]:
        x = noise(rng, (3, size))  # The rows of an odd length are aligned in different ways.
        np.testing.assert_allclose(spectrum_of(x), np.fft.fft(x) / size, atol=1e-5)
        np.testing.assert_allclose(samples_of(spectrum_of(x)), x, atol=1e-5)


def test_our_blocks_start_beside_a_stock_block_that_is_planning(tmp_path):
    program = """
from gnuradio import blocks, filter, gr, renyi

x = np.random.default_rng(0).normal(size=(100_000, 2)) @ [1, 1j]
top, source = gr.top_block(), blocks.vector_source_c(x)
meters = [renyi.waveform_snr_c("qpsk", 48000, rate) for rate in (9600, 4800, 7000, 12000)]
meters.append(renyi.probe_snr_c("qpsk"))
for meter in meters:
    top.connect(source, meter)
stock = filter.fft_filter_ccc(1, [1.0] * 10)
top.connect(blocks.vector_source_c(x), stock, blocks.null_sink(8))
stock.set_taps([1.0] * 1000)
top.run()
print(*{meter.status() for meter in meters})
"""
    assert run_program(PRELUDE + program, tmp_path) == "no_signal\n"


@pytest.mark.parametrize("first", ["transform(64)", "pass"], ids=["ours_first", "stock_first"])
def test_plans_come_and_go_while_a_stock_block_plans_and_stores_wisdom(tmp_path, first):
    program = f"""
{first}
from gnuradio import blocks, filter, gr

top, stock = gr.top_block(), filter.fft_filter_ccc(1, [1.0] * 10)
top.connect(blocks.null_source(8), stock, blocks.null_sink(8))
stock.set_taps([1.0] * 2000)  # It plans in its own thread.
top.start()
for size in range(100, 700):
    transform(size)
    stock.set_taps([1.0] * (10 + size % 50))
top.stop()
top.wait()
"""
    run_program(PRELUDE + program, tmp_path)


def test_our_plans_use_one_thread_and_leave_the_count_of_others(tmp_path):
    program = """
from gnuradio import fft, renyi

stock = fft.fft_vcc(16, True, [], False, 4)
before = len(os.listdir("/proc/self/task"))
transform(1 << 18)
print(len(os.listdir("/proc/self/task")) - before)
print(ctypes.CDLL("libfftw3f_threads.so.3").fftwf_planner_nthreads())
"""
    assert run_program(PRELUDE + program, tmp_path).split() == ["0", "4"]


def test_stored_wisdom_is_still_taken_when_we_plan_first(tmp_path):
    stock = "from gnuradio import fft\nfft.fft_vcc({}, True, [])"
    run_program(stock.format(64), tmp_path)
    (path,) = (path for path in tmp_path.rglob("*fftw_wisdom"))
    stored = set(path.read_text().splitlines())
    run_program(PRELUDE + "transform(100)\n" + stock.format(8), tmp_path)
    assert stored <= set(path.read_text().splitlines())


def test_stored_wisdom_does_not_change_a_single_bit(tmp_path):
    program = """
import hashlib
import numpy as np
from gnuradio import fft
from renyi._fft import spectrum_of

sizes = [32, 64, 128, 256, 480, 512, 1024, 4096]
stock = [fft.fft_vcc(size, True, []) for size in sizes if {}]
for size in sizes:
    print(hashlib.sha1(spectrum_of(np.random.default_rng(0).normal(size=size))).hexdigest())
"""
    alone, beside_stock = (run_program(program.format(stock), tmp_path) for stock in (False, True))
    assert alone == beside_stock
