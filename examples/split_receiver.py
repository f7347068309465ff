"""A receiver in two processes joined by ZeroMQ, whose meter reports the same as a local one.

The front end recovers symbols and pushes them. The meter, which could run on another computer,
pulls them and measures. Both stay on loopback here.
"""

import multiprocessing
import sys
import time
from multiprocessing.connection import Connection

import numpy as np
import pmt

from gnuradio import blocks, channels, digital, filter, gr, renyi, zeromq

WINDOWS = 10


def symbols(top: gr.top_block) -> gr.basic_block:
    """A simulated 15 dB QPSK signal, through a matched filter and symbol synchronisation."""
    pulse = np.array(filter.firdes.root_raised_cosine(1, 4, 1, 0.35, 65))
    pulse /= np.linalg.norm(pulse)
    sent = np.random.default_rng(1).choice(renyi.constellation("qpsk"), (WINDOWS + 1) * 4096)
    timing = digital.symbol_sync_cc(digital.TED_GARDNER, 4, 0.003)
    top.connect(
        blocks.vector_source_c(sent),
        filter.interp_fir_filter_ccf(4, pulse),
        channels.channel_model(10 ** (-15 / 20), 0.002, noise_seed=1),
        filter.fir_filter_ccf(1, pulse),
        timing,
    )
    return timing


def measure(top: gr.top_block, source: gr.basic_block) -> blocks.message_debug:
    """Adds a probe behind `source`, and returns the block that stores its reports."""
    probe, store = renyi.probe_snr_c("qpsk"), blocks.message_debug()
    top.connect(source, probe)
    top.msg_connect(probe, "report", store, "store")
    return store


def first_reports(store: blocks.message_debug) -> list[dict]:
    deadline = time.monotonic() + 30
    while store.num_messages() < WINDOWS:
        if time.monotonic() > deadline:
            raise TimeoutError(f"only {store.num_messages()} of {WINDOWS} reports arrived")
        time.sleep(0.02)
    return [pmt.to_python(store.get_message(i)) for i in range(WINDOWS)]


def meter(address: str, results: Connection) -> None:
    top = gr.top_block()
    store = measure(top, zeromq.pull_source(gr.sizeof_gr_complex, 1, address))
    top.start()
    results.send(first_reports(store))
    top.stop()
    top.wait()


def main() -> int:
    front_end = gr.top_block()
    sink = zeromq.push_sink(gr.sizeof_gr_complex, 1, "tcp://127.0.0.1:0")
    # Both meters read one run of the front end. No two runs give quite the same symbols: the stock
    # blocks round by their buffer sizes, and the timing loop magnifies that while it pulls in.
    source = symbols(front_end)
    front_end.connect(source, sink)
    store = measure(front_end, source)
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe(duplex=False)
    process = context.Process(target=meter, args=(sink.last_endpoint(), theirs))
    process.start()
    theirs.close()
    front_end.start()
    split, whole = ours.recv(), first_reports(store)
    front_end.stop()
    front_end.wait()
    process.join()

    print(f"{'symbol':>8}{'one process':>13}{'two':>8}")
    for one, two in zip(whole, split, strict=True):
        print(f"{one['offset']:8}{one['snr_db']:13.3f}{two['snr_db']:8.3f}")
    same = repr(whole) == repr(split)  # Every field to its last bit, with NaN equal to NaN.
    print("The reports are the same." if same else "The reports differ.")
    return 0 if same else 1


if __name__ == "__main__":
    sys.exit(main())
