"""Accuracy and speed of the information measures, as Markdown tables.

The peers need a newer NumPy than GNU Radio allows. The script installs them in a venv under build/
and runs itself there, so that both sides are timed in one process.
"""

import os
import subprocess
import sys
import venv
from collections.abc import Iterable
from functools import partial
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
ROOT = Path(__file__).resolve().parents[1]
PEERS = ROOT / "build" / "information-peers"
sys.path.insert(0, str(ROOT / "tests"))

import numpy as np  # noqa: E402

import dependence_models as models  # noqa: E402
import renyi  # noqa: E402
from renyi.testbed.rivals.dependence import distance_correlation, hsic  # noqa: E402
from timing import cpu_seconds, row, table  # noqa: E402

rng = np.random.default_rng()


def print_table(header: list[str], rows: Iterable[list]) -> None:
    table(*header)
    for cells in rows:
        row(*cells)


def accuracy() -> None:
    n = 10_000
    rows = []
    for scale in (1e-3, 1, 1e3):
        values = renyi.entropy(scale * models.mixture(rng, (1000, n))) - np.log(scale)
        error = n * np.mean((values - models.mixture_entropy()) ** 2)
        rows.append([f"n MSE of entropy, three-Gaussian mixture times {scale:g}", error])
    for method in ("rank", "clipped"):
        values = renyi.smi(*models.gaussian_pair(rng, (300, n), 0.5), method=method)
        error = np.mean((3 * values - 1) ** 2)
        rows.append([f"Normalised MSE of SMI, Gaussian pair at 0.5, `{method}`", error])
    print_table(["n = 10,000", "Error"], rows)


def level() -> None:
    noises = models.NOISES | {"QPSK on one clock": partial(models.shaped_qpsk, oversampling=4)}
    for name, pulse in models.PULSES.items():
        draw = partial(models.on_one_clock, samples_per_symbol=15.7, pulse=pulse)
        noises[f"{name} QPSK on one clock, 15.7 samples per symbol"] = draw
    rows = []
    for name, draw in noises.items():
        pvalues = renyi.independence_test(*(draw(rng, (4000, 1000)) for _ in range(2))).pvalue
        rows.append([name, *(f"{np.mean(pvalues <= p):.2%}" for p in (0.05, 0.01, 0.001))])
    print_table(["Independent pairs rejected, n = 1000", "At 5%", "At 1%", "At 0.1%"], rows)


def power() -> None:
    rivals = (hsic, partial(hsic, width=0.5**0.5), distance_correlation)
    powers = {
        name: [np.mean(renyi.independence_test(x, y).pvalue <= 0.05)]
        + [models.rival_power(rival, x, y) for rival in rivals]
        for name, (x, y) in models.relations(rng, 1000).items()
    }
    powers["mean"] = list(np.mean(list(powers.values()), axis=0))
    print_table(
        ["Power at 5%, n = 200", "Ours", "HSIC", "HSIC, narrower", "Distance correlation"],
        ([name, *(f"{value:.2f}" for value in row)] for name, row in powers.items()),
    )


def against_peers() -> None:
    import infomeasure
    from sklearn.feature_selection import mutual_info_regression

    x, y = models.gaussian_pair(rng, 100_000, 0.5)
    z = models.mixture(rng, 1_000_000)
    contests = {
        "`smi` against scikit-learn's `mutual_info_regression`, n = 1e5": (
            lambda: renyi.smi(x, y),
            lambda: mutual_info_regression(x[:, None], y),
        ),
        "`entropy` against infomeasure's Rényi estimator, n = 1e6": (
            lambda: renyi.entropy(z),
            lambda: infomeasure.entropy(z, approach="renyi", alpha=2),
        ),
    }
    times = {
        name: 1e3 * np.array(cpu_seconds(*calls, rounds=3)) for name, calls in contests.items()
    }
    print_table(
        ["Call", "Ours, ms", "Peer, ms", "Times as fast"],
        ([name, ours, f"{peer:.0f}", f"{peer / ours:.0f}"] for name, (ours, peer) in times.items()),
    )


def main() -> None:
    if Path(sys.prefix).resolve() == PEERS.resolve():
        against_peers()
        return
    python = PEERS / "bin" / "python"
    if not python.exists():
        venv.create(PEERS, with_pip=True)
    install = [python, "-m", "pip", "install", "-q", "scikit-learn", "infomeasure"]
    subprocess.run(install, check=True, stdout=sys.stderr)
    path = {"PYTHONPATH": str(Path(renyi.__file__).parents[1])}
    subprocess.run([python, __file__], check=True, env=os.environ | path)
    for section in (accuracy, level, power):
        section()


if __name__ == "__main__":
    main()
