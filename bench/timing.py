"""Time calls and blocks against a peer in the same run."""

import os
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

os.environ.update(GR_CONF_PERFCOUNTERS_ON="True", GR_CONF_PERFCOUNTERS_CLOCK="thread")

from gnuradio import blocks, digital, gr


def block_seconds(block: Any, samples: NDArray, count: int) -> float:
    """CPU time per sample in the block's work(), by GNU Radio's performance counters."""
    top = gr.top_block()
    top.connect(blocks.vector_source_c(samples, True), blocks.head(8, count), block)
    if block.output_signature().min_streams():
        top.connect(block, blocks.null_sink(8))
    top.run()
    return block.pc_work_time_total() / gr.high_res_timer_tps() / count


def stock_probe() -> Any:
    return digital.probe_mpsk_snr_est_c(digital.SNR_EST_M2M4, 10000, 0.001)


def call_seconds(call: Callable[[], Any], clock: Callable[[], float] = time.process_time) -> float:
    start = clock()
    call()
    return clock() - start


def interleaved(*timers: Callable[[], float], rounds: int = 5) -> list[float]:
    """Each timer's median, after one round that builds the tables."""
    runs = np.array([[timer() for timer in timers] for _ in range(rounds + 1)])
    return [statistics.median(column) for column in runs[1:].T]
