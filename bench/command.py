"""The command's speed and memory, and the front end's speed through each interface."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from gnuradio import renyi
from renyi.testbed import symbols, waveform
from timing import block_seconds, call_seconds, interleaved, stock_probe

# A child's peak memory starts from its parent's, so a small process starts the command.
LAUNCHER = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print([usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000])"""


def command(*arguments: object) -> list[float]:
    """CPU seconds and peak megabytes, start-up included."""
    line = [sys.executable, "-c", LAUNCHER, "gr-renyi", *map(str, arguments)]
    return json.loads(subprocess.check_output(line, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"}))


def command_seconds(*arguments: object) -> float:
    return command(*arguments)[0]


def write(path: Path, samples: np.ndarray, count: float) -> int:
    """Repeats `samples` until the file holds `count`, and returns how many it holds."""
    repeats = int(-(-count // len(samples)))
    with path.open("wb") as file:
        for _ in range(repeats):
            samples.tofile(file)
    return repeats * len(samples)


def waveforms(path: Path) -> None:
    print("| Signal, MS/s | Samples per symbol | Array call | Block | Command | Stock probe |")
    print("|---|---|---|---|---|---|")
    for sent, snr_db, given, ratio in (
        ("qpsk", 15, "qpsk", 2),
        ("qpsk", 15, "qpsk", 4),
        ("qpsk", 15, "auto", 4),
        ("16qam", 15, "16qam", 4),
        ("qpsk", 3, "qpsk", 4),
        ("qpsk", 3, "auto", 4),
        ("qpsk", 15, "qpsk", 20),
        ("qpsk", 15, "qpsk", 250),
    ):
        x = waveform(sent, snr_db, 4096 * max(1, 100 // ratio), ratio, offset=0.05)
        count = write(path, x, 2e7)
        x = np.tile(x, 1 + 4_000_000 // len(x))
        call = partial(renyi.waveform_snr, x, given, ratio, symbol_rate=1, center=0)
        flags = ("--constellation", given, "--sample-rate", ratio, "--symbol-rate", 1)
        seconds = interleaved(
            partial(call_seconds, call),
            lambda x=x, c=given, r=ratio: block_seconds(renyi.waveform_snr_c(c, r, 1), x, len(x)),
            partial(command_seconds, "snr", path, *flags),
            lambda x=x: block_seconds(stock_probe(), x, len(x)),
            rounds=1,
        )
        rates = " | ".join(f"{r:.1f}" for r in np.array([len(x), 1, count, 1]) / seconds / 1e6)
        print(f'| {sent.upper()} at {snr_db} dB, as `"{given}"` | {ratio} | {rates} |', flush=True)


def limits(path: Path) -> None:
    print("\n| Measure | Result |\n|---|---|")
    (seconds,) = interleaved(
        lambda: call_seconds(
            lambda: subprocess.run(["gr-renyi", "--help"], stdout=subprocess.DEVNULL, check=True),
            time.perf_counter,
        )
    )
    print(f"| `gr-renyi --help`, by the wall clock | {seconds:.2f} s |")
    x = symbols("qpsk", 15, (5000, 4096), offset=0.01)
    count = write(path, x.ravel(), 1e8)
    for name in ("qpsk", "auto"):
        line = ["gr-renyi", "snr", path, "--constellation", name]
        array, alone, default = interleaved(
            partial(call_seconds, partial(renyi.snr, x, name)),
            partial(command_seconds, *line[1:], "--workers", 1),
            partial(call_seconds, partial(subprocess.check_output, line), time.perf_counter),
            rounds=3,
        )
        shares = [array / x.size / (seconds / count) for seconds in (default, alone)]
        label = f"1e8 symbols as `{name}`, over the array call's rate"
        print("| {} | {:.0%} by the wall clock; {:.0%} on one thread |".format(label, *shares))
    count = write(path, waveform("qpsk", 15, 4096 * 25, 4), 2e9 / 8)
    seconds, megabytes = command("snr", path, "--sample-rate", 4, "--symbol-rate", "auto")
    rate = count / seconds / 1e6
    print(f"| 2 GB at 4 samples per symbol, all `auto` | {rate:.1f} MS/s, {megabytes:.0f} MB |")


def live(_: Path) -> None:
    """The meter's lines by the wall clock, from the start of the command and of the signal."""
    print(
        "\n| 48 kS/s pipe, all `auto` | First reading | Longest wait | Ctrl-C |\n|---|---|---|---|"
    )
    for sent, baud in (("qpsk", 9600), ("bpsk", 1200)):
        blocks = waveform(sent, 12, 10 * baud, 48000 // baud, offset=0.1)[:480_000].reshape(500, -1)
        line = ["gr-renyi", "snr", "-", "--sample-rate", "48k", "--symbol-rate", "auto"]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with subprocess.Popen(line, bufsize=0, **pipes) as process, ThreadPoolExecutor(1) as pool:
            start = time.perf_counter()
            stamps = (time.perf_counter() for text in process.stderr if b"+/-" in text)
            shown = pool.submit(list, stamps)
            for i, block in enumerate(blocks, 1):
                time.sleep(max(start + i / 50 - time.perf_counter(), 0))
                process.stdin.write(block.tobytes())
            process.send_signal(signal.SIGINT)
            ending = call_seconds(process.wait, time.perf_counter)
            first, *waits = np.diff([start, *shown.result()])
        print(
            f"| {sent.upper()}, {baud} Bd | {first:.2f} s | {max(waits):.2f} s | {ending:.2f} s |"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for table in (waveforms, limits, live):
            table(Path(folder) / "samples.cf32")
