"""Accuracy and speed of the information measures, as Markdown tables.

The peers need a newer NumPy than GNU Radio allows. The script installs them in a venv under build/
and runs itself there, so that both sides are timed in one process.
"""

import os
import subprocess
import sys
import time
import tracemalloc
import venv
from collections.abc import Callable, Iterable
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

rng = np.random.default_rng()


def table(header: list[str], rows: Iterable[list]) -> None:
    print("| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for row in rows:
        cells = (cell if isinstance(cell, str) else f"{cell:.3g}" for cell in row)
        print("| " + " | ".join(cells) + " |", flush=True)
    print()


def milliseconds(*calls: Callable[[], object], repeats: int = 5) -> np.ndarray:
    """Each call's median CPU time over interleaved runs, after one run to warm up."""
    times = np.empty((repeats + 1, len(calls)))
    for repeat, which in np.ndindex(times.shape):
        start = time.process_time()
        calls[which]()
        times[repeat, which] = time.process_time() - start
    return 1e3 * np.median(times[1:], axis=0)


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
    table(["n = 10,000", "Error"], rows)


def level() -> None:
    noises = models.NOISES | {"QPSK on one clock": partial(models.shaped_qpsk, oversampling=4)}
    rows = []
    for name, draw in noises.items():
        pvalues = renyi.independence_test(*(draw(rng, (4000, 1000)) for _ in range(2))).pvalue
        rows.append([name, *(f"{np.mean(pvalues <= p):.2%}" for p in (0.05, 0.01, 0.001))])
    table(["Independent pairs rejected, n = 1000", "At 5%", "At 1%", "At 0.1%"], rows)


def power() -> None:
    rivals = (hsic, partial(hsic, width=0.5**0.5), distance_correlation)
    powers = {
        name: [np.mean(renyi.independence_test(x, y).pvalue <= 0.05)]
        + [models.rival_power(rival, x, y) for rival in rivals]
        for name, (x, y) in models.relations(rng, 1000).items()
    }
    powers["mean"] = list(np.mean(list(powers.values()), axis=0))
    table(
        ["Power at 5%, n = 200", "Ours", "HSIC", "HSIC, narrower", "Distance correlation"],
        ([name, *(f"{value:.2f}" for value in row)] for name, row in powers.items()),
    )


def cost() -> None:
    rows = []
    for call, inputs in ((renyi.entropy, 1), (renyi.smi, 2), (renyi.independence_test, 2)):
        for kind, draw in (("real", models.NOISES["white"]), ("complex", models.circular)):
            sizes = np.array([4096, 200_000, 2_000_000])
            calls = [partial(call, *draw(rng, (inputs, n))) for n in sizes]
            times = milliseconds(*calls, repeats=3)
            tracemalloc.start()
            calls[-1]()
            peak = tracemalloc.get_traced_memory()[1] / sizes[-1]
            tracemalloc.stop()
            cells = [f"{value:.0f}" for value in (*(1e6 * times / sizes), peak)]
            rows.append([f"`{call.__name__}`, {kind}", *cells])
    table(["ns per sample", "n = 4096", "2e5", "2e6", "Bytes per sample at 2e6"], rows)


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
    times = {name: milliseconds(*calls, repeats=3) for name, calls in contests.items()}
    table(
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
    for section in (cost, accuracy, level, power):
        section()


if __name__ == "__main__":
    main()
