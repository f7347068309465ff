"""The survey on fresh random scenes and noises: what it finds, how well, and at what cost."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import renyi
from renyi.testbed import random_scene, receiver_noise

SCENES, NOISES = 100, 200


def scenes(rng: np.random.Generator) -> None:
    print("| Least gap | Found as one | Within 0.5 dB | In the 95% interval | Extra rows a scene |")
    print("|---" * 5 + "|")
    for guard in (0.5, 0.25, 0.1):
        made = (random_scene(rng, guard=guard) for _ in range(SCENES))
        scores = [scene.score(renyi.survey(scene.samples, 1, read=False)) for scene in made]
        errors = np.abs(np.concatenate([score.errors_db for score in scores]))
        covered = errors < 1.96 * np.concatenate([score.stds_db for score in scores])
        extra = np.mean([score.extra for score in scores])
        shares = len(errors) / (10 * SCENES), np.mean(errors < 0.5), covered.mean()
        cells = " | ".join(f"{share:.1%}" for share in shares)
        print(f"| {guard} of the wider one | {cells} | {extra:.2f} |", flush=True)


def noises(rng: np.random.Generator) -> None:
    alarms = 0
    for i in range(NOISES):
        x = receiver_noise(rng, 2 ** rng.integers(14, 21), rng.uniform(-8, 8), rng.uniform(10, 50))
        alarms += bool(renyi.survey(x + i % 2 * rng.uniform(0, 30), 1, read=False))
    print(f"\nNoise, half of it with a DC spike, gave a row in {alarms} of {NOISES} captures.")


def costs(rng: np.random.Generator, folder: Path) -> None:
    scene = random_scene(rng, 2**20).samples
    print()
    for read in (False, True):
        start = time.process_time()
        renyi.survey(scene, 1, read=read)
        print(
            f"Ten signals, read={read}: {len(scene) / 1e6 / (time.process_time() - start):.1f} MS/s"
        )
    # 1000 bursts of 300 unshaped symbols at 4 samples each, in 2 million samples.
    symbols = rng.choice([1, 1j, -1, -1j], (1000, 500)) * (np.arange(500) >= 200)
    x = 3 * np.repeat(symbols.ravel(), 4) + receiver_noise(rng, 2_000_000)
    print("\n| Bursts | Rows | CPU seconds | Peak memory, MB |\n|---|---|---|---|")
    for repeats in (3, 30):
        with (folder / "bursts.cf32").open("wb") as file:
            for _ in range(repeats):
                x.astype(np.complex64).tofile(file)
        flags = ["--sample-rate", "1M", "--csv", "-", "--annotate", folder / "bursts.sigmf-meta"]
        line = [sys.executable, "-c", _MEASURED, "survey", folder / "bursts.cf32", *flags]
        done = subprocess.run(line, capture_output=True, text=True, check=True)
        seconds, peak = map(float, done.stderr.split())
        rows = done.stdout.count("\n") - 1
        print(f"| {1000 * repeats} | {rows} | {seconds:.0f} | {peak / 1000:.0f} |", flush=True)


# A child's ru_maxrss starts at its parent's, so the peak is read from /proc.
_MEASURED = """
import re, sys, time
from renyi.cli import main
main(sys.argv[1:])
peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(time.process_time(), peak, file=sys.stderr)
"""


if __name__ == "__main__":
    generator = np.random.default_rng()
    scenes(generator)
    noises(generator)
    with tempfile.TemporaryDirectory() as scratch:
        costs(generator, Path(scratch))
