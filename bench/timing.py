"""Time calls and blocks against a peer in the same run, and print Markdown tables."""

import os
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

# GNU Radio reads these when a flowgraph starts.
os.environ.update(GR_CONF_PERFCOUNTERS_ON="True", GR_CONF_PERFCOUNTERS_CLOCK="thread")


def block_seconds(block: Any, samples: NDArray, count: int) -> float:
    """CPU time per sample in the block's work(), by GNU Radio's performance counters."""
    from gnuradio import blocks, gr

    top = gr.top_block()
    for index, stream in enumerate(np.atleast_2d(samples)):
        top.connect(blocks.vector_source_c(stream, True), blocks.head(8, count), (block, index))
    if block.output_signature().min_streams():
        top.connect(block, blocks.null_sink(8))
    top.run()
    return block.pc_work_time_total() / gr.high_res_timer_tps() / count


def stock_probe() -> Any:
    from gnuradio import digital

    return digital.probe_mpsk_snr_est_c(digital.SNR_EST_M2M4, 10000, 0.001)


def call_seconds(call: Callable[[], Any], clock: Callable[[], float] = time.process_time) -> float:
    start = clock()
    call()
    return clock() - start


def interleaved(*timers: Callable[[], float], rounds: int = 5) -> list[float]:
    """Each timer's median, after one round that builds the tables."""
    runs = np.array([[timer() for timer in timers] for _ in range(rounds + 1)])
    return [statistics.median(column) for column in runs[1:].T]


def cpu_seconds(*calls: Callable[[], Any], rounds: int = 5) -> list[float]:
    """Each call's median CPU time, from interleaved runs."""
    return interleaved(*(partial(call_seconds, call) for call in calls), rounds=rounds)


def row(*cells: object) -> None:
    print(
        "|",
        " | ".join(f"{c:.3g}" if isinstance(c, float) else str(c) for c in cells),
        "|",
        flush=True,
    )


def table(*headings: str) -> None:
    print()
    row(*headings)
    print("|---" * len(headings) + "|")
