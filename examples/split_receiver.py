"""A receiver in two processes joined by ZeroMQ, which reports the same as in one.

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


def reports(top: gr.top_block, source: gr.basic_block) -> list[dict]:
    """Measure the first windows that come from `source`."""
    probe, store = renyi.probe_snr_c("qpsk"), blocks.message_debug()
    top.connect(source, probe)
    top.msg_connect(probe, "report", store, "store")
    top.start()
    deadline = time.monotonic() + 30
    while store.num_messages() < WINDOWS and time.monotonic() < deadline:
        time.sleep(0.02)
    top.stop()
    top.wait()
    return [pmt.to_python(store.get_message(i)) for i in range(min(WINDOWS, store.num_messages()))]


def meter(address: str, results: Connection) -> None:
    results.send(reports(gr.top_block(), zeromq.pull_source(gr.sizeof_gr_complex, 1, address)))


def main() -> int:
    front_end = gr.top_block()
    sink = zeromq.push_sink(gr.sizeof_gr_complex, 1, "tcp://127.0.0.1:0")
    front_end.connect(symbols(front_end), sink)
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe(duplex=False)
    process = context.Process(target=meter, args=(sink.last_endpoint(), theirs))
    process.start()
    theirs.close()
    front_end.start()
    split = ours.recv()
    front_end.stop()
    front_end.wait()
    process.join()

    top = gr.top_block()
    whole = reports(top, symbols(top))
    print(f"{'symbol':>8}{'one process':>13}{'two':>8}")
    for one, two in zip(whole, split, strict=True):
        print(f"{one['offset']:8}{one['snr_db']:13.3f}{two['snr_db']:8.3f}")
    # The stock filters round differently at different buffer sizes.
    one_db, two_db = ([report["snr_db"] for report in run] for run in (whole, split))
    same = np.allclose(one_db, two_db, atol=0.01, equal_nan=True)
    print("The reports are the same." if same else "The reports differ.")
    return 0 if same else 1


if __name__ == "__main__":
    sys.exit(main())
