"""The SNR probe beside MER and the stock probe, in real flowgraphs with no display."""

import os
from pathlib import Path

import demo_coherence
import numpy as np
import pmt
from numpy.typing import NDArray

from gnuradio import blocks, digital, gr, renyi
from renyi import testbed

WINDOW = 4096
HEADING = f"{'gr-renyi, 95%':>17}  {'status':9}{'MER':>6}{'stock':>7}"


def mer_db(x: NDArray, points: NDArray) -> float:
    """The modulation error ratio, from hard decisions at unit power."""
    x = x / np.sqrt(np.mean(abs(x) ** 2))
    return -10 * np.log10(np.mean(abs(x[:, None] - points).min(axis=1) ** 2))


def readings(name: str, *chain: gr.basic_block) -> str:
    """Run both probes at the end of a chain of blocks, and describe the last window."""
    top, reports, samples = gr.top_block(), blocks.message_debug(), blocks.vector_sink_c()
    ours = renyi.probe_snr_c(name, WINDOW)
    stock = digital.probe_mpsk_snr_est_c(digital.SNR_EST_M2M4, WINDOW, 1 / WINDOW)
    top.connect(*chain, ours)
    top.connect(chain[-1], stock)
    top.connect(chain[-1], samples)
    top.msg_connect(ours, "report", reports, "store")
    top.run()
    last = pmt.to_python(reports.get_message(reports.num_messages() - 1))
    mer = mer_db(np.array(samples.data()[-WINDOW:]), renyi.constellation(name))
    interval = f"{last['snr_db']:.2f} +- {1.96 * last['std_db']:.2f}"
    return f"{interval:>17}  {last['status']:9}{mer:6.1f}{stock.snr():7.1f}"


def simulated() -> None:
    print(f"Es/N0 in dB, from {WINDOW} symbols. The offset is in cycles per symbol.\n")
    print(f"{'':8}{'offset':>7}{'true':>6}{HEADING}")
    rng = np.random.default_rng(1)
    for name, snr_db, offset in (
        ("qpsk", 15, 0),
        ("16qam", 30, 0),
        ("16qam", 8, 0),
        ("32apsk", 20, 0),
        ("64qam", 25, 0),
        ("16qam", 25, 0.03),
        ("32apsk", 20, 0.2),
    ):
        (x,) = testbed.Link(name, snr_db, 8 * WINDOW).draw(rng, 1).samples[0]
        source, channel = (
            blocks.vector_source_c(x),
            blocks.rotator_cc(2 * np.pi * offset),
        )
        print(f"{name.upper():8}{offset:7.2f}{snr_db:6.1f}{readings(name, source, channel)}")


def recorded() -> None:
    folder = Path(os.environ.get("RENYI_RECORDINGS", "recordings"))
    names = ("arof_16qam.locked", "lilacsat1_bpsk.locked", "lilacsat1_bpsk.unlocked")
    paths = [path for name in names if (path := folder / f"{name}.cf32").exists()]
    if paths:
        print(f"\n{'Recording':24}{HEADING}")
    for path in paths:
        source = blocks.file_source(gr.sizeof_gr_complex, str(path))
        print(f"{path.stem:24}{readings(path.name.split('_')[1].split('.')[0], source)}")


if __name__ == "__main__":
    simulated()
    recorded()
    print()
    demo_coherence.main()
