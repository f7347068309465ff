"""Use an installed gr-renyi as a new user would, and check its readings against a known SNR."""

import argparse
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

import renyi

SOURCE = Path(__file__).parents[1]
SNR_DB = 12.0
WINDOW = 4096


def qpsk() -> np.ndarray:
    """Four windows at SNR_DB, with a carrier offset."""
    rng = np.random.default_rng(0)
    n = np.arange(4 * WINDOW)
    sent = np.exp(2j * np.pi * (rng.integers(4, size=n.size) / 4 + 0.003 * n))
    noise = rng.normal(scale=np.sqrt(10 ** (-SNR_DB / 10) / 2), size=(2, n.size))
    return (sent + noise[0] + 1j * noise[1]).astype(np.complex64)


def expect_snr(readings: object) -> None:
    """The tolerance is five standard errors of one window."""
    np.testing.assert_allclose(np.asarray(readings), SNR_DB, atol=0.4)


def output(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, f"{command} failed:\n{done.stdout}{done.stderr}"
    return done.stdout


def api(prefix: Path) -> None:
    x = qpsk()
    expect_snr(renyi.snr(x.reshape(-1, WINDOW), "qpsk").snr_db)
    delayed = renyi.coherence(x, np.roll(x, 3), max_delay=8)
    assert delayed.detected and round(float(np.ravel(delayed.delay)[-1])) == 3, delayed
    # A unit Gaussian has a Renyi-2 entropy of log(4 pi) / 2.
    entropy = renyi.entropy(np.random.default_rng(0).normal(size=WINDOW))
    np.testing.assert_allclose(entropy, np.log(4 * np.pi) / 2, atol=0.1)


def command(prefix: Path) -> None:
    qpsk().tofile("qpsk.cf32")
    arguments = ("qpsk.cf32", "--constellation", "qpsk", "--json", "--plot", "qpsk.png")
    expect_snr(json.loads(output(prefix / "bin/gr-renyi", "snr", *arguments))["snr_db"])
    assert Path("qpsk.png").read_bytes().startswith(b"\x89PNG")
    sweep = ("snr_db=5,10", "n=256", "-e", "renyi", "--trials", "8", "--workers", "2")
    output(prefix / "bin/gr-renyi", "sweep", *sweep, "-o", "sweep.csv")
    assert len(Path("sweep.csv").read_text().splitlines()) == 3  # a header and two rows


def blocks(prefix: Path) -> None:
    from gnuradio import blocks, digital, gr
    from gnuradio import renyi as gr_renyi

    assert Path(gr_renyi.__file__).resolve().is_relative_to(prefix), gr_renyi.__file__
    top, sink = gr.top_block(), blocks.vector_sink_f()
    probe = gr_renyi.probe_snr_c(digital.constellation_qpsk().base(), WINDOW)
    top.connect(blocks.vector_source_c(qpsk()), probe, sink)
    top.run()
    assert len(sink.data()) == 4
    expect_snr(sink.data())


def grcc(prefix: Path) -> None:
    installed = {path.name for path in prefix.glob("share/gnuradio/grc/blocks/renyi_*")}
    assert installed == {path.name for path in SOURCE.glob("grc/*")}, installed
    shutil.copy(prefix / "share/gnuradio/examples/renyi/snr_to_console.grc", ".")
    output("grcc", "-o", ".", "snr_to_console.grc")
    printed = output(sys.executable, "snr_to_console.py")  # `grcc -r` would hide a crash.
    readings = [json.loads(line)["snr_db"] for line in re.findall("^{.*", printed, re.M)]
    np.testing.assert_allclose(readings, [20] * 3, atol=0.4)


def cpp(prefix: Path) -> None:
    """The C++ that GRC writes builds against the install."""
    shutil.copy(prefix / "share/gnuradio/examples/renyi/cpp_flowgraph.grc", ".")
    output("grcc", "-o", ".", "cpp_flowgraph.grc")
    output("cmake", "-S", "cpp_flowgraph", "-B", "flowgraph", f"-DCMAKE_PREFIX_PATH={prefix}")
    output("cmake", "--build", "flowgraph")
    printed = output("flowgraph/cpp_flowgraph")
    readings = [float(value) for value in re.findall(r"snr_db \. ([\d.]+)", printed)]
    np.testing.assert_allclose(readings, [20] * 3, atol=0.4)


def main() -> None:
    checks = {check.__name__: check for check in (api, command, blocks, grcc, cpp)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prefix", type=Path, required=True, help="where the install must be")
    parser.add_argument("checks", nargs="+", choices=checks)
    args = parser.parse_args()
    prefix = args.prefix.resolve()
    assert Path(renyi.__file__).resolve().is_relative_to(prefix), renyi.__file__
    for name in args.checks:
        checks[name](prefix)
        print(f"{name}: ok")


if __name__ == "__main__":
    main()
