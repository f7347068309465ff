"""The front end's accuracy on fresh random signals, through the array call, block and command."""

import contextlib
import io
import json
import sys
import tempfile
from pathlib import Path

import numpy as np

from gnuradio import renyi
from renyi.cli import main
from renyi.testbed import waveform

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from flowgraphs import run

SNRS_DB = (3, 10, 17, 25)
WINDOWS = 12
CLOCK_ERROR = 100e-6
OTHERS = (
    *((name, "square") for name in ("bpsk", "qpsk", "oqpsk", "ook")),
    *((name, "rrc") for name in ("oqpsk", "pi/4-qpsk", "pi/2-bpsk", "ook")),
)


def readings(x: np.ndarray, name: str, ratio: float, path: Path) -> list[float]:
    """Every interface gets the nominal rates, and nothing else. The last is a blind search."""
    reports = run(renyi.waveform_snr_c(name, ratio, 1), x)["report"]
    x.tofile(path)
    flags = ["--constellation", name, "--sample-rate", str(ratio), "--symbol-rate", "1", "--json"]
    with contextlib.redirect_stdout(io.StringIO()) as out:
        main(["snr", str(path), *flags])
    return [
        renyi.waveform_snr(x, name, ratio, symbol_rate=1).snr_db,
        np.median([report["snr_db"] for report in reports]),
        json.loads(out.getvalue())["snr_db"],
        renyi.waveform_snr(x, name, ratio).snr_db,
    ]


def table(path: Path, rng: np.random.Generator) -> None:
    print("| Worst error of four ways, dB |", " | ".join(f"{snr} dB" for snr in SNRS_DB), "|")
    print("|---" * (1 + len(SNRS_DB)) + "|")
    for name in ("bpsk", "qpsk", "8psk", "16qam", "16apsk", "32apsk", "64qam"):
        worst = []
        for snr_db in SNRS_DB:
            errors = []
            for rolloff, ratio in ((0.2, rng.uniform(2, 8)), (0.5, rng.integers(2, 6))):
                x = waveform(
                    name,
                    snr_db,
                    4096 * WINDOWS + 100,
                    ratio * (1 + rng.choice([-1, 1]) * CLOCK_ERROR),
                    rolloff=rolloff,
                    offset=rng.uniform(-0.1, 0.1),
                    seed=rng,
                )
                errors += [value - snr_db for value in readings(x, name, float(ratio), path)]
            worst.append(errors[np.argmax(np.abs(errors))])
        print(
            f"| {name.upper()} |", " | ".join(f"{error:+.2f}" for error in worst), "|", flush=True
        )


def other_pulses(path: Path, rng: np.random.Generator, trials: int = 30) -> None:
    """9000 symbols from 7 to 28 dB under "auto", and from 12 dB without the rate."""
    print("\n| Within 0.5 dB | Call | Block | Command | Blind | Intervals that cover |")
    print("|---" * 6 + "|")
    for name, pulse in OTHERS:
        held, covered = [], []
        for snr_db in np.linspace(7, 28, trials):
            ratio = int(rng.choice([4, 6, 8, 10, 16]))
            stagger = rng.uniform(0.15, 0.85) if pulse == "rrc" else 0.5
            shape = {"pulse": pulse, "stagger": stagger, "rolloff": rng.uniform(0.25, 0.6)}
            x = waveform(
                name, snr_db, 9000, ratio, offset=rng.uniform(-0.2, 0.2), seed=rng, **shape
            )
            errors = np.array(readings(x, "auto", ratio, path), float) - snr_db
            held.append(np.where([1, 1, 1, snr_db >= 12], abs(errors) < 0.5, np.nan))
            result = renyi.waveform_snr(x, "auto", ratio, symbol_rate=1)
            covered.append(result.constellation == name and abs(errors[0]) < 1.96 * result.std_db)
        shares = (f"{share:.0%}" for share in (*np.nanmean(held, axis=0), np.mean(covered)))
        print(f"| `{name}`, {pulse} |", " | ".join(shares), "|", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        table(Path(folder) / "samples.cf32", np.random.default_rng())
        other_pulses(Path(folder) / "samples.cf32", np.random.default_rng())
