"""Speed and memory of the blocks and array calls, each beside a peer in the same run."""

import argparse
import ctypes
import re
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pmt

from gnuradio import blocks, gr, renyi
from renyi.testbed import RandomLinks, symbols, waveform, working_snr_db
from renyi.testbed.channels import gaussian
from renyi.testbed.rivals.moments import m2m4
from timing import block_seconds, call_seconds, cpu_seconds, interleaved, row, stock_probe, table

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from flowgraphs import send

rng = np.random.default_rng()


def beside_stock(make: Callable[[], object], x: np.ndarray, seconds: float = 0.1) -> list[object]:
    """MS/s of a block, and that over the stock probe's."""
    count = max(x.shape[-1], int(min(seconds / block_seconds(make(), x, x.shape[-1]), 3e7)))
    ours, stock = interleaved(
        lambda: block_seconds(make(), x, count),
        lambda: block_seconds(stock_probe(), np.atleast_2d(x)[0], 5_000_000),
    )
    return [1e-6 / ours, f"{stock / ours:.1f}" if ours < stock else f"1/{ours / stock:.1f}"]


def probe() -> None:
    table("Signal", "`probe_snr_c` options", "MS/s", "Over the stock probe", "RMS error, dB")
    locked = {"carrier_locked": True}
    for name, snr_db, options in (
        ("qpsk", 20, {"window": 8192, "lags": 4, **locked}),
        ("16qam", 20, {"window": 8192, "lags": 4, **locked}),
        ("16qam", 15, {"lags": 4}),
        ("16qam", 15, {"lags": 64, **locked}),
        ("16qam", 15, {"lags": 64, "refine": False, **locked}),
        ("bpsk", 3, {}),
        ("qpsk", 15, {}),
        ("16qam", 10, {}),
        ("32apsk", 13, {}),
        ("64qam", 16, {}),
        ("1024qam", 30, {}),
        ("qpsk", 15, {"constellation": "auto"}),
        ("16qam", 15, {"constellation": "auto"}),
        ("qpsk", 15, {"window": 64}),
        ("qpsk", 15, {"window": 512}),
        ("qpsk", 15, {"window": 1_000_000}),
        ("qpsk", 15, {"hop": 65536}),
    ):
        settings = {"constellation": name, "window": 4096} | options
        window, offset = settings["window"], 0 if "carrier_locked" in options else 0.03
        x = symbols(name, snr_db, (max(8, 2**20 // window), window), offset=offset)
        same = {key: value for key, value in settings.items() if key not in ("window", "hop")}
        error = np.sqrt(np.mean((renyi.snr(x, **same).snr_db - snr_db) ** 2))
        shown = ", ".join(f"`{key}={value!r}`" for key, value in options.items()) or "Defaults"
        speed = beside_stock(
            partial(renyi.probe_snr_c, **settings), x.ravel()[: max(2**20, window)]
        )
        row(f"{name.upper()}, {snr_db} dB", shown, *speed, f"{error:.3f}")

    x = symbols("qpsk", 20, (400, 8192))
    m2m4_db = m2m4(x, "qpsk")
    ours_db = renyi.snr(x, "qpsk", lags=4, carrier_locked=True).snr_db
    errors = [np.sqrt(np.mean((values - 20) ** 2)) for values in (ours_db, m2m4_db)]
    print(
        "\nFirst row's setting: RMS error {:.3f} dB; M2M4 on the same windows {:.3f}.".format(
            *errors
        )
    )


def refinement() -> None:
    table("Signal", "Refined, ns per symbol", "`refine=False`", "Ratio", "First call, ms")
    for name, snr_db in (
        ("8psk", 8),
        ("16apsk", 10),
        ("32apsk-4/5", 13),
        ("32qam", 13),
        ("128qam", 20),
        ("256qam", 22),
    ):
        x = symbols(name, snr_db, (100, 4096), offset="any")
        tables = call_seconds(partial(renyi.snr, x[0], name))
        on, off = cpu_seconds(*(partial(renyi.snr, x, name, refine=r) for r in (True, False)))
        row(
            f"{name.upper()}, {snr_db} dB",
            on / x.size * 1e9,
            off / x.size * 1e9,
            on / off,
            tables * 1e3,
        )


def stream_blocks() -> dict[str, tuple[Callable[[], object], np.ndarray]]:
    x, two = symbols("qpsk", 15, 2**18, offset=0.03), gaussian(rng, (2, 2**18))
    return {
        "probe_snr_c": (partial(renyi.probe_snr_c, "qpsk"), x),
        "carrier_robust_snr_cc": (partial(renyi.carrier_robust_snr_cc, "qpsk"), x),
        "waveform_snr_c": (
            partial(renyi.waveform_snr_c, "qpsk", 4, 1),
            waveform("qpsk", 15, 2**16, 4),
        ),
        "coherence_detector_c": (renyi.coherence_detector_c, two),
        "robust_power_c": (renyi.robust_power_c, two[0]),
        "entropy_probe": (renyi.entropy_probe, two[0]),
        "dependence_detector": (renyi.dependence_detector, two),
    }


def other_blocks() -> None:
    table("Block, defaults", "MS/s", "Over the stock probe")
    for name, (make, x) in stream_blocks().items():
        row(f"`{name}`", *beside_stock(make, x))
    table("`pdu_snr`, 256 symbols", "Bursts per second")
    for name, snr_db in (("qpsk", 10), ("16qam", 18)):
        bursts = symbols(name, snr_db, (2000, 256), offset="any")
        pdus = [pmt.cons(pmt.make_dict(), pmt.to_pmt(burst)) for burst in bursts]
        (seconds,) = cpu_seconds(
            lambda n=name, p=pdus: send(renyi.pdu_snr(n), "pdus", p, "pdus"), rounds=3
        )
        row(f"{name.upper()}, {snr_db} dB", round(len(pdus) / seconds))


def megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1e3


def peak_bytes(call: Callable[[], object]) -> float:
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = megabytes("VmRSS")
    call()
    return 1e6 * (megabytes("VmHWM") - before)


def scaling() -> None:
    table(
        "Call, complex samples",
        "ns per sample at 2e5",
        "At 2e6",
        "Ratio",
        "Bytes per sample at 2e5",
        "At 2e6",
    )
    n = 2_000_000
    x = symbols("16qam", 15, n, offset=0.03)
    a, b = gaussian(rng, (2, n)).astype(np.complex64)
    iq = np.resize(waveform("qpsk", 15, 50_000, 4), n)
    for name, call in {
        "`snr`": lambda n: renyi.snr(x[:n], "16qam"),
        '`snr`, `"auto"`': lambda n: renyi.snr(x[:n], "auto"),
        "`data_aided_snr`": lambda n: renyi.data_aided_snr(a[:n] + b[:n], b[:n]),
        "`waveform_snr`": lambda n: renyi.waveform_snr(iq[:n], "qpsk", 4, symbol_rate=1),
        "`information_potential`, 16 lags": lambda n: renyi.information_potential(
            a[:n], 1, max_lag=16
        ),
        "`variance`": lambda n: renyi.variance(a[:n]),
        "`coherence`": lambda n: renyi.coherence(a[:n], b[:n]),
        "`coherence`, `max_delay=1000`": lambda n: renyi.coherence(a[:n], b[:n], max_delay=1000),
        "`coherence_spectrum`": lambda n: renyi.coherence_spectrum(a[:n], b[:n]),
        "`entropy`": lambda n: renyi.entropy(a[:n]),
        "`smi`": lambda n: renyi.smi(a[:n], b[:n]),
        "`maximal_correlation`": lambda n: renyi.maximal_correlation(a[:n], b[:n]),
        "`independence_test`": lambda n: renyi.independence_test(a[:n], b[:n]),
    }.items():
        sizes = np.array([n // 10, n])
        calls = [partial(call, size) for size in sizes]
        short, long = cpu_seconds(*calls, rounds=3) / sizes * 1e9
        row(
            name,
            f"{short:.0f}",
            f"{long:.0f}",
            long / short,
            *np.round(list(map(peak_bytes, calls)) / sizes).astype(int),
        )


def by_the_clock() -> None:
    table("By the wall clock", "Figure")
    x, pairs = symbols("16qam", 15, (1000, 4096), offset="any"), gaussian(rng, (8000, 2, 1024))
    for name, call in (
        ("snr", partial(renyi.snr, x, "16qam")),
        ("coherence", partial(renyi.coherence, pairs.astype(np.complex64))),
    ):
        one, two = interleaved(
            *(partial(call_seconds, partial(call, workers=w), time.perf_counter) for w in (1, 2))
        )
        row(f"`{name}`: throughput with `workers=2` over `workers=1`", one / two)


def impaired() -> None:
    """Random impaired links beside clean ones of the same constellation, 6 dB above working."""
    table("Signal", "Given as", "Clean, ns per symbol", "Impaired", "Ratio")
    for name in ("qpsk", "16qam", "64qam"):
        links = (RandomLinks(name).link(rng) for _ in range(100))
        x = np.concatenate([link.draw(rng, 1).samples[0] for link in links])
        level = 10 ** (-(working_snr_db(name) + 6) / 20)
        clean = rng.choice(renyi.constellation(name), x.shape) + level * gaussian(rng, x.shape)
        for given in (name, "auto"):
            calls = (partial(renyi.snr, y.astype(np.complex64), given) for y in (clean, x))
            easy, hard = (1e9 * t / x.size for t in cpu_seconds(*calls, rounds=1))
            row(name.upper(), f"`{given!r}`", round(easy), round(hard), round(hard / easy))


def endurance() -> None:
    """Memory over 1e9 samples with nobody reading the messages. A hop keeps slow blocks short."""
    table("Block", "Hop", "MB gained from 1e8 to 1e9 samples")
    for name, (make, x) in stream_blocks().items():
        hop = 2**20 if name in ("entropy_probe", "dependence_detector") else 0
        top, block = gr.top_block(), make(**{"hop": hop} if hop else {})
        for index, stream in enumerate(np.atleast_2d(x)):
            top.connect(blocks.vector_source_c(stream, True), (block, index))
        if block.output_signature().min_streams():
            top.connect(block, blocks.null_sink(gr.sizeof_gr_complex))
        top.start()
        sizes = []
        for samples in (1e8, 1e9):
            while block.nitems_read(0) < samples:
                time.sleep(0.05)
            sizes.append(megabytes("VmRSS"))
        top.stop()
        top.wait()
        row(f"`{name}`", hop, f"{sizes[1] - sizes[0]:.1f}")


if __name__ == "__main__":
    sections = {
        f.__name__: f
        for f in (refinement, probe, impaired, other_blocks, scaling, by_the_clock, endurance)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=sections, default=sections)
    for section in parser.parse_args().only:
        sections[section]()
